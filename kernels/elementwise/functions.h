/* The elementwise functions, and the inner loop that computes each in each dtype. */
#pragma once

#include "kernels/elementwise/program.h"

typedef enum {
    TD_FN_NEG,
    TD_FN_ABS,
    TD_FN_SIGN,
    TD_FN_CONJ,
    TD_FN_REAL,
    TD_FN_IMAG,
    TD_FN_SQRT,
    TD_FN_RSQRT,
    TD_FN_EXP,
    TD_FN_EXPM1,
    TD_FN_LOG,
    TD_FN_LOG1P,
    TD_FN_LOG2,
    TD_FN_LOG10,
    TD_FN_SIN,
    TD_FN_COS,
    TD_FN_TAN,
    TD_FN_ASIN,
    TD_FN_ACOS,
    TD_FN_ATAN,
    TD_FN_SINH,
    TD_FN_COSH,
    TD_FN_TANH,
    TD_FN_ASINH,
    TD_FN_ACOSH,
    TD_FN_ATANH,
    TD_FN_FLOOR,
    TD_FN_CEIL,
    TD_FN_TRUNC,
    TD_FN_ROUND,
    TD_FN_ERF,
    TD_FN_ERFC,
    TD_FN_ERFINV,
    TD_FN_LGAMMA,
    TD_FN_SIGMOID,
    TD_FN_SILU,
    TD_FN_RELU,
    TD_FN_LEAKY_RELU, /* the loop's first parameter is the slope */
    TD_FN_GELU,
    TD_FN_GELU_TANH,
    TD_FN_IS_NAN,
    TD_FN_IS_INF,
    TD_FN_IS_FINITE,
    TD_FN_SIGNBIT,
    TD_FN_NOT,

    TD_FN_ADD,
    TD_FN_SUB,
    TD_FN_MUL,
    TD_FN_DIV,
    TD_FN_POW,
    TD_FN_REM,
    TD_FN_FLOOR_DIVIDE,
    TD_FN_REMAINDER,
    TD_FN_MAXIMUM,
    TD_FN_MINIMUM,
    TD_FN_ATAN2,
    TD_FN_HYPOT,
    TD_FN_LOGADDEXP,
    TD_FN_COPYSIGN,
    TD_FN_NEXTAFTER,
    TD_FN_COMPLEX,
    TD_FN_AND,
    TD_FN_OR,
    TD_FN_XOR,
    TD_FN_LEFT_SHIFT,
    TD_FN_RIGHT_SHIFT,
    TD_FN_EQ,
    TD_FN_NE,
    TD_FN_LT,
    TD_FN_LE,
    TD_FN_GT,
    TD_FN_GE,

    TD_FN_SELECT,
    TD_FN_CLAMP,
    TD_FN_COUNT
} td_function;

static inline int td_function_arity(td_function function) {
    return function < TD_FN_ADD ? 1 : function < TD_FN_SELECT ? 2 : 3;
}

/* The dtype of the result for values of this dtype. */
td_dtype td_function_dtype(td_function function, td_dtype dtype);

/* Its `fn` is NULL if the function is not defined on the dtype. */
td_loop td_function_loop(td_function function, td_dtype dtype);

/* Any dtype to any other, for a step whose operand has dtype `from` and whose own dtype is `to`. */
td_loop td_convert_loop(td_dtype from, td_dtype to);

/* The conversions that take one loop, which are all that the iterator is asked to make: any dtype to bool,
 * between float32 and the half types, and between a complex dtype and that of its parts. */
td_loop_fn *td_direct_conversion(td_dtype from, td_dtype to);

/* What the templates export. */
typedef struct {
    td_loop_fn *fn;
    float nanoseconds; /* per element */
    td_loop_fn *streaming_fn, *scalar_fns[2];
} td_loop_entry;

typedef struct {
    td_loop_entry of[TD_FN_COUNT];
} td_loop_table;

typedef struct {
    td_loop_fn *to[TD_DTYPE_COUNT];
    td_loop_fn *to_odd_float32; /* a float32 that narrows to a half type as the source itself would */
} td_conversion_table;
