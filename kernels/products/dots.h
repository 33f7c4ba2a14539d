/* The driver for contractions in which an element is used about once, such as dot products and elementwise
 * products. It makes one sum for each of problem->results, with vectors along the depth or across the
 * results. */
#pragma once

#include "kernels/products/costs.h"
#include "kernels/products/split_k.h"

typedef struct {
    const td_problem *problem;
    bool along, non_temporal, in_place[TD_OPERANDS];
    bool one_line[2];       /* every line of the operand's rectangle is the same */
    int64_t blocks_at_once; /* of the depth */
    int64_t line_stride;    /* in a packed rectangle */
    size_t rectangle_bytes, scratch_bytes;
    td_cut results, depth;
    td_split_k split_k;
    td_cell_tiling tiling;
} td_dots;

double td_dots_cycles(const td_problem *problem, bool along);
void td_dots_plan(td_dots *plan, const td_problem *problem, bool along);
void td_dots_run(td_runtime *runtime, const td_dots *plan, char *const data[TD_OPERANDS]);
