#include "formats/onnx/tensors.h"

#include "formats/onnx/external.h"
#include "formats/onnx/import.h"
#include "formats/onnx/protobuf.h"

enum {
    TENSOR_DIMS = 1,
    TENSOR_TYPE = 2,
    TENSOR_FLOATS = 4,
    TENSOR_INT32S = 5,
    TENSOR_STRINGS = 6,
    TENSOR_INT64S = 7,
    TENSOR_NAME = 8,
    TENSOR_RAW = 9,
    TENSOR_DOUBLES = 10,
    TENSOR_UINT64S = 11,
    TENSOR_EXTERNAL = 13,
    TENSOR_IS_EXTERNAL = 14,
};
enum { SPARSE_VALUES = 1, SPARSE_INDICES = 2, SPARSE_DIMS = 3 };
enum { TYPE_TENSOR = 1, TYPE_SEQUENCE = 4, TYPE_ELEMENT = 1, TYPE_SHAPE = 2 };
enum { SHAPE_DIM = 1, DIM_NUMBER = 1, DIM_NAME = 2 };

/* By TensorProto.DataType: the dtype and the field for its numbers, or else the name of what is lacking. */
static const struct {
    td_dtype dtype;
    uint32_t field;
    const char *lacking;
} elements[] = {
    {.lacking = "undefined"},      {TD_FLOAT32, TENSOR_FLOATS},
    {TD_UINT8, TENSOR_INT32S},     {TD_INT8, TENSOR_INT32S},
    {TD_UINT16, TENSOR_INT32S},    {TD_INT16, TENSOR_INT32S},
    {TD_INT32, TENSOR_INT32S},     {TD_INT64, TENSOR_INT64S},
    {.lacking = "string"},         {TD_BOOL, TENSOR_INT32S},
    {TD_FLOAT16, TENSOR_INT32S},   {TD_FLOAT64, TENSOR_DOUBLES},
    {TD_UINT32, TENSOR_UINT64S},   {TD_UINT64, TENSOR_UINT64S},
    {TD_COMPLEX64, TENSOR_FLOATS}, {TD_COMPLEX128, TENSOR_DOUBLES},
    {TD_BFLOAT16, TENSOR_INT32S},  {.lacking = "float8e4m3fn"},
    {.lacking = "float8e4m3fnuz"}, {.lacking = "float8e5m2"},
    {.lacking = "float8e5m2fnuz"}, {.lacking = "uint4"},
    {.lacking = "int4"},           {.lacking = "float4e2m1"},
    {.lacking = "float8e8m0"},     {.lacking = "uint2"},
    {.lacking = "int2"},
};

td_dtype td_dtype_of_element(td_lowering *node, int64_t element_type) {
    if ((uint64_t)element_type >= TD_COUNT_OF(elements))
        td_refuse(node, TD_UNSUPPORTED_DTYPE, "the element type %" PRId64 " is not known", element_type);
    else if (elements[element_type].lacking)
        td_refuse(node, TD_UNSUPPORTED_DTYPE, "the element type %s is not supported",
                  elements[element_type].lacking);
    else
        return elements[element_type].dtype;
    return TD_FLOAT32;
}

void td_read_onnx_type(td_lowering *node, td_text message, td_onnx_type *type) {
    const td_text sequence = td_bytes_field(node, message, TYPE_SEQUENCE);
    const td_text tensor = td_bytes_field(
        node, sequence.bytes ? td_bytes_field(node, sequence, TYPE_ELEMENT) : message, TYPE_TENSOR);
    const td_text shape = td_bytes_field(node, tensor, TYPE_SHAPE);
    type->kind = message.length ? TD_TYPE_OTHER : TD_TYPE_NONE;
    if (tensor.bytes) type->kind = sequence.bytes ? TD_TYPE_SEQUENCE : TD_TYPE_TENSOR;
    type->element_type = (int64_t)td_last_field(node, tensor, TYPE_ELEMENT).bits;
    type->rank = shape.bytes ? 0 : TD_UNKNOWN_RANK;
    for (td_proto_field dim = {node, shape}; td_next_field(&dim);) {
        if (dim.number != SHAPE_DIM) continue;
        if (type->rank == TD_MAX_RANK) {
            td_refuse(node, TD_LIMIT_EXCEEDED, "a shape has more than %d axes", TD_MAX_RANK);
            return;
        }
        const td_proto_field number = td_last_field(node, dim.bytes, DIM_NUMBER);
        const bool is_known = number.number && (int64_t)number.bits >= 0;
        type->extents[type->rank++] = (td_onnx_extent){is_known ? (int64_t)number.bits : TD_UNKNOWN_EXTENT,
                                                       td_bytes_field(node, dim.bytes, DIM_NAME)};
    }
}

/* ---- Dense tensors ---- */

td_text td_onnx_tensor_name(td_lowering *node, td_text message, bool is_sparse) {
    return td_bytes_field(node, is_sparse ? td_bytes_field(node, message, SPARSE_VALUES) : message,
                          TENSOR_NAME);
}

static void refuse_size(td_lowering *node, td_dtype dtype, td_ints shape) {
    td_refuse(node, TD_INVALID_TENSOR, "the amount of data does not match %s%s", td_dtype_text(dtype),
              td_list_text(shape.count, shape.items).text);
}

static const td_symbol *read_labels(td_lowering *node, td_text message, td_ints shape) {
    const td_texts labels = td_repeated_field(node, message, TENSOR_STRINGS);
    const td_onnx_classes *classes = &node->import->model->classes;
    bool are_classes = shape.count == 1 && shape.items[0] == labels.count &&
                       (!classes->texts || classes->count == labels.count);
    for (int i = 0; are_classes && classes->texts && i < labels.count; i++)
        are_classes = td_text_equal(classes->texts[i], labels.items[i]);
    if (!are_classes)
        td_refuse(node, TD_UNSUPPORTED_DTYPE, "strings are supported only as one list of classes");
    td_set_classes(node, (td_onnx_classes){labels.count, labels.items});
    void *indices;
    const td_symbol *constant = td_new_constant(node, TD_INT64, shape, &indices);
    for (int i = 0; indices && i < labels.count; i++) ((int64_t *)indices)[i] = i;
    return constant;
}

static const td_symbol *read_dense(td_lowering *node, td_text message) {
    const td_ints shape = td_ints_field(node, message, TENSOR_DIMS);
    const int64_t element_type = (int64_t)td_last_field(node, message, TENSOR_TYPE).bits;
    if (element_type == TD_ELEMENT_STRING) return read_labels(node, message, shape);
    const td_dtype dtype = td_dtype_of_element(node, element_type);
    const size_t part = td_element_size(td_dtype_part(dtype));
    const td_text raw = td_bytes_field(node, message, TENSOR_RAW);
    const bool is_external = td_last_field(node, message, TENSOR_IS_EXTERNAL).bits;

    /* A listed number takes a byte or more, so a small file cannot claim a large tensor. */
    int64_t bytes = 0;
    if (!td_dense_bytes(td_element_size(dtype), shape.count, shape.items, &bytes) ||
        (!is_external && (raw.bytes ? raw.length != (size_t)bytes : (size_t)bytes / part > message.length)))
        refuse_size(node, dtype, shape);
    void *data;
    const td_symbol *constant = td_new_constant(node, dtype, shape, &data);
    if (!data) return constant;
    if (is_external) {
        td_read_external_data(node, td_repeated_field(node, message, TENSOR_EXTERNAL), data, (size_t)bytes);
    } else if (raw.bytes) {
        td_copy_model_bytes(node, data, raw);
    } else {
        const uint32_t field = elements[element_type].field;
        const size_t width = field == TENSOR_FLOATS || field == TENSOR_DOUBLES ? part : TD_VARINT;
        const int64_t count = bytes / (int64_t)part;
        if (td_read_numbers(node, message, field, width, data, part, count) != count)
            refuse_size(node, dtype, shape);
    }
    if (td_has_failed(node)) return td_placeholder(node);
    if (dtype == TD_BOOL) td_normalize_bools(data, (size_t)bytes);
    return constant;
}

/* A function or a loop's body may be lowered many times, but its weights are kept once. */
const td_symbol *td_read_onnx_tensor(td_lowering *node, td_text message) {
    td_name_map *known = &node->import->tensors;
    const td_symbol *constant = td_name_find(known, (td_text){(const char *)&message, sizeof message});
    if (constant) return constant;
    constant = read_dense(node, message);
    td_text *key = constant->constant && constant->constant->buffer ? td_scratch(node, 1, sizeof *key) : NULL;
    if (key)
        td_name_put(node, known, (td_text){memcpy(key, &message, sizeof message), sizeof message}, constant);
    return constant;
}

/* ---- Sparse tensors ---- */

/* `index` is one number that counts through the whole tensor, or a number for each axis. -1 if it is outside.
 */
static int64_t position_of(const td_symbol *dense, const int64_t *index, bool is_flat) {
    if (is_flat) return (uint64_t)*index < (uint64_t)td_layout_count(dense->constant->layout) ? *index : -1;
    int64_t position = 0;
    for (int axis = 0; axis < dense->rank; axis++) {
        if ((uint64_t)index[axis] >= (uint64_t)dense->shape[axis]) return -1;
        position = position * dense->shape[axis] + index[axis];
    }
    return position;
}

const td_symbol *td_read_sparse_tensor(td_lowering *node, td_text message) {
    enum { CHUNK = 1 << 24 };
    const td_symbol *values = td_read_onnx_tensor(node, td_bytes_field(node, message, SPARSE_VALUES));
    const td_symbol *indices = td_read_onnx_tensor(node, td_bytes_field(node, message, SPARSE_INDICES));
    const td_ints shape = td_ints_field(node, message, SPARSE_DIMS);
    const bool is_flat = indices->rank == 1;
    if (values->rank != 1 || indices->dtype != TD_INT64 || td_known_extent(indices, 0) != values->shape[0] ||
        !(is_flat || (indices->rank == 2 && indices->shape[1] == shape.count)))
        td_refuse(node, TD_INVALID_TENSOR, "the indices of a sparse tensor do not match its values");
    void *data;
    const td_symbol *dense = td_new_constant(node, values->dtype, shape, &data);
    if (!data) return dense;
    const int64_t bytes = (int64_t)td_layout_bytes(dense->constant->layout);
    for (int64_t done = 0; done < bytes && !td_has_failed(node); done += CHUNK)
        memset((char *)data + done, 0, (size_t)td_min(CHUNK, bytes - done));
    const size_t size = td_element_size(values->dtype);
    for (int64_t i = 0; i < values->shape[0] && !td_has_failed(node); i++) {
        const int64_t *index = (const int64_t *)indices->constant->data + i * (is_flat ? 1 : shape.count);
        const int64_t position = position_of(dense, index, is_flat);
        if (position < 0)
            td_refuse(node, TD_INVALID_TENSOR, "index %" PRId64 " of a sparse tensor is out of bounds", i);
        else
            memcpy((char *)data + (size_t)position * size, values->constant->data + (size_t)i * size, size);
    }
    return dense;
}
