#include "engine/workers/workers.h"

#include <pthread.h>

#include "engine/workers/idle.h"
#include "engine/workers/team.h"
#include "engine/workers/watchdog.h"

enum { STACK_GUARD_BYTES = 1 << 20 };

static pthread_t threads[TD_MAX_WORKERS];
static int thread_count;
static _Atomic int enlisted;
static _Atomic bool stopping;

static _Alignas(64) _Atomic(td_link *) finished; /* a stack, linked through `next` */
static void (*report_finished)(void);

static void finish(td_job *job) {
    td_link *top = finished;
    do {
        job->link.next = top;
    } while (!atomic_compare_exchange_weak(&finished, &top, &job->link));
    if (!top) report_finished();
}

void td_workers_collect(td_link *jobs) {
    td_link *later = jobs;
    for (td_link *link = atomic_exchange(&finished, NULL), *earlier; link; later = link, link = earlier) {
        earlier = link->next;
        td_list_append(later, link);
    }
}

static void run_jobs(td_job *job) {
    for (td_job *next; job; job = next) {
        job->is_paused = false;
        td_watchdog_beat(job);
        job->work(job);
        td_watchdog_beat(NULL);
        const bool is_paused = job->is_paused;
        next = td_queue_exchange(job, is_paused);
        if (!is_paused) finish(job);
    }
}

static bool has_work(void) { return td_queue_startable() > 0 || td_team_is_any_open() || stopping; }

static void *work(void *unused) {
    const int index = enlisted++;
    pthread_setname_np(pthread_self(), "tensord-worker");
    td_pool_adopt(index + 1);
    td_team_enlist(index, thread_count);
    td_watchdog_enlist(index);
    if (!td_guard_enter_thread()) __builtin_trap();
    while (!stopping) {
        run_jobs(td_queue_take());
        if (!td_team_help()) td_idle_wait(index, has_work);
    }
    td_guard_leave_thread();
    return unused;
}

bool td_workers_start(int count, void (*on_finished)(void)) {
    report_finished = on_finished;
    thread_count = count;

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, TD_WORKER_STACK_BYTES);
    pthread_attr_setguardsize(&attributes, STACK_GUARD_BYTES);
    int started = 0;
    while (started < count && pthread_create(&threads[started], &attributes, work, NULL) == 0) started++;
    pthread_attr_destroy(&attributes);
    return started == count;
}

void td_workers_stop(void) {
    stopping = true;
    td_idle_wake(INT32_MAX);
    for (int i = 0; i < thread_count; i++) pthread_join(threads[i], NULL);
}
