#include "tests/support/daemon.h"

TestSuite(resident, .fini = stop_daemon, .timeout = 120);

/* A graph that reads `input`, holds a worker for a while, and stores the input plus 1. */
static const char *slow_increment(const char *input, const char *output, int ms) {
    return text("{'inputs': {'x': {'ref': '%s'}}, 'outputs': 'y', 'store': '%s', 'nodes': ["
                "{'op': 'debug_sleep', 'config': {'ms': %d}, 'outputs': 'slept'},"
                "{'op': 'select', 'inputs': ['slept', 'x', 0], 'outputs': 'same'},"
                "{'op': 'add', 'inputs': ['same', 1], 'outputs': 'y'}]}",
                input, output, ms);
}

Test(resident, put_get_list_drop) {
    start_daemon("");
    expect_part(call(client, "put",
                     "{'name': 'b', 'tensor': {'dtype': 'i32', 'shape': [2, 2], 'values': [1, 3, 2, 4], "
                     "'order': 'F'}}"),
                "result", "{'ref':'b','dtype':'int32','shape':[2,2]}");
    expect_ok(call(client, "put", "{'name': '/a', 'tensor': true}"));
    expect_ok(call(client, "put", "{'name': '#', 'tensor': []}"));
    expect_values(call(client, "get", "{'name': 'b'}"), "[1,2,3,4]");
    expect_values(call(client, "get", "{'name': 'b', 'order': 'F'}"), "[1,3,2,4]");
    expect_part(call(client, "list", "{}"), "result",
                "{'tensors':[{'name':'#','dtype':'float64','shape':[0],'bytes':0},{'name':'/"
                "a','dtype':'bool','shape':[],'bytes':1},"
                "{'name':'b','dtype':'int32','shape':[2,2],'bytes':16}],'graphs':[]}");
    expect_part(call(client, "list", "{'prefix': 'b'}"), "result.tensors.0.name", "'b'");

    test_client *other = connect_client();
    expect_error(call(other, "get", "{'name': 'b'}"), "not_found", "start with /");
    expect_part(call(other, "drop", "{'name': '/a'}"), "result", "{'dropped':true}");
    expect_part(call(client, "drop", "{'name': '/a'}"), "result", "{'dropped':false}");
}

Test(resident, a_small_request_overtakes_a_slow_independent_one) {
    start_daemon("--workers 1");
    expect_ok(call(client, "put", "{'name': 'x', 'tensor': 1}"));
    unsigned slow = send_request(client, "run", slow_increment("x", "y", 60000));
    send_request(client, "get", "{'name': 'y'}");
    expect_values(call(client, "neg", "{'inputs': [{'ref': 'x'}]}"), "[-1]");
    send_request(client, "cancel", text("{'id': %u}", slow));
    expect_error(receive(client), "cancelled", "");
    expect_part(receive(client), "result", "{'cancelled':true}");
    expect_error(receive(client), "not_found", "y");
}

Test(resident, a_pipelined_program_runs_in_order) {
    start_daemon("--workers 4");
    send_request(client, "put", "{'name': 'x', 'tensor': 1}");
    send_request(client, "run", slow_increment("x", "y", 30));
    send_request(client, "put", "{'name': 'x', 'tensor': 100}");
    send_request(client, "run", slow_increment("y", "y", 10));
    send_request(client, "add", "{'inputs': [{'ref': 'x'}, {'ref': 'y'}]}");
    send_request(client, "drop", "{'name': 'y'}");
    for (int i = 0; i < 6; i++) {
        json_t *reply = receive(client);
        expect_ok(reply);
        if (number(reply, "id") == client->last_id - 1) expect_values(reply, "[103]");
    }
}

Test(resident, a_request_too_large_to_decode_on_the_loop_keeps_its_place) {
    start_daemon("--workers 2");
    char *ones = calloc(1, 40001);
    for (int i = 0; i < 40000; i++) ones[i] = "1,"[i % 2];
    send_request(client, "put", text("{'name': 'x', 'tensor': [%s1]}", ones));
    free(ones);
    send_request(client, "reduce_sum", "{'inputs': [{'ref': 'x'}]}");
    expect_ok(receive(client));
    expect_values(receive(client), "[20001]");
}

Test(resident, four_writers_lose_no_update) {
    enum { WRITERS = 4, UPDATES = 100 };
    start_daemon("--workers 4");
    expect_ok(call(client, "zeros", "{'config': {'shape': [64, 8192]}, 'store': '/table'}"));
    test_client *writers[WRITERS];
    for (int i = 0; i < WRITERS; i++) writers[i] = connect_client();
    for (int update = 0; update < UPDATES; update++) {
        for (int i = 0; i < WRITERS; i++) /* one row runs on the loop, eight on a worker, and add copies */
            send_request(
                writers[i], i == 3 ? "add" : "index_add",
                i == 3 ? "{'inputs': [{'ref': '/table'}, 1], 'store': '/table'}"
                : i    ? "{'inputs': [{'ref': '/table'}, [0, 1, 2, 3, 4, 5, 6, 7], 1], 'store': '/table'}"
                       : "{'inputs': [{'ref': '/table'}, [9], 1], 'store': '/table'}");
        long long sum = number(call(client, "reduce_sum", "{'inputs': [{'ref': '/table'}]}"),
                               "result.outputs.0.values.0");
        cr_assert_eq(sum % 8192, 0, "a reader saw half an update");
    }
    for (int i = 0; i < WRITERS * UPDATES; i++) expect_ok(receive(writers[i % WRITERS]));
    expect_values(call(client, "reduce_sum", "{'inputs': [{'ref': '/table'}]}"),
                  text("[%d]", UPDATES * (64 + 8 + 8 + 1) * 8192));
}

Test(resident, an_update_needs_no_room_for_a_copy_unless_somebody_holds_the_value) {
    start_daemon("--max-memory 24M --workers 2");
    const char *update = "{'inputs': [{'ref': '/t'}, [5], 2], 'store': '/t'}";
    expect_ok(call(client, "zeros", "{'config': {'shape': [2048, 1024]}, 'store': '/t'}"));
    expect_ok(call(client, "index_add", update));
    expect_error(call(client, "index_add", "{'inputs': [{'ref': '/t'}, [5, 2048], 2], 'store': '/t'}"),
                 "index_out_of_bounds", "2048");
    expect_ok(call(client, "identity", "{'inputs': [{'ref': '/t'}], 'store': 'snapshot'}"));
    expect_error(call(client, "index_add", update), "overloaded", "--max-memory");
    expect_ok(call(client, "drop", "{'name': 'snapshot'}"));
    expect_values(call(client, "reduce_sum", "{'inputs': [{'ref': '/t'}]}"), "[2048]");
}

Test(resident, a_request_keeps_a_value_that_is_replaced_updated_or_dropped) {
    static const char *const changes[][2] = {
        {"put", "{'name': '/x', 'tensor': 7}"},
        {"index_add", "{'inputs': [{'ref': '/x'}, [0], 5], 'store': '/x'}"},
        {"drop", "{'name': '/x'}"}};
    start_daemon("--workers 2");
    test_client *other = connect_client();
    for (int i = 0; i < 3; i++) {
        expect_ok(call(client, "put", "{'name': '/x', 'tensor': [1, 2]}"));
        send_request(client, "run", slow_increment("/x", "y", 300));
        eventually(statistic("running") == 1);
        expect_ok(call(other, changes[i][0], changes[i][1]));
        expect_ok(receive(client));
        expect_values(call(client, "get", "{'name': 'y'}"), "[2,3]");
    }
}

Test(resident, a_failed_request_changes_no_name) {
    start_daemon("");
    expect_ok(call(client, "put", "{'name': 'a', 'tensor': {'dtype': 'i8', 'values': [4, 0]}}"));
    expect_error(call(client, "run",
                      "{'inputs': {'a': {'ref': 'a'}}, 'outputs': ['n', 'q'], 'store': ['a', 'b'], 'nodes': ["
                      "{'op': 'neg', 'inputs': 'a', 'outputs': 'n'}, {'op': 'div', 'inputs': [8, 'n'], "
                      "'outputs': 'q'}]}"),
                 "invalid_value", "div: node 1");
    expect_error(call(client, "run",
                      "{'deadline_ms': 20, 'outputs': 's', 'store': 'a', 'nodes': ["
                      "{'op': 'debug_sleep', 'config': {'ms': 60000}, 'outputs': 's'}]}"),
                 "deadline_exceeded", "20 ms");
    expect_values(call(client, "get", "{'name': 'a'}"), "[4,0]");
    cr_assert_eq(statistic("tensors"), 1);
}

Test(resident, private_names_go_with_their_connection) {
    start_daemon("");
    long long used = statistic("memory.used");
    test_client *other = connect_client();
    expect_ok(call(other, "ones", "{'config': {'shape': [1000000]}, 'store': 'x'}"));
    expect_ok(call(other, "prepare", "{'name': 'g', 'constants': {'c': {'ref': 'x'}}, 'outputs': 'c'}"));
    send_request(other, "run", slow_increment("x", "late", 60000));
    eventually(statistic("running") == 1);
    cr_assert_eq(statistic("memory.resident"), 8000000);
    disconnect(other);
    eventually(statistic("memory.used") == used);
    cr_assert_eq(statistic("memory.resident"), 0);
}

Test(resident, a_full_store_refuses_and_loses_nothing) {
    start_daemon("--max-memory 8M");
    int count = 0;
    for (int size = 100000; size > 0; size /= 10) {
        json_t *reply;
        while (strcmp(part(reply = call(client, "full",
                                        text("{'config': {'shape': %d, 'value': %d}, 'store': 'x%d'}", size,
                                             count, count)),
                           "error"),
                      "null") == 0)
            count++;
        expect_error(reply, "overloaded", "--max-memory");
        expect_part(reply, "error.retryable", "true");
    }
    expect_error(
        call(client, "put",
             "{'name': 'x0', 'tensor': {'dtype': 'u8', 'shape': 900000, 'data': {'$zeros': 900000}}}"),
        "overloaded", "");
    cr_assert(statistic("memory.resident") > 7 << 20 && statistic("memory.used") <= 8 << 20);
    expect_part(call(client, "get", "{'name': 'x1', 'tensors': 'bytes'}"), "result.outputs.0.data.$bytes",
                "800000");
    expect_part(call(client, "drop", "{'name': 'x0'}"), "result.dropped", "true");
    for (int i = 1; i < count; i++)
        expect_values(call(client, "reduce_max", text("{'inputs': [{'ref': 'x%d'}]}", i)), text("[%d]", i));
}

Test(resident, a_name_expires_unless_it_is_rebound) {
    start_daemon("");
    expect_ok(call(client, "put", "{'name': 'kept', 'tensor': 1, 'ttl_ms': 30}"));
    expect_ok(call(client, "put", "{'name': 'kept', 'tensor': 2}"));
    expect_ok(call(client, "put", "{'name': 'later', 'tensor': 3, 'ttl_ms': 600000}"));
    expect_ok(call(client, "put", "{'name': '/brief', 'tensor': 4, 'ttl_ms': 60}"));
    eventually(statistic("tensors") == 2);
    expect_error(call(client, "get", "{'name': '/brief'}"), "not_found", "/brief");
    expect_values(call(client, "get", "{'name': 'kept'}"), "[2]");
}

Test(resident, a_stored_slice_does_not_keep_its_source_alive) {
    start_daemon("");
    expect_ok(call(client, "ones", "{'config': {'shape': 1000000}, 'store': 'x'}"));
    expect_ok(call(client, "slice",
                   "{'inputs': [{'ref': 'x'}], 'config': {'starts': 0, 'ends': 2}, 'store': 'x'}"));
    cr_assert_lt(statistic("memory.used"), 100000);
}

Test(resident, a_packed_tensor_reads_back_and_loses_its_packing_when_updated) {
    start_daemon("");
    const char *product = "{'inputs': [[[1, 10]], {'ref': 'w'}]}";
    expect_ok(
        call(client, "iota", "{'config': {'shape': [2, 12], 'axis': 1, 'dtype': 'f32'}, 'store': 'w'}"));
    expect_ok(call(client, "put", "{'name': 'w', 'pack': true, 'tensor': {'ref': 'w'}}"));
    cr_assert_geq(statistic("memory.resident"), 2 * 96);
    expect_values(call(client, "get", "{'name': 'w'}"),
                  "[0,1,2,3,4,5,6,7,8,9,10,11,0,1,2,3,4,5,6,7,8,9,10,11]");
    expect_values(call(client, "matmul", product), "[0,11,22,33,44,55,66,77,88,99,110,121]");
    expect_ok(call(client, "index_add", "{'inputs': [{'ref': 'w'}, [0], 1], 'store': 'w'}"));
    expect_values(call(client, "matmul", product), "[1,12,23,34,45,56,67,78,89,100,111,122]");
    cr_assert_eq(statistic("memory.resident"), 96);
}
