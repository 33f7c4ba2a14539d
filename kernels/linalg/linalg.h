/* Factorizations and solvers over batches of matrices, in float32, float64, complex64 and complex128. */
#pragma once

#include "kernels/runtime.h"
#include "kernels/view.h"

/* Those up to QR take a fixed number of steps, and the rest iterate. */
typedef enum {
    TD_LINALG_CHOLESKY,
    TD_LINALG_TRIANGULAR_SOLVE,
    TD_LINALG_LU,
    TD_LINALG_SOLVE,
    TD_LINALG_INV,
    TD_LINALG_DET,
    TD_LINALG_SLOGDET,
    TD_LINALG_QR,
    TD_LINALG_SVD,
    TD_LINALG_EIGH,
    TD_LINALG_EIG,
    TD_LINALG_LSTSQ,
    TD_LINALG_KINDS
} td_linalg_kind;

typedef enum { TD_ON_ERROR_FAIL, TD_ON_ERROR_NAN } td_on_error;

/* Each means what the op's config key of that name means; a kind ignores those that its op lacks. */
typedef struct {
    bool upper, lower, left_side, transpose_a, conjugate_a, unit_diagonal, full_matrices, compute_uv, vectors;
    bool has_rcond;
    double rcond;
    int on_error; /* a td_on_error */
} td_linalg_options;

/* The shapes fit each other. `b` is NULL or a stack of matrices (of vectors, with options.vectors) whose
 * batch axes broadcast with a's. The outputs are row-major, aligned to 64 bytes, and not all empty. */
typedef struct {
    td_linalg_kind kind;
    td_linalg_options options;
    const td_view *a, *b, *outputs;
    int output_count, batch_rank; /* the first batch_rank axes of every output are the batch */
} td_linalg_problem;

/* When a batch has several faults, the earliest of this list wins, and then the earliest matrix. */
typedef enum {
    TD_LINALG_A_NOT_FINITE,
    TD_LINALG_B_NOT_FINITE,
    TD_LINALG_NOT_POSITIVE,
    TD_LINALG_SINGULAR,
    TD_LINALG_NOT_CONVERGED,
    TD_LINALG_REFUSED, /* LAPACK rejected an argument */
    TD_LINALG_DONE
} td_linalg_fault;

typedef struct {
    td_linalg_fault fault;
    int64_t batch; /* counted row-major through the outputs' batch axes */
    int64_t pivot; /* from 0, for NOT_POSITIVE and SINGULAR */
} td_linalg_report;

/* Whether every size that LAPACK would work with fits its 32-bit integers. Reads no data. */
bool td_linalg_fits(const td_linalg_problem *problem);

/* A rough time on one core. Reads no data. */
double td_linalg_nanoseconds(const td_linalg_problem *problem);

/* The problem must fit. After a fault the outputs are undefined. With TD_ON_ERROR_NAN none is reported, and
 * the outputs of each matrix that has one are NaN. */
td_linalg_report td_linalg(td_runtime *runtime, const td_linalg_problem *problem);
