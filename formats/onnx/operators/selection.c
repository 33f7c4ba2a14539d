/* Operators that choose among elements by their values. */
#include <math.h>

#include "formats/onnx/lowering.h"

/* A NaN wins, as in NumPy. */
static void lower_arg_extreme(td_lowering *node) {
    const td_symbol *x = td_take(node, 0);
    const int64_t axis = td_int_attribute(node, "axis", 0);
    const bool wants_last = td_int_attribute(node, "select_last_index", 0);
    if (td_dtype_in(x->dtype, TD_SET_FLOAT))
        x = TD_APPLY(node, "select", TD_APPLY(node, "is_nan", x),
                     td_number(node, x->dtype, td_row(node)->variant * (double)INFINITY), x);
    if (wants_last) x = TD_EMIT(node, "reverse", TD_OF(x), td_with_int("axes", axis));
    const td_symbol *y = TD_EMIT(node, td_row(node)->op, TD_OF(x), td_with_int("axis", axis),
                                 td_with_int("keepdims", td_int_attribute(node, "keepdims", 1)));
    td_declare(node, y, TD_INT64, y->rank);
    if (wants_last)
        y = TD_APPLY(node, "sub", TD_APPLY(node, "sub", td_dim(node, x, axis), td_integer(node, 1)), y);
    td_give(node, 0, y);
}

static void lower_top_k(td_lowering *node) {
    const td_symbol *x = td_take(node, 0);
    const td_option k = td_opset(node) < 10 ? td_with_int("k", td_int_attribute(node, "k", -1))
                                            : td_with_value("k", td_take(node, 1));
    const td_symbol *values =
        TD_EMIT(node, "top_k", TD_OF(x), k, td_with_int("axis", td_int_attribute(node, "axis", -1)),
                td_with_int("largest", td_int_attribute(node, "largest", 1)));
    td_give(node, 0, values);
    td_give(node, 1, td_declare(node, td_sibling(node, values, 1), TD_INT64, x->rank));
}

static void lower_non_zero(td_lowering *node) {
    td_give(node, 0, td_transpose(node, TD_APPLY(node, "nonzero", td_take(node, 0)), TD_INTS(1, 0)));
}

/* The condition may be shorter or longer than the axis. */
static void lower_compress(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *mask = td_take(node, 1), *zero = td_integer(node, 0);
    const int64_t axis = td_int_attribute(node, "axis", 0);
    if (!td_has_attribute(node, "axis")) x = td_flatten(node, x);
    mask = td_window(node, mask, 0, zero, td_dim(node, x, axis));
    x = td_window(node, x, axis, zero, td_dim(node, mask, 0));
    td_give(node, 0, TD_EMIT(node, "compress", TD_OF(x, mask), td_with_int("axis", axis)));
}

enum { VALUES, FIRST_PLACES, INVERSE, COUNTS };

static const td_symbol *ranks_of(td_lowering *node, const td_symbol *vector) {
    return td_sibling(node, TD_APPLY(node, "unique_all", vector), INVERSE);
}

/* Numbers the slices along an axis in lexicographic order, refining by one of their elements at a time. */
static const td_symbol *slice_ranks(td_lowering *node, const td_symbol *x, int64_t axis) {
    const int rank = td_rank(node, x);
    const td_symbol *columns =
        td_as_matrix(node, td_move_axis(node, x, td_axis(node, axis, rank), rank - 1), -1);
    const td_symbol *zeros = td_broadcast(node, td_integer(node, 0), td_dim(node, x, axis));
    const td_symbol *so_far = td_begin_scan(node, TD_OF(zeros), TD_OF(columns), false);
    const td_symbol *spread = TD_APPLY(node, "mul", so_far, td_dim(node, so_far, 0));
    return td_end_scan(node, TD_OF(ranks_of(node, TD_APPLY(node, "add", spread,
                                                           ranks_of(node, td_sibling(node, so_far, 1))))));
}

static void lower_unique(td_lowering *node) {
    const bool has_axis = td_has_attribute(node, "axis");
    const int64_t axis = td_int_attribute(node, "axis", 0);
    const td_symbol *x = has_axis ? td_take(node, 0) : td_flatten(node, td_take(node, 0));
    const td_symbol *found = TD_APPLY(node, "unique_all", has_axis ? slice_ranks(node, x, axis) : x);
    const td_symbol *places = td_sibling(node, found, FIRST_PLACES),
                    *inverse = td_sibling(node, found, INVERSE);
    const td_symbol *counts = td_sibling(node, found, COUNTS);
    if (!td_int_attribute(node, "sorted", 1)) {
        const td_symbol *order = TD_APPLY(node, "argsort", places);
        places = td_lookup(node, places, 0, order);
        counts = td_lookup(node, counts, 0, order);
        inverse = td_lookup(node, TD_APPLY(node, "argsort", order), 0, inverse);
    }
    td_give(node, VALUES, td_lookup(node, x, axis, places));
    td_give(node, FIRST_PLACES, places);
    td_give(node, INVERSE, inverse);
    td_give(node, COUNTS, counts);
}

/* The largest of each of `count` bins along the last axis, which cover `first` to `last` and may overlap. */
static const td_symbol *max_of_bins(td_lowering *node, const td_symbol *x, const td_symbol *first,
                                    const td_symbol *last, int64_t count) {
    const td_symbol *one = td_number(node, TD_FLOAT32, 1);
    const td_symbol *span =
        TD_APPLY(node, "maximum", TD_APPLY(node, "add", TD_APPLY(node, "sub", last, first), one), one);
    const td_symbol *width = TD_APPLY(node, "div", span, td_number(node, TD_FLOAT32, (double)count));
    const td_symbol *bins =
        td_trail(node, td_cast(node, td_count_up(node, td_integer(node, count)), TD_FLOAT32), 1);
    const td_symbol *starts = TD_APPLY(node, "floor", TD_APPLY(node, "mul", bins, width));
    const td_symbol *ends =
        TD_APPLY(node, "ceil", TD_APPLY(node, "mul", TD_APPLY(node, "add", bins, one), width));
    const td_symbol *places =
        TD_APPLY(node, "sub", td_cast(node, td_count_up(node, td_dim(node, x, -1)), TD_FLOAT32), first);
    const td_symbol *is_inside =
        TD_APPLY(node, "and", td_compare(node, places, "ge", starts), td_compare(node, places, "lt", ends));
    const td_symbol *inside = TD_APPLY(node, "select", is_inside, td_unsqueeze(node, x, TD_INTS(-2)),
                                       td_number(node, x->dtype, -INFINITY));
    return TD_EMIT(node, "reduce_max", TD_OF(inside), td_with_int("axes", -1));
}

/* A region is an image's index and then left, top, right and bottom. A bin outside the image gives 0. */
static void lower_max_roi_pool(td_lowering *node) {
    const td_ints bins = td_ints_attribute(node, "pooled_shape");
    if (bins.count != 2) {
        td_refuse(node, TD_INVALID_CONFIG, "pooled_shape must have two extents");
        return;
    }
    const td_symbol *region =
        td_begin_scan(node, TD_NO_INPUTS, TD_OF(td_cast(node, td_take(node, 1), TD_FLOAT32)), false);
    const td_symbol *scaled = TD_APPLY(
        node, "mul", region, td_number(node, TD_FLOAT32, td_float_attribute(node, "spatial_scale", 1)));
    const td_symbol *corners = TD_APPLY(
        node, "trunc",
        TD_APPLY(node, "add", scaled, TD_APPLY(node, "copysign", td_number(node, TD_FLOAT32, 0.5), scaled)));
    const td_symbol *y = td_lookup(node, td_take(node, 0), 0, td_pick(node, region, 0, 0));
    for (int side = 1; side <= 2; side++) {
        y = max_of_bins(node, y, td_pick(node, corners, 0, side), td_pick(node, corners, 0, side + 2),
                        bins.items[2 - side]);
        y = td_transpose(node, y, TD_INTS(0, 2, 1));
    }
    const td_symbol *is_empty = td_compare(node, y, "eq", td_number(node, y->dtype, -INFINITY));
    td_give(node, 0,
            td_end_scan(node, TD_OF(TD_APPLY(node, "select", is_empty, td_number(node, y->dtype, 0), y))));
}

const td_operator td_onnx_selection[] = {
    {"ArgMax", lower_arg_extreme, "argmax", 1},
    {"ArgMin", lower_arg_extreme, "argmin", -1},
    {"Compress", lower_compress},
    {"MaxRoiPool", lower_max_roi_pool},
    {"NonZero", lower_non_zero},
    {"TopK", lower_top_k},
    {"Unique", lower_unique},
    {0},
};
