/* --preload */
#pragma once

#include <stdbool.h>
#include <uv.h>

/* Reads the files on a thread, so that the loop can answer probes meanwhile, then binds the tensors and calls
 * `on_done` on the loop. A failure has been logged. */
void td_preload(uv_loop_t *loop, void (*on_done)(bool succeeded));
