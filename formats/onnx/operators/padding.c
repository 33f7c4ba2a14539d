#include "formats/onnx/import.h"

enum { CONSTANT, REFLECT, EDGE, WRAP };

/* From one number for each of `axes` to one for each axis of x. */
static const td_symbol *for_all_axes(td_lowering *node, const td_symbol *x, const td_symbol *axes,
                                     const td_symbol *numbers) {
    if (!axes) return numbers;
    const td_symbol *rank = td_dim(node, td_shape_of(node, x), 0);
    return TD_APPLY(node, "index_add", td_broadcast(node, td_integer(node, 0), rank),
                    td_wrap_index(node, axes, rank), numbers);
}

static const td_symbol *fill_margins(td_lowering *node, const td_symbol *x, const td_symbol *low,
                                     const td_symbol *high, const td_symbol *value) {
    return TD_EMIT(node, "pad", TD_OF(x, value), td_with_value("low", low), td_with_value("high", high));
}

/* Where each index, which may lie outside the axis, reads. */
static const td_symbol *folded_back(td_lowering *node, int mode, const td_symbol *indices,
                                    const td_symbol *extent) {
    const td_symbol *one = td_integer(node, 1), *last = TD_APPLY(node, "sub", extent, one);
    if (mode == EDGE) return TD_APPLY(node, "clamp", indices, td_integer(node, 0), last);
    const td_symbol *period =
        TD_APPLY(node, "maximum", mode == WRAP ? extent : TD_APPLY(node, "add", last, last), one);
    const td_symbol *phase = TD_APPLY(node, "remainder", indices, period);
    return mode == WRAP ? phase : TD_APPLY(node, "minimum", phase, TD_APPLY(node, "sub", period, phase));
}

/* A negative margin crops, and does so first. */
static const td_symbol *extend_axis(td_lowering *node, int mode, const td_symbol *x, int axis,
                                    const td_symbol *low, const td_symbol *high) {
    if (td_is_number(node, low, 0) && td_is_number(node, high, 0)) return x;
    const td_symbol *extent = td_dim(node, x, axis), *before = TD_APPLY(node, "relu", low);
    const td_symbol *end = TD_APPLY(node, "add", extent, high), *start = TD_APPLY(node, "sub", before, low);
    const td_symbol *kept = td_window(node, x, axis, start, TD_APPLY(node, "relu", end));
    const td_symbol *indices =
        TD_APPLY(node, "sub", td_count_up(node, TD_APPLY(node, "add", end, low)), before);
    return td_lookup(node, kept, axis, folded_back(node, mode, indices, td_dim(node, kept, axis)));
}

static void lower_pad(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *pads = td_input_or_ints(node, 1, "pads") ?: td_take(node, 1);
    const td_symbol *axes = td_take_optional(node, 3), *value = td_take_optional(node, 2);
    const td_symbol *half = TD_APPLY(node, "div", td_dim(node, pads, 0), td_integer(node, 2));
    const td_symbol *low = for_all_axes(node, x, axes, td_window(node, pads, 0, td_integer(node, 0), half));
    const td_symbol *high =
        for_all_axes(node, x, axes, td_window(node, pads, 0, half, td_integer(node, INT64_MAX)));
    const int mode = td_choice_attribute(node, "mode", TD_CHOICES("constant", "reflect", "edge", "wrap"));
    if (td_has_attribute(node, "value"))
        value = td_number(node, x->dtype, td_float_attribute(node, "value", 0));
    if (mode == CONSTANT) {
        td_give(node, 0,
                fill_margins(node, x, low, high,
                             value && td_length_of(value) != 0 ? td_scalar_of(node, value) : NULL));
        return;
    }
    const int rank = td_rank(node, x);
    low = td_reshape(node, low, td_integer(node, rank));
    for (int axis = 0; axis < rank; axis++)
        x = extend_axis(node, mode, x, axis, td_pick(node, low, 0, axis), td_pick(node, high, 0, axis));
    td_give(node, 0, x);
}

static void lower_center_crop_pad(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *axes = td_input_or_ints(node, 2, "axes"),
                    *shape = td_shape_of(node, x);
    if (axes) shape = td_lookup(node, shape, 0, td_wrap_index(node, axes, td_dim(node, shape, 0)));
    const td_symbol *growth =
        for_all_axes(node, x, axes, TD_APPLY(node, "sub", td_cast(node, td_take(node, 1), TD_INT64), shape));
    const td_symbol *low = TD_APPLY(node, "div", growth, td_integer(node, 2));
    td_give(node, 0, fill_margins(node, x, low, TD_APPLY(node, "sub", growth, low), NULL));
}

const td_operator td_onnx_padding[] = {{"CenterCropPad", lower_center_crop_pad}, {"Pad", lower_pad}, {0}};
