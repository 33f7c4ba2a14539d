worker_sources = files('guard.c', 'job.c', 'placement.c', 'watchdog.c', 'workers.c')
