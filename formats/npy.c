#include "formats/npy.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/checked.h"

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = sizeof magic - 1 };

bool td_is_npy(const char *file, size_t size) {
    return size >= MAGIC_SIZE && memcmp(file, magic, MAGIC_SIZE) == 0;
}

/* The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), } */
typedef struct {
    const char *at, *end;
} npy_cursor;

static bool accept(npy_cursor *header, const char *word) {
    while (header->at < header->end && isspace((unsigned char)*header->at)) header->at++;
    size_t length = strlen(word);
    if ((size_t)(header->end - header->at) < length || memcmp(header->at, word, length) != 0) return false;
    header->at += length;
    return true;
}

static bool accept_string(npy_cursor *header, td_text *string) {
    if (!accept(header, "'") && !accept(header, "\"")) return false;
    const char *close = memchr(header->at, header->at[-1], (size_t)(header->end - header->at));
    if (!close) return false;
    *string = (td_text){header->at, (size_t)(close - header->at)};
    header->at = close + 1;
    return true;
}

static bool accept_extent(npy_cursor *header, int64_t *extent) {
    const char *start = header->at;
    for (*extent = 0; header->at < header->end && isdigit((unsigned char)*header->at); header->at++)
        if (!td_mul_fits(*extent, 10, extent) || !td_add_fits(*extent, *header->at - '0', extent))
            return false;
    if (header->at == start) return false;
    accept(header, "L"); /* Python 2 */
    return true;
}

static td_status read_shape(npy_cursor *header, td_array *result, td_error *error) {
    bool valid = accept(header, "(");
    for (result->rank = 0; valid && !accept(header, ")");) {
        if (result->rank == TD_MAX_RANK)
            return td_fail(error, TD_INVALID_TENSOR, "the array has more than %d axes", TD_MAX_RANK);
        valid = accept_extent(header, &result->shape[result->rank++]);
        accept(header, ",");
    }
    return valid
               ? TD_OK
               : td_fail(error, TD_INVALID_TENSOR, "the shape in the .npy header is not a tuple of extents");
}

static td_status read_dtype(npy_cursor *header, td_dtype *dtype, bool *big_endian, td_error *error) {
    td_text name;
    if (!accept_string(header, &name))
        return td_fail(error, TD_INVALID_TENSOR,
                       "the array is a structured one: save each field as an array of its own");
    char little[8] = "<";
    bool plausible = name.length > 1 && name.length < sizeof little && strchr("<>|=", name.bytes[0]);
    if (plausible) memcpy(little + 1, name.bytes + 1, name.length - 1);
    if (!plausible || !td_dtype_from_text(little, name.length, dtype))
        return td_fail(error, TD_INVALID_TENSOR,
                       "the array's dtype %s is not one that tensord has: convert it with astype",
                       td_quote(name).text);
    *big_endian = name.bytes[0] == '>';
    return TD_OK;
}

static td_status read_header(npy_cursor header, td_array *result, bool *big_endian, td_error *error) {
    bool has_dtype = false, has_order = false, has_shape = false, opened = accept(&header, "{");
    for (td_text key; opened && accept_string(&header, &key) && accept(&header, ":"); accept(&header, ",")) {
        if (td_text_is(key, "descr")) {
            TD_TRY(read_dtype(&header, &result->dtype, big_endian, error));
            has_dtype = true;
        } else if (td_text_is(key, "shape")) {
            TD_TRY(read_shape(&header, result, error));
            has_shape = true;
        } else if (td_text_is(key, "fortran_order")) {
            result->column_major = accept(&header, "True");
            has_order = result->column_major || accept(&header, "False");
        } else {
            return td_fail(error, TD_INVALID_TENSOR, "the .npy header has the unknown key %s",
                           td_quote(key).text);
        }
    }
    if (has_dtype && has_order && has_shape && accept(&header, "}")) return TD_OK;
    return td_fail(error, TD_INVALID_TENSOR,
                   "the .npy header is not a dictionary of descr, fortran_order and shape");
}

static void swap_bytes(char *data, size_t size, size_t width) {
    for (char *part = data; part < data + size; part += width) {
        for (size_t low = 0, high = width - 1; low < high; low++, high--) {
            char kept = part[low];
            part[low] = part[high];
            part[high] = kept;
        }
    }
}

td_status td_npy_parse(char *file, size_t size, td_array *result, td_error *error) {
    if (!td_is_npy(file, size)) return td_fail(error, TD_INVALID_TENSOR, "this is not a .npy file");
    if (size < MAGIC_SIZE + 6)
        return td_fail(error, TD_INVALID_TENSOR, "the .npy file ends inside its header");
    int version = (unsigned char)file[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return td_fail(error, TD_INVALID_TENSOR, "the .npy version is %d, and 1 to 3 are known", version);
    size_t length = 0, length_size = version == 1 ? 2 : 4, start = MAGIC_SIZE + 2 + length_size;
    memcpy(&length, file + MAGIC_SIZE + 2, length_size);
    if (length > size - start)
        return td_fail(error, TD_INVALID_TENSOR, "the .npy file ends inside its header");

    bool big_endian = false;
    *result = (td_array){.data = file + start + length};
    TD_TRY(read_header((npy_cursor){file + start, result->data}, result, &big_endian, error));
    int64_t needed;
    size_t present = size - start - length;
    td_phrase shape = td_list_text(result->rank, result->shape);
    if (!td_dense_bytes(td_element_size(result->dtype), result->rank, result->shape, &needed))
        return td_fail(error, TD_INVALID_TENSOR, "the size of the shape %s overflows", shape.text);
    if ((size_t)needed != present)
        return td_fail(error, TD_INVALID_TENSOR, "%s %s takes %" PRId64 " bytes, but the file has %zu: %s",
                       td_dtype_text(result->dtype), shape.text, needed, present,
                       present < (size_t)needed ? "it was cut short" : "it holds more than one array");
    if (big_endian) swap_bytes(result->data, present, td_element_size(td_dtype_part(result->dtype)));
    return TD_OK;
}

static char kind_letter(td_dtype dtype) {
    if (td_dtype_in(dtype, TD_SET_INT)) return td_dtype_in(dtype, TD_SET_SIGNED) ? 'i' : 'u';
    if (td_dtype_in(dtype, TD_SET_INEXACT)) return td_dtype_in(dtype, TD_SET_FLOAT) ? 'f' : 'c';
    return 'b';
}

void td_npy_write(FILE *stream, const td_array *array) {
    enum { PREFIX_SIZE = MAGIC_SIZE + 4, ALIGNMENT = 64 };
    char header[128 + 22 * TD_MAX_RANK];
    td_dtype dtype = array->dtype;
    int length = sprintf(header, "{'descr': '%c%c%zu', 'fortran_order': %s, 'shape': (",
                         td_element_size(dtype) == 1 ? '|' : '<', kind_letter(dtype), td_element_size(dtype),
                         array->column_major ? "True" : "False");
    for (int axis = 0; axis < array->rank; axis++)
        length += sprintf(header + length, "%s%" PRId64, axis ? ", " : "", array->shape[axis]);
    length += sprintf(header + length, "%s), }", array->rank == 1 ? "," : "");
    int padded = (int)td_size_align((size_t)length + PREFIX_SIZE + 1, ALIGNMENT) - PREFIX_SIZE;
    fprintf(stream, "%s\1%c%c%c%-*s\n", magic, 0, padded & 0xff, padded >> 8, padded - 1, header);
    int64_t size = 0;
    td_dense_bytes(td_element_size(dtype), array->rank, array->shape, &size);
    fwrite(array->data, 1, (size_t)size, stream);
}
