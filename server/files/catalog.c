#include "server/files/catalog.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fixed_limits.h"
#include "base/log.h"
#include "server/util/settings.h"

#define ONNX_SUFFIX ".onnx"

/* "name", "/name" and "/name/" all give "/name". */
static td_status make_shared_name(td_text given, td_arena *arena, td_text *name, td_error *error) {
    for (; given.length > 0 && given.bytes[0] == '/'; given.length--) given.bytes++;
    while (given.length > 0 && given.bytes[given.length - 1] == '/') given.length--;
    if (!td_utf8_valid(given) || given.length >= TD_MAX_NAME_BYTES)
        return td_fail(error, TD_INVALID_CONFIG, "the name %s is not UTF-8 of under %d bytes",
                       td_quote(given).text, TD_MAX_NAME_BYTES);
    char *bytes;
    TD_ALLOCATE(bytes, given.length + 1, arena, error);
    bytes[0] = '/';
    memcpy(bytes + 1, given.bytes, given.length);
    *name = (td_text){bytes, given.length + 1};
    return TD_OK;
}

static td_status add_entry(td_catalog *catalog, td_file_kind kind, td_text name, const char *path,
                           td_error *error) {
    td_catalog_entry *entries = td_arena_extend(catalog->arena, catalog->entries, catalog->count,
                                                &catalog->capacity, sizeof *entries, error);
    if (!entries) return td_allocation_status(error);
    catalog->entries = entries;
    char *copy;
    TD_ALLOCATE(copy, strlen(path) + 1, catalog->arena, error);
    td_catalog_entry entry = {kind, memcpy(copy, path, strlen(path) + 1)};
    if (make_shared_name(name, catalog->arena, &entry.name, error))
        return td_error_prefix(error, "%s: ", path);
    for (const td_catalog_entry *other = entries; kind != TD_WEIGHTS_FILE && other < entries + catalog->count;
         other++)
        if (other->kind != TD_WEIGHTS_FILE && td_text_equal(other->name, entry.name))
            return td_fail(error, TD_INVALID_CONFIG, "%s and %s would both be %s", other->path, path,
                           td_quote(entry.name).text);
    entries[catalog->count++] = entry;
    return TD_OK;
}

static bool has_onnx_suffix(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ONNX_SUFFIX) == 0;
}

/* ---- --preload ---- */

/* Goes by the contents where the suffix does not tell. Whatever is not recognised counts as weights, whose
 * reader then says what is wrong with it. */
static td_file_kind kind_of(const char *path) {
    if (has_onnx_suffix(path)) return TD_ONNX_FILE;
    char start[1 << 16] = "";
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return TD_WEIGHTS_FILE;
    const ssize_t count = pread(file, start, sizeof start - 1, 0);
    close(file);
    /* A safetensors file starts with a length whose high bytes are 0, and an ONNX file with its field 1. */
    if (count < 8 || (!start[6] && !start[7])) return TD_WEIGHTS_FILE;
    if (start[0] == 0x08) return TD_ONNX_FILE;
    if (memcmp(start, "\xff\xfe", 2) == 0 || memcmp(start, "\xfe\xff", 2) == 0) return TD_GRAPH_FILE;
    if (strstr(start, "\"weight_map\"")) return TD_WEIGHTS_FILE;
    return strstr(start, "\"nodes\"") || strstr(start, "\"constants\"") || strstr(start, "\"inputs\"") ||
                   strstr(start, "\"outputs\"")
               ? TD_GRAPH_FILE
               : TD_WEIGHTS_FILE;
}

static td_text stem_of(const char *path) {
    const char *slash = strrchr(path, '/'), *file = slash ? slash + 1 : path, *dot = strrchr(file, '.');
    return dot && dot > file ? (td_text){file, (size_t)(dot - file)} : td_text_of(file);
}

/* [NAME=]FILE. A file whose own name has a = in it is found as it stands. */
static td_status add_argument(td_catalog *catalog, const char *argument, td_file_kind *known,
                              td_error *error) {
    const char *equals = access(argument, F_OK) == 0 ? NULL : strchr(argument, '=');
    const char *path = equals ? equals + 1 : argument;
    const td_file_kind kind = *known = *known ?: kind_of(path);
    td_text name = {argument, equals ? (size_t)(equals - argument) : 0};
    if (kind != TD_WEIGHTS_FILE && strspn(argument, "/") >= name.length) name = stem_of(path);
    return add_entry(catalog, kind, name, path, error);
}

/* ---- --model-dir ---- */

static int is_visible(const struct dirent *entry) { return entry->d_name[0] != '.'; }

static int is_version(const struct dirent *entry) {
    return !entry->d_name[strspn(entry->d_name, "0123456789")];
}

static int by_number(const struct dirent **a, const struct dirent **b) {
    const char *left = (*a)->d_name, *right = (*b)->d_name;
    return strverscmp(left + strspn(left, "0"), right + strspn(right, "0"));
}

static void free_listing(struct dirent **items, int count) {
    for (int i = 0; i < count; i++) free(items[i]);
    if (count >= 0) free(items);
}

static bool has_model(const char *folder, const char *version, char path[PATH_MAX]) {
    struct stat status;
    return snprintf(path, PATH_MAX, "%s/%s%smodel" ONNX_SUFFIX, folder, version, *version ? "/" : "") <
               PATH_MAX &&
           (lstat(path, &status) == 0 || errno == EACCES);
}

/* A version's folder that has no model yet may be on its way, so the one before it still counts. */
static bool find_model(const char *folder, char path[PATH_MAX]) {
    struct dirent **versions;
    const int count = scandir(folder, &versions, is_version, by_number);
    bool is_found = false;
    for (int i = count - 1; i >= 0 && !is_found; i--) is_found = has_model(folder, versions[i]->d_name, path);
    free_listing(versions, count);
    return is_found || has_model(folder, "", path);
}

static td_status add_folder_item(td_catalog *catalog, const char *folder, const char *item, td_error *error) {
    char place[PATH_MAX], model[PATH_MAX];
    struct stat status;
    if (snprintf(place, sizeof place, "%s/%s", folder, item) >= PATH_MAX)
        return td_fail(error, TD_INVALID_CONFIG, "--model-dir %s: %s", folder, strerror(ENAMETOOLONG));
    if (stat(place, &status) != 0 || !S_ISDIR(status.st_mode))
        return has_onnx_suffix(item) ? add_entry(catalog, TD_ONNX_FILE, stem_of(item), place, error) : TD_OK;
    if (strcmp(item, "lost+found") == 0 || !find_model(place, model)) return TD_OK;
    TD_TRY(add_entry(catalog, TD_ONNX_FILE, td_text_of(item), model, error));
    td_catalog_entry *entry = &catalog->entries[catalog->count - 1];
    char *rest;
    entry->version = strtoull(model + strlen(place) + 1, &rest, 10);
    entry->has_version = *rest == '/';
    return TD_OK;
}

static td_status add_folder(td_catalog *catalog, const char *folder, td_error *error) {
    struct dirent **items;
    const int count = scandir(folder, &items, is_visible, alphasort);
    if (count < 0) return td_fail(error, TD_INVALID_CONFIG, "--model-dir %s: %s", folder, strerror(errno));
    td_status status = TD_OK;
    for (int i = 0; i < count && !status; i++)
        status = add_folder_item(catalog, folder, items[i]->d_name, error);
    free_listing(items, count);
    return status;
}

/* ---- --batch ---- */

/* The flag's form has been checked. */
static td_status set_batch(td_catalog *catalog, const char *argument, td_error *error) {
    const char *equals = strrchr(argument, '=');
    td_text name = {0};
    TD_TRY(make_shared_name((td_text){argument, (size_t)(equals - argument)}, catalog->arena, &name, error));
    for (td_catalog_entry *entry = catalog->entries; entry < catalog->entries + catalog->count; entry++) {
        if (entry->kind == TD_WEIGHTS_FILE || !td_text_equal(entry->name, name)) continue;
        entry->batch = strtoll(equals + 1, NULL, 10);
        return TD_OK;
    }
    td_fail(error, TD_INVALID_CONFIG, "--batch %s: no model or graph is preloaded as %s", argument,
            td_quote(name).text);
    if (td_settings.model_dir.count == 0) return error->code;
    td_log(TD_LOG_WARN, "model_missing", "%s", error->message); /* it may yet appear in a folder */
    return TD_OK;
}

td_status td_read_catalog(td_catalog *catalog, td_error *error) {
    *catalog = (td_catalog){td_arena_new(TD_NEED_REQUEST), td_no_items()};
    if (!catalog->arena) return td_memory_refusal(sizeof(td_arena), error);
    static td_file_kind *kinds; /* as at the start, so that a broken model is still taken for one */
    if (!kinds && !(kinds = calloc((size_t)td_settings.preload.count + 1, sizeof *kinds)))
        return td_fail(error, TD_OVERLOADED, "%s", strerror(ENOMEM));
    for (int i = 0; i < td_settings.preload.count; i++)
        TD_TRY(add_argument(catalog, td_settings.preload.items[i], &kinds[i], error));
    for (int i = 0; i < td_settings.model_dir.count; i++)
        TD_TRY(add_folder(catalog, td_settings.model_dir.items[i], error));
    for (int i = 0; i < td_settings.batch.count; i++)
        TD_TRY(set_batch(catalog, td_settings.batch.items[i], error));
    return TD_OK;
}
