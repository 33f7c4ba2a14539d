/* The worker threads and their queue. Connections take turns, so one that floods delays only itself. */
#pragma once

#include "base/clock.h"
#include "engine/workers/job.h"

/* Waking a thread takes tens of microseconds, so one that has just worked looks out for more before it
 * sleeps. */
#define TD_LOOKOUT_TIME (100 * TD_MICROSECOND)

/* The queued jobs of one connection. */
typedef struct td_flow {
    td_link jobs, turn;
    int job_count;
    bool is_held;
} td_flow;

void td_flow_init(td_flow *flow);

/* While a flow is held, none of its jobs starts. */
void td_flow_hold(td_flow *flow, bool hold);

/* `on_finished` is called from a worker when there are jobs to collect. */
bool td_workers_start(int count, void (*on_finished)(void));

/* Waits for the jobs that are running. */
void td_workers_stop(void);

void td_workers_submit(td_flow *flow, td_job *job);

/* Takes a job out of the queue; false if a worker has taken it already. */
bool td_workers_withdraw(td_job *job);

/* Moves the finished jobs to a list. */
void td_workers_collect(td_link *jobs);

int td_workers_queued(void);

/* Lets idle workers join a parallel-for; false where there is nobody to ask, as on the loop. After true,
 * td_workers_dismiss waits until they have all left it. */
bool td_workers_invite(td_team *team);
void td_workers_dismiss(td_team *team);

/* How many threads may join a team of this thread, and this one's number among them. */
int td_workers_seats(void);
int td_workers_seat(void);
