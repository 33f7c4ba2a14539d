#include "tests/fuzz/daemon.h"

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

void work_off(td_session *session, msgpack_sbuffer *sent) {
    while (td_dispatch_has_ready() || td_dispatch_count().with_workers > 0) {
        int64_t until = td_read_clock(CLOCK_REALTIME) + 10 * TD_MILLISECOND;
        if (!td_dispatch_has_ready())
            sem_timedwait(&finished, &(struct timespec){until / TD_SECOND, until % TD_SECOND});
        td_dispatch_collect();
        td_dispatch_resume();
        td_session_expire(session);
    }
    if (session->unfinished > 0) abort();
    for (struct iovec parts[2]; td_output_peek(&session->output, parts, 2) > 0;
         td_session_sent(session, parts->iov_len))
        if (parts->iov_len == 0 || msgpack_sbuffer_write(sent, parts->iov_base, parts->iov_len)) abort();
}

void close_session(td_session *session) {
    td_session_close(session);
    td_repeats_forget();
    td_store_clear_shared();
    if (td_memory_now().used != 0) abort();
}
