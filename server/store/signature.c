#include "server/store/signature.h"

#include <stdarg.h>
#include <stdio.h>

#include "protocol/scope.h"
#include "protocol/writer.h"

/* ---- Wording ---- */

/* What does not fit is cut, between two characters. */
static __attribute__((format(printf, 2, 3))) void append(td_error *error, const char *format, ...) {
    const size_t start = strlen(error->message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message + start, sizeof error->message - start, format, arguments);
    va_end(arguments);
    for (size_t end = strlen(error->message); !td_utf8_valid((td_text){error->message + start, end - start});)
        error->message[--end] = 0;
}

/* As in int64["batch",?,3]. */
static void append_type(td_error *error, const td_onnx_port *port) {
    append(error, "%s", td_dtype_text(port->dtype));
    if (port->rank == TD_UNKNOWN_RANK) return;
    append(error, "[");
    for (int axis = 0; axis < port->rank; axis++) {
        const td_onnx_extent *extent = &port->extents[axis];
        if (axis > 0) append(error, ",");
        if (extent->number != TD_UNKNOWN_EXTENT)
            append(error, "%" PRId64, extent->number);
        else
            append(error, "%s", extent->name.length ? td_quote(extent->name).text : "?");
    }
    append(error, "]");
}

td_status td_list_inputs(const td_signature *signature, td_error *error) {
    if (!signature->is_declared) return error->code;
    append(error, "; the model takes%s", signature->input_count ? "" : " no inputs");
    for (int i = 0; i < signature->input_count && strlen(error->message) + 8 < sizeof error->message; i++) {
        append(error, "%s %s ", i ? "," : "", td_quote(signature->inputs[i].name).text);
        append_type(error, &signature->inputs[i]);
    }
    return error->code;
}

/* ---- Checking ---- */

static bool has_shape(const td_onnx_port *port, td_layout layout) {
    if (port->rank == TD_UNKNOWN_RANK) return true;
    if (port->rank != layout.rank) return false;
    for (int axis = 0; axis < port->rank; axis++) {
        const int64_t number = port->extents[axis].number;
        if (number != TD_UNKNOWN_EXTENT && number != layout.shape[axis]) return false;
    }
    return true;
}

static td_status settle_literal(td_ndarray *tensor, td_dtype dtype, td_arena *arena, td_job *job) {
    const td_ndarray *typed;
    TD_TRY(td_literal_as(tensor, dtype, job, &typed));
    td_ndarray settled = {typed->layout, typed->data, td_buffer_retain(typed->buffer)};
    if (!settled.buffer) {
        const size_t bytes = td_layout_bytes(settled.layout);
        if ((settled.data = td_arena_allocate(arena, bytes, 1, job->error)))
            memcpy(settled.data, typed->data, bytes);
    }
    td_literal_clear(tensor->literal);
    if (!settled.data) return td_allocation_status(job->error);
    td_tensor_release(tensor);
    *tensor = settled;
    return TD_OK;
}

td_status td_conform_input(const td_onnx_port *port, td_ndarray *tensor, td_arena *arena, td_job *job) {
    if (tensor->literal && settle_literal(tensor, port->dtype, arena, job))
        return td_error_prefix(job->error, "input %s: ", td_quote(port->name).text);
    const td_layout layout = tensor->layout;
    if (layout.dtype == port->dtype && has_shape(port, layout)) return TD_OK;
    td_fail(job->error, layout.dtype == port->dtype ? TD_SHAPE_MISMATCH : TD_DTYPE_MISMATCH,
            "input %s is %s, but the model expects ", td_quote(port->name).text, td_layout_text(layout).text);
    append_type(job->error, port);
    return job->error->code;
}

td_status td_conform_inputs(const td_signature *signature, td_operands *operands, td_job *job) {
    for (int i = 0; signature->is_declared && i < signature->input_count; i++)
        TD_TRY(td_conform_input(&signature->inputs[i], &operands->items[i].tensor, operands->arena, job));
    return TD_OK;
}

td_status td_explain_mismatch(const td_signature *signature, const td_operands *operands, td_error *error) {
    if (!signature->is_declared || error->code != TD_SHAPE_MISMATCH) return error->code;
    td_scope first_uses = {0};
    td_error ignored;
    for (int i = 0; i < signature->input_count; i++) {
        const td_onnx_port *port = &signature->inputs[i];
        const td_layout layout = operands->items[i].tensor.layout;
        if (!has_shape(port, layout)) break;
        for (int axis = 0; axis < port->rank; axis++) {
            const td_text name = port->extents[axis].name;
            if (name.length == 0) continue;
            const td_scope_entry *first = td_scope_find(&first_uses, name);
            if (!first) {
                td_scope_define(&first_uses, (td_scope_entry){name, i * TD_MAX_RANK + axis}, operands->arena,
                                &ignored);
                continue;
            }
            const td_operand *other = &operands->items[first->number / TD_MAX_RANK];
            const int64_t extent = other->tensor.layout.shape[first->number % TD_MAX_RANK];
            if (extent == layout.shape[axis]) continue;
            append(error, "; the model's %s is %" PRId64 " in %s but %" PRId64 " in %s", td_quote(name).text,
                   extent, td_quote(other->label).text, layout.shape[axis], td_quote(port->name).text);
            return error->code;
        }
    }
    return error->code;
}

/* ---- Describing ---- */

static void put_shape(msgpack_packer *packer, const td_onnx_port *port) {
    msgpack_pack_array(packer, (size_t)port->rank);
    for (int axis = 0; axis < port->rank; axis++) {
        const td_onnx_extent *extent = &port->extents[axis];
        if (extent->number != TD_UNKNOWN_EXTENT)
            msgpack_pack_int64(packer, extent->number);
        else if (extent->name.length > 0)
            td_put_text(packer, extent->name);
        else
            msgpack_pack_nil(packer);
    }
}

static void put_ports(msgpack_packer *packer, const td_onnx_port *ports, int count, bool is_declared) {
    msgpack_pack_array(packer, (size_t)count);
    for (int i = 0; i < count; i++) {
        msgpack_pack_map(packer, 3);
        td_put_word(packer, "name");
        td_put_text(packer, ports[i].name);
        td_put_word(packer, "dtype");
        if (is_declared)
            td_put_word(packer, td_dtype_text(ports[i].dtype));
        else
            msgpack_pack_nil(packer);
        td_put_word(packer, "shape");
        if (is_declared && ports[i].rank != TD_UNKNOWN_RANK)
            put_shape(packer, &ports[i]);
        else
            msgpack_pack_nil(packer);
    }
}

void td_put_signature(msgpack_packer *packer, const td_signature *signature, int64_t batch) {
    const td_onnx_classes *classes = &signature->classes;
    msgpack_pack_map(packer, 2 + (batch > 0) + (classes->count > 0));
    td_put_word(packer, "inputs");
    put_ports(packer, signature->inputs, signature->input_count, signature->is_declared);
    td_put_word(packer, "outputs");
    put_ports(packer, signature->outputs, signature->output_count, signature->is_declared);
    if (batch > 0) td_put_count_field(packer, "batch", (uint64_t)batch);
    if (classes->count == 0) return;
    td_put_word(packer, "classes");
    msgpack_pack_array(packer, (size_t)classes->count);
    for (int i = 0; i < classes->count; i++)
        if (classes->texts)
            td_put_text(packer, classes->texts[i]);
        else
            msgpack_pack_int64(packer, classes->numbers[i]);
}
