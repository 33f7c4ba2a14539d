/* Sequences and optionals, inside a graph. */
#include "formats/onnx/flow.h"
#include "formats/onnx/graph.h"
#include "formats/onnx/protobuf.h"
#include "formats/onnx/tensors.h"

static td_sequence take_sequence(td_lowering *node, int input) {
    return td_sequence_in(node, td_take_any(node, input));
}

static void give_sequence(td_lowering *node, td_sequence sequence) {
    td_give(node, 0, td_sequence_value(node, sequence));
}

static td_sequence sequence_of(td_lowering *node, td_dtype dtype, td_symbols elements) {
    td_sequence sequence = {dtype, .rest = elements};
    for (int i = 0; i < elements.count; i++)
        sequence.like = td_like_either(node, sequence.like, elements.items[i]);
    return sequence;
}

static void lower_sequence_empty(td_lowering *node) {
    give_sequence(node, (td_sequence){td_dtype_attribute(node, "dtype", TD_FLOAT32)});
}

static void lower_sequence_construct(td_lowering *node) {
    td_symbol_list elements = {0};
    for (int i = 0; i < td_input_count(node); i++) td_append(node, &elements, td_take(node, i));
    td_sequence sequence = sequence_of(node, td_take(node, 0)->dtype, elements.list);
    if (elements.list.count <= TD_MAX_OPERANDS) {
        const td_packed_sequence packed = td_pack_sequence(node, sequence);
        sequence.whole = td_packed_from(node, packed.data, packed.table);
    }
    give_sequence(node, sequence);
}

static void lower_sequence_insert(td_lowering *node) {
    give_sequence(
        node, td_sequence_insert(node, take_sequence(node, 0), td_take(node, 1), td_take_optional(node, 2)));
}

static void lower_sequence_erase(td_lowering *node) {
    give_sequence(node, td_sequence_erase(node, take_sequence(node, 0), td_take_optional(node, 1)));
}

static void lower_sequence_at(td_lowering *node) {
    td_give(node, 0, td_sequence_at(node, take_sequence(node, 0), td_take(node, 1)));
}

static void lower_sequence_length(td_lowering *node) {
    td_give(node, 0, td_sequence_length(node, take_sequence(node, 0)));
}

/* ---- Splitting and joining ---- */

/* A matrix is cut into blocks of those widths, which then lie end to end. Where each of its elements goes. */
static const td_symbol *packed_places(td_lowering *node, const td_symbol *rows, const td_symbol *widths) {
    const td_symbol *starts = TD_APPLY(node, "sub", TD_APPLY(node, "cumsum", widths), widths);
    const td_symbol *start = TD_APPLY(node, "repeat", starts, widths),
                    *width = TD_APPLY(node, "repeat", widths, widths);
    const td_symbol *column = TD_APPLY(node, "sub", td_count_up(node, td_dim(node, start, 0)), start);
    const td_symbol *in_first_row = TD_APPLY(node, "add", TD_APPLY(node, "mul", start, rows), column);
    const td_symbol *places = TD_APPLY(
        node, "add", in_first_row, TD_APPLY(node, "mul", td_trail(node, td_count_up(node, rows), 1), width));
    return td_flatten(node, places);
}

/* `split` is NULL for parts of extent 1, a scalar for parts of that extent, or else their extents. */
static const td_symbol *part_sizes(td_lowering *node, const td_symbol *split, const td_symbol *extent) {
    if (!split) return td_broadcast(node, td_integer(node, 1), extent);
    split = td_cast(node, split, TD_INT64);
    if (td_rank(node, split) > 0) return split;
    const td_symbol *count =
        TD_APPLY(node, "neg", TD_APPLY(node, "floor_divide", TD_APPLY(node, "neg", extent), split));
    return TD_APPLY(node, "minimum",
                    TD_APPLY(node, "sub", extent, TD_APPLY(node, "mul", td_count_up(node, count), split)),
                    split);
}

static td_packed_sequence *pack_parts(td_lowering *node, const td_symbol *x, int axis, const td_symbol *sizes,
                                      bool keeps_axis) {
    const td_symbol *before = td_dims(node, x, 0, axis), *after = td_dims(node, x, axis + 1, INT64_MAX);
    const td_symbol *rows = td_product(node, before),
                    *widths = TD_APPLY(node, "mul", sizes, td_product(node, after));
    const bool is_cut = td_take_optional(node, 1);
    const td_symbol *data = td_flatten(node, is_cut ? x : td_move_axis(node, x, axis, 0));
    if (is_cut)
        data = TD_EMIT(node, "index_add", TD_OF(data, packed_places(node, rows, widths), data),
                       td_with_word("combine", "set"));

    const int rank = x->rank - !keeps_axis;
    const td_symbol *own = td_broadcast(node, td_integer(node, 0), td_integer(node, keeps_axis));
    const td_symbol *zeros = td_broadcast(node, td_integer(node, 0), td_integer(node, TD_MAX_RANK - rank));
    const td_symbol *table =
        td_join(node, TD_OF(td_integers(node, TD_INTS(0, rank)), before, own, after, zeros));
    const td_symbol *columns = td_count_up(node, td_integer(node, TD_ROW_LENGTH));
    table = TD_APPLY(node, "select", columns, table, td_trail(node, TD_APPLY(node, "mul", widths, rows), 1));
    if (keeps_axis)
        table =
            TD_APPLY(node, "select", td_compare(node, columns, "eq", td_integer(node, TD_ROW_EXTENTS + axis)),
                     td_trail(node, sizes, 1), table);
    return td_packed_from(node, data, table);
}

static void lower_split_to_sequence(td_lowering *node) {
    enum { MOST_LISTED = 1024 };
    const td_symbol *x = td_take(node, 0), *split = td_take_optional(node, 1);
    const int axis = td_axis(node, td_int_attribute(node, "axis", 0), td_rank(node, x));
    const bool keeps_axis = split || td_int_attribute(node, "keepdims", 1);
    const td_symbol *sizes = part_sizes(node, split, td_dim(node, x, axis));
    td_packed_sequence *packed = pack_parts(node, x, axis, sizes, keeps_axis);
    if (td_length_of(sizes) < 1 || td_length_of(sizes) > MOST_LISTED) {
        give_sequence(node,
                      (td_sequence){x->dtype, td_like(node, x->dtype, x->rank - !keeps_axis, NULL), packed});
        return;
    }
    const td_symbol *first =
        TD_EMIT(node, "split", TD_OF(x), td_with_value("sizes", sizes), td_with_int("axis", axis));
    td_symbol_list parts = {0};
    for (int i = 0; i < td_length_of(sizes); i++)
        td_append(node, &parts,
                  keeps_axis ? td_sibling(node, first, i)
                             : td_squeeze(node, td_sibling(node, first, i), TD_INTS(axis)));
    td_sequence sequence = sequence_of(node, x->dtype, parts.list);
    sequence.whole = packed;
    give_sequence(node, sequence);
}

static const td_symbol *join_packed(td_lowering *node, td_sequence sequence, int64_t stated_axis,
                                    bool is_new) {
    const td_packed_sequence packed = td_pack_sequence(node, sequence);
    const td_symbol *shape =
        td_shape_in_row(node, sequence, td_lookup(node, packed.table, 0, td_integer(node, 0)));
    if (is_new)
        return td_move_axis(
            node, td_reshape(node, packed.data, td_join(node, TD_OF(td_dim(node, packed.table, 0), shape))),
            0, stated_axis);
    const int axis = td_axis(node, stated_axis, td_rank(node, sequence.like));
    const td_symbol *before = td_narrow(node, shape, 0, 0, axis),
                    *after = td_narrow(node, shape, 0, axis + 1, INT64_MAX);
    const td_symbol *sizes = td_pick(node, packed.table, 1, TD_ROW_EXTENTS + axis), *data = packed.data;
    if (axis > 0)
        data = td_lookup(node, data, 0,
                         packed_places(node, td_product(node, before),
                                       TD_APPLY(node, "mul", sizes, td_product(node, after))));
    return td_reshape(node, data, td_join(node, TD_OF(before, TD_APPLY(node, "reduce_sum", sizes), after)));
}

static void lower_concat_from_sequence(td_lowering *node) {
    const td_sequence sequence = take_sequence(node, 0);
    const int64_t axis = td_int_attribute(node, "axis", 0);
    const bool is_new = td_int_attribute(node, "new_axis", 0);
    td_symbol_list parts = {0};
    if (sequence.front) {
        td_sequence known = sequence;
        known.like = sequence.like ?: td_like(node, sequence.dtype, TD_MAX_RANK - 1, NULL);
        td_give(node, 0, join_packed(node, known, axis, is_new));
        return;
    }
    for (int i = 0; i < sequence.rest.count; i++)
        td_append(node, &parts,
                  is_new ? td_unsqueeze(node, sequence.rest.items[i], TD_INTS(axis))
                         : sequence.rest.items[i]);
    td_give(node, 0, td_concat(node, parts.list, axis));
}

/* ---- SequenceMap ---- */

/* Gives true, and each sequence with one more result. An empty one takes the dtype of that. */
static td_symbols map_step(td_lowering *node, const td_symbol *position, td_symbols results) {
    td_symbol_list inputs = {0}, outputs = {0};
    for (int i = 0; i < td_input_count(node); i++) {
        const td_symbol *input = td_take_any(node, i);
        td_append(node, &inputs,
                  td_term_of(input)->sequence ? td_sequence_at(node, take_sequence(node, i), position)
                                              : input);
    }
    const td_symbols given = td_lower_subgraph(node, "body", inputs.list);
    td_append(node, &outputs, td_number(node, TD_BOOL, 1));
    for (int i = 0; i < given.count; i++) {
        const td_sequence so_far =
            i < results.count ? td_sequence_in(node, results.items[i]) : (td_sequence){given.items[i]->dtype};
        td_append(node, &outputs,
                  td_sequence_value(node, td_sequence_insert(node, so_far, given.items[i], NULL)));
    }
    return outputs.list;
}

static void lower_sequence_map(td_lowering *node) {
    const td_sequence first = take_sequence(node, 0);
    td_symbols results = {0};
    if (!first.front && first.rest.count > 0) {
        for (int i = 0; i < first.rest.count && !td_has_failed(node); i++) {
            const td_symbols step = map_step(node, td_integer(node, i), results);
            if (step.count) results = (td_symbols){step.items + 1, step.count - 1};
        }
    } else { /* a step in a subgraph that is thrown away tells the results' dtypes */
        const td_symbols step =
            map_step(node, &td_open_subgraph(node, TD_OF(td_integer(node, 0)))->facts, results);
        td_close_subgraph(node, (td_symbols){0});
        td_symbol_list empty = {0};
        for (int i = 1; i < step.count; i++)
            td_append(node, &empty,
                      td_sequence_value(node, (td_sequence){td_sequence_in(node, step.items[i]).dtype}));
        results = td_lower_loop(node, td_sequence_length(node, first), NULL, empty.list, map_step);
    }
    for (int i = 0; i < results.count; i++) td_give(node, i, results.items[i]);
}

/* ---- Optionals ---- */

static const td_symbol *stand_in_for_nothing(td_lowering *node) {
    static const int64_t zeros[TD_MAX_RANK];
    td_onnx_type type;
    td_require_attribute(node, "type");
    td_read_onnx_type(node, td_message_attribute(node, "type", TD_ATTRIBUTE_TYPE_PROTO), &type);
    const td_dtype dtype = td_dtype_of_element(node, type.element_type);
    if (type.kind == TD_TYPE_SEQUENCE) return td_sequence_value(node, (td_sequence){dtype});
    return td_new_constant(node, dtype, (td_ints){zeros, type.rank == TD_UNKNOWN_RANK ? 1 : type.rank},
                           &(void *){0});
}

static bool has_input(const td_lowering *node) { return td_input_count(node) > 0 && node->inputs[0]; }

static void lower_optional(td_lowering *node) {
    const td_symbol *value = has_input(node) ? td_take_any(node, 0) : stand_in_for_nothing(node);
    td_give(node, 0, td_with_presence(node, value, td_number(node, TD_BOOL, has_input(node))));
}

static void lower_optional_has_element(td_lowering *node) {
    const td_symbol *is_present = has_input(node) ? td_term_of(td_take_any(node, 0))->is_present : NULL;
    td_give(node, 0, is_present ?: td_number(node, TD_BOOL, has_input(node)));
}

static void lower_optional_get_element(td_lowering *node) {
    td_give(node, 0, td_with_presence(node, td_take_any(node, 0), NULL));
}

const td_operator td_onnx_sequences[] = {
    {"ConcatFromSequence", lower_concat_from_sequence},
    {"Optional", lower_optional},
    {"OptionalGetElement", lower_optional_get_element,
     .note = "An empty optional gives an empty value, or a zero."},
    {"OptionalHasElement", lower_optional_has_element},
    {"SequenceAt", lower_sequence_at},
    {"SequenceConstruct", lower_sequence_construct},
    {"SequenceEmpty", lower_sequence_empty},
    {"SequenceErase", lower_sequence_erase},
    {"SequenceInsert", lower_sequence_insert},
    {"SequenceLength", lower_sequence_length},
    {"SequenceMap", lower_sequence_map},
    {"SplitToSequence", lower_split_to_sequence},
    {0},
};
