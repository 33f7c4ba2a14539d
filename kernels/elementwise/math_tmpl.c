/* The transcendental functions and the activations. docs/accuracy.md has their measured errors, and the
 * command to run after any change here. */
#include "kernels/elementwise/library_math.h"
#include "kernels/elementwise/loop.h"
#include "kernels/elementwise/vector_exp.h"

/* Adding this rounds to a whole number n, and leaves n's biased exponent in the low bits of the sum. */
#define ROUNDER (BY_WIDTH(0x1.8p23F + 127, 0x1.8p52 + 1023))

TD_INLINE vector power_of_two(vector rounded) { return (vector)((vector_bits)rounded << FRACTION_BITS); }

/* With x = n ln 2 / 2 + h and s = 2^n, the first term's tanh is (s - 1) / (s + 1), and the addition theorem
 * joins it to that of the small h. For n = 0 this is the polynomial itself, so nothing cancels. */
TD_INLINE vector tanh_of(vector x) {
#ifdef TD_IS_FLOAT32
    static const float series[] = {0x1.0c81dcp-3F, -0x1.554ff0p-2F, 1};
#else
    static const double series[] = {0x1.c602b9c00ca66p-9,
                                    -0x1.224a174d524bap-7,
                                    0x1.664f00b9ad807p-6,
                                    -0x1.ba1ba1798287dp-5,
                                    0x1.11111111066d6p-3,
                                    -0x1.555555555554cp-2,
                                    1};
#endif
    const elem saturated = BY_WIDTH(10, 20);
    x = td_vmin(splat(saturated), td_vmax(splat(-saturated), x));
    vector rounded = td_fma(x, splat((elem)(2 / M_LN2)), splat(ROUNDER)), s = power_of_two(rounded);
    vector h = td_fma(rounded - ROUNDER, splat((elem)(-M_LN2 / 2)), x);
    vector t = h * td_horner(h * h, series), above = s + 1, below = 1 - s;
    return td_fma(above, t, -below) / td_fma(-below, t, above);
}

TD_INLINE vector sigmoid_of(vector x) {
    vector e = td_exp(-td_vabs(x));
    return td_select(x < 0, e, splat(1)) / (1 + e);
}

/* Far to the left e^x is subnormal, and has lost bits that x e^x still needs. There the exponent is raised by
 * 37, whose exponential both floats hold almost exactly. */
TD_INLINE vector silu_of(vector x) {
    mask far = x < BY_WIDTH(-80.0F, -700.0);
    vector e = td_exp(keep(far, splat(37)) - td_vabs(x));
    vector y = x * td_select(x < 0, e, splat(1)) / (1 + e);
    return td_any(far) ? y * td_select(far, splat((elem)0x1.898471fca6055p-54), splat(1)) : y;
}

/* x (1 + tanh u) / 2 is x / (1 + e^-2u). */
TD_INLINE vector gelu_tanh_of(vector x) {
    const double slope = -2 * M_2_SQRTPI * M_SQRT1_2;
    return x / (1 + td_exp(x * td_fma(x * x, splat((elem)(slope * 0.044715)), splat((elem)slope))));
}

#ifdef TD_IS_FLOAT32

/* 2^x for x <= 0, flushed to 0 where it would be subnormal. */
TD_INLINE vector small_exp2(vector x) {
    static const float series[] = {0x1.5bd99ep-10F, 0x1.3ce8b6p-7F, 0x1.c6b6dap-5F,
                                   0x1.ebf9c2p-3F,  0x1.62e42ap-1F, 1};
    x = td_vmax(splat(-127), x);
    vector rounded = x + ROUNDER;
    return td_horner(x - (rounded - ROUNDER), series) * power_of_two(rounded);
}

/* `log_tail` here and below is a minimax fit to the base-2 logarithm of the distribution's tail, weighted by
 * the tail. Past the fitted range it falls on to -inf, so its argument needs no clamp. */
TD_INLINE vector erf_of(vector x) {
    static const float near_zero[] = {-0x1.26f5dep-11F, 0x1.42316cp-8F,  -0x1.b59f04p-6F,
                                      0x1.ce08e6p-4F,   -0x1.812672p-2F, 0x1.06eba2p-3F};
    static const float log_tail[] = {-0x1.b3171ep-10F, 0x1.5d50e4p-6F,  -0x1.05e230p-3F,
                                     -0x1.e371b2p-1F,  -0x1.9cb426p+0F, -0x1.f92cf0p-9F};
    vector size = td_vabs(x), inner = td_fma(size, td_horner(x * x, near_zero), size);
    return or_sign(td_select(size < 1, inner, 1 - small_exp2(td_horner(size, log_tail))), x);
}

TD_INLINE vector gelu_of(vector x) {
    static const float log_tail[] = {-0x1.538e1ap-21F, 0x1.d531d0p-17F, -0x1.314830p-14F,
                                     -0x1.968f74p-12F, 0x1.e1f9a2p-8F,  -0x1.af750ap-5F,
                                     -0x1.d62eaep-2F,  -0x1.26af16p+0F, -1};
    vector tail = small_exp2(td_horner(td_vabs(x), log_tail));
    return x * td_select(x < 0, tail, 1 - tail);
}

#else

TD_INLINE vector erf_of(vector x) { return library_erf(x); }
TD_INLINE vector gelu_of(vector x) { return x * (0.5 + 0.5 * library_erf(x * M_SQRT1_2)); }

#endif

/* The library leaves its vector code for every lane at or below the pole, so those are answered here. */
TD_INLINE vector logarithm(vector (*function)(vector), elem pole, vector x) {
    mask outside = x <= pole;
    if (!td_any(outside)) return function(x);
    vector y = function(td_select(outside, splat(1), x));
    return nan_where(x < pole, td_select(outside, splat(-INFINITE), y));
}

/* The same goes for a base that is negative or zero. */
TD_INLINE vector general_power(vector x, vector y) {
    if (!td_any(x <= 0)) return library_pow(x, y);
    mask zero = x == 0, fraction = nearest(y) != y, odd = ~fraction & (nearest(y / 2) != y / 2);
    vector of_zero = td_select(y > 0, splat(0), td_select(y < 0, splat(INFINITE), 1 + y));
    vector size = td_select(zero, of_zero, library_pow(td_select(zero, splat(1), td_vabs(x)), y));
    return nan_where(fraction & ((y != y) | (x > -INFINITE)) & (x < 0), or_sign(size, keep(odd, x)));
}

/* The commonest exponents are correctly rounded. That is decided lane by lane, so that no result depends on
 * its neighbours. */
TD_INLINE vector power_of(vector x, vector y) {
    mask square = y == 2, root = y == (elem)0.5, inverse = y == -1, same = y == 1;
    if (!td_any(~square)) return x * x;
    mask simple = square | root | inverse | same;
    if (!td_any(simple)) return general_power(x, y);
    vector z = td_select(square, x * x, x);
    if (td_any(inverse)) z = td_select(inverse, 1 / x, z);
    if (td_any(root)) z = td_select(root, td_select(x == -INFINITE, -x, square_root(x) + 0), z);
    return td_any(~simple) ? td_select(simple, z, general_power(x, y)) : z;
}

VECTOR_UNARY(exp, td_exp(a))
VECTOR_UNARY(expm1, or_sign(library_expm1(a), keep(a == 0, a)))
VECTOR_UNARY(log, logarithm(library_log, 0, a))
VECTOR_UNARY(log1p, logarithm(library_log1p, -1, a))
VECTOR_UNARY(sin, library_sin(a))
VECTOR_UNARY(cos, library_cos(a))
VECTOR_UNARY(tan, library_tan(a))
VECTOR_UNARY(tanh, tanh_of(a))
VECTOR_UNARY(erf, erf_of(a))
VECTOR_UNARY(sigmoid, sigmoid_of(a))
VECTOR_UNARY(silu, silu_of(a))
VECTOR_UNARY(gelu, gelu_of(a))
VECTOR_UNARY(gelu_tanh, gelu_tanh_of(a))
VECTOR_BINARY(pow, power_of(a, b))
VECTOR_BINARY(atan2, library_atan2(a, b))

const td_loop_table TD_NAME(math_loops) = {{
    [TD_FN_EXP] = {exp_loop, 3 * LIGHT},
    [TD_FN_EXPM1] = {expm1_loop, 6 * LIGHT},
    [TD_FN_LOG] = {log_loop, 6 * LIGHT},
    [TD_FN_LOG1P] = {log1p_loop, 6 * LIGHT},
    [TD_FN_SIN] = {sin_loop, 6 * LIGHT},
    [TD_FN_COS] = {cos_loop, 6 * LIGHT},
    [TD_FN_TAN] = {tan_loop, 8 * LIGHT},
    [TD_FN_TANH] = {tanh_loop, 3 * LIGHT},
    [TD_FN_ERF] = {erf_loop, 4 * LIGHT},
    [TD_FN_SIGMOID] = {sigmoid_loop, 4 * LIGHT},
    [TD_FN_SILU] = {silu_loop, 4 * LIGHT},
    [TD_FN_GELU] = {gelu_loop, 4 * LIGHT},
    [TD_FN_GELU_TANH] = {gelu_tanh_loop, 4 * LIGHT},
    [TD_FN_POW] = {pow_loop, 16 * LIGHT},
    [TD_FN_ATAN2] = {atan2_loop, 12 * LIGHT},
}};
