/* ONNX's indices may count from the end, and one that is out of bounds is an error. */
#include "formats/onnx/import.h"

static bool has_no_negatives(td_lowering *node, const td_symbol *indices) {
    enum { MOST_READ = 1 << 16 };
    if (!indices->constant || td_layout_count(indices->constant->layout) > MOST_READ) return false;
    const td_ints list = td_constant_ints(node, indices, "indices");
    for (int i = 0; i < list.count; i++)
        if (list.items[i] < 0) return false;
    return true;
}

static const td_symbol *from_start(td_lowering *node, const td_symbol *indices, const td_symbol *x,
                                   int64_t axis) {
    if (has_no_negatives(node, indices)) return td_cast(node, indices, TD_INT64);
    return td_wrap_index(node, indices, td_dim(node, x, axis));
}

/* One constant index makes a view. */
static void lower_gather(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *indices = td_take(node, 1);
    const int64_t axis = td_int_attribute(node, "axis", 0), extent = td_known_extent(x, axis);
    const td_ints one =
        indices->constant && indices->rank == 0 ? td_constant_ints(node, indices, "indices") : (td_ints){0};
    if (one.count && (extent == TD_UNKNOWN_EXTENT || (one.items[0] >= -extent && one.items[0] < extent)))
        td_give(node, 0, td_pick(node, x, axis, one.items[0]));
    else
        td_give(node, 0, td_lookup(node, x, axis, from_start(node, indices, x, axis)));
}

/* On the other axes, the indices may cover only the start of x. */
static void lower_gather_elements(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *indices = td_take(node, 1);
    const int64_t axis = td_int_attribute(node, "axis", 0);
    const td_symbol *own = td_shape_of(node, indices), *zero = td_integer(node, 0);
    const td_symbol *later =
        td_narrow(node, own, 0, axis == -1 || axis == INT64_MAX ? INT64_MAX : axis + 1, INT64_MAX);
    const td_symbol *ends =
        td_join(node, TD_OF(td_narrow(node, own, 0, 0, axis), td_integer(node, INT64_MAX), later));
    const td_symbol *part = TD_EMIT(node, "slice", TD_OF(x),
                                    td_with_value("starts", td_broadcast(node, zero, td_dim(node, own, 0))),
                                    td_with_value("ends", ends));
    const td_symbol *y = TD_EMIT(node, "take_along_axis", TD_OF(part, from_start(node, indices, x, axis)),
                                 td_with_int("axis", axis));
    td_give(node, 0, td_declare_like(node, y, indices));
}

/* ---- Several axes at once, as one ---- */

/* 0, 1, ... along that axis of `like`, in a shape that broadcasts to its first `rank` axes. */
static const td_symbol *own_coordinate(td_lowering *node, const td_symbol *like, int axis, int rank) {
    return td_trail(node, td_count_up(node, td_dim(node, like, axis)), rank - 1 - axis);
}

/* The position among the first axes of x. Each coordinate is looked up in its own axis, which refuses a bad
 * one before it can pass for a place in another row. */
static const td_symbol *position_of(td_lowering *node, const td_symbol *x, td_symbols coordinates) {
    if (coordinates.count == 1) return coordinates.items[0];
    const td_symbol *position = td_integer(node, 0);
    for (int axis = 0; axis < coordinates.count; axis++) {
        const td_symbol *extent = td_dim(node, x, axis);
        const td_symbol *checked = td_lookup(node, td_count_up(node, extent), 0, coordinates.items[axis]);
        position = axis ? TD_APPLY(node, "add", TD_APPLY(node, "mul", position, extent), checked) : checked;
    }
    return position;
}

static const td_symbol *merge_first_axes(td_lowering *node, const td_symbol *x, int count) {
    const td_symbol *merged = td_product(node, td_dims(node, x, 0, count));
    return td_reshape(node, x, td_join(node, TD_OF(merged, td_dims(node, x, count, INT64_MAX))));
}

static const char *combination(td_lowering *node, td_dtype dtype) {
    static const char *const for_numbers[] = {"set", "add", "mul", "min", "max"};
    static const char *const for_bools[] = {"set", "max", "min", "min", "max"};
    const int choice = td_choice_attribute(node, "reduction", TD_CHOICES("none", "add", "mul", "min", "max"));
    return (dtype == TD_BOOL ? for_bools : for_numbers)[choice];
}

static void give_scattered(td_lowering *node, td_symbols coordinates, const td_symbol *updates) {
    const td_symbol *x = td_take(node, 0);
    const td_symbol *positions = td_flatten(node, position_of(node, x, coordinates));
    const td_symbol *slices =
        td_join(node, TD_OF(td_dim(node, positions, 0), td_dims(node, x, coordinates.count, INT64_MAX)));
    const td_symbol *y = TD_EMIT(
        node, "index_add",
        TD_OF(merge_first_axes(node, x, coordinates.count), positions, td_reshape(node, updates, slices)),
        td_with_word("combine", combination(node, x->dtype)));
    td_give(node, 0, td_reshape(node, y, td_shape_of(node, x)));
}

/* The batch's own coordinates, and then those in the last axis of the indices. */
static td_symbols listed_coordinates(td_lowering *node, int64_t batch_rank, int64_t listed,
                                     const td_symbol **items) {
    const td_symbol *x = td_take(node, 0), *indices = td_take(node, 1);
    if (listed < 1 || batch_rank < 0 || listed > TD_MAX_RANK - batch_rank)
        td_refuse(node, TD_SHAPE_MISMATCH, "the last extent of the indices must be from 1 to the rank");
    if (td_has_failed(node)) return (td_symbols){0};
    for (int axis = 0; axis < batch_rank; axis++)
        items[axis] = own_coordinate(node, indices, axis, td_rank(node, indices) - 1);
    for (int i = 0; i < listed; i++)
        items[batch_rank + i] = from_start(node, td_pick(node, indices, -1, i), x, batch_rank + i);
    return (td_symbols){items, (int)(batch_rank + listed)};
}

/* Where only a run tells how many axes are indexed. A bad coordinate makes the position -1. */
static const td_symbol *gather_any_axes(td_lowering *node, const td_symbol *x, const td_symbol *indices,
                                        int64_t batch_rank) {
    const td_symbol *zero = td_integer(node, 0), *one = td_integer(node, 1), *shape = td_shape_of(node, x);
    const td_symbol *end = TD_APPLY(node, "add", td_integer(node, batch_rank), td_dim(node, indices, -1));
    const td_symbol *extents = td_window(node, shape, 0, td_integer(node, batch_rank), end),
                    *size = td_product(node, extents);
    const td_symbol *strides =
        TD_APPLY(node, "div", size, TD_APPLY(node, "maximum", TD_APPLY(node, "cumprod", extents), one));
    indices = td_wrap_index(node, indices, extents);
    const td_symbol *fits = TD_APPLY(node, "and", td_compare(node, indices, "ge", zero),
                                     td_compare(node, indices, "lt", extents));
    const td_option last_axis = td_with_int("axes", -1);
    const td_symbol *position = td_as_matrix(
        node, TD_EMIT(node, "reduce_sum", TD_OF(TD_APPLY(node, "mul", indices, strides)), last_axis),
        batch_rank);
    const td_symbol *members = td_trail(node, td_count_up(node, td_dim(node, position, 0)), 1);
    position = td_reshape(node, TD_APPLY(node, "add", position, TD_APPLY(node, "mul", members, size)),
                          td_dims(node, indices, 0, -1));
    position = TD_APPLY(node, "select", TD_EMIT(node, "reduce_min", TD_OF(fits), last_axis), position,
                        td_integer(node, -1));
    const td_symbol *merged = td_product(node, td_window(node, shape, 0, zero, end));
    const td_symbol *rest = td_window(node, shape, 0, end, td_integer(node, INT64_MAX));
    return td_lookup(node, td_reshape(node, x, td_join(node, TD_OF(merged, rest))), 0, position);
}

static void lower_gather_nd(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *indices = td_take(node, 1), *items[TD_MAX_RANK];
    const int64_t batch_rank = td_int_attribute(node, "batch_dims", 0), listed = td_known_extent(indices, -1);
    if (listed == TD_UNKNOWN_EXTENT) {
        td_give(node, 0, gather_any_axes(node, x, indices, batch_rank));
        return;
    }
    const td_symbols coordinates = listed_coordinates(node, batch_rank, listed, items);
    td_give(
        node, 0,
        td_lookup(node, merge_first_axes(node, x, coordinates.count), 0, position_of(node, x, coordinates)));
}

static void lower_scatter_nd(td_lowering *node) {
    const td_symbol *indices = td_take(node, 1), *updates = td_take(node, 2), *items[TD_MAX_RANK];
    int64_t listed = td_known_extent(indices, -1);
    if (listed == TD_UNKNOWN_EXTENT)
        listed = td_rank(node, td_take(node, 0)) + td_rank(node, indices) - 1 - td_rank(node, updates);
    give_scattered(node, listed_coordinates(node, 0, listed, items), updates);
}

static void lower_scatter_elements(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *indices = td_take(node, 1), *items[TD_MAX_RANK];
    const int rank = td_rank(node, x->rank == TD_UNKNOWN_RANK ? indices : x);
    const int axis = td_axis(node, td_int_attribute(node, "axis", 0), rank);
    for (int other = 0; other < rank; other++)
        items[other] =
            other == axis ? from_start(node, indices, x, axis) : own_coordinate(node, indices, other, rank);
    give_scattered(node, (td_symbols){items, rank}, td_take(node, 2));
}

static void lower_tensor_scatter(td_lowering *node) {
    const td_symbol *cache = td_take(node, 0), *update = td_take(node, 1),
                    *starts = td_take_optional(node, 2);
    const td_symbol *items[TD_MAX_RANK];
    const int axis = td_axis(node, td_int_attribute(node, "axis", -2), td_rank(node, cache));
    for (int other = 0; other <= axis; other++) items[other] = own_coordinate(node, update, other, axis + 1);
    if (starts) items[axis] = TD_APPLY(node, "add", items[axis], td_trail(node, starts, axis));
    if (td_choice_attribute(node, "mode", TD_CHOICES("linear", "circular")))
        items[axis] = TD_APPLY(node, "remainder", items[axis], td_dim(node, cache, axis));
    give_scattered(node, (td_symbols){items, axis + 1}, update);
}

/* ---- Indices that are computed ---- */

static void lower_one_hot(td_lowering *node) {
    const td_symbol *indices = td_take(node, 0), *values = td_take(node, 2);
    const td_symbol *depth = td_cast(node, td_scalar_of(node, td_take(node, 1)), TD_INT64);
    const int64_t axis = td_int_attribute(node, "axis", -1);
    const int rank = axis == -1 ? 1 : td_rank(node, indices) + 1,
              later_axes = rank - 1 - td_axis(node, axis, rank);
    const td_symbol *hot = td_unsqueeze(node, td_wrap_index(node, indices, depth), TD_INTS(axis));
    const td_symbol *is_hot =
        td_compare(node, hot, "eq", td_trail(node, td_count_up(node, depth), later_axes));
    td_give(node, 0,
            TD_APPLY(node, "select", is_hot, td_pick(node, values, 0, 1), td_pick(node, values, 0, 0)));
}

static void lower_reverse_sequence(td_lowering *node) {
    const td_symbol *x = td_take(node, 0);
    const int rank = td_rank(node, x), time = td_axis(node, td_int_attribute(node, "time_axis", 0), 2);
    if (td_int_attribute(node, "batch_axis", 1) != 1 - time)
        td_refuse(node, TD_INVALID_CONFIG, "time_axis and batch_axis must be 0 and 1, in either order");
    const td_symbol *steps = own_coordinate(node, x, time, rank),
                    *lengths = td_trail(node, td_take(node, 1), rank - 2 + time);
    const td_symbol *mirrored =
        TD_APPLY(node, "sub", TD_APPLY(node, "sub", lengths, td_integer(node, 1)), steps);
    const td_symbol *indices =
        TD_APPLY(node, "select", td_compare(node, steps, "lt", lengths), mirrored, steps);
    td_give(node, 0,
            td_declare_like(
                node, TD_EMIT(node, "take_along_axis", TD_OF(x, indices), td_with_int("axis", time)), x));
}

const td_operator td_onnx_indexing[] = {
    {"Gather", lower_gather},
    {"GatherElements", lower_gather_elements},
    {"GatherND", lower_gather_nd},
    {"OneHot", lower_one_hot},
    {"ReverseSequence", lower_reverse_sequence},
    {"Scatter", lower_scatter_elements},
    {"ScatterElements", lower_scatter_elements},
    {"ScatterND", lower_scatter_nd},
    {"TensorScatter", lower_tensor_scatter},
    {0},
};
