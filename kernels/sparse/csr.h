/* A matrix of compressed sparse rows times a dense one, for int32, int64 and the dtypes of BLAS. */
#pragma once

#include "kernels/runtime.h"
#include "kernels/view.h"

typedef struct {
    td_view values, indices; /* dense vectors; the indices are int32 or int64, and not trusted */
    const int64_t *starts;   /* rows + 1 private positions that rise from 0 to the number of values */
    int64_t rows;
} td_csr;

/* The first position of `starts` that holds less than the one before, or -1. */
int64_t td_csr_first_descent(td_runtime *runtime, const int64_t *starts, int64_t rows);

/* x and `out` are row-major vectors or matrices, and `out` is not empty. Returns -1, or the position of the
 * first index that names no row of x. */
int64_t td_csr_multiply(td_runtime *runtime, const td_csr *matrix, const td_view *x, const td_view *out);
