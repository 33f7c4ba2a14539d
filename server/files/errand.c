#include "server/files/errand.h"

#include "engine/workers/workers.h"

static struct {
    uv_thread_t thread;
    bool is_running;
    void (*work)(td_job *job), (*on_done)(void);

    uv_async_t call;
    uv_sem_t returned;
    void (*_Atomic fn)(void *argument);
    void *argument;
} errand;

static void on_call(uv_async_t *async) {
    (void)async;
    void (*fn)(void *) = atomic_exchange(&errand.fn, NULL);
    if (fn) fn(errand.argument);
}

static void post(void (*fn)(void *), void *argument) {
    errand.argument = argument;
    errand.fn = fn;
    uv_async_send(&errand.call);
}

typedef struct {
    void (*fn)(void *argument);
    void *argument;
} awaited_call;

static void call_and_return(void *argument) {
    const awaited_call *call = argument;
    call->fn(call->argument);
    uv_sem_post(&errand.returned);
}

void td_on_loop(void (*fn)(void *), void *argument) {
    post(call_and_return, &(awaited_call){fn, argument});
    uv_sem_wait(&errand.returned);
}

static void finish(void *unused) {
    (void)unused;
    uv_thread_join(&errand.thread);
    errand.is_running = false;
    errand.on_done();
}

static void run(void *unused) {
    td_error error;
    td_job job;
    pthread_setname_np(pthread_self(), "tensord-loader");
    if (!td_guard_enter_thread()) __builtin_trap();
    td_job_init(&job, &error);
    errand.work(&job);
    td_guard_leave_thread();
    post(finish, unused);
}

bool td_errands_init(uv_loop_t *loop) {
    return uv_sem_init(&errand.returned, 0) == 0 && uv_async_init(loop, &errand.call, on_call) == 0;
}

bool td_errand_start(void (*work)(td_job *), void (*on_done)(void)) {
    const uv_thread_options_t options = {UV_THREAD_HAS_STACK_SIZE, TD_WORKER_STACK_BYTES};
    errand.work = work;
    errand.on_done = on_done;
    return errand.is_running = uv_thread_create_ex(&errand.thread, &options, run, NULL) == 0;
}

bool td_errand_is_running(void) { return errand.is_running; }
