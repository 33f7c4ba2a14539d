/* For arithmetic_tmpl.c: plain products with AVX-512, two panels at a time. Its 32 registers hold 24 sums, so
 * a step loads 10 values for 24 products, where a strip of one panel loads 10 for 16. */
#pragma once

#include "kernels/products/arithmetic.h"
#include "kernels/products/semiring.h"

#ifdef __AVX512F__

/* A complex sum takes two registers. */
enum { BROAD_ROWS = 6 * sizeof(lane) / sizeof(word), FEWER_ROWS = 2 * BROAD_ROWS / 3 };
enum { BROAD_VECTORS = 4, BROAD = BROAD_VECTORS * LANES };
enum { STEPS_PER_ROW = 8 }; /* between the prefetches of c, for a core keeps few misses in flight */

/* All but `few`, the words in the last vector or 0 for all of them, are constants. */
typedef struct {
    int rows, vectors, few;
    bool prefetches; /* the next b */
} broad_shape;

typedef struct {
    const word *a[BROAD_ROWS];
    int row, real_rows;
    uintptr_t ahead_step;
} broad_strip;

/* Left to choose the instructions, gcc moves the sums between registers and spills them. */
TD_INLINE void add_in_place(vector *sum, vector left, vector right) {
    __asm__ volatile(FUSED " %2, %1, %0" : "+v"(*sum) : "v"(left), "v"(right));
}

TD_INLINE void add_broad_step(broad_shape shape, total sums[][BROAD_VECTORS], const broad_strip *strip,
                              int64_t at, const word *b, int64_t b_panel, uintptr_t *ahead) {
    if (shape.prefetches) {
        prefetch_far(*ahead += strip->ahead_step);
        prefetch_far(*ahead + b_panel * sizeof(word));
    }
    vector right[BROAD_VECTORS];
#pragma GCC unroll 4
    for (int j = 0; j < shape.vectors; j++) {
        const word *from = b + j / 2 * b_panel + j % 2 * LANES;
        right[j] = shape.few && j == shape.vectors - 1 ? load_few(from, shape.few) : load(from);
    }
#pragma GCC unroll 6
    for (int i = 0; i < shape.rows; i++) {
        const total factor = factor_everywhere(strip->a[i] + at);
#pragma GCC unroll 4
        for (int j = 0; j < shape.vectors; j++) {
            add_in_place(&sums[i][j].first, factor.first, right[j]);
#ifdef TD_IS_COMPLEX
            add_in_place(&sums[i][j].second, factor.second, right[j]);
#endif
        }
    }
}

TD_INLINE void broad_microkernel(broad_shape shape, const td_matrices *m, const broad_strip *strip, int item,
                                 int column) {
    const int64_t a_step = m->a_step, b_step = m->b_step, b_panel = m->b_panel;
    const int64_t first_panel = column / PANEL * b_panel;
    const word *b = (const word *)m->b + item * m->item_strides[TD_RIGHT] + first_panel;
    word *c = (word *)m->c + item * m->item_strides[TD_RESULT] + column;
    const int64_t *c_rows = m->c_rows + strip->row;
    uintptr_t ahead = m->ahead + (uintptr_t)(strip->row * m->ahead_per_row) + first_panel * sizeof(word);

    total sums[BROAD_ROWS][BROAD_VECTORS];
#pragma GCC unroll 6
    for (int i = 0; i < shape.rows; i++)
#pragma GCC unroll 4
        for (int j = 0; j < shape.vectors; j++) sums[i][j] = empty_total(TD_PLUS_TIMES);
    int64_t at = item * m->item_strides[TD_LEFT];
    int remaining = m->depth;
    for (int i = 0; i < strip->real_rows && remaining >= 2 * STEPS_PER_ROW; i++) {
#pragma GCC unroll 4
        for (int j = 1; j <= shape.vectors; j++) __builtin_prefetch(c + c_rows[i] + j * LANES - 1, 1);
#pragma GCC unroll 1
        for (int step = 0; step < STEPS_PER_ROW; step++, remaining--, at += a_step, b += b_step)
            add_broad_step(shape, sums, strip, at, b, b_panel, &ahead);
    }
#pragma GCC unroll 2
    for (; remaining > 0; remaining--, at += a_step, b += b_step)
        add_broad_step(shape, sums, strip, at, b, b_panel, &ahead);

    const bool accumulate = m->accumulate;
#pragma GCC unroll 6
    for (int i = 0; i < shape.rows; i++) {
        if (i >= strip->real_rows) break;
        word *row = c + c_rows[i];
#pragma GCC unroll 4
        for (int j = 0; j < shape.vectors; j++)
            deliver(TD_PLUS_TIMES, row + j * LANES, sums[i][j], accumulate,
                    j == shape.vectors - 1 ? shape.few : 0);
    }
}

/* A strip that is short of rows repeats its last one, and does not store the copies. Returns the next row. */
TD_INLINE int multiply_broad_strip(int rows, const td_matrices *m, int row, int columns) {
    broad_strip strip = {.row = row, .real_rows = (int)td_min(rows, m->rows - row)};
#pragma GCC unroll 6
    for (int i = 0; i < rows; i++)
        strip.a[i] = (const word *)m->a + m->a_rows[row + td_min(i, strip.real_rows - 1)];
    if (m->ahead) strip.ahead_step = (uintptr_t)td_ceil_div(strip.real_rows * m->ahead_per_row, m->depth);

    for (int item = 0; item < m->items; item++)
        for (int column = 0; column < columns; column += BROAD) {
            const int width = columns - column, few = (width - 1) % LANES + 1;
            if (width >= BROAD && m->ahead)
                broad_microkernel((broad_shape){rows, BROAD_VECTORS, 0, true}, m, &strip, item, column);
            else if (width >= BROAD)
                broad_microkernel((broad_shape){rows, BROAD_VECTORS}, m, &strip, item, column);
            else if (width > BROAD - LANES)
                broad_microkernel((broad_shape){rows, BROAD_VECTORS, few}, m, &strip, item, column);
            else
                broad_microkernel((broad_shape){rows, BROAD_VECTORS - 1, few}, m, &strip, item, column);
        }
    return row + strip.real_rows;
}

/* Multiplies all but a last panel or less, which it describes in `rest`. */
__attribute__((noinline)) static void multiply_broadly(const td_matrices *restrict m, td_matrices *rest) {
    const int columns = m->columns % BROAD > PANEL ? m->columns : m->columns / BROAD * BROAD;
    for (int row = 0; row < m->rows;) {
        const int left = m->rows - row;
        if (left <= FEWER_ROWS || (left > BROAD_ROWS && left <= 2 * FEWER_ROWS))
            row = multiply_broad_strip(FEWER_ROWS, m, row, columns);
        else
            row = multiply_broad_strip(BROAD_ROWS, m, row, columns);
    }
    *rest = *m;
    rest->columns -= columns;
    if (rest->columns == 0) return;
    const int64_t passed = columns / PANEL * m->b_panel;
    rest->b = (const word *)m->b + passed, rest->c = (word *)m->c + columns;
    if (m->ahead) rest->ahead += passed * sizeof(word);
}

/* Returns what is left to do. Rows that fit one ordinary strip read b only once there, and a shallow product
 * is mostly stores. */
TD_INLINE const td_matrices *try_broad_strips(const td_matrices *m, td_matrices *rest) {
    if (m->rows <= 2 * FEWER_ROWS || m->columns <= PANEL || m->depth < 2 * STEPS_PER_ROW) return m;
    multiply_broadly(m, rest);
    return rest;
}

#else

TD_INLINE const td_matrices *try_broad_strips(const td_matrices *m,
                                              __attribute__((unused)) td_matrices *rest) {
    return m;
}

#endif
