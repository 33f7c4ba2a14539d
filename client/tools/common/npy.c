#include "client/tools/common/npy.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/checked.h"
#include "base/dtype.h"

static const char magic[] = "\x93NUMPY";
enum { MAGIC_SIZE = sizeof magic - 1 };

bool is_npy(const blob *file) {
    return file->size >= MAGIC_SIZE && memcmp(file->bytes, magic, MAGIC_SIZE) == 0;
}

/* The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), } */
typedef struct {
    const char *at, *end;
} cursor;

static bool accept(cursor *header, const char *word) {
    while (header->at < header->end && isspace((unsigned char)*header->at)) header->at++;
    size_t length = strlen(word);
    if ((size_t)(header->end - header->at) < length || memcmp(header->at, word, length) != 0) return false;
    header->at += length;
    return true;
}

static bool accept_string(cursor *header, td_text *string) {
    if (!accept(header, "'") && !accept(header, "\"")) return false;
    const char *close = memchr(header->at, header->at[-1], (size_t)(header->end - header->at));
    if (!close) return false;
    *string = (td_text){header->at, (size_t)(close - header->at)};
    header->at = close + 1;
    return true;
}

static bool accept_extent(cursor *header, int64_t *extent) {
    const char *start = header->at;
    for (*extent = 0; header->at < header->end && isdigit((unsigned char)*header->at); header->at++)
        if (!td_mul_fits(*extent, 10, extent) || !td_add_fits(*extent, *header->at - '0', extent))
            return false;
    if (header->at == start) return false;
    accept(header, "L"); /* Python 2 */
    return true;
}

static bool read_shape(cursor *header, array *result, td_error *error) {
    bool valid = accept(header, "(");
    for (result->rank = 0; valid && !accept(header, ")");) {
        if (result->rank == TD_MAX_RANK) return REFUSE(error, "the array has more than %d axes", TD_MAX_RANK);
        valid = accept_extent(header, &result->shape[result->rank++]);
        accept(header, ",");
    }
    return valid || REFUSE(error, "the shape in the .npy header is not a tuple of extents");
}

static bool read_dtype(cursor *header, td_dtype *dtype, bool *big_endian, td_error *error) {
    td_text name;
    if (!accept_string(header, &name))
        return REFUSE(error, "the array is a structured one: save each field as an array of its own");
    char little[8] = "<";
    bool plausible = name.length > 1 && name.length < sizeof little && strchr("<>|=", name.bytes[0]);
    if (plausible) memcpy(little + 1, name.bytes + 1, name.length - 1);
    if (!plausible || !td_dtype_from_text(little, name.length, dtype))
        return REFUSE(error, "the array's dtype %s is not one that tensord has: convert it with astype",
                      td_quote(name).text);
    *big_endian = name.bytes[0] == '>';
    return true;
}

static bool read_header(cursor header, array *result, bool *big_endian, td_error *error) {
    bool has_dtype = false, has_order = false, has_shape = false, opened = accept(&header, "{");
    for (td_text key; opened && accept_string(&header, &key) && accept(&header, ":"); accept(&header, ",")) {
        if (td_text_is(key, "descr")) {
            has_dtype = read_dtype(&header, &result->dtype, big_endian, error);
            if (!has_dtype) return false;
        } else if (td_text_is(key, "shape")) {
            has_shape = read_shape(&header, result, error);
            if (!has_shape) return false;
        } else if (td_text_is(key, "fortran_order")) {
            result->column_major = accept(&header, "True");
            has_order = result->column_major || accept(&header, "False");
        } else {
            return REFUSE(error, "the .npy header has the unknown key %s", td_quote(key).text);
        }
    }
    return (has_dtype && has_order && has_shape && accept(&header, "}")) ||
           REFUSE(error, "the .npy header is not a dictionary of descr, fortran_order and shape");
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

bool parse_npy(blob *file, array *result, td_error *error) {
    if (file->size < MAGIC_SIZE + 6) return REFUSE(error, "the .npy file ends inside its header");
    int version = (unsigned char)file->bytes[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return REFUSE(error, "the .npy version is %d, and 1 to 3 are known", version);
    size_t length = 0, length_size = version == 1 ? 2 : 4, start = MAGIC_SIZE + 2 + length_size;
    memcpy(&length, file->bytes + MAGIC_SIZE + 2, length_size);
    if (length > file->size - start) return REFUSE(error, "the .npy file ends inside its header");

    bool big_endian = false;
    *result = (array){.data = file->bytes + start + length};
    if (!read_header((cursor){file->bytes + start, result->data}, result, &big_endian, error)) return false;
    int64_t needed;
    size_t present = file->size - start - length;
    td_phrase shape = td_list_text(result->rank, result->shape);
    if (!td_dense_bytes(td_element_size(result->dtype), result->rank, result->shape, &needed))
        return REFUSE(error, "the size of the shape %s overflows", shape.text);
    if ((size_t)needed != present)
        return REFUSE(error, "%s %s takes %" PRId64 " bytes, but the file has %zu: %s",
                      td_dtype_text(result->dtype), shape.text, needed, present,
                      present < (size_t)needed ? "it was cut short" : "it holds more than one array");
    if (big_endian) swap_bytes(result->data, present, td_element_size(td_dtype_part(result->dtype)));
    return true;
}

static char kind_letter(td_dtype dtype) {
    if (td_dtype_in(dtype, TD_SET_INT)) return td_dtype_in(dtype, TD_SET_SIGNED) ? 'i' : 'u';
    if (td_dtype_in(dtype, TD_SET_INEXACT)) return td_dtype_in(dtype, TD_SET_FLOAT) ? 'f' : 'c';
    return 'b';
}

void write_npy(FILE *stream, const td_tensor *tensor) {
    enum { PREFIX_SIZE = MAGIC_SIZE + 4, ALIGNMENT = 64 };
    char header[128 + 22 * TD_MAX_RANK];
    td_dtype dtype = td_tensor_dtype(tensor);
    int length = sprintf(header, "{'descr': '%c%c%zu', 'fortran_order': %s, 'shape': (",
                         td_element_size(dtype) == 1 ? '|' : '<', kind_letter(dtype), td_element_size(dtype),
                         td_tensor_is_column_major(tensor) ? "True" : "False");
    for (int axis = 0; axis < td_tensor_rank(tensor); axis++)
        length += sprintf(header + length, "%s%" PRId64, axis ? ", " : "", td_tensor_shape(tensor)[axis]);
    length += sprintf(header + length, "%s), }", td_tensor_rank(tensor) == 1 ? "," : "");
    int padded = (int)td_size_align((size_t)length + PREFIX_SIZE + 1, ALIGNMENT) - PREFIX_SIZE;
    fprintf(stream, "%s\1%c%c%c%-*s\n", magic, 0, padded & 0xff, padded >> 8, padded - 1, header);
    fwrite(td_tensor_data(tensor), 1, td_tensor_size(tensor), stream);
}
