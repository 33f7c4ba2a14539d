/* Repeating the slices along an axis. Each `out` is row-major. */
#pragma once

#include "kernels/runtime.h"
#include "kernels/view.h"

/* Every slice equally often. */
void td_repeat_evenly(td_runtime *runtime, const td_view *x, int axis, const td_view *out);

/* Replaces each count, which is not negative, by the sum of those before it. Returns the sum of all, or -1 if
 * that overflows. */
int64_t td_counts_to_starts(td_runtime *runtime, int64_t *counts, int64_t length);

/* Slice i from index starts[i] of the output's axis on. */
void td_repeat(td_runtime *runtime, const td_view *x, int axis, const int64_t *starts, const td_view *out);
