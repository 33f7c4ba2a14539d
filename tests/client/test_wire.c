/* libtensord against a peer that the test plays, well or badly. Ids start at 1. */
#include <criterion/criterion.h>
#include <errno.h>
#include <msgpack.h>
#include <netinet/in.h>
#include <stdio.h>
#include <unistd.h>

#include "base/checked.h"
#include "client/tools/common/tool.h"
#include "tests/client/peer.h"

static peer other;
static char large[3 << 20];

static void start(void) { other = peer_open(); }
static void finish(void) { peer_close(&other); }

TestSuite(wire, .init = start, .fini = finish, .timeout = 60);

static td_tensor *large_tensor(void) {
    return td_tensor_dense(TD_UINT8, 1, (int64_t[]){sizeof large}, large);
}

static uint32_t send_with(td_tensor *input) {
    uint32_t id = td_client_send(other.client, td_request_input(td_request_new("neg"), input), NULL);
    td_tensor_free(input);
    return id;
}

static void expect_failure(td_reply *reply, td_status status, const char *words) {
    cr_assert_eq(td_reply_status(reply), status, "%s: %s", td_reply_code(reply), td_reply_message(reply));
    cr_assert(strstr(td_reply_message(reply), words), "%s", td_reply_message(reply));
    cr_assert_null(td_reply_output(reply, 0));
    td_reply_free(reply);
}

/* `params` is the JSON of the request's last element, with keys in the order sent. */
static void expect_sent(td_request *request, const char *params) {
    td_client_send(other.client, request, NULL);
    blob heard = peer_hear(&other), wanted = packed(params);
    msgpack_unpacked message, expected;
    msgpack_unpacked_init(&message);
    msgpack_unpacked_init(&expected);
    cr_assert_eq(msgpack_unpack_next(&message, heard.bytes, heard.size, NULL), MSGPACK_UNPACK_SUCCESS);
    msgpack_unpack_next(&expected, wanted.bytes, wanted.size, NULL);
    char text[2000];
    msgpack_object_print_buffer(text, sizeof text, message.data);
    cr_assert(msgpack_object_equal(message.data.via.array.ptr[3], expected.data), "%s", text);
    msgpack_unpacked_destroy(&message);
    msgpack_unpacked_destroy(&expected);
    free(heard.bytes);
    free(wanted.bytes);
}

Test(wire, encodes_each_type_of_config_and_the_last_setting_wins) {
    td_request *request = td_config_int(td_request_new("x"), "a", 1);
    td_config_bounds(request, "b", 2, (int64_t[]){TD_OPEN, -1});
    td_config_pairs(request, "c", 2, (int64_t[]){0, 1, 2, 3});
    td_config_scalar(request, "d", TD_UINT64, &(uint64_t){UINT64_MAX});
    td_config_scalar(request, "e", TD_COMPLEX64, (float[]){1.5F, -2});
    td_config_dtype(td_config_bool(td_config_float(request, "a", 0.25), "f", true), "g", TD_BFLOAT16);
    td_request_store(td_request_store(request, NULL), "y");
    expect_sent(
        request,
        "[{\"store\": [null, \"y\"], \"config\": {\"a\": 0.25, \"b\": [null, -1], \"c\": [[0, 1], [2, 3]],"
        "\"d\": 18446744073709551615, \"e\": [1.5, -2.0], \"f\": true, \"g\": \"bfloat16\"}}]");
}

Test(wire, a_retained_request_is_sent_again_with_its_changes) {
    td_request *request = td_request_get("a");
    expect_sent(td_request_retain(request), "[{\"name\": \"a\"}]");
    expect_sent(td_request_column_major(request), "[{\"name\": \"a\", \"order\": \"F\"}]");
}

Test(wire, sends_large_data_from_the_callers_buffer) {
    send_with(large_tensor());
    for (size_t i = 0; i < sizeof large; i++)
        large[i] = (char)(i % 251); /* after queueing: a copy would miss it */
    blob heard = peer_hear(&other);
    cr_assert_eq(heard.size, td_client_bytes_sent(other.client));
    cr_assert(heard.size > sizeof large &&
              memcmp(heard.bytes + heard.size - sizeof large, large, sizeof large) == 0);
    free(heard.bytes);
}

Test(wire, a_mistake_becomes_the_reply_and_sends_nothing) {
    td_graph *graph = td_graph_new(), *another = td_graph_new();
    const td_tensor *value = td_graph_input(graph, "x");
    td_graph_node(another, td_request_input(td_request_new("neg"), value));
    const struct {
        uint32_t id;
        const char *words;
    } cases[] = {
        {send_with(NULL), "NULL"},
        {send_with(td_tensor_dense(TD_INT8, 33, (int64_t[33]){0}, large)), "rank"},
        {send_with(td_tensor_dense((td_dtype)15, 0, NULL, large)), "dtype"},
        {send_with(td_tensor_dense(TD_INT8, 1, (int64_t[]){-1}, large)), "negative"},
        {send_with(td_tensor_dense(TD_INT8, 2, (int64_t[]){INT64_MAX, 2}, large)), "overflows"},
        {send_with(td_tensor_dense(TD_INT8, 1, (int64_t[]){1}, NULL)), "data is NULL"},
        {send_with(td_tensor_dense(TD_INT8, 1, (int64_t[]){(int64_t)1 << 32}, large)), "4 GiB"},
        {send_with(td_tensor_column_major(td_tensor_int(1))), "column-major"},
        {send_with(td_tensor_packed("\x92\x01", 2)), "exactly one"},
        {send_with(td_tensor_packed("\x01\x01", 2)), "exactly one"},
        {td_client_send(other.client, td_request_get(NULL), NULL), "NULL"},
        {td_client_send(other.client, td_request_input(td_request_new("neg"), value), NULL), "td_graph_node"},
        {td_client_send(other.client, td_request_run(another), NULL), "another graph"},
        {12345, "no outstanding request"},
    };
    for (size_t i = 0; i < TD_COUNT_OF(cases); i++)
        expect_failure(td_client_wait(other.client, cases[i].id), TD_INVALID_ARGUMENT, cases[i].words);
    cr_assert_eq(td_client_bytes_sent(other.client) + td_client_unsent(other.client), 0);
    cr_assert_eq(td_client_status(other.client), TD_OK);
    td_graph_free(graph);
    td_graph_free(another);
}

static td_request *unary(const char *op, const td_tensor *x) {
    return td_request_input(td_request_new(op), x);
}

Test(wire, names_are_unique_across_subgraphs_and_constants_go_to_the_outermost) {
    td_tensor *two = td_tensor_int(2);
    td_graph *graph = td_graph_new(), *body = td_graph_subgraph(graph), *branch = td_graph_subgraph(body);
    const td_tensor *x = td_graph_input(graph, "x"), *item = td_graph_parameter(body);
    td_request *op = td_request_optional_input(unary("f", item), NULL);
    td_config_value(op, "a", td_graph_constant(branch, two));
    td_config_values(op, "b", 3, (const td_tensor *[]){x, NULL, NULL}, (int64_t[]){0, 7, TD_OPEN});
    td_graph_output(branch, td_graph_node(branch, op));
    td_graph *otherwise = td_graph_subgraph(body);
    td_graph_output(otherwise, x);
    td_graph_output(body, td_graph_node(body, td_control_if(item, branch, otherwise)));
    td_graph_output(graph, td_graph_node(graph, td_control_scan(0, NULL, 1, &x, body, true)));
    td_request *request = td_request_profile(td_request_run(graph));
    td_graph_free(graph), td_graph_free(body), td_graph_free(branch), td_graph_free(otherwise);
    td_tensor_free(two);
    char expected[] =
        "[{'nodes': [{'op': 'scan', 'inputs': ['x'], 'config': {'carries': 0, 'reverse': true, "
        "'body': {'inputs': ['%1'], 'nodes': [{'op': 'if', 'inputs': ['%1'], 'config': {"
        "'then': {'inputs': [], 'nodes': [{'op': 'f', 'inputs': ['%1', null], 'config': {"
        "'a': {'value': '%2'}, 'b': [{'value': 'x'}, 7, null]}, 'outputs': ['%3']}], 'outputs': ['%3']}, "
        "'else': {'inputs': [], 'nodes': [], 'outputs': ['x']}}, 'outputs': ['%4']}], 'outputs': ['%4']}}, "
        "'outputs': ['%5']}], 'outputs': ['%5'], 'profile': true, 'inputs': {'%2': 2}}]";
    for (char *quote = expected; (quote = strchr(quote, '\''));) *quote = '"';
    expect_sent(request, expected);
}

Test(wire, a_value_cannot_leave_its_subgraph) {
    enum { TO_OUTER, TO_SIBLING, AS_OUTPUT, MISPLACED, NOT_A_SUBGRAPH, RUN_ALONE, OUTER_PARAMETER, MISTAKES };
    const char *words[] = {"another graph",     "two graphs",   "not a value of its graph", "another graph",
                           "td_graph_subgraph", "only as part", "only a subgraph"};
    for (int mistake = 0; mistake < MISTAKES; mistake++) {
        td_graph *graph = td_graph_new(), *a = td_graph_subgraph(graph), *b = td_graph_subgraph(graph);
        td_graph *in_a = td_graph_subgraph(a);
        const td_tensor *x = td_graph_input(graph, "x"), *of_a = td_graph_parameter(a);
        switch (mistake) {
        case TO_OUTER: td_graph_node(graph, unary("f", of_a)); break;
        case TO_SIBLING: td_graph_node(b, td_request_input(unary("f", td_graph_parameter(b)), of_a)); break;
        case AS_OUTPUT: td_graph_output(b, of_a); break;
        case MISPLACED: td_graph_node(b, td_control_if(x, in_a, in_a)); break;
        case NOT_A_SUBGRAPH: td_graph_node(graph, td_control_if(x, a, graph)); break;
        case OUTER_PARAMETER: td_graph_parameter(graph); break;
        default: break;
        }
        td_graph_node(graph, td_control_while(1, &x, a, b));
        td_request *request = td_request_run(mistake == RUN_ALONE ? a : graph);
        expect_failure(td_client_call(other.client, request), TD_INVALID_ARGUMENT, words[mistake]);
        td_graph_free(graph), td_graph_free(a), td_graph_free(b), td_graph_free(in_a);
    }
}

Test(wire, reads_a_reply_that_comes_in_pieces_of_any_size) {
    static char json[12000], data[10001];
    for (size_t i = 0; i < sizeof data - 1; i++) data[i] = (char)('a' + i % 23);
    for (size_t piece = 1; piece < 12000; piece = 2 * piece + 1) {
        uint32_t id = td_client_send(other.client, td_request_ping(), json);
        free(peer_hear(&other).bytes);
        snprintf(
            json, sizeof json,
            "[1, %u, null, {\"outputs\": [{\"dtype\": \"int16\", \"shape\": [50, 100], \"data\": \"%s\"},"
            "{\"ref\": \"y\", \"dtype\": \"bool\", \"shape\": []}], \"x\": [-70000, 0.5, [], "
            "9223372036854775808]}]",
            id, data);
        blob message = packed(json);
        td_reply *reply = NULL;
        size_t at = 0;
        for (; at < message.size && !reply; at += piece) {
            peer_say_bytes(&other, message.bytes + at,
                           (size_t)td_min((int64_t)piece, (int64_t)(message.size - at)));
            td_client_read(other.client);
            reply = td_client_take(other.client);
        }
        cr_assert(reply && at >= message.size && td_reply_context(reply) == json && td_reply_id(reply) == id);
        const td_tensor *output = td_reply_output(reply, 0);
        cr_assert(td_tensor_count(output) == 5000 && td_tensor_shape(output)[1] == 100);
        cr_assert((uintptr_t)td_tensor_data(output) % 16 == 0 &&
                  memcmp(td_tensor_data(output), data, 10000) == 0);
        cr_assert_str_eq(td_tensor_name(td_reply_output(reply, 1)), "y");
        const td_value *list = td_value_get(td_reply_result(reply), "x");
        cr_assert(td_value_int(td_value_at(list, 0)) == -70000 &&
                  td_value_float(td_value_at(list, 1)) == 0.5);
        cr_assert(td_value_kind_of(td_value_at(list, 2)) == TD_VALUE_LIST && !td_value_at(list, 4));
        cr_assert_eq(td_value_uint(td_value_at(list, 3)), (uint64_t)1 << 63);
        td_reply_free(reply);
        free(message.bytes);
    }
}

Test(wire, matches_replies_in_any_order_and_next_keeps_theirs) {
    enum { COUNT = 100 };
    for (uintptr_t i = 1; i <= COUNT; i++) td_client_send(other.client, td_request_ping(), large + i);
    free(peer_hear(&other).bytes);
    for (int id = COUNT; id > 0; id--)
        peer_say_bytes(&other, (char[]){'\x94', 1, (char)id, '\xc0', (char)id}, 5);
    td_reply_free(td_client_wait(other.client, 1));
    td_reply_free(td_client_wait(other.client, 50));
    for (int id = COUNT; id > 1; id -= id == 51 ? 2 : 1) {
        td_reply *reply = td_client_next(other.client);
        cr_assert(td_value_int(td_reply_result(reply)) == id && td_reply_context(reply) == large + id);
        td_reply_free(reply);
    }
    cr_assert_null(td_client_next(other.client));
}

Test(wire, holds_an_early_refusal_until_the_callers_data_is_no_longer_needed) {
    send_with(large_tensor());
    td_client_write(other.client);
    peer_say(&other, "[1, 1, {\"code\": \"limit_exceeded\", \"message\": \"too big\"}, null]");
    td_client_read(other.client);
    cr_assert(td_client_unsent(other.client) > 0 && !td_client_take(other.client));
    free(peer_hear(&other).bytes);
    expect_failure(td_client_take(other.client), TD_LIMIT_EXCEEDED, "too big");
    cr_assert_eq(td_client_status(other.client), TD_OK);
}

Test(wire, hears_the_last_words_of_a_peer_that_hung_up_and_raises_no_sigpipe) {
    peer_say(&other, "[1, 0, {\"code\": \"overloaded\", \"message\": \"too many connections\"}, null]");
    close(other.socket);
    other.socket = -1;
    td_reply *reply = td_client_wait(other.client, send_with(large_tensor()));
    cr_assert(td_reply_retryable(reply));
    expect_failure(reply, TD_OVERLOADED, "too many connections");
}

Test(wire, a_lost_connection_answers_every_request_and_later_ones_too) {
    for (int i = 0; i < 3; i++) td_client_send(other.client, td_request_ping(), NULL);
    free(peer_hear(&other).bytes);
    peer_say_bytes(&other, "\x94\x01\x01\xc0\xc6\x00\x01\x00\x00half", 13);
    close(other.socket);
    other.socket = -1;
    for (int i = 0; i < 3; i++) expect_failure(td_client_next(other.client), TD_CONNECTION_LOST, "closed");
    expect_failure(td_client_call(other.client, td_request_ping()), TD_CONNECTION_LOST, "closed");
}

Test(wire, times_out_on_a_peer_that_neither_reads_nor_answers) {
    td_client_set_timeout(other.client, 30);
    int64_t started = monotonic_ns();
    expect_failure(td_client_wait(other.client, send_with(large_tensor())), TD_TIMED_OUT, "30 ms");
    cr_assert_geq(monotonic_ns() - started, 30000000);
    cr_assert_eq(td_client_unsent(other.client), 0);
}

Test(wire, errors_keep_unknown_codes_and_lose_control_characters) {
    peer_say(&other, "[1, 1, {\"code\": \"brand_new\", \"message\": \"a\\u001b[2Jb\", \"retryable\": true,"
                     "\"details\": {\"node\": 3}}, null]");
    td_reply *reply = td_client_call(other.client, td_request_ping());
    cr_assert_str_eq(td_reply_code(reply), "brand_new");
    cr_assert(td_reply_retryable(reply) && td_value_int(td_value_get(td_reply_details(reply), "node")) == 3);
    expect_failure(reply, TD_UNKNOWN_ERROR, "a?[2Jb");
    peer_say(&other, "[1, 2, \"not_found: get: no such name\", null]");
    expect_failure(td_client_call(other.client, td_request_ping()), TD_NOT_FOUND, "get: no such name");
}

static void expect_invalid(const void *bytes, size_t size, const char *words) {
    peer liar = peer_open();
    td_client_set_reply_limit(liar.client, 2000);
    peer_say_bytes(&liar, bytes, size);
    expect_failure(td_client_call(liar.client, td_request_ping()), TD_INVALID_REPLY, words);
    cr_assert_eq(td_client_status(liar.client), TD_INVALID_REPLY);
    peer_close(&liar);
}

Test(wire, refuses_bytes_that_are_no_reply) {
    expect_invalid("HTTP/1.1 400", 12, "not MessagePack-RPC");
    expect_invalid("\x94\x00\x01\xc0\xc0", 5, "not a MessagePack-RPC reply");
    expect_invalid("\x94\x01\x02\xc0\xc0", 5, "unexpected id 2");
    expect_invalid("\x94\x01\x01\x01\xc0", 5, "lacks its code");
    expect_invalid("\x94\x01\x01\xc0\xc1", 5, "type");
    expect_invalid("\x94\x01\x01\xc0\xc6\xff\xff\xff\xff", 9, "reply limit");
    char flood[100] = "\x94\x01\x01\xc0\xdd\xff\xff\xff\xff";
    expect_invalid(flood, sizeof flood, "reply limit");
    memset(flood + 4, 0x91, sizeof flood - 4);
    peer_say_bytes(&other, flood, sizeof flood);
    expect_failure(td_client_call(other.client, td_request_ping()), TD_INVALID_REPLY, "nested too deeply");
}

Test(wire, refuses_outputs_that_lie) {
    static const char *const cases[][2] = {
        {"\"dtype\": \"float32\", \"shape\": [2], \"data\": \"abcd\"", "does not match"},
        {"\"dtype\": \"float8\", \"shape\": [], \"data\": \"a\"", "dtype"},
        {"\"dtype\": \"int8\", \"shape\": [-1, -1], \"data\": \"a\"", "extent"},
        {"\"dtype\": \"int8\", \"shape\": [4294967296, 4294967296], \"data\": \"\"", "overflows"},
        {"\"dtype\": \"int8\", \"shape\": 1, \"data\": \"a\"", "shape"},
        {"\"dtype\": \"int8\", \"shape\": [1]", "no data"},
    };
    for (size_t i = 0; i < TD_COUNT_OF(cases); i++) {
        char json[200];
        snprintf(json, sizeof json, "[1, 1, null, {\"outputs\": [{%s}]}]", cases[i][0]);
        blob message = packed(json);
        expect_invalid(message.bytes, message.size, cases[i][1]);
        free(message.bytes);
    }
}

Test(wire, a_second_reply_to_one_request_ends_the_connection) {
    peer_say_bytes(&other, "\x94\x01\x01\xc0\x07\x94\x01\x01\xc0\x08", 10);
    td_reply *reply = td_client_call(other.client, td_request_ping());
    cr_assert_eq(td_value_int(td_reply_result(reply)), 7);
    cr_assert_eq(td_client_status(other.client), TD_INVALID_REPLY);
    td_reply_free(reply);
}

/* How a TCP connection ends for its other side, while a copy of the descriptor is still open. */
static int ending_of(bool has_request) {
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), ours = socket(AF_INET, SOCK_STREAM, 0);
    cr_assert(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 1) == 0 &&
              getsockname(listener, (struct sockaddr *)&address, &size) == 0 &&
              connect(ours, (struct sockaddr *)&address, size) == 0);
    int theirs = accept(listener, NULL, NULL);
    td_client *client = td_client_new();
    td_client_adopt(client, dup(ours));
    if (has_request) td_client_send(client, td_request_ping(), NULL);
    td_client_free(client);
    char byte;
    int ending = recv(theirs, &byte, 1, 0) < 0 ? errno : 0;
    close(theirs), close(ours), close(listener);
    return ending;
}

Test(wire, freeing_resets_tcp_only_with_requests_outstanding) {
    cr_assert_eq(ending_of(true), ECONNRESET);
    cr_assert_eq(ending_of(false), 0);
}
