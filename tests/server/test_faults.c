#include <signal.h>
#include <sys/wait.h>

#include "tests/support/daemon.h"

TestSuite(faults, .fini = stop_daemon, .timeout = 120);

static const char *const kinds[][2] = {{"segv", "'SIGSEGV'"}, {"bus", "'SIGBUS'"},    {"fpe", "'SIGFPE'"},
                                       {"ill", "'SIGILL'"},   {"abort", "'SIGABRT'"}, {"stack", "'SIGSEGV'"}};

/* Large enough for every worker to take tiles of it, through BLAS and through our own kernels. */
static void expect_right_results(test_client *self) {
    expect_values(call(self, "run",
                       "{'tensors': 'values', 'outputs': 's', 'nodes': ["
                       "{'op': 'full', 'config': {'shape': [400, 400], 'value': 2}, 'outputs': 'a'},"
                       "{'op': 'matmul', 'inputs': ['a', 'a'], 'outputs': 'p'},"
                       "{'op': 'reduce_sum', 'inputs': 'p', 'outputs': 's'}]}"),
                  "[256000000]");
}

static void survive_every_kind(const char *flags, const char *where) {
    start_daemon(flags);
    long long used = statistic("memory.used");
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
            json_t *reply = call(client, "debug_fault",
                                 text("{'config': {'kind': '%s', 'where': '%s'}}", kinds[i][0], where));
            expect_error(reply, "kernel_fault", "debug_fault: ");
            expect_part(reply, "error.details.signal", kinds[i][1]);
            expect_part(reply, "error.retryable", "false");
        }
        expect_right_results(client);
    }
    cr_assert_eq(statistic("faults"), 12);
    cr_assert_eq(statistic("memory.used"), used);
    cr_assert(strstr(daemon_log(), "kernel_fault: debug_fault() crashed with SIGBUS"));
}

Test(faults, the_only_worker_survives_each_kind) { survive_every_kind("--workers 1", "worker"); }
Test(faults, a_joining_worker_survives_each_kind) { survive_every_kind("--workers 3", "helper"); }
Test(faults, the_loop_survives_each_kind) { survive_every_kind("--workers 1", "loop"); }

Test(faults, in_a_graph_it_names_the_node_and_stores_nothing) {
    start_daemon("");
    json_t *reply = call(client, "run",
                         "{'outputs': ['a', 'f'], 'store': ['a', null], 'nodes': ["
                         "{'op': 'ones', 'config': {'shape': [100000]}, 'outputs': 'a'},"
                         "{'op': 'debug_fault', 'outputs': 'f'}]}");
    expect_error(reply, "kernel_fault", "node 1");
    expect_part(reply, "error.details", "{'signal':'SIGSEGV','node':1}");
    expect_error(call(client, "get", "{'name': 'a'}"), "not_found", "");
    expect_right_results(client);
}

static test_client *expect_restart(long long restarts) {
    cr_assert_null(receive(client));
    test_client *next = connect_client();
    cr_assert(next, "a connection was refused during the restart");
    expect_part(call(next, "stats", "{}"), "result.restarts", text("%lld", restarts));
    expect_right_results(next);
    return next;
}

Test(faults, repeated_ones_inside_blas_drain_and_restart) {
    start_daemon("--workers 2");
    for (int i = 0; i < 7; i++)
        expect_error(call(client, "debug_fault", "{'config': {'where': 'blas'}}"), "kernel_fault", "SIGSEGV");
    expect_right_results(client);
    test_client *other = connect_client();
    send_request(other, "debug_sleep", "{'config': {'ms': 500}}");
    eventually(statistic("running") == 1);
    expect_error(call(client, "debug_fault", "{'config': {'where': 'blas'}}"), "kernel_fault", "SIGSEGV");
    expect_ok(receive(other));
    expect_restart(1);
}

Test(faults, the_supervisor_replaces_a_server_that_exits_or_is_killed) {
    start_daemon("");
    const char *instance = part(call(client, "info", "{}"), "result.instance");
    send_request(client, "debug_fault", "{'config': {'kind': 'exit'}}");
    client = expect_restart(1);
    json_t *info = call(client, "info", "{}");
    cr_assert_str_neq(part(info, "result.instance"), instance);
    kill((pid_t)number(info, "result.pid"), SIGKILL);
    expect_restart(2);
}

Test(faults, a_hang_is_answered_and_ends_the_server) {
    start_daemon("--hang-timeout 1");
    expect_error(call(client, "debug_fault", "{'config': {'kind': 'hang'}}"), "kernel_fault", "hangs");
    expect_restart(1);
}

Test(faults, slow_work_that_makes_progress_is_no_hang) {
    start_daemon("--hang-timeout 1");
    expect_values(call(client, "debug_sleep", "{'config': {'ms': 3200}}"), "[true]");
}

Test(faults, the_server_dies_with_the_supervisor) {
    start_daemon("");
    kill(the_daemon.pid, SIGKILL);
    cr_assert(WIFSIGNALED(await_daemon()));
    cr_assert_null(receive(client));
    eventually(!connect_client());
    start_daemon(""); /* over the stale socket file */
}

Test(faults, without_a_supervisor_the_process_is_the_server) {
    start_daemon("--no-supervisor");
    cr_assert_eq(number(call(client, "info", "{}"), "result.pid"), the_daemon.pid);
}
