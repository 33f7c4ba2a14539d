/* A vector of complex numbers, held as one of real parts and one of imaginary parts. */
#pragma once

#include "kernels/elementwise/float_vector.h"
#include "kernels/elementwise/loop.h"

typedef struct {
    vector re, im;
} pair;

#ifdef __clang__
#define SHUFFLE(a, b, order) __builtin_shufflevector(a, b, order)
#else
#define SHUFFLE(a, b, order) __builtin_shuffle(a, b, (vector_mask){order})
#endif

/* Lanes are shuffled within 128-bit halves, which is cheap, so a pair's lanes are not in the order of memory:
 * `in_order` sorts them. */
// clang-format off
#if defined __AVX2__ && defined TD_IS_COMPLEX64
#define EVEN 0, 2, 8, 10, 4, 6, 12, 14
#define ODD  1, 3, 9, 11, 5, 7, 13, 15
#define LOW  0, 8, 1, 9, 4, 12, 5, 13
#define HIGH 2, 10, 3, 11, 6, 14, 7, 15
#elif defined __AVX2__
#define EVEN 0, 4, 2, 6
#define ODD  1, 5, 3, 7
#define LOW  EVEN
#define HIGH ODD
#elif defined TD_IS_COMPLEX64
#define EVEN 0, 2, 4, 6
#define ODD  1, 3, 5, 7
#define LOW  0, 4, 1, 5
#define HIGH 2, 6, 3, 7
#else
#define EVEN 0, 2
#define ODD  1, 3
#define LOW  EVEN
#define HIGH ODD
#endif
// clang-format on

TD_INLINE vector in_order(vector x) {
#ifdef __AVX2__
    x = (vector)_mm256_permute4x64_pd((td_f64v)x, 0xd8);
#endif
    return x;
}

TD_INLINE pair load_pair(const void *elements, int64_t i) {
    vector low = td_load((const part *)elements + 2 * i),
           high = td_load((const part *)elements + 2 * i + LANES);
    return (pair){SHUFFLE(low, high, EVEN), SHUFFLE(low, high, ODD)};
}

TD_INLINE void store_pair(void *elements, int64_t i, pair z) {
    td_store((part *)elements + 2 * i, SHUFFLE(z.re, z.im, LOW));
    td_store((part *)elements + 2 * i + LANES, SHUFFLE(z.re, z.im, HIGH));
}

TD_INLINE void store_real(void *elements, int64_t i, vector x) {
    td_store((part *)elements + i, in_order(x));
}

TD_INLINE pair select_pair(vector_mask lanes, pair a, pair b) {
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
    vector_mask upright = td_vabs(b.re) >= td_vabs(b.im), zero = (b.re == 0) & (b.im == 0);
    a = select_pair(upright, a, (pair){a.im, -a.re});
    b = select_pair(upright, b, (pair){b.im, -b.re});
    vector ratio = b.im / b.re, scale = keep(~zero, b.re + b.im * ratio);
    pair scaled = select_pair(zero, a, (pair){a.re + a.im * ratio, a.im - a.re * ratio});
    return (pair){scaled.re / scale, scaled.im / scale};
}
