/* Variances and norms of the inexact dtypes, over the axes whose bits are set. `out` receives the other axes
 * in row-major order, in the dtype of x's parts, and is not empty. */
#pragma once

#include "kernels/runtime.h"
#include "kernels/view.h"

/* The squared distances from the mean, divided by their number less `correction`. With `as_root`, the root.
 */
void td_variance(td_runtime *runtime, const td_view *x, uint32_t axes, double correction, bool as_root,
                 void *out);

/* The order is any number but NaN. */
void td_norm(td_runtime *runtime, const td_view *x, uint32_t axes, double order, void *out);

/* Roughly, per element of a dense input. */
double td_variance_nanoseconds(td_dtype dtype);
double td_norm_nanoseconds(td_dtype dtype, double order);
