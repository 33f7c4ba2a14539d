#include "base/half.h"
#include "formats/onnx/import.h"
#include "formats/onnx/protobuf.h"
#include "formats/onnx/tensors.h"

/* By the field that holds the value: the number that AttributeProto.type has for it, and its name. */
static const struct {
    uint64_t number;
    const char *name;
} kinds[] = {
    [TD_ATTRIBUTE_FLOAT] = {1, "a float"},
    [TD_ATTRIBUTE_INT] = {2, "an integer"},
    [TD_ATTRIBUTE_TEXT] = {3, "a string"},
    [TD_ATTRIBUTE_TENSOR] = {4, "a tensor"},
    [TD_ATTRIBUTE_GRAPH] = {5, "a graph"},
    [TD_ATTRIBUTE_FLOATS] = {6, "a list of floats"},
    [TD_ATTRIBUTE_INTS] = {7, "a list of integers"},
    [TD_ATTRIBUTE_TEXTS] = {8, "a list of strings"},
    [TD_ATTRIBUTE_SPARSE_TENSOR] = {11, "a sparse tensor"},
    [TD_ATTRIBUTE_TYPE_PROTO] = {13, "a type"},
};

bool td_has_attribute(td_lowering *node, const char *name) {
    return td_name_find(&node->attributes, td_text_of(name));
}

void td_require_attribute(td_lowering *node, const char *name) {
    if (!td_has_attribute(node, name))
        td_refuse(node, TD_INVALID_REQUEST, "the attribute %s is missing", name);
}

/* Its message, if it is of the kind that keeps its value in that field. */
static td_text find(td_lowering *node, const char *name, uint32_t field) {
    const td_attribute *attribute = td_name_find(&node->attributes, td_text_of(name));
    if (!attribute) return (td_text){0};
    const uint64_t kind = td_last_field(node, attribute->message, TD_ATTRIBUTE_KIND).bits;
    if (kind != 0 && kind != kinds[field].number)
        td_refuse(node, TD_INVALID_REQUEST, "the attribute %s must be %s", name, kinds[field].name);
    return td_has_failed(node) ? (td_text){0} : attribute->message;
}

td_text td_message_attribute(td_lowering *node, const char *name, uint32_t field) {
    return td_bytes_field(node, find(node, name, field), field);
}

int64_t td_int_attribute(td_lowering *node, const char *name, int64_t fallback) {
    const td_text message = find(node, name, TD_ATTRIBUTE_INT);
    return message.bytes ? (int64_t)td_last_field(node, message, TD_ATTRIBUTE_INT).bits : fallback;
}

double td_float_attribute(td_lowering *node, const char *name, double fallback) {
    const td_text message = find(node, name, TD_ATTRIBUTE_FLOAT);
    return message.bytes ? td_bits_float((uint32_t)td_last_field(node, message, TD_ATTRIBUTE_FLOAT).bits)
                         : fallback;
}

td_text td_text_attribute(td_lowering *node, const char *name, const char *fallback) {
    const td_text message = find(node, name, TD_ATTRIBUTE_TEXT);
    const td_text text = td_bytes_field(node, message, TD_ATTRIBUTE_TEXT);
    return text.bytes ? text : td_text_of(message.bytes || !fallback ? "" : fallback);
}

td_ints td_ints_attribute(td_lowering *node, const char *name) {
    return td_ints_field(node, find(node, name, TD_ATTRIBUTE_INTS), TD_ATTRIBUTE_INTS);
}

td_floats td_floats_attribute(td_lowering *node, const char *name) {
    const td_text message = find(node, name, TD_ATTRIBUTE_FLOATS);
    const int64_t count = td_read_numbers(node, message, TD_ATTRIBUTE_FLOATS, sizeof(float), NULL, 0, 0);
    if (count > INT32_MAX) td_refuse(node, TD_LIMIT_EXCEEDED, "the attribute %s is too long", name);
    double *items = td_scratch(node, (size_t)count, sizeof *items);
    if (!items) return (td_floats){td_no_items()};
    td_read_numbers(node, message, TD_ATTRIBUTE_FLOATS, sizeof(float), items, sizeof *items, count);
    for (int64_t i = 0; i < count; i++) {
        float single;
        memcpy(&single, &items[i], sizeof single);
        items[i] = single;
    }
    return (td_floats){items, (int)count};
}

td_texts td_texts_attribute(td_lowering *node, const char *name) {
    return td_repeated_field(node, find(node, name, TD_ATTRIBUTE_TEXTS), TD_ATTRIBUTE_TEXTS);
}

const td_symbol *td_tensor_attribute(td_lowering *node, const char *name) {
    if (!td_has_attribute(node, name)) return NULL;
    return td_read_onnx_tensor(node, td_message_attribute(node, name, TD_ATTRIBUTE_TENSOR));
}

td_dtype td_dtype_attribute(td_lowering *node, const char *name, td_dtype fallback) {
    return td_has_attribute(node, name) ? td_dtype_of_element(node, td_int_attribute(node, name, 0))
                                        : fallback;
}

int td_choice_attribute(td_lowering *node, const char *name, const char *const *choices) {
    const td_text text = td_text_attribute(node, name, choices[0]);
    for (int i = 0; choices[i]; i++)
        if (td_text_is(text, choices[i])) return i;
    td_refuse(node, TD_INVALID_CONFIG, "the attribute %s cannot be %s", name, td_quote(text).text);
    return 0;
}
