/* td_exp(x): e to the x in every lane, to about 1 ULP. It is right over the whole range (subnormal results,
 * exp(-inf) = 0, overflow, NaN), exp(0) is exactly 1, and no lane's result depends on its neighbours.
 *
 * x = n ln 2 + r with a whole n and |r| <= ln 2 / 2, so e^x = 2^n e^r, and e^r is a Chebyshev fit. */
#pragma once

#include "kernels/simd.h"

static const float td_exp_series_f32[] = {
    0x1.6d117cp-10F, 0x1.120be2p-7F, 0x1.555518p-5F, 0x1.5554dcp-3F, 0.5F, 1, 1};
static const double td_exp_series_f64[] = {0x1.af390ba7e6f47p-26,
                                           0x1.2891d4ffbb0f9p-22,
                                           0x1.71de0d85293b8p-19,
                                           0x1.a019b8ca26fcfp-16,
                                           0x1.a01a01a7cebcdp-13,
                                           0x1.6c16c1789d1d7p-10,
                                           0x1.11111111109a6p-7,
                                           0x1.5555555553d37p-5,
                                           0x1.5555555555556p-3,
                                           0x1.0000000000001p-1,
                                           1.0,
                                           1.0};

/* Adding this rounds to a whole number n, and leaves the exponent field of 2^n in the low bits of the sum. */
#define TD_ROUNDER_F32 (0x1.8p23F + 127)
#define TD_ROUNDER_F64 (0x1.8p52 + 1023)

TD_INLINE td_f32v td_power_of_two_f32(td_f32v rounded) { return (td_f32v)((td_u32v)rounded << 23); }
TD_INLINE td_f64v td_power_of_two_f64(td_f64v rounded) { return (td_f64v)((td_u64v)rounded << 52); }
#define td_power_of_two(rounded) TD_BY_VECTOR(td_power_of_two, rounded)(rounded)

/* n, with the rounder added. */
TD_INLINE td_f32v td_exp_split_f32(td_f32v x) {
    return td_fma(x, td_splat(0x1.715476p0F), td_splat(TD_ROUNDER_F32));
}
TD_INLINE td_f64v td_exp_split_f64(td_f64v x) {
    return td_fma(x, td_splat(0x1.71547652b82fep0), td_splat(TD_ROUNDER_F64));
}
#define td_exp_split(x) TD_BY_VECTOR(td_exp_split, x)(x)

/* r. The high part of ln 2 is short enough for its product with n to be exact. */
TD_INLINE td_f32v td_exp_rest_f32(td_f32v x, td_f32v rounded) {
    td_f32v n = rounded - TD_ROUNDER_F32;
    return td_fma(n, td_splat(-0x1.7f7d1cp-20F), td_fma(n, td_splat(-0x1.62e4p-1F), x));
}
TD_INLINE td_f64v td_exp_rest_f64(td_f64v x, td_f64v rounded) {
    td_f64v n = rounded - TD_ROUNDER_F64;
    return td_fma(n, td_splat(-0x1.9ef35793c7673p-41), td_fma(n, td_splat(-0x1.62e42fefa2p-1), x));
}
#define td_exp_rest(x, rounded) TD_BY_VECTOR(td_exp_rest, x)(x, rounded)

/* The same bits as td_exp, without its test of the range: for |x| <= 87 (float) or 708 (double), or NaN. */
TD_INLINE td_f32v td_exp_in_range_f32(td_f32v x) {
    td_f32v rounded = td_exp_split_f32(x);
    return td_horner(td_exp_rest_f32(x, rounded), td_exp_series_f32) * td_power_of_two_f32(rounded);
}
TD_INLINE td_f64v td_exp_in_range_f64(td_f64v x) {
    td_f64v rounded = td_exp_split_f64(x);
    return td_horner(td_exp_rest_f64(x, rounded), td_exp_series_f64) * td_power_of_two_f64(rounded);
}
#define td_exp_in_range(x) TD_BY_VECTOR(td_exp_in_range, x)(x)

/* Out of range, 2^n is applied as two factors. Lanes that vanish are zeroed before that, because some
 * processors take a hundred cycles over a product that underflows, and masked softmax rows are full of them.
 */
TD_INLINE td_f32v td_exp_f32(td_f32v x) {
    if (__builtin_expect(!td_any(td_vabs(x) > 87.0F), 1)) return td_exp_in_range_f32(x);
    td_f32v clamped = td_vmin(td_splat(89.0F), td_vmax(td_splat(-104.0F), x)),
            rounded = td_exp_split_f32(clamped);
    td_f32v mantissa = td_horner(td_exp_rest_f32(clamped, rounded), td_exp_series_f32);
    mantissa = (td_f32v)((td_i32v)mantissa & ~(x < -104.0F));
    td_u32v both = (td_u32v)rounded + 127, half = both >> 1;
    return mantissa * td_power_of_two_f32((td_f32v)half) * td_power_of_two_f32((td_f32v)(both - half));
}
TD_INLINE td_f64v td_exp_f64(td_f64v x) {
    if (__builtin_expect(!td_any(td_vabs(x) > 708.0), 1)) return td_exp_in_range_f64(x);
    td_f64v clamped = td_vmin(td_splat(710.0), td_vmax(td_splat(-746.0), x)),
            rounded = td_exp_split_f64(clamped);
    td_f64v mantissa = td_horner(td_exp_rest_f64(clamped, rounded), td_exp_series_f64);
    mantissa = (td_f64v)((td_i64v)mantissa & ~(x < -746.0));
    td_u64v both = (td_u64v)rounded + 1023, half = both >> 1;
    return mantissa * td_power_of_two_f64((td_f64v)half) * td_power_of_two_f64((td_f64v)(both - half));
}
#define td_exp(x) TD_BY_VECTOR(td_exp, x)(x)
