#pragma once

#include "kernels/runtime.h"
#include "kernels/view.h"

/* Index i on the axis of `out`, which is row-major, is index positions[i] on that of x. */
void td_take_slices(td_runtime *runtime, const td_view *x, int axis, int64_t *positions, const td_view *out);
