/* A job is the running side of a request: it is the runtime that kernels are handed, and it can be stopped.
 */
#pragma once

#include "base/list.h"
#include "engine/memory/buffer.h"
#include "engine/workers/guard.h"
#include "kernels/runtime.h"

typedef enum { TD_JOB_LIVE, TD_JOB_STOPPED, TD_JOB_COMMITTED } td_job_state;

typedef struct td_job {
    td_runtime runtime;
    td_error *error;
    td_shm_set shared;
    double nanoseconds; /* the estimate for what runs now; a hang is judged by it */
    _Atomic int state;
    _Atomic int signal; /* the first fault */
    td_buffer *borrowed;
    size_t held_bytes; /* what the request holds besides: inputs, resident operands, workspace, outputs */

    /* A worker calls `work`. If that sets `is_paused`, it is called again later, by any worker. */
    void (*work)(struct td_job *job);
    bool is_paused;

    /* The workers' part. */
    td_link link;
    struct td_flow *flow;
    struct td_job_queue *queue;
    bool has_changed_queue;
    enum { TD_JOB_TAKEN, TD_JOB_QUEUED, TD_JOB_RECALLED } place;
    int64_t turn_began, virtual_start; /* the first is 0 unless a worker runs it and it may pause */
} td_job;

void td_job_init(td_job *job, td_error *error);

/* Dirty memory for the request. On NULL the job's error says whether it could ever fit beside `held_bytes`
 * and what is borrowed. The caller adds the buffer's `size` to `held_bytes` for as long as it keeps it. */
td_buffer *td_job_allocate(td_job *job, size_t bytes);

/* Runs kernels under the fault guard, and takes back what they borrowed, however they end. */
td_status td_job_run(td_job *job, td_status (*fn)(void *), void *argument);

/* Asks a job to end at its next tile. False if it has committed, and will finish. */
bool td_job_stop(td_job *job);

/* Called before a write that cannot be undone. False if the job was stopped first. */
bool td_job_commit(td_job *job);

/* TD_OK, or an error once the job has been stopped or has faulted. */
td_status td_job_check(td_job *job);

static inline bool td_job_has_ended(const td_job *job) { return job->state == TD_JOB_STOPPED || job->signal; }

/* Takes what td_guarded returned, from any thread. */
void td_job_note_fault(td_job *job, int outcome);
