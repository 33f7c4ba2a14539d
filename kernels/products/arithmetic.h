/* The inner loops of a semiring. They work on words, which are elements of an accumulator dtype, and all
 * their strides and offsets count words. */
#pragma once

#include "kernels/products/contract.h"

/* c = a b, or c + a b, for each of `items` sets of matrices. The columns of b and c come in panels of two
 * vectors; a needs no particular layout.
 *
 *   a(item, i, p) = a[item * item_strides[TD_LEFT] + a_rows[i] + p * a_step]
 *   b(item, p, j) = b[item * item_strides[TD_RIGHT] + j / panel * b_panel + p * b_step + j % panel]
 *   c(item, i, j) = c[item * item_strides[TD_RESULT] + c_rows[i] + j] */
typedef struct {
    const void *a, *b;
    void *c;
    const int64_t *a_rows, *c_rows;
    int64_t a_step, b_step, b_panel, item_strides[TD_OPERANDS];
    int items, rows, columns, depth;
    bool accumulate;

    /* The address of the next b, whose panels are prefetched: that many bytes of each, for each row of a. */
    uintptr_t ahead;
    int64_t ahead_per_row;
} td_matrices;

/* Rows of a large operand that are read in place at once: about as many as a core's prefetcher follows. */
enum { TD_STREAMS = 8 };

/* `count` sums of `depth` products, written or added to the dense `c`. */
typedef struct {
    const void *a, *b;
    void *c;
    const int64_t *a_rows, *b_rows;
    int count, depth;
    bool accumulate;
} td_sums;

typedef struct {
    void (*multiply)(const td_matrices *matrices);
    void (*sum_along)(const td_sums *sums);  /* c[i] = sum of a[a_rows[i] + p] * b[b_rows[i] + p] */
    void (*sum_across)(const td_sums *sums); /* c[i] = sum of a[a_rows[p] + i] * b[b_rows[p] + i] */
    const void *zero, *one;
    int lanes;       /* words in a vector */
    int strip;       /* rows that the microkernel takes at once */
    bool masks_edge; /* else `multiply` reads each row of b to the end of its last vector */
    double cycles;   /* to multiply and add one vector */
} td_arithmetic;

typedef struct {
    td_arithmetic semirings[TD_SEMIRING_COUNT];
} td_arithmetics;
