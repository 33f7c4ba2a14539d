/* From a tensor on the wire to an operand. */
#include "base/fixed_limits.h"
#include "protocol/tensor.h"
#include "server/graph/graph.h"

td_status td_graph_add_operand(td_graph *graph, td_operand **operand, td_error *error) {
    td_operand *operands = td_arena_extend(graph->arena, graph->operands, graph->operand_count,
                                           &graph->operand_capacity, sizeof *operands, error);
    if (!operands) return td_allocation_status(error);
    graph->operands = operands;
    *operand = &operands[graph->operand_count++];
    **operand = (td_operand){0};
    return TD_OK;
}

static td_status take_data(td_graph *graph, const td_wire_tensor *wire, td_operand *operand,
                           td_error *error) {
    td_tensor *tensor = &operand->tensor;
    size_t bytes = (size_t)wire->bytes;
    if (bytes < TD_DIVERTED_BYTES) {
        TD_ALLOCATE(tensor->data, bytes, graph->arena, error);
        if (wire->form == TD_FORM_BYTES) operand->bytes_in_frame = (td_item)wire->data;
        return td_write_tensor_bytes(wire, tensor->data, error);
    }
    bool is_diverted = wire->form == TD_FORM_BYTES;
    tensor->buffer =
        is_diverted ? td_buffer_retain(td_buffer_of(wire->data)) : td_buffer_new(bytes, TD_NEED_TENSOR);
    if (!tensor->buffer) return td_memory_refusal(bytes, error);
    tensor->data = td_buffer_data(tensor->buffer);
    operand->is_disposable = !graph->is_preparing;
    return is_diverted ? TD_OK : td_write_tensor_bytes(wire, tensor->data, error);
}

td_status td_graph_read_operand(td_graph *graph, td_item *cursor, td_error *error) {
    td_wire_tensor wire;
    TD_TRY(td_read_tensor(cursor, &wire, error));
    graph->plain_values += wire.plain_values;
    if (graph->plain_values > TD_MAX_PLAIN_VALUES)
        return td_fail(error, TD_LIMIT_EXCEEDED,
                       "the request has at least %" PRId64
                       " plain values; the limit is %d: send bytes in `data`",
                       graph->plain_values, TD_MAX_PLAIN_VALUES);

    td_operand *operand;
    TD_TRY(td_graph_add_operand(graph, &operand, error));
    if (wire.form == TD_FORM_REF) {
        operand->source = TD_FROM_REF;
        operand->name = wire.name;
        return TD_OK;
    }
    td_view view;
    td_set_shape(&view, wire.dtype, wire.rank, wire.shape);
    (wire.column_major ? td_view_set_column_major : td_view_set_row_major)(&view);
    TD_TRY(td_layout_keep(&view, graph->arena, &operand->tensor.layout, error));
    if (wire.form == TD_FORM_LITERAL) {
        operand->source = TD_FROM_LITERAL;
        operand->literal = wire.values;
        operand->encoded_dtype = wire.encoded_dtype;
        return TD_OK;
    }
    operand->has_raw_bools = wire.dtype == TD_BOOL && wire.form != TD_FORM_VALUES;
    if (wire.form != TD_FORM_SHM) return take_data(graph, &wire, operand, error);
    operand->source = TD_FROM_SHM;
    operand->name = wire.name;
    operand->offset = wire.offset;
    return TD_OK;
}
