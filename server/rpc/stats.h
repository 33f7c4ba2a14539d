/* Counters for `stats` and /metrics. They belong to the loop. */
#pragma once

#include "server/rpc/request.h"

enum {
    TD_UNKNOWN_METHOD = 0,
    TD_TIME_BUCKETS = 8,
    TD_BATCH_BUCKETS = 10,
    TD_STATS_ROWS = 1 + TD_METHOD_COUNT + TD_MAX_OPS
};

/* Bucket i holds times up to 10^(i + 4) nanoseconds; the last one has no bound. */
typedef struct {
    uint64_t buckets[TD_TIME_BUCKETS];
    double nanoseconds;
} td_histogram;

typedef struct {
    uint64_t by_status[TD_WIRE_STATUS_COUNT];
    td_histogram queue_time, run_time;
} td_stats_row;

/* A model that the operator preloaded. No other graph has a row, so clients cannot multiply the series. */
typedef struct {
    td_tree_node by_name;
    td_stats_row runs;
    uint64_t loads;
    char name[];
} td_model_stats;

typedef struct {
    char instance[17];
    int64_t started;
    uint64_t restarts;
    uint64_t requests, by_status[TD_WIRE_STATUS_COUNT], errors;
    uint64_t connections, connections_total, connections_refused;
    uint64_t bytes_received, bytes_sent;
    uint64_t batches[TD_BATCH_BUCKETS], batched_rows; /* bucket i holds runs of up to 2^i rows */
    uint64_t reloads, disk_failures;
    bool has_reload_failed;
    td_tree_node *models;
    td_stats_row rows[TD_STATS_ROWS];
} td_stats_values;

extern td_stats_values td_stats;

void td_stats_start(uint64_t restarts);

static inline int td_stats_method_index(const td_method *method) { return 1 + (int)(method - td_methods); }
static inline int td_stats_op_index(const td_op_entry *op) { return 1 + TD_METHOD_COUNT + op->index; }
int td_stats_row_count(void);

/* From our own tables, never a client's text. */
const char *td_stats_row_name(int row);

/* Counts a load of the model, and from then on the runs of that name. */
void td_stats_add_model(td_text name);

/* The first in the order of their names, or the one after `previous`. */
const td_model_stats *td_stats_next_model(const td_model_stats *previous);

/* For a run of a prepared graph. The times are negative if it did not get to its end. */
void td_stats_count_run(td_text graph, td_status status, int64_t queue_nanoseconds, int64_t run_nanoseconds);

void td_stats_count(int row, td_status status);
void td_stats_count_batch(int64_t rows);
void td_stats_time(int row, int64_t queue_nanoseconds, int64_t run_nanoseconds);
