/* The elementwise ops of two inputs. */
#include "engine/ops/elementwise/rows.h"

typedef struct {
    int direction;
} compare_config;

/* In the order of TD_FN_EQ to TD_FN_GE. */
static const char *const directions[] = {"eq", "ne", "lt", "le", "gt", "ge", NULL};

static const td_key compare_keys[] = {
    {"direction", TD_KEY_CHOICE, offsetof(compare_config, direction), TD_REQUIRED, .choices = directions,
     .doc = "The relation to test: `lt` is `a < b`, `ge` is `a >= b`, and so on."},
    {0},
};

static td_status use_comparison(td_call *call, td_loop *loop) {
    const int direction = ((const compare_config *)call->config)->direction;
    const td_function function = (td_function)(TD_FN_EQ + direction);
    const td_dtype dtype = call->outputs[0].dtype;
    if (function > TD_FN_NE && td_dtype_in(dtype, TD_SET_COMPLEX))
        return td_fail(call->error, TD_UNSUPPORTED_DTYPE,
                       "%s has no order, so direction must be eq or ne, not %s", td_dtype_text(dtype),
                       directions[direction]);
    return td_use_function(call, function, loop);
}

#define FUNCTION(function, set)                                                                              \
    .outputs = TD_GIVES("y"), .dtypes = (set), .elementwise = td_use_variant, .variant = (function)
#define BINARY_ROW(op, function, set, text)                                                                  \
    { op, text " The inputs broadcast.", TD_TAKES({"a"}, {"b"}), FUNCTION(function, set) }
#define BY_ZERO "integer division by zero: b holds a 0; convert to a float dtype to get "

const td_op td_binary_ops[] = {
    BINARY_ROW("add", TD_FN_ADD, TD_SET_NUMERIC, "`a + b`. Integers wrap."),
    BINARY_ROW("sub", TD_FN_SUB, TD_SET_NUMERIC, "`a - b`. Integers wrap."),
    BINARY_ROW("mul", TD_FN_MUL, TD_SET_NUMERIC, "`a * b`, element by element. Integers wrap."),
    {.name = "div",
     .doc = "`a / b`. An integer quotient is rounded toward zero, the lowest value divided by -1 wraps, and "
            "an integer divisor of 0 is `invalid_value`. The inputs broadcast.",
     .inputs = TD_TAKES({"a"}, {"b"}),
     FUNCTION(TD_FN_DIV, TD_SET_NUMERIC),
     .refusal = BY_ZERO "an infinity"},
    {.name = "pow",
     .doc = "`a` to the power `b`. Integers wrap, and a negative integer exponent is `invalid_value`. The "
            "inputs broadcast.",
     .inputs = TD_TAKES({"a"}, {"b"}),
     FUNCTION(TD_FN_POW, TD_SET_NUMERIC),
     .refusal = "b holds a negative exponent, which an integer cannot take; convert to a float dtype"},
    {.name = "rem",
     .doc = "The remainder of `a / b` with the quotient rounded toward zero, so it has the sign of `a`, like "
            "C's `fmod`. An integer divisor of 0 is `invalid_value`. The inputs broadcast.",
     .inputs = TD_TAKES({"a"}, {"b"}),
     FUNCTION(TD_FN_REM, TD_SET_REAL),
     .refusal = BY_ZERO "a NaN"},
    {.name = "floor_divide",
     .doc = "The exact quotient `a / b`, rounded down to a whole number, like Python's `//`. With an "
            "infinite input it is `a / b`. The lowest integer divided by -1 wraps, and an integer divisor of "
            "0 is `invalid_value`. The inputs broadcast.",
     .inputs = TD_TAKES({"a"}, {"b"}),
     FUNCTION(TD_FN_FLOOR_DIVIDE, TD_SET_REAL),
     .refusal = BY_ZERO "an infinity"},
    {.name = "remainder",
     .doc = "The remainder of `floor_divide`, so it has the sign of `b`, like Python's `%`. An integer "
            "divisor of 0 is `invalid_value`. The inputs broadcast.",
     .inputs = TD_TAKES({"a"}, {"b"}),
     FUNCTION(TD_FN_REMAINDER, TD_SET_REAL),
     .refusal = BY_ZERO "a NaN"},
    BINARY_ROW("maximum", TD_FN_MAXIMUM, TD_SET_REAL | TD_SET_BOOL,
               "The larger of `a` and `b`, or NaN if either is. +0 is larger than -0."),
    BINARY_ROW("minimum", TD_FN_MINIMUM, TD_SET_REAL | TD_SET_BOOL,
               "The smaller of `a` and `b`, or NaN if either is. -0 is smaller than +0."),
    BINARY_ROW("atan2", TD_FN_ATAN2, TD_SET_FLOAT,
               "The angle of the point with height `a` and abscissa `b`, from -pi to pi."),
    BINARY_ROW("hypot", TD_FN_HYPOT, TD_SET_FLOAT,
               "`sqrt(a^2 + b^2)`, without overflow or underflow on the way. An infinity wins over a NaN."),
    BINARY_ROW("logaddexp", TD_FN_LOGADDEXP, TD_SET_FLOAT,
               "`log(exp(a) + exp(b))`, without overflow or underflow on the way."),
    BINARY_ROW("copysign", TD_FN_COPYSIGN, TD_SET_FLOAT, "The magnitude of `a` with the sign bit of `b`."),
    BINARY_ROW("nextafter", TD_FN_NEXTAFTER, TD_SET_FLOAT,
               "The dtype's next value after `a` in the direction of `b`, or `b` if they are equal."),
    {.name = "complex",
     .doc = "Builds complex numbers from their parts: `complex64` from `float32`, and `complex128` from "
            "`float64`. The inputs broadcast.",
     .inputs = TD_TAKES({"re"}, {"im"}),
     FUNCTION(TD_FN_COMPLEX, TD_SET_FLOAT & ~TD_SET_HALF)},
    BINARY_ROW("and", TD_FN_AND, TD_SET_BOOL | TD_SET_INT,
               "The logical and of bools, or the bitwise and of integers."),
    BINARY_ROW("or", TD_FN_OR, TD_SET_BOOL | TD_SET_INT,
               "The logical or of bools, or the bitwise or of integers."),
    BINARY_ROW("xor", TD_FN_XOR, TD_SET_BOOL | TD_SET_INT,
               "The exclusive or of bools, or of each bit of integers."),
    BINARY_ROW("left_shift", TD_FN_LEFT_SHIFT, TD_SET_INT,
               "Moves the bits of `a` up by `b` places. A `b` that is negative, or at least the dtype's "
               "width, gives 0."),
    BINARY_ROW("right_shift", TD_FN_RIGHT_SHIFT, TD_SET_INT,
               "Moves the bits of `a` down by `b` places, keeping its sign. A `b` that is negative, or at "
               "least the dtype's width, gives 0, or -1 for a negative `a`."),
    {.name = "compare",
     .doc = "A bool tensor, true where the relation holds. With a NaN only `ne` holds. Complex inputs take "
            "only `eq` and `ne`. The inputs broadcast.",
     .inputs = TD_TAKES({"a"}, {"b"}),
     .outputs = TD_GIVES("y"),
     .dtypes = TD_SET_ALL,
     .keys = compare_keys,
     .config_size = sizeof(compare_config),
     .elementwise = use_comparison},
    {0},
};
