/* The format: a little-endian 64-bit length, that many bytes of JSON, and the tensors' bytes without gaps. */
#include "formats/safetensors.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/checked.h"
#include "formats/float8.h"

enum { MAX_JSON_BYTES = 100000000 };

static const char *const dtype_names[TD_DTYPE_COUNT] = {
    [TD_BOOL] = "BOOL",   [TD_INT8] = "I8",       [TD_INT16] = "I16",     [TD_INT32] = "I32",
    [TD_INT64] = "I64",   [TD_UINT8] = "U8",      [TD_UINT16] = "U16",    [TD_UINT32] = "U32",
    [TD_UINT64] = "U64",  [TD_FLOAT16] = "F16",   [TD_BFLOAT16] = "BF16", [TD_FLOAT32] = "F32",
    [TD_FLOAT64] = "F64", [TD_COMPLEX64] = "C64",
};

static const char *const float8_names[] = {
    [TD_E4M3FN] = "F8_E4M3",       [TD_E4M3FNUZ] = "F8_E4M3FNUZ", [TD_E5M2] = "F8_E5M2",
    [TD_E5M2FNUZ] = "F8_E5M2FNUZ", [TD_E8M0] = "F8_E8M0",
};

typedef struct {
    const char *key;
    const json_t *description;
    int64_t begin, end;
} header_entry;

typedef struct {
    td_place_tensor_fn *place;
    void *context;
    td_error *error;
    int file;
    int64_t file_bytes, data_start;

    /* For a shard: its name, the index's map from tensors to shards, the tensors not yet found, and the
     * shards that have been read. */
    const char *shard;
    json_t *weight_map, *missing, *loaded;
} weights_file;

static td_status read_exactly(const weights_file *from, void *to, size_t bytes, int64_t offset) {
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

/* jansson takes no NUL in a key, and metadata may have one anywhere. So each becomes this noncharacter. */
#define NUL_STAND_IN "\xef\xbf\xbf"

static void replace_nuls(char *text, size_t bytes) {
    for (size_t i = 0; i + 6 <= bytes; i += text[i] == '\\' ? 2 : 1)
        if (memcmp(text + i, "\\u0000", 6) == 0) memset(text + i + 2, 'f', 4);
}

static td_status read_object(const weights_file *from, const char *what, size_t bytes, int64_t offset,
                             json_t **object) {
    char *text = malloc(bytes + 1);
    if (!text) return td_fail(from->error, TD_OVERLOADED, "%s", strerror(ENOMEM));
    td_status status = read_exactly(from, text, bytes, offset);
    if (!status) {
        json_error_t problem;
        replace_nuls(text, bytes);
        if (!(*object = json_loadb(text, bytes, JSON_REJECT_DUPLICATES, &problem)))
            status = td_fail(from->error, TD_INVALID_TENSOR, "the %s is not valid JSON at byte %d: %s", what,
                             problem.position, td_quote(td_text_of(problem.text)).text);
        else if (!json_is_object(*object))
            status = td_fail(from->error, TD_INVALID_TENSOR, "the %s is not a JSON object", what);
    }
    free(text);
    return status;
}

/* -1 if it is not there. */
static int find_name(const char *name, const char *const *names, int count) {
    while (count-- > 0)
        if (names[count] && strcmp(names[count], name) == 0) break;
    return count;
}

static td_status read_type(const header_entry *tensor, td_array *array, td_float8 *float8, td_error *error) {
    const char *name = json_string_value(json_object_get(tensor->description, "dtype"));
    if (!name) return td_fail(error, TD_INVALID_TENSOR, "it has no dtype");
    int dtype = find_name(name, dtype_names, TD_DTYPE_COUNT);
    *float8 = (td_float8)td_max(find_name(name, float8_names, TD_COUNT_OF(float8_names)), TD_NOT_FLOAT8);
    if (dtype < 0 && !*float8)
        return td_fail(error, TD_INVALID_TENSOR, "tensord has no dtype %s", td_quote(td_text_of(name)).text);
    array->dtype = *float8 ? td_float8_widened(*float8) : (td_dtype)dtype;

    const json_t *shape = json_object_get(tensor->description, "shape");
    if (!read_counts(shape, TD_MAX_RANK, array->shape))
        return td_fail(error, TD_INVALID_TENSOR, "its shape is not a list of up to %d extents", TD_MAX_RANK);
    array->rank = (int)json_array_size(shape);
    int64_t bytes;
    if (!td_dense_bytes(td_element_size(array->dtype), array->rank, array->shape, &bytes) ||
        (*float8 ? bytes / 2 : bytes) != tensor->end - tensor->begin)
        return td_fail(error, TD_INVALID_TENSOR, "%s%s does not match its %" PRId64 " bytes",
                       *float8 ? name : td_dtype_text(array->dtype),
                       td_list_text(array->rank, array->shape).text, tensor->end - tensor->begin);
    return TD_OK;
}

static td_status load_tensor(const weights_file *from, const header_entry *tensor) {
    const char *home = json_string_value(json_object_get(from->weight_map, tensor->key));
    if (home && strcmp(home, from->shard) != 0) return TD_OK; /* the index prefers another copy */
    json_object_del(from->missing, tensor->key);
    if (strstr(tensor->key, NUL_STAND_IN))
        return td_fail(from->error, TD_INVALID_TENSOR, "its name has a NUL or U+FFFF");

    td_array array = {0};
    td_float8 float8 = TD_NOT_FLOAT8;
    const size_t bytes = (size_t)(tensor->end - tensor->begin);
    TD_TRY(read_type(tensor, &array, &float8, from->error));
    TD_TRY(from->place(from->context, tensor->key, &array, float8 ? 2 * bytes : bytes, from->error));
    if (!array.data) return TD_OK;
    TD_TRY(read_exactly(from, array.data, bytes, from->data_start + tensor->begin));
    if (float8) td_float8_widen(float8, array.data, bytes);
    for (size_t i = 0; array.dtype == TD_BOOL && i < bytes; i++) array.data[i] = (char)(array.data[i] != 0);
    return TD_OK;
}

static int by_position(const void *left, const void *right) {
    const header_entry *a = left, *b = right;
    return a->begin != b->begin ? (a->begin > b->begin) - (a->begin < b->begin)
                                : (a->end > b->end) - (a->end < b->end);
}

static td_status blame(const header_entry *tensor, td_error *error) {
    return td_error_prefix(error, "tensor %s: ", td_quote(td_text_of(tensor->key)).text);
}

static td_status load_entries(const weights_file *from, json_t *header, header_entry *entries) {
    size_t count = 0;
    const char *key;
    json_t *description;
    json_object_foreach(header, key, description) {
        if (strcmp(key, "__metadata__") == 0) continue;
        int64_t range[2] = {0, -1};
        bool is_range =
            read_counts(json_object_get(description, "data_offsets"), 2, range) && range[0] <= range[1];
        entries[count++] = (header_entry){key, description, range[0], range[1]};
        if (is_range) continue;
        td_fail(from->error, TD_INVALID_TENSOR, "its data_offsets are not [begin, end]");
        return blame(&entries[count - 1], from->error);
    }
    qsort(entries, count, sizeof *entries, by_position);

    const int64_t data_bytes = from->file_bytes - from->data_start;
    int64_t position = 0;
    for (const header_entry *tensor = entries; tensor < entries + count; position = tensor++->end) {
        if (tensor->begin == position) continue;
        td_fail(from->error, TD_INVALID_TENSOR,
                "it starts at byte %" PRId64 ", but the one before ends at %" PRId64, tensor->begin,
                position);
        return blame(tensor, from->error);
    }
    if (position != data_bytes)
        return td_fail(from->error, TD_INVALID_TENSOR,
                       "the header describes %" PRId64 " bytes of data, but the file has %" PRId64 "%s",
                       position, data_bytes, position > data_bytes ? ": it is truncated" : "");
    for (const header_entry *tensor = entries; tensor < entries + count; tensor++)
        if (load_tensor(from, tensor)) return blame(tensor, from->error);
    return TD_OK;
}

static td_status load_header(const weights_file *from, json_t *header) {
    header_entry *entries = calloc(json_object_size(header) + 1, sizeof *entries);
    if (!entries) return td_fail(from->error, TD_OVERLOADED, "%s", strerror(ENOMEM));
    td_status status = load_entries(from, header, entries);
    free(entries);
    return status;
}

static td_status load_weights(weights_file *from) {
    uint64_t header_bytes = 0;
    TD_TRY(read_exactly(from, &header_bytes, sizeof header_bytes, 0));
    if (memcmp(&header_bytes, "version ", sizeof header_bytes) == 0)
        return td_fail(from->error, TD_INVALID_TENSOR,
                       "it is a Git LFS pointer, not the weights: run git lfs pull");
    if (header_bytes > MAX_JSON_BYTES || header_bytes + sizeof header_bytes > (uint64_t)from->file_bytes)
        return td_fail(from->error, TD_INVALID_TENSOR,
                       "it is truncated or not a safetensors file: it has %" PRId64
                       " bytes and claims a header of %" PRIu64,
                       from->file_bytes, header_bytes);
    from->data_start = (int64_t)(header_bytes + sizeof header_bytes);
    json_t *header = NULL;
    td_status status = read_object(from, "header", header_bytes, sizeof header_bytes, &header);
    if (!status) status = load_header(from, header);
    json_decref(header);
    return status;
}

/* After TD_OK the caller closes the file. */
static td_status open_regular(const char *path, weights_file *from) {
    struct stat status;
    from->file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (from->file < 0) return td_fail(from->error, TD_NOT_FOUND, "%s", strerror(errno));
    if (fstat(from->file, &status) < 0 || !S_ISREG(status.st_mode)) {
        close(from->file);
        return td_fail(from->error, TD_INVALID_TENSOR, "it is not a regular file");
    }
    from->file_bytes = status.st_size;
    return TD_OK;
}

/* ---- Shards ---- */

static td_status load_shard(weights_file shard, const char *index_path) {
    const char *name = shard.shard, *slash = strrchr(index_path, '/');
    if (name[0] == '/' || strncmp(name, "../", 3) == 0 || strstr(name, "/../"))
        return td_fail(shard.error, TD_INVALID_TENSOR, "it lies outside the index's folder");
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - index_path) : 0, index_path, name) >=
        PATH_MAX)
        return td_fail(shard.error, TD_NOT_FOUND, "%s", strerror(ENAMETOOLONG));
    TD_TRY(open_regular(path, &shard));
    td_status status = load_weights(&shard);
    close(shard.file);
    return status;
}

/* A shard is loaded when the first of its tensors comes up, so any that is still missing then is not in it.
 */
static td_status load_shards(weights_file *index, const char *path) {
    const char *key;
    json_t *home;
    json_object_foreach(index->weight_map, key, home) {
        if (!json_object_get(index->missing, key)) continue;
        if (!(index->shard = json_string_value(home)))
            return td_fail(index->error, TD_INVALID_TENSOR, "the index names no file for %s",
                           td_quote(td_text_of(key)).text);
        td_status status = json_object_get(index->loaded, index->shard) ? TD_OK : load_shard(*index, path);
        if (!status && json_object_get(index->missing, key))
            status = td_fail(index->error, TD_INVALID_TENSOR, "it lacks %s, which the index puts there",
                             td_quote(td_text_of(key)).text);
        if (status)
            return td_error_prefix(index->error, "shard %s: ", td_quote(td_text_of(index->shard)).text);
        json_object_set(index->loaded, index->shard, json_true());
    }
    return TD_OK;
}

static td_status load_index(weights_file *index, const char *path) {
    json_t *root = NULL;
    td_status status = read_object(index, "index", (size_t)index->file_bytes, 0, &root);
    index->weight_map = json_object_get(root, "weight_map");
    if (!status && !json_is_object(index->weight_map))
        status = td_fail(index->error, TD_INVALID_TENSOR,
                         "it is JSON, but not an index of shards: it has no weight_map");
    index->missing = json_copy(index->weight_map);
    index->loaded = json_object();
    if (!status && !index->missing) status = td_fail(index->error, TD_OVERLOADED, "%s", strerror(ENOMEM));
    if (!status) status = load_shards(index, path);
    json_decref(index->loaded);
    json_decref(index->missing);
    json_decref(root);
    return status;
}

/* A header's length may start with the byte {, but unlike text it ends in zeros. */
static bool is_index(const weights_file *from) {
    char start[64] = "";
    return from->file_bytes <= MAX_JSON_BYTES && pread(from->file, start, sizeof start - 1, 0) > 0 &&
           start[7] && start[strspn(start, " \t\r\n")] == '{';
}

td_status td_read_safetensors(const char *path, td_place_tensor_fn *place, void *context, td_error *error) {
    weights_file from = {place, context, error};
    TD_TRY(open_regular(path, &from));
    td_status status = is_index(&from) ? load_index(&from, path) : load_weights(&from);
    close(from.file);
    return status;
}
