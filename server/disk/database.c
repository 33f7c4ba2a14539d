#include "server/disk/database.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/log.h"

#define FILE_NAME "tensord.db"
#define DRAFT_NAME FILE_NAME ".new"
#define LOG_NAME FILE_NAME "-wal"

enum {
    APPLICATION_ID = 0x74656e73, /* "tens" */
    FORMAT_VERSION = 1,
    PAGE_BYTES = 4096,
    GROWTH_BYTES = 128 << 10,
    LONG_LOG_PAGES = 4096,
    HUGE_LOG_BYTES = 128 << 20,
    LOCK_PATIENCE_MS = 2000, /* a daemon that has just been killed may still hold it */
    LOCK_RETRY_MS = 5,
};

static const char schema[] =
    "CREATE TABLE names (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, kind TEXT NOT NULL,"
    " dtype TEXT, shape TEXT, packed INTEGER NOT NULL, bytes INTEGER NOT NULL, crc INTEGER NOT NULL);"
    "CREATE TABLE chunks (owner INTEGER NOT NULL, position INTEGER NOT NULL, crc INTEGER NOT NULL,"
    " data BLOB NOT NULL, UNIQUE (owner, position));"
    "CREATE TRIGGER forget AFTER DELETE ON names BEGIN DELETE FROM chunks WHERE owner = old.id; END;";

/* Debian's SQLite would otherwise overwrite all that is deleted. */
static const char settings[] =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = OFF;"
    "PRAGMA wal_autocheckpoint = 0;"
    "PRAGMA temp_store = MEMORY;";

static struct {
    const char *path;
    int folder, log;
    sqlite3 *writer, *flusher;
    int64_t reserved_bytes;
    bool is_folder_synced;
    pthread_mutex_t checkpointing; /* SQLite would refuse the second of two, not make it wait */
} self = {.checkpointing = PTHREAD_MUTEX_INITIALIZER};

td_status td_database_lock(const char *folder, td_error *error) {
    self.path = folder;
    if (mkdir(folder, 0700) < 0 && errno != EEXIST)
        return td_fail(error, TD_INVALID_CONFIG, "--data-dir %s: %s", folder, strerror(errno));
    if ((self.folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return td_fail(error, TD_INVALID_CONFIG, "--data-dir %s: %s", folder, strerror(errno));
    for (int waited = 0; flock(self.folder, LOCK_EX | LOCK_NB) < 0; waited += LOCK_RETRY_MS) {
        if (errno != EWOULDBLOCK || waited >= LOCK_PATIENCE_MS)
            return td_fail(error, TD_INVALID_CONFIG, "--data-dir %s: %s", folder,
                           errno == EWOULDBLOCK ? "it is in use by another daemon" : strerror(errno));
        usleep(LOCK_RETRY_MS * 1000);
    }
    return TD_OK;
}

/* ---- Failures ---- */

static td_status refuse_as_full(td_error *error) { return td_fail(error, TD_OVERLOADED, "the disk is full"); }

static td_status word_failure(sqlite3 *database, int result, td_error *error) {
    const int kind = result & 0xff;
    if (kind == SQLITE_FULL) return refuse_as_full(error);
    if (kind == SQLITE_CORRUPT || kind == SQLITE_NOTADB)
        return td_fail(error, TD_INVALID_VALUE, FILE_NAME " is damaged: %s", sqlite3_errstr(result));
    const int problem = kind == SQLITE_IOERR || kind == SQLITE_CANTOPEN ? errno : 0;
    return td_fail(error, TD_OVERLOADED, "%s%s%s", sqlite3_errmsg(database), problem ? ": " : "",
                   problem ? strerror(problem) : "");
}

td_status td_database_failure(int result, td_error *error) {
    return word_failure(self.writer, result, error);
}

static td_status execute(sqlite3 *database, const char *sql, td_error *error) {
    const int result = sqlite3_exec(database, sql, NULL, NULL, NULL);
    return result ? word_failure(database, result, error) : TD_OK;
}

static int keep_first_value(void *answer, int count, char **values, char **names) {
    (void)count, (void)names;
    snprintf(((td_phrase *)answer)->text, sizeof(td_phrase), "%s", values[0] ?: "");
    return 0;
}

static td_status ask(const char *sql, td_phrase *answer, td_error *error) {
    answer->text[0] = 0;
    const int result = sqlite3_exec(self.writer, sql, keep_first_value, answer, NULL);
    return result ? td_database_failure(result, error) : TD_OK;
}

static td_status ask_number(const char *sql, int64_t *number, td_error *error) {
    td_phrase answer;
    TD_TRY(ask(sql, &answer, error));
    *number = strtoimax(answer.text, NULL, 10);
    return TD_OK;
}

/* ---- Opening ---- */

static td_status connect_to(const char *file, sqlite3 **database, td_error *error) {
    char path[PATH_MAX]; /* never one that SQLite would take for a URI */
    if (snprintf(path, sizeof path, "%s%s/%s", self.path[0] == '/' ? "" : "./", self.path, file) >= PATH_MAX)
        return td_fail(error, TD_INVALID_CONFIG, "%s", strerror(ENAMETOOLONG));
    const int result = sqlite3_open_v2(path, database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    if (result) return word_failure(*database, result, error);
    if (sqlite3_db_readonly(*database, "main"))
        return td_fail(error, TD_INVALID_CONFIG, "%s is read-only", file);
    sqlite3_busy_timeout(*database, LOCK_PATIENCE_MS);
    return TD_OK;
}

/* Under another name first, so that an empty file can only be a damaged one. */
static td_status create(td_error *error) {
    struct stat log;
    if (fstatat(self.folder, LOG_NAME, &log, 0) == 0 && log.st_size > 0)
        return td_fail(error, TD_INVALID_VALUE,
                       "the store is damaged: " LOG_NAME " is there without " FILE_NAME);
    const int file = openat(self.folder, DRAFT_NAME, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0) return td_fail(error, TD_INVALID_CONFIG, "%s", strerror(errno));
    close(file);
    char sql[sizeof schema + 256];
    snprintf(sql, sizeof sql,
             "PRAGMA page_size = %d; PRAGMA journal_mode = OFF; BEGIN; PRAGMA application_id = %d;"
             "PRAGMA user_version = %d; %s COMMIT;",
             PAGE_BYTES, APPLICATION_ID, FORMAT_VERSION, schema);
    sqlite3 *draft = NULL;
    const td_status status = connect_to(DRAFT_NAME, &draft, error) ?: execute(draft, sql, error);
    sqlite3_close(draft);
    if (status) return status;
    if (renameat(self.folder, DRAFT_NAME, self.folder, FILE_NAME) == 0 && fsync(self.folder) == 0)
        return TD_OK;
    return td_fail(error, TD_INVALID_CONFIG, "%s", strerror(errno));
}

static td_status check(td_error *error) {
    int64_t application, version;
    td_phrase verdict;
    TD_TRY(ask_number("PRAGMA application_id", &application, error));
    TD_TRY(ask_number("PRAGMA user_version", &version, error));
    if (application != APPLICATION_ID || version < 1)
        return td_fail(error, TD_INVALID_VALUE, FILE_NAME " is damaged, or is not a store of tensord's");
    if (version > FORMAT_VERSION)
        return td_fail(error, TD_INVALID_VALUE,
                       FILE_NAME " has the newer format version %" PRId64 "; tensord " TD_VERSION
                                 " reads up to %d",
                       version, FORMAT_VERSION);
    TD_TRY(ask("PRAGMA integrity_check(1)", &verdict, error));
    if (strcmp(verdict.text, "ok") == 0) return TD_OK;
    return td_fail(error, TD_INVALID_VALUE, FILE_NAME " is damaged: %s",
                   td_quote(td_text_of(verdict.text)).text);
}

/* The log's files stay after a stop, so that a full disk cannot prevent the next start. */
static td_status configure(sqlite3 *database, td_error *error) {
    sqlite3_file_control(database, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){1});
    sqlite3_file_control(database, "main", SQLITE_FCNTL_CHUNK_SIZE, &(int){GROWTH_BYTES});
    TD_TRY(execute(database, settings, error));
    return execute(database, "SELECT count(*) FROM names WHERE id = 0", error); /* opens the log */
}

td_status td_database_open(sqlite3 **database, td_error *error) {
    struct stat status;
    if (fstatat(self.folder, FILE_NAME, &status, AT_SYMLINK_NOFOLLOW) < 0 && errno == ENOENT)
        TD_TRY(create(error));
    else if (fstatat(self.folder, FILE_NAME, &status, 0) == 0 &&
             status.st_size == 0) /* SQLite would delete its log */
        return td_fail(error, TD_INVALID_VALUE, FILE_NAME " is damaged: it is empty");
    TD_TRY(connect_to(FILE_NAME, &self.writer, error));
    TD_TRY(check(error));
    TD_TRY(configure(self.writer, error));
    TD_TRY(connect_to(FILE_NAME, &self.flusher, error));
    TD_TRY(configure(self.flusher, error));
    self.log = open(sqlite3_filename_wal(sqlite3_db_filename(self.writer, "main")), O_RDONLY | O_CLOEXEC);
    if (self.log < 0) return td_fail(error, TD_INVALID_CONFIG, LOG_NAME ": %s", strerror(errno));
    *database = self.writer;
    return TD_OK;
}

/* ---- Writing ---- */

static int checkpoint(sqlite3 *database, int mode, int *log_pages) {
    pthread_mutex_lock(&self.checkpointing);
    const int result = sqlite3_wal_checkpoint_v2(database, "main", mode, log_pages, NULL);
    pthread_mutex_unlock(&self.checkpointing);
    return result;
}

/* Gives the log's room back to the disk, unless a backup is reading it. */
static void empty_log(void) {
    sqlite3_busy_timeout(self.writer, 0);
    checkpoint(self.writer, SQLITE_CHECKPOINT_TRUNCATE, NULL);
    sqlite3_busy_timeout(self.writer, LOCK_PATIENCE_MS);
}

/* New pages go to the log, and later to the file. If the file had no room for them then, the log could never
 * be emptied, and not even a `drop` be written. So the room is taken now, and some is left for such a drop.
 */
static td_status reserve_room(td_error *error) {
    int64_t pages;
    TD_TRY(ask_number("PRAGMA page_count", &pages, error));
    sqlite3_int64 bytes = pages * PAGE_BYTES;
    if (bytes <= self.reserved_bytes) return TD_OK;
    struct stat file;
    struct statvfs disk;
    if (fstatat(self.folder, FILE_NAME, &file, 0) < 0 || fstatvfs(self.folder, &disk) < 0)
        return td_fail(error, TD_OVERLOADED, "%s", strerror(errno));
    if (bytes > file.st_size) {
        const int64_t needed = bytes - file.st_size + bytes / 32 + 2 * (int64_t)GROWTH_BYTES;
        if (disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < (uint64_t)needed)
            return refuse_as_full(error);
        errno = 0;
        if (sqlite3_file_control(self.writer, "main", SQLITE_FCNTL_SIZE_HINT, &bytes))
            return td_fail(error, TD_OVERLOADED, "the file cannot grow: %s",
                           errno ? strerror(errno) : "the disk is full, or limits its size");
    }
    self.reserved_bytes = bytes;
    return TD_OK;
}

static td_status attempt(td_status (*write)(const void *, td_error *), const void *context, td_error *error) {
    errno = 0;
    TD_TRY(execute(self.writer, "BEGIN IMMEDIATE", error));
    const td_status status = write(context, error) ?: reserve_room(error) ?: execute(self.writer, "COMMIT", error);
    if (!status) return TD_OK;
    if (!sqlite3_get_autocommit(self.writer)) sqlite3_exec(self.writer, "ROLLBACK", NULL, NULL, NULL);
    self.reserved_bytes = 0;
    return status;
}

td_status td_database_transact(td_status (*write)(const void *, td_error *), const void *context,
                               td_error *error) {
    if (attempt(write, context, error) == TD_OK) return TD_OK;
    empty_log();
    const td_status status = attempt(write, context, error);
    if (status) empty_log();
    return status;
}

td_status td_database_flush(bool *needs_checkpoint, td_error *error) {
    /* A checkpoint would not sync the log while a backup holds it back. */
    if (fdatasync(self.log) < 0 || (!self.is_folder_synced && fsync(self.folder) < 0))
        return td_fail(error, TD_OVERLOADED, "the disk has failed: %s", strerror(errno));
    self.is_folder_synced = true;
    int pages = 0;
    const int result = checkpoint(self.flusher, SQLITE_CHECKPOINT_PASSIVE, &pages);
    *needs_checkpoint = pages > LONG_LOG_PAGES;
    if (result == SQLITE_OK || result == SQLITE_BUSY) return TD_OK;
    word_failure(self.flusher, result, error);
    td_log_limited(TD_LOG_WARN, "checkpoint_failed", "%s", error->message);
    return TD_OK;
}

static bool is_log_over(int64_t bytes) {
    struct stat log;
    return fstat(self.log, &log) == 0 && log.st_size > bytes;
}

/* A log that keeps its size is quicker to write, but the next start would read all of it. */
void td_database_checkpoint(void) {
    if (is_log_over(HUGE_LOG_BYTES))
        empty_log();
    else
        checkpoint(self.writer, SQLITE_CHECKPOINT_PASSIVE, NULL);
}

void td_database_catch_up(void) {
    if (is_log_over((int64_t)LONG_LOG_PAGES * PAGE_BYTES)) empty_log();
}

void td_database_close(void) {
    empty_log();
    close(self.log);
    sqlite3_close(self.flusher);
    for (sqlite3_stmt *statement; (statement = sqlite3_next_stmt(self.writer, NULL));)
        sqlite3_finalize(statement);
    sqlite3_close(self.writer);
}
