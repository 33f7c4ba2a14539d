/* The connections, each set up with its own inputs and a ready request for every job. What they keep in the
 * daemon has private names, so it goes when they close, however the program ends. */
#pragma once

#include "client/tools/bench/job.h"

typedef struct {
    td_client *client;
    td_request **requests; /* one for each job */
    td_shm *shm;
    bool awaits_writing; /* for the driver */
} bench_connection;

typedef struct {
    common_options common;
    bool resident, store, verify, keep_going;
    const char *shm_folder;
    job jobs[MOST_JOBS];
    size_t job_count, connection_count;

    bench_connection *connections;
    uint64_t setup_requests;
} session;

/* Ends the program on failure. */
void session_open(session *self);

/* Also for a session that is partly open, or closed. */
void session_drop_models(session *self); /* those that it has loaded */
void session_close(session *self);
