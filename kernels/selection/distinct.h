/* The distinct elements of a vector, found by sorting it. Elements are distinct if `!=` holds, so every NaN
 * is, and the two zeros are not. Complex numbers are sorted by their real parts, then by the imaginary ones.
 */
#pragma once

#include "kernels/selection/mask.h"

/* In borrowed memory. */
typedef struct {
    td_view sorted;
    int64_t *order;  /* where each sorted element came from, if that was asked for */
    td_mask firsts;  /* of each run of equal elements; its count is that of the distinct ones */
    int64_t *starts; /* their positions */
} td_distinct;

td_distinct td_find_distinct(td_runtime *runtime, const td_view *x, bool with_order);

/* Each writes one number for each distinct element, but the inverse has one for each of x. */
void td_distinct_values(td_runtime *runtime, const td_distinct *distinct, const td_view *out);
void td_distinct_counts(td_runtime *runtime, const td_distinct *distinct, int64_t *out);
void td_distinct_indices(td_runtime *runtime, const td_distinct *distinct, const td_view *out);
void td_distinct_inverse(td_runtime *runtime, const td_distinct *distinct, int64_t *out);
