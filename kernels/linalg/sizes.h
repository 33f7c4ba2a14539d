/* What follows from a problem's shapes: which method takes it, its workspace and its cost. */
#pragma once

#include "kernels/linalg/linalg.h"

/* Up to these sizes, matrices are factored one per vector lane, without LAPACK. */
enum { TD_LANE_ORDER = 16, TD_LANE_SIDES = 32 };

/* Up to this order, one LAPACK call factors the whole matrix; past it, workers share it by panels. */
enum { TD_SINGLE_PANEL = 96 };

/* Divide and conquer solves subproblems of this order directly. */
enum { TD_LEAF_ORDER = 25 };

/* Least squares reduces a tall matrix in blocks of this many rows, each with this much work of its own. */
enum { TD_TSQR_LEAST_ROWS = 512, TD_TSQR_PANEL = 32 };
static inline int64_t td_tsqr_rows(int64_t n) { return td_max(8 * n, TD_TSQR_LEAST_ROWS); }
static inline int64_t td_tsqr_work(int64_t n, int64_t sides) {
    return td_min(n, TD_TSQR_PANEL) * (n + td_max(n, sides));
}

typedef struct {
    td_dtype dtype;            /* that is computed in */
    int64_t count;             /* of matrices */
    int64_t m, n, k;           /* a is m by n, and k is the smaller */
    int64_t b_rows, b_columns; /* a vector is one column */
    int64_t q_columns, v_rows; /* of Q or U, and of Vh; 0 when there is none */
    int64_t panel;             /* columns factored at a time */
    bool in_lanes;
    bool in_steps; /* svd and eigh call the routines behind LAPACK's driver */
} td_linalg_sizes;

/* Element counts of the arrays that one matrix needs on the LAPACK path; doubles, so none can overflow. */
typedef struct {
    double a, b, u, v, work; /* in the dtype */
    double values, rwork;    /* in its real part */
    double iwork;
} td_linalg_workspace;

td_linalg_sizes td_linalg_measure(const td_linalg_problem *problem);

/* `work` is at least the documented minimum; LAPACK may ask for more. */
td_linalg_workspace td_linalg_minimum(const td_linalg_problem *problem, const td_linalg_sizes *sizes);

double td_linalg_matrix_nanoseconds(const td_linalg_problem *problem, const td_linalg_sizes *sizes);

/* Columns that lie a large power of two apart would share cache sets. */
static inline int64_t td_leading_dimension(int64_t rows) { return rows % 128 ? rows : rows + 16; }
