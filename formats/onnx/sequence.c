#include "formats/onnx/sequence.h"

const td_symbol *td_sequence_value(td_lowering *node, td_sequence sequence) {
    td_term *term = td_new_terms(node, 1);
    td_sequence *copy = td_scratch(node, 1, sizeof *copy);
    if (!copy) return td_placeholder(node);
    *copy = sequence;
    term->sequence = copy;
    return &term->facts;
}

td_sequence td_sequence_in(td_lowering *node, const td_symbol *value) {
    if (td_term_of(value)->sequence) return *td_term_of(value)->sequence;
    td_refuse(node, TD_INVALID_REQUEST, "a value must be a sequence, but is a tensor");
    return (td_sequence){TD_FLOAT32};
}

const td_symbol *td_like_either(td_lowering *node, const td_symbol *a, const td_symbol *b) {
    return a || b ? td_like_both(node, a ?: b, b ?: a) : NULL;
}

/* ---- The packed form ---- */

td_packed_sequence *td_packed_from(td_lowering *node, const td_symbol *data, const td_symbol *table) {
    td_packed_sequence *packed = td_scratch(node, 1, sizeof *packed);
    const td_symbol *sizes = td_join(node, TD_OF(td_integer(node, 0), td_pick(node, table, 1, TD_ROW_SIZE)));
    if (packed) *packed = (td_packed_sequence){data, table, TD_APPLY(node, "cumsum", sizes)};
    return packed;
}

static const td_symbol *table_of(td_lowering *node, const td_symbol *x) {
    const td_symbol *shape = td_shape_of(node, x), *rank = td_dim(node, shape, 0);
    const td_symbol *zeros =
        td_broadcast(node, td_integer(node, 0), TD_APPLY(node, "sub", td_integer(node, TD_MAX_RANK), rank));
    return td_reshape(node, td_join(node, TD_OF(td_product(node, shape), rank, shape, zeros)),
                      td_integers(node, TD_INTS(1, TD_ROW_LENGTH)));
}

td_packed_sequence td_pack_sequence(td_lowering *node, td_sequence sequence) {
    if (sequence.front) sequence.front->is_read = true;
    if (sequence.whole) return *sequence.whole;
    if (sequence.front && sequence.rest.count == 0) return *sequence.front;
    td_symbol_list data = {0}, tables = {0};
    if (sequence.front || sequence.rest.count == 0) {
        td_append(node, &data,
                  sequence.front ? sequence.front->data
                                 : td_new_constant(node, sequence.dtype, TD_INTS(0), &(void *){0}));
        td_append(node, &tables,
                  sequence.front ? sequence.front->table
                                 : td_new_constant(node, TD_INT64, TD_INTS(0, TD_ROW_LENGTH), &(void *){0}));
    }
    for (int i = 0; i < sequence.rest.count; i++) {
        td_append(node, &data, td_flatten(node, sequence.rest.items[i]));
        td_append(node, &tables, table_of(node, sequence.rest.items[i]));
    }
    const td_packed_sequence *packed =
        td_packed_from(node, td_concat(node, data.list, 0), td_concat(node, tables.list, 0));
    const td_symbol *none = td_placeholder(node);
    return packed ? *packed : (td_packed_sequence){none, none, none};
}

const td_symbol *td_shape_in_row(td_lowering *node, td_sequence sequence, const td_symbol *row) {
    const td_symbol *first = td_integer(node, TD_ROW_EXTENTS);
    const bool knows_rank = sequence.like && sequence.like->rank != TD_UNKNOWN_RANK;
    const td_symbol *rank =
        knows_rank ? td_integer(node, sequence.like->rank) : td_pick(node, row, 0, TD_ROW_RANK);
    return td_window(node, row, 0, first, TD_APPLY(node, "add", first, rank));
}

/* ---- Elements ---- */

const td_symbol *td_sequence_length(td_lowering *node, td_sequence sequence) {
    const td_symbol *count = td_integer(node, sequence.rest.count);
    if (!sequence.front) return count;
    sequence.front->is_read = true;
    return TD_APPLY(node, "add", td_dim(node, sequence.front->table, 0), count);
}

static const td_symbol *from_start(td_lowering *node, td_sequence sequence, const td_symbol *position) {
    return td_wrap_index(node, td_scalar_of(node, position), td_sequence_length(node, sequence));
}

/* An index into `rest` that is below `limit`, or -1 if it takes a run to find one, or to refuse it. */
static int listed_index(td_lowering *node, td_sequence sequence, const td_symbol *position, int limit) {
    if (sequence.front || !position->constant) return -1;
    const td_ints index = td_constant_ints(node, from_start(node, sequence, position), "the position");
    return index.count == 1 && index.items[0] >= 0 && index.items[0] < limit ? (int)index.items[0] : -1;
}

const td_symbol *td_sequence_at(td_lowering *node, td_sequence sequence, const td_symbol *position) {
    const int index = listed_index(node, sequence, position, sequence.rest.count);
    if (index >= 0) return sequence.rest.items[index];
    const td_packed_sequence packed = td_pack_sequence(node, sequence);
    position = from_start(node, sequence, position);
    const td_symbol *row =
        td_reshape(node, td_lookup(node, packed.table, 0, position), td_integer(node, TD_ROW_LENGTH));
    const td_symbol *start = td_join(node, TD_OF(td_lookup(node, packed.starts, 0, position)));
    const td_symbol *flat = TD_EMIT(node, "dynamic_slice", TD_OF(packed.data, start),
                                    td_with_value("sizes", td_pick(node, row, 0, TD_ROW_SIZE)));
    const td_symbol *element = td_reshape(node, flat, td_shape_in_row(node, sequence, row));
    return sequence.like ? td_declare_like(node, element, sequence.like) : element;
}

static td_sequence splice_list(td_lowering *node, td_sequence sequence, int index, const td_symbol *element) {
    td_symbol_list list = {0};
    for (int i = 0; i <= sequence.rest.count; i++) {
        if (i == index && element) td_append(node, &list, element);
        if (i < sequence.rest.count && (i != index || element))
            td_append(node, &list, sequence.rest.items[i]);
    }
    return (td_sequence){sequence.dtype, sequence.like, sequence.front, list.list};
}

static const td_symbol *splice_rows(td_lowering *node, const td_symbol *x, const td_symbol *start,
                                    const td_symbol *end, const td_symbol *added) {
    const td_symbol *before = td_window(node, x, 0, td_integer(node, 0), start);
    const td_symbol *after = td_window(node, x, 0, end, td_integer(node, INT64_MAX));
    return td_concat(node, added ? TD_OF(before, added, after) : TD_OF(before, after), 0);
}

/* Puts the element in at that position, or without one takes out what is there. */
static td_sequence splice(td_lowering *node, td_sequence sequence, const td_symbol *position,
                          const td_symbol *element) {
    const int index = listed_index(node, sequence, position, sequence.rest.count + (element != NULL));
    if (index >= 0) return splice_list(node, sequence, index, element);
    const td_packed_sequence packed = td_pack_sequence(node, sequence);
    const td_symbol *start = from_start(node, sequence, position),
                    *end = TD_APPLY(node, "add", start, td_integer(node, !element));
    const td_symbol *data =
        splice_rows(node, packed.data, td_lookup(node, packed.starts, 0, start),
                    td_lookup(node, packed.starts, 0, end), element ? td_flatten(node, element) : NULL);
    const td_symbol *table =
        splice_rows(node, packed.table, start, end, element ? table_of(node, element) : NULL);
    return (td_sequence){sequence.dtype, sequence.like, td_packed_from(node, data, table)};
}

td_sequence td_sequence_insert(td_lowering *node, td_sequence sequence, const td_symbol *element,
                               const td_symbol *position) {
    if (element->dtype != sequence.dtype || td_term_of(element)->sequence)
        td_refuse(node, TD_DTYPE_MISMATCH, "an element of the sequence must be a tensor of %s",
                  td_dtype_text(sequence.dtype));
    sequence.like = td_like_either(node, sequence.like, element);
    return position ? splice(node, sequence, position, element)
                    : splice_list(node, sequence, sequence.rest.count, element);
}

td_sequence td_sequence_erase(td_lowering *node, td_sequence sequence, const td_symbol *position) {
    return splice(node, sequence, position ?: td_integer(node, -1), NULL);
}
