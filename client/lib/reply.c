#include "client/lib/reply.h"

#include <stdlib.h>

#include "base/checked.h"
#include "base/dtype.h"
#include "base/error.h"

#define INVALID(message) ((td_defect){TD_INVALID_REPLY, message})

static const td_reply no_memory = {TD_OUT_OF_MEMORY, .code = "out_of_memory", .message = TD_NO_MEMORY_TEXT};

td_reply *td_reply_failure(td_status status, const char *message) {
    size_t size = strlen(message) + 1;
    td_reply *reply = malloc(sizeof *reply + size);
    if (!reply) return (td_reply *)&no_memory;
    *reply = (td_reply){status, .code = td_status_name(status), .retryable = td_status_is_transient(status)};
    reply->message = memcpy(reply + 1, message, size);
    return reply;
}

void td_reply_address(td_reply *reply, uint32_t id, void *context) {
    if (reply == &no_memory) return;
    reply->id = id;
    reply->context = context;
}

void td_reply_free(td_reply *reply) {
    if (!reply || reply == &no_memory) return;
    for (size_t i = 0; i < reply->value_count; i++)
        if (reply->values[i].owns_bytes) free(reply->values[i].bytes);
    free(reply->outputs);
    free(reply);
}

/* Messages end up on terminals and in logs. */
static const char *printable(const td_value *text) {
    char *bytes = text->bytes;
    for (size_t at = 0, size; at < text->length; at += size) {
        uint32_t character = 0;
        size = td_utf8_next(bytes + at, text->length - at, &character);
        if (size > 0 && character >= 0x20 && (character < 0x7f || character >= 0xa0)) continue;
        size += size == 0;
        memset(bytes + at, '?', size);
    }
    return bytes;
}

/* An error is a map, or the string "code: message" on a connection that asked for errors as text. */
static td_defect read_error(td_reply *reply, const td_value *error) {
    const td_value *code = td_value_get(error, "code"), *message = td_value_get(error, "message");
    char *colon = td_value_text(error) ? strstr(printable(error), ": ") : NULL;
    if (colon) {
        *colon = 0;
        reply->code = error->bytes;
        reply->message = colon + 2;
    } else if (td_value_text(code) && td_value_text(message)) {
        reply->code = printable(code);
        reply->message = printable(message);
    } else {
        return INVALID("an error lacks its code or its message");
    }
    if (!td_status_from_text(td_text_of(reply->code), &reply->status)) reply->status = TD_UNKNOWN_ERROR;
    reply->retryable =
        td_value_bool(td_value_get(error, "retryable")) || td_status_is_transient(reply->status);
    reply->details = td_value_get(error, "details");
    return (td_defect){0};
}

static td_defect read_place(const td_value *output, td_tensor *tensor) {
    const td_value *data = td_lookup(output, "data");
    if (td_has_bytes(data)) {
        if (data->length != tensor->size) return INVALID("an output's data does not match its shape");
        tensor->form = TD_FORM_DENSE;
        tensor->data = data->bytes;
    } else if ((tensor->name = td_value_text(td_lookup(output, "ref")))) {
        tensor->form = TD_FORM_RESIDENT;
    } else if ((tensor->name = td_value_text(td_lookup(output, "shm")))) {
        tensor->form = TD_FORM_SHARED;
        tensor->offset = td_value_uint(td_lookup(output, "offset"));
    } else if (td_lookup(output, "values")) {
        tensor->defect = TD_MISUSE("an output that came as plain values cannot be an input");
    } else {
        return INVALID("an output has no data");
    }
    return (td_defect){0};
}

/* `extents` has room for the output's shape. */
static td_defect read_output(const td_value *output, td_tensor *tensor, int64_t *extents) {
    const td_value *dtype = td_lookup(output, "dtype"), *shape = td_lookup(output, "shape");
    const char *order = td_value_text(td_lookup(output, "order"));
    *tensor = (td_tensor){.shape = extents, .column_major = order && strcmp(order, "F") == 0};
    if (!td_has_bytes(dtype) || !td_dtype_from_text(dtype->bytes, dtype->length, &tensor->dtype))
        return INVALID("an output's dtype is unknown");
    if (td_value_kind_of(shape) != TD_VALUE_LIST || shape->length > TD_MAX_RANK)
        return INVALID("an output's shape is not a list of at most 32 extents");
    tensor->rank = (int)shape->length;
    for (int axis = 0; axis < tensor->rank; axis++)
        extents[axis] = shape->items[axis].kind == TD_VALUE_INT ? (int64_t)shape->items[axis].bits : -1;
    int64_t size;
    if (!td_dense_bytes(td_element_size(tensor->dtype), tensor->rank, extents, &size))
        return INVALID("an output has an invalid extent, or its size overflows");
    tensor->size = (size_t)size;
    return read_place(output, tensor);
}

static td_defect read_outputs(td_reply *reply, const td_value *outputs) {
    if (!outputs || outputs->kind != TD_VALUE_LIST || outputs->length == 0) return (td_defect){0};
    /* An output is a map of three pairs or more, and an extent is a value, so the reply limit bounds this
     * too. */
    if (outputs->length > reply->value_count / 7) return INVALID("an output is not a tensor");
    reply->outputs = malloc(outputs->length * sizeof(td_tensor) + reply->value_count * sizeof(int64_t));
    if (!reply->outputs) return TD_NO_MEMORY;
    int64_t *extents = (int64_t *)(reply->outputs + outputs->length);
    for (size_t i = 0; i < outputs->length; i++) {
        td_defect defect = read_output(&outputs->items[i], &reply->outputs[i], extents);
        if (defect.status != TD_OK) return defect;
        extents += reply->outputs[i].rank;
    }
    reply->output_count = outputs->length;
    return (td_defect){0};
}

td_defect td_reply_interpret(td_reply *reply) {
    const td_value *parts = reply->values[reply->value_count - 1].items;
    if (td_value_int(&parts[0]) != 1 || parts[1].kind != TD_VALUE_INT || parts[1].bits > UINT32_MAX)
        return INVALID("a message is not a MessagePack-RPC reply");
    reply->id = (uint32_t)parts[1].bits;
    if (parts[2].kind != TD_VALUE_NIL) return read_error(reply, &parts[2]);
    reply->code = "ok";
    reply->message = "";
    reply->result = &parts[3];
    /* A graph's description lists outputs too, but has no tensors. */
    return read_outputs(reply,
                        td_lookup(reply->result, "inputs") ? NULL : td_lookup(reply->result, "outputs"));
}

td_status td_reply_status(const td_reply *reply) { return reply->status; }
const char *td_reply_code(const td_reply *reply) { return reply->code; }
const char *td_reply_message(const td_reply *reply) { return reply->message; }
bool td_reply_retryable(const td_reply *reply) { return reply->retryable; }
uint32_t td_reply_id(const td_reply *reply) { return reply->id; }
void *td_reply_context(const td_reply *reply) { return reply->context; }
size_t td_reply_output_count(const td_reply *reply) { return reply->output_count; }
const td_value *td_reply_result(const td_reply *reply) { return reply->result; }
const td_value *td_reply_profile(const td_reply *reply) { return td_lookup(reply->result, "profile"); }
const td_value *td_reply_details(const td_reply *reply) { return reply->details; }

const td_tensor *td_reply_output(const td_reply *reply, size_t index) {
    return index < reply->output_count ? &reply->outputs[index] : NULL;
}

const char *td_reply_output_name(const td_reply *reply, size_t index) {
    if (index >= reply->output_count) return NULL;
    return td_value_text(td_lookup(td_value_at(td_lookup(reply->result, "outputs"), index), "name"));
}

const td_tensor *td_reply_find_output(const td_reply *reply, const char *name) {
    for (size_t i = 0; name && i < reply->output_count; i++) {
        const char *own = td_reply_output_name(reply, i);
        if (own && strcmp(own, name) == 0) return &reply->outputs[i];
    }
    return NULL;
}
