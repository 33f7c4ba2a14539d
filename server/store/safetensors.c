/* The format: a little-endian 64-bit length, that many bytes of JSON, and the tensors' bytes without gaps. */
#include "server/store/safetensors.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fixed_limits.h"

enum { MAX_HEADER_BYTES = 100000000 };

static const char *const dtype_names[TD_DTYPE_COUNT] = {
    [TD_BOOL] = "BOOL",   [TD_INT8] = "I8",       [TD_INT16] = "I16",     [TD_INT32] = "I32",
    [TD_INT64] = "I64",   [TD_UINT8] = "U8",      [TD_UINT16] = "U16",    [TD_UINT32] = "U32",
    [TD_UINT64] = "U64",  [TD_FLOAT16] = "F16",   [TD_BFLOAT16] = "BF16", [TD_FLOAT32] = "F32",
    [TD_FLOAT64] = "F64", [TD_COMPLEX64] = "C64",
};

typedef struct {
    const char *key;
    const json_t *description;
    int64_t begin, end;
} entry;

typedef struct {
    int file;
    td_text prefix;
    int64_t data_start, data_bytes;
    td_error *error;
} source;

static td_status read_exactly(const source *from, void *to, size_t bytes, int64_t offset) {
    for (size_t done = 0; done < bytes;) {
        ssize_t count = pread(from->file, (char *)to + done, bytes - done, offset + (off_t)done);
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0)
            return td_fail(from->error, TD_INVALID_TENSOR, "%s",
                           count ? strerror(errno) : "the file ends too early");
        done += (size_t)count;
    }
    return TD_OK;
}

static bool read_counts(const json_t *list, size_t most, int64_t *counts) {
    if (!json_is_array(list) || json_array_size(list) > most) return false;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        if (!json_is_integer(item) || (counts[i] = json_integer_value(item)) < 0) return false;
    }
    return true;
}

static td_status read_type(const entry *tensor, td_view *view, td_error *error) {
    const char *dtype = json_string_value(json_object_get(tensor->description, "dtype"));
    if (!dtype) return td_fail(error, TD_INVALID_TENSOR, "it has no dtype");
    int found = 0;
    while (found < TD_DTYPE_COUNT && !(dtype_names[found] && strcmp(dtype_names[found], dtype) == 0)) found++;
    if (found == TD_DTYPE_COUNT)
        return td_fail(error, TD_INVALID_TENSOR, "tensord has no dtype %s", td_quote(td_text_of(dtype)).text);
    view->dtype = (td_dtype)found;

    const json_t *shape = json_object_get(tensor->description, "shape");
    if (!read_counts(shape, TD_MAX_RANK, view->shape))
        return td_fail(error, TD_INVALID_TENSOR, "its shape is not a list of up to %d extents", TD_MAX_RANK);
    view->rank = (int)json_array_size(shape);
    int64_t bytes;
    if (!td_dense_bytes(td_element_size(view->dtype), view->rank, view->shape, &bytes) ||
        bytes != tensor->end - tensor->begin)
        return td_fail(error, TD_INVALID_TENSOR, "%s%s does not match its %" PRId64 " bytes",
                       td_dtype_text(view->dtype), td_shape_text(view).text, tensor->end - tensor->begin);
    td_view_set_row_major(view);
    return TD_OK;
}

static td_status load_tensor(const source *from, const entry *tensor, td_bindings *bindings) {
    td_view view = {0};
    TD_TRY(read_type(tensor, &view, from->error));
    char name[TD_MAX_NAME_BYTES + 1];
    int length = snprintf(name, sizeof name, "/%.*s%s%s", (int)from->prefix.length, from->prefix.bytes,
                          from->prefix.length ? "/" : "", tensor->key);
    if (length > TD_MAX_NAME_BYTES)
        return td_fail(from->error, TD_LIMIT_EXCEEDED, "its name would have %d bytes; the limit is %d",
                       length, TD_MAX_NAME_BYTES);

    td_binding *binding = td_binding_new(td_text_of(name), view.rank, from->error);
    if (!binding) return from->error->code;
    bindings->items[bindings->count++] = binding;
    size_t bytes = td_view_bytes(&view);
    td_buffer *buffer = td_buffer_new(bytes, TD_NEED_TENSOR);
    if (!buffer) return td_memory_refusal(bytes, from->error);
    binding->tensor = (td_tensor){td_layout_in(&view, binding->numbers), td_buffer_data(buffer), buffer};
    TD_TRY(read_exactly(from, binding->tensor.data, bytes, from->data_start + tensor->begin));
    if (view.dtype == TD_BOOL) td_normalize_bools(binding->tensor.data, bytes);
    return TD_OK;
}

static int by_position(const void *left, const void *right) {
    const entry *a = left, *b = right;
    return a->begin != b->begin ? (a->begin > b->begin) - (a->begin < b->begin)
                                : (a->end > b->end) - (a->end < b->end);
}

static td_status blame(const entry *tensor, td_error *error) {
    return td_error_prefix(error, "tensor %s: ", td_quote(td_text_of(tensor->key)).text);
}

static td_status load_entries(const source *from, json_t *header, entry *entries, td_bindings *bindings) {
    size_t count = 0;
    const char *key;
    json_t *description;
    json_object_foreach(header, key, description) {
        if (strcmp(key, "__metadata__") == 0) continue;
        int64_t range[2] = {0, -1};
        bool is_range =
            read_counts(json_object_get(description, "data_offsets"), 2, range) && range[0] <= range[1];
        entries[count++] = (entry){key, description, range[0], range[1]};
        if (is_range) continue;
        td_fail(from->error, TD_INVALID_TENSOR, "its data_offsets are not [begin, end]");
        return blame(&entries[count - 1], from->error);
    }
    qsort(entries, count, sizeof *entries, by_position);

    int64_t position = 0;
    for (const entry *tensor = entries; tensor < entries + count; position = tensor++->end) {
        if (tensor->begin == position) continue;
        td_fail(from->error, TD_INVALID_TENSOR,
                "it starts at byte %" PRId64 ", but the one before ends at %" PRId64, tensor->begin,
                position);
        return blame(tensor, from->error);
    }
    if (position != from->data_bytes)
        return td_fail(from->error, TD_INVALID_TENSOR,
                       "the header describes %" PRId64 " bytes of data, but the file has %" PRId64 "%s",
                       position, from->data_bytes, position > from->data_bytes ? ": it is truncated" : "");
    for (const entry *tensor = entries; tensor < entries + count; tensor++)
        if (load_tensor(from, tensor, bindings)) return blame(tensor, from->error);
    return TD_OK;
}

static td_status load_header(const source *from, json_t *header, td_bindings *bindings) {
    if (!json_is_object(header))
        return td_fail(from->error, TD_INVALID_TENSOR, "the header is not a JSON object");
    size_t most = json_object_size(header) + 1;
    td_binding **items = reallocarray(bindings->items, bindings->count + most, sizeof(td_binding *));
    if (items) bindings->items = items;
    entry *entries = items ? calloc(most, sizeof *entries) : NULL;
    if (!entries) return td_fail(from->error, TD_OVERLOADED, "%s", strerror(ENOMEM));
    td_status status = load_entries(from, header, entries, bindings);
    free(entries);
    return status;
}

td_status td_read_safetensors(int file, td_text prefix, td_bindings *bindings, td_error *error) {
    source from = {file, prefix, .error = error};
    struct stat status;
    uint64_t header_bytes = 0;
    if (fstat(file, &status) < 0 || !S_ISREG(status.st_mode))
        return td_fail(error, TD_INVALID_TENSOR, "it is not a regular file");
    TD_TRY(read_exactly(&from, &header_bytes, sizeof header_bytes, 0));
    if (memcmp(&header_bytes, "version ", sizeof header_bytes) == 0)
        return td_fail(error, TD_INVALID_TENSOR,
                       "it is a Git LFS pointer, not the weights: run git lfs pull");
    if (header_bytes > MAX_HEADER_BYTES || header_bytes + sizeof header_bytes > (uint64_t)status.st_size)
        return td_fail(
            error, TD_INVALID_TENSOR,
            "it is truncated or not a safetensors file: it has %jd bytes and claims a header of %" PRIu64,
            (intmax_t)status.st_size, header_bytes);
    from.data_start = (int64_t)(header_bytes + sizeof header_bytes);
    from.data_bytes = status.st_size - from.data_start;

    char *text = malloc(header_bytes + 1);
    if (!text) return td_fail(error, TD_OVERLOADED, "%s", strerror(ENOMEM));
    json_error_t problem;
    td_status outcome = read_exactly(&from, text, header_bytes, sizeof header_bytes);
    json_t *header = outcome ? NULL : json_loadb(text, header_bytes, JSON_REJECT_DUPLICATES, &problem);
    free(text);
    if (outcome) return outcome;
    if (!header)
        return td_fail(error, TD_INVALID_TENSOR, "the header is not valid JSON at byte %d: %s",
                       problem.position, td_quote(td_text_of(problem.text)).text);
    outcome = load_header(&from, header, bindings);
    json_decref(header);
    return outcome;
}

void td_bindings_clear(td_bindings *bindings) {
    for (size_t i = 0; i < bindings->count; i++) td_binding_release(bindings->items[i]);
    free(bindings->items);
    *bindings = (td_bindings){0};
}
