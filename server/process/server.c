#include "server/process/server.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/log.h"
#include "engine/memory/allocator.h"
#include "engine/workers/watchdog.h"
#include "kernels/isa.h"
#include "server/disk/writer.h"
#include "server/files/errand.h"
#include "server/files/preload.h"
#include "server/net/acceptor.h"
#include "server/net/connection.h"
#include "server/net/probes.h"
#include "server/net/spin.h"
#include "server/process/blas.h"
#include "server/rpc/dispatch.h"
#include "server/rpc/repeats.h"
#include "server/rpc/stats.h"
#include "server/util/settings.h"

/* Each leaks one of OpenBLAS's 128 buffers, of which the workers may need 64. Under a limit on address space
 * none is spare. */
enum { MAX_BLAS_FAULTS = 8 };

static struct {
    uv_loop_t loop;
    uv_prepare_t before_wait;
    uv_idle_t keep_turning;
    uv_async_t jobs_finished;
    uv_timer_t housekeeping, expiry, drain_timeout;
    uv_signal_t terminate, interrupt, hang_up;
    td_listeners *listeners;
    void (*on_ready)(void);
    int64_t expiry_alarm;
    enum { PRELOADING, SERVING, DRAINING, CLOSING } phase;
    bool has_hung;
    int exit_status;
} server;

static void on_drain_timeout(uv_timer_t *timer) {
    td_log(TD_LOG_WARN, "drain_timeout", "giving up on %d requests and %" PRIu64 " connections",
           td_dispatch_count().unanswered, td_stats.connections);
    td_connections_finish(true);
    td_connections_settle();
    uv_stop(timer->loop);
}

static void drain(int exit_status, const char *reason) {
    if (server.phase == PRELOADING) _exit(exit_status);
    if (server.phase != SERVING) return;
    td_log(exit_status ? TD_LOG_ERROR : TD_LOG_INFO, "draining", "%s; %d requests are in flight", reason,
           td_dispatch_count().unanswered);
    server.phase = DRAINING;
    server.exit_status = exit_status;
    td_probes_set_unready("draining");
    td_dispatch_refuse_new();
    td_accept_stop_rpc();
    td_listeners_close(server.listeners, false);
    uv_timer_start(&server.drain_timeout, on_drain_timeout, (uint64_t)(td_settings.drain_timeout * 1000), 0);
}

static void on_signal(uv_signal_t *handle, int signal) {
    (void)handle;
    if (signal != SIGHUP) {
        drain(EXIT_SUCCESS, signal == SIGTERM ? "got SIGTERM" : "got SIGINT");
    } else if (server.phase <= SERVING) {
        td_log(TD_LOG_INFO, "sighup", "got SIGHUP; looking for changed models");
        td_reload();
    }
}

/* It runs only while there is something to look after, so an idle daemon never wakes up. */
static void on_housekeeping(uv_timer_t *timer) {
    td_pools_age();
    td_job *hung = server.has_hung ? NULL : td_watchdog_check(td_settings.hang_timeout);
    if (hung) {
        server.has_hung = true;
        td_dispatch_give_up(hung);
        drain(TD_EXIT_RESTART, "a worker hangs");
    }
    if (!td_pools_have_idle_memory() && td_dispatch_count().with_workers == 0) uv_timer_stop(timer);
}

static void on_expiry(uv_timer_t *timer) {
    (void)timer;
    server.expiry_alarm = TD_NEVER;
}

static void on_idle(uv_idle_t *idle) { (void)idle; }

static void set_alarms(void) {
    int64_t expiry = td_store_expire();
    if (expiry < server.expiry_alarm) {
        server.expiry_alarm = expiry;
        uv_update_time(&server.loop);
        uv_timer_start(&server.expiry, on_expiry, td_milliseconds_until(expiry), 0);
    }
    if (!uv_is_active((uv_handle_t *)&server.housekeeping) &&
        (td_pools_have_idle_memory() || td_dispatch_count().with_workers > 0))
        uv_timer_start(&server.housekeeping, on_housekeeping, 1000, 1000);
}

/* Only while there is a CPU to spare. */
static bool should_spin(void) {
    return td_settings.workers > 1 && td_dispatch_count().with_workers < td_settings.workers &&
           td_loop_should_spin(td_stats.bytes_received + td_stats.bytes_sent);
}

static void on_before_wait(uv_prepare_t *prepare) {
    td_dispatch_resume();
    if (td_guard_blas_faults() >= (td_settings.has_address_limit ? 1 : MAX_BLAS_FAULTS))
        drain(TD_EXIT_RESTART, "too many faults inside BLAS");
    if (server.phase == DRAINING && td_dispatch_count().unanswered == 0) {
        server.phase = CLOSING;
        td_connections_finish(false);
    }
    bool has_more = td_connections_settle() || td_dispatch_has_ready() ||
                    (server.phase == DRAINING && td_dispatch_count().unanswered == 0);
    td_repeats_forget();
    if (has_more || should_spin())
        uv_idle_start(&server.keep_turning, on_idle);
    else
        uv_idle_stop(&server.keep_turning);
    set_alarms();
    if (server.phase == CLOSING && td_stats.connections == 0) uv_stop(prepare->loop);
}

static void on_jobs_finished(uv_async_t *async) {
    (void)async;
    td_dispatch_collect();
}

static void report_finished(void) { uv_async_send(&server.jobs_finished); }

static _Noreturn void fail_to_start(void) {
    td_log(TD_LOG_ERROR, "start_failed", "the system refused a thread, a descriptor or memory");
    _exit(EXIT_FAILURE);
}

static void on_preloaded(bool succeeded) {
    if (!succeeded) _exit(EXIT_FAILURE);
    if ((td_settings.data_dir && !td_writer_start(&server.loop)) ||
        !td_accept_start(&server.loop, server.listeners, false))
        fail_to_start();
    server.phase = SERVING;
    td_probes_set_unready(NULL);
    td_log(TD_LOG_INFO, "ready",
           "tensord %s, %" PRId64 " workers, %s kernels, OpenBLAS for %s, %" PRId64 " MiB of memory",
           TD_VERSION, td_settings.workers, td_isa_text(td_isa_active), td_blas_core(),
           td_settings.max_memory >> 20);
    if (!td_isa_is_tuned(td_isa_active))
        td_log(TD_LOG_WARN, "slow_kernels",
               "this build's %s kernels are not optimized; build with -Dall_levels=true",
               td_isa_text(td_isa_active));
    server.on_ready();
}

static bool start_loop(void) {
    uv_loop_t *loop = &server.loop;
    return uv_loop_init(loop) == 0 && uv_prepare_init(loop, &server.before_wait) == 0 &&
           uv_prepare_start(&server.before_wait, on_before_wait) == 0 &&
           uv_idle_init(loop, &server.keep_turning) == 0 &&
           uv_async_init(loop, &server.jobs_finished, on_jobs_finished) == 0 &&
           uv_timer_init(loop, &server.housekeeping) == 0 && uv_timer_init(loop, &server.expiry) == 0 &&
           uv_timer_init(loop, &server.drain_timeout) == 0 && uv_signal_init(loop, &server.terminate) == 0 &&
           uv_signal_start(&server.terminate, on_signal, SIGTERM) == 0 &&
           uv_signal_init(loop, &server.interrupt) == 0 &&
           uv_signal_start(&server.interrupt, on_signal, SIGINT) == 0 &&
           uv_signal_init(loop, &server.hang_up) == 0 &&
           uv_signal_start(&server.hang_up, on_signal, SIGHUP) == 0;
}

int td_serve(td_listeners *listeners, uint64_t restarts, void (*on_ready)(void)) {
    server.listeners = listeners;
    server.on_ready = on_ready;
    server.expiry_alarm = TD_NEVER;
    if (td_settings.has_address_limit) td_blas_map_buffers((int)td_settings.workers + 1);
    td_allocator_start();
    td_hash_seed();
    td_stats_start(restarts);
    td_memory_init((size_t)td_settings.max_memory);
    td_caches_init();
    td_ops_register(td_settings.debug_ops);
    td_guard_install();
    if (!start_loop() || !td_errands_init(&server.loop) || !td_guard_enter_thread() ||
        !td_workers_start((int)td_settings.workers, report_finished) ||
        !td_accept_start(&server.loop, listeners, true))
        fail_to_start();
    td_probes_set_unready("preloading");
    td_preload(on_preloaded);
    uv_run(&server.loop, UV_RUN_DEFAULT);

    td_log(TD_LOG_INFO, "stopped", "served %" PRIu64 " requests", td_stats.requests);
    td_listeners_close(listeners, true);
    td_dispatch_collect();
    if (td_errand_is_running() || !td_writer_stop() || td_dispatch_count().with_workers > 0)
        _exit(server.exit_status); /* in LAPACK, say, which cannot be stopped */
    td_workers_stop();
    td_store_clear_shared();
    td_caches_empty();
    td_guard_leave_thread();
    return server.exit_status;
}
