#include "server/files/restore.h"

#include "base/clock.h"
#include "base/log.h"
#include "server/disk/records.h"
#include "server/files/arrivals.h"
#include "server/store/replay.h"
#include "server/util/settings.h"

typedef struct {
    td_job *job;
    td_arrivals arrivals;
    size_t bytes;
} restoration;

static td_status copy_bytes(void *context, td_text bytes, td_error *error) {
    (void)error;
    char **end = context;
    *end = mempcpy(*end, bytes.bytes, bytes.length);
    return TD_OK;
}

static td_status restore_tensor(restoration *self, const td_record *record) {
    td_error *error = self->job->error;
    td_array array = {record->layout.dtype, record->layout.rank};
    memcpy(array.shape, record->layout.shape, (size_t)array.rank * sizeof *array.shape);
    TD_TRY(td_add_tensor_arrival(&self->arrivals, record->name, &array, error));
    TD_TRY(td_read_record(record, copy_bytes, &array.data, error));
    td_ndarray *tensor = &self->arrivals.bindings[self->arrivals.count - 1]->tensor;
    return record->is_packed ? td_pack_tensor(self->job, tensor, &td_matrix_packer) : TD_OK;
}

static td_status feed_replay(void *context, td_text bytes, td_error *error) {
    return td_replay_feed(context, bytes, error);
}

static td_status restore_graph(restoration *self, const td_record *record) {
    td_error *error = self->job->error;
    td_binding *binding = td_add_arrival(&self->arrivals, record->name, 0, error);
    if (!binding) return td_allocation_status(error);
    td_replay replay = {0};
    const td_status status = td_read_record(record, feed_replay, &replay, error)
        ?: td_replay_read(&replay, error) ?: td_replay_prepare(&replay, self->job, &binding->prepared);
    td_replay_clear(&replay);
    return status;
}

/* Graphs go first, because preparing one needs more memory than keeping it. */
static td_status visit_graph(void *context, const td_record *record) {
    restoration *self = context;
    self->bytes += record->bytes;
    td_job_init(self->job, self->job->error);
    return record->kind == TD_GRAPH_RECORD ? restore_graph(self, record) : TD_OK;
}

static td_status visit_tensor(void *context, const td_record *record) {
    restoration *self = context;
    td_job_init(self->job, self->job->error);
    return record->kind == TD_TENSOR_RECORD ? restore_tensor(self, record) : TD_OK;
}

static td_status restore_all(restoration *self) {
    td_error *error = self->job->error;
    const td_status status =
        td_visit_records(visit_graph, self, error) ?: td_visit_records(visit_tensor, self, error);
    if ((status == TD_OVERLOADED || status == TD_LIMIT_EXCEEDED) && strstr(error->message, "--max-memory"))
        return td_error_prefix(error, "the memory budget is too small for what is stored: ");
    return status ?: td_bind_arrivals(&self->arrivals, error);
}

td_status td_restore(td_job *job) {
    const int64_t start = td_now();
    restoration self = {job};
    const td_status status = td_records_open(job->error) ?: restore_all(&self);
    if (!status)
        td_log(TD_LOG_INFO, "restored", "%s: %zu names, %zu bytes, in %.0f ms", td_settings.data_dir,
               self.arrivals.count, self.bytes, (double)(td_now() - start) / TD_MILLISECOND);
    td_arrivals_clear(&self.arrivals);
    return status;
}

td_status td_check_override(td_text name, const char *path, bool *is_overridden, td_error *error) {
    *is_overridden = false;
    if (td_settings.data_dir) TD_TRY(td_note_preloaded(name, is_overridden, error));
    if (*is_overridden)
        td_log(TD_LOG_WARN, "preload_overridden",
               "%s is not taken from %s: a client has written or dropped it, and --data-dir wins",
               td_quote(name).text, path);
    return TD_OK;
}
