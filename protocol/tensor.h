/* The forms in which a request can give a tensor. */
#pragma once

#include "protocol/fields.h"

typedef enum {
    TD_FORM_BYTES,     /* {dtype, shape, data} */
    TD_FORM_BYTE_LIST, /* the same, with `data` as a list of byte values */
    TD_FORM_VALUES,    /* {dtype, values} */
    TD_FORM_LITERAL,
    TD_FORM_REF,
    TD_FORM_SHM,
} td_form;

typedef struct {
    td_form form;
    td_dtype dtype;         /* of a literal: bool if it holds booleans only, else float64 */
    td_dtype encoded_dtype; /* the same, but int64 or uint64 if every number was encoded as an integer */
    bool has_long_integers; /* of a literal: some that float64 may round */
    bool column_major;
    int rank;
    int64_t shape[TD_MAX_RANK];
    int64_t bytes;        /* when dense */
    int64_t plain_values; /* what counts against the limit on those */
    const char *data;     /* TD_FORM_BYTES */
    td_item values;       /* the list, the values or the literal */
    td_text name;         /* of the resident tensor or the shared memory */
    int64_t offset;
} td_wire_tensor;

/* Checks the tensor at the cursor, all but whether its numbers fit its dtype, and moves past it. */
td_status td_read_tensor(td_item *cursor, td_wire_tensor *tensor, td_error *error);

td_status td_read_shape(td_item item, int *rank, int64_t shape[TD_MAX_RANK], td_complaint complaint);

/* Writes the `bytes` of a tensor in one of the first three forms. Bools may be any byte. */
td_status td_write_tensor_bytes(const td_wire_tensor *tensor, void *data, td_error *error);

/* Writes a literal's elements; dtype_mismatch if one does not fit. */
td_status td_write_literal(td_item literal, td_dtype dtype, void *data, td_error *error);
