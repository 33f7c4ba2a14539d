/* The jobs that wait for a worker, under fair queuing: the next job comes from whoever has had the least of
 * the workers' time. So a connection that floods delays only itself. */
#pragma once

#include "base/clock.h"
#include "engine/workers/heap.h"
#include "engine/workers/job.h"

/* A job is long if its estimate is at least this when it is submitted. */
#define TD_LONG_JOB_TIME (10 * TD_MILLISECOND)

/* First in, first out, except that a job that is half done goes to the front: so no more of them are half
 * done than there are workers. */
typedef struct td_job_queue {
    td_heap_node
        turn; /* the key is its virtual time: the workers' time that it has had while others waited */
    td_link jobs;
    _Atomic int startable; /* its jobs, or 0 while it is held */
    int count;
    bool is_held;
} td_job_queue;

/* The jobs of one connection. It must outlive them. */
typedef struct td_flow {
    td_job_queue short_jobs, long_jobs;
} td_flow;

void td_flow_init(td_flow *flow);

/* While a flow is held, none of its jobs starts or resumes. */
void td_flow_hold(td_flow *flow, bool hold);

void td_workers_submit(td_flow *flow, td_job *job);

/* Takes a new or paused job out of its queue. False if a worker has it, and will now see it to its end. */
bool td_workers_withdraw(td_job *job);

int td_workers_queued(void);

/* For a long job to ask between steps: whether it has had its turn, another queue waits, and no worker is
 * free. If so, its `work` should set `is_paused` and return. It takes no lock. */
bool td_workers_should_yield(const td_job *job);

/* For a job that learns its length only on a worker, before it takes any memory. If it was taken for short
 * and is long, it joins its flow's long jobs. True if it should pause, to wait behind those. */
bool td_workers_revise_estimate(td_job *job, double nanoseconds);

/* The workers' side. */

int td_queue_startable(void);

/* Whether more jobs could start than idle workers will take. */
bool td_queue_lacks_workers(void);

/* The next job to run, or NULL. */
td_job *td_queue_take(void);

/* The same for a worker that has just run a job: its time is charged, and if it paused it is queued again. */
td_job *td_queue_exchange(td_job *job, bool is_paused);
