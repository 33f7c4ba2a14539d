/* The kinds of reduction and sweep, and the kernels that were built for a dtype and the active ISA level. */
#pragma once

#include "kernels/axes/reducer.h"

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

typedef enum {
    TD_SWEEP_CUMSUM, /* these two take all dtypes, giving those of TD_REDUCE_SUM; the others take floats */
    TD_SWEEP_CUMPROD,
    TD_SWEEP_SOFTMAX,
    TD_SWEEP_LOG_SOFTMAX,
    TD_SWEEP_LAYER_NORM, /* through td_layer_norm */
} td_sweep_kind;

/* Roughly, per element of a dense input. */
double td_sweep_nanoseconds(td_sweep_kind kind, td_dtype dtype);

const td_reducer *td_reducer_for(td_reduction reduction, td_dtype dtype);
const td_sweeper *td_sweeper_for(td_sweep_kind kind, td_dtype dtype);
