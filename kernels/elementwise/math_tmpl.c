/* The transcendental functions and the activations. docs/accuracy.md has their measured errors, and the
 * command to run after any change here. */
#include "kernels/elementwise/batch.h"
#include "kernels/elementwise/library_math.h"
#include "kernels/elementwise/power.h"
#include "kernels/elementwise/vector_exp.h"

#define ROUNDER BY_WIDTH(TD_ROUNDER_F32, TD_ROUNDER_F64)

/* Up to this size of x, e^x and x e^x are normal numbers. */
#define MODERATE BY_WIDTH(80.0F, 700.0)

TD_INLINE bool is_moderate(batch x) {
    vector largest = splat(0);
    FOR_BATCH largest = td_vmax(td_vabs(x.v[k]), largest);
    return __builtin_expect(!td_any(largest > MODERATE), 1);
}

/* td_exp_in_range, stage by stage. */
TD_INLINE batch moderate_exp(batch x) {
    const batch rounded = EACH(td_exp_split(x.v[k])), rest = EACH(td_exp_rest(x.v[k], rounded.v[k]));
    const batch mantissa = POLYNOMIAL(rest, BY_WIDTH(td_exp_series_f32, td_exp_series_f64));
    return EACH(mantissa.v[k] * td_power_of_two(rounded.v[k]));
}

static __attribute__((noinline)) vector any_exp(vector x) { return td_exp(x); }

TD_INLINE batch exp_of(batch x) { return is_moderate(x) ? moderate_exp(x) : EACH(any_exp(x.v[k])); }

/* With x = n ln 2 / 2 + h and s = 2^n, the first term's tanh is (s - 1) / (s + 1), and the addition theorem
 * joins it to that of the small h. For n = 0 this is the polynomial itself, so nothing cancels. */
TD_INLINE batch tanh_of(batch x) {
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
    x = EACH(td_vmin(splat(saturated), td_vmax(splat(-saturated), x.v[k])));
    const batch rounded = EACH(td_fma(x.v[k], splat((elem)(2 / M_LN2)), splat(ROUNDER)));
    const batch h = EACH(td_fma(rounded.v[k] - ROUNDER, splat((elem)(-M_LN2 / 2)), x.v[k]));
    const batch slope = POLYNOMIAL(EACH(h.v[k] * h.v[k]), series);
    FOR_BATCH {
        vector t = h.v[k] * slope.v[k], s = td_power_of_two(rounded.v[k]), above = 1 + s, below = 1 - s;
        x.v[k] = td_fma(above, t, -below) / td_fma(-below, t, above);
    }
    return x;
}

/* factor * sigmoid(x), given e = e^-|x|. */
TD_INLINE vector times_sigmoid(vector factor, vector x, vector e) {
    return factor * td_select(x < 0, e, splat(1)) / (1 + e);
}

TD_INLINE batch sigmoid_of(batch x) {
    const batch e = exp_of(EACH(-td_vabs(x.v[k])));
    return EACH(times_sigmoid(splat(1), x.v[k], e.v[k]));
}

/* Far to the left e^x is subnormal, and has lost bits that x e^x still needs. There the exponent is raised by
 * 37, whose exponential both floats hold almost exactly. */
static __attribute__((noinline)) vector any_silu(vector x) {
    vector_mask far = x < -MODERATE;
    vector y = times_sigmoid(x, x, td_exp(keep(far, splat(37)) - td_vabs(x)));
    return y * td_select(far, splat((elem)0x1.898471fca6055p-54), splat(1));
}

TD_INLINE batch silu_of(batch x) {
    if (!is_moderate(x)) return EACH(any_silu(x.v[k]));
    const batch e = moderate_exp(EACH(-td_vabs(x.v[k])));
    return EACH(times_sigmoid(x.v[k], x.v[k], e.v[k]));
}

/* x (1 + tanh u) / 2 is x / (1 + e^-2u). */
TD_INLINE batch gelu_tanh_of(batch x) {
    const double slope = -2 * M_2_SQRTPI * M_SQRT1_2;
    const vector linear = splat((elem)slope), cubic = splat((elem)(slope * 0.044715));
    const batch e = exp_of(EACH(x.v[k] * td_fma(x.v[k] * x.v[k], cubic, linear)));
    return EACH(x.v[k] / (1 + e.v[k]));
}

#ifdef TD_IS_FLOAT32

/* 2^x for x <= 0, flushed to 0 where it would be subnormal. */
TD_INLINE batch small_exp2(batch x) {
    static const float series[] = {0x1.5bd99ep-10F, 0x1.3ce8b6p-7F, 0x1.c6b6dap-5F,
                                   0x1.ebf9c2p-3F,  0x1.62e42ap-1F, 1};
    x = EACH(td_vmax(splat(-127), x.v[k]));
    const batch rounded = EACH(x.v[k] + ROUNDER), rest = EACH(x.v[k] - (rounded.v[k] - ROUNDER));
    const batch mantissa = POLYNOMIAL(rest, series);
    return EACH(mantissa.v[k] * td_power_of_two(rounded.v[k]));
}

/* `log_tail` here and below is a minimax fit to the base-2 logarithm of the distribution's tail, weighted by
 * the tail. Past the fitted range it falls on to -inf, so its argument needs no clamp. */
TD_INLINE batch erf_of(batch x) {
    static const float near_zero[] = {-0x1.26f5dep-11F, 0x1.42316cp-8F,  -0x1.b59f04p-6F,
                                      0x1.ce08e6p-4F,   -0x1.812672p-2F, 0x1.06eba2p-3F};
    static const float log_tail[] = {-0x1.b3171ep-10F, 0x1.5d50e4p-6F,  -0x1.05e230p-3F,
                                     -0x1.e371b2p-1F,  -0x1.9cb426p+0F, -0x1.f92cf0p-9F};
    const batch size = EACH(td_vabs(x.v[k])), tail = small_exp2(POLYNOMIAL(size, log_tail));
    const batch excess = POLYNOMIAL(EACH(x.v[k] * x.v[k]), near_zero);
    const batch inner = EACH(td_fma(size.v[k], excess.v[k], size.v[k]));
    return EACH(or_sign(td_select(size.v[k] < 1, inner.v[k], 1 - tail.v[k]), x.v[k]));
}

TD_INLINE batch gelu_of(batch x) {
    static const float log_tail[] = {-0x1.538e1ap-21F, 0x1.d531d0p-17F, -0x1.314830p-14F,
                                     -0x1.968f74p-12F, 0x1.e1f9a2p-8F,  -0x1.af750ap-5F,
                                     -0x1.d62eaep-2F,  -0x1.26af16p+0F, -1};
    const batch tail = small_exp2(POLYNOMIAL(EACH(td_vabs(x.v[k])), log_tail));
    return EACH(x.v[k] * td_select(x.v[k] < 0, tail.v[k], 1 - tail.v[k]));
}

#else

TD_INLINE batch erf_of(batch x) { return EACH(library_erf(x.v[k])); }
TD_INLINE batch gelu_of(batch x) { return EACH(x.v[k] * (0.5 + 0.5 * library_erf(x.v[k] * M_SQRT1_2))); }

#endif

/* Programs take its floor to count digits, and only the scalar function is exact at the powers of ten. */
TD_INLINE vector decimal_log(vector x) {
    vector y = logarithm(library_log10, 0, x);
    const vector miss = td_vabs(y - nearest(y));
    const vector_mask is_close = (miss > 0) & (miss < td_vabs(y) * (4 / ALL_WHOLE));
    if (!td_any(is_close)) return y;
    for (int i = 0; i < LANES; i++)
        if (is_close[i]) y[i] = LIBRARY_NAME(log10)(x[i]);
    return y;
}

TWIN_LOOPS(pow) {
    const elem *as = operands[0], *bs = operands[1];
    int64_t i = 0;
    for (; i < count && are_squares(load_batch(bs + i)); i += BATCH_LANES) {
        const batch x = load_batch(as + i);
        FOR_BATCH put(streams, result + i + k * LANES, x.v[k] * x.v[k]);
    }
    for (; i < count; i += BATCH_LANES) {
        const batch z = power_of(load_batch(as + i), load_batch(bs + i));
        FOR_BATCH put(streams, result + i + k * LANES, z.v[k]);
    }
}

BATCH_UNARY(exp, exp_of)
BATCH_UNARY(tanh, tanh_of)
BATCH_UNARY(erf, erf_of)
BATCH_UNARY(sigmoid, sigmoid_of)
BATCH_UNARY(silu, silu_of)
BATCH_UNARY(gelu, gelu_of)
BATCH_UNARY(gelu_tanh, gelu_tanh_of)
SERIAL_UNARY(expm1, or_sign(library_expm1(a), keep(a == 0, a)))
SERIAL_UNARY(log, logarithm(library_log, 0, a))
SERIAL_UNARY(log1p, logarithm(library_log1p, -1, a))
SERIAL_UNARY(sin, library_sin(a))
SERIAL_UNARY(cos, library_cos(a))
SERIAL_UNARY(tan, library_tan(a))
RARE_UNARY(log2, logarithm(library_log2, 0, a))
RARE_UNARY(log10, decimal_log(a))
RARE_UNARY(asin, library_asin(a))
RARE_UNARY(acos, library_acos(a))
RARE_UNARY(atan, library_atan(a))
RARE_UNARY(sinh, library_sinh(a))
RARE_UNARY(cosh, library_cosh(a))
RARE_UNARY(asinh, library_asinh(a))
RARE_UNARY(acosh, library_acosh(a))
RARE_UNARY(atanh, library_atanh(a))
SERIAL_BINARY(atan2, library_atan2(a, b))

const td_loop_table TD_NAME(math_loops) = {{
    [TD_FN_EXP] = TWINS(exp, 3 * LIGHT),
    [TD_FN_EXPM1] = TWINS(expm1, 6 * LIGHT),
    [TD_FN_LOG] = TWINS(log, 6 * LIGHT),
    [TD_FN_LOG1P] = TWINS(log1p, 6 * LIGHT),
    [TD_FN_SIN] = TWINS(sin, 6 * LIGHT),
    [TD_FN_COS] = TWINS(cos, 6 * LIGHT),
    [TD_FN_TAN] = TWINS(tan, 8 * LIGHT),
    [TD_FN_TANH] = TWINS(tanh, 3 * LIGHT),
    [TD_FN_ERF] = TWINS(erf, 4 * LIGHT),
    [TD_FN_SIGMOID] = TWINS(sigmoid, 4 * LIGHT),
    [TD_FN_SILU] = TWINS(silu, 4 * LIGHT),
    [TD_FN_GELU] = TWINS(gelu, 4 * LIGHT),
    [TD_FN_GELU_TANH] = TWINS(gelu_tanh, 4 * LIGHT),
    [TD_FN_LOG2] = {log2_loop, 6 * LIGHT},
    [TD_FN_LOG10] = {log10_loop, 6 * LIGHT},
    [TD_FN_ASIN] = {asin_loop, 8 * LIGHT},
    [TD_FN_ACOS] = {acos_loop, 8 * LIGHT},
    [TD_FN_ATAN] = {atan_loop, 8 * LIGHT},
    [TD_FN_SINH] = {sinh_loop, 8 * LIGHT},
    [TD_FN_COSH] = {cosh_loop, 8 * LIGHT},
    [TD_FN_ASINH] = {asinh_loop, 8 * LIGHT},
    [TD_FN_ACOSH] = {acosh_loop, 8 * LIGHT},
    [TD_FN_ATANH] = {atanh_loop, 8 * LIGHT},
    [TD_FN_POW] = TWINS(pow, 16 * LIGHT),
    [TD_FN_ATAN2] = TWINS(atan2, 12 * LIGHT),
}};
