#include "protocol/writer.h"

#include <stdio.h>

void td_put_word_field(msgpack_packer *packer, const char *key, const char *word) {
    td_put_word(packer, key);
    td_put_word(packer, word);
}

void td_put_count_field(msgpack_packer *packer, const char *key, uint64_t count) {
    td_put_word(packer, key);
    msgpack_pack_uint64(packer, count);
}

void td_put_bool_field(msgpack_packer *packer, const char *key, bool value) {
    td_put_word(packer, key);
    td_put_bool(packer, value);
}

void td_put_type_fields(msgpack_packer *packer, td_dtype dtype, int rank, const int64_t *shape) {
    td_put_word_field(packer, "dtype", td_dtype_text(dtype));
    td_put_word(packer, "shape");
    msgpack_pack_array(packer, (size_t)rank);
    for (int axis = 0; axis < rank; axis++) msgpack_pack_int64(packer, shape[axis]);
}

/* Always 64 bits wide: some languages would otherwise hand back another type for each width. */
static void put_value(msgpack_packer *packer, td_scalar value) {
    switch (value.kind) {
    case TD_SCALAR_BOOL: td_put_bool(packer, value.natural); break;
    case TD_SCALAR_NATURAL: msgpack_pack_uint64(packer, value.natural); break;
    case TD_SCALAR_NEGATIVE: msgpack_pack_int64(packer, value.negative); break;
    case TD_SCALAR_FLOAT: msgpack_pack_double(packer, value.real); break;
    case TD_SCALAR_COMPLEX:
        msgpack_pack_array(packer, 2);
        msgpack_pack_double(packer, value.real);
        msgpack_pack_double(packer, value.imaginary);
    }
}

void td_put_values(msgpack_packer *packer, td_dtype dtype, const char *data, size_t count) {
    msgpack_pack_array(packer, count);
    for (size_t i = 0; i < count; i++)
        put_value(packer, td_scalar_load(dtype, data + i * td_element_size(dtype)));
}

static void put_envelope(msgpack_packer *packer, uint32_t id) {
    msgpack_pack_array(packer, 4);
    msgpack_pack_uint8(packer, 1);
    msgpack_pack_uint32(packer, id);
}

void td_put_reply_head(msgpack_packer *packer, uint32_t id) {
    put_envelope(packer, id);
    msgpack_pack_nil(packer);
}

static void put_details(msgpack_packer *packer, const td_error *error) {
    td_put_word(packer, "details");
    msgpack_pack_map(packer, (size_t)error->detail_count);
    for (const td_detail *detail = error->details; detail < error->details + error->detail_count; detail++) {
        td_put_word(packer, detail->key);
        if (detail->text)
            td_put_word(packer, detail->text);
        else
            msgpack_pack_int64(packer, detail->number);
    }
}

static void put_message(msgpack_packer *packer, const char *code, const td_error *error) {
    char message[sizeof error->message + 96];
    snprintf(message, sizeof message, "%s%s%s%s%s", code, *code ? ": " : "", error->op ? error->op : "",
             error->op ? ": " : "", error->message);
    td_put_word(packer, message);
}

void td_put_error_text(msgpack_packer *packer, const td_error *error) {
    put_message(packer, td_status_text(error->code), error);
}

void td_put_error_map(msgpack_packer *packer, const td_error *error, size_t more) {
    msgpack_pack_map(packer, 3 + (error->op != NULL) + (error->detail_count > 0) + more);
    td_put_word_field(packer, "code", td_status_text(error->code));
    td_put_word(packer, "message");
    put_message(packer, "", error);
    if (error->op) td_put_word_field(packer, "op", error->op);
    td_put_bool_field(packer, "retryable", td_status_is_transient(error->code));
    if (error->detail_count > 0) put_details(packer, error);
}

void td_put_error_reply(msgpack_packer *packer, uint32_t id, const td_error *error, bool as_text) {
    put_envelope(packer, id);
    if (as_text)
        td_put_error_text(packer, error);
    else
        td_put_error_map(packer, error, 0);
    msgpack_pack_nil(packer);
}
