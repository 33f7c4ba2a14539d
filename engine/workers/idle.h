/* Workers without work: they spin for a moment, then sleep. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

/* Waking a thread takes tens of microseconds, so one that has just worked spins for this long first. */
#define TD_SPIN_TIME (100 * TD_MICROSECOND)

/* Returns when `has_work` is true, and sometimes sooner. */
void td_idle_wait(int worker, bool (*has_work)(void));

/* Call after making `has_work` true: at least `wanted` idle workers, or all of them, will see that. */
void td_idle_wake(int64_t wanted);

int td_idle_count(void);

/* Moves idle workers off the caller's CPU, provided that each of the `workers` can have one of its own. */
void td_idle_clear_cpu(int workers);
