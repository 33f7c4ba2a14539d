/* Work on files that must not hold up the loop: it has a thread to itself, and hands the loop only what
 * touches the store. One errand runs at a time. */
#pragma once

#include <uv.h>

#include "engine/workers/job.h"

bool td_errands_init(uv_loop_t *loop);

/* On the loop, where `on_done` is called too. `work` may run kernels under its job. False without a thread.
 */
bool td_errand_start(void (*work)(td_job *job), void (*on_done)(void));
bool td_errand_is_running(void);

/* From `work`: has the loop call `fn`, and waits for that. */
void td_on_loop(void (*fn)(void *argument), void *argument);
