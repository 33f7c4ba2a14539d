/* The SQLite file of --data-dir: its making, its checks, its room on the disk and its log. docs/storage.md
 * has the format. One thread at a time, but for td_database_flush. */
#pragma once

#include <sqlite3.h>

#include "base/error.h"

/* Before any fork, so that the lock lasts from one server to the next. Makes the folder if need be. */
td_status td_database_lock(const char *folder, td_error *error);

/* Refuses a file that is damaged, newer or not ours, and leaves it as it is. */
td_status td_database_open(sqlite3 **database, td_error *error);
void td_database_close(void);

/* Words a result of the open database that is not a success. */
td_status td_database_failure(int result, td_error *error);

/* A transaction outlives the process once it is committed, and a power cut once it is flushed. */
td_status td_database_transact(td_status (*write)(const void *context, td_error *error), const void *context,
                               td_error *error);

/* Beside a writer: syncs the log and copies it into the file. Sets `*needs_checkpoint` if the log is long: it
 * can start again only after a checkpoint that no writer overtakes. Fails only if data may have been lost. */
td_status td_database_flush(bool *needs_checkpoint, td_error *error);
void td_database_checkpoint(void);

/* Before the first write: empties a long log. It would otherwise grow without end under servers that keep
 * dying young, and make each start slower. */
void td_database_catch_up(void);
