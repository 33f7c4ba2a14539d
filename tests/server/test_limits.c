#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/support/daemon.h"

TestSuite(limits, .fini = stop_daemon, .timeout = 120);

#define send_literally(self, bytes) send_bytes(self, bytes, sizeof(bytes) - 1)
#define REQUEST_9 "\x94\x00\x09\xa3neg\x91"
#define FOR_EVER "{'config': {'ms': 600000}}"

Test(limits, a_request_past_the_size_limit_is_answered_from_its_header) {
    start_daemon("--max-request-bytes 64K");
    send_literally(client, REQUEST_9 "\xc6\x00\x02\x00\x00");
    json_t *reply = receive(client);
    expect_error(reply, "limit_exceeded", "the limit is 65536 (--max-request-bytes)");
    expect_part(reply, "id", "9");
    static char rest[1 << 17];
    send_bytes(client, rest, sizeof rest);
    expect_values(call(client, "neg", "{'inputs': [1]}"), "[-1]");
}

Test(limits, announced_bytes_cost_nothing_until_they_arrive) {
    start_daemon("--max-memory 64M");
    for (int i = 0; i < 50; i++) send_literally(connect_client(), REQUEST_9 "\xc6\x03\x00\x00\x00xyz");
    eventually(statistic("bytes_received") > 800);
    cr_assert_lt(statistic("memory.used"), 1 << 20);
    expect_ok(
        call(client, "put",
             "{'name': 'x', 'tensor': {'dtype': 'u8', 'shape': 50000000, 'data': {'$zeros': 50000000}}}"));
    expect_error(
        call(client, "neg", "{'inputs': [{'dtype': 'u8', 'shape': 70000000, 'data': {'$zeros': 70000000}}]}"),
        "limit_exceeded", "--max-memory");
    expect_error(call(client, "ones", "{'config': {'shape': 9000000}}"), "limit_exceeded",
                 "float64[9000000]");
}

Test(limits, a_deadline_is_kept_in_the_queue_and_while_running) {
    start_daemon("--workers 1 --max-run-ms 2000");
    send_request(client, "debug_sleep", FOR_EVER);
    expect_error(call(client, "debug_sleep", "{'config': {'ms': 1}, 'deadline_ms': 10}"), "deadline_exceeded",
                 "10 ms (deadline_ms)");
    expect_error(call(client, "neg", "{'inputs': [1], 'deadline_ms': 0}"), "deadline_exceeded", "");
    expect_error(call(client, "neg", "{'inputs': [1], 'deadline_ms': 2001}"), "limit_exceeded",
                 "--max-run-ms");
    expect_part(call(client, "ping", "{}"), "result", "'pong'");
    expect_values(call(client, "add", "{'inputs': [1, 2]}"), "[3]");
    expect_error(receive(client), "deadline_exceeded", "2000 ms (--max-run-ms)");
    expect_values(call(client, "debug_sleep", "{'config': {'ms': 1}}"), "[true]");
}

Test(limits, a_deadline_is_kept_while_lapack_cannot_be_interrupted) {
    start_daemon("--workers 1");
    expect_ok(call(
        client, "run",
        "{'store': 'a', 'outputs': 'a', 'nodes': [{'op': 'iota', 'config': {'shape': 1440000, 'dtype': "
        "'f64'}, 'outputs': 'i'},"
        "{'op': 'mul', 'inputs': ['i', 'i'], 'outputs': 'q'}, {'op': 'sin', 'inputs': 'q', 'outputs': 's'},"
        "{'op': 'reshape', 'inputs': 's', 'config': {'shape': [1200, 1200]}, 'outputs': 'a'}]}"));
    expect_error(call(client, "eig", "{'inputs': [{'ref': 'a'}], 'deadline_ms': 500, 'store': ['w', 'a']}"),
                 "deadline_exceeded", "");
    cr_assert_eq(statistic("running"), 1);
    expect_part(call(client, "drop", "{'name': 'a'}"), "result.dropped", "true");
}

Test(limits, cancel_and_hang_up_stop_queued_and_running_work) {
    start_daemon("--workers 1");
    unsigned running = send_request(client, "debug_sleep", FOR_EVER),
             queued = send_request(client, "debug_sleep", FOR_EVER);
    eventually(statistic("running") == 1);
    expect_part(call(connect_client(), "cancel", text("{'id': %u}", running)), "result.cancelled", "false");
    for (unsigned id = queued; id >= running; id--) {
        send_request(client, "cancel", text("{'id': %u}", id));
        json_t *reply = receive(client);
        expect_error(reply, "cancelled", "debug_sleep");
        cr_assert_eq(number(reply, "id"), id);
        expect_part(receive(client), "result.cancelled", "true");
    }
    for (int i = 0; i < 1100; i++)
        send_bytes(client,
                   "\x93\x02\xab"
                   "debug_sleep\x91\x81\xa6"
                   "config\x81\xa2ms\xcd\xff\xff",
                   30);
    eventually(statistic("queued") == 1023); /* it has paused reading, and must notice all the same */
    disconnect(client);
    eventually(statistic("running") + statistic("queued") == 0);
}

Test(limits, a_full_queue_refuses) {
    start_daemon("--workers 1 --max-queue 2");
    send_request(client, "debug_sleep", FOR_EVER);
    eventually(statistic("running") == 1);
    for (int i = 0; i < 2; i++) send_request(client, "debug_sleep", FOR_EVER);
    expect_error(call(client, "debug_sleep", FOR_EVER), "overloaded", "--max-queue");
    disconnect(client);
}

Test(limits, connections_take_turns) {
    start_daemon("--workers 1");
    for (int i = 0; i < 200; i++) send_request(client, "debug_sleep", "{'config': {'ms': 50}}");
    expect_ok(call(connect_client(), "debug_sleep", "{'config': {'ms': 1}}"));
    cr_assert_gt(statistic("queued"), 100);
    disconnect(client);
}

Test(limits, a_client_that_never_reads_slows_only_itself) {
    start_daemon("--max-memory 128M --workers 2");
    test_client *deaf = connect_client();
    for (int i = 0; i < 100; i++) send_request(deaf, "ones", "{'config': {'shape': 500000}}");
    eventually(statistic("memory.used") > 16 << 20 && statistic("running") == 0);
    for (int i = 0; i < 5; i++)
        expect_ok(call(client, "ones", "{'config': {'shape': 1000000}, 'store': 'x'}"));
    cr_assert_gt(statistic("queued"), 50);
    for (int i = 0; i < 100; i++) expect_part(receive(deaf), "result.outputs.0.data.$bytes", "4000000");
}

Test(limits, stalled_clients_are_closed_and_idle_ones_are_not) {
    start_daemon("--io-timeout 0.5");
    test_client *stalled = connect_client(), *deaf = connect_client();
    send_literally(stalled, REQUEST_9);
    send_request(deaf, "ones", "{'config': {'shape': 1000000}}");
    cr_assert_null(receive(stalled));
    eventually(statistic("connections") == 2);
    cr_assert_null(receive(deaf));
    expect_ok(call(client, "ping", "{}"));
}

Test(limits, one_connection_too_many_is_told_why) {
    start_daemon("--max-connections 1");
    test_client *extra = connect_client();
    expect_error(receive(extra), "overloaded", "--max-connections");
    cr_assert_null(receive(extra));
    expect_ok(call(client, "ping", "{}"));
}

Test(limits, after_a_half_close_what_has_arrived_is_answered) {
    start_daemon("");
    send_request(client, "debug_sleep", "{'config': {'ms': 200}}");
    send_literally(client, REQUEST_9);
    shutdown(client->socket, SHUT_WR);
    json_t *reply = receive(client);
    expect_error(reply, "parse_error", "ended inside");
    expect_part(reply, "id", "9");
    expect_values(receive(client), "[true]");
    cr_assert_null(receive(client));
}

Test(limits, a_stop_finishes_what_is_in_flight) {
    start_daemon("");
    send_request(client, "debug_sleep", "{'config': {'ms': 1500}}");
    eventually(statistic("running") == 1);
    kill(the_daemon.pid, SIGTERM);
    eventually(strstr(daemon_log(), "draining"));
    expect_error(call(client, "neg", "{'inputs': [1]}"), "shutting_down", "");
    cr_assert_null(connect_client());
    expect_values(receive(client), "[true]");
    cr_assert_null(receive(client));
    cr_assert_eq(await_daemon(), 0);
    cr_assert_neq(access(the_daemon.socket_path, F_OK), 0);
}

Test(limits, a_stop_gives_up_after_the_drain_timeout) {
    start_daemon("--drain-timeout 0.1");
    send_request(client, "debug_sleep", FOR_EVER);
    eventually(statistic("running") == 1);
    kill(the_daemon.pid, SIGTERM);
    expect_error(receive(client), "shutting_down", "--drain-timeout");
    cr_assert_eq(await_daemon(), 0);
}
