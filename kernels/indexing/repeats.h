/* Finds the indices that occur more than once, in time and memory that do not depend on their range. */
#pragma once

#include "kernels/runtime.h"

/* In borrowed memory, unless there are none. */
typedef struct {
    int64_t count, *indices; /* each of them once */
    int64_t *places;         /* for each index that was given, its place among those, or -1 */
} td_repeats;

/* Replaces them by -1, and with them a few that occur only once. Those outside [0, limit) stay. */
td_repeats td_take_repeats(td_runtime *runtime, int64_t *indices, int64_t count, int64_t limit);
