#include "formats/onnx/lowering.h"

static const td_symbol *number_like(td_lowering *node, const td_symbol *x, double number) {
    return td_number(node, x->dtype, number);
}

static const td_symbol *attribute_like(td_lowering *node, const td_symbol *x, const char *name,
                                       double fallback) {
    return number_like(node, x, td_float_attribute(node, name, fallback));
}

static const td_symbol *below_zero(td_lowering *node, const td_symbol *x, const td_symbol *y) {
    return TD_APPLY(node, "select", td_compare(node, x, "lt", number_like(node, x, 0)), y, x);
}

static void lower_plain(td_lowering *node) {
    td_give(node, 0, TD_APPLY(node, td_row(node)->op, td_take(node, 0)));
}

static void lower_leaky_relu(td_lowering *node) {
    const td_option alpha = td_with_float("alpha", td_float_attribute(node, "alpha", 0.01F));
    td_give(node, 0, TD_EMIT(node, "leaky_relu", TD_OF(td_take(node, 0)), alpha));
}

static void lower_gelu(td_lowering *node) {
    const td_option form = td_with_text("approximate", td_text_attribute(node, "approximate", "none"));
    td_give(node, 0, TD_EMIT(node, "gelu", TD_OF(td_take(node, 0)), form));
}

/* Before opset 7, a vector of slopes runs along the channels. */
static void lower_prelu(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *slope = td_take(node, 1);
    if (td_opset(node) < 7 && slope->rank == 1)
        for (int axis = 2; axis < td_rank(node, x); axis++) slope = td_unsqueeze(node, slope, TD_INTS(-1));
    td_give(node, 0, below_zero(node, x, TD_APPLY(node, "mul", x, slope)));
}

static const td_symbol *elu(td_lowering *node, const td_symbol *x, const td_symbol *exponent,
                            const td_symbol *alpha) {
    return below_zero(node, x, TD_APPLY(node, "mul", TD_APPLY(node, "expm1", exponent), alpha));
}

static void lower_elu(td_lowering *node) {
    const td_symbol *x = td_take_widened(node);
    td_give_narrowed(node, elu(node, x, x, attribute_like(node, x, "alpha", 1)));
}

static void lower_celu(td_lowering *node) {
    const td_symbol *x = td_take_widened(node), *alpha = attribute_like(node, x, "alpha", 1);
    td_give_narrowed(node, elu(node, x, TD_APPLY(node, "div", x, alpha), alpha));
}

static void lower_selu(td_lowering *node) {
    const td_symbol *x = td_take_widened(node);
    const td_symbol *y = elu(node, x, x, attribute_like(node, x, "alpha", 1.67326324F));
    td_give_narrowed(node, TD_APPLY(node, "mul", y, attribute_like(node, x, "gamma", 1.05070099F)));
}

/* max(0, min(1, alpha x + beta)) */
static const td_symbol *hard_sigmoid(td_lowering *node, const td_symbol *x, double alpha, double beta) {
    const td_symbol *scaled = TD_APPLY(node, "mul", x, number_like(node, x, alpha));
    const td_symbol *line = TD_APPLY(node, "add", scaled, number_like(node, x, beta));
    return TD_APPLY(node, "clamp", line, number_like(node, x, 0), number_like(node, x, 1));
}

static void lower_hard_sigmoid(td_lowering *node) {
    const double alpha = td_float_attribute(node, "alpha", 0.2F),
                 beta = td_float_attribute(node, "beta", 0.5);
    td_give_narrowed(node, hard_sigmoid(node, td_take_widened(node), alpha, beta));
}

static void lower_hard_swish(td_lowering *node) {
    const td_symbol *x = td_take_widened(node);
    td_give_narrowed(node, TD_APPLY(node, "mul", x, hard_sigmoid(node, x, 1.0 / 6, 0.5)));
}

static const td_symbol *softplus(td_lowering *node, const td_symbol *x) {
    return TD_APPLY(node, "logaddexp", x, number_like(node, x, 0));
}

static void lower_softplus(td_lowering *node) { td_give(node, 0, softplus(node, td_take(node, 0))); }

static void lower_mish(td_lowering *node) {
    const td_symbol *x = td_take_widened(node);
    td_give_narrowed(node, TD_APPLY(node, "mul", x, TD_APPLY(node, "tanh", softplus(node, x))));
}

static void lower_softsign(td_lowering *node) {
    const td_symbol *x = td_take_widened(node);
    td_give_narrowed(
        node,
        TD_APPLY(node, "div", x, TD_APPLY(node, "add", TD_APPLY(node, "abs", x), number_like(node, x, 1))));
}

static void lower_swish(td_lowering *node) {
    const td_symbol *x = td_take_widened(node);
    const double alpha = td_float_attribute(node, "alpha", 1);
    if (alpha == 1)
        td_give_narrowed(node, TD_APPLY(node, "silu", x));
    else
        td_give_narrowed(
            node, TD_APPLY(node, "mul", x,
                           TD_APPLY(node, "sigmoid", TD_APPLY(node, "mul", x, number_like(node, x, alpha)))));
}

static void lower_thresholded_relu(td_lowering *node) {
    const td_symbol *x = td_take_widened(node);
    const td_symbol *passes = td_compare(node, x, "gt", attribute_like(node, x, "alpha", 1));
    td_give_narrowed(node, TD_APPLY(node, "select", passes, x, number_like(node, x, 0)));
}

static void lower_shrink(td_lowering *node) {
    const td_symbol *x = td_take_widened(node);
    if (td_dtype_in(x->dtype, TD_SET_INT)) x = td_cast(node, x, TD_FLOAT64);
    const double limit = td_float_attribute(node, "lambd", 0.5);
    const td_symbol *bias = attribute_like(node, x, "bias", 0);
    const td_symbol *above = TD_APPLY(node, "select", td_compare(node, x, "gt", number_like(node, x, limit)),
                                      TD_APPLY(node, "sub", x, bias), number_like(node, x, 0));
    td_give_narrowed(node, TD_APPLY(node, "select", td_compare(node, x, "lt", number_like(node, x, -limit)),
                                    TD_APPLY(node, "add", x, bias), above));
}

static const td_symbol *along_axis(td_lowering *node, const td_symbol *x, int64_t axis) {
    const td_option along = td_with_int("axis", axis);
    if (td_row(node)->op) return TD_EMIT(node, td_row(node)->op, TD_OF(x), along);
    const td_symbol *first = TD_EMIT(
        node, "top_k", TD_OF(x),
        td_with_value("k", TD_APPLY(node, "minimum", td_dim(node, x, axis), td_integer(node, 1))), along);
    const td_symbol *places =
        TD_EMIT(node, "iota", TD_NO_INPUTS, td_with_value("shape", td_shape_of(node, x)), along);
    return td_cast(node, td_compare(node, places, "eq", td_sibling(node, first, 1)), x->dtype);
}

/* Before opset 13, the axis and all later ones count as one. */
static void lower_softmax(td_lowering *node) {
    const td_symbol *x = td_take(node, 0);
    const int64_t axis = td_int_attribute(node, "axis", td_opset(node) < 13 ? 1 : -1);
    if (axis == -1 || (x->rank > 0 && axis == x->rank - 1))
        td_give(node, 0, along_axis(node, x, -1));
    else if (td_opset(node) >= 13)
        td_give(node, 0, along_axis(node, x, axis));
    else
        td_give(node, 0,
                td_reshape(node, along_axis(node, td_as_matrix(node, x, axis), 1), td_shape_of(node, x)));
}

const td_operator td_onnx_activations[] = {
    {"Celu", lower_celu},
    {"Elu", lower_elu},
    {"Gelu", lower_gelu},
    {"Hardmax", lower_softmax},
    {"HardSigmoid", lower_hard_sigmoid},
    {"HardSwish", lower_hard_swish},
    {"LeakyRelu", lower_leaky_relu},
    {"LogSoftmax", lower_softmax, "log_softmax"},
    {"Mish", lower_mish},
    {"PRelu", lower_prelu},
    {"Relu", lower_plain, "relu"},
    {"Selu", lower_selu},
    {"Shrink", lower_shrink},
    {"Sigmoid", lower_plain, "sigmoid"},
    {"Softmax", lower_softmax, "softmax"},
    {"Softplus", lower_softplus},
    {"Softsign", lower_softsign},
    {"Swish", lower_swish},
    {"Tanh", lower_plain, "tanh"},
    {"ThresholdedRelu", lower_thresholded_relu},
    {0},
};
