/* Batches of matrices for the linear algebra tests, and scalar arithmetic on them in complex double. */
#pragma once

#include <complex.h>

#include "kernels/linalg/linalg.h"

typedef enum { ROW_MAJOR, COLUMN_MAJOR, GAPS_AND_BACKWARDS, LAYOUTS } matrix_layout;

extern const td_dtype linalg_dtypes[4];
static inline bool is_single(td_dtype dtype) { return td_dtype_part(dtype) == TD_FLOAT32; }

/* Frees every batch made so far. */
void free_batches(void);

/* A view of rank 3, full of NaN, in a block of exactly its size. */
td_view new_batch(td_dtype dtype, int64_t count, int64_t rows, int64_t columns, matrix_layout order);

/* Parts between -1 and 1. */
td_view random_batch(td_dtype dtype, int64_t count, int64_t rows, int64_t columns, matrix_layout order);

/* Hermitian, and positive definite by a dominant diagonal. */
td_view definite_batch(td_dtype dtype, int64_t count, int64_t n, matrix_layout order);

/* An axis of extent 1 broadcasts. Setting an element of a real dtype drops the imaginary part. */
double complex get(const td_view *x, int64_t index, int64_t row, int64_t column);
void set(const td_view *x, int64_t index, int64_t row, int64_t column, double complex value);

/* These give complex128. */
td_view times(td_view a, td_view b);
td_view adjoint(td_view x);
td_view scaled_columns(td_view x, td_view factors); /* as many columns as the row `factors` has */
td_view identity(int64_t n);
td_view triangle_of(td_view x, bool lower);

/* The largest difference between elements; NaN if there is one. */
double distance(td_view a, td_view b);

typedef struct {
    td_linalg_report report;
    int count;
    td_view outputs[3]; /* a vector or a scalar is a matrix of one row */
} results;

/* `b` may be NULL. */
results compute(td_linalg_kind kind, td_linalg_options options, const td_view *a, const td_view *b,
                int threads);
