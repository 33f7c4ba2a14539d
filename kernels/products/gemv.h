/* The driver for a matrix by a vector, with each row and the vector consecutive in memory. */
#pragma once

#include "kernels/products/problem.h"
#include "kernels/runtime.h"

typedef struct {
    void (*dots_along)(const td_dot_args *args);
    int64_t rows, row_step;
    int matrix; /* which operand it is */
    int depth, rows_per_tile, word_size;
} td_gemv;

bool td_gemv_suits(const td_problem *problem);
void td_gemv_plan(td_gemv *plan, const td_problem *problem);
void td_gemv_run(td_runtime *runtime, const td_gemv *plan, char *const data[TD_OPERANDS]);
