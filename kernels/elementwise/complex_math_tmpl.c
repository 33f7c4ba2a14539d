/* Complex roots, powers and transcendental functions. */
#include <complex.h>

#include "kernels/elementwise/complex_vector.h"
#include "kernels/elementwise/library_math.h"
#include "kernels/elementwise/vector_exp.h"

/* ---- One element at a time: the C library has the special values and branch cuts right ---- */

static inline elem from_parts(part re, part im) { return __builtin_complex(re, im); }

static elem exact_expm1(elem z) {
    part x = __real__ z, y = __imag__ z;
    if (!(LIBRARY_NAME(fabs)(x) < 1)) return LIBRARY_NAME(cexp)(z) - 1;
    part half_sine = LIBRARY_NAME(sin)(y / 2);
    return from_parts(LIBRARY_NAME(expm1)(x) * LIBRARY_NAME(cos)(y) - 2 * half_sine * half_sine,
                      LIBRARY_NAME(exp)(x) * LIBRARY_NAME(sin)(y));
}

static elem exact_log1p(elem z) {
    part x = __real__ z, y = __imag__ z;
    if (!(x * x + y * y < (part)0.25)) return LIBRARY_NAME(clog)(from_parts(1 + x, y));
    return from_parts(LIBRARY_NAME(log1p)(x * (2 + x) + y * y) / 2, LIBRARY_NAME(atan2)(y, 1 + x));
}

/* At infinity C gives the zero the sign of sin 2y, and the array API that of y. */
static elem exact_tanh(elem z) {
    const elem w = LIBRARY_NAME(ctanh)(z);
    return isinf(__real__ z) ? from_parts(__real__ w, LIBRARY_NAME(copysign)(0, __imag__ z)) : w;
}

static elem exact_pow(elem z, elem w) {
    if (w == 0) return 1;
    if (z == 0) return __real__ w > 0 ? 0 : from_parts(NAN, NAN);
    return LIBRARY_NAME(cpow)(z, w);
}

/* ---- Vector formulas, each for the lanes where it is accurate ---- */

/* Replaces the other lanes with what `exact` gives. */
static pair mend(pair y, vector_mask accurate, pair z, elem (*exact)(elem)) {
    for (int i = 0; i < LANES; i++) {
        if (accurate[i]) continue;
        elem value = exact(from_parts(z.re[i], z.im[i]));
        y.re[i] = __real__ value;
        y.im[i] = __imag__ value;
    }
    return y;
}

TD_INLINE pair mended(pair y, vector_mask accurate, pair z, elem (*exact)(elem)) {
    return td_any(~accurate) ? mend(y, accurate, z, exact) : y;
}

/* Neither e^x nor its square overflows, and the angle is finite. */
TD_INLINE vector_mask is_moderate(vector x, vector angle) {
    return (td_vabs(x) < 40) & (td_vabs(angle) < INFINITE);
}

/* The square of a magnitude, if it is far from both ends of the range. */
TD_INLINE vector_mask is_ordinary(vector square) {
    return (square > (part)0x1p-100) & (square < (part)0x1p100);
}
TD_INLINE vector norm(pair z) { return td_fma(z.re, z.re, z.im * z.im); }

TD_INLINE pair exp_of(pair z) {
    vector size = td_exp(z.re);
    vector_mask accurate = (z.re < BY_WIDTH(88, 709)) & (td_vabs(z.im) < INFINITE);
    return mended((pair){size * library_cos(z.im), size * library_sin(z.im)}, accurate, z,
                  LIBRARY_NAME(cexp));
}

TD_INLINE pair expm1_of(pair z) {
    vector half_sine = library_sin(z.im / 2);
    pair y = {library_expm1(z.re) * library_cos(z.im) - 2 * half_sine * half_sine + 0,
              td_exp(z.re) * library_sin(z.im)};
    return mended(y, is_moderate(z.re, z.im), z, exact_expm1);
}

/* Near the unit circle the logarithm needs |z|^2 - 1, which is taken without forming |z|^2. */
TD_INLINE vector log_magnitude(vector square, vector square_less_one) {
    vector_mask near = square > (part)0.5;
    return td_select(near, library_log1p(keep(near, square_less_one)), library_log(square)) / 2;
}

static pair log_of(pair z) {
    vector square = norm(z), x = td_vabs(z.re), y = td_vabs(z.im), large = td_vmax(x, y),
           small = td_vmin(x, y);
    pair w = {log_magnitude(square, td_fma(large - 1, large + 1, small * small)), library_atan2(z.im, z.re)};
    return mended(w, is_ordinary(square), z, LIBRARY_NAME(clog));
}

TD_INLINE pair divided(pair z, double by) { return (pair){z.re / (part)by, z.im / (part)by}; }

TD_INLINE pair log1p_of(pair z) {
    vector square = norm((pair){1 + z.re, z.im});
    pair w = {log_magnitude(square, td_fma(z.re, 2 + z.re, z.im * z.im)), library_atan2(z.im, 1 + z.re)};
    return mended(w, is_ordinary(square), z, exact_log1p);
}

TD_INLINE pair sqrt_of(pair z) {
    vector square = norm(z), large = square_root((square_root(square) + td_vabs(z.re)) / 2);
    vector small = td_vabs(z.im) / (2 * large);
    pair w = select_pair(z.re < 0, (pair){small, large}, (pair){large, small});
    return mended((pair){w.re, or_sign(w.im, z.im)}, is_ordinary(square), z, LIBRARY_NAME(csqrt));
}

typedef struct {
    vector sinh, cosh;
} hyperbolic;

TD_INLINE hyperbolic hyperbolic_of(vector x) {
    vector less_one = library_expm1(td_vabs(x)), e = less_one + 1;
    return (hyperbolic){or_sign((less_one + less_one / e) / 2, x), (e + 1 / e) / 2};
}

TD_INLINE pair sin_of(pair z) {
    hyperbolic h = hyperbolic_of(z.im);
    pair w = {library_sin(z.re) * h.cosh, library_cos(z.re) * h.sinh};
    return mended(w, is_moderate(z.im, z.re), z, LIBRARY_NAME(csin));
}

TD_INLINE pair cos_of(pair z) {
    hyperbolic h = hyperbolic_of(z.im);
    pair w = {library_cos(z.re) * h.cosh, -library_sin(z.re) * h.sinh};
    return mended(w, is_moderate(z.im, z.re), z, LIBRARY_NAME(ccos));
}

TD_INLINE pair sinh_of(pair z) {
    hyperbolic h = hyperbolic_of(z.re);
    pair w = {h.sinh * library_cos(z.im), h.cosh * library_sin(z.im)};
    return mended(w, is_moderate(z.re, z.im), z, LIBRARY_NAME(csinh));
}

TD_INLINE pair cosh_of(pair z) {
    hyperbolic h = hyperbolic_of(z.re);
    pair w = {h.cosh * library_cos(z.im), h.sinh * library_sin(z.im)};
    return mended(w, is_moderate(z.re, z.im), z, LIBRARY_NAME(ccosh));
}

TD_INLINE pair tanh_of(pair z) {
    hyperbolic h = hyperbolic_of(z.re);
    vector cosine = library_cos(z.im), scale = h.sinh * h.sinh + cosine * cosine;
    pair w = {h.sinh * h.cosh / scale, library_sin(z.im) * cosine / scale};
    return mended(w, is_moderate(z.re, z.im), z, exact_tanh);
}

TD_INLINE pair swapped(pair z) { return (pair){z.im, z.re}; }

enum { MAX_MULTIPLIED_EXPONENT = 100 };

/* By squaring, so that a small Gaussian integer's powers are exact. `n` is whole and not negative. */
static pair whole_power(pair z, vector n) {
    pair power = {splat(1), splat(0)};
    for (vector_mask started = {0}; td_any(n > 0); z = product(z, z)) {
        vector half = nearest(n / 2 - (part)0.25);
        vector_mask odd = n != 2 * half;
        power = select_pair(odd, select_pair(started, product(power, z), z), power);
        started |= odd;
        n = half;
    }
    return power;
}

static pair power_of(pair z, pair w) {
    vector_mask zero = (z.re == 0) & (z.im == 0);
    vector_mask whole = (w.im == 0) & (nearest(w.re) == w.re) & (td_vabs(w.re) < MAX_MULTIPLIED_EXPONENT);
    pair y = whole_power(z, keep(whole, td_vabs(w.re)));
    if (td_any(w.re < 0)) y = select_pair(w.re < 0, quotient((pair){splat(1), splat(0)}, y), y);
    if (td_any(~whole)) y = select_pair(whole, y, exp_of(product(w, log_of(z))));
    vector_mask accurate = ~zero & (whole | ((norm(z) < INFINITE) & (norm(w) < INFINITE)));
    for (int i = 0; td_any(~accurate) && i < LANES; i++) {
        if (accurate[i]) continue;
        elem value = exact_pow(from_parts(z.re[i], z.im[i]), from_parts(w.re[i], w.im[i]));
        y.re[i] = __real__ value;
        y.im[i] = __imag__ value;
    }
    return y;
}

PAIR_UNARY(sqrt, store_pair, sqrt_of(a))
PAIR_UNARY(rsqrt, store_pair, quotient((pair){splat(1), splat(0)}, sqrt_of(a)))
PAIR_UNARY(exp, store_pair, exp_of(a))
PAIR_UNARY(expm1, store_pair, expm1_of(a))
PAIR_UNARY(log, store_pair, log_of(a))
PAIR_UNARY(log1p, store_pair, log1p_of(a))
PAIR_UNARY(log2, store_pair, divided(log_of(a), M_LN2))
PAIR_UNARY(log10, store_pair, divided(log_of(a), M_LN10))
PAIR_UNARY(sin, store_pair, sin_of(a))
PAIR_UNARY(cos, store_pair, cos_of(a))
PAIR_UNARY(tan, store_pair, swapped(tanh_of(swapped(a))))
PAIR_UNARY(sinh, store_pair, sinh_of(a))
PAIR_UNARY(cosh, store_pair, cosh_of(a))
PAIR_UNARY(tanh, store_pair, tanh_of(a))
PAIR_BINARY(pow, power_of(a, b))
CALLS(asin, LIBRARY_NAME(casin))
CALLS(acos, LIBRARY_NAME(cacos))
CALLS(atan, LIBRARY_NAME(catan))
CALLS(asinh, LIBRARY_NAME(casinh))
CALLS(acosh, LIBRARY_NAME(cacosh))
CALLS(atanh, LIBRARY_NAME(catanh))

const td_loop_table TD_NAME(math_loops) = {{
    [TD_FN_SQRT] = {sqrt_loop, 4 * LIGHT},  [TD_FN_RSQRT] = {rsqrt_loop, 6 * LIGHT},
    [TD_FN_EXP] = {exp_loop, 8 * LIGHT},    [TD_FN_EXPM1] = {expm1_loop, 12 * LIGHT},
    [TD_FN_LOG] = {log_loop, 12 * LIGHT},   [TD_FN_LOG1P] = {log1p_loop, 12 * LIGHT},
    [TD_FN_LOG2] = {log2_loop, 12 * LIGHT}, [TD_FN_LOG10] = {log10_loop, 12 * LIGHT},
    [TD_FN_SIN] = {sin_loop, 12 * LIGHT},   [TD_FN_COS] = {cos_loop, 12 * LIGHT},
    [TD_FN_TAN] = {tan_loop, 12 * LIGHT},   [TD_FN_SINH] = {sinh_loop, 12 * LIGHT},
    [TD_FN_COSH] = {cosh_loop, 12 * LIGHT}, [TD_FN_TANH] = {tanh_loop, 12 * LIGHT},
    [TD_FN_ASIN] = {asin_loop, 60},         [TD_FN_ACOS] = {acos_loop, 60},
    [TD_FN_ATAN] = {atan_loop, 60},         [TD_FN_ASINH] = {asinh_loop, 60},
    [TD_FN_ACOSH] = {acosh_loop, 60},       [TD_FN_ATANH] = {atanh_loop, 60},
    [TD_FN_POW] = {pow_loop, 24 * LIGHT},
}};
