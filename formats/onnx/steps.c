/* The steps that many lowerings take. */
#include "formats/onnx/import.h"

const td_symbol *td_dims(td_lowering *node, const td_symbol *x, int64_t start, int64_t end) {
    return td_narrow(node, td_shape_of(node, x), 0, start, end);
}

const td_symbol *td_join(td_lowering *node, td_symbols parts) {
    const td_symbol **vectors = td_scratch(node, (size_t)parts.count, sizeof(const td_symbol *));
    if (!vectors || parts.count == 0) return td_integers(node, (td_ints){0});
    for (int i = 0; i < parts.count; i++)
        vectors[i] = td_flatten(node, td_cast(node, parts.items[i], TD_INT64));
    return td_concat(node, (td_symbols){vectors, parts.count}, 0);
}

const td_symbol *td_cast(td_lowering *node, const td_symbol *x, td_dtype dtype) {
    return x->dtype == dtype ? x : TD_EMIT(node, "convert", TD_OF(x), td_with_int("dtype", dtype));
}

const td_symbol *td_reshape(td_lowering *node, const td_symbol *x, const td_symbol *shape) {
    return TD_EMIT(node, "reshape", TD_OF(x), td_with_value("shape", shape));
}

const td_symbol *td_broadcast(td_lowering *node, const td_symbol *x, const td_symbol *shape) {
    return TD_EMIT(node, "broadcast_in_dim", TD_OF(x), td_with_value("shape", shape));
}

const td_symbol *td_transpose(td_lowering *node, const td_symbol *x, td_ints perm) {
    return td_declare(node, TD_EMIT(node, "transpose", TD_OF(x), td_with_ints("perm", perm)), x->dtype,
                      perm.count);
}

const td_symbol *td_unsqueeze(td_lowering *node, const td_symbol *x, td_ints axes) {
    return TD_EMIT(node, "unsqueeze", TD_OF(x), td_with_ints("axes", axes));
}

const td_symbol *td_squeeze(td_lowering *node, const td_symbol *x, td_ints axes) {
    return TD_EMIT(node, "squeeze", TD_OF(x), td_with_ints("axes", axes));
}

const td_symbol *td_concat(td_lowering *node, td_symbols parts, int64_t axis) {
    if (parts.count == 1) return parts.items[0];
    const td_symbol *joined = TD_EMIT(node, "concatenate", parts, td_with_int("axis", axis));
    for (int i = 0; i < parts.count && joined->rank == TD_UNKNOWN_RANK; i++)
        td_declare(node, joined, joined->dtype, parts.items[i]->rank);
    if (td_is_exact(joined) || axis < -joined->rank || axis >= joined->rank) return joined;

    /* Any part tells the other extents, and all together the one that is joined. */
    int64_t shape[TD_MAX_RANK], total = 0;
    for (int other = 0; other < joined->rank; other++) shape[other] = TD_UNKNOWN_EXTENT;
    for (int i = 0; i < parts.count; i++) {
        const int64_t extent = td_known_extent(parts.items[i], axis);
        if (total < 0 || extent < 0 || !td_add_fits(total, extent, &total)) total = TD_UNKNOWN_EXTENT;
        for (int other = 0; other < joined->rank; other++)
            shape[other] = td_max(shape[other], td_known_extent(parts.items[i], other));
    }
    shape[td_axis(node, axis, joined->rank)] = total;
    td_set_facts(node, td_term_of(joined), joined->dtype, joined->rank, shape);
    return joined;
}

const td_symbol *td_compare(td_lowering *node, const td_symbol *a, const char *direction,
                            const td_symbol *b) {
    return TD_EMIT(node, "compare", TD_OF(a, b), td_with_word("direction", direction));
}

const td_symbol *td_narrow(td_lowering *node, const td_symbol *x, int64_t axis, int64_t start, int64_t end) {
    return TD_EMIT(node, "slice", TD_OF(x), td_with_int("starts", start), td_with_int("ends", end),
                   td_with_int("axes", axis));
}

const td_symbol *td_pick(td_lowering *node, const td_symbol *x, int64_t axis, int64_t index) {
    const int64_t end = index == -1 || index == INT64_MAX ? INT64_MAX : index + 1;
    return td_squeeze(node, td_narrow(node, x, axis, index, end), TD_INTS(axis));
}

const td_symbol *td_count_up(td_lowering *node, const td_symbol *count) {
    return TD_EMIT(node, "iota", TD_NO_INPUTS, td_with_value("shape", count));
}

const td_symbol *td_window(td_lowering *node, const td_symbol *x, int64_t axis, const td_symbol *start,
                           const td_symbol *end) {
    return TD_EMIT(node, "slice", TD_OF(x), td_with_value("starts", start), td_with_value("ends", end),
                   td_with_int("axes", axis));
}

const td_symbol *td_scalar_of(td_lowering *node, const td_symbol *x) {
    return x->rank == 0 ? x : TD_EMIT(node, "reshape", TD_OF(x), td_with_ints("shape", (td_ints){0}));
}

const td_symbol *td_product(td_lowering *node, const td_symbol *extents) {
    return td_length_of(extents) == 1 ? td_scalar_of(node, extents) : TD_APPLY(node, "reduce_prod", extents);
}

const td_symbol *td_as_matrix(td_lowering *node, const td_symbol *x, int64_t axis) {
    if (x->rank != TD_UNKNOWN_RANK && axis != x->rank) td_axis(node, axis, x->rank);
    const td_symbol *rows = td_product(node, td_dims(node, x, 0, axis));
    return td_reshape(node, x,
                      td_join(node, TD_OF(rows, td_product(node, td_dims(node, x, axis, INT64_MAX)))));
}

const td_symbol *td_input_or_ints(td_lowering *node, int input, const char *attribute) {
    if (td_has_attribute(node, attribute)) return td_integers(node, td_ints_attribute(node, attribute));
    return td_take_optional(node, input);
}

const td_symbol *td_declare_like(td_lowering *node, const td_symbol *value, const td_symbol *like) {
    if (!td_is_exact(value)) td_set_facts(node, td_term_of(value), value->dtype, like->rank, like->shape);
    return value;
}

const td_symbol *td_trail(td_lowering *node, const td_symbol *x, int count) {
    int64_t axes[TD_MAX_RANK];
    count = (int)td_min(count, TD_MAX_RANK);
    for (int i = 0; i < count; i++) axes[i] = -1 - i;
    return count > 0 ? td_unsqueeze(node, x, (td_ints){axes, count}) : x;
}

const td_symbol *td_move_axis(td_lowering *node, const td_symbol *x, int64_t from, int64_t to) {
    if (from == to) return x;
    const int rank = td_rank(node, x), source = td_axis(node, from, rank), target = td_axis(node, to, rank);
    int64_t perm[TD_MAX_RANK];
    for (int axis = 0, other = 0; axis < rank; axis++) {
        other += other == source;
        perm[axis] = axis == target ? source : other++;
    }
    return td_transpose(node, x, (td_ints){perm, rank});
}

const td_symbol *td_lookup(td_lowering *node, const td_symbol *x, int64_t axis, const td_symbol *indices) {
    return TD_EMIT(node, "index_select", TD_OF(x, indices), td_with_int("axis", axis));
}

/* Adding the extent changes the sign of just those that count from the end. */
const td_symbol *td_wrap_index(td_lowering *node, const td_symbol *indices, const td_symbol *extent) {
    indices = td_cast(node, indices, TD_INT64);
    const td_symbol *wrapped = TD_APPLY(node, "add", indices, extent);
    const td_symbol *is_from_end =
        td_compare(node, TD_APPLY(node, "xor", indices, wrapped), "lt", td_integer(node, 0));
    return TD_APPLY(node, "select", is_from_end, wrapped, indices);
}

bool td_is_number(td_lowering *node, const td_symbol *x, double number) {
    if (!x->constant || td_layout_count(x->constant->layout) != 1) return false;
    const td_floats numbers = td_constant_floats(node, x, "a number");
    return numbers.count == 1 && numbers.items[0] == number;
}

const td_symbol *td_take_widened(td_lowering *node) {
    const td_symbol *x = td_take(node, 0);
    return td_cast(node, x, td_widened(x->dtype));
}

void td_give_narrowed(td_lowering *node, const td_symbol *y) {
    td_give(node, 0, td_cast(node, y, td_take(node, 0)->dtype));
}

const td_symbol *td_flatten(td_lowering *node, const td_symbol *x) {
    return x->rank == 1 ? x : TD_EMIT(node, "reshape", TD_OF(x), td_with_int("shape", -1));
}
