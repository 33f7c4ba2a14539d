#include "server/disk/records.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#include "base/fixed_limits.h"
#include "server/disk/database.h"

enum { CHUNK_BYTES = 32 << 10 };
_Static_assert(CHUNK_BYTES % TD_BLOCK_OF_UNDO == 0, "a changed block lies in one chunk");

static const char *const kinds[] = {
    [TD_TENSOR_RECORD] = "tensor", [TD_GRAPH_RECORD] = "graph", [TD_DROPPED_RECORD] = "dropped"};

typedef enum {
    FIND_NAME,
    PUT_NAME,
    DELETE_NAME,
    ALL_NAMES,
    PUT_CHUNK,
    TRIM_CHUNKS,
    ALL_CHUNKS,
    ADD_PRELOADED,
    FIND_PRELOADED,
    QUERY_COUNT
} query;

/* SQLite overwrites a row of the same size in place, and then writes only the pages that differ. */
static const char *const queries[QUERY_COUNT] = {
    [FIND_NAME] = "SELECT id, iif(kind = 'tensor', bytes, -1) FROM names WHERE name = ?1",
    [PUT_NAME] = ("INSERT INTO names (name, kind, dtype, shape, packed, bytes, crc)"
                  " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (name)"
                  " DO UPDATE SET kind = ?2, dtype = ?3, shape = ?4, packed = ?5, bytes = ?6, crc = ?7"),
    [DELETE_NAME] = "DELETE FROM names WHERE name = ?1",
    [ALL_NAMES] = "SELECT name, kind, dtype, shape, packed, bytes, crc, id FROM names ORDER BY id",
    [PUT_CHUNK] = ("INSERT INTO chunks VALUES (?1, ?2, ?3, ?4) ON CONFLICT (owner, position) DO UPDATE SET "
                   "crc = ?3, data = ?4"),
    [TRIM_CHUNKS] = "DELETE FROM chunks WHERE owner = ?1 AND position >= ?2",
    [ALL_CHUNKS] = "SELECT crc, data FROM chunks WHERE owner = ?1 ORDER BY position",
    [ADD_PRELOADED] = "INSERT OR IGNORE INTO preloaded VALUES (?1)",
    [FIND_PRELOADED] = "SELECT 0, 0 FROM preloaded WHERE name = ?1",
};

static sqlite3 *database;
static sqlite3_stmt *statements[QUERY_COUNT];

td_status td_records_open(td_error *error) {
    TD_TRY(td_database_open(&database, error));
    int result = sqlite3_exec(database, "CREATE TEMP TABLE preloaded (name TEXT PRIMARY KEY) WITHOUT ROWID",
                              NULL, NULL, NULL);
    for (int i = 0; i < QUERY_COUNT && !result; i++)
        result =
            sqlite3_prepare_v3(database, queries[i], -1, SQLITE_PREPARE_PERSISTENT, &statements[i], NULL);
    return result ? td_database_failure(result, error) : TD_OK;
}

static sqlite3_stmt *about_name(query which, td_text name) {
    sqlite3_bind_text(statements[which], 1, name.bytes, (int)name.length, SQLITE_STATIC);
    return statements[which];
}

static sqlite3_stmt *about_chunk(query which, int64_t owner, size_t position) {
    sqlite3_bind_int64(statements[which], 1, owner);
    sqlite3_bind_int64(statements[which], 2, (int64_t)position);
    return statements[which];
}

/* Ends a statement whose last step gave `result`. */
static td_status finish(sqlite3_stmt *statement, int result, td_error *error) {
    const td_status status =
        result == SQLITE_ROW || result == SQLITE_DONE ? TD_OK : td_database_failure(result, error);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return status;
}

static td_status perform(sqlite3_stmt *statement, td_error *error) {
    return finish(statement, sqlite3_step(statement), error);
}

typedef struct {
    bool exists;
    int64_t id, tensor_bytes; /* -1 if it is no tensor */
} found_row;

static td_status find(query which, td_text name, found_row *row, td_error *error) {
    sqlite3_stmt *statement = about_name(which, name);
    const int result = sqlite3_step(statement);
    *row = result == SQLITE_ROW
               ? (found_row){true, sqlite3_column_int64(statement, 0), sqlite3_column_int64(statement, 1)}
               : (found_row){false, 0, -1};
    return finish(statement, result, error);
}

td_status td_note_preloaded(td_text name, bool *has_record, td_error *error) {
    found_row row;
    TD_TRY(perform(about_name(ADD_PRELOADED, name), error));
    TD_TRY(find(FIND_NAME, name, &row, error));
    *has_record = row.exists;
    return TD_OK;
}

/* ---- Checksums: SQLite has none. They are signed, so that nearly all take the same room in a row ---- */

static int32_t checksum(size_t seed, td_text bytes) {
    return (int32_t)crc32_z((uint32_t)seed, (const Bytef *)bytes.bytes, bytes.length);
}

typedef struct {
    char text[2 + 20 * TD_MAX_RANK + 1];
} shape_text;

static shape_text write_shape(td_layout layout) {
    shape_text shape = {"["};
    char *end = shape.text + 1;
    for (int axis = 0; axis < layout.rank; axis++)
        end += sprintf(end, "%s%" PRId64, axis ? "," : "", layout.shape[axis]);
    stpcpy(end, "]");
    return shape;
}

static int32_t checksum_of_row(const td_record *record) {
    const bool is_tensor = record->kind == TD_TENSOR_RECORD;
    char rest[sizeof(shape_text) + 64];
    snprintf(rest, sizeof rest, " %s %s %s %d %zu", kinds[record->kind],
             is_tensor ? td_dtype_text(record->layout.dtype) : "",
             is_tensor ? write_shape(record->layout).text : "", record->is_packed, record->bytes);
    return checksum((uint32_t)checksum(0, record->name), td_text_of(rest));
}

/* ---- Writing ---- */

static size_t chunk_count(size_t bytes) { return (bytes + CHUNK_BYTES - 1) / CHUNK_BYTES; }

static size_t chunk_length(const td_record *record, size_t position) {
    return (size_t)td_min(CHUNK_BYTES, (int64_t)(record->bytes - position * CHUNK_BYTES));
}

static td_status write_chunk(int64_t owner, size_t position, td_text data, td_error *error) {
    sqlite3_stmt *statement = about_chunk(PUT_CHUNK, owner, position);
    sqlite3_bind_int(statement, 3, checksum(position, data));
    sqlite3_bind_blob(statement, 4, data.bytes, (int)data.length, SQLITE_STATIC);
    return perform(statement, error);
}

static td_status write_all_chunks(const td_record *record, int64_t owner, td_error *error) {
    char chunk[CHUNK_BYTES];
    const struct iovec *piece = record->pieces;
    for (size_t position = 0, used = 0; position < chunk_count(record->bytes); position++) {
        const size_t length = chunk_length(record, position);
        for (size_t filled = 0, count; filled < length; filled += count, used += count) {
            for (; used == piece->iov_len; used = 0) piece++;
            count = (size_t)td_min((int64_t)(length - filled), (int64_t)(piece->iov_len - used));
            memcpy(chunk + filled, (const char *)piece->iov_base + used, count);
        }
        TD_TRY(write_chunk(owner, position, (td_text){chunk, length}, error));
    }
    return TD_OK;
}

static td_status write_changed_chunks(const td_record *record, int64_t owner, td_error *error) {
    const td_loan *loan = record->loan;
    const size_t count = chunk_count(record->bytes);
    bool *has_changed = calloc(count + 1, sizeof *has_changed);
    if (!has_changed) return td_fail(error, TD_OVERLOADED, "%s", strerror(ENOMEM));
    for (const td_saved_block *block = loan->saved; block; block = block->next)
        if (block->offset < record->bytes) has_changed[block->offset / CHUNK_BYTES] = true;
    const size_t kept = (size_t)td_min((int64_t)loan->bytes, (int64_t)record->bytes) / CHUNK_BYTES;
    if (loan->bytes != record->bytes) memset(has_changed + kept, true, count - kept);

    td_status status = TD_OK;
    for (const bool *next = has_changed;
         !status && (next = memchr(next, true, (size_t)(has_changed + count - next))); next++) {
        const size_t position = (size_t)(next - has_changed);
        const char *data = (const char *)record->pieces->iov_base + position * CHUNK_BYTES;
        status = write_chunk(owner, position, (td_text){data, chunk_length(record, position)}, error);
    }
    free(has_changed);
    return status;
}

static td_status write_name(const td_record *record, td_error *error) {
    sqlite3_stmt *statement = about_name(PUT_NAME, record->name);
    sqlite3_bind_text(statement, 2, kinds[record->kind], -1, SQLITE_STATIC);
    const shape_text shape = write_shape(record->layout);
    if (record->kind == TD_TENSOR_RECORD) {
        sqlite3_bind_text(statement, 3, td_dtype_text(record->layout.dtype), -1, SQLITE_STATIC);
        sqlite3_bind_text(statement, 4, shape.text, -1, SQLITE_STATIC);
    }
    sqlite3_bind_int(statement, 5, record->is_packed);
    sqlite3_bind_int64(statement, 6, (int64_t)record->bytes);
    sqlite3_bind_int(statement, 7, checksum_of_row(record));
    return perform(statement, error);
}

static td_status write_record(const td_record *record, td_error *error) {
    found_row old;
    if (record->kind == TD_DROPPED_RECORD) {
        TD_TRY(find(FIND_PRELOADED, record->name, &old, error));
        if (!old.exists) return perform(about_name(DELETE_NAME, record->name), error);
    }
    TD_TRY(find(FIND_NAME, record->name, &old, error));
    TD_TRY(write_name(record, error));
    const int64_t owner = old.exists ? old.id : sqlite3_last_insert_rowid(database);
    if (old.exists) TD_TRY(perform(about_chunk(TRIM_CHUNKS, owner, chunk_count(record->bytes)), error));
    /* A value that came from a file, or that would have expired, has no chunks to change. */
    const bool has_base = record->loan && old.tensor_bytes == (int64_t)record->loan->bytes;
    return (has_base ? write_changed_chunks : write_all_chunks)(record, owner, error);
}

typedef struct {
    const td_record *items;
    int count;
} record_list;

static td_status write_each(const void *context, td_error *error) {
    const record_list *list = context;
    for (int i = 0; i < list->count; i++) TD_TRY(write_record(&list->items[i], error));
    return TD_OK;
}

td_status td_write_records(const td_record *records, int count, td_error *error) {
    return td_database_transact(write_each, &(record_list){records, count}, error);
}

/* ---- Reading ---- */

static td_text column_bytes(sqlite3_stmt *statement, int column) {
    const char *bytes = sqlite3_column_blob(statement, column);
    return (td_text){bytes ?: "", (size_t)sqlite3_column_bytes(statement, column)};
}

static bool read_layout(sqlite3_stmt *row, td_record *record, int64_t shape[TD_MAX_RANK]) {
    td_layout *layout = &record->layout;
    const td_text dtype = column_bytes(row, 2);
    const char *text = (const char *)sqlite3_column_text(row, 3);
    if (!td_dtype_from_text(dtype.bytes, dtype.length, &layout->dtype) || !text || text[0] != '[')
        return false;
    layout->shape = shape;
    for (char *end; (*text == '[' || *text == ',') && text[1] != ']'; text = end)
        if (layout->rank == TD_MAX_RANK || (shape[layout->rank++] = strtoll(text + 1, &end, 10)) < 0)
            return false;
    int64_t bytes;
    return td_dense_bytes(td_element_size(layout->dtype), layout->rank, shape, &bytes) &&
           (size_t)bytes == record->bytes;
}

static bool read_row(sqlite3_stmt *row, td_record *record, int64_t shape[TD_MAX_RANK]) {
    *record = (td_record){.name = column_bytes(row, 0),
                          .is_packed = sqlite3_column_int(row, 4),
                          .bytes = (size_t)sqlite3_column_int64(row, 5),
                          .id = sqlite3_column_int64(row, 7)};
    while (!td_text_is(column_bytes(row, 1), kinds[record->kind]))
        if (record->kind++ == TD_DROPPED_RECORD) return false;
    return record->name.bytes[0] == '/' && record->name.length <= TD_MAX_NAME_BYTES &&
           (record->kind != TD_TENSOR_RECORD || read_layout(row, record, shape)) &&
           checksum_of_row(record) == sqlite3_column_int64(row, 6);
}

td_status td_visit_records(td_status (*visit)(void *, const td_record *), void *context, td_error *error) {
    sqlite3_stmt *row = statements[ALL_NAMES];
    td_status status = TD_OK;
    int result;
    while (!status && (result = sqlite3_step(row)) == SQLITE_ROW) {
        td_record record;
        int64_t shape[TD_MAX_RANK];
        status = read_row(row, &record, shape) ? visit(context, &record)
                                               : td_fail(error, TD_INVALID_VALUE, "its row is damaged");
        if (status) td_error_prefix(error, "%s: ", td_quote(record.name).text);
    }
    return finish(row, result, error) ?: status;
}

td_status td_read_record(const td_record *record, td_status (*take)(void *, td_text, td_error *),
                         void *context, td_error *error) {
    sqlite3_stmt *row = statements[ALL_CHUNKS];
    sqlite3_bind_int64(row, 1, record->id);
    td_status status = TD_OK;
    int result = SQLITE_DONE;
    for (size_t position = 0; !status && position < chunk_count(record->bytes); position++) {
        result = sqlite3_step(row);
        const td_text data = result == SQLITE_ROW ? column_bytes(row, 1) : (td_text){0};
        if (data.length == chunk_length(record, position) &&
            checksum(position, data) == sqlite3_column_int64(row, 0))
            status = take(context, data, error);
        else
            status = td_fail(error, TD_INVALID_VALUE, "its chunk %zu is damaged or missing", position);
    }
    return finish(row, result, error) ?: status;
}
