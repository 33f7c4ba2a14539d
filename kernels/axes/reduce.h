/* Reductions over any set of axes. */
#pragma once

#include "kernels/axes/catalog.h"
#include "kernels/axes/terms.h"
#include "kernels/runtime.h"
#include "kernels/view.h"

/* Reduces the axes whose bits are set. `out` receives the other axes in row-major order, and is not empty.
 * False if argmax or argmin met a NaN. */
bool td_reduce(td_runtime *runtime, td_reduction reduction, const td_view *x, uint32_t axes, void *out);

/* The same for terms made of the elements of an inexact x, giving td_terms_dtype. The outputs, here and in
 * the terms, come in the order in which x is best read. */
void td_reduce_terms(td_runtime *runtime, td_reduction reduction, const td_terms *terms, const td_view *x,
                     uint32_t axes, double *out);

/* The row-major result `out`, as a view whose own row-major order is that order. */
td_view td_reduction_target(const td_view *x, uint32_t axes, td_dtype dtype, void *out);
