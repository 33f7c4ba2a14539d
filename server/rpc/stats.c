#include "server/rpc/stats.h"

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
