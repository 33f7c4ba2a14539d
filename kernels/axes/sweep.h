/* Ops whose every result depends on the element's whole line, or on the line so far. The output is row-major,
 * has the shape of x, and is not empty. */
#pragma once

#include "kernels/runtime.h"
#include "kernels/view.h"

typedef enum {
    TD_SWEEP_CUMSUM, /* all dtypes, giving those of TD_REDUCE_SUM; the others take floats */
    TD_SWEEP_SOFTMAX,
    TD_SWEEP_LOG_SOFTMAX,
    TD_SWEEP_LAYER_NORM, /* through td_layer_norm */
} td_sweep_kind;

/* Roughly, per element of a dense input. */
double td_sweep_nanoseconds(td_sweep_kind kind, td_dtype dtype);

void td_sweep(td_runtime *runtime, td_sweep_kind kind, const td_view *x, int axis, const td_view *out);

/* A line is `axis` and all later axes. `scale` and `bias` broadcast to x, and each may be NULL. */
void td_layer_norm(td_runtime *runtime, const td_view *x, int axis, const td_view *scale, const td_view *bias,
                   double epsilon, const td_view *out);
