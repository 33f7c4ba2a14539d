#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/daemon.h"

enum { COUNT = 1 << 18 };
static int file;
static float *numbers;

static void start(void) {
    start_daemon("--workers 2");
    file = open(text("%s/f", the_daemon.folder), O_RDWR | O_CREAT, 0600);
    cr_assert_eq(ftruncate(file, COUNT * sizeof(float)), 0);
    numbers = mmap(NULL, COUNT * sizeof(float), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    for (int i = 0; i < COUNT; i++) numbers[i] = (float)i;
    expect_part(call(client, "shm_attach", "{'name': 'f'}"), "result", "{'bytes':1048576}");
}

TestSuite(shared_memory, .init = start, .fini = stop_daemon, .timeout = 120);

static const char *floats(const char *shape, int first) {
    return text("{'dtype': 'f32', 'shape': %s, 'shm': 'f', 'offset': %d}", shape, 4 * first);
}

Test(shared_memory, inputs_in_place_and_outputs_into) {
    expect_part(
        call(client, "neg", text("{'inputs': [%s], 'into': {'shm': 'f', 'offset': 40}}", floats("2", 1))),
        "result.outputs.0", "{'shm':'f','offset':40,'dtype':'float32','shape':[2]}");
    cr_assert(numbers[9] == 9 && numbers[10] == -1 && numbers[11] == -2 && numbers[12] == 12);
    expect_ok(call(client, "put", text("{'name': 'x', 'tensor': %s}", floats("[2, 2]", 0))));
    numbers[1] = 99;
    expect_ok(call(client, "get", "{'name': 'x', 'order': 'F', 'into': {'shm': 'f', 'offset': 4}}"));
    cr_assert(numbers[1] == 0 && numbers[2] == 2 && numbers[3] == 1 && numbers[4] == 3);
    expect_values(
        call(client, "reduce_sum", "{'inputs': [{'dtype': 'bool', 'shape': 4, 'shm': 'f', 'offset': 8}]}"),
        "[1]");
    cr_assert_eq(numbers[2], 2, "the client's bools were rewritten");
}

Test(shared_memory, into_may_overlap_an_input) {
    expect_ok(call(client, "neg",
                   text("{'inputs': [%s], 'into': {'shm': 'f', 'offset': 4}}", floats("200000", 0))));
    for (int i = 0; i < 200000; i++)
        if (numbers[i + 1] != (float)-i) cr_assert_fail("element %d", i);
    expect_ok(call(client, "reverse",
                   text("{'inputs': [%s], 'into': {'shm': 'f', 'offset': 4}}", floats("200000", 1))));
    cr_assert(numbers[1] == -199999 && numbers[199999] == -1);
    expect_ok(call(client, "run",
                   text("{'inputs': {'a': %s, 'b': %s}, 'outputs': ['a', 'b'], 'into': [{'shm': 'f', "
                        "'offset': 8}, {'shm': 'f', 'offset': 4}]}",
                        floats("1", 1), floats("1", 2))));
    cr_assert(numbers[1] == -199998 && numbers[2] == -199999);
}

static const char *slow_sum(void) {
    return text("{'inputs': {'x': %s}, 'outputs': 'sum', 'nodes': [{'op': 'debug_sleep', 'config': {'ms': "
                "300}, 'outputs': 's'},"
                "{'op': 'select', 'inputs': ['s', 'x', 0], 'outputs': 'y'}, {'op': 'reduce_max', 'inputs': "
                "'y', 'outputs': 'sum'}]}",
                floats("262144", 0));
}

Test(shared_memory, later_writes_and_a_detach_wait_for_a_reader) {
    send_request(client, "run", slow_sum());
    send_request(client, "identity", "{'inputs': [{'dtype': 'f32', 'values': 1e9}], 'into': {'shm': 'f'}}");
    send_request(client, "shm_detach", "{'name': 'f'}");
    send_request(client, "run", slow_sum());
    expect_values(receive(client), "[262143]");
    expect_ok(receive(client));
    expect_part(receive(client), "result", "{'detached':true}");
    expect_error(receive(client), "not_found", "shm_attach");
}

Test(shared_memory, truncation_fails_that_request_alone) {
    send_request(client, "run", slow_sum());
    eventually(statistic("running") == 1);
    cr_assert_eq(ftruncate(file, 65536), 0);
    expect_error(receive(client), "invalid_tensor", "truncated");
    expect_values(call(client, "neg", text("{'inputs': [%s]}", floats("1", 7))), "[-7]");
    cr_assert_eq(ftruncate(file, 0), 0);
    expect_error(call(client, "ones", "{'config': {'shape': 4}, 'into': {'shm': 'f'}}"), "invalid_tensor",
                 "truncated");
    cr_assert_eq(ftruncate(file, 65536), 0);
    expect_ok(call(client, "ones", "{'config': {'shape': 4, 'dtype': 'f32'}, 'into': {'shm': 'f'}}"));
    cr_assert_eq(numbers[3], 1);
    cr_assert_eq(statistic("faults") + statistic("restarts"), 0);
}

Test(shared_memory, truncation_under_blas_never_causes_a_restart) {
    for (int i = 0; i < 20; i++) {
        cr_assert_eq(ftruncate(file, COUNT * sizeof(float)), 0);
        expect_ok(call(client, "shm_attach", "{'name': 'f'}"));
        cr_assert_eq(ftruncate(file, 0), 0);
        expect_error(call(client, "matmul",
                          text("{'inputs': [%s, %s]}", floats("[300, 300]", 0), floats("[300, 300]", 0))),
                     "invalid_tensor", "truncated");
    }
    cr_assert_eq(statistic("faults") + statistic("restarts"), 0);
}

Test(shared_memory, bad_names_and_ranges_are_refused) {
    cr_assert_eq(symlink("f", text("%s/link", the_daemon.folder)) +
                     mkfifo(text("%s/fifo", the_daemon.folder), 0600),
                 0);
    static const char *const names[][2] = {
        {"../f", "without a path"}, {"link", "symbolic link"}, {"fifo", "regular"}, {"..", "directory"}};
    for (int i = 0; i < 4; i++)
        expect_error(call(client, "shm_attach", text("{'name': '%s'}", names[i][0])), "invalid_request",
                     names[i][1]);
    expect_error(call(client, "shm_attach", "{'name': 'absent'}"), "not_found", "absent");
    expect_error(call(connect_client(), "neg", text("{'inputs': [%s]}", floats("1", 0))), "not_found",
                 "shm_attach");
    expect_error(call(client, "neg", text("{'inputs': [%s]}", floats("2", COUNT - 1))), "invalid_tensor",
                 "has 1048576");
    expect_error(call(client, "neg", "{'inputs': [{'dtype': 'f32', 'shm': 'f', 'offset': 2}]}"),
                 "invalid_tensor", "multiple of 4");
    expect_error(call(client, "neg", "{'inputs': [1], 'into': {'shm': 'f', 'offset': 9223372036854775800}}"),
                 "invalid_tensor", "offset");
    expect_error(
        call(client, "neg", "{'inputs': [[1, 2]], 'into': {'shm': 'f', 'dtype': 'f64', 'shape': 1}}"),
        "shape_mismatch", "room for float64[1]");
    cr_assert_eq(numbers[1], 1);
}
