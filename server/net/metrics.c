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

static void write_requests(FILE *out) {
    write_head(out, "tensord_requests_total", "counter",
               "Finished requests, by op or method and by result code.");
    for (int row = 0; row < td_stats_row_count(); row++)
        for (td_status code = TD_OK; code <= TD_KERNEL_FAULT; code++)
            if (td_stats.rows[row].by_status[code])
                fprintf(out, "tensord_requests_total{op=\"%s\",code=\"%s\"} %" PRIu64 "\n",
                        td_stats_row_name(row), td_status_text(code), td_stats.rows[row].by_status[code]);
}

static void write_histograms(FILE *out, const char *name, const char *help, bool of_queue) {
    static const char *const bounds[TD_TIME_BUCKETS] = {"1e-05", "0.0001", "0.001", "0.01",
                                                        "0.1",   "1",      "10",    "+Inf"};
    write_head(out, name, "histogram", help);
    for (int row = 0; row < td_stats_row_count(); row++) {
        const td_histogram *histogram =
            of_queue ? &td_stats.rows[row].queue_time : &td_stats.rows[row].run_time;
        const char *op = td_stats_row_name(row);
        uint64_t count = 0, below = 0;
        for (int i = 0; i < TD_TIME_BUCKETS; i++) count += histogram->buckets[i];
        if (count == 0) continue;
        for (int i = 0; i < TD_TIME_BUCKETS; i++)
            fprintf(out, "%s_bucket{op=\"%s\",le=\"%s\"} %" PRIu64 "\n", name, op, bounds[i],
                    below += histogram->buckets[i]);
        fprintf(out, "%s_sum{op=\"%s\"} %.9f\n%s_count{op=\"%s\"} %" PRIu64 "\n", name, op,
                histogram->nanoseconds / TD_SECOND, name, op, count);
    }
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
    write_histograms(out, "tensord_queue_seconds", "Time from a request's arrival to its start.", true);
    write_histograms(out, "tensord_run_seconds", "Time that a request ran.", false);
}
