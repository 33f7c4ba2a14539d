/* The worker threads. They run the jobs of queue.h, and otherwise help each other. */
#pragma once

#include "engine/workers/queue.h"

enum { TD_WORKER_STACK_BYTES = 8 << 20 };

/* `on_finished` is called from a worker when there are jobs to collect. */
bool td_workers_start(int count, void (*on_finished)(void));

/* Waits for the jobs that are running. None may be queued. */
void td_workers_stop(void);

/* Moves the finished jobs to the end of a list, in the order in which they finished. */
void td_workers_collect(td_link *jobs);
