/* libtensord against a real daemon. */
#include <criterion/criterion.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/client/daemon.h"

static void start(void) { start_daemon(NULL); }
static void start_with_token(void) { start_daemon("a long enough secret"); }

TestSuite(library, .init = start, .fini = stop_daemon, .timeout = 120);
TestSuite(token, .init = start_with_token, .fini = stop_daemon, .timeout = 120);

static const float six[] = {1, 2, 3, 4, 5, 6};
static float many[5 << 20];

static td_tensor *matrix(void) { return td_tensor_dense(TD_FLOAT32, 2, (int64_t[]){2, 3}, six); }
static const td_tensor *first_of_many(int64_t count) {
    return kept(td_tensor_dense(TD_FLOAT32, 1, &count, many));
}

static td_request *sleeping(void) { return td_config_int(td_request_new("debug_sleep"), "ms", 60000); }

Test(library, takes_either_order_literals_and_earlier_outputs) {
    expect_outputs(td_op_mul(kept(matrix()), kept(td_tensor_float(0.5))), "[2,3] 0.5 1 1.5 2 2.5 3");
    expect_outputs(td_op_add(kept(td_tensor_column_major(matrix())), kept(td_tensor_int(0))),
                   "[2,3] 1 3 5 2 4 6");
    expect_outputs(td_op_neg(kept(td_tensor_dense(TD_INT8, 2, (int64_t[]){0, 3}, NULL))), "[0,3]");
    td_reply *reply = succeed(td_request_timing(td_request_column_major(td_op_neg(kept(matrix())))));
    const td_tensor *output = td_reply_output(reply, 0);
    cr_assert(td_tensor_is_column_major(output) && ((const float *)td_tensor_data(output))[1] == -4);
    cr_assert(td_value_get(td_value_get(td_reply_result(reply), "timing"), "run_us"));
    expect_outputs(td_op_neg(output), "[2,3] 1 2 3 4 5 6");
    td_reply_free(reply);
}

Test(library, loads_a_model_with_external_data_and_finds_its_outputs) {
    /* y = x * factor, with the factor in the file "f". */
    static const char onnx[] = "\10\10:^\n\23\n\1x\n\6factor\22\1y\"\3Mul\22\4test*\35\10\1\20\1B\6factor"
                               "j\r\n\10location\22\1fp\1Z\20\n\1x\22\13\n\t\10\1\22\5\n\3\22\1n"
                               "b\20\n\1y\22\13\n\t\10\1\22\5\n\3\22\1nB\2\20\21";
    td_request *load =
        td_request_load_file(td_request_load("m", onnx, sizeof onnx - 1), "f", &six[2], sizeof *six);
    td_reply_free(succeed(td_request_batch(load, 4)));
    td_reply *reply = succeed(td_request_describe("m"));
    const td_value *output = td_value_at(td_value_get(td_reply_result(reply), "outputs"), 0);
    cr_assert_str_eq(td_value_text(td_value_at(td_value_get(output, "shape"), 0)), "n");
    cr_assert(td_reply_output_count(reply) == 0 && !td_reply_output_name(reply, 0));
    td_reply_free(reply);

    const td_tensor *x = kept(td_tensor_dense(TD_FLOAT32, 1, (int64_t[]){2}, six));
    reply = succeed(td_request_bind(td_request_run_prepared("m"), "x", x));
    cr_assert_str_eq(td_reply_output_name(reply, 0), "y");
    cr_assert(((const float *)td_tensor_data(td_reply_find_output(reply, "y")))[1] == 6);
    cr_assert(!td_reply_find_output(reply, "z"));
    td_reply_free(reply);
}

Test(library, a_refusal_leaves_the_connection_usable) {
    td_reply *reply = td_client_call(client, td_op_add(kept(matrix()), first_of_many(4)));
    cr_assert(strstr(td_reply_message(reply), "[2,3]") && !td_reply_retryable(reply));
    expect_status(reply, TD_SHAPE_MISMATCH);
    expect_status(td_client_call(client, td_op_neg(first_of_many(5 << 20))), TD_LIMIT_EXCEEDED);
    expect_status(td_client_call(client, td_request_ping()), TD_OK);
}

/* Far more than the daemon takes before it stops reading, both in requests and in bytes of replies. */
Test(library, a_long_pipeline_does_not_deadlock) {
    enum { COUNT = 3000, LENGTH = 8192 };
    for (int i = 0; i < COUNT + LENGTH; i++) many[i] = (float)i;
    uint32_t last = 0;
    for (int i = 0; i < COUNT; i++) {
        td_tensor *window = td_tensor_dense(TD_FLOAT32, 1, (int64_t[]){LENGTH}, many + i);
        last = td_client_send(client, td_op_neg(window), many + i);
        td_tensor_free(window);
    }
    expect_status(td_client_wait(client, last), TD_OK);
    int right = 0;
    for (td_reply *reply; (reply = td_client_next(client)); td_reply_free(reply)) {
        const float *input = td_reply_context(reply), *output = td_tensor_data(td_reply_output(reply, 0));
        right += output && output[0] == -input[0] && output[LENGTH - 1] == -input[LENGTH - 1];
    }
    cr_assert_eq(right, COUNT - 1);
}

Test(library, runs_inside_the_callers_event_loop) {
    enum { LENGTH = 3 << 20 };
    many[LENGTH - 1] = 7;
    td_client_send(client, td_op_neg(first_of_many(LENGTH)), NULL);
    td_reply *reply;
    while (!(reply = td_client_take(client))) {
        struct pollfd watched = {td_client_socket(client),
                                 td_client_unsent(client) ? POLLIN | POLLOUT : POLLIN};
        poll(&watched, 1, -1);
        if (watched.revents & POLLOUT) td_client_write(client);
        if (watched.revents & ~POLLOUT) td_client_read(client);
    }
    cr_assert_eq(((const float *)td_tensor_data(td_reply_output(reply, 0)))[LENGTH - 1], -7);
    td_reply_free(reply);
}

Test(library, keeps_tensors_in_the_daemon) {
    const td_tensor *x = kept(td_tensor_resident("x"));
    td_reply_free(
        succeed(td_request_put_pack(td_request_put_ttl(td_request_put("x", kept(matrix())), 600000))));
    expect_outputs(td_request_store(td_request_store(td_op_top_k(x, 1), "best"), NULL),
                   "[2,1] in best [2,1] 2 2");
    expect_outputs(td_request_get("best"), "[2,1] 3 6");
    td_reply *listed = succeed(td_request_list("b"));
    const td_value *tensors = td_value_get(td_reply_result(listed), "tensors");
    cr_assert_eq(td_value_length(tensors), 1);
    cr_assert_str_eq(td_value_text(td_value_get(td_value_at(tensors, 0), "name")), "best");
    td_reply_free(listed);
    td_reply_free(succeed(td_request_drop("x")));
    expect_status(td_client_call(client, td_op_neg(x)), TD_NOT_FOUND);
}

Test(library, builds_a_graph_that_serves_any_batch_size) {
    td_graph *graph = td_graph_new();
    const td_tensor *x = td_graph_input(graph, "x"), *weights = td_graph_constant(graph, kept(matrix())),
                    *best[2];
    const td_tensor *product = td_graph_node(graph, td_op_matmul(x, weights));
    td_graph_node_outputs(graph, td_op_top_k(product, 1), 2, best);
    td_request *flatten = td_op_reshape(best[0], 0, NULL);
    td_config_extents(flatten, "shape", 2, (const td_tensor *[]){NULL, x}, (int64_t[]){1, 0});
    td_graph_output(graph, td_graph_node(graph, flatten));
    td_graph_output(graph, td_graph_node(graph, td_config_extent(td_op_eye(0), "n", x, 0)));

    const td_tensor *one = tensor_of("float32", "[[1, 1]]"), *two = tensor_of("float32", "[[1, 0], [0, -1]]");
    expect_outputs(td_request_bind(td_request_run(graph), "x", one), "[1,1] 9 [1,1] 1");
    td_reply_free(succeed(td_request_prepare("model", graph)));
    td_graph_free(graph);
    expect_outputs(td_request_bind(td_request_run_prepared("model"), "x", two), "[1,2] 3 -4 [2,2] 1 0 0 1");
    td_reply *reply =
        td_client_call(client, td_request_bind(td_request_run_prepared("model"), "x", kept(matrix())));
    cr_assert(td_value_get(td_reply_details(reply), "node"));
    expect_status(reply, TD_SHAPE_MISMATCH);
}

/* Collatz's step as a branch, inside a loop that counts the steps down to 1. */
Test(library, builds_a_branch_inside_a_loop) {
    const td_tensor *one = kept(td_tensor_int(1)), *two = kept(td_tensor_int(2)), *final[2];
    td_graph *graph = td_graph_new(), *cond = td_graph_subgraph(graph), *body = td_graph_subgraph(graph);
    td_graph *odd = td_graph_subgraph(body), *even = td_graph_subgraph(body);
    const td_tensor *start[] = {td_graph_input(graph, "n"), tensor_of("int32", "0")};
    td_graph_output(cond, td_graph_node(cond, td_op_compare(td_graph_parameter(cond), one, "gt")));
    td_graph_parameter(cond);
    const td_tensor *n = td_graph_parameter(body), *steps = td_graph_parameter(body);
    const td_tensor *triple =
        td_graph_node(odd, td_op_mul(n, td_graph_constant(odd, tensor_of("int64", "3"))));
    td_graph_output(odd, td_graph_node(odd, td_op_add(triple, one)));
    td_graph_output(even, td_graph_node(even, td_op_div(n, two)));
    const td_tensor *is_odd = td_graph_node(body, td_op_remainder(n, two));
    td_graph_output(body, td_graph_node(body, td_control_if(is_odd, odd, even)));
    td_graph_output(body, td_graph_node(body, td_op_add(steps, one)));
    td_graph_node_outputs(graph, td_control_while(2, start, cond, body), 2, final);
    td_graph_output(graph, final[1]);

    expect_outputs(td_request_bind(td_request_run(graph), "n", tensor_of("int64", "6")), "[] 8");
    td_reply_free(succeed(td_request_prepare("collatz", graph)));
    expect_outputs(td_request_bind(td_request_run_prepared("collatz"), "n", tensor_of("int64", "27")),
                   "[] 111");
    td_graph_free(graph), td_graph_free(cond), td_graph_free(body), td_graph_free(odd), td_graph_free(even);
}

Test(library, scans_in_either_direction) {
    const td_tensor *zero = tensor_of("float32", "[0, 0, 0]"), *rows = kept(matrix()), *outputs[2];
    for (int reverse = 0; reverse < 2; reverse++) {
        td_graph *graph = td_graph_new(), *body = td_graph_subgraph(graph);
        const td_tensor *total = td_graph_parameter(body), *row = td_graph_parameter(body);
        td_graph_output(body, td_graph_node(body, td_op_add(total, row)));
        td_graph_output(body, total);
        td_graph_node_outputs(graph, td_control_scan(1, &zero, 1, &rows, body, reverse), 2, outputs);
        td_graph_output(graph, outputs[0]);
        td_graph_output(graph, outputs[1]);
        expect_outputs(td_request_run(graph),
                       reverse ? "[3] 5 7 9 [2,3] 4 5 6 0 0 0" : "[3] 5 7 9 [2,3] 0 0 0 1 2 3");
        td_graph_free(graph), td_graph_free(body);
    }
}

Test(library, calls_a_prepared_graph_as_a_node) {
    td_graph *inner = td_graph_new(), *outer = td_graph_new();
    const td_tensor *a = td_graph_input(inner, "a"), *b = td_graph_input(inner, "b");
    td_graph_output(inner, td_graph_node(inner, td_op_sub(a, b)));
    td_reply_free(succeed(td_request_prepare("minus", inner)));
    const td_tensor *inputs[] = {tensor_of("int64", "[5, 7]"), tensor_of("int64", "1")};
    td_graph_output(outer, td_graph_node(outer, td_control_call("minus", 2, inputs)));
    expect_outputs(td_request_run(outer), "[2] 4 6");
    td_graph_free(inner), td_graph_free(outer);
}

Test(library, takes_settings_from_values_and_gives_a_profile) {
    td_graph *graph = td_graph_new();
    const td_tensor *k = td_graph_input(graph, "k"), *shape = td_graph_input(graph, "shape"), *best[2];
    td_graph_node_outputs(graph, td_config_value(td_op_top_k(kept(matrix()), 0), "k", k), 2, best);
    td_graph_output(graph,
                    td_graph_node(graph, td_config_value(td_op_reshape(best[0], 0, NULL), "shape", shape)));
    td_request *ones =
        td_config_values(td_op_ones(0, NULL), "shape", 2, (const td_tensor *[]){NULL, k}, (int64_t[]){1, 0});
    td_graph_output(graph, td_graph_node(graph, ones));
    td_request *run = td_request_bind(td_request_run(graph), "k", tensor_of("int32", "2"));
    td_request_bind(run, "shape", tensor_of("int64", "[1, 4]"));
    td_graph_free(graph);
    expect_outputs(td_request_retain(run), "[1,4] 3 2 6 5 [1,2] 1 1");

    td_reply *reply = succeed(td_request_profile(run));
    const td_value *step = td_value_at(td_reply_profile(reply), 0);
    cr_assert(td_value_text(td_value_get(step, "kernel")) &&
              td_value_length(td_value_get(step, "nodes")) > 0);
    td_reply_free(reply);
}

Test(library, computes_in_shared_memory) {
    cr_assert(!td_shm_new("/no/such/folder", 64, 0600) && errno == ENOENT);
    td_shm *shm = td_shm_new(daemon_folder, 128, 0600);
    float *data = memcpy(td_shm_data(shm), six, sizeof six);
    const char *name = td_shm_name(shm);
    td_reply_free(succeed(td_request_shm_attach(name)));
    const td_tensor *x = kept(td_tensor_shared(TD_FLOAT32, 1, (int64_t[]){5}, name, 4));
    td_reply *reply = succeed(td_request_into(td_op_neg(x), name, 64));
    cr_assert(data[16] == -2 && data[20] == -6 && data[21] == 0);
    expect_outputs(td_op_abs(td_reply_output(reply, 0)), "[5] 2 3 4 5 6");
    td_reply_free(reply);
    td_reply_free(succeed(td_request_shm_detach(name)));
    expect_status(td_client_call(client, td_op_neg(x)), TD_NOT_FOUND);
    char path[200];
    snprintf(path, sizeof path, "%s/%s", daemon_folder, name);
    td_shm_free(shm);
    cr_assert_neq(access(path, F_OK), 0);
}

Test(library, gives_up_by_deadline_by_cancel_and_by_timeout) {
    expect_status(td_client_call(client, td_request_deadline(sleeping(), 10)), TD_DEADLINE_EXCEEDED);
    uint32_t id = td_client_send(client, sleeping(), NULL);
    td_reply_free(succeed(td_request_cancel(id)));
    expect_status(td_client_wait(client, id), TD_CANCELLED);
    td_client_set_timeout(client, 10);
    expect_status(td_client_call(client, sleeping()), TD_TIMED_OUT);
    td_client_set_timeout(client, 0);
    cr_assert_eq(td_client_connect(client, daemon_address), TD_OK);
    expect_status(td_client_call(client, td_request_stats()), TD_OK);
}

Test(library, reconnecting_answers_what_was_in_flight) {
    uint32_t id = td_client_send(client, sleeping(), NULL);
    char absent[100];
    snprintf(absent, sizeof absent, "unix:%s/absent", daemon_folder);
    cr_assert_eq(td_client_connect(client, absent), TD_CONNECTION_FAILED);
    cr_assert(strstr(td_client_message(client), absent));
    expect_status(td_client_call(client, td_request_ping()), TD_CONNECTION_FAILED);
    cr_assert_eq(td_client_connect(client, "no-port"), TD_INVALID_ARGUMENT);
    setenv("TENSORD_ADDRESS", daemon_address, 1);
    cr_assert_eq(td_client_connect(client, NULL), TD_OK);
    expect_status(td_client_wait(client, id), TD_CONNECTION_LOST);
    expect_status(td_client_call(client, td_request_info()), TD_OK);
}

static bool act_as_child(uint32_t parents_request, td_shm *shm) {
    bool knows =
        td_client_status(client) == TD_CONNECTION_LOST && strstr(td_client_message(client), "forked");
    bool refuses = td_reply_status(td_client_wait(client, parents_request)) == TD_CONNECTION_LOST;
    td_client_connect(client, daemon_address);
    bool has_its_own = td_reply_status(td_client_call(client, td_request_ping())) == TD_OK;
    td_shm_free(shm);
    return knows && refuses && has_its_own;
}

Test(library, a_child_leaves_its_parents_connection_and_memory_alone) {
    td_shm *shm = td_shm_new(daemon_folder, 64, 0600);
    uint32_t id = td_client_send(client, td_op_neg(kept(matrix())), NULL);
    td_client_write(client);
    for (int only_frees = 0; only_frees < 2; only_frees++) {
        pid_t child = fork();
        if (child == 0) {
            bool is_right = only_frees || act_as_child(id, shm);
            td_client_free(client);
            _exit(!is_right);
        }
        int status;
        cr_assert(waitpid(child, &status, 0) == child && status == 0);
    }
    expect_status(td_client_wait(client, id), TD_OK);
    expect_status(td_client_call(client, td_request_shm_attach(td_shm_name(shm))), TD_OK);
    td_shm_free(shm);
}

Test(token, comes_from_the_caller_or_the_environment) {
    expect_status(td_client_call(client, td_request_info()), TD_OK);
    td_client_set_token(client, "another secret");
    cr_assert_eq(td_client_connect(client, daemon_address), TD_UNAUTHENTICATED);
    setenv("TENSORD_TOKEN", "a long enough secret", 1);
    td_client_set_token(client, "");
    cr_assert_eq(td_client_connect(client, daemon_address), TD_OK);
    expect_status(td_client_call(client, td_request_info()), TD_UNAUTHENTICATED);
    td_client_set_token(client, NULL);
    cr_assert_eq(td_client_connect(client, daemon_address), TD_OK);
    expect_status(td_client_call(client, td_request_info()), TD_OK);
}
