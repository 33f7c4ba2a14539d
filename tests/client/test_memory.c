/* Each allocation of a whole exchange fails in turn; the linker routes the library's allocations here. */
#include <criterion/criterion.h>
#include <errno.h>
#include <stdio.h>

#include "tests/client/peer.h"

TestSuite(memory, .timeout = 60);

static long countdown = -1;
static bool keeps_failing, has_failed;

static bool fails(void) {
    if (countdown < 0) return false;
    if (countdown > 0) countdown--;
    bool now = countdown == 0 && (keeps_failing || !has_failed);
    has_failed |= now;
    return now;
}

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_reallocarray(void *old, size_t count, size_t size);
char *__real_strdup(const char *text);
int __real_posix_memalign(void **result, size_t alignment, size_t size);

void *__wrap_malloc(size_t size) { return fails() ? NULL : __real_malloc(size); }
void *__wrap_calloc(size_t count, size_t size) { return fails() ? NULL : __real_calloc(count, size); }
void *__wrap_reallocarray(void *old, size_t count, size_t size) {
    return fails() ? NULL : __real_reallocarray(old, count, size);
}
char *__wrap_strdup(const char *text) { return fails() ? NULL : __real_strdup(text); }
int __wrap_posix_memalign(void **result, size_t alignment, size_t size) {
    return fails() ? ENOMEM : __real_posix_memalign(result, alignment, size);
}

static td_request *graph_request(void) {
    static const float data[512];
    td_tensor *dense = td_tensor_dense(TD_FLOAT32, 1, (int64_t[]){512}, data), *two = td_tensor_float(2);
    td_graph *graph = td_graph_new();
    const td_tensor *x = td_graph_input(graph, "x");
    td_request *op =
        td_request_input(td_request_input(td_request_new("op"), x), td_graph_constant(graph, dense));
    td_graph_output(graph, td_graph_node(graph, td_config_extent(td_config_text(op, "a", "b"), "c", x, 0)));
    td_graph *body = td_graph_subgraph(graph);
    td_graph_output(
        body, td_graph_node(body, td_config_value(td_request_new("op"), "a", td_graph_parameter(body))));
    td_graph_output(graph, td_graph_node(graph, td_control_while(1, &x, body, body)));
    td_graph_free(body);
    td_request *request = td_request_store(td_request_bind(td_request_run(graph), "x", two), "y");
    td_graph_free(graph);
    td_tensor_free(dense);
    td_tensor_free(two);
    return request;
}

/* Returns what the peer heard. */
static blob exchange(blob answer, long failing_allocation) {
    has_failed = false;
    countdown = failing_allocation;
    peer other = peer_open();
    peer_say_bytes(&other, answer.bytes, answer.size);
    td_reply *reply = td_client_call(other.client, graph_request());
    countdown = -1;
    cr_assert_eq(td_reply_status(reply), has_failed ? TD_OUT_OF_MEMORY : TD_OK, "allocation %ld: %s",
                 failing_allocation, td_reply_message(reply));
    blob heard = peer_hear(&other);
    td_reply_free(reply);
    peer_close(&other);
    return heard;
}

static void fail_each_allocation(void) {
    static char json[5200];
    snprintf(json, sizeof json,
             "[1, 1, null, {\"outputs\": [{\"dtype\": \"int8\", \"shape\": [5000], \"data\": \"%5000s\"}]}]",
             "");
    blob answer = packed(json), whole = exchange(answer, -1);
    long allocation = 0;
    do {
        blob heard = exchange(answer, ++allocation);
        cr_assert(heard.size == 0 ||
                      (heard.size == whole.size && memcmp(heard.bytes, whole.bytes, whole.size) == 0),
                  "allocation %ld: a request is sent whole or not at all", allocation);
        free(heard.bytes);
    } while (has_failed);
    cr_assert_gt(allocation, 30);
    free(answer.bytes);
    free(whole.bytes);
}

Test(memory, one_failed_allocation_ends_up_in_the_reply) { fail_each_allocation(); }

Test(memory, so_does_running_out_for_good) {
    keeps_failing = true;
    fail_each_allocation();
}
