/* Reductions over any set of axes. */
#pragma once

#include "kernels/runtime.h"
#include "kernels/view.h"

typedef enum {
    TD_REDUCE_SUM,     /* all dtypes; bool and integers give 64 bits */
    TD_REDUCE_PRODUCT, /* the same */
    TD_REDUCE_MEAN,    /* inexact */
    TD_REDUCE_MAX,     /* real and bool */
    TD_REDUCE_MIN,
    TD_REDUCE_ARGMAX, /* real and bool; gives int64 positions, counted row-major over the reduced axes */
    TD_REDUCE_ARGMIN,
    TD_REDUCE_LOGSUMEXP, /* float */
} td_reduction;

td_dtype td_reduction_dtype(td_reduction reduction, td_dtype dtype);

/* Roughly, per element of a dense input. */
double td_reduction_nanoseconds(td_reduction reduction, td_dtype dtype);

/* Reduces the axes whose bits are set. `out` receives the other axes in row-major order, and is not empty.
 * False if argmax or argmin met a NaN. */
bool td_reduce(td_runtime *runtime, td_reduction reduction, const td_view *x, uint32_t axes, void *out);
