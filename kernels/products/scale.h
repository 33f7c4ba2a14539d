/* The last step of gemm. */
#pragma once

#include "kernels/runtime.h"
#include "kernels/view.h"

/* result = alpha * product + beta * addend, for matrices of one shape and an inexact dtype. `product` is
 * dense, in the accumulator dtype, and may be the result's memory. `addend` has any strides, or is NULL. */
typedef struct {
    const td_view *result, *addend;
    const void *product;
    double alpha, beta;
} td_scaling;

void td_scale(td_runtime *runtime, const td_scaling *scaling);

/* What scale_tmpl.c exports: the same for the elements from `first` to `end`. */
typedef struct {
    void (*run)(const td_scaling *scaling, int64_t first, int64_t end);
} td_scaler;
