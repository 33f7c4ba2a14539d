/* What is done to a product's sums while they are still in the cache: activation(sum + bias + residual). */
#pragma once

#include "base/dtype.h"
#include "kernels/runtime.h"

typedef enum {
    TD_NO_ACTIVATION,
    TD_RELU,
    TD_CLAMP,        /* from alpha to beta */
    TD_LEAKY_RELU,   /* with the slope alpha */
    TD_HARD_SIGMOID, /* alpha x + beta, clamped from 0 to 1 */
    TD_HARD_SWISH,   /* x times that */
    TD_SIGMOID,
    TD_SILU,
    TD_TANH,
    TD_GELU,
    TD_GELU_TANH,
} td_activation;

typedef struct {
    td_dtype dtype; /* float32 or float64, of everything */
    void *result;
    const void *bias;     /* for each column, or NULL */
    const void *residual; /* laid out as the result, or NULL */
    td_activation activation;
    double alpha, beta;
} td_finish;

/* Column j of row i is the result's element rows[i] + j. */
typedef struct {
    const int64_t *rows;
    int64_t row_count, first_column, columns;
} td_result_block;

void td_finish_block(const td_finish *finish, const td_result_block *block);

/* Only the activations from TD_SIGMOID on, which finish_microtile.h leaves out. */
void td_finish_smoothly(const td_finish *finish, const td_result_block *block);

/* In a pass of its own, for a row-major result. */
void td_finish_matrix(td_runtime *runtime, const td_finish *finish, int64_t rows, int64_t columns);

/* The inner loop, which leaves out the activations from TD_SIGMOID on. */
typedef struct {
    void (*run)(const td_finish *finish, const td_result_block *block);
} td_finish_kernel;
