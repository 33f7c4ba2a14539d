/* x^y for float32 from the AVX2 level up, as 2^(y log2 x) in doubles. Their spare bits take the place of the
 * tables that the C library looks up lane by lane. Both series are Chebyshev fits. */
#pragma once

#include "kernels/elementwise/batch.h"
#include "kernels/elementwise/vector_exp.h"

/* With x = 2^n m, m within a factor of sqrt 2 from 1 and s = (m - 1) / (m + 1), log m is 2 atanh s. */
TD_INLINE td_f64v wide_log2(td_f64v x) {
    static const double series[] = {0x1.5ce39e0f7ec95p-2, 0x1.a58dceca7123fp-2, 0x1.27777f46199aep-1,
                                    0x1.ec709d13c0820p-1, 0x1.71547652bed13p+1};
    const td_u64v least = (td_u64v)td_splat(M_SQRT1_2), one = (td_u64v)td_splat(1.0);
    const td_u64v bits = (td_u64v)x + (one - least);
    const td_f64v n = (td_f64v)(bits >> 52 | (td_u64v)td_splat(0x1p52)) - (0x1p52 + 1023);
    const td_f64v m = (td_f64v)((bits & ((UINT64_C(1) << 52) - 1)) + least), s = (m - 1) / (m + 1);
    return td_fma(td_horner(s * s, series), s, n);
}

/* The clamp keeps the result a normal double, on the same side of float32's range. */
TD_INLINE td_f64v wide_exp2(td_f64v x) {
    static const double series[] = {0x1.4413896e1acefp-13, 0x1.5f0890162a8fdp-10, 0x1.3b2a53045179ap-7,
                                    0x1.c6af6cdbbdcc7p-5,  0x1.ebfbe00e63baep-3,  0x1.62e4302fc626ep-1};
    x = td_vmin(td_splat(200.0), td_vmax(td_splat(-200.0), x));
    const td_f64v rounded = x + TD_ROUNDER_F64, rest = x - (rounded - TD_ROUNDER_F64);
    return td_fma(td_horner(rest, series), rest, td_splat(1.0)) * td_power_of_two(rounded);
}

#ifdef __AVX512F__
TD_INLINE td_f32v as_floats(td_f64v low, td_f64v high) {
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(low)), _mm512_cvtpd_ps(high), 1);
}
#else
TD_INLINE td_f32v as_floats(td_f64v low, td_f64v high) {
    return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
}
#endif

TD_INLINE td_f32v finite_power(td_f32v x, td_f32v y) {
    const td_f64v low = wide_log2(td_as_doubles(x, 0)), high = wide_log2(td_as_doubles(x, 1));
    return as_floats(wide_exp2(low * td_as_doubles(y, 0)), wide_exp2(high * td_as_doubles(y, 1)));
}

/* For an x that is positive or NaN. Right in the lanes that it sets in `covered`. */
TD_INLINE batch own_power(batch x, batch y, vector_mask covered[BATCH]) {
    FOR_BATCH covered[k] = (x.v[k] < INFINITE) & (td_vabs(y.v[k]) < INFINITE);
    return EACH(finite_power(x.v[k], y.v[k]));
}
