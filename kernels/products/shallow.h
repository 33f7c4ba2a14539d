/* For arithmetic_tmpl.c: products so shallow that the microkernel would spend its time starting and ending.
 */
#pragma once

#include "kernels/elementwise/prefetch.h"
#include "kernels/products/arithmetic.h"
#include "kernels/products/semiring.h"

/* With nothing to sum, only the stores count, and they are fastest a whole row at a time. */
__attribute__((noinline)) static void multiply_outer(const td_matrices *given) {
    const td_matrices m = *given;
    for (int item = 0; item < m.items; item++)
        for (int i = 0; i < m.rows; i++) {
            const total factor =
                factor_everywhere((const word *)m.a + item * m.item_strides[TD_LEFT] + m.a_rows[i]);
            const word *b = (const word *)m.b + item * m.item_strides[TD_RIGHT];
            word *c = (word *)m.c + item * m.item_strides[TD_RESULT] + m.c_rows[i];
            for (int panel = 0; panel < m.columns / PANEL; panel++)
#pragma GCC unroll 2
                for (int j = 0; j < PANEL; j += LANES)
                    deliver(TD_PLUS_TIMES, c + panel * PANEL + j,
                            add_product(TD_PLUS_TIMES, empty_total(TD_PLUS_TIMES), factor,
                                        load(b + panel * m.b_panel + j)),
                            false, 0);
        }
}

/* For one row of a that is TD_STREAMS deep. Its factors stay in registers, and a complex one takes two. */
enum { HELD_FACTORS = TD_STREAMS * sizeof(lane) / sizeof(word) };

TD_INLINE void multiply_by_held_factors(const td_matrices *m, const word *a, const word *b, word *c,
                                        bool accumulate) {
    const int64_t b_step = m->b_step, b_panel = m->b_panel;
    total held[HELD_FACTORS];
#pragma GCC unroll 8
    for (int p = 0; p < HELD_FACTORS; p++) held[p] = factor_everywhere(a + p * m->a_step);
    for (const word *end = c + m->columns / PANEL * PANEL; c < end; c += PANEL, b += b_panel) {
        total left = empty_total(TD_PLUS_TIMES), right = left;
#pragma GCC unroll 8
        for (int p = 0; p < HELD_FACTORS; p++) {
            left = add_product(TD_PLUS_TIMES, left, held[p], load_once(b + p * b_step));
            right = add_product(TD_PLUS_TIMES, right, held[p], load_once(b + p * b_step + LANES));
        }
        deliver(TD_PLUS_TIMES, c, left, accumulate, 0);
        deliver(TD_PLUS_TIMES, c + LANES, right, accumulate, 0);
    }
    for (int rest = m->columns % PANEL; rest > 0; rest -= LANES, c += LANES, b += LANES) {
        const int few = rest < LANES ? rest : 0;
        total sum = empty_total(TD_PLUS_TIMES);
#pragma GCC unroll 8
        for (int p = 0; p < HELD_FACTORS; p++)
            sum = add_product(TD_PLUS_TIMES, sum, held[p],
                              few && MASKS_EDGE ? load_few(b + p * b_step, few) : load(b + p * b_step));
        deliver(TD_PLUS_TIMES, c, sum, accumulate, few);
    }
}

__attribute__((noinline)) static void multiply_row(const td_matrices *m) {
    for (int p = 0; p < TD_STREAMS; p += HELD_FACTORS)
        multiply_by_held_factors(m, (const word *)m->a + m->a_rows[0] + p * m->a_step,
                                 (const word *)m->b + p * m->b_step, (word *)m->c + m->c_rows[0],
                                 m->accumulate || p > 0);
}

TD_INLINE bool try_row(const td_matrices *m) {
    if (m->rows > 1 || m->items > 1 || m->depth != TD_STREAMS) return false;
    multiply_row(m);
    return true;
}

#ifdef TD_IS_FLOAT
/* A right operand that is one vector wide and this shallow stays in registers, and the rows need no strips.
 */
enum { MOST_HELD = 8, ITEMS_AHEAD = 6 };

TD_INLINE void multiply_held(const td_matrices *given, int depth, int few) {
    const td_matrices m = *given;
    for (int item = 0; item < m.items; item++) {
        const word *a = (const word *)m.a + item * m.item_strides[TD_LEFT],
                   *b = (const word *)m.b + item * m.item_strides[TD_RIGHT];
        word *c = (word *)m.c + item * m.item_strides[TD_RESULT];
        vector held[MOST_HELD];
        const uintptr_t ahead[] = {(uintptr_t)a, (uintptr_t)b, (uintptr_t)c};
        for (int i = 0; i < TD_OPERANDS && m.items > 1; i++)
            td_prefetch((const void *)ahead[i], ITEMS_AHEAD * m.item_strides[i] * (int64_t)sizeof(word),
                        depth * TD_VECTOR_BYTES);
#pragma GCC unroll 8
        for (int p = 0; p < depth; p++)
            held[p] = few && MASKS_EDGE ? load_few(b + p * m.b_step, few) : load(b + p * m.b_step);
#pragma GCC unroll 2
        for (int i = 0; i < m.rows; i++) {
            const word *row = a + m.a_rows[i];
            __asm__("" : "+r"(row)); /* or gcc keeps a register for each step */
            total sum = empty_total(TD_PLUS_TIMES);
#pragma GCC unroll 8
            for (int p = 0; p < depth; p++)
                sum = add_product(TD_PLUS_TIMES, sum, factor_everywhere(row + p), held[p]);
            deliver(TD_PLUS_TIMES, c + m.c_rows[i], sum, false, few);
        }
    }
}

TD_INLINE void multiply_held_deep(const td_matrices *m, int depth) {
    if (m->columns == LANES)
        multiply_held(m, depth, 0);
    else if (m->columns == LANES / 2)
        multiply_held(m, depth, LANES / 2);
    else
        multiply_held(m, depth, m->columns);
}

__attribute__((noinline)) static bool try_held(const td_matrices *m) {
    if (m->columns > LANES || m->a_step != 1 || m->accumulate) return false;
    switch (m->depth) {
    case 2: multiply_held_deep(m, 2); return true;
    case 3: multiply_held_deep(m, 3); return true;
    case 4: multiply_held_deep(m, 4); return true;
    case 5: multiply_held_deep(m, 5); return true;
    case 6: multiply_held_deep(m, 6); return true;
    case 7: multiply_held_deep(m, 7); return true;
    case MOST_HELD: multiply_held_deep(m, MOST_HELD); return true;
    default: return false;
    }
}
#endif
