/* For arithmetic_tmpl.c: plain products whose K is so small that the microkernel would spend its time
 * starting and ending. */
#pragma once

#include "kernels/elementwise/prefetch.h"
#include "kernels/products/arithmetic.h"
#include "kernels/products/semiring.h"

/* With nothing to sum, only the stores count, and they are fastest a whole row at a time. */
__attribute__((noinline)) static void rank_1_update(const td_gemm_args *given) {
    const td_gemm_args m = *given;
    for (int item = 0; item < m.items; item++)
        for (int i = 0; i < m.rows; i++) {
            const total factor =
                factor_everywhere((const word *)m.a + item * m.item_strides[TD_LEFT] + m.a_rows[i]);
            const word *b = (const word *)m.b + item * m.item_strides[TD_RIGHT];
            word *c = (word *)m.c + item * m.item_strides[TD_RESULT] + m.c_rows[i];
            for (int panel = 0; panel < m.columns / NR; panel++)
#pragma GCC unroll 2
                for (int j = 0; j < NR; j += LANES)
                    deliver(TD_PLUS_TIMES, c + panel * NR + j,
                            add_product(TD_PLUS_TIMES, empty_total(TD_PLUS_TIMES), factor,
                                        load(b + panel * m.b_panel + j)),
                            false, 0);
        }
}

#ifndef __AVX512F__ /* one row, or a narrow b, goes to the AVX2 variant */

/* BLIS's axpyf: one row of a, with K = TD_PREFETCH_STREAMS. Its factors stay in registers, and a complex one
 * takes two. */
enum { FUSED_ROWS = TD_PREFETCH_STREAMS * sizeof(lane_value) / sizeof(word) };

TD_INLINE void axpyf_step(const td_gemm_args *m, const word *a, const word *b, word *c, bool accumulate) {
    const int64_t b_step = m->b_step, b_panel = m->b_panel;
    total held[FUSED_ROWS];
#pragma GCC unroll 8
    for (int p = 0; p < FUSED_ROWS; p++) held[p] = factor_everywhere(a + p * m->a_step);
    for (const word *end = c + m->columns / NR * NR; c < end; c += NR, b += b_panel) {
        total left = empty_total(TD_PLUS_TIMES), right = left;
#pragma GCC unroll 8
        for (int p = 0; p < FUSED_ROWS; p++) {
            left = add_product(TD_PLUS_TIMES, left, held[p], load_once(b + p * b_step));
            right = add_product(TD_PLUS_TIMES, right, held[p], load_once(b + p * b_step + LANES));
        }
        deliver(TD_PLUS_TIMES, c, left, accumulate, 0);
        deliver(TD_PLUS_TIMES, c + LANES, right, accumulate, 0);
    }
    for (int rest = m->columns % NR; rest > 0; rest -= LANES, c += LANES, b += LANES) {
        const int few = rest < LANES ? rest : 0;
        total sum = empty_total(TD_PLUS_TIMES);
#pragma GCC unroll 8
        for (int p = 0; p < FUSED_ROWS; p++)
            sum = add_product(TD_PLUS_TIMES, sum, held[p],
                              few && MASKS_EDGE ? load_few(b + p * b_step, few) : load(b + p * b_step));
        deliver(TD_PLUS_TIMES, c, sum, accumulate, few);
    }
}

__attribute__((noinline)) static void axpyf(const td_gemm_args *m) {
    for (int p = 0; p < TD_PREFETCH_STREAMS; p += FUSED_ROWS)
        axpyf_step(m, (const word *)m->a + m->a_rows[0] + p * m->a_step, (const word *)m->b + p * m->b_step,
                   (word *)m->c + m->c_rows[0], m->accumulate || p > 0);
}

TD_INLINE bool try_axpyf(const td_gemm_args *m) {
    if (m->rows > 1 || m->items > 1 || m->depth != TD_PREFETCH_STREAMS) return false;
    axpyf(m);
    return true;
}

#endif

#if defined TD_IS_FLOAT && !defined __AVX512F__
/* A right operand that is one vector wide and has a small K stays in registers. */
enum { MOST_SMALL_K = 8, ITEMS_AHEAD = 6 };

TD_INLINE void multiply_small(const td_gemm_args *given, int depth, int few) {
    const td_gemm_args m = *given;
    for (int item = 0; item < m.items; item++) {
        const word *a = (const word *)m.a + item * m.item_strides[TD_LEFT],
                   *b = (const word *)m.b + item * m.item_strides[TD_RIGHT];
        word *c = (word *)m.c + item * m.item_strides[TD_RESULT];
        vector held[MOST_SMALL_K];
        const uintptr_t ahead[] = {(uintptr_t)a, (uintptr_t)b, (uintptr_t)c};
        for (int i = 0; i < TD_OPERANDS && m.items > 1 && depth > MOST_SMALL_K / 2; i++)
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
                sum = add_product(TD_PLUS_TIMES, sum, factor_everywhere(row + p * m.a_step), held[p]);
            deliver(TD_PLUS_TIMES, c + m.c_rows[i], sum, false, few);
        }
    }
}

TD_INLINE void multiply_small_k(const td_gemm_args *m, int depth) {
    if (m->columns == LANES)
        multiply_small(m, depth, 0);
    else if (m->columns == LANES / 2)
        multiply_small(m, depth, LANES / 2);
    else
        multiply_small(m, depth, m->columns);
}

__attribute__((noinline)) static bool try_small_k(const td_gemm_args *m) {
    if (m->columns > LANES || m->accumulate) return false;
    switch (m->depth) {
    case 2: multiply_small_k(m, 2); return true;
    case 3: multiply_small_k(m, 3); return true;
    case 4: multiply_small_k(m, 4); return true;
    case 5: multiply_small_k(m, 5); return true;
    case 6: multiply_small_k(m, 6); return true;
    case 7: multiply_small_k(m, 7); return true;
    case MOST_SMALL_K: multiply_small_k(m, MOST_SMALL_K); return true;
    default: return false;
    }
}
#else
enum { MOST_SMALL_K = 0 };
#endif
