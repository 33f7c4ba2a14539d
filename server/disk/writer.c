#include "server/disk/writer.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/log.h"
#include "server/disk/database.h"

#define FLUSH_DELAY (250 * TD_MILLISECOND)

static pthread_mutex_t database_lock = PTHREAD_MUTEX_INITIALIZER;

static struct {
    uv_thread_t writing, flushing;
    uv_async_t finished;
    bool has_started;
    int in_flight; /* the loop's */

    uv_mutex_t lock; /* for all that follows */
    uv_cond_t has_work, is_dirty;
    td_link queued, done;
    bool needs_flush, needs_checkpoint, is_stopping;
    td_error lasting_failure;
} self;

void td_writer_pause(void) { pthread_mutex_lock(&database_lock); }
void td_writer_resume(void) { pthread_mutex_unlock(&database_lock); }

/* These two are called with the lock held, and let go of it meanwhile. */
static void write_transaction(td_transaction *transaction) {
    if ((transaction->status = self.lasting_failure.code)) {
        *transaction->error = self.lasting_failure;
    } else {
        uv_mutex_unlock(&self.lock);
        td_writer_pause();
        transaction->status = td_write_records(transaction->records, transaction->count, transaction->error);
        td_writer_resume();
        uv_mutex_lock(&self.lock);
    }
    td_list_append(&self.done, &transaction->link);
    if (!self.needs_flush) uv_cond_signal(&self.is_dirty);
    self.needs_flush = true;
    uv_mutex_unlock(&self.lock);
    uv_async_send(&self.finished);
    uv_mutex_lock(&self.lock);
}

static void checkpoint(void) {
    self.needs_checkpoint = false;
    uv_mutex_unlock(&self.lock);
    td_writer_pause();
    td_database_checkpoint();
    td_writer_resume();
    uv_mutex_lock(&self.lock);
}

static void keep_writing(void *unused) {
    (void)unused;
    pthread_setname_np(pthread_self(), "tensord-writer");
    td_writer_pause();
    td_database_catch_up();
    td_writer_resume();
    uv_mutex_lock(&self.lock);
    while (!self.is_stopping) {
        if (self.needs_checkpoint)
            checkpoint();
        else if (!td_list_is_empty(&self.queued))
            write_transaction(TD_CONTAINER(td_list_pop(&self.queued), td_transaction, link));
        else
            uv_cond_wait(&self.has_work, &self.lock);
    }
    uv_mutex_unlock(&self.lock);
}

/* After a failed sync the system may have forgotten the data and report success, so no write can be trusted.
 */
static void flush(void) {
    td_error error;
    bool needs_checkpoint = false;
    self.needs_flush = false;
    uv_mutex_unlock(&self.lock);
    const td_status status = td_database_flush(&needs_checkpoint, &error);
    if (status) td_log(TD_LOG_ERROR, "sync_failed", "%s; writes are refused until a restart", error.message);
    uv_mutex_lock(&self.lock);
    if (status) self.lasting_failure = error;
    if ((self.needs_checkpoint = needs_checkpoint)) uv_cond_signal(&self.has_work);
}

static void keep_flushing(void *unused) {
    (void)unused;
    pthread_setname_np(pthread_self(), "tensord-flusher");
    uv_mutex_lock(&self.lock);
    while (!self.is_stopping && !self.lasting_failure.code) {
        if (!self.needs_flush) {
            uv_cond_wait(&self.is_dirty, &self.lock);
            continue;
        }
        uv_cond_timedwait(&self.is_dirty, &self.lock, FLUSH_DELAY);
        flush();
    }
    uv_mutex_unlock(&self.lock);
}

static void on_finished(uv_async_t *async) {
    (void)async;
    td_link done;
    td_list_init(&done);
    uv_mutex_lock(&self.lock);
    td_list_splice(&done, &self.done);
    uv_mutex_unlock(&self.lock);
    for (td_link *link; (link = td_list_pop(&done));) {
        td_transaction *transaction = TD_CONTAINER(link, td_transaction, link);
        self.in_flight--;
        transaction->on_done(transaction);
    }
}

bool td_writer_start(uv_loop_t *loop) {
    td_list_init(&self.queued);
    td_list_init(&self.done);
    self.needs_flush = true; /* a server that was killed may have left some */
    return self.has_started = uv_mutex_init(&self.lock) == 0 && uv_cond_init(&self.has_work) == 0 &&
                              uv_cond_init(&self.is_dirty) == 0 &&
                              uv_async_init(loop, &self.finished, on_finished) == 0 &&
                              uv_thread_create(&self.writing, keep_writing, NULL) == 0 &&
                              uv_thread_create(&self.flushing, keep_flushing, NULL) == 0;
}

void td_writer_submit(td_transaction *transaction) {
    self.in_flight++;
    uv_mutex_lock(&self.lock);
    td_list_append(&self.queued, &transaction->link);
    uv_mutex_unlock(&self.lock);
    uv_cond_signal(&self.has_work);
}

bool td_writer_stop(void) {
    if (!self.has_started) return true;
    if (self.in_flight > 0) return false;
    uv_mutex_lock(&self.lock);
    self.is_stopping = true;
    uv_cond_signal(&self.has_work);
    uv_cond_signal(&self.is_dirty);
    uv_mutex_unlock(&self.lock);
    uv_thread_join(&self.writing);
    uv_thread_join(&self.flushing);
    td_database_close();
    return true;
}
