/* A cursor over protobuf messages, which stay where they are: no tree is built, so memory does not grow with
 * the file and nothing nests. A message that is malformed fails the load, and then seems to end. */
#pragma once

#include "formats/onnx/lowering.h"

/* The fields of onnx.proto that are read. */
enum { TD_MODEL_GRAPH = 7, TD_MODEL_OPSET = 8, TD_MODEL_FUNCTION = 25 };
enum { TD_OPSET_DOMAIN = 1, TD_OPSET_VERSION = 2 };
enum {
    TD_GRAPH_NODE = 1,
    TD_GRAPH_INITIALIZER = 5,
    TD_GRAPH_INPUT = 11,
    TD_GRAPH_OUTPUT = 12,
    TD_GRAPH_VALUE_INFO = 13,
    TD_GRAPH_SPARSE_INITIALIZER = 15
};
enum { TD_INFO_NAME = 1, TD_INFO_TYPE = 2 };
enum {
    TD_ATTRIBUTE_NAME = 1,
    TD_ATTRIBUTE_FLOAT = 2,
    TD_ATTRIBUTE_INT = 3,
    TD_ATTRIBUTE_TEXT = 4,
    TD_ATTRIBUTE_TENSOR = 5,
    TD_ATTRIBUTE_GRAPH = 6,
    TD_ATTRIBUTE_FLOATS = 7,
    TD_ATTRIBUTE_INTS = 8,
    TD_ATTRIBUTE_TEXTS = 9,
    TD_ATTRIBUTE_TYPE_PROTO = 14,
    TD_ATTRIBUTE_KIND = 20,
    TD_ATTRIBUTE_REFERENCE = 21,
    TD_ATTRIBUTE_SPARSE_TENSOR = 22
};

/* for (td_proto_field field = {node, message}; td_next_field(&field);) */
typedef struct {
    td_lowering *node;
    td_text rest;
    uint32_t number;
    int encoding;
    uint64_t bits; /* of a number */
    td_text bytes; /* of a string, a message or a packed list; NULL for a number */
} td_proto_field;

bool td_next_field(td_proto_field *field);

/* The last field of that number. Where there is none, its `number` is 0. */
td_proto_field td_last_field(td_lowering *node, td_text message, uint32_t number);
static inline td_text td_bytes_field(td_lowering *node, td_text message, uint32_t number) {
    return td_last_field(node, message, number).bytes;
}

/* A repeated string or message. */
td_texts td_repeated_field(td_lowering *node, td_text message, uint32_t number);

/* Reads a repeated number, packed or not, and returns how many there are. `width` is 4 or 8 for fixed ones,
 * and TD_VARINT otherwise. The low `size` bytes of the first `capacity` go to `items`. */
enum { TD_VARINT = 0 };
int64_t td_read_numbers(td_lowering *node, td_text message, uint32_t number, size_t width, void *items,
                        size_t size, int64_t capacity);

td_ints td_ints_field(td_lowering *node, td_text message, uint32_t number);
