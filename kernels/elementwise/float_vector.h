/* Vector arithmetic in a template's own float dtype, or in the parts of its complex one. */
#pragma once

#include <float.h>

#include "kernels/simd.h"
#include "kernels/template.h"

#if defined TD_IS_FLOAT32 || defined TD_IS_COMPLEX64
#define BY_WIDTH(narrow, wide) narrow
#else
#define BY_WIDTH(narrow, wide) wide
#endif

enum { LANES = TD_VECTOR_BYTES / sizeof(part) };

/* From here up, every float is a whole number. */
#define ALL_WHOLE BY_WIDTH(0x1p23F, 0x1p52)
#define INFINITE ((part)__builtin_inf())

TD_INLINE vector splat(part x) { return td_splat(x); }
TD_INLINE vector_mask nan_lanes(vector x) { return x != x; } /* NOLINT(misc-redundant-expression) */
TD_INLINE vector keep(vector_mask lanes, vector x) { return (vector)(lanes & (vector_mask)x); }
TD_INLINE vector nan_where(vector_mask lanes, vector x) {
    return td_select(lanes, splat((part)__builtin_nan("")), x);
}

/* Sets the sign bit of x where `sign` has it set. */
TD_INLINE vector or_sign(vector x, vector sign) {
    return (vector)((vector_mask)x | ((vector_mask)sign & (vector_mask)splat(-0.0F)));
}

TD_INLINE vector with_sign(vector x, vector sign) { return or_sign(td_vabs(x), sign); }

/* To the nearest whole number, ties to even. */
TD_INLINE vector nearest(vector x) {
#if defined __AVX512F__
    return BY_WIDTH(_mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC),
                    _mm512_roundscale_pd(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC));
#elif defined __AVX2__
    return BY_WIDTH(_mm256_round_ps, _mm256_round_pd)(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#else
    vector size = td_vabs(x);
    return td_select(size < ALL_WHOLE, or_sign(size + ALL_WHOLE - ALL_WHOLE, x), x);
#endif
}

TD_INLINE vector round_down(vector x) {
    vector whole = nearest(x);
    return whole - keep(whole > x, splat(1));
}

TD_INLINE vector square_root(vector x) {
#ifdef __SSE2__
    return BY_WIDTH(TD_X86(sqrt_ps), TD_X86(sqrt_pd))(x);
#else
    for (int i = 0; i < LANES; i++) x[i] = BY_WIDTH(__builtin_sqrtf, __builtin_sqrt)(x[i]);
    return x;
#endif
}

/* hypot, where an infinity wins over a NaN. Scaling by a power of two keeps the squares in range. */
TD_INLINE vector hypotenuse(vector a, vector b) {
    const part far = BY_WIDTH(0x1p50F, 0x1p500), shift = BY_WIDTH(0x1p90F, 0x1p700);
    const vector x = td_vabs(a), y = td_vabs(b), large = td_vmax(x, y);
    const vector scale =
        td_select(large > far, splat(1 / shift), td_select(large < 1 / far, splat(shift), splat(1)));
    const vector inverse = (vector)(2 * (vector_mask)splat(1) - (vector_mask)scale);
    const vector first = large * scale, second = td_vmin(y, x) * scale;
    const vector size = square_root(td_fma(first, first, second * second)) * inverse;
    return td_select((x == INFINITE) | (y == INFINITE), splat(INFINITE), size);
}
