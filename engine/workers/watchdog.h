/* Notices a worker that has stopped making progress. */
#pragma once

#include "engine/workers/job.h"

/* Called by each worker, with a number of its own, when it starts. */
void td_watchdog_enlist(int worker);

/* The calling thread is about to do a piece of this job, or with NULL, to wait. */
void td_watchdog_beat(td_job *job);

/* Call once a second from the loop. Returns a job in which a worker has spent more than 20 times the job's
 * estimate, and more than `least_seconds`, without a beat; or NULL. */
td_job *td_watchdog_check(double least_seconds);
