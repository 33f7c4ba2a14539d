/* td_exp(x): e to the x in every lane, to about 1 ULP. It is right over the whole range (subnormal results,
 * exp(-inf) = 0, overflow, NaN), exp(0) is exactly 1, and no lane's result depends on its neighbours.
 *
 * x = n ln 2 + r with a whole n and |r| <= ln 2 / 2, so e^x = 2^n e^r, and e^r is a polynomial (a Chebyshev
 * fit). Adding 1.5 * 2^(mantissa bits) rounds x / ln 2 to n and leaves n in the sum's low bits. The high part
 * of ln 2 is short enough for its product with n to be exact. */
#pragma once

#include "kernels/simd.h"

/* Gives e^r, and n in the low bits of `n_bits`. */
TD_INLINE td_f32v td_exp_reduced_f32(td_f32v x, td_u32v *n_bits) {
    static const float series[] = {
        0x1.6d117cp-10F, 0x1.120be2p-7F, 0x1.555518p-5F, 0x1.5554dcp-3F, 0.5F, 1, 1};
    td_f32v shifted = td_fma(x, td_splat(0x1.715476p0F), td_splat(0x1.8p23F)), n = shifted - 0x1.8p23F;
    td_f32v r = td_fma(n, td_splat(-0x1.7f7d1cp-20F), td_fma(n, td_splat(-0x1.62e4p-1F), x));
    *n_bits = (td_u32v)shifted;
    return td_horner(r, series);
}

TD_INLINE td_f64v td_exp_reduced_f64(td_f64v x, td_u64v *n_bits) {
    static const double series[] = {0x1.af390ba7e6f47p-26,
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
    td_f64v shifted = td_fma(x, td_splat(0x1.71547652b82fep0), td_splat(0x1.8p52)), n = shifted - 0x1.8p52;
    td_f64v r = td_fma(n, td_splat(-0x1.9ef35793c7673p-41), td_fma(n, td_splat(-0x1.62e42fefa2p-1), x));
    *n_bits = (td_u64v)shifted;
    return td_horner(r, series);
}

/* The same bits as td_exp, without its test of the range: for |x| <= 87 (float) or 708 (double), or NaN. */
TD_INLINE td_f32v td_exp_in_range_f32(td_f32v x) {
    td_u32v n;
    td_f32v mantissa = td_exp_reduced_f32(x, &n);
    return mantissa * (td_f32v)((n + 127) << 23);
}
TD_INLINE td_f64v td_exp_in_range_f64(td_f64v x) {
    td_u64v n;
    td_f64v mantissa = td_exp_reduced_f64(x, &n);
    return mantissa * (td_f64v)((n + 1023) << 52);
}
#define td_exp_in_range(x) TD_BY_VECTOR(td_exp_in_range, x)(x)

/* Out of range, 2^n is applied as two factors. Lanes that vanish are zeroed before that, because some
 * processors take a hundred cycles over a product that underflows, and masked softmax rows are full of them.
 */
TD_INLINE td_f32v td_exp_f32(td_f32v x) {
    if (__builtin_expect(!td_any(td_vabs(x) > 87.0F), 1)) return td_exp_in_range_f32(x);
    td_u32v n;
    td_f32v mantissa = td_exp_reduced_f32(td_vmin(td_splat(89.0F), td_vmax(td_splat(-104.0F), x)), &n);
    mantissa = (td_f32v)((td_i32v)mantissa & ~(x < -104.0F));
    td_u32v half = n >> 1;
    return mantissa * (td_f32v)((half + 127) << 23) * (td_f32v)((n - half + 127) << 23);
}
TD_INLINE td_f64v td_exp_f64(td_f64v x) {
    if (__builtin_expect(!td_any(td_vabs(x) > 708.0), 1)) return td_exp_in_range_f64(x);
    td_u64v n;
    td_f64v mantissa = td_exp_reduced_f64(td_vmin(td_splat(710.0), td_vmax(td_splat(-746.0), x)), &n);
    mantissa = (td_f64v)((td_i64v)mantissa & ~(x < -746.0));
    td_u64v half = n >> 1;
    return mantissa * (td_f64v)((half + 1023) << 52) * (td_f64v)((n - half + 1023) << 52);
}
#define td_exp(x) TD_BY_VECTOR(td_exp, x)(x)
