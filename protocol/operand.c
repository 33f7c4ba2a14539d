#include "protocol/operand.h"

#include "base/fixed_limits.h"
#include "protocol/tensor.h"

td_status td_add_operand(td_operands *operands, td_operand **operand, td_error *error) {
    td_operand *items = td_arena_extend(operands->arena, operands->items, operands->count,
                                        &operands->capacity, sizeof *items, error);
    if (!items) return td_allocation_status(error);
    operands->items = items;
    *operand = &items[operands->count++];
    **operand = (td_operand){0};
    return TD_OK;
}

static td_status allocate_data(td_ndarray *tensor, size_t bytes, td_arena *arena, td_error *error) {
    if (bytes < TD_DIVERTED_BYTES) {
        TD_ALLOCATE(tensor->data, bytes, arena, error);
        return TD_OK;
    }
    if (!(tensor->buffer = td_buffer_new(bytes, TD_NEED_TENSOR)))
        return td_memory_refusal_beside(bytes, arena->bytes, error);
    tensor->data = td_buffer_data(tensor->buffer);
    return TD_OK;
}

static td_status take_data(const td_wire_tensor *wire, td_ndarray *tensor, td_arena *arena, td_error *error) {
    if (wire->form == TD_FORM_BYTES && wire->bytes >= TD_DIVERTED_BYTES) {
        tensor->buffer = td_buffer_retain(td_buffer_of(wire->data));
        tensor->data = td_buffer_data(tensor->buffer);
        return TD_OK;
    }
    TD_TRY(allocate_data(tensor, (size_t)wire->bytes, arena, error));
    return td_write_tensor_bytes(wire, tensor->data, error);
}

/* Where floats stand beside integers that float64 would round, the floats may yet be whole. */
static td_status take_literal(const td_wire_tensor *wire, td_ndarray *tensor, td_arena *arena,
                              td_error *error) {
    TD_ALLOCATE(tensor->literal, 1, arena, error);
    *tensor->literal = (td_literal){wire->encoded_dtype, wire->encoded_dtype};
    TD_TRY(allocate_data(tensor, (size_t)wire->bytes, arena, error));
    static const td_dtype exact[] = {TD_INT64, TD_UINT64};
    for (int i = 0; i < 2 && wire->has_long_integers && wire->encoded_dtype == TD_FLOAT64; i++) {
        if (td_write_literal(wire->values, exact[i], tensor->data, error)) continue;
        tensor->literal->stored = exact[i];
        return TD_OK;
    }
    return td_write_literal(wire->values, wire->encoded_dtype, tensor->data, error);
}

td_status td_read_operand(td_operands *operands, td_item *cursor, td_error *error) {
    td_wire_tensor wire;
    TD_TRY(td_read_tensor(cursor, &wire, error));
    operands->plain_values += wire.plain_values;
    if (operands->plain_values > TD_MAX_PLAIN_VALUES)
        return td_fail(error, TD_LIMIT_EXCEEDED,
                       "the request has at least %" PRId64
                       " plain values; the limit is %d: send bytes in `data`",
                       operands->plain_values, TD_MAX_PLAIN_VALUES);

    td_operand *operand;
    TD_TRY(td_add_operand(operands, &operand, error));
    if (wire.form == TD_FORM_REF) {
        operand->origin = TD_FROM_REF;
        operand->name = wire.name;
        return TD_OK;
    }
    td_view view;
    td_set_shape(&view, wire.dtype, wire.rank, wire.shape);
    (wire.column_major ? td_view_set_column_major : td_view_set_row_major)(&view);
    TD_TRY(td_layout_keep(&view, operands->arena, &operand->tensor.layout, error));
    if (wire.form == TD_FORM_LITERAL) return take_literal(&wire, &operand->tensor, operands->arena, error);
    operand->has_raw_bools = wire.dtype == TD_BOOL && wire.form != TD_FORM_VALUES;
    if (wire.form == TD_FORM_BYTES && wire.bytes < TD_DIVERTED_BYTES)
        operand->bytes_in_frame = (td_item)wire.data;
    if (wire.form != TD_FORM_SHM) return take_data(&wire, &operand->tensor, operands->arena, error);
    operand->origin = TD_FROM_SHM;
    operand->name = wire.name;
    operand->offset = wire.offset;
    return TD_OK;
}

td_status td_read_named_operands(td_operands *operands, const char *what, td_item tensors, td_error *error) {
    const td_complaint complaint = {error, TD_INVALID_REQUEST};
    if (td_peek(tensors).kind == TD_TOKEN_ARRAY && td_peek(tensors).length > 0)
        return td_complain(tensors, what, "a map from names to tensors", complaint);
    uint32_t pairs;
    TD_TRY(td_enter_map(&tensors, what, &pairs, complaint));
    if (pairs > TD_MAX_VALUES)
        return td_fail(error, TD_LIMIT_EXCEEDED, "%s has %u tensors; the limit is %d", what, pairs,
                       TD_MAX_VALUES);
    for (; pairs > 0; pairs--) {
        td_text label;
        TD_TRY(td_read_name(tensors, "the name of a tensor", &label, complaint));
        td_take(&tensors);
        if (td_peek(tensors).kind == TD_TOKEN_NIL) {
            td_take(&tensors);
            continue;
        }
        if (td_read_operand(operands, &tensors, error))
            return td_error_prefix(error, "%s: ", td_quote(label).text);
        operands->items[operands->count - 1].label = label;
    }
    return TD_OK;
}

void td_operands_clear(td_operands *operands) {
    for (int i = 0; i < operands->count; i++) td_tensor_release(&operands->items[i].tensor);
}
