/* A client's bytes, through a session and real workers to the kernels. The fault guard is not installed, so a
 * crash is a finding. Replies must be well-formed, and all memory must come back. */
#include <msgpack.h>
#include <semaphore.h>
#include <stdlib.h>

#include "base/log.h"
#include "kernels/isa.h"
#include "server/rpc/dispatch.h"
#include "server/rpc/repeats.h"
#include "server/util/settings.h"

static sem_t finished;
static void report_finished(void) { sem_post(&finished); }

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    (void)count, (void)arguments;
    td_settings.max_memory = 4 << 20;
    td_settings.max_run_ms = 100;
    td_settings.workers = 2;
    td_isa_active = td_isa_detect();
    td_log_configure(TD_LOG_ERROR, false);
    td_memory_init((size_t)td_settings.max_memory);
    td_caches_init();
    td_ops_register(false);
    if (sem_init(&finished, 0, 0) || !td_workers_start((int)td_settings.workers, report_finished)) abort();
    return 0;
}

static void check_strings(msgpack_object object) {
    if (object.type == MSGPACK_OBJECT_STR &&
        !td_utf8_valid((td_text){object.via.str.ptr, object.via.str.size}))
        abort();
    for (uint32_t i = 0; object.type == MSGPACK_OBJECT_ARRAY && i < object.via.array.size; i++)
        check_strings(object.via.array.ptr[i]);
    for (uint32_t i = 0; object.type == MSGPACK_OBJECT_MAP && i < object.via.map.size; i++)
        check_strings(object.via.map.ptr[i].val);
}

static void check_replies(td_session *session) {
    msgpack_sbuffer sent;
    msgpack_sbuffer_init(&sent);
    for (struct iovec parts[2]; td_output_peek(&session->output, parts, 2) > 0;
         td_session_sent(session, parts->iov_len))
        if (parts->iov_len == 0 || msgpack_sbuffer_write(&sent, parts->iov_base, parts->iov_len)) abort();
    msgpack_unpacked reply;
    msgpack_unpacked_init(&reply);
    for (size_t at = 0; at < sent.size;) {
        if (msgpack_unpack_next(&reply, sent.data, sent.size, &at) != MSGPACK_UNPACK_SUCCESS) abort();
        if (reply.data.type != MSGPACK_OBJECT_ARRAY || reply.data.via.array.size != 4) abort();
        const msgpack_object *parts = reply.data.via.array.ptr;
        if ((parts[2].type == MSGPACK_OBJECT_NIL) == (parts[3].type == MSGPACK_OBJECT_NIL)) abort();
        check_strings(reply.data);
    }
    msgpack_unpacked_destroy(&reply);
    msgpack_sbuffer_destroy(&sent);
}

static void work_off(td_session *session) {
    while (td_dispatch_has_ready() || td_dispatch_count().with_workers > 0) {
        int64_t until = td_read_clock(CLOCK_REALTIME) + 10 * TD_MILLISECOND;
        if (!td_dispatch_has_ready())
            sem_timedwait(&finished, &(struct timespec){until / TD_SECOND, until % TD_SECOND});
        td_dispatch_collect();
        td_dispatch_resume();
        td_session_expire(session);
    }
    if (session->unfinished > 0) abort();
    check_replies(session);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    td_session *session = td_session_open(NULL, true);
    if (!session) abort();
    size_t piece = length % 3 ? length : 61; /* so that some messages arrive in parts */
    for (size_t at = 0; at < length;) {
        at += td_session_feed(session, bytes + at, length - at < piece ? length - at : piece);
        if (td_session_is_paused(session)) work_off(session);
    }
    td_session_end_input(session);
    work_off(session);
    td_session_close(session);
    td_repeats_forget();
    td_store_clear_shared();
    if (td_memory_now().used != 0) abort();
    return 0;
}
