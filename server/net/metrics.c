#include "server/net/metrics.h"

#include <uv.h>

#include "engine/memory/allocator.h"
#include "kernels/isa.h"
#include "server/rpc/dispatch.h"
#include "server/rpc/stats.h"
#include "server/util/settings.h"

static void write_head(FILE *out, const char *name, const char *type, const char *help) {
    fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

/* `label` is a whole pair, such as op="add". */
static void write_counts(FILE *out, const char *name, const char *label, const td_stats_row *row) {
    for (int code = 0; code < TD_WIRE_STATUS_COUNT; code++)
        if (row->by_status[code])
            fprintf(out, "%s{%s,code=\"%s\"} %" PRIu64 "\n", name, label, td_status_text((td_status)code),
                    row->by_status[code]);
}

static void write_histogram(FILE *out, const char *name, const char *label, const td_histogram *histogram) {
    static const char *const bounds[TD_TIME_BUCKETS] = {"1e-05", "0.0001", "0.001", "0.01",
                                                        "0.1",   "1",      "10",    "+Inf"};
    uint64_t count = 0, below = 0;
    for (int i = 0; i < TD_TIME_BUCKETS; i++) count += histogram->buckets[i];
    if (count == 0) return;
    for (int i = 0; i < TD_TIME_BUCKETS; i++)
        fprintf(out, "%s_bucket{%s,le=\"%s\"} %" PRIu64 "\n", name, label, bounds[i],
                below += histogram->buckets[i]);
    fprintf(out, "%s_sum{%s} %.9f\n%s_count{%s} %" PRIu64 "\n", name, label,
            histogram->nanoseconds / TD_SECOND, name, label, count);
}

static void write_queue_time(FILE *out, const char *name, const char *label, const td_stats_row *row) {
    write_histogram(out, name, label, &row->queue_time);
}

static void write_run_time(FILE *out, const char *name, const char *label, const td_stats_row *row) {
    write_histogram(out, name, label, &row->run_time);
}

typedef struct {
    char text[2 * TD_MAX_NAME_BYTES + 16];
} label_pair;

static label_pair make_label(const char *key, td_text value) {
    label_pair label;
    char *end = stpcpy(stpcpy(label.text, key), "=\"");
    for (size_t i = 0; i < value.length; i++) {
        const char c = value.bytes[i];
        if (c == '\\' || c == '"' || c == '\n') *end++ = '\\';
        *end++ = (char)(c == '\n' ? 'n' : c);
    }
    stpcpy(end, "\"");
    return label;
}

/* As the operator named it, without the slash. */
static label_pair model_label(const td_model_stats *model) {
    return make_label("model", (td_text){model->name + 1, model->by_name.key.length - 1});
}

static void write_requests(FILE *out) {
    static const struct {
        const char *name, *type, *help;
        void (*write)(FILE *, const char *name, const char *label, const td_stats_row *);
        bool is_by_model;
    } families[] = {
        {"tensord_requests_total", "counter", "Finished requests, by op or method and by result code.",
         write_counts},
        {"tensord_queue_seconds", "histogram", "Time from a request's arrival to its start.",
         write_queue_time},
        {"tensord_run_seconds", "histogram", "Time that a request ran.", write_run_time},
        {"tensord_model_requests_total", "counter", "Finished runs of a preloaded model, by result code.",
         write_counts, true},
        {"tensord_model_queue_seconds", "histogram", "Time from the arrival of a model's run to its start.",
         write_queue_time, true},
        {"tensord_model_run_seconds", "histogram", "Time that a preloaded model ran.", write_run_time, true},
    };
    for (size_t i = 0; i < TD_COUNT_OF(families); i++) {
        const char *name = families[i].name;
        write_head(out, name, families[i].type, families[i].help);
        if (families[i].is_by_model)
            for (const td_model_stats *model = NULL; (model = td_stats_next_model(model));)
                families[i].write(out, name, model_label(model).text, &model->runs);
        else
            for (int row = 0; row < td_stats_row_count(); row++)
                families[i].write(out, name, make_label("op", td_text_of(td_stats_row_name(row))).text,
                                  &td_stats.rows[row]);
    }
}

static void write_loads(FILE *out) {
    write_head(out, "tensord_model_loads_total", "counter",
               "Times that a model has been loaded from its file.");
    for (const td_model_stats *model = NULL; (model = td_stats_next_model(model));)
        fprintf(out, "tensord_model_loads_total{%s} %" PRIu64 "\n", model_label(model).text, model->loads);
}

static void write_batches(FILE *out) {
    write_head(out, "tensord_batch_rows", "histogram", "Rows in each run of a graph that has batch.");
    uint64_t count = 0;
    for (int i = 0; i < TD_BATCH_BUCKETS - 1; i++)
        fprintf(out, "tensord_batch_rows_bucket{le=\"%d\"} %" PRIu64 "\n", 1 << i,
                count += td_stats.batches[i]);
    count += td_stats.batches[TD_BATCH_BUCKETS - 1];
    fprintf(out, "tensord_batch_rows_bucket{le=\"+Inf\"} %" PRIu64 "\n", count);
    fprintf(out, "tensord_batch_rows_sum %" PRIu64 "\ntensord_batch_rows_count %" PRIu64 "\n",
            td_stats.batched_rows, count);
}

static double seconds_of(uv_timeval_t time) { return (double)time.tv_sec + (double)time.tv_usec / 1e6; }

void td_write_metrics(FILE *out) {
    td_memory_usage memory = td_memory_now();
    td_store_totals store = td_store_count();
    td_dispatch_load load = td_dispatch_count();
    td_pool_counts pools = td_pool_count();
    int queued = td_workers_queued();
    size_t rss = 0;
    uv_rusage_t usage = {0};
    uv_resident_set_memory(&rss);
    uv_getrusage(&usage);
    const struct {
        const char *name, *help;
        double value;
    } figures[] = {
        {"tensord_received_bytes_total", "Bytes read from RPC clients.", (double)td_stats.bytes_received},
        {"tensord_sent_bytes_total", "Bytes written to RPC clients.", (double)td_stats.bytes_sent},
        {"tensord_connections", "Open RPC connections.", (double)td_stats.connections},
        {"tensord_connections_limit", "The value of --max-connections.", (double)td_settings.max_connections},
        {"tensord_connections_accepted_total", "RPC connections accepted.",
         (double)td_stats.connections_total},
        {"tensord_connections_refused_total", "RPC connections turned away.",
         (double)td_stats.connections_refused},
        {"tensord_queued_requests", "Requests waiting for a worker or a name.", queued + load.waiting},
        {"tensord_running_requests", "Requests that a worker holds.", load.with_workers - queued},
        {"tensord_workers", "Worker threads.", (double)td_settings.workers},
        {"tensord_memory_used_bytes", "Bytes of the budget in use.", (double)memory.used},
        {"tensord_memory_resident_bytes", "Bytes of resident tensors.", (double)store.bytes},
        {"tensord_memory_cached_bytes", "Bytes idle in the buffer pools.", (double)memory.cached},
        {"tensord_memory_fragmented_bytes", "Bytes of the budget in gaps between small buffers.",
         (double)memory.fragmented},
        {"tensord_memory_limit_bytes", "The value of --max-memory.", (double)memory.limit},
        {"tensord_allocator_allocated_bytes", "Bytes that jemalloc has handed out.",
         (double)td_allocator_bytes()},
        {"tensord_resident_tensors", "Names that hold a tensor.", (double)store.tensors},
        {"tensord_prepared_graphs", "Names that hold a graph.", (double)store.graphs},
        {"tensord_pool_hits_total", "Buffers that came from a pool.", (double)pools.hits},
        {"tensord_pool_misses_total", "Buffers that came from the system.", (double)pools.misses},
        {"tensord_faults_total", "Requests answered with kernel_fault.",
         (double)td_stats.by_status[TD_KERNEL_FAULT]},
        {"tensord_restarts_total", "Times that the supervisor has restarted the server.",
         (double)td_stats.restarts},
        {"tensord_disk_failures_total", "Writes that --data-dir could not keep.",
         (double)td_stats.disk_failures},
        {"tensord_reloads_total", "Finished reloads after SIGHUP.", (double)td_stats.reloads},
        {"tensord_reload_failed", "Whether the last reload left a model as it was because of an error.",
         td_stats.has_reload_failed},
        {"tensord_uptime_seconds", "Time since this server process started.",
         (double)(td_now() - td_stats.started) / TD_SECOND},
        {"process_resident_memory_bytes", "Resident memory of the server process.", (double)rss},
        {"process_cpu_seconds_total", "User and system CPU time of the server process.",
         seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime)},
    };
    for (size_t i = 0; i < TD_COUNT_OF(figures); i++) {
        write_head(out, figures[i].name, strstr(figures[i].name, "_total") ? "counter" : "gauge",
                   figures[i].help);
        fprintf(out, "%s %.15g\n", figures[i].name, figures[i].value);
    }
    write_head(out, "tensord_build_info", "gauge", "The version and the instruction-set level in use.");
    fprintf(out, "tensord_build_info{version=\"%s\",isa=\"%s\"} 1\n", TD_VERSION, td_isa_text(td_isa_active));
    write_requests(out);
    write_batches(out);
    write_loads(out);
}
