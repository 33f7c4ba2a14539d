/* Ops whose every result depends on the element's whole line, or on the line so far. The output is row-major,
 * has the shape of x, and is not empty. */
#pragma once

#include "kernels/axes/catalog.h"
#include "kernels/runtime.h"
#include "kernels/view.h"

void td_sweep(td_runtime *runtime, td_sweep_kind kind, const td_view *x, int axis, const td_view *out);

/* A line is `axis` and all later axes. `scale` and `bias` broadcast to x, and each may be NULL. */
void td_layer_norm(td_runtime *runtime, const td_view *x, int axis, const td_view *scale, const td_view *bias,
                   double epsilon, const td_view *out);

/* The same with the mean square in place of the variance, and the mean left in. */
void td_rms_norm(td_runtime *runtime, const td_view *x, int axis, const td_view *scale, double epsilon,
                 const td_view *out);
