#include "tests/kernels/elementwise/accuracy.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/checked.h"
#include "base/half.h"
#include "tests/support/random.h"

enum { RUN = 4096 };

static long double rsqrt(long double x) { return 1 / sqrtl(x); }
static long double sigmoid(long double x) { return 1 / (1 + expl(-x)); }
static long double silu(long double x) { return x * sigmoid(x); }
static long double gelu(long double x) { return x * (erfcl(-x / sqrtl(2)) / 2); }
static long double gelu_tanh(long double x) {
    return x * ((1 + tanhl(sqrtl(2 / M_PIl) * (x + 0.044715L * x * x * x))) / 2);
}

/* Newton's method, from the side on which it cannot overshoot. Near 1 it works on the logarithm of erfc. */
static long double erfinv(long double x) {
    const long double size = fabsl(x);
    if (!(size < 1)) return size == 1 ? x * INFINITY : NAN;
    long double y = size < 0.5 ? 0 : sqrtl(-logl(1 - size)), step;
    do {
        const long double slope = M_2_SQRTPIl * expl(-y * y), tail = size < 0.5 ? 0 : erfcl(y);
        step = (size < 0.5 ? size - erfl(y) : logl(tail / (1 - size)) * tail) / slope;
        y += step;
    } while (fabsl(step) > 0x1p-36L * y);
    return copysignl(y, x);
}

static long double logaddexp(long double a, long double b) {
    if (a == b) return a + M_LN2l;
    return fmaxl(a, b) + log1pl(expl(-fabsl(a - b)));
}

/* The reference is itself rounded, so a correctly rounded result can seem a little over half a unit off. */
const measured_function measured_functions[] = {
    {"sqrt", TD_FN_SQRT, sqrtl, .limit = 0.501},
    {"rsqrt", TD_FN_RSQRT, rsqrt, .limit = ULP_LIMIT},
    {"exp", TD_FN_EXP, expl, .limit = ULP_LIMIT},
    {"expm1", TD_FN_EXPM1, expm1l, .limit = ULP_LIMIT},
    {"log", TD_FN_LOG, logl, .limit = ULP_LIMIT},
    {"log1p", TD_FN_LOG1P, log1pl, .limit = ULP_LIMIT},
    {"sin", TD_FN_SIN, sinl, .limit = ULP_LIMIT},
    {"cos", TD_FN_COS, cosl, .limit = ULP_LIMIT},
    {"tan", TD_FN_TAN, tanl, .limit = ULP_LIMIT},
    {"tanh", TD_FN_TANH, tanhl, .limit = ULP_LIMIT},
    {"erf", TD_FN_ERF, erfl, .limit = ULP_LIMIT},
    {"log2", TD_FN_LOG2, log2l, .limit = ULP_LIMIT},
    {"log10", TD_FN_LOG10, log10l, .limit = ULP_LIMIT},
    {"asin", TD_FN_ASIN, asinl, .limit = ULP_LIMIT},
    {"acos", TD_FN_ACOS, acosl, .limit = ULP_LIMIT},
    {"atan", TD_FN_ATAN, atanl, .limit = ULP_LIMIT},
    {"sinh", TD_FN_SINH, sinhl, .limit = ULP_LIMIT},
    {"cosh", TD_FN_COSH, coshl, .limit = ULP_LIMIT},
    {"asinh", TD_FN_ASINH, asinhl, .limit = ULP_LIMIT},
    {"acosh", TD_FN_ACOSH, acoshl, .limit = ULP_LIMIT},
    {"atanh", TD_FN_ATANH, atanhl, .limit = ULP_LIMIT},
    {"erfc", TD_FN_ERFC, erfcl, .limit = ULP_LIMIT},
    {"erfinv", TD_FN_ERFINV, erfinv, .limit = ULP_LIMIT},
    {"lgamma", TD_FN_LGAMMA, lgammal, .limit = ULP_LIMIT},
    {"sigmoid", TD_FN_SIGMOID, sigmoid, .limit = ULP_LIMIT},
    {"silu", TD_FN_SILU, silu, .limit = ULP_LIMIT},
    {"gelu", TD_FN_GELU, gelu, .limit = ULP_LIMIT},
    {"gelu_tanh", TD_FN_GELU_TANH, gelu_tanh, .limit = ULP_LIMIT},
    {"pow", TD_FN_POW, .binary = powl, .limit = ULP_LIMIT},
    {"atan2", TD_FN_ATAN2, .binary = atan2l, .limit = ULP_LIMIT},
    {"hypot", TD_FN_HYPOT, .binary = hypotl, .limit = ULP_LIMIT},
    {"logaddexp", TD_FN_LOGADDEXP, .binary = logaddexp, .limit = ULP_LIMIT},
    {"rem", TD_FN_REM, .binary = fmodl, .limit = 0},
    {0},
};

static void evaluate(td_function function, td_dtype dtype, td_isa isa, const void *x, const void *y,
                     void *result) {
    td_isa_active = isa;
    td_function_loop(function, dtype).fn(RUN, (const void *[]){x, y}, result, NULL);
}

/* gelu cancels below zero, and is held to the last place of its input. */
static bool is_held_to_input(td_function function) {
    return function == TD_FN_GELU || function == TD_FN_GELU_TANH;
}

/* logaddexp adds a logarithm to its larger input. Where they cancel, it is held to the last place of that
 * term, and may miss the sign of a tiny result. */
static long double least_size(td_function function, double x, double y, long double exact) {
    if (function == TD_FN_LOGADDEXP) return isinf(fmax(x, y)) ? 0 : exact - fmax(x, y);
    return is_held_to_input(function) ? fabs(x) : 0;
}

static double error_of(td_function function, td_dtype dtype, double x, double y, long double result,
                       long double exact) {
    if (isnan(result) || isnan(exact)) return isnan(result) && isnan(exact) ? 0 : INFINITY;
    const bool has_sign = function != TD_FN_LOGADDEXP || exact == 0;
    if (has_sign && result == 0 && !signbit(result) != !signbit(exact)) return INFINITY;
    const bool single = dtype == TD_FLOAT32;
    const long double overflow = single ? 0x1p128L : 0x1p1024L; /* where an infinity stands */
    result = fmaxl(-overflow, fminl(overflow, result));
    exact = fmaxl(-overflow, fminl(overflow, exact));
    long double size = fmaxl(fabsl(exact), least_size(function, x, y, exact));
    size = fmaxl(single ? FLT_MIN : DBL_MIN, fminl(single ? FLT_MAX : DBL_MAX, size));
    return (double)ldexpl(fabsl(result - exact), (single ? 23 : 52) - ilogbl(size));
}

static void note(worst_case *worst, double ulps, double x, double y) {
    if (ulps > worst->ulps) *worst = (worst_case){ulps, x, y};
}

static const double magnitudes[] = {0,
                                    0x1p-1074,
                                    0x1p-149,
                                    DBL_MIN,
                                    FLT_MIN,
                                    0.5,
                                    1,
                                    1.5,
                                    2,
                                    3,
                                    4,
                                    M_PI,
                                    0x1p23 + 1,
                                    0x1p52 + 1,
                                    88.72283,
                                    103.972,
                                    709.782712893384,
                                    745.1332191019411,
                                    FLT_MAX,
                                    DBL_MAX,
                                    INFINITY,
                                    NAN};
enum { SPECIAL_COUNT = 2 * TD_COUNT_OF(magnitudes) };

static double special(int64_t i) { return (i % 2 ? -1 : 1) * magnitudes[i % SPECIAL_COUNT / 2]; }

static double draw(uint64_t *seed, td_dtype dtype) {
    const double unit = random_between(seed, -1, 1);
    switch (random_below(seed, 8)) {
    case 0: { /* any bits */
        uint64_t bits = random_bits(seed);
        double x;
        memcpy(&x, &bits, sizeof x);
        x = dtype == TD_FLOAT32 ? td_bits_float((uint32_t)bits) : x;
        return isnan(x) ? NAN : x; /* pow treats a signalling NaN differently */
    }
    case 1: return unit * (dtype == TD_FLOAT32 ? 120 : 800); /* the range of exp */
    case 2: return round(unit * 40) / 2;
    case 3:
        return special(random_below(seed, SPECIAL_COUNT)) * (1 + ldexp(unit, -(int)random_below(seed, 50)));
    case 4: return ldexp(unit, (int)random_below(seed, 80) - 55);
    default: return ldexp(unit, (int)random_below(seed, 6) - 1);
    }
}

typedef union {
    float float32[RUN];
    double float64[RUN];
} run;

static void put(run *values, td_dtype dtype, int i, double x) {
    if (dtype == TD_FLOAT32)
        values->float32[i] = (float)x;
    else
        values->float64[i] = x;
}

static double get(const run *values, td_dtype dtype, int i) {
    return dtype == TD_FLOAT32 ? values->float32[i] : values->float64[i];
}

accuracy measure_sample(const measured_function *measured, td_dtype dtype, int64_t count) {
    const td_isa best = td_isa_detect();
    accuracy found = {0};
    uint64_t seed = measured->function;
    for (int64_t start = 0; start < count + SPECIAL_COUNT * SPECIAL_COUNT; start += RUN) {
        run xs, ys, results[TD_COUNT_OF(found.at)];
        for (int i = 0; i < RUN; i++) {
            bool is_special = start + i < SPECIAL_COUNT * SPECIAL_COUNT;
            put(&xs, dtype, i, is_special ? special(start + i) : draw(&seed, dtype));
            put(&ys, dtype, i, is_special ? special((start + i) / SPECIAL_COUNT) : draw(&seed, dtype));
        }
        for (td_isa isa = 0; isa <= best; isa++)
            evaluate(measured->function, dtype, isa, &xs, &ys, &results[isa]);
        for (int i = 0; i < RUN; i++) {
            const double x = get(&xs, dtype, i), y = measured->binary ? get(&ys, dtype, i) : 0;
            const long double exact = measured->binary ? measured->binary(x, y) : measured->unary(x);
            for (td_isa isa = 0; isa <= best; isa++)
                note(&found.at[isa],
                     error_of(measured->function, dtype, x, y, get(&results[isa], dtype, i), exact), x, y);
        }
    }
    return found;
}

/* The error of each result as error_of gives it, in a form that the compiler vectorizes. Whether any is past
 * `bound`. */
#ifdef __x86_64__
__attribute__((target_clones("avx2", "default")))
#endif
static bool
float32_errors(const double *held_to, const float *results, const double *exacts, double bound,
               double *errors) {
    int64_t past = 0;
    for (int i = 0; i < RUN; i++) {
        const double result = results[i], exact = exacts[i];
        const double a = fabs(result) > 0x1p128 ? copysign(0x1p128, result) : result;
        const double b = fabs(exact) > 0x1p128 ? copysign(0x1p128, exact) : exact;
        union {
            double value;
            uint64_t bits;
        } size = {fabs(held_to[i]) > fabs(b) ? fabs(held_to[i]) : fabs(b)};
        size.value = size.value < FLT_MAX ? size.value : FLT_MAX;
        size.value = size.value > FLT_MIN ? size.value : FLT_MIN;
        size.bits = ((UINT64_C(2) * 1023 + 23) << 52) - (size.bits >> 52 << 52); /* 1 / ULP */
        double error = fabs(a - b) * size.value;
        error = (a == 0) & (copysign(1, a) != copysign(1, b)) ? INFINITY : error;
        error = error == error ? error : (a != a) & (b != b) ? 0 : INFINITY;
        errors[i] = error;
        past |= error > bound ? -1 : 0;
    }
    return past;
}

accuracy measure_float32_runs(const measured_function *measured, int64_t step) {
    const td_function function = measured->function;
    const td_isa best = td_isa_detect();
    accuracy found = {0};
    for (int64_t start = 0; start < INT64_C(1) << 32; start += step * RUN) {
        float xs[RUN], results[RUN];
        double wide[RUN], exacts[RUN], errors[RUN];
        for (int i = 0; i < RUN; i++) wide[i] = xs[i] = td_bits_float((uint32_t)start + (uint32_t)i);
        evaluate(function, TD_FLOAT64, best, wide, NULL, exacts);
        const int64_t probe = start / RUN % RUN;
        const bool trusted = error_of(function, TD_FLOAT64, wide[probe], 0, exacts[probe],
                                      measured->unary(wide[probe])) <= ULP_LIMIT;
        for (td_isa isa = 0; isa <= best; isa++) {
            if (!trusted) note(&found.at[isa], INFINITY, wide[probe], 0);
            evaluate(function, TD_FLOAT32, isa, xs, NULL, results);
            if (float32_errors(is_held_to_input(function) ? wide : exacts, results, exacts,
                               found.at[isa].ulps, errors))
                for (int i = 0; i < RUN; i++) note(&found.at[isa], errors[i], wide[i], 0);
        }
    }
    return found;
}
