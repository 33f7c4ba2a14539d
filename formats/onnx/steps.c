/* The steps that many lowerings take. */
#include "formats/onnx/import.h"

const td_symbol *td_dims(td_lowering *node, const td_symbol *x, int64_t start, int64_t end) {
    return td_narrow(node, td_shape_of(node, x), 0, start, end);
}

const td_symbol *td_join(td_lowering *node, td_symbols parts) {
    const td_symbol **vectors = td_scratch(node, (size_t)parts.count, sizeof(const td_symbol *));
    if (!vectors || parts.count == 0) return td_integers(node, (td_ints){0});
    for (int i = 0; i < parts.count; i++) {
        const td_symbol *part = td_cast(node, parts.items[i], TD_INT64);
        vectors[i] = part->rank == 1 ? part : TD_EMIT(node, "reshape", TD_OF(part), td_with_int("shape", -1));
    }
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
