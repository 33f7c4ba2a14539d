/* Ordering along one axis, for the real dtypes and bool. Equal elements keep their order in both directions.
 * The two zeros are equal, and NaN is the largest. Outputs are row-major and not empty; indices are int64. */
#pragma once

#include "kernels/runtime.h"
#include "kernels/view.h"

void td_sort(td_runtime *runtime, const td_view *x, int axis, bool descending, const td_view *out);
void td_argsort(td_runtime *runtime, const td_view *x, int axis, bool descending, const td_view *indices);

/* The start of that order, as long as the outputs' `axis`. */
void td_top_k(td_runtime *runtime, const td_view *x, int axis, bool descending, const td_view *values,
              const td_view *indices);

/* For each of `values`, how many elements of the vector `sorted` are less, or with `on_right` not greater. If
 * it is not in order, the places are still between 0 and its length. */
void td_search_sorted(td_runtime *runtime, const td_view *sorted, const td_view *values, bool on_right,
                      const td_view *places);
