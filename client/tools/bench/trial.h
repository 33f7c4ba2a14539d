/* One run of load over a session's connections, and what it measured. */
#pragma once

#include <stdatomic.h>

#include "client/tools/bench/histogram.h"
#include "client/tools/bench/session.h"

typedef struct {
    double rate;             /* requests a second; 0 is a closed loop */
    double warmup, duration; /* seconds */
    uint64_t requests;       /* if not 0, the run ends after this many, not after a duration */
    size_t pipeline, threads;
    bool progress;
} load;

enum { STATUS_COUNT = TD_UNKNOWN_ERROR + 1 };

typedef struct {
    /* Of the whole run, warm-up included. */
    uint64_t sent, received, unsent, mismatches, errors;
    uint64_t errors_by_status[STATUS_COUNT];
    char first_messages[STATUS_COUNT][200];
    uint64_t sent_by_job[MOST_JOBS];

    /* After the warm-up. `completed` counts the successes within `seconds`, the histograms the late ones too.
     */
    uint64_t completed;
    double seconds;
    histogram latency, run_time;
} tally;

/* Set by a signal: ends the run as if its time were up. */
extern atomic_bool interrupted;

/* The caller frees the result. */
tally *run_trial(session *connections, load settings);

static inline double tally_rate(const tally *self) {
    return self->seconds > 0 ? (double)self->completed / self->seconds : 0;
}

/* driver.c: one thread's share of a trial. */
typedef struct {
    const session *session;
    bench_connection *connections;
    size_t connection_count, pipeline;
    int64_t origin;         /* on the monotonic clock; other times are nanoseconds after it */
    int64_t warm, end;      /* when measuring starts, and when sending stops */
    double interval, phase; /* of an open loop: request i is due at phase + i * interval */
    uint64_t quota;         /* the most requests to send */

    tally tally;
    atomic_uint_fast64_t live_replies, live_errors;
} share;

void *drive(void *argument); /* a share */
