#include "kernels/axes/catalog.h"

#include "kernels/isa.h"

#define EACH_ORDERED(X, t, n) TD_EACH_BOOL(X, t, n) TD_EACH_REAL(X, t, n)
#define EACH_INEXACT(X, t, n) TD_EACH_FLOAT(X, t, n) TD_EACH_COMPLEX(X, t, n)

TD_DISPATCH(td_reducer, sum, TD_EACH_NUMERIC)
TD_DISPATCH(td_reducer, product, TD_EACH_NUMERIC)
TD_DISPATCH(td_reducer, mean, EACH_INEXACT)
TD_DISPATCH(td_reducer, largest, EACH_ORDERED)
TD_DISPATCH(td_reducer, smallest, EACH_ORDERED)
TD_DISPATCH(td_reducer, argmax, EACH_ORDERED)
TD_DISPATCH(td_reducer, argmin, EACH_ORDERED)
TD_DISPATCH(td_reducer, logsumexp, TD_EACH_FLOAT)
TD_DISPATCH(td_sweeper, cumsum, TD_EACH_NUMERIC)
TD_DISPATCH(td_sweeper, cumprod, TD_EACH_NUMERIC)
TD_DISPATCH(td_sweeper, softmax, TD_EACH_FLOAT)
TD_DISPATCH(td_sweeper, log_softmax, TD_EACH_FLOAT)
TD_DISPATCH(td_sweeper, layer_norm, TD_EACH_FLOAT)

static td_dtype as_number(td_dtype dtype) { return dtype == TD_BOOL ? TD_UINT8 : dtype; }

const td_reducer *td_reducer_for(td_reduction reduction, td_dtype dtype) {
    static const td_reducer *(*const finders[])(td_dtype) = {
        [TD_REDUCE_SUM] = sum_for,       [TD_REDUCE_PRODUCT] = product_for,
        [TD_REDUCE_MEAN] = mean_for,     [TD_REDUCE_MAX] = largest_for,
        [TD_REDUCE_MIN] = smallest_for,  [TD_REDUCE_ARGMAX] = argmax_for,
        [TD_REDUCE_ARGMIN] = argmin_for, [TD_REDUCE_LOGSUMEXP] = logsumexp_for,
    };
    return finders[reduction](dtype) ?: finders[reduction](as_number(dtype));
}

const td_sweeper *td_sweeper_for(td_sweep_kind kind, td_dtype dtype) {
    static const td_sweeper *(*const finders[])(td_dtype) = {
        [TD_SWEEP_CUMSUM] = cumsum_for,         [TD_SWEEP_CUMPROD] = cumprod_for,
        [TD_SWEEP_SOFTMAX] = softmax_for,       [TD_SWEEP_LOG_SOFTMAX] = log_softmax_for,
        [TD_SWEEP_LAYER_NORM] = layer_norm_for,
    };
    return finders[kind](as_number(dtype));
}

td_dtype td_reduction_dtype(td_reduction reduction, td_dtype dtype) {
    if (reduction == TD_REDUCE_ARGMAX || reduction == TD_REDUCE_ARGMIN) return TD_INT64;
    if ((reduction != TD_REDUCE_SUM && reduction != TD_REDUCE_PRODUCT) || td_dtype_in(dtype, TD_SET_INEXACT))
        return dtype;
    return td_dtype_in(dtype, TD_SET_UNSIGNED) ? TD_UINT64 : TD_INT64;
}

double td_reduction_nanoseconds(td_reduction reduction, td_dtype dtype) {
    return td_reducer_for(reduction, dtype)->nanoseconds;
}

double td_sweep_nanoseconds(td_sweep_kind kind, td_dtype dtype) {
    return td_sweeper_for(kind, dtype)->nanoseconds;
}
