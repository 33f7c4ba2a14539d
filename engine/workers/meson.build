worker_sources = files('guard.c', 'heap.c', 'idle.c', 'job.c', 'queue.c', 'run.c', 'team.c', 'watchdog.c', 'workers.c')
