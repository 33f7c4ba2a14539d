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

    /* The workers' part. */
    void (*work)(struct td_job *job);
    td_link link;
    struct td_flow *flow; /* while it is queued */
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

/* A run of tiles that one worker takes before it helps with the others'. So it reads on through memory, and
 * finds in its own cache what it wrote in the op before. */
enum { TD_MAX_SHARES = 16 };
typedef struct {
    _Alignas(64) _Atomic int64_t unclaimed;
    _Atomic int64_t front, back;
} td_share;

/* One parallel-for. */
typedef struct {
    td_job *job;
    td_tile_fn *fn;
    const void *context;
    int64_t tiles;
    size_t scratch_bytes;
    td_link link;
    _Atomic bool is_open; /* it is on the list where helpers look */
    _Atomic int helpers;
    int share_count;
    bool runs_backwards;
    td_share *shares;
} td_team;

/* Runs tiles until none is left, the job ends, or `should_leave` (which may be NULL) says so. */
void td_team_work(td_team *team, void *scratch, bool (*should_leave)(void));
