/* Split-K: few results with long sums are shared out by depth. Each split sums into its own copy of the
 * result, in words, and the copies are then added in order. */
#pragma once

#include "kernels/products/problem.h"
#include "kernels/runtime.h"

typedef struct {
    int64_t splits;
    bool has_copies;
    td_product_operand target; /* what the driver writes: the first copy, or else the result */
} td_split_k;

/* Splits as far as it pays, where there are `cells` pieces of work without it. */
td_split_k td_plan_split_k(const td_problem *problem, double cycles, int64_t cells, int64_t depth_blocks);

/* With one split, this gives a narrow result a place for its partial sums. */
td_split_k td_sum_in_copies(const td_problem *problem, int64_t splits);

/* The first block of the depth that belongs to a split. */
static inline int64_t td_split_start(const td_split_k *plan, int64_t blocks, int64_t split) {
    if (plan->splits == 1) return split * blocks;
    return blocks / plan->splits * split + td_min(split, blocks % plan->splits);
}

/* Returns the target's memory. */
char *td_split_k_begin(td_runtime *runtime, const td_split_k *plan, char *result);
void td_split_k_end(td_runtime *runtime, const td_split_k *plan, const td_problem *problem, char *target,
                    char *result);
