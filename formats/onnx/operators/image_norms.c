/* Normalizations with a scale and a shift for each channel. Half types are computed in float32. */
#include "formats/onnx/operators/spatial.h"

/* Input `index`, in the dtype of x and lined up with its channels. */
static const td_symbol *per_channel(td_lowering *node, int index, const td_symbol *x) {
    const td_symbol *values = td_cast(node, td_take(node, index), x->dtype);
    const int missing = td_rank(node, x) - 1 - td_rank(node, values);
    return missing > 0 ? td_unsqueeze(node, values, td_axes_from(node, values->rank, x->rank - 1)) : values;
}

/* scale / sqrt(variance + epsilon) */
static const td_symbol *factor_of(td_lowering *node, const td_symbol *scale, const td_symbol *variance) {
    const td_symbol *epsilon = td_number(node, variance->dtype, td_float_attribute(node, "epsilon", 1e-5));
    return TD_APPLY(node, "div", scale, TD_APPLY(node, "sqrt", TD_APPLY(node, "add", variance, epsilon)));
}

static void give_line(td_lowering *node, const td_symbol *x, const td_symbol *factor,
                      const td_symbol *shift) {
    const td_symbol *y = TD_APPLY(node, "add", TD_APPLY(node, "mul", x, factor), shift);
    td_give(node, 0, td_cast(node, y, td_take(node, 0)->dtype));
}

/* x * factor + shift, which a pass folds into a convolution before it. */
static void lower_batch_normalization(td_lowering *node) {
    if (td_int_attribute(node, "training_mode", 0) || td_wants(node, 1))
        td_refuse(node, TD_INVALID_CONFIG, "training mode is not served; export the model for inference");
    const td_symbol *x = td_widen(node, td_take(node, 0));
    const td_symbol *factor = factor_of(node, per_channel(node, 1, x), per_channel(node, 4, x));
    const td_symbol *moved = TD_APPLY(node, "mul", per_channel(node, 3, x), factor);
    give_line(node, x, factor, TD_APPLY(node, "sub", per_channel(node, 2, x), moved));
}

static const td_symbol *over_image(td_lowering *node, const char *op, const td_symbol *x) {
    return TD_EMIT(node, op, TD_OF(x), td_with_ints("axes", td_axes_from(node, 2, td_rank(node, x))),
                   td_with_int("keepdims", true));
}

static void lower_instance_normalization(td_lowering *node) {
    const td_symbol *x = td_widen(node, td_take(node, 0));
    const td_symbol *factor = factor_of(node, per_channel(node, 1, x), over_image(node, "var", x));
    give_line(node, TD_APPLY(node, "sub", x, over_image(node, "reduce_mean", x)), factor,
              per_channel(node, 2, x));
}

/* [..., groups, 1, 1...] as [..., channels, 1...] */
static const td_symbol *spread(td_lowering *node, const td_symbol *values, int axis, const td_symbol *x,
                               const td_symbol *members) {
    const td_symbol *before = td_dims(node, values, 0, axis),
                    *after = td_dims(node, values, axis + 2, values->rank);
    const td_symbol *shape = td_join(node, TD_OF(before, td_dim(node, values, axis), members, after));
    return td_reshape(node, td_broadcast(node, values, shape),
                      td_join(node, TD_OF(before, td_dim(node, x, 1), after)));
}

/* Splitting the channels alone is a view in either order of x. */
static void lower_group_normalization(td_lowering *node) {
    td_require_attribute(node, "num_groups");
    const td_symbol *x = td_widen(node, td_take(node, 0));
    const td_symbol *groups = td_integer(node, td_int_attribute(node, "num_groups", 1));
    const td_symbol *members = TD_APPLY(node, "floor_divide", td_dim(node, x, 1), groups);
    const td_symbol *split = td_reshape(
        node, x,
        td_join(node, TD_OF(td_dim(node, x, 0), groups, members, td_dims(node, x, 2, td_rank(node, x)))));
    const td_symbol *scale = per_channel(node, 1, x), *shift = per_channel(node, 2, x);
    if (td_opset(node) < 21) { /* they had one entry for each group */
        scale = spread(node, td_unsqueeze(node, scale, TD_INTS(1)), 0, x, members);
        shift = spread(node, td_unsqueeze(node, shift, TD_INTS(1)), 0, x, members);
    }
    const td_symbol *mean = spread(node, over_image(node, "reduce_mean", split), 1, x, members);
    const td_symbol *factor =
        factor_of(node, scale, spread(node, over_image(node, "var", split), 1, x, members));
    give_line(node, TD_APPLY(node, "sub", x, mean), factor, shift);
}

/* x / (bias + alpha * mean of the squares of nearby channels) ^ beta */
static void lower_lrn(td_lowering *node) {
    td_require_attribute(node, "size");
    const td_symbol *given = td_take(node, 0), *x = td_widen(node, given);
    const int64_t size = td_max(td_int_attribute(node, "size", 1), 0);
    const td_symbol *pixels = td_product(node, td_dims(node, x, 2, td_rank(node, x)));
    const td_symbol *squares =
        td_reshape(node, TD_APPLY(node, "mul", x, x), td_join(node, TD_OF(td_dims(node, x, 0, 2), pixels)));
    const td_symbol *means =
        TD_EMIT(node, "avg_pool", TD_OF(td_transpose(node, squares, TD_INTS(0, 2, 1))),
                td_with_ints("window", TD_INTS(size)),
                td_with_ints("pads", TD_INTS((size - 1) / 2, size / 2)), td_with_int("count_padding", true));
    means = td_reshape(node, td_transpose(node, means, TD_INTS(0, 2, 1)), td_shape_of(node, x));
    const td_symbol *scaled =
        TD_APPLY(node, "mul", means, td_number(node, x->dtype, td_float_attribute(node, "alpha", 1e-4)));
    const td_symbol *base =
        TD_APPLY(node, "add", scaled, td_number(node, x->dtype, td_float_attribute(node, "bias", 1)));
    const td_symbol *divisor =
        TD_APPLY(node, "pow", base, td_number(node, x->dtype, td_float_attribute(node, "beta", 0.75)));
    td_give(node, 0, td_cast(node, TD_APPLY(node, "div", x, divisor), given->dtype));
}

const td_operator td_onnx_image_norms[] = {
    {"BatchNormalization", lower_batch_normalization, .note = "Not in training mode."},
    {"InstanceNormalization", lower_instance_normalization},
    {"GroupNormalization", lower_group_normalization},
    {"LRN", lower_lrn},
    {0},
};
