/* The same elements in another arrangement. Most are views. */
#include "formats/onnx/subgraphs.h"

static void lower_identity(td_lowering *node) { td_give(node, 0, td_take_any(node, 0)); }

/* A 0 copies the extent of x. One that is itself an extent is meant as it stands. */
static const td_symbol *with_copied_extents(td_lowering *node, const td_symbol *x, const td_symbol *shape) {
    const int64_t length = td_length_of(shape);
    if (length == 0) return shape;
    if (length > TD_MAX_RANK || !td_item_of(node, shape, 0)) {
        const td_symbol *padded = td_join(node, TD_OF(td_shape_of(node, x), shape));
        const td_symbol *own = td_window(node, padded, 0, td_integer(node, 0), td_dim(node, shape, 0));
        return td_declare_like(node, TD_APPLY(node, "select", shape, shape, own), shape);
    }
    const td_symbol *items[TD_MAX_RANK];
    bool has_changed = false;
    for (int axis = 0; axis < length; axis++) {
        const td_symbol *item = items[axis] = td_item_of(node, shape, axis) ?: td_placeholder(node);
        if (item->constant ? *(const int64_t *)item->constant->data != 0
                           : td_term_of(item)->extent_of != NULL)
            continue;
        if (item->constant)
            items[axis] = td_dim(node, x, axis);
        else if (axis < x->rank)
            items[axis] = TD_APPLY(node, "select", item, item, td_dim(node, x, axis));
        has_changed |= items[axis] != item;
    }
    return has_changed ? td_join(node, (td_symbols){items, (int)length}) : shape;
}

static void lower_reshape(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *shape = td_input_or_ints(node, 1, "shape") ?: td_take(node, 1);
    if (!td_int_attribute(node, "allowzero", 0)) shape = with_copied_extents(node, x, shape);
    td_give(node, 0, td_reshape(node, x, shape));
}

static void lower_flatten(td_lowering *node) {
    td_give(node, 0, td_as_matrix(node, td_take(node, 0), td_int_attribute(node, "axis", 1)));
}

static void lower_squeeze(td_lowering *node) {
    const td_symbol *axes = td_input_or_ints(node, 1, "axes");
    if (axes && td_length_of(axes) == 0) axes = NULL;
    td_give(node, 0, TD_EMIT(node, "squeeze", TD_OF(td_take(node, 0)), td_with_value("axes", axes)));
}

static void lower_unsqueeze(td_lowering *node) {
    const td_symbol *axes = td_input_or_ints(node, 1, "axes") ?: td_take(node, 1);
    td_give(node, 0, TD_EMIT(node, "unsqueeze", TD_OF(td_take(node, 0)), td_with_value("axes", axes)));
}

static void lower_transpose(td_lowering *node) {
    const td_symbol *x = td_take(node, 0);
    const td_ints perm = td_ints_attribute(node, "perm");
    td_give(node, 0, perm.count ? td_transpose(node, x, perm) : TD_APPLY(node, "transpose", x));
}

/* As in ONNX Runtime, a constant without elements is skipped whatever its shape: exporters write such. */
static void lower_concat(td_lowering *node) {
    td_symbol_list parts = {0};
    for (int i = 0; i < td_input_count(node); i++) {
        const td_symbol *part = td_take(node, i);
        if (!part->constant || part->rank != 1 || part->shape[0] > 0) td_append(node, &parts, part);
    }
    if (parts.list.count == 0) td_append(node, &parts, td_take(node, 0));
    td_give(node, 0, td_concat(node, parts.list, td_int_attribute(node, "axis", 1)));
}

/* Each part has the extent divided by their number and rounded up, and the last one has what is left. */
static const td_symbol *even_sizes(td_lowering *node, const td_symbol *extent, int parts) {
    const td_symbol *count = td_integer(node, parts);
    const td_symbol *size =
        TD_APPLY(node, "div", TD_APPLY(node, "add", extent, td_integer(node, parts - 1)), count);
    const td_symbol *left =
        TD_APPLY(node, "sub", extent, TD_APPLY(node, "mul", td_count_up(node, count), size));
    return TD_APPLY(node, "clamp", left, td_integer(node, 0), size);
}

static void lower_split(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *sizes = td_input_or_ints(node, 1, "split");
    const int64_t axis = td_int_attribute(node, "axis", 0);
    const int count = td_output_count(node);
    if (!sizes || td_length_of(sizes) == 0) sizes = even_sizes(node, td_dim(node, x, axis), count);
    if (td_length_of(sizes) != count) sizes = td_reshape(node, sizes, td_integer(node, count));
    const td_symbol *first =
        TD_EMIT(node, "split", TD_OF(x), td_with_value("sizes", sizes), td_with_int("axis", axis));
    for (int i = 0; i < count; i++) td_give(node, i, td_sibling(node, first, i));
}

/* Going backwards, a start before the first element is that element, where Python's slice is empty. */
static const td_symbol *clamped_starts(td_lowering *node, const td_symbol *x, const td_symbol *starts,
                                       const td_symbol *axes, const td_symbol *steps) {
    const td_ints known = steps->constant ? td_constant_ints(node, steps, "steps") : TD_INTS(-1);
    bool goes_back = false;
    for (int i = 0; i < known.count; i++) goes_back |= known.items[i] < 0;
    if (!goes_back) return starts;
    const td_symbol *shape = td_shape_of(node, x);
    axes =
        axes ? td_wrap_index(node, axes, td_dim(node, shape, 0)) : td_count_up(node, td_dim(node, starts, 0));
    return TD_APPLY(node, "maximum", td_cast(node, starts, TD_INT64),
                    TD_APPLY(node, "neg", td_lookup(node, shape, 0, axes)));
}

static void lower_slice(td_lowering *node) {
    const td_symbol *starts = td_input_or_ints(node, 1, "starts") ?: td_take(node, 1);
    const td_symbol *ends = td_input_or_ints(node, 2, "ends") ?: td_take(node, 2);
    const td_symbol *x = td_take(node, 0), *axes = td_input_or_ints(node, 3, "axes"),
                    *steps = td_take_optional(node, 4);
    if (steps) starts = clamped_starts(node, x, starts, axes, steps);
    const td_symbol *y =
        TD_EMIT(node, "slice", TD_OF(x), td_with_value("starts", starts), td_with_value("ends", ends),
                td_with_value("axes", axes), td_with_value("steps", steps));
    td_give(node, 0, td_declare(node, y, x->dtype, x->rank));
}

/* With ones in front, to that length. */
static const td_symbol *lengthened(td_lowering *node, const td_symbol *shape, const td_symbol *length) {
    const td_symbol *missing = TD_APPLY(node, "sub", length, td_dim(node, shape, 0));
    return td_join(node, TD_OF(td_broadcast(node, td_integer(node, 1), missing), shape));
}

/* The input and the shape broadcast against each other. */
static void lower_expand(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *own = td_shape_of(node, x), *shape = td_take(node, 1);
    const td_symbol *length = TD_APPLY(node, "maximum", td_dim(node, own, 0), td_dim(node, shape, 0));
    const td_symbol *wanted = lengthened(node, shape, length);
    const td_symbol *is_one = td_compare(node, wanted, "eq", td_integer(node, 1));
    td_give(node, 0,
            td_broadcast(node, x, TD_APPLY(node, "select", is_one, lengthened(node, own, length), wanted)));
}

/* [a, b] and [c, d] give [a, c, b, d]. */
static const td_symbol *interleaved(td_lowering *node, const td_symbol *first, const td_symbol *second) {
    const td_symbols columns =
        TD_OF(td_unsqueeze(node, first, TD_INTS(1)), td_unsqueeze(node, second, TD_INTS(1)));
    return td_flatten(node, td_concat(node, columns, 1));
}

static void lower_tile(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *shape = td_shape_of(node, x);
    const td_symbol *repeats = td_reshape(node, td_take(node, 1), td_dim(node, shape, 0));
    const td_symbol *ones = td_broadcast(node, td_integer(node, 1), td_dim(node, shape, 0));
    const td_symbol *spaced = td_reshape(node, x, interleaved(node, ones, shape));
    const td_symbol *tiles = td_broadcast(node, spaced, interleaved(node, repeats, shape));
    td_give(node, 0, td_reshape(node, tiles, TD_APPLY(node, "mul", shape, repeats)));
}

static const td_symbol *block_size(td_lowering *node) {
    const int64_t size = td_int_attribute(node, "blocksize", 0);
    if (size < 1 || size > INT32_MAX)
        td_refuse(node, TD_INVALID_CONFIG, "blocksize cannot be %" PRId64, size);
    return td_integer(node, size);
}

static void lower_depth_to_space(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *b = block_size(node), *n = td_dim(node, x, 0);
    const td_symbol *c = TD_APPLY(node, "div", td_dim(node, x, 1), TD_APPLY(node, "mul", b, b));
    const td_symbol *h = td_dim(node, x, 2), *w = td_dim(node, x, 3);
    const bool channels_first = td_choice_attribute(node, "mode", TD_CHOICES("DCR", "CRD"));
    x = td_reshape(node, x,
                   td_join(node, channels_first ? TD_OF(n, c, b, b, h, w) : TD_OF(n, b, b, c, h, w)));
    x = td_transpose(node, x, channels_first ? TD_INTS(0, 1, 4, 2, 5, 3) : TD_INTS(0, 3, 4, 1, 5, 2));
    td_give(node, 0,
            td_reshape(node, x,
                       td_join(node, TD_OF(n, c, TD_APPLY(node, "mul", h, b), TD_APPLY(node, "mul", w, b)))));
}

static void lower_space_to_depth(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *b = block_size(node), *n = td_dim(node, x, 0),
                    *c = td_dim(node, x, 1);
    const td_symbol *h = TD_APPLY(node, "div", td_dim(node, x, 2), b),
                    *w = TD_APPLY(node, "div", td_dim(node, x, 3), b);
    x = td_transpose(node, td_reshape(node, x, td_join(node, TD_OF(n, c, h, b, w, b))),
                     TD_INTS(0, 3, 5, 1, 2, 4));
    const td_symbol *depth = TD_APPLY(node, "mul", c, TD_APPLY(node, "mul", b, b));
    td_give(node, 0, td_reshape(node, x, td_join(node, TD_OF(n, depth, h, w))));
}

static void lower_trilu(td_lowering *node) {
    const char *op = td_int_attribute(node, "upper", 1) ? "triu" : "tril";
    td_give(node, 0,
            TD_EMIT(node, op, TD_OF(td_take(node, 0)), td_with_value("k", td_take_optional(node, 1))));
}

const td_operator td_onnx_shapes[] = {
    {"Concat", lower_concat},
    {"DepthToSpace", lower_depth_to_space},
    {"Expand", lower_expand},
    {"Flatten", lower_flatten},
    {"Identity", lower_identity},
    {"Reshape", lower_reshape},
    {"Slice", lower_slice},
    {"SpaceToDepth", lower_space_to_depth},
    {"Split", lower_split},
    {"Squeeze", lower_squeeze},
    {"Tile", lower_tile},
    {"Transpose", lower_transpose},
    {"Trilu", lower_trilu},
    {"Unsqueeze", lower_unsqueeze},
    {0},
};
