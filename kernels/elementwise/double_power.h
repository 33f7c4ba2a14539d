/* x^y for float64 from the AVX2 level up, as e^(y log x). The logarithm needs a dozen more bits than a double
 * has, so it is carried as a sum of two. There are no tables, which the C library looks up lane by lane. */
#pragma once

#include "kernels/elementwise/batch.h"
#include "kernels/elementwise/vector_exp.h"

typedef struct {
    batch high, low;
} precise;

/* The high part is short enough for its product with an exponent to be exact. */
#define LN2_HIGH 0x1.62e42fefa2p-1
#define LN2_LOW 0x1.9ef35793c7673p-41

/* Exact if a is the larger, or 0. */
TD_INLINE precise precise_sum(batch a, batch b) {
    const batch sum = EACH(a.v[k] + b.v[k]);
    return (precise){sum, EACH(b.v[k] - (sum.v[k] - a.v[k]))};
}

TD_INLINE precise precise_product(batch a, batch b) {
    const batch product = EACH(a.v[k] * b.v[k]);
    return (precise){product, EACH(td_fma(a.v[k], b.v[k], -product.v[k]))};
}

/* log(1 + f) / 2 is atanh s = s + s^3 / 3 + ..., with s = f / (2 + f). Only the first two terms are large
 * enough for their rounding to matter. */
TD_INLINE precise half_log1p(batch f) {
    static const double series[] = {1.0 / 25, 1.0 / 23, 1.0 / 21, 1.0 / 19, 1.0 / 17, 1.0 / 15,
                                    1.0 / 13, 1.0 / 11, 1.0 / 9,  1.0 / 7,  1.0 / 5};
    const vector third = splat(1.0 / 3), third_low = splat(0x1p-54 / 3);
    const batch inverse = EACH(1 / (2 + f.v[k])), s = EACH(f.v[k] * inverse.v[k]);
    batch low = EACH(td_fma(-s.v[k], f.v[k], td_fma(s.v[k], splat(-2), f.v[k])) * inverse.v[k]);
    const precise square = precise_product(s, s), cube = precise_product(square.high, s);
    const batch q = square.high;
    low = EACH(td_fma(td_fma(q.v[k], q.v[k], q.v[k]), low.v[k], low.v[k])); /* times the slope of atanh */
    low = EACH(td_fma(td_fma(square.low.v[k], s.v[k], cube.low.v[k]), third, low.v[k]));
    const precise second = precise_product(cube.high, EACH(third)), both = precise_sum(s, second.high);
    low = EACH(td_fma(cube.high.v[k], third_low, low.v[k]) + (second.low.v[k] + both.low.v[k]));
    const batch rest = POLYNOMIAL(q, series);
    return (precise){both.high, EACH(td_fma(cube.high.v[k] * q.v[k], rest.v[k], low.v[k]))};
}

/* For a normal x, which is 2^n (1 + f) with 1 + f within a factor of sqrt 2 from 1. */
TD_INLINE precise precise_log(batch x) {
    const vector_bits least = (vector_bits)splat(M_SQRT1_2), one = (vector_bits)splat(1);
    batch n, f;
    FOR_BATCH {
        const vector_bits bits = (vector_bits)x.v[k] + (one - least);
        n.v[k] = (vector)(bits >> 52 | (vector_bits)splat(0x1p52)) - (0x1p52 + 1023);
        f.v[k] = (vector)((bits & ((UINT64_C(1) << 52) - 1)) + least) - 1;
    }
    const precise half = half_log1p(f);
    const precise sum = precise_sum(EACH(n.v[k] * LN2_HIGH), EACH(2 * half.high.v[k]));
    return precise_sum(sum.high,
                       EACH(td_fma(half.low.v[k], splat(2), td_fma(n.v[k], splat(LN2_LOW), sum.low.v[k]))));
}

/* For |z| <= 708. It rounds only once by more than a trace, so a power that a double holds comes out exact.
 */
TD_INLINE batch precise_exp(precise z) {
    const batch rounded = EACH(td_exp_split(z.high.v[k])), n = EACH(rounded.v[k] - TD_ROUNDER_F64);
    const precise r = precise_sum(EACH(td_fma(n.v[k], splat(-LN2_HIGH), z.high.v[k])),
                                  EACH(td_fma(n.v[k], splat(-LN2_LOW), z.low.v[k])));
    const precise line = precise_sum(EACH(splat(1)), r.high);
    const batch curve = batch_horner(r.high, td_exp_series_f64, (int)TD_COUNT_OF(td_exp_series_f64) - 2);
    const batch low = EACH(
        td_fma(r.high.v[k] * r.high.v[k], curve.v[k], td_fma(r.low.v[k], line.high.v[k], line.low.v[k])));
    return EACH((line.high.v[k] + low.v[k]) * td_power_of_two(rounded.v[k]));
}

/* For an x that is positive or NaN. Right in the lanes that it sets in `covered`. */
TD_INLINE batch own_power(batch x, batch y, vector_mask covered[BATCH]) {
    const precise log = precise_log(x);
    precise z = precise_product(y, log.high);
    z.low = EACH(td_fma(y.v[k], log.low.v[k], z.low.v[k]));
    FOR_BATCH covered[k] = (x.v[k] >= DBL_MIN) & (x.v[k] < INFINITE) & (td_vabs(z.high.v[k]) <= 700);
    return precise_exp(z);
}
