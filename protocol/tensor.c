#include "protocol/tensor.h"

#include <inttypes.h>

#include "base/checked.h"

enum {
    DTYPE,
    SHAPE,
    DATA,
    ORDER,
    VALUES,
    REF,
    SHM,
    OFFSET,
    NAME,
    KEY_COUNT
}; /* a model's output has a name */
static const char *const keys[KEY_COUNT] = {"dtype", "shape", "data",   "order", "values",
                                            "ref",   "shm",   "offset", "name"};

/* Nested lists of numbers, measured along their first elements. The scanner's limit bounds the rank. */
typedef struct {
    int rank;
    int64_t shape[TD_MAX_RANK];
    int64_t count, booleans;
    bool has_float, has_negative, has_huge, has_long;
} nest;

static td_status check_nest(td_item *cursor, nest *values, int depth, td_error *error) {
    td_item item = *cursor;
    td_token token = td_take(cursor);
    if (depth == values->rank && td_token_is_scalar(token)) {
        values->count++;
        const td_scalar number = td_token_scalar(token);
        values->has_float |= number.kind == TD_SCALAR_FLOAT;
        values->has_negative |= number.kind == TD_SCALAR_NEGATIVE;
        values->has_huge |= number.kind == TD_SCALAR_NATURAL && number.natural > INT64_MAX;
        values->has_long |=
            number.kind != TD_SCALAR_FLOAT && (number.negative > 1LL << 53 || number.negative < -(1LL << 53));
        values->booleans += token.kind == TD_TOKEN_BOOL;
        return TD_OK;
    }
    if (token.kind != TD_TOKEN_ARRAY && !td_token_is_scalar(token))
        return td_fail(error, TD_INVALID_TENSOR, "value %" PRId64 " must be a number or a boolean, not %s%s",
                       values->count, td_describe(item).text,
                       token.kind != TD_TOKEN_BYTES ? ""
                       : depth == 0                 ? "; a resident tensor is written {\"ref\": name}"
                                    : "; if this is a tensor, encode it with its field names (in Rust, "
                                      "rmp_serde::to_vec_named)");
    if (depth == values->rank || token.kind != TD_TOKEN_ARRAY || token.length != values->shape[depth])
        return td_fail(error, TD_INVALID_TENSOR,
                       "the values are ragged: they start as shape %s, but have %s at depth %d",
                       td_list_text(values->rank, values->shape).text, td_describe(item).text, depth);
    for (uint32_t i = 0; i < token.length; i++) TD_TRY(check_nest(cursor, values, depth + 1, error));
    return TD_OK;
}

static td_status read_nest(td_item *cursor, nest *values, td_error *error) {
    values->rank = 0;
    values->count = values->booleans = 0;
    values->has_float = values->has_negative = values->has_huge = values->has_long = false;
    for (td_item first = *cursor; values->rank < TD_MAX_RANK;) {
        td_token token = td_take(&first);
        if (token.kind != TD_TOKEN_ARRAY) break;
        values->shape[values->rank++] = token.length;
        if (token.length == 0) break;
    }
    return check_nest(cursor, values, 0, error);
}

static void take_shape(td_wire_tensor *tensor, const nest *values) {
    tensor->rank = values->rank;
    memcpy(tensor->shape, values->shape, (size_t)values->rank * sizeof *values->shape);
}

td_status td_read_shape(td_item item, int *rank, int64_t shape[TD_MAX_RANK], td_complaint complaint) {
    uint32_t count = td_enter_list(&item);
    if (count > TD_MAX_RANK)
        return td_fail(complaint.error, TD_LIMIT_EXCEEDED, "a tensor has rank %u; the limit is %d", count,
                       TD_MAX_RANK);
    *rank = (int)count;
    for (uint32_t axis = 0; axis < count; axis++) {
        TD_TRY(td_read_integer(item, "an extent of shape", 0, &shape[axis], complaint));
        td_take(&item);
    }
    return TD_OK;
}

static td_status measure(td_wire_tensor *tensor, td_error *error) {
    if (td_dense_bytes(td_element_size(tensor->dtype), tensor->rank, tensor->shape, &tensor->bytes))
        return TD_OK;
    return td_fail(error, TD_INVALID_TENSOR, "the size of %s%s overflows", td_dtype_text(tensor->dtype),
                   td_list_text(tensor->rank, tensor->shape).text);
}

static td_status read_values(td_item item, bool has_shape, td_wire_tensor *tensor, td_error *error) {
    nest values;
    tensor->form = TD_FORM_VALUES;
    tensor->values = item;
    TD_TRY(read_nest(&item, &values, error));
    tensor->plain_values = values.count;
    if (td_dtype_in(tensor->dtype, TD_SET_COMPLEX) && values.count > 0) {
        if (values.rank == 0 || values.shape[values.rank - 1] != 2)
            return td_fail(error, TD_INVALID_TENSOR,
                           "each %s value must be a pair [re, im], but the values have shape %s",
                           td_dtype_text(tensor->dtype), td_list_text(values.rank, values.shape).text);
        values.rank--;
        values.count /= 2;
    }
    if (!has_shape) take_shape(tensor, &values);
    TD_TRY(measure(tensor, error));
    bool fits = tensor->bytes == values.count * (int64_t)td_element_size(tensor->dtype);
    if (values.rank > 1) { /* nesting gives every index itself, so it leaves no order to choose */
        tensor->column_major = false;
        fits = values.rank == tensor->rank &&
               memcmp(values.shape, tensor->shape, (size_t)values.rank * sizeof *values.shape) == 0;
    }
    if (fits) return TD_OK;
    return td_fail(error, TD_INVALID_TENSOR, "values of shape %s do not match shape %s",
                   td_list_text(values.rank, values.shape).text,
                   td_list_text(tensor->rank, tensor->shape).text);
}

static td_status read_data(td_item item, td_wire_tensor *tensor, td_complaint complaint) {
    td_token token = td_peek(item);
    if (token.kind == TD_TOKEN_MAP)
        return td_fail(
            complaint.error, complaint.code,
            "data must be bytes, not a map: in JavaScript, wrap the ArrayBuffer in a Uint8Array or a "
            "Buffer");
    if (item && token.kind != TD_TOKEN_BYTES && token.kind != TD_TOKEN_ARRAY)
        return td_complain(item, "data", "bytes or a list of byte values", complaint);
    TD_TRY(measure(tensor, complaint.error));
    if (token.length != tensor->bytes)
        return td_fail(complaint.error, complaint.code, "%s%s needs %" PRId64 " bytes of data, but has %u%s",
                       td_dtype_text(tensor->dtype), td_list_text(tensor->rank, tensor->shape).text,
                       tensor->bytes, token.length,
                       token.kind == TD_TOKEN_ARRAY ? "; plain numbers go in `values`" : "");
    tensor->form = token.kind == TD_TOKEN_ARRAY ? TD_FORM_BYTE_LIST : TD_FORM_BYTES;
    tensor->values = item;
    tensor->data = token.kind == TD_TOKEN_BYTES ? token.bytes : "";
    return TD_OK;
}

static td_status read_shm(const td_item *found, td_wire_tensor *tensor, td_complaint complaint) {
    tensor->form = TD_FORM_SHM;
    TD_TRY(td_read_name(found[SHM], "shm", &tensor->name, complaint));
    if (found[OFFSET]) TD_TRY(td_read_integer(found[OFFSET], "offset", 0, &tensor->offset, complaint));
    return measure(tensor, complaint.error);
}

static td_status read_literal(td_item *cursor, td_wire_tensor *tensor, td_error *error) {
    nest values;
    tensor->form = TD_FORM_LITERAL;
    tensor->values = *cursor;
    TD_TRY(read_nest(cursor, &values, error));
    take_shape(tensor, &values);
    tensor->plain_values = values.count;
    tensor->dtype = values.count > 0 && values.booleans == values.count ? TD_BOOL : TD_FLOAT64;
    tensor->has_long_integers = values.has_long || values.has_huge;
    const bool is_whole =
        values.count > values.booleans && !values.has_float && !(values.has_huge && values.has_negative);
    tensor->encoded_dtype = !is_whole ? tensor->dtype : values.has_huge ? TD_UINT64 : TD_INT64;
    return measure(tensor, error);
}

td_status td_read_tensor(td_item *cursor, td_wire_tensor *tensor, td_error *error) {
    static const char *const orders[] = {"C", "F", NULL};
    td_complaint complaint = {error, TD_INVALID_TENSOR};
    tensor->column_major = false;
    tensor->rank = 0;
    tensor->bytes = tensor->plain_values = tensor->offset = 0;
    if (td_read_header(*cursor).kind != TD_TOKEN_MAP) return read_literal(cursor, tensor, error);

    td_item found[KEY_COUNT];
    TD_TRY(td_read_fields(cursor, "a tensor", keys, KEY_COUNT, UINT32_MAX, found, complaint));
    if (!!found[DATA] + !!found[VALUES] + !!found[REF] + !!found[SHM] > 1)
        return td_fail(error, TD_INVALID_TENSOR, "a tensor has only one of data, values, ref and shm");
    if (found[OFFSET] && !found[SHM]) return td_fail(error, TD_INVALID_TENSOR, "offset goes with shm only");
    if (found[REF]) { /* dtype and shape may stand beside it, so that a reply can be sent back as it came */
        tensor->form = TD_FORM_REF;
        return td_read_name(found[REF], "ref", &tensor->name, complaint);
    }
    TD_TRY(td_read_dtype(found[DTYPE], "dtype", &tensor->dtype, complaint));
    TD_TRY(td_read_shape(found[SHAPE], &tensor->rank, tensor->shape, complaint));
    int order = 0;
    if (found[ORDER]) TD_TRY(td_read_choice(found[ORDER], "order", orders, &order, complaint));
    tensor->column_major = order == 1;
    if (found[VALUES]) return read_values(found[VALUES], found[SHAPE], tensor, error);
    return found[SHM] ? read_shm(found, tensor, complaint) : read_data(found[DATA], tensor, complaint);
}

static td_status write_numbers(td_item cursor, td_dtype dtype, char *data, td_complaint complaint) {
    size_t size = td_element_size(dtype), position = 0;
    for (uint64_t pending = 1; pending > 0; pending--) {
        td_token token = td_take(&cursor);
        pending += td_token_children(token);
        if (token.kind == TD_TOKEN_ARRAY) continue;
        if (!td_scalar_store(td_token_scalar(token), dtype, data + position * size))
            return td_fail(complaint.error, complaint.code, "the value %s at position %zu does not fit %s",
                           td_scalar_text(td_token_scalar(token)).text, position, td_dtype_text(dtype));
        position++;
    }
    return TD_OK;
}

static td_status write_byte_list(td_item cursor, uint8_t *data, td_error *error) {
    uint32_t count = td_take(&cursor).length;
    for (uint32_t i = 0; i < count; i++) {
        td_item item = cursor;
        int64_t byte;
        if (!td_token_integer(td_take(&cursor), &byte) || byte < 0 || byte > UINT8_MAX)
            return td_fail(error, TD_INVALID_TENSOR, "data[%u] must be a byte from 0 to 255, not %s", i,
                           td_describe(item).text);
        data[i] = (uint8_t)byte;
    }
    return TD_OK;
}

td_status td_write_tensor_bytes(const td_wire_tensor *tensor, void *data, td_error *error) {
    if (tensor->form == TD_FORM_BYTE_LIST) return write_byte_list(tensor->values, data, error);
    if (tensor->form == TD_FORM_VALUES)
        return write_numbers(tensor->values, td_dtype_part(tensor->dtype), data,
                             (td_complaint){error, TD_INVALID_TENSOR});
    memcpy(data, tensor->data, (size_t)tensor->bytes);
    return TD_OK;
}

td_status td_write_literal(td_item literal, td_dtype dtype, void *data, td_error *error) {
    return write_numbers(literal, dtype, data, (td_complaint){error, TD_DTYPE_MISMATCH});
}
