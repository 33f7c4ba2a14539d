/* The elementwise ops of one input. */
#include "engine/ops/elementwise/rows.h"

typedef struct {
    double alpha;
} leaky_relu_config;

static const td_key leaky_relu_keys[] = {
    {"alpha", TD_KEY_FLOAT, offsetof(leaky_relu_config, alpha), .fallback = 0.01,
     .doc = "The slope below zero."},
    {0},
};

static td_status use_leaky_relu(td_call *call, td_loop *loop) {
    TD_TRY(td_use_function(call, TD_FN_LEAKY_RELU, loop));
    loop->parameters[0] = ((const leaky_relu_config *)call->config)->alpha;
    return TD_OK;
}

typedef struct {
    int approximate;
} gelu_config;

static const td_key gelu_keys[] = {
    {"approximate", TD_KEY_CHOICE, offsetof(gelu_config, approximate),
     .choices = (const char *const[]){"none", "tanh", NULL},
     .doc = "`tanh` computes `x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2` instead."},
    {0},
};

static td_status use_gelu(td_call *call, td_loop *loop) {
    return td_use_function(
        call, ((const gelu_config *)call->config)->approximate ? TD_FN_GELU_TANH : TD_FN_GELU, loop);
}

typedef struct {
    td_dtype dtype;
} convert_config;

static const td_key convert_keys[] = {
    {"dtype", TD_KEY_DTYPE, offsetof(convert_config, dtype), TD_REQUIRED, .doc = "The dtype of the result."},
    {0},
};

static td_status use_conversion(td_call *call, td_loop *loop) {
    td_dtype to = ((const convert_config *)call->config)->dtype;
    *loop = td_convert_loop(call->outputs[0].dtype, to);
    call->outputs[0].dtype = to;
    return TD_OK;
}

#define UNARY_ROW(op, function, set, text)                                                                   \
    { op, text, TD_TAKES({"x"}), TD_GIVES("y"), set, .elementwise = td_use_variant, .variant = (function) }

const td_op td_unary_ops[] = {
    UNARY_ROW("neg", TD_FN_NEG, TD_SET_NUMERIC, "Negates each element. Integers wrap, unsigned ones too."),
    UNARY_ROW("abs", TD_FN_ABS, TD_SET_NUMERIC,
              "The magnitude of each element. A complex input gives the float dtype of its parts. The lowest "
              "value of a signed dtype wraps to itself."),
    UNARY_ROW("sign", TD_FN_SIGN, TD_SET_NUMERIC,
              "-1, 0 or 1 by the sign of each element; a NaN and a signed zero stay as they are. A complex "
              "element gives `x / abs(x)`, and 0 at 0."),
    UNARY_ROW("conj", TD_FN_CONJ, TD_SET_NUMERIC, "The complex conjugate. A real input is unchanged."),
    UNARY_ROW("real", TD_FN_REAL, TD_SET_NUMERIC,
              "The real part, in the float dtype of the parts. A real input is unchanged."),
    UNARY_ROW("imag", TD_FN_IMAG, TD_SET_NUMERIC,
              "The imaginary part, in the float dtype of the parts. A real input gives zeros."),
    UNARY_ROW("sqrt", TD_FN_SQRT, TD_SET_INEXACT,
              "The square root. It is correctly rounded for floats, and NaN for a negative one; a complex "
              "input gives the principal root."),
    UNARY_ROW("rsqrt", TD_FN_RSQRT, TD_SET_INEXACT, "`1 / sqrt(x)`."),
    UNARY_ROW("exp", TD_FN_EXP, TD_SET_INEXACT, "e to the power of each element."),
    UNARY_ROW("expm1", TD_FN_EXPM1, TD_SET_INEXACT, "`exp(x) - 1`, without the loss of digits near 0."),
    UNARY_ROW("log", TD_FN_LOG, TD_SET_INEXACT,
              "The natural logarithm: -inf at 0, NaN for a negative float, and the principal value for a "
              "complex input."),
    UNARY_ROW("log1p", TD_FN_LOG1P, TD_SET_INEXACT, "`log(1 + x)`, without the loss of digits near 0."),
    UNARY_ROW("log2", TD_FN_LOG2, TD_SET_INEXACT,
              "The logarithm to base 2, with the special values of `log`."),
    UNARY_ROW("log10", TD_FN_LOG10, TD_SET_INEXACT,
              "The logarithm to base 10, with the special values of `log`."),
    UNARY_ROW("sin", TD_FN_SIN, TD_SET_INEXACT, "The sine of an angle in radians."),
    UNARY_ROW("cos", TD_FN_COS, TD_SET_INEXACT, "The cosine of an angle in radians."),
    UNARY_ROW("tan", TD_FN_TAN, TD_SET_INEXACT, "The tangent of an angle in radians."),
    UNARY_ROW("asin", TD_FN_ASIN, TD_SET_INEXACT,
              "The inverse sine, from -pi/2 to pi/2. A float outside [-1, 1] gives NaN, and a complex input "
              "the principal value."),
    UNARY_ROW("acos", TD_FN_ACOS, TD_SET_INEXACT,
              "The inverse cosine, from 0 to pi. A float outside [-1, 1] gives NaN, and a complex input the "
              "principal value."),
    UNARY_ROW("atan", TD_FN_ATAN, TD_SET_INEXACT,
              "The inverse tangent, from -pi/2 to pi/2. A complex input gives the principal value."),
    UNARY_ROW("sinh", TD_FN_SINH, TD_SET_INEXACT, "The hyperbolic sine."),
    UNARY_ROW("cosh", TD_FN_COSH, TD_SET_INEXACT, "The hyperbolic cosine."),
    UNARY_ROW("tanh", TD_FN_TANH, TD_SET_INEXACT, "The hyperbolic tangent."),
    UNARY_ROW("asinh", TD_FN_ASINH, TD_SET_INEXACT,
              "The inverse hyperbolic sine. A complex input gives the principal value."),
    UNARY_ROW(
        "acosh", TD_FN_ACOSH, TD_SET_INEXACT,
        "The inverse hyperbolic cosine. A float below 1 gives NaN, and a complex input the principal value."),
    UNARY_ROW("atanh", TD_FN_ATANH, TD_SET_INEXACT,
              "The inverse hyperbolic tangent: infinite at -1 and 1, NaN for a float beyond them, and the "
              "principal value for a complex input."),
    UNARY_ROW("floor", TD_FN_FLOOR, TD_SET_FLOAT, "Rounds down to a whole number, in the same dtype."),
    UNARY_ROW("ceil", TD_FN_CEIL, TD_SET_FLOAT, "Rounds up to a whole number, in the same dtype."),
    UNARY_ROW("trunc", TD_FN_TRUNC, TD_SET_FLOAT, "Rounds toward zero to a whole number, in the same dtype."),
    UNARY_ROW("round", TD_FN_ROUND, TD_SET_INEXACT,
              "Rounds to the nearest whole number, in the same dtype. A tie goes to the even one. The parts "
              "of a complex number are rounded separately."),
    UNARY_ROW("erf", TD_FN_ERF, TD_SET_FLOAT, "The error function."),
    UNARY_ROW("erfc", TD_FN_ERFC, TD_SET_FLOAT, "`1 - erf(x)`, without the loss of digits for a large `x`."),
    UNARY_ROW("erfinv", TD_FN_ERFINV, TD_SET_FLOAT,
              "The inverse of `erf`: infinite at -1 and 1, and NaN beyond them."),
    UNARY_ROW("lgamma", TD_FN_LGAMMA, TD_SET_FLOAT,
              "The natural logarithm of the magnitude of the gamma function. It is +inf at 0, at the "
              "negative integers and at both infinities."),
    UNARY_ROW("sigmoid", TD_FN_SIGMOID, TD_SET_FLOAT, "The logistic function, `1 / (1 + exp(-x))`."),
    UNARY_ROW("silu", TD_FN_SILU, TD_SET_FLOAT, "`x * sigmoid(x)`, also called swish. At -inf it is NaN."),
    UNARY_ROW("relu", TD_FN_RELU, TD_SET_REAL,
              "Replaces each negative element with 0. A NaN passes through."),
    {.name = "leaky_relu",
     .doc = "`alpha * x` where `x` is negative, and `x` elsewhere.",
     .inputs = TD_TAKES({"x"}),
     .outputs = TD_GIVES("y"),
     .dtypes = TD_SET_FLOAT,
     .keys = leaky_relu_keys,
     .config_size = sizeof(leaky_relu_config),
     .elementwise = use_leaky_relu},
    {.name = "gelu",
     .doc =
         "The Gaussian error linear unit, `x * (1 + erf(x / sqrt(2))) / 2`. At -inf it is NaN. Its error is "
         "a few units in the last place of `x`, so the tiny results far below zero have few correct digits.",
     .inputs = TD_TAKES({"x"}),
     .outputs = TD_GIVES("y"),
     .dtypes = TD_SET_FLOAT,
     .keys = gelu_keys,
     .config_size = sizeof(gelu_config),
     .elementwise = use_gelu},
    UNARY_ROW("is_nan", TD_FN_IS_NAN, TD_SET_INEXACT,
              "A bool tensor, true where the element, or either part of it, is NaN."),
    UNARY_ROW("is_inf", TD_FN_IS_INF, TD_SET_INEXACT,
              "A bool tensor, true where the element, or either part of it, is infinite."),
    UNARY_ROW("is_finite", TD_FN_IS_FINITE, TD_SET_INEXACT,
              "A bool tensor, false where the element, or either part of it, is NaN or infinite."),
    UNARY_ROW("signbit", TD_FN_SIGNBIT, TD_SET_FLOAT,
              "A bool tensor, true where the sign bit is set: for negative numbers, -0 and some NaNs."),
    UNARY_ROW("not", TD_FN_NOT, TD_SET_BOOL | TD_SET_INT,
              "Negates a bool, and flips every bit of an integer."),
    {.name = "convert",
     .doc =
         "Changes the dtype. A float becomes an integer by dropping its fraction and stopping at the ends of "
         "the range, with 0 for NaN. Between integers the value wraps. A real dtype takes the real part of a "
         "complex number, and bool takes `x != 0`. A float result is the one nearest to the source.",
     .inputs = TD_TAKES({"x"}),
     .outputs = TD_GIVES("y"),
     .dtypes = TD_SET_ALL,
     .keys = convert_keys,
     .config_size = sizeof(convert_config),
     .elementwise = use_conversion},
    {0},
};
