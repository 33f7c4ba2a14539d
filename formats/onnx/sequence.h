/* The engine has only tensors. A sequence is a list of values while its length is known at load. Otherwise it
 * is packed: all its elements end to end in one vector, and a table with a row for each. */
#pragma once

#include "formats/onnx/subgraphs.h"

/* A row: the number of elements, the rank, and the extents followed by zeros. */
enum { TD_ROW_SIZE, TD_ROW_RANK, TD_ROW_EXTENTS, TD_ROW_LENGTH = TD_ROW_EXTENTS + TD_MAX_RANK };

typedef struct {
    const td_symbol *data, *table;
    const td_symbol *starts; /* where each element begins in `data`, and where the last one ends */
    bool is_read;
} td_packed_sequence;

typedef struct td_sequence {
    td_dtype dtype;
    const td_symbol *like;     /* what its elements have in common; NULL if it never has any */
    td_packed_sequence *front; /* or NULL */
    td_symbols rest;           /* the elements after those */
    td_packed_sequence *whole; /* optional: all of it, packed ahead of a loop that may index it */
} td_sequence;

const td_symbol *td_sequence_value(td_lowering *node, td_sequence sequence);

/* Refuses any other value. */
td_sequence td_sequence_in(td_lowering *node, const td_symbol *value);

td_packed_sequence *td_packed_from(td_lowering *node, const td_symbol *data, const td_symbol *table);
td_packed_sequence td_pack_sequence(td_lowering *node, td_sequence sequence);

/* td_like_both, where either may be NULL. */
const td_symbol *td_like_either(td_lowering *node, const td_symbol *a, const td_symbol *b);

const td_symbol *td_sequence_length(td_lowering *node, td_sequence sequence);
const td_symbol *td_sequence_at(td_lowering *node, td_sequence sequence, const td_symbol *position);

/* The shape in a row of the table. */
const td_symbol *td_shape_in_row(td_lowering *node, td_sequence sequence, const td_symbol *row);

/* A NULL position is the end. */
td_sequence td_sequence_insert(td_lowering *node, td_sequence sequence, const td_symbol *element,
                               const td_symbol *position);
td_sequence td_sequence_erase(td_lowering *node, td_sequence sequence, const td_symbol *position);
