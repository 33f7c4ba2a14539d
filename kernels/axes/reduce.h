/* Reductions over any set of axes. */
#pragma once

#include "kernels/axes/catalog.h"
#include "kernels/runtime.h"
#include "kernels/view.h"

/* Reduces the axes whose bits are set. `out` receives the other axes in row-major order, and is not empty.
 * False if argmax or argmin met a NaN. */
bool td_reduce(td_runtime *runtime, td_reduction reduction, const td_view *x, uint32_t axes, void *out);
