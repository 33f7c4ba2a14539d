/* A point is a complex number in each vector lane. These move points to and from interleaved memory. */
#pragma once

#include "kernels/simd.h"
#include "kernels/template.h"

enum { LANES = TD_VECTOR_BYTES / sizeof(part) };

typedef struct {
    vector re, im;
} point;

TD_INLINE vector_mask lane_numbers(void) {
    vector_mask numbers = {0};
#pragma GCC unroll 16
    for (int lane = 0; lane < LANES; lane++) numbers[lane] = lane;
    return numbers;
}

/* Lanes of a, and from number LANES on of b. */
TD_INLINE vector shuffle(vector a, vector b, vector_mask numbers) {
#ifdef __clang__
    vector chosen = {0};
    for (int lane = 0; lane < LANES; lane++)
        chosen[lane] = (numbers[lane] & LANES ? b : a)[numbers[lane] & (LANES - 1)];
    return chosen;
#else
    return __builtin_shuffle(a, b, numbers);
#endif
}

/* The first `count` parts, where a count past either end stands for none or all. */
TD_INLINE vector load_parts(const part *from, int64_t count) {
    return count >= LANES ? td_load(from) : count > 0 ? td_load_first(from, count, 0) : (vector){0};
}

TD_INLINE void store_parts(part *to, int64_t count, vector x) {
    if (count >= LANES)
        td_store(to, x);
    else if (count > 0)
        td_store_first(to, count, x);
}

/* `count` adjacent numbers, one to a lane. */
TD_INLINE point load_point(const part *from, int64_t count) {
    const vector low = load_parts(from, 2 * count);
    const vector high = count > LANES / 2 ? load_parts(from + LANES, 2 * count - LANES) : (vector){0};
    return (point){shuffle(low, high, 2 * lane_numbers()), shuffle(low, high, 2 * lane_numbers() + 1)};
}

TD_INLINE void store_point(part *to, int64_t count, point x) {
    const vector_mask zipped = (lane_numbers() >> 1) + (lane_numbers() & 1) * LANES;
    store_parts(to, 2 * count, shuffle(x.re, x.im, zipped));
    if (count > LANES / 2)
        store_parts(to + LANES, 2 * count - LANES, shuffle(x.re, x.im, zipped + LANES / 2));
}

/* Swaps the off-diagonal blocks of each size in turn. */
TD_INLINE void transpose(vector rows[LANES]) {
#pragma GCC unroll 4
    for (int bit = 0; bit < __builtin_ctz(LANES); bit++) {
        const int size = 1 << bit;
        const vector_mask upper = lane_numbers() + (lane_numbers() >> bit & 1) * (LANES - size);
#pragma GCC unroll 16
        for (int row = 0; row < LANES; row++) {
            if (row & size) continue;
            const vector a = rows[row], b = rows[row + size];
            rows[row] = shuffle(a, b, upper);
            rows[row + size] = shuffle(a, b, upper + size);
        }
    }
}

TD_INLINE point plus(point a, point b) { return (point){a.re + b.re, a.im + b.im}; }
TD_INLINE point minus(point a, point b) { return (point){a.re - b.re, a.im - b.im}; }
TD_INLINE point scaled(point a, part factor) { return (point){a.re * factor, a.im * factor}; }
TD_INLINE point times_minus_i(point a) { return (point){a.im, -a.re}; }
TD_INLINE point times(point a, point b) {
    return (point){td_fma(a.re, b.re, -(a.im * b.im)), td_fma(a.re, b.im, a.im * b.re)};
}

/* The same number in every lane. */
TD_INLINE point broadcast(const part *number) { return (point){td_splat(number[0]), td_splat(number[1])}; }
