#include "formats/onnx/external.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/onnx/import.h"
#include "formats/onnx/protobuf.h"

enum { ENTRY_KEY = 1, ENTRY_VALUE = 2, CHUNK = 1 << 24 };

void td_copy_model_bytes(td_lowering *node, char *data, td_text from) {
    const td_view source = {(char *)from.bytes, TD_UINT8, 1, {(int64_t)from.length}, {1}};
    td_view target = source;
    target.data = data;
    if (!td_has_failed(node)) td_note_status(node, td_guarded_copy(node->import->job, &target, &source));
}

/* ---- Files ---- */

/* O_NONBLOCK keeps a pipe from holding up the load. */
static int open_regular(td_lowering *node, const char *path, size_t *size) {
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    const bool is_open = file >= 0 && fstat(file, &status) == 0;
    if (is_open && S_ISREG(status.st_mode)) {
        *size = (size_t)status.st_size;
        return file;
    }
    const char *cause = is_open ? "it is not a regular file" : strerror(errno);
    td_refuse(node, TD_NOT_FOUND, "cannot read %s: %s", td_quote(td_text_of(path)).text, cause);
    if (file >= 0) close(file);
    return -1;
}

/* Not mapped: a file that is rewritten during a load must give an error, not a signal. */
static void read_range(td_lowering *node, int file, size_t offset, char *data, size_t bytes) {
    for (size_t done = 0; done < bytes && !td_has_failed(node);) {
        const ssize_t got =
            pread(file, data + done, bytes - done < CHUNK ? bytes - done : CHUNK, (off_t)(offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EINTR)
            td_refuse(node, TD_INVALID_REQUEST, "cannot read the file: %s",
                      got ? strerror(errno) : "it has shrunk");
    }
}

td_text td_read_model_file(td_lowering *node, const char *path) {
    size_t size = 0;
    const int file = open_regular(node, path, &size);
    if (file < 0) return (td_text){0};
    td_buffer *buffer = td_hold_new_buffer(node, size);
    if (buffer) read_range(node, file, 0, td_buffer_data(buffer), size);
    close(file);
    return td_has_failed(node) ? (td_text){0} : (td_text){td_buffer_data(buffer), size};
}

/* ---- External data ---- */

static bool stays_in_folder(td_text path) {
    if (path.length == 0 || path.bytes[0] == '/' || memchr(path.bytes, 0, path.length)) return false;
    for (size_t start = 0, end = 0; end <= path.length; end++) {
        if (end < path.length && path.bytes[end] != '/') continue;
        if (td_text_is((td_text){path.bytes + start, end - start}, "..")) return false;
        start = end + 1;
    }
    return true;
}

static size_t read_decimal(td_lowering *node, td_text key, td_text text) {
    size_t number = text.length ? 0 : SIZE_MAX;
    for (size_t i = 0; i < text.length && number < SIZE_MAX; i++) {
        const unsigned digit = (unsigned)text.bytes[i] - '0';
        number = digit > 9 ? SIZE_MAX : td_size_add(td_size_mul(number, 10), digit);
    }
    if (number == SIZE_MAX)
        td_refuse(node, TD_INVALID_TENSOR, "external data has the %s %s", td_quote(key).text,
                  td_quote(text).text);
    return number;
}

static bool holds_range(td_lowering *node, td_text location, size_t size, size_t offset, size_t bytes) {
    enum { MOST_POINTER_BYTES = 1024 };
    if (td_size_add(offset, bytes) > size)
        td_refuse(node, TD_INVALID_TENSOR,
                  "%s is truncated%s: it has %zu bytes, but %zu are needed at offset %zu",
                  td_quote(location).text, size < MOST_POINTER_BYTES ? ", or is a Git LFS pointer" : "", size,
                  bytes, offset);
    return !td_has_failed(node);
}

static void note_data_file(td_lowering *node, td_text location) {
    td_import *import = node->import;
    td_onnx_model *model = import->model;
    if (td_name_find(&import->files_read, location)) return;
    td_name_put(node, &import->files_read, location, import);
    const td_text name = td_model_text(node, location);
    if (td_has_failed(node)) return;
    td_text *names = td_arena_extend(model->arena, (td_text *)model->data_files, model->data_file_count,
                                     &import->data_file_capacity, sizeof *names, import->job->error);
    import->has_failed = !names;
    if (!names) return;
    names[model->data_file_count++] = name;
    model->data_files = names;
}

static void read_from_folder(td_lowering *node, td_text location, size_t offset, char *data, size_t bytes) {
    const td_text folder = node->import->folder;
    char path[PATH_MAX];
    size_t size = 0;
    if (folder.length + location.length >= sizeof path) {
        td_refuse(node, TD_INVALID_TENSOR, "the path %s is too long", td_quote(location).text);
        return;
    }
    snprintf(path, sizeof path, "%.*s%.*s", (int)folder.length, folder.bytes, (int)location.length,
             location.bytes);
    const int file = open_regular(node, path, &size);
    if (file < 0) return;
    if (holds_range(node, location, size, offset, bytes)) read_range(node, file, offset, data, bytes);
    close(file);
}

static void read_from_request(td_lowering *node, td_text location, size_t offset, char *data, size_t bytes) {
    const td_onnx_file *file = td_name_find(&node->import->files, location);
    if (!file && location.length > 2 && memcmp(location.bytes, "./", 2) == 0)
        file = td_name_find(&node->import->files, (td_text){location.bytes + 2, location.length - 2});
    if (!file)
        td_refuse(node, TD_NOT_FOUND, "the external data %s is not among the files", td_quote(location).text);
    else if (holds_range(node, location, file->bytes.length, offset, bytes) && bytes > 0)
        td_copy_model_bytes(node, data, (td_text){file->bytes.bytes + offset, bytes});
}

void td_read_external_data(td_lowering *node, td_texts entries, char *data, size_t bytes) {
    td_text location = {0};
    size_t offset = 0, length = bytes;
    for (int i = 0; i < entries.count; i++) {
        const td_text key = td_bytes_field(node, entries.items[i], ENTRY_KEY);
        const td_text value = td_bytes_field(node, entries.items[i], ENTRY_VALUE);
        if (td_text_is(key, "location")) location = value;
        if (td_text_is(key, "offset")) offset = read_decimal(node, key, value);
        if (td_text_is(key, "length")) length = read_decimal(node, key, value);
    }
    if (!stays_in_folder(location))
        td_refuse(node, TD_INVALID_TENSOR, "the external data %s does not lie in the model's folder",
                  td_quote(location).text);
    if (length != bytes)
        td_refuse(node, TD_INVALID_TENSOR, "its external data has %zu bytes, but it needs %zu", length,
                  bytes);
    if (td_has_failed(node)) return;
    (node->import->folder.bytes ? read_from_folder : read_from_request)(node, location, offset, data, bytes);
    note_data_file(node, location);
}
