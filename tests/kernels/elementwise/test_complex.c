/* The complex functions against the C library's long double ones. */
#include <criterion/criterion.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "tests/kernels/elementwise/tensors.h"

TestSuite(complex_functions, .timeout = 300);

static exact_number reference(td_function function, exact_number z, exact_number w) {
    const long double x = creall(z), y = cimagl(z);
    switch (function) {
    case TD_FN_NEG: return -z;
    case TD_FN_ABS: return cabsl(z);
    case TD_FN_SIGN: return z == 0 ? 0 : z / cabsl(z);
    case TD_FN_CONJ: return conjl(z);
    case TD_FN_REAL: return x;
    case TD_FN_IMAG: return y;
    case TD_FN_SQRT: return csqrtl(z);
    case TD_FN_RSQRT: return 1 / csqrtl(z);
    case TD_FN_EXP: return cexpl(z);
    case TD_FN_EXPM1: return cabsl(z) < 1 ? 2 * cexpl(z / 2) * csinhl(z / 2) : cexpl(z) - 1;
    case TD_FN_LOG: return clogl(z);
    case TD_FN_LOG1P: return cabsl(z) < 0.5 ? 2 * catanhl(z / (2 + z)) : clogl(__builtin_complex(1 + x, y));
    case TD_FN_SIN: return csinl(z);
    case TD_FN_COS: return ccosl(z);
    case TD_FN_TAN: return ctanl(z);
    case TD_FN_LOG2: return clogl(z) / M_LN2l;
    case TD_FN_LOG10: return clogl(z) / M_LN10l;
    case TD_FN_ASIN: return casinl(z);
    case TD_FN_ACOS: return cacosl(z);
    case TD_FN_ATAN: return catanl(z);
    case TD_FN_SINH: return csinhl(z);
    case TD_FN_COSH: return ccoshl(z);
    case TD_FN_TANH: return ctanhl(z);
    case TD_FN_ASINH: return casinhl(z);
    case TD_FN_ACOSH: return cacoshl(z);
    case TD_FN_ATANH: return catanhl(z);
    case TD_FN_ROUND: return __builtin_complex(rintl(x), rintl(y));
    case TD_FN_IS_INF: return isinf(x) || isinf(y);
    case TD_FN_IS_NAN: return isnan(x) || isnan(y);
    case TD_FN_IS_FINITE: return isfinite(x) && isfinite(y);
    case TD_FN_ADD: return z + w;
    case TD_FN_SUB: return z - w;
    case TD_FN_MUL: return z * w;
    case TD_FN_DIV: return z / w;
    default: return w == 0 ? 1 : cpowl(z, w);
    }
}

static bool is_finite(exact_number z) { return isfinite(creall(z)) && isfinite(cimagl(z)); }
static bool is_ordinary(exact_number z) { return cabsl(z) > 1e-15 && cabsl(z) < 1e15; }

/* Products, quotients and powers follow their formulas, not C's Annex G, at the ends of the range. */
static bool is_specified(td_function function, exact_number z, exact_number w) {
    switch (function) {
    case TD_FN_MUL:
    case TD_FN_DIV: return is_ordinary(z) && is_ordinary(w);
    case TD_FN_POW: return is_ordinary(z) && cabsl(w) * (1 + cabsl(clogl(z))) < 30;
    case TD_FN_RSQRT: return is_finite(z) && z != 0;
    case TD_FN_SIGN: return is_finite(z);
    default: return true;
    }
}

/* Within 8 epsilons of the magnitude, and part by part where the result is not finite. */
static bool is_close(td_dtype part, exact_number got, exact_number exact, long double condition) {
    const long double epsilon = part == TD_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
    const long double least = part == TD_FLOAT32 ? FLT_MIN : DBL_MIN;
    const long double pairs[2][2] = {{creall(got), creall(exact)}, {cimagl(got), cimagl(exact)}};
    for (int i = 0; i < 2; i++) {
        const long double nearest = rounded_to(part, pairs[i][1]),
                          scale = fmaxl(least, is_finite(exact) ? cabsl(exact) : fabsl(nearest));
        if (isfinite(nearest) ? !(fabsl(pairs[i][0] - pairs[i][1]) <= 8 * epsilon * condition * scale)
                              : !is_same(pairs[i][0], nearest))
            return false;
    }
    return true;
}

static void check(td_function function, const td_view inputs[2]) {
    const td_dtype dtype = inputs[0].dtype;
    td_view output = new_tensor(td_function_dtype(function, dtype), 1, inputs[0].shape);
    cr_assert_eq(map_one(td_function_loop(function, dtype), td_function_arity(function), inputs, &output),
                 -1);
    for (int64_t i = 0; i < output.shape[0]; i++) {
        const exact_number z = element(&inputs[0], i), w = element(&inputs[1], i), got = element(&output, i);
        if (!is_specified(function, z, w)) continue;
        const exact_number exact = reference(function, z, w);
        const long double condition = function == TD_FN_POW ? 1 + cabsl(w * clogl(z)) : 1;
        if (is_close(td_dtype_part(dtype), got, exact, condition)) continue;
        cr_expect_fail(
            "function %d, %s, %s: (%Lg, %Lg), (%Lg, %Lg) gave (%.17Lg, %.17Lg), not (%.17Lg, %.17Lg)",
            function, td_dtype_text(dtype), td_isa_text(td_isa_active), creall(z), cimagl(z), creall(w),
            cimagl(w), creall(got), cimagl(got), creall(exact), cimagl(exact));
        break;
    }
    free(output.data);
}

Test(complex_functions, over_the_whole_plane_with_branch_cuts_and_special_values) {
    const int64_t count = 4001;
    uint64_t seed = 4;
    for (td_dtype dtype = TD_COMPLEX64; dtype <= TD_COMPLEX128; dtype++) {
        td_view inputs[] = {new_tensor(dtype, 1, &count), new_tensor(dtype, 1, &count)};
        fill_tensor(&inputs[0], &seed);
        fill_tensor(&inputs[1], &seed);
        FOR_EACH_ISA for (td_function function = TD_FN_NEG; function <= TD_FN_POW; function++) {
            if (function <= TD_FN_ATANH || function == TD_FN_ROUND || function >= TD_FN_ADD ||
                (function >= TD_FN_IS_NAN && function <= TD_FN_IS_FINITE))
                check(function, inputs);
        }
        free(inputs[0].data);
        free(inputs[1].data);
    }
}
