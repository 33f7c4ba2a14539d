/* A vector of complex numbers, held as one of real parts and one of imaginary parts. */
#pragma once

#include "kernels/elementwise/float_vector.h"
#include "kernels/elementwise/loop.h"

typedef struct {
    vector re, im;
} pair;

/* Lanes are shuffled within 128-bit halves, which is cheap, so a pair's lanes are not in the order of memory:
 * `in_order` sorts them. */
#if TD_VECTOR_BYTES == 32
#define EVEN(a, b) BY_WIDTH(__builtin_shufflevector(a, b, 0, 2, 8, 10, 4, 6, 12, 14), LOW(a, b))
#define ODD(a, b) BY_WIDTH(__builtin_shufflevector(a, b, 1, 3, 9, 11, 5, 7, 13, 15), HIGH(a, b))
#define LOW(a, b)                                                                                            \
    BY_WIDTH(__builtin_shufflevector(a, b, 0, 8, 1, 9, 4, 12, 5, 13),                                        \
             __builtin_shufflevector(a, b, 0, 4, 2, 6))
#define HIGH(a, b)                                                                                           \
    BY_WIDTH(__builtin_shufflevector(a, b, 2, 10, 3, 11, 6, 14, 7, 15),                                      \
             __builtin_shufflevector(a, b, 1, 5, 3, 7))
TD_INLINE vector in_order(vector x) { return (vector)_mm256_permute4x64_pd((td_f64v)x, 0xd8); }
#else
#define EVEN(a, b) BY_WIDTH(__builtin_shufflevector(a, b, 0, 2, 4, 6), LOW(a, b))
#define ODD(a, b) BY_WIDTH(__builtin_shufflevector(a, b, 1, 3, 5, 7), HIGH(a, b))
#define LOW(a, b) BY_WIDTH(__builtin_shufflevector(a, b, 0, 4, 1, 5), __builtin_shufflevector(a, b, 0, 2))
#define HIGH(a, b) BY_WIDTH(__builtin_shufflevector(a, b, 2, 6, 3, 7), __builtin_shufflevector(a, b, 1, 3))
TD_INLINE vector in_order(vector x) { return x; }
#endif

TD_INLINE pair load_pair(const void *elements, int64_t i) {
    vector low = td_load((const part *)elements + 2 * i),
           high = td_load((const part *)elements + 2 * i + LANES);
    return (pair){EVEN(low, high), ODD(low, high)};
}

TD_INLINE void store_pair(void *elements, int64_t i, pair z) {
    td_store((part *)elements + 2 * i, LOW(z.re, z.im));
    td_store((part *)elements + 2 * i + LANES, HIGH(z.re, z.im));
}

TD_INLINE void store_real(void *elements, int64_t i, vector x) {
    td_store((part *)elements + i, in_order(x));
}

TD_INLINE pair select_pair(mask lanes, pair a, pair b) {
    return (pair){td_select(lanes, a.re, b.re), td_select(lanes, a.im, b.im)};
}

#define PAIR_UNARY(name, store, expression)                                                                  \
    LOOP(name) {                                                                                             \
        const void *as = operands[0];                                                                        \
        for (int64_t i = 0; i < count; i += LANES) {                                                         \
            const pair a = load_pair(as, i);                                                                 \
            store(result, i, expression);                                                                    \
        }                                                                                                    \
        return true;                                                                                         \
    }

#define PAIR_BINARY(name, expression)                                                                        \
    LOOP(name) {                                                                                             \
        const void *as = operands[0], *bs = operands[1];                                                     \
        for (int64_t i = 0; i < count; i += LANES) {                                                         \
            const pair a = load_pair(as, i), b = load_pair(bs, i);                                           \
            store_pair(result, i, expression);                                                               \
        }                                                                                                    \
        return true;                                                                                         \
    }

TD_INLINE pair product(pair a, pair b) {
    return (pair){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* Smith's method: scaling by the divisor's larger part keeps the squares from overflowing. */
TD_INLINE pair quotient(pair a, pair b) {
    mask upright = td_vabs(b.re) >= td_vabs(b.im), zero = (b.re == 0) & (b.im == 0);
    a = select_pair(upright, a, (pair){a.im, -a.re});
    b = select_pair(upright, b, (pair){b.im, -b.re});
    vector ratio = b.im / b.re, scale = keep(~zero, b.re + b.im * ratio);
    pair scaled = select_pair(zero, a, (pair){a.re + a.im * ratio, a.im - a.re * ratio});
    return (pair){scaled.re / scale, scaled.im / scale};
}
