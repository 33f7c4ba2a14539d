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

const td_operator td_onnx_selection[] = {
    {"ArgMax", lower_arg_extreme, "argmax", 1},
    {"ArgMin", lower_arg_extreme, "argmin", -1},
    {"Compress", lower_compress},
    {"NonZero", lower_non_zero},
    {"TopK", lower_top_k},
    {"Unique", lower_unique},
    {0},
};
