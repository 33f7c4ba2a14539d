#include <cblas.h>
#include <sys/resource.h>
#include <unistd.h>

#include "kernels/isa.h"
#include "protocol/writer.h"
#include "server/rpc/describe.h"
#include "server/rpc/dispatch.h"
#include "server/rpc/methods.h"
#include "server/rpc/stats.h"
#include "server/util/settings.h"

typedef struct {
    const char *key;
    uint64_t count;
} figure;

static void put_figures(msgpack_packer *packer, const figure *figures, size_t count) {
    for (size_t i = 0; i < count; i++) td_put_count_field(packer, figures[i].key, figures[i].count);
}

static void put_figure_map(msgpack_packer *packer, const char *key, const figure *figures, size_t count) {
    td_put_word(packer, key);
    msgpack_pack_map(packer, count);
    put_figures(packer, figures, count);
}

td_status td_answer_ping(td_rpc_request *request, td_rpc_reply *reply) {
    (void)request;
    td_put_word(&reply->packer, "pong");
    return TD_OK;
}

td_status td_answer_info(td_rpc_request *request, td_rpc_reply *reply) {
    (void)request;
    msgpack_packer *packer = &reply->packer;
    const figure limits[] = {
        {"max_request_bytes", (uint64_t)td_settings.max_request_bytes},
        {"max_memory", (uint64_t)td_settings.max_memory},
        {"max_run_ms", (uint64_t)td_settings.max_run_ms},
        {"max_queue", (uint64_t)td_settings.max_queue},
        {"max_connections", (uint64_t)td_settings.max_connections},
        {"io_timeout_ms", (uint64_t)(td_settings.io_timeout * 1000)},
        {"max_plain_values", TD_MAX_PLAIN_VALUES},
        {"max_rank", TD_MAX_RANK},
        {"max_nesting", TD_MAX_NESTING},
        {"max_nodes", TD_MAX_NODES},
        {"max_subgraph_depth", TD_MAX_SUBGRAPH_DEPTH},
        {"max_operands", TD_MAX_OPERANDS},
        {"max_name_bytes", TD_MAX_NAME_BYTES},
        {"max_unfinished", TD_MAX_UNFINISHED},
        {"max_unsent_bytes", TD_MAX_UNSENT_BYTES},
    };
    msgpack_pack_map(packer, 8);
    td_put_word_field(packer, "version", TD_VERSION);
    td_put_count_field(packer, "protocol", TD_PROTOCOL_VERSION);
    td_put_word_field(packer, "instance", td_stats.instance);
    td_put_count_field(packer, "pid", (uint64_t)getpid());
    td_put_count_field(packer, "workers", (uint64_t)td_settings.workers);
    td_put_word_field(packer, "isa", td_isa_text(td_isa_active));
    td_put_word_field(packer, "blas", openblas_get_config());
    put_figure_map(packer, "limits", limits, TD_COUNT_OF(limits));
    return TD_OK;
}

td_status td_decode_hello(td_rpc_request *request, const td_item *body) {
    return body[TD_TOKEN] ? td_read_text(body[TD_TOKEN], "token", &request->name, td_bad_request(request))
                          : TD_OK;
}

td_status td_answer_hello(td_rpc_request *request, td_rpc_reply *reply) {
    td_session *session = request->session;
    if (request->name.bytes && !(session->access = td_access_of(request->name))) {
        session->is_finished = true;
        return td_fail(&request->error, TD_UNAUTHENTICATED, "the token is wrong");
    }
    session->wants_values = request->wants_values;
    session->wants_text_errors = request->wants_text_errors;
    return td_answer_info(request, reply);
}

td_status td_decode_ops(td_rpc_request *request, const td_item *body) {
    return body[TD_NAME] ? td_read_text(body[TD_NAME], "name", &request->name, td_bad_request(request))
                         : TD_OK;
}

td_status td_answer_ops(td_rpc_request *request, td_rpc_reply *reply) {
    const td_op_entry *only = request->name.bytes ? td_op_find(request->name) : NULL;
    if (request->name.bytes && !only)
        return td_refuse_unknown_op((td_nearest){request->name}, &request->error);
    int count = only ? 1 : td_op_count();
    msgpack_pack_map(&reply->packer, 1);
    td_put_word(&reply->packer, "ops");
    msgpack_pack_array(&reply->packer, (size_t)count);
    for (int i = 0; i < count; i++) td_op_describe(only ? only : td_op_at(i), &reply->packer);
    return TD_OK;
}

td_status td_answer_stats(td_rpc_request *request, td_rpc_reply *reply) {
    td_store_expire();
    td_memory_usage memory = td_memory_now();
    td_store_totals store = td_store_count();
    td_dispatch_load load = td_dispatch_count();
    td_pool_counts pools = td_pool_count();
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    int queued = td_workers_queued();
    uint64_t batches = 0;
    for (int i = 0; i < TD_BATCH_BUCKETS; i++) batches += td_stats.batches[i];
    const figure totals[] = {
        {"requests", td_stats.requests},
        {"errors", td_stats.errors},
        {"faults", td_stats.by_status[TD_KERNEL_FAULT]},
        {"restarts", td_stats.restarts},
        {"connections", td_stats.connections},
        {"queued", (uint64_t)(queued + load.waiting)},
        {"running", (uint64_t)(load.with_workers - queued)},
        {"tensors", store.tensors},
        {"graphs", store.graphs},
        {"batches", batches},
        {"batched_rows", td_stats.batched_rows},
        {"bytes_received", td_stats.bytes_received},
        {"bytes_sent", td_stats.bytes_sent},
        {"page_faults", (uint64_t)(usage.ru_minflt + usage.ru_majflt)},
        {"uptime_ms", (uint64_t)((request->started - td_stats.started) / TD_MILLISECOND)},
    };
    const figure bytes[] = {{"used", memory.used},
                            {"resident", store.bytes},
                            {"cached", memory.cached},
                            {"fragmented", memory.fragmented},
                            {"limit", memory.limit}};
    const figure pool[] = {{"hits", pools.hits}, {"misses", pools.misses}};
    figure codes[TD_WIRE_STATUS_COUNT];
    size_t code_count = 0;
    for (td_status code = TD_PARSE_ERROR; (int)code < TD_WIRE_STATUS_COUNT; code++)
        if (td_stats.by_status[code])
            codes[code_count++] = (figure){td_status_text(code), td_stats.by_status[code]};

    msgpack_pack_map(&reply->packer, TD_COUNT_OF(totals) + 3);
    put_figures(&reply->packer, totals, TD_COUNT_OF(totals));
    put_figure_map(&reply->packer, "memory", bytes, TD_COUNT_OF(bytes));
    put_figure_map(&reply->packer, "pool", pool, TD_COUNT_OF(pool));
    put_figure_map(&reply->packer, "errors_by_code", codes, code_count);
    return TD_OK;
}

td_status td_decode_cancel(td_rpc_request *request, const td_item *body) {
    return td_read_integer(body[TD_ID], "id", 0, &request->cancel_id, td_bad_request(request));
}

/* The targets' replies are written to the same output, so this one has to start again after them. */
td_status td_answer_cancel(td_rpc_request *request, td_rpc_reply *reply) {
    td_link *requests = &request->session->requests;
    td_error error;
    td_fail(&error, TD_CANCELLED, "the client cancelled the request");
    td_reply_discard(reply);
    bool cancelled = false;
    for (td_link *link = requests->next, *next; link != &request->link; link = next) {
        td_rpc_request *target = TD_CONTAINER(link, td_rpc_request, link);
        next = link->next;
        if (!target->is_notification && target->id == request->cancel_id)
            cancelled |= td_request_abort(target, &error);
    }
    td_reply_begin(reply, reply->output);
    td_put_reply_head(&reply->packer, request->id);
    msgpack_pack_map(&reply->packer, 1);
    td_put_bool_field(&reply->packer, "cancelled", cancelled);
    return TD_OK;
}
