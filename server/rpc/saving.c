#include "server/rpc/saving.h"

#include "base/clock.h"
#include "base/log.h"
#include "server/disk/writer.h"
#include "server/rpc/stats.h"
#include "server/util/settings.h"

typedef struct {
    td_transaction transaction;
    td_rpc_request *request;
    void (*on_saved)(td_rpc_request *request);
} pending_save;

bool td_needs_saving(const td_rpc_request *request) {
    for (int i = 0; td_settings.data_dir && i < request->write_count; i++)
        if (td_name_is_shared(request->writes[i].lock.key)) return true;
    return false;
}

static td_record record_of(const td_rpc_request *request, const td_write *write, struct iovec *piece) {
    const td_text name = write->lock.key;
    const td_computation *computation = request->computation;
    if (!computation || computation->lifetime != TD_NEVER) return (td_record){TD_DROPPED_RECORD, name};
    if (write->binding->prepared) {
        const td_transcript *transcript = computation->transcript;
        return (td_record){TD_GRAPH_RECORD, name, .bytes = transcript->bytes, .pieces = transcript->pieces};
    }
    const td_ndarray *tensor = &write->binding->tensor;
    const td_loan *loan = write->loan && write->loan->buffer == tensor->buffer ? write->loan : NULL;
    *piece = (struct iovec){tensor->data, td_layout_bytes(tensor->layout)};
    return (td_record){TD_TENSOR_RECORD, name, tensor->layout, tensor->packed, piece->iov_len, piece, loan};
}

static void on_written(td_transaction *transaction) {
    const pending_save *save = TD_CONTAINER(transaction, pending_save, transaction);
    td_rpc_request *request = save->request;
    if (transaction->status) {
        td_stats.disk_failures++;
        td_log_limited(TD_LOG_ERROR, "write_failed", "--data-dir %s: %s", td_settings.data_dir,
                       request->error.message);
        request->error.code = TD_OVERLOADED;
        td_error_prefix(&request->error, "--data-dir cannot keep the write, so no name has changed: ");
        request->status = td_error_word(&request->error, "cause", "disk");
    }
    save->on_saved(request);
}

td_status td_save(td_rpc_request *request, void (*on_saved)(td_rpc_request *)) {
    pending_save *save;
    td_record *records;
    struct iovec *pieces;
    TD_ALLOCATE(save, 1, request->arena, &request->error);
    TD_ALLOCATE(records, request->write_count, request->arena, &request->error);
    TD_ALLOCATE(pieces, request->write_count, request->arena, &request->error);
    int count = 0;
    for (int i = 0; i < request->write_count; i++)
        if (td_name_is_shared(request->writes[i].lock.key))
            records[count++] = record_of(request, &request->writes[i], &pieces[i]);
    *save =
        (pending_save){{.records = records, count, .error = &request->error, on_written}, request, on_saved};
    td_writer_submit(&save->transaction);
    return TD_OK;
}
