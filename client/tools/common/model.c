#include "client/tools/common/model.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* A tensor's external_data entry (field 13) whose key is "location", up to the length of its value. Searching
 * for that finds tensors at any depth, and needs no protobuf library. */
static const char location_key[] = "\x0a\x08location\x12";
enum { EXTERNAL_DATA_TAG = 0x6a, LONG_LENGTH = 0x80 };

/* The next stated path from `*at` on, or NULL. The caller frees it. */
static char *next_location(blob model, const char **at) {
    const char *end = model.bytes + model.size;
    for (const char *entry; (entry = memmem(*at, (size_t)(end - *at), location_key, strlen(location_key)));) {
        *at = entry + strlen(location_key);
        if (end - *at < 2) break;
        size_t length = (unsigned char)*(*at)++;
        if (length >= LONG_LENGTH) length += LONG_LENGTH * (size_t)(unsigned char)*(*at)++ - LONG_LENGTH;
        const ptrdiff_t before = (size_t)(*at - entry) + length < LONG_LENGTH ? 2 : 3;
        if (length <= (size_t)(end - *at) && entry - model.bytes >= before &&
            entry[-before] == EXTERNAL_DATA_TAG)
            return must(strndup(*at, length));
    }
    return NULL;
}

static blob keep_file(const char *path, model_files *files) {
    blob file;
    td_error error;
    if (!read_file(path, &file, &error)) die(EXIT_USAGE, "%s: %s", path, error.message);
    files->items = must(reallocarray(files->items, files->count + 1, sizeof file));
    return files->items[files->count++] = file;
}

/* One that is missing, or outside the model's folder, is left for the daemon to name. */
static void add_data_file(td_request *request, const char *model_path, const char *location,
                          model_files *files) {
    if (location[0] == '/' || strncmp(location, "../", 3) == 0 || strstr(location, "/../")) return;
    const char *slash = strrchr(model_path, '/');
    char *path;
    struct stat status;
    if (asprintf(&path, "%.*s%s", slash ? (int)(slash + 1 - model_path) : 2, slash ? model_path : "./",
                 location) < 0)
        must(NULL);
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode)) {
        const blob file = keep_file(path, files);
        td_request_load_file(request, location, file.bytes, file.size);
    }
    free(path);
}

td_request *load_model(const char *name, const char *path, model_files *files) {
    const blob model = keep_file(path, files);
    td_request *request = td_request_load(name, model.bytes, model.size);
    json_t *seen = must(json_object());
    const char *at = model.bytes;
    for (char *location; (location = next_location(model, &at)); free(location)) {
        if (!json_object_get(seen, location)) add_data_file(request, path, location, files);
        json_object_set_nocheck(seen, location, json_true());
    }
    json_decref(seen);
    return request;
}

void free_model_files(model_files *files) {
    for (size_t i = 0; i < files->count; i++) free(files->items[i].bytes);
    free(files->items);
    *files = (model_files){0};
}
