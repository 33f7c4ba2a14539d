/* The driver for a few rows by a large matrix, which is used too little to be worth packing. */
#pragma once

#include "kernels/products/costs.h"
#include "kernels/products/split_k.h"

typedef struct {
    const td_problem *problem;
    int64_t nc, column_blocks;
    td_cut batch;
    td_split_k split_k;
    td_cell_tiling tiling;
} td_skinny;

bool td_skinny_suits(const td_problem *problem);
void td_skinny_plan(td_skinny *plan, const td_problem *problem, double cycles);
void td_skinny_run(td_runtime *runtime, const td_skinny *plan, char *const data[TD_OPERANDS]);
