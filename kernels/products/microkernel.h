/* For arithmetic_tmpl.c: the microkernel, which keeps a microtile of c in registers for the whole of KC, and
 * the loop that sweeps it along a row of them. */
#pragma once

#include "kernels/products/arithmetic.h"
#include "kernels/products/semiring.h"

enum { MOST_MR = 8, MOST_VECTORS = 4 };

/* All but `few`, the words in the last vector or 0 for all of them, are constants. */
typedef struct {
    td_semiring semiring;
    int mr, vectors, few;
    bool no_nans;    /* among the products */
    bool prefetches; /* the next b; a microtile of one panel always does */
} microtile;

/* The rows of a and c that a row of microtiles works on. */
typedef struct {
    const word *a[MOST_MR];
    const int64_t *c_rows;
    int real_rows;
    uintptr_t ahead_step;
} micropanel;

TD_INLINE void add_to(microtile shape, total *sum, total factor, vector b) {
#ifdef __AVX512F__
    /* Left to choose the instructions and their order, gcc moves the sums between registers and spills them.
     */
    if (shape.vectors > 2) {
        __asm__ volatile(FUSED " %2, %1, %0" : "+v"(sum->first) : "v"(factor.first), "v"(b));
#ifdef TD_IS_COMPLEX
        __asm__ volatile(FUSED " %2, %1, %0" : "+v"(sum->second) : "v"(factor.second), "v"(b));
#endif
        return;
    }
#endif
    // NOLINTNEXTLINE(bugprone-branch-clone): the two differ for floats only
    *sum = shape.no_nans ? add_number_product(shape.semiring, *sum, factor, b)
                         : add_product(shape.semiring, *sum, factor, b);
}

/* One step along K, with a's column at that offset. */
TD_INLINE void add_step(microtile shape, total sums[][MOST_VECTORS], const micropanel *rows, int64_t at,
                        const word *b, int64_t b_panel) {
    vector right[MOST_VECTORS];
#pragma GCC unroll 4
    for (int j = 0; j < shape.vectors; j++) {
        const word *from = b + j / 2 * b_panel + j % 2 * LANES;
        right[j] = shape.few && MASKS_EDGE && j == shape.vectors - 1 ? load_few(from, shape.few) : load(from);
    }
#pragma GCC unroll 8
    for (int i = 0; i < shape.mr; i++) {
        const total factor = factor_everywhere(rows->a[i] + at);
#pragma GCC unroll 4
        for (int j = 0; j < shape.vectors; j++) add_to(shape, &sums[i][j], factor, right[j]);
    }
}

#if TD_VECTOR_BYTES == 32 && (defined TD_IS_FLOAT || defined TD_IS_COMPLEX)
#define UNROLLED 4

/* AVX2's 16 registers leave one to spare, and gcc keeps to them only when given a row's two products as one.
 */
TD_INLINE void add_scaled(vector *left_sum, vector *right_sum, lane_value factor, vector left, vector right) {
    __asm__ volatile(FUSED " %3, %2, %0\n\t" FUSED " %4, %2, %1"
                     : "+&v"(*left_sum), "+v"(*right_sum)
                     : "v"(splat(factor)), "v"(left), "v"(right));
}

/* Several steps of a plain product with a packed b, with less to count. */
TD_INLINE void add_unrolled(int mr, total sums[][MOST_VECTORS], const micropanel *rows, int64_t at,
                            const word *b) {
    int64_t bytes = at * (int64_t)sizeof(word);
    __asm__("" : "+r"(bytes)); /* one index for all rows */
#pragma GCC unroll 4
    for (int p = 0; p < UNROLLED; p++) {
        const vector left = load(b + p * NR), right = load(b + p * NR + LANES);
#pragma GCC unroll 8
        for (int i = 0; i < mr; i++) {
            const lane_value *factor =
                (const lane_value *)((const word *)((const char *)rows->a[i] + bytes) + p);
            add_scaled(&sums[i][0].first, &sums[i][1].first, factor[0], left, right);
#ifdef TD_IS_COMPLEX
            add_scaled(&sums[i][0].second, &sums[i][1].second, factor[1], left, right);
#endif
        }
    }
}
#endif

TD_INLINE void prefetch_b(microtile shape, uintptr_t ahead, int64_t b_panel) {
    if (shape.vectors == 2 || shape.prefetches) prefetch_far(ahead);
    if (shape.prefetches) prefetch_far(ahead + b_panel * sizeof(word));
}

TD_INLINE void microkernel(microtile shape, const td_gemm_args *m, const micropanel *rows, int64_t at,
                           const word *b, word *c, uintptr_t ahead) {
    total sums[MOST_MR][MOST_VECTORS];
#pragma GCC unroll 8
    for (int i = 0; i < shape.mr; i++)
#pragma GCC unroll 4
        for (int j = 0; j < shape.vectors; j++) sums[i][j] = empty_total(shape.semiring);

    const int64_t a_step = m->a_step, b_step = m->b_step, b_panel = m->b_panel;
    int remaining = m->depth;
#ifdef __AVX512F__
    /* The lines of c are asked for a row at a time, because a core keeps few misses in flight. */
    enum { STEPS_PER_ROW = 8 };
    for (int i = 0; shape.vectors > 2 && i < rows->real_rows && remaining >= 2 * STEPS_PER_ROW; i++) {
#pragma GCC unroll 4
        for (int j = 1; j <= shape.vectors; j++) __builtin_prefetch(c + rows->c_rows[i] + j * LANES - 1, 1);
#pragma GCC unroll 1
        for (int step = 0; step < STEPS_PER_ROW; step++, remaining--, at += a_step, b += b_step) {
            add_step(shape, sums, rows, at, b, b_panel);
            prefetch_b(shape, ahead += rows->ahead_step, b_panel);
        }
    }
#elif defined UNROLLED
    if (shape.semiring == TD_PLUS_TIMES && shape.vectors == 2 && shape.mr > 2 && a_step == 1 && b_step == NR)
        for (; remaining >= UNROLLED; remaining -= UNROLLED, at += UNROLLED, b += UNROLLED * NR) {
            add_unrolled(shape.mr, sums, rows, at, b);
            prefetch_far(ahead += 2 * rows->ahead_step);
            prefetch_far(ahead += 2 * rows->ahead_step);
        }
#endif
    for (; remaining > 0; remaining--, at += a_step, b += b_step) {
        add_step(shape, sums, rows, at, b, b_panel);
        prefetch_b(shape, ahead += rows->ahead_step, b_panel);
    }

    const bool accumulate = m->accumulate;
#pragma GCC unroll 8
    for (int i = 0; i < shape.mr; i++) {
        if (i >= rows->real_rows) break;
        word *row = c + rows->c_rows[i];
#pragma GCC unroll 4
        for (int j = 0; j < shape.vectors; j++)
            deliver(shape.semiring, row + j * LANES, sums[i][j], accumulate,
                    j == shape.vectors - 1 ? shape.few : 0);
    }
}

/* Asks for the lines of c that a panel is about to write, and for its share of the next MR rows of a. */
__attribute__((noinline)) static void prefetch_around(const td_gemm_args *m, const word *c, int row, int rows,
                                                      int panel) {
    enum { LINE = 64 / sizeof(word) };
    __asm__ volatile(""); /* gcc drops a call to a function that only prefetches */
    for (int i = row; i < row + rows; i++) __builtin_prefetch(c + m->c_rows[i] + NR - 1, 1);
    const int lines = (m->depth + LINE - 1) / LINE, share = lines > m->columns / NR ? 2 : 1;
    if (m->a_step != 1) return;
    for (int line = panel * share; line < td_min(lines, (panel + 1) * share); line++)
        for (int i = row + rows; i < td_min(m->rows, row + 2 * rows); i++)
            __builtin_prefetch((const word *)m->a + m->a_rows[i] + line * LINE, 0, 2);
}

/* MR rows from `row` on, and the columns from `first` to `end`. If fewer rows are left, the last is repeated,
 * and its copies are not stored. Returns the next row. */
TD_INLINE int multiply_rows(microtile shape, const td_gemm_args *m, int row, int first, int end) {
    enum { LARGE_K = 96 }; /* enough work to a panel to hide the prefetching behind */
    micropanel rows = {.c_rows = m->c_rows + row, .real_rows = (int)td_min(shape.mr, m->rows - row)};
#pragma GCC unroll 8
    for (int i = 0; i < shape.mr; i++)
        rows.a[i] = (const word *)m->a + m->a_rows[row + td_min(i, rows.real_rows - 1)];
    const word *b = (const word *)m->b + first / NR * m->b_panel + first % NR;
    word *c = (word *)m->c + first;
    const uintptr_t ahead =
        m->ahead
            ? m->ahead + (uintptr_t)(row * m->ahead_per_row + first / NR * m->b_panel * (int64_t)sizeof(word))
            : (uintptr_t)b;
    if (shape.vectors > 1 && m->ahead)
        rows.ahead_step = (uintptr_t)td_ceil_div(rows.real_rows * m->ahead_per_row, m->depth);

    const int panels = shape.vectors == 1 || shape.few ? 1 : (end - first) / NR;
    for (int item = 0; item < m->items; item++)
        for (int panel = 0; panel < panels; panel += (shape.vectors + 1) / 2) {
            word *to = c + item * m->item_strides[TD_RESULT] + panel * NR;
            if (shape.vectors == 2 && m->depth >= LARGE_K) prefetch_around(m, to, row, rows.real_rows, panel);
            microkernel(shape, m, &rows, item * m->item_strides[TD_LEFT],
                        b + item * m->item_strides[TD_RIGHT] + panel * m->b_panel, to,
                        ahead + (uintptr_t)(panel * m->b_panel) * sizeof(word));
        }
    return row + rows.real_rows;
}
