/* Arithmetic, logic, comparisons and casts. */
#include <math.h>

#include "formats/onnx/import.h"
#include "formats/onnx/tensors.h"

enum { KEEPS_INTEGERS = 1 };

static bool is_integer(const td_symbol *x) { return td_dtype_in(x->dtype, TD_SET_INT); }

static void lower_unary(td_lowering *node) {
    const td_symbol *x = td_take(node, 0);
    const bool is_unchanged = td_row(node)->variant == KEEPS_INTEGERS && is_integer(x);
    td_give(node, 0, is_unchanged ? x : TD_APPLY(node, td_row(node)->op, x));
}

static void lower_erf(td_lowering *node) {
    const td_symbol *x = td_take(node, 0);
    td_give(node, 0,
            td_cast(node, TD_APPLY(node, "erf", is_integer(x) ? td_cast(node, x, TD_FLOAT64) : x), x->dtype));
}

static void lower_reciprocal(td_lowering *node) {
    const td_symbol *x = td_take(node, 0);
    td_give(node, 0, TD_APPLY(node, "div", td_number(node, x->dtype, 1), x));
}

static void lower_is_inf(td_lowering *node) {
    const td_symbol *x = td_take(node, 0);
    const bool up = td_int_attribute(node, "detect_positive", 1),
               down = td_int_attribute(node, "detect_negative", 1);
    const double sought = up ? INFINITY : down ? -INFINITY : NAN;
    td_give(node, 0,
            up && down ? TD_APPLY(node, "is_inf", x)
                       : td_compare(node, x, "eq", td_number(node, x->dtype, sought)));
}

/* Before opset 7, an attribute says where its axes line up with the first input's. */
static const td_symbol *second_input(td_lowering *node) {
    const td_symbol *b = td_take(node, 1);
    if (td_opset(node) >= 7 || !td_int_attribute(node, "broadcast", 0) || !td_has_attribute(node, "axis"))
        return b;
    const int rank = td_rank(node, td_take(node, 0));
    for (int axis = td_axis(node, td_int_attribute(node, "axis", 0), rank) + td_rank(node, b); axis < rank;
         axis++)
        b = td_unsqueeze(node, b, TD_INTS(-1));
    return b;
}

static void lower_binary(td_lowering *node) {
    td_give(node, 0, TD_APPLY(node, td_row(node)->op, td_take(node, 0), second_input(node)));
}

static void lower_comparison(td_lowering *node) {
    td_give(node, 0, td_compare(node, td_take(node, 0), td_row(node)->op, second_input(node)));
}

static void lower_mod(td_lowering *node) {
    const char *op = td_int_attribute(node, "fmod", 0) ? "rem" : "remainder";
    td_give(node, 0, TD_APPLY(node, op, td_take(node, 0), td_take(node, 1)));
}

static void lower_bit_shift(td_lowering *node) {
    td_require_attribute(node, "direction");
    const char *op =
        td_choice_attribute(node, "direction", TD_CHOICES("LEFT", "RIGHT")) ? "right_shift" : "left_shift";
    td_give(node, 0, TD_APPLY(node, op, td_take(node, 0), td_take(node, 1)));
}

/* A negative power is a fraction, and so 0, unless the base is 1 or -1. */
static const td_symbol *integer_power(td_lowering *node, const td_symbol *x, const td_symbol *y) {
    const td_symbol *zero = td_integer(node, 0), *one = td_integer(node, 1);
    const td_symbol *is_negative = td_compare(node, y, "lt", zero);
    const td_symbol *power =
        TD_APPLY(node, "pow", x, TD_APPLY(node, "select", is_negative, TD_APPLY(node, "and", y, one), y));
    const td_symbol *is_fraction =
        TD_APPLY(node, "and", is_negative, td_compare(node, TD_APPLY(node, "abs", x), "ne", one));
    return TD_APPLY(node, "select", is_fraction, zero, power);
}

/* The result has the dtype of the base, whatever that of the exponent. */
static void lower_pow(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *y = second_input(node);
    if (is_integer(x) && is_integer(y)) {
        td_give(node, 0,
                td_cast(node, integer_power(node, td_cast(node, x, TD_INT64), td_cast(node, y, TD_INT64)),
                        x->dtype));
        return;
    }
    td_dtype dtype = x->dtype;
    if (y->dtype != dtype && !(is_integer(y) && y->constant && !td_dtype_in(dtype, TD_SET_HALF)))
        dtype = TD_FLOAT64;
    if (y->dtype == TD_FLOAT32 && td_dtype_in(x->dtype, TD_SET_HALF)) dtype = TD_FLOAT32;
    td_give(node, 0,
            td_cast(node, TD_APPLY(node, "pow", td_cast(node, x, dtype), td_cast(node, y, dtype)), x->dtype));
}

static const td_symbol *combine_all(td_lowering *node, td_dtype dtype) {
    const td_symbol *total = td_cast(node, td_take(node, 0), dtype);
    for (int i = 1; i < td_input_count(node); i++)
        total = TD_APPLY(node, td_row(node)->op, total, td_cast(node, td_take(node, i), dtype));
    return total;
}

static void lower_variadic(td_lowering *node) {
    td_give(node, 0, combine_all(node, td_take(node, 0)->dtype));
}

static void lower_mean(td_lowering *node) {
    const td_dtype dtype = td_take(node, 0)->dtype, wide = td_widened(dtype);
    const td_symbol *count = td_number(node, wide, td_input_count(node));
    td_give(node, 0, td_cast(node, TD_APPLY(node, "div", combine_all(node, wide), count), dtype));
}

static void lower_where(td_lowering *node) {
    td_give(node, 0, TD_APPLY(node, "select", td_take(node, 0), td_take(node, 1), td_take(node, 2)));
}

static const td_symbol *clip_bound(td_lowering *node, int input, const char *attribute) {
    if (td_opset(node) >= 11) return td_take_optional(node, input);
    if (!td_has_attribute(node, attribute)) return NULL;
    return td_number(node, td_take(node, 0)->dtype, td_float_attribute(node, attribute, 0));
}

static void lower_clip(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *low = clip_bound(node, 1, "min"),
                    *high = clip_bound(node, 2, "max");
    if (low && high)
        x = TD_APPLY(node, "clamp", x, low, high);
    else if (low || high)
        x = TD_APPLY(node, low ? "maximum" : "minimum", x, low ?: high);
    td_give(node, 0, x);
}

/* A text label is its index, and stays so. */
static void lower_cast(td_lowering *node) {
    const td_symbol *x = td_take(node, 0);
    td_require_attribute(node, "to");
    const bool is_label = td_int_attribute(node, "to", 0) == TD_ELEMENT_STRING && x->dtype == TD_INT64 &&
                          node->import->model->classes.texts;
    td_give(node, 0, is_label ? x : td_cast(node, x, td_dtype_attribute(node, "to", TD_FLOAT32)));
}

static void lower_cast_like(td_lowering *node) {
    td_give(node, 0, td_cast(node, td_take(node, 0), td_take(node, 1)->dtype));
}

static void lower_bit_cast(td_lowering *node) {
    const td_symbol *x = td_take(node, 0);
    td_require_attribute(node, "to");
    const td_dtype to = td_dtype_attribute(node, "to", TD_FLOAT32);
    const td_symbol *bits =
        TD_EMIT(node, "bitcast", TD_OF(x->dtype == TD_BOOL ? td_cast(node, x, TD_UINT8) : x),
                td_with_int("dtype", to == TD_BOOL ? TD_UINT8 : to));
    td_give(node, 0, td_cast(node, bits, to));
}

const td_operator td_onnx_elementwise[] = {
    {"Abs", lower_unary, "abs"},
    {"Acos", lower_unary, "acos"},
    {"Acosh", lower_unary, "acosh"},
    {"Add", lower_binary, "add"},
    {"And", lower_binary, "and"},
    {"Asin", lower_unary, "asin"},
    {"Asinh", lower_unary, "asinh"},
    {"Atan", lower_unary, "atan"},
    {"Atanh", lower_unary, "atanh"},
    {"BitCast", lower_bit_cast, .note = "Complex dtypes are refused."},
    {"BitShift", lower_bit_shift},
    {"BitwiseAnd", lower_binary, "and"},
    {"BitwiseNot", lower_unary, "not"},
    {"BitwiseOr", lower_binary, "or"},
    {"BitwiseXor", lower_binary, "xor"},
    {"Cast", lower_cast},
    {"CastLike", lower_cast_like},
    {"Ceil", lower_unary, "ceil", KEEPS_INTEGERS},
    {"Clip", lower_clip},
    {"Cos", lower_unary, "cos"},
    {"Cosh", lower_unary, "cosh"},
    {"Div", lower_binary, "div"},
    {"Equal", lower_comparison, "eq"},
    {"Erf", lower_erf},
    {"Exp", lower_unary, "exp"},
    {"Floor", lower_unary, "floor", KEEPS_INTEGERS},
    {"Greater", lower_comparison, "gt"},
    {"GreaterOrEqual", lower_comparison, "ge"},
    {"IsInf", lower_is_inf},
    {"IsNaN", lower_unary, "is_nan"},
    {"Less", lower_comparison, "lt"},
    {"LessOrEqual", lower_comparison, "le"},
    {"Log", lower_unary, "log"},
    {"Max", lower_variadic, "maximum"},
    {"Mean", lower_mean, "add"},
    {"Min", lower_variadic, "minimum"},
    {"Mod", lower_mod},
    {"Mul", lower_binary, "mul"},
    {"Neg", lower_unary, "neg"},
    {"Not", lower_unary, "not"},
    {"Or", lower_binary, "or"},
    {"Pow", lower_pow},
    {"Reciprocal", lower_reciprocal},
    {"Round", lower_unary, "round", KEEPS_INTEGERS},
    {"Sign", lower_unary, "sign"},
    {"Sin", lower_unary, "sin"},
    {"Sinh", lower_unary, "sinh"},
    {"Sqrt", lower_unary, "sqrt"},
    {"Sub", lower_binary, "sub"},
    {"Sum", lower_variadic, "add"},
    {"Tan", lower_unary, "tan"},
    {"Where", lower_where},
    {"Xor", lower_binary, "xor"},
    {0},
};
