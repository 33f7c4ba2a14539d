/* A walk as its inner loops see it: two axes at a time. */
#pragma once

#include "kernels/indexing/walk.h"
#include "kernels/layout/slab.h"

/* `table` and `data` are the offsets of its first element. */
typedef struct {
    int64_t table, data;
    const int64_t *indices;
    td_walk_axis outer, inner;
} td_index_patch;

typedef void td_patch_fn(const void *context, const td_walk *walk, const td_index_patch *patch);

/* Visits a box of the walk in row-major order. */
void td_for_patches(const td_walk *walk, const td_box *box, td_patch_fn *fn, const void *context);

/* By the logarithm of the element's width. The context is a bool: whether to bypass the cache. */
typedef struct {
    td_patch_fn *by_width[5];
} td_gather_loops;

/* The offsets at which a row of the table and its update start. */
typedef struct {
    int64_t table, data;
} td_row_pair;

typedef struct {
    void (*rows)(const td_walk *walk, const td_row_pair *pairs, int count, td_walk_axis inner);
    void (*elements)(const td_walk *walk, const td_index_patch *patch, int64_t limit);
} td_scatter_loop;

/* `update` takes totals of `size` bytes for its table. `load` and `store` take them for their data. */
typedef struct td_accumulator {
    size_t size;
    td_scatter_loop load, update, store;
    const struct td_accumulator *scaled; /* for sums of doubles that overflow: all times TD_SUM_SCALE */
} td_accumulator;

#define TD_SUM_SCALE 0x1p-64

/* A sum and its error. That of an infinite sum is NaN, and an error of 0 must not turn -0 into 0. */
static inline double td_compensated(const double sum[2]) {
    return sum[0] + (__builtin_fabs(sum[1]) > 0 ? sum[1] : -0.0);
}

typedef struct {
    td_scatter_loop combine[TD_COMBINE_SET + 1];
    const td_accumulator *accumulators[TD_COMBINE_MUL + 1]; /* for the inexact dtypes */
} td_scatter_loops;

void td_scatter_with(td_runtime *runtime, const td_walk *walk, td_scatter_rule rule,
                     const td_scatter_loop *loop);

void td_scatter_accumulating(td_runtime *runtime, const td_walk *walk, td_scatter_rule rule,
                             const td_scatter_loops *loops);
