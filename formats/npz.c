#include "formats/npz.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <zip.h>

bool td_is_zip(const char *file, size_t size) {
    return size >= 4 && (memcmp(file, "PK\3\4", 4) == 0 || memcmp(file, "PK\5\6", 4) == 0);
}

/* False for a member that is no array. */
static bool array_name(zip_t *archive, zip_uint64_t index, td_text *name) {
    const char *path = zip_get_name(archive, index, 0);
    size_t length = path ? strlen(path) : 0;
    if (length < 4 || strcmp(path + length - 4, ".npy") != 0) return false;
    *name = (td_text){path, length - 4};
    return true;
}

static td_status find_array(zip_t *archive, const char *wanted, zip_uint64_t *found, td_error *error) {
    char names[400] = "";
    size_t arrays = 0, matches = 0;
    for (zip_int64_t index = 0; index < zip_get_num_entries(archive, 0); index++) {
        td_text name;
        if (!array_name(archive, (zip_uint64_t)index, &name)) continue;
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s", arrays++ ? ", " : "", td_quote(name).text);
        if (wanted && !td_text_is(name, wanted)) continue;
        *found = (zip_uint64_t)index;
        matches++;
    }
    if (matches == 1) return TD_OK;
    if (arrays == 0)
        return td_fail(error, TD_INVALID_TENSOR,
                       "this zip archive holds no .npy file: unzip it, or export a spreadsheet as CSV");
    if (wanted)
        return td_fail(error, TD_NOT_FOUND, "the archive has %s array called %s; it holds %s",
                       matches ? "more than one" : "no", td_quote(td_text_of(wanted)).text, names);
    return td_fail(error, TD_INVALID_TENSOR,
                   "the archive holds %zu arrays, so choose one, as in FILE:NAME: %s", arrays, names);
}

static td_status damaged(td_error *error, const char *cause) {
    return td_fail(error, TD_INVALID_TENSOR, "cannot read this zip archive: %s", cause);
}

/* `bytes` has room for one more than `size`: only the attempt to read past the end tests the checksum. */
static td_status read_member(zip_t *archive, zip_uint64_t index, char *bytes, size_t size, td_error *error) {
    zip_file_t *member = zip_fopen_index(archive, index, 0);
    if (!member) return damaged(error, zip_strerror(archive));
    size_t total = 0;
    zip_int64_t count;
    while ((count = zip_fread(member, bytes + total, size + 1 - total)) > 0) total += (size_t)count;
    td_status status = count < 0       ? damaged(error, zip_file_strerror(member))
                       : total != size ? damaged(error, "an array is not as long as the directory says")
                                       : TD_OK;
    zip_fclose(member);
    return status;
}

static td_status extract(zip_t *archive, const char *name, size_t limit, char **npy, size_t *npy_size,
                         td_error *error) {
    zip_uint64_t index = 0;
    zip_stat_t entry;
    TD_TRY(find_array(archive, name, &index, error));
    if (zip_stat_index(archive, index, 0, &entry) != 0) return damaged(error, zip_strerror(archive));
    if (entry.size > limit)
        return td_fail(error, TD_LIMIT_EXCEEDED,
                       "the array unpacks to %" PRIu64 " bytes, and the limit is %zu", entry.size, limit);
    *npy_size = entry.size;
    if (!(*npy = malloc(entry.size + 1))) return td_fail(error, TD_OUT_OF_MEMORY, "out of memory");
    td_status status = read_member(archive, index, *npy, entry.size, error);
    if (status != TD_OK) free(*npy);
    return status;
}

td_status td_npz_extract(const char *file, size_t size, const char *name, size_t limit, char **npy,
                         size_t *npy_size, td_error *error) {
    zip_error_t problem;
    zip_error_init(&problem);
    zip_source_t *source = zip_source_buffer_create(file, size, 0, &problem);
    zip_t *archive = source ? zip_open_from_source(source, ZIP_RDONLY, &problem) : NULL;
    td_status status;
    if (archive) {
        status = extract(archive, name, limit, npy, npy_size, error);
        zip_discard(archive);
    } else {
        bool lacks_end = zip_error_code_zip(&problem) == ZIP_ER_NOZIP;
        status = damaged(error, lacks_end ? "it was cut short" : zip_error_strerror(&problem));
        zip_source_free(source);
    }
    zip_error_fini(&problem);
    return status;
}
