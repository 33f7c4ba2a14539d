/* NumPy's rules for dtypes, as ops, for graphs that are written before their dtypes are known. Each is an
 * alias of its input when nothing changes. */
#include <string.h>

#include "engine/ops/elementwise/rows.h"

typedef enum { KIND_BOOL, KIND_INT, KIND_FLOAT, KIND_COMPLEX } number_kind;

static number_kind kind_of(td_dtype dtype) {
    if (td_dtype_in(dtype, TD_SET_INEXACT))
        return td_dtype_in(dtype, TD_SET_COMPLEX) ? KIND_COMPLEX : KIND_FLOAT;
    return dtype == TD_BOOL ? KIND_BOOL : KIND_INT;
}

/* Whether NumPy calls the cast safe, as it does that of any integer to float64. */
static bool is_safe_cast(td_dtype from, td_dtype to) {
    if (from == to || from == TD_BOOL) return true;
    if (kind_of(to) < kind_of(from)) return false;
    const size_t from_size = td_element_size(td_dtype_part(from));
    const size_t to_size = td_element_size(td_dtype_part(to));
    if (kind_of(to) == KIND_INT)
        return to_size > from_size && (td_dtype_in(to, TD_SET_SIGNED) || td_dtype_in(from, TD_SET_UNSIGNED));
    return to_size > from_size || td_dtype_part(to) == from || td_dtype_part(to) == TD_FLOAT64;
}

static td_dtype common_dtype(td_dtype a, td_dtype b) {
    td_dtype dtype = TD_BOOL;
    while (!is_safe_cast(a, dtype) || !is_safe_cast(b, dtype)) dtype++;
    return is_safe_cast(a, b) ? b : is_safe_cast(b, a) ? a : dtype;
}

/* What a Python number of that kind makes of a dtype: it has a say in the kind, but not in the width. */
static td_dtype raised_to_kind(td_dtype dtype, number_kind kind) {
    static const td_dtype defaults[] = {TD_BOOL, TD_INT64, TD_FLOAT64, TD_COMPLEX128};
    if (kind <= kind_of(dtype)) return dtype;
    return kind_of(dtype) == KIND_FLOAT ? common_dtype(dtype, TD_COMPLEX64) : defaults[kind];
}

static bool is_literal(const td_call *call, int input) { return call->literal_inputs >> input & 1; }

static bool is_plain_number(const td_call *call, int input) {
    return is_literal(call, input) && call->inputs[input].rank == 0;
}

/* Everywhere in the protocol, numbers with no tensor beside them are float64. */
static td_dtype dtype_alone(const td_call *call, int input) {
    const td_dtype dtype = call->inputs[input].dtype;
    return is_literal(call, input) && kind_of(dtype) == KIND_INT ? TD_FLOAT64 : dtype;
}

static td_status convert_to(td_call *call, td_dtype dtype, td_loop *loop) {
    *loop = td_convert_loop(call->inputs[0].dtype, dtype);
    call->outputs[0].dtype = dtype;
    return TD_OK;
}

/* From int64 to the integer dtype in parameters[0], refusing what would wrap. */
static bool narrow_exactly(int64_t count, const void *const *operands, void *result,
                           const double *parameters) {
    const td_dtype dtype = (td_dtype)parameters[0];
    for (int64_t i = 0; i < count; i++) {
        const td_scalar number = td_scalar_load(TD_INT64, (const int64_t *)operands[0] + i);
        if (!td_scalar_store(number, dtype, (char *)result + (size_t)i * td_element_size(dtype)))
            return false;
    }
    return true;
}

static td_status convert_number(td_call *call, td_dtype dtype, td_loop *loop) {
    const td_dtype from = call->inputs[0].dtype;
    if (from == dtype || kind_of(from) != KIND_INT || kind_of(dtype) != KIND_INT)
        return convert_to(call, dtype, loop);
    if (from != TD_INT64)
        return td_fail(call->error, TD_DTYPE_MISMATCH, "x is a number that needs %s, beside %s",
                       td_dtype_text(from), td_dtype_text(dtype));
    *loop = (td_loop){narrow_exactly, {TD_INT64}, dtype, .parameters = {dtype}, .nanoseconds = 10};
    call->outputs[0].dtype = dtype;
    return TD_OK;
}

typedef struct {
    int kind;
    td_dtype dtype;
    bool weak, exact;
} promote_config;

static const td_key promote_keys[] = {
    {"kind", TD_KEY_CHOICE, offsetof(promote_config, kind),
     .choices = (const char *const[]){"bool", "int", "float", "complex", NULL},
     .doc = "Also promote with a Python number of this kind: `float` takes integers to float64 and leaves "
            "float32 alone."},
    {"dtype", TD_KEY_DTYPE, offsetof(promote_config, dtype), .fallback = TD_BOOL,
     .doc = "First promote each tensor with this dtype: `float16` gives what NumPy's `exp` computes in."},
    {"weak", TD_KEY_BOOL, offsetof(promote_config, weak), .doc = "Treat `x` as a Python number."},
    {"exact", TD_KEY_BOOL, offsetof(promote_config, exact),
     .doc = "Refuse `uint64` beside a signed dtype, which only float64 could hold, and not exactly."},
    {0},
};

static td_status use_promotion(td_call *call, td_loop *loop) {
    const promote_config *config = call->config;
    const int other = td_has_input(call, 1);
    td_dtype a = call->inputs[0].dtype, b = call->inputs[other].dtype;
    const bool a_is_weak = config->weak || is_plain_number(call, 0), b_is_weak = is_plain_number(call, other);
    if (call->widened_integers && a_is_weak != b_is_weak && kind_of(a_is_weak ? b : a) <= KIND_INT &&
        config->kind < KIND_FLOAT)
        return td_fail(call->error, TD_DTYPE_MISMATCH,
                       "a number that the graph computes from integer literals is float64, and stands beside "
                       "%s; give it a dtype",
                       td_dtype_text(a_is_weak ? b : a));
    if (is_literal(call, 0) && is_literal(call, other))
        a = dtype_alone(call, 0), b = dtype_alone(call, other);
    else if (a_is_weak)
        a = b = raised_to_kind(b, kind_of(a));
    else if (b_is_weak)
        a = b = raised_to_kind(a, kind_of(b));

    td_dtype dtype = common_dtype(common_dtype(a, config->dtype), common_dtype(b, config->dtype));
    if (config->exact && kind_of(a) == KIND_INT && kind_of(b) == KIND_INT && kind_of(dtype) != KIND_INT)
        return td_fail(call->error, TD_DTYPE_MISMATCH, "no dtype holds both %s and %s; convert one of them",
                       td_dtype_text(a), td_dtype_text(b));
    dtype = raised_to_kind(dtype, (number_kind)config->kind);
    return a_is_weak ? convert_number(call, dtype, loop) : convert_to(call, dtype, loop);
}

typedef struct {
    bool in_place;
} convert_like_config;

static const td_key convert_like_keys[] = {
    {"in_place", TD_KEY_BOOL, offsetof(convert_like_config, in_place),
     .doc = "Refuse what NumPy's `like += ...` refuses: another shape, or a cast to a lower kind."},
    {0},
};

static bool has_shape(const td_view *view, int rank, const int64_t *shape) {
    return view->rank == rank && (!rank || memcmp(view->shape, shape, (size_t)rank * sizeof *shape) == 0);
}

static td_status use_conversion_like(td_call *call, td_loop *loop) {
    const td_view *x = &call->inputs[0], *like = &call->inputs[1];
    if (!((const convert_like_config *)call->config)->in_place)
        return convert_to(call, dtype_alone(call, 1), loop);
    if (is_literal(call, 1)) return convert_to(call, x->dtype, loop); /* a number is replaced, not updated */
    if (kind_of(x->dtype) > kind_of(like->dtype) ||
        (td_dtype_in(x->dtype, TD_SET_SIGNED) && td_dtype_in(like->dtype, TD_SET_UNSIGNED)))
        return td_fail(call->error, TD_DTYPE_MISMATCH, "a result of dtype %s cannot go in place into %s",
                       td_dtype_text(x->dtype), td_dtype_text(like->dtype));
    if (!has_shape(x, like->rank, like->shape))
        return td_fail(call->error, TD_SHAPE_MISMATCH, "a result of shape %s cannot go in place into %s",
                       td_shape_text(x).text, td_shape_text(like).text);
    return convert_to(call, like->dtype, loop);
}

typedef struct {
    td_dtype dtype;
    td_ints shape;
} expect_config;

static const td_key expect_keys[] = {
    {"dtype", TD_KEY_DTYPE, offsetof(expect_config, dtype), TD_OPTIONAL,
     .doc = "The dtype that x must have."},
    {"shape", TD_KEY_COUNTS, offsetof(expect_config, shape), TD_OPTIONAL,
     .doc = "The shape that x must have."},
    {0},
};

static td_status use_expectation(td_call *call, td_loop *loop) {
    const expect_config *config = call->config;
    const td_view *x = &call->inputs[0];
    if (td_has_key(call, "dtype") && x->dtype != config->dtype)
        return td_fail(call->error, TD_DTYPE_MISMATCH, "x is %s, not %s", td_dtype_text(x->dtype),
                       td_dtype_text(config->dtype));
    if (td_has_input(call, 1) && is_literal(call, 1) && kind_of(call->inputs[1].dtype) == KIND_FLOAT &&
        kind_of(dtype_alone(call, 0)) == KIND_INT)
        return td_fail(
            call->error, TD_DTYPE_MISMATCH,
            "a float stands beside %s; ops never promote, so convert the tensor or pass an integer",
            td_dtype_text(x->dtype));
    if (td_has_key(call, "shape") && !has_shape(x, config->shape.count, config->shape.items))
        return td_fail(call->error, TD_SHAPE_MISMATCH, "x has shape %s, not %s", td_shape_text(x).text,
                       td_list_text(config->shape.count, config->shape.items).text);
    return convert_to(call, x->dtype, loop);
}

const td_op td_promotion_ops[] = {
    {.name = "promote",
     .doc = "Converts `x` to the dtype in which NumPy 2 would combine it with `other`. A literal number has "
            "a say only in the kind, as a Python number has, and here it matters whether it was encoded as "
            "an integer or as a float. `bfloat16` counts as `float16`, and the two together give `float32`.",
     .inputs = TD_TAKES({"x", TD_ROLE_ANY}, {"other", TD_ROLE_TYPE, .optional = true}),
     .outputs = TD_GIVES("y"),
     .dtypes = TD_SET_ALL,
     .keys = promote_keys,
     .config_size = sizeof(promote_config),
     .elementwise = use_promotion,
     .refusal = "x is an integer that the dtype of the tensor beside it cannot hold",
     .is_mostly_alias = true},
    {.name = "convert_like",
     .doc = "Converts `x` to the dtype of `like`, as `convert` does.",
     .inputs = TD_TAKES({"x", TD_ROLE_ANY}, {"like", TD_ROLE_TYPE}),
     .outputs = TD_GIVES("y"),
     .dtypes = TD_SET_ALL,
     .keys = convert_like_keys,
     .config_size = sizeof(convert_like_config),
     .elementwise = use_conversion_like,
     .is_mostly_alias = true},
    {.name = "expect",
     .doc = "Returns `x`, or refuses it before anything runs. Integers are refused if `beside` is a literal "
            "with a number that was encoded as a float. It also guards a graph that does not use its output.",
     .inputs = TD_TAKES({"x", TD_ROLE_ANY}, {"beside", TD_ROLE_TYPE, .optional = true}),
     .outputs = TD_GIVES("y"),
     .dtypes = TD_SET_ALL,
     .keys = expect_keys,
     .config_size = sizeof(expect_config),
     .elementwise = use_expectation,
     .is_check = true},
    {0},
};
