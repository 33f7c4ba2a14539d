#include "server/rpc/stats.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"

td_stats_values td_stats;

void td_stats_start(uint64_t restarts) {
    td_stats.restarts = restarts;
    td_stats.started = td_now();
    snprintf(td_stats.instance, sizeof td_stats.instance, "%016" PRIx64, td_random());
}

int td_stats_row_count(void) { return 1 + TD_METHOD_COUNT + td_op_count(); }

const char *td_stats_row_name(int row) {
    if (row == TD_UNKNOWN_METHOD) return "unknown";
    return row <= TD_METHOD_COUNT ? td_methods[row - 1].name : td_op_at(row - 1 - TD_METHOD_COUNT)->op->name;
}

void td_stats_count(int row, td_status status) {
    td_stats.rows[row].by_status[status]++;
    td_stats.by_status[status]++;
    td_stats.errors += status != TD_OK;
}

static void observe(td_histogram *histogram, int64_t nanoseconds) {
    int bucket = 0;
    for (int64_t bound = 10 * TD_MICROSECOND; nanoseconds > bound && bucket < TD_TIME_BUCKETS - 1;
         bound *= 10)
        bucket++;
    histogram->buckets[bucket]++;
    histogram->nanoseconds += (double)nanoseconds;
}

void td_stats_time(int row, int64_t queue_nanoseconds, int64_t run_nanoseconds) {
    observe(&td_stats.rows[row].queue_time, queue_nanoseconds);
    observe(&td_stats.rows[row].run_time, run_nanoseconds);
}

static td_model_stats *model_of(td_tree_node *node) {
    return node ? TD_CONTAINER(node, td_model_stats, by_name) : NULL;
}

void td_stats_add_model(td_text name) {
    td_model_stats *model = model_of(td_tree_find(td_stats.models, name));
    if (!model) {
        if (!(model = calloc(1, sizeof *model + name.length))) return;
        model->by_name.key = (td_text){memcpy(model->name, name.bytes, name.length), name.length};
        td_tree_insert(&td_stats.models, &model->by_name);
    }
    model->loads++;
}

const td_model_stats *td_stats_next_model(const td_model_stats *previous) {
    return model_of(td_tree_from(td_stats.models, previous ? previous->by_name.key : (td_text){0}, previous));
}

void td_stats_count_run(td_text graph, td_status status, int64_t queue_nanoseconds, int64_t run_nanoseconds) {
    td_model_stats *model = model_of(td_tree_find(td_stats.models, graph));
    if (!model) return;
    model->runs.by_status[status]++;
    if (run_nanoseconds < 0) return;
    observe(&model->runs.queue_time, queue_nanoseconds);
    observe(&model->runs.run_time, run_nanoseconds);
}

void td_stats_count_batch(int64_t rows) {
    int bucket = 0;
    while (rows > 1 << bucket && bucket < TD_BATCH_BUCKETS - 1) bucket++;
    td_stats.batches[bucket]++;
    td_stats.batched_rows += (uint64_t)rows;
}
