/* The threads of --data-dir. One writes transactions in the order given, and one flushes them soon after, so
 * neither the loop nor a reply waits for a sync. */
#pragma once

#include <uv.h>

#include "base/list.h"
#include "server/disk/records.h"

/* All that it points to must stay as it is until `on_done` is called, on the loop. */
typedef struct td_transaction {
    td_link link;
    const td_record *records;
    int count;
    td_status status;
    td_error *error;
    void (*on_done)(struct td_transaction *transaction);
} td_transaction;

/* On the loop, once the records have been opened. */
bool td_writer_start(uv_loop_t *loop);
void td_writer_submit(td_transaction *transaction);

/* Flushes and closes the database. With transactions in flight it returns false, and the process should end.
 */
bool td_writer_stop(void);

/* For any other thread that uses the records. No transaction is written meanwhile. */
void td_writer_pause(void);
void td_writer_resume(void);
