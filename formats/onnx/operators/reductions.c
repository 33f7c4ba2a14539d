/* Reductions, and what is made of them. All keep the input's dtype. */
#include "formats/onnx/import.h"

/* NULL for all of them, which an empty list also means unless an attribute says otherwise. */
static const td_symbol *reduced_axes(td_lowering *node) {
    const td_symbol *axes = td_input_or_ints(node, 1, "axes");
    if (td_int_attribute(node, "noop_with_empty_axes", 0)) return axes ?: td_integers(node, (td_ints){0});
    if (!axes || td_length_of(axes) != TD_UNKNOWN_EXTENT) return axes && td_length_of(axes) > 0 ? axes : NULL;
    const td_symbol *zero = td_integer(node, 0), *rank = td_dim(node, td_shape_of(node, td_take(node, 0)), 0);
    axes = td_join(node, TD_OF(axes));
    return td_join(
        node, TD_OF(axes, td_count_up(node, TD_APPLY(node, "select", td_dim(node, axes, 0), zero, rank))));
}

static const td_symbol *reduce(td_lowering *node, const char *op, const td_symbol *x) {
    const bool keeps_axes = td_int_attribute(node, "keepdims", 1);
    const td_symbol *axes = reduced_axes(node);
    if (axes && x->rank > 0 && td_is_number(node, axes, x->rank - 1))
        axes = td_integer(node, -1); /* as patterns expect */
    const td_symbol *y =
        TD_EMIT(node, op, TD_OF(x), td_with_value("axes", axes), td_with_int("keepdims", keeps_axes));
    return keeps_axes || !axes ? td_declare(node, y, y->dtype, keeps_axes ? x->rank : 0) : y;
}

static const td_symbol *take_as_float(td_lowering *node) {
    const td_symbol *x = td_take_widened(node);
    return td_dtype_in(x->dtype, TD_SET_INT) ? td_cast(node, x, TD_FLOAT64) : x;
}

static const td_symbol *squared(td_lowering *node, const td_symbol *x) { return TD_APPLY(node, "mul", x, x); }

static void lower_reduce(td_lowering *node) {
    td_give_narrowed(node, reduce(node, td_row(node)->op, td_take(node, 0)));
}

static void lower_reduce_floats(td_lowering *node) {
    const td_symbol *x = td_take(node, 0);
    td_give_narrowed(
        node, reduce(node, td_row(node)->op, td_dtype_in(x->dtype, TD_SET_INT) ? take_as_float(node) : x));
}

static void lower_reduce_l1(td_lowering *node) {
    td_give_narrowed(node, reduce(node, "reduce_sum", TD_APPLY(node, "abs", td_take(node, 0))));
}

static void lower_reduce_l2(td_lowering *node) {
    td_give_narrowed(node,
                     TD_APPLY(node, "sqrt", reduce(node, "reduce_sum", squared(node, take_as_float(node)))));
}

static void lower_reduce_log_sum(td_lowering *node) {
    td_give_narrowed(node, TD_APPLY(node, "log", reduce(node, "reduce_sum", take_as_float(node))));
}

static void lower_reduce_sum_square(td_lowering *node) {
    td_give_narrowed(node, reduce(node, "reduce_sum", squared(node, td_take_widened(node))));
}

/* The row's variant is the result for no elements. */
static void lower_running(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *axis = td_scalar_of(node, td_take(node, 1));
    const td_option along = td_with_value("axis", axis), on_axis = td_with_value("axes", axis);
    const bool is_reversed = td_int_attribute(node, "reverse", 0);
    if (is_reversed) x = TD_EMIT(node, "reverse", TD_OF(x), on_axis);
    if (td_int_attribute(node, "exclusive", 0)) {
        const td_symbol *first =
            TD_EMIT(node, "slice", TD_OF(x), td_with_int("starts", 0), td_with_int("ends", 1), on_axis);
        const td_symbol *rest =
            TD_EMIT(node, "slice", TD_OF(x), td_with_int("starts", 0), td_with_int("ends", -1), on_axis);
        first =
            td_broadcast(node, td_number(node, x->dtype, td_row(node)->variant), td_shape_of(node, first));
        x = TD_EMIT(node, "concatenate", TD_OF(first, rest), along);
    }
    x = TD_EMIT(node, td_row(node)->op, TD_OF(x), along);
    if (is_reversed) x = TD_EMIT(node, "reverse", TD_OF(x), on_axis);
    td_give_narrowed(node, td_declare_like(node, x, td_take(node, 0)));
}

static const td_symbol *over_axes(td_lowering *node, const char *op, const td_symbol *x, td_ints axes) {
    return TD_EMIT(node, op, TD_OF(x), td_with_ints("axes", axes), td_with_int("keepdims", true));
}

static void lower_lp_normalization(td_lowering *node) {
    const td_symbol *x = td_take_widened(node);
    const int64_t p = td_int_attribute(node, "p", 2), axis = td_int_attribute(node, "axis", -1);
    if (p != 1 && p != 2) td_refuse(node, TD_INVALID_CONFIG, "p must be 1 or 2, not %" PRId64, p);
    const td_symbol *norm =
        over_axes(node, "reduce_sum", p == 1 ? TD_APPLY(node, "abs", x) : squared(node, x), TD_INTS(axis));
    if (p == 2) norm = TD_APPLY(node, "sqrt", norm);
    td_give_narrowed(node, TD_APPLY(node, "select", norm, TD_APPLY(node, "div", x, norm), norm));
}

static void lower_mean_variance_normalization(td_lowering *node) {
    const td_symbol *x = td_take_widened(node);
    const td_ints axes = td_has_attribute(node, "axes") ? td_ints_attribute(node, "axes") : TD_INTS(0, 2, 3);
    const td_symbol *centred = TD_APPLY(node, "sub", x, over_axes(node, "reduce_mean", x, axes));
    const td_symbol *spread =
        TD_APPLY(node, "sqrt", over_axes(node, "reduce_mean", squared(node, centred), axes));
    td_give_narrowed(
        node, TD_APPLY(node, "div", centred, TD_APPLY(node, "add", spread, td_number(node, x->dtype, 1e-9))));
}

static void lower_det(td_lowering *node) {
    td_give_narrowed(node, TD_APPLY(node, "det", td_take_widened(node)));
}

/* ---- Losses ---- */

static void give_loss(td_lowering *node, const td_symbol *log_probabilities) {
    enum { MEAN, SUM, NONE };
    const td_symbol *labels = td_cast(node, td_take(node, 1), TD_INT64), *table = td_take_optional(node, 2);
    const td_symbol *zero = td_number(node, log_probabilities->dtype, 0);
    const td_symbol *counts =
        td_has_attribute(node, "ignore_index")
            ? td_compare(node, labels, "ne", td_integer(node, td_int_attribute(node, "ignore_index", 0)))
            : td_broadcast(node, td_number(node, TD_BOOL, 1), td_shape_of(node, labels));
    labels = TD_APPLY(node, "select", counts, labels, td_integer(node, 0));
    const td_symbol *weights = table ? td_lookup(node, td_cast(node, table, zero->dtype), 0, labels)
                                     : td_number(node, zero->dtype, 1);
    weights = TD_APPLY(node, "select", counts, weights, zero);
    const td_symbol *taken =
        TD_EMIT(node, "take_along_axis", TD_OF(log_probabilities, td_unsqueeze(node, labels, TD_INTS(1))),
                td_with_int("axis", 1));
    const td_symbol *loss =
        TD_APPLY(node, "mul", TD_APPLY(node, "neg", td_squeeze(node, taken, TD_INTS(1))), weights);
    loss = TD_APPLY(node, "select", counts, loss, zero);
    const int reduction = td_choice_attribute(node, "reduction", TD_CHOICES("mean", "sum", "none"));
    if (reduction != NONE) loss = TD_APPLY(node, "reduce_sum", loss);
    td_give_narrowed(
        node, reduction == MEAN ? TD_APPLY(node, "div", loss, TD_APPLY(node, "reduce_sum", weights)) : loss);
}

static void lower_likelihood_loss(td_lowering *node) { give_loss(node, td_take_widened(node)); }

static void lower_cross_entropy_loss(td_lowering *node) {
    const td_symbol *log_probabilities =
        TD_EMIT(node, "log_softmax", TD_OF(td_take_widened(node)), td_with_int("axis", 1));
    give_loss(node, log_probabilities);
    td_give(node, 1, td_cast(node, log_probabilities, td_take(node, 0)->dtype));
}

const td_operator td_onnx_reductions[] = {
    {"CumProd", lower_running, "cumprod", 1},
    {"CumSum", lower_running, "cumsum", 0},
    {"Det", lower_det},
    {"LpNormalization", lower_lp_normalization},
    {"MeanVarianceNormalization", lower_mean_variance_normalization},
    {"NegativeLogLikelihoodLoss", lower_likelihood_loss},
    {"ReduceL1", lower_reduce_l1},
    {"ReduceL2", lower_reduce_l2},
    {"ReduceLogSum", lower_reduce_log_sum},
    {"ReduceLogSumExp", lower_reduce_floats, "logsumexp"},
    {"ReduceMax", lower_reduce, "reduce_max"},
    {"ReduceMean", lower_reduce_floats, "reduce_mean"},
    {"ReduceMin", lower_reduce, "reduce_min"},
    {"ReduceProd", lower_reduce, "reduce_prod"},
    {"ReduceSum", lower_reduce, "reduce_sum"},
    {"ReduceSumSquare", lower_reduce_sum_square},
    {"SoftmaxCrossEntropyLoss", lower_cross_entropy_loss},
    {0},
};
