#include "formats/onnx/protobuf.h"

#include <pb_decode.h>

#include "formats/onnx/import.h"

static pb_istream_t stream_of(td_text text) {
    return pb_istream_from_buffer((const pb_byte_t *)text.bytes, text.length);
}

static td_text rest_of(td_text text, const pb_istream_t *stream) {
    return (td_text){text.bytes + (text.length - stream->bytes_left), stream->bytes_left};
}

static bool refuse_bytes(td_lowering *node, const char *cause) {
    td_refuse(node, TD_INVALID_REQUEST, "the file is truncated or is no ONNX model: %s", cause);
    return false;
}

static bool decode_number(pb_istream_t *stream, size_t width, uint64_t *bits) {
    *bits = 0;
    return width == TD_VARINT ? pb_decode_varint(stream, bits) : pb_read(stream, (pb_byte_t *)bits, width);
}

static size_t width_of(int encoding) {
    return encoding == PB_WT_32BIT ? 4 : encoding == PB_WT_64BIT ? 8 : TD_VARINT;
}

bool td_next_field(td_proto_field *field) {
    if (field->rest.length == 0 || td_has_failed(field->node)) return false;
    pb_istream_t stream = stream_of(field->rest);
    pb_wire_type_t encoding;
    if (!pb_decode_tag(&stream, &encoding, &field->number, &(bool){false}) || field->number == 0 ||
        (encoding > PB_WT_STRING && encoding != PB_WT_32BIT))
        return refuse_bytes(field->node, "a field has a malformed tag");
    if (!decode_number(&stream, width_of(encoding), &field->bits))
        return refuse_bytes(field->node, "a number is cut short or too long");
    field->encoding = encoding;
    field->rest = rest_of(field->rest, &stream);
    field->bytes = (td_text){0};
    if (encoding != PB_WT_STRING) return true;
    if (field->bits > field->rest.length) {
        td_refuse(field->node, TD_INVALID_REQUEST,
                  "the file is truncated or is no ONNX model: a field of %" PRIu64 " bytes has only %zu",
                  field->bits, field->rest.length);
        return false;
    }
    field->bytes = (td_text){field->rest.bytes, field->bits};
    field->rest = (td_text){field->rest.bytes + field->bits, field->rest.length - field->bits};
    field->bits = 0;
    return true;
}

td_proto_field td_last_field(td_lowering *node, td_text message, uint32_t number) {
    td_proto_field found = {0};
    for (td_proto_field field = {node, message}; td_next_field(&field);)
        if (field.number == number) found = field;
    return found;
}

static void *allocate_list(td_lowering *node, int64_t count, size_t size) {
    if (count > INT32_MAX / 2) td_refuse(node, TD_LIMIT_EXCEEDED, "a list has %" PRId64 " items", count);
    return td_scratch(node, (size_t)count, size);
}

td_texts td_repeated_field(td_lowering *node, td_text message, uint32_t number) {
    int64_t count = 0;
    for (td_proto_field field = {node, message}; td_next_field(&field);) count += field.number == number;
    td_text *items = allocate_list(node, count, sizeof *items);
    td_texts list = {items};
    for (td_proto_field field = {node, message}; items && list.count < count && td_next_field(&field);)
        if (field.number == number) items[list.count++] = field.bytes;
    return list;
}

typedef struct {
    char *items;
    size_t size;
    int64_t capacity, count;
} number_list;

static void append(number_list *list, uint64_t bits) {
    if (list->count < list->capacity)
        memcpy(list->items + (size_t)list->count * list->size, &bits, list->size);
    list->count++;
}

static void append_packed(td_lowering *node, td_text packed, size_t width, number_list *list) {
    pb_istream_t stream = stream_of(packed);
    for (uint64_t bits; stream.bytes_left > 0 && !td_has_failed(node); append(list, bits))
        if (!decode_number(&stream, width, &bits)) refuse_bytes(node, "a list of numbers is cut short");
}

int64_t td_read_numbers(td_lowering *node, td_text message, uint32_t number, size_t width, void *items,
                        size_t size, int64_t capacity) {
    number_list list = {items, size, capacity};
    for (td_proto_field field = {node, message}; td_next_field(&field);) {
        if (field.number != number) continue;
        if (field.encoding == PB_WT_STRING)
            append_packed(node, field.bytes, width, &list);
        else if (width_of(field.encoding) == width)
            append(&list, field.bits);
        else
            refuse_bytes(node, "a number has the wrong encoding");
    }
    return list.count;
}

td_ints td_ints_field(td_lowering *node, td_text message, uint32_t number) {
    const int64_t count = td_read_numbers(node, message, number, TD_VARINT, NULL, 0, 0);
    int64_t *items = allocate_list(node, count, sizeof *items);
    if (!items) return (td_ints){td_no_items()};
    td_read_numbers(node, message, number, TD_VARINT, items, sizeof *items, count);
    return (td_ints){items, (int)count};
}
