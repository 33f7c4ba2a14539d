/* The driver for large float and complex matrices that OpenBLAS can take as they lie, in tiles of the result.
 */
#pragma once

#include "kernels/products/problem.h"
#include "kernels/runtime.h"

typedef struct {
    bool is_transposed;
    int leading;
} td_blas_layout;

typedef struct {
    const td_problem *problem;
    td_blas_layout layouts[TD_OPERANDS];
    td_cut batch, rows, columns;
} td_blas_gemm;

bool td_blas_suits(const td_problem *problem);
void td_blas_plan(td_blas_gemm *plan, const td_problem *problem);
void td_blas_run(td_runtime *runtime, const td_blas_gemm *plan, char *const data[TD_OPERANDS]);
