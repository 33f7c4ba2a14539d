/* The inner loops of a semiring. They work on words, and all their strides and offsets count words. */
#pragma once

#include "kernels/products/contraction.h"

/* c = a b, or c + a b, for each of `items` sets of matrices. The columns of b and c come in panels of NR; a
 * needs no particular layout.
 *
 *   a(item, i, p) = a[item * item_strides[TD_LEFT] + a_rows[i] + p * a_step]
 *   b(item, p, j) = b[item * item_strides[TD_RIGHT] + j / NR * b_panel + p * b_step + j % NR]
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
} td_gemm_args;

/* Matrices of a batch for one call, so that every microtile finds them in the first-level cache. */
enum { TD_FEW_ITEMS = 16 };

/* Panels that a single row of floats takes at once. */
enum { TD_ROW_PANELS = 4 };

/* Rows of a large operand that are read in place at once: about as many as a core's prefetcher follows. */
enum { TD_PREFETCH_STREAMS = 8 };

/* `count` dot products of `depth` terms, written or added to the dense `c`. */
typedef struct {
    const void *a, *b;
    void *c;
    const int64_t *a_rows, *b_rows;
    int count, depth;
    bool accumulate;
} td_dot_args;

/* The most terms for one call of dots_along. Each lane then adds about as many as in a product of matrices.
 */
enum { TD_LONGEST_DOT = 16 << 10 };

typedef struct {
    void (*gemm)(const td_gemm_args *args); /* the macrokernel: the loops around the microkernel */
    const void *zero, *one;
    int lanes;     /* words in a vector */
    int mr, nr;    /* the rows and columns of c that the microkernel keeps in registers; NR is two vectors */
    int widest_nr; /* with AVX-512, most of a plain product takes two panels at once */
    int most_small_k; /* up to which a b of one vector stays in registers, or 0 */
    bool masks_edge;  /* else `gemm` reads each row of b to the end of its last vector */
    double cycles;    /* to multiply and add one vector */

    /* Not with AVX-512. */
    void (*dots_along)(const td_dot_args *args);  /* c[i] = sum of a[a_rows[i] + p] * b[b_rows[i] + p] */
    void (*dots_across)(const td_dot_args *args); /* c[i] = sum of a[a_rows[p] + i] * b[b_rows[p] + i] */
} td_arithmetic;

typedef struct {
    td_arithmetic semirings[TD_SEMIRING_COUNT];
} td_arithmetics;
