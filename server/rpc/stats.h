/* Counters for `stats` and /metrics. They belong to the loop. */
#pragma once

#include "server/rpc/request.h"

enum { TD_UNKNOWN_METHOD = 0, TD_TIME_BUCKETS = 8, TD_STATS_ROWS = 1 + TD_METHOD_COUNT + TD_MAX_OPS };

/* Bucket i holds times up to 10^(i + 4) nanoseconds; the last one has no bound. */
typedef struct {
    uint64_t buckets[TD_TIME_BUCKETS];
    double nanoseconds;
} td_histogram;

typedef struct {
    uint64_t by_status[TD_WIRE_STATUS_COUNT];
    td_histogram queue_time, run_time;
} td_stats_row;

typedef struct {
    char instance[17];
    int64_t started;
    uint64_t restarts;
    uint64_t requests, by_status[TD_WIRE_STATUS_COUNT], errors;
    uint64_t connections, connections_total, connections_refused;
    uint64_t bytes_received, bytes_sent;
    td_stats_row rows[TD_STATS_ROWS];
} td_stats_values;

extern td_stats_values td_stats;

void td_stats_start(uint64_t restarts);

static inline int td_stats_method_index(const td_method *method) { return 1 + (int)(method - td_methods); }
static inline int td_stats_op_index(const td_op_entry *op) { return 1 + TD_METHOD_COUNT + op->index; }
int td_stats_row_count(void);

/* From our own tables, never a client's text. */
const char *td_stats_row_name(int row);

void td_stats_count(int row, td_status status);
void td_stats_time(int row, int64_t queue_nanoseconds, int64_t run_nanoseconds);
