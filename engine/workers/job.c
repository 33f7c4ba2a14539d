#include "engine/workers/job.h"

#include "engine/memory/arena.h"
#include "engine/workers/team.h"
#include "engine/workers/watchdog.h"

static td_job *job_of(td_runtime *runtime) { return TD_CONTAINER(runtime, td_job, runtime); }

bool td_job_stop(td_job *job) {
    int state = TD_JOB_LIVE;
    return atomic_compare_exchange_strong(&job->state, &state, TD_JOB_STOPPED) || state == TD_JOB_STOPPED;
}

bool td_job_commit(td_job *job) {
    int state = TD_JOB_LIVE;
    return atomic_compare_exchange_strong(&job->state, &state, TD_JOB_COMMITTED);
}

td_status td_job_check(td_job *job) {
    if (job->signal) {
        td_fail(job->error, TD_KERNEL_FAULT, "the kernel crashed with %s", td_signal_name(job->signal));
        return td_error_word(job->error, "signal", td_signal_name(job->signal));
    }
    return job->state == TD_JOB_STOPPED ? td_fail(job->error, TD_CANCELLED, "the request was stopped")
                                        : TD_OK;
}

void td_job_note_fault(td_job *job, int outcome) {
    int none = 0;
    if (outcome > 0) atomic_compare_exchange_strong(&job->signal, &none, outcome);
}

td_buffer *td_job_allocate(td_job *job, size_t bytes) {
    td_buffer *buffer = td_buffer_new(bytes, TD_NEED_TENSOR);
    if (buffer) return buffer;
    size_t held = job->held_bytes;
    for (const td_buffer *scratch = job->borrowed; scratch; scratch = scratch->next) held += scratch->size;
    td_memory_refusal_beside(bytes, held, job->error);
    return NULL;
}

static void *borrow(td_runtime *runtime, size_t bytes) {
    td_job *job = job_of(runtime);
    td_buffer *buffer = td_job_allocate(job, bytes);
    if (!buffer) td_guard_leave();
    buffer->next = job->borrowed;
    if (job->borrowed) job->borrowed->previous = buffer;
    job->borrowed = buffer;
    return td_buffer_data(buffer);
}

static void give_back(td_runtime *runtime, void *memory) {
    td_buffer *buffer = td_buffer_of(memory);
    *(buffer->previous ? &buffer->previous->next : &job_of(runtime)->borrowed) = buffer->next;
    if (buffer->next) buffer->next->previous = buffer->previous;
    td_buffer_release(buffer);
}

static void for_tiles(td_runtime *runtime, int64_t tiles, size_t scratch_bytes, td_tile_fn *fn,
                      const void *context) {
    td_job *job = job_of(runtime);
    if (tiles <= 0) return;
    void *scratch = scratch_bytes ? borrow(runtime, scratch_bytes) : td_no_items();
    td_team_run(&(td_tile_loop){job, fn, context, tiles, scratch_bytes}, scratch);
    if (td_job_check(job)) td_guard_leave();
    if (scratch_bytes) give_back(runtime, scratch);
}

void td_job_init(td_job *job, td_error *error) {
    *job = (td_job){{borrow, give_back, for_tiles}, error};
    td_list_init(&job->link);
}

typedef struct {
    td_status (*fn)(void *);
    void *argument;
    td_status status;
} invocation;

static void invoke(void *argument) {
    invocation *self = argument;
    self->status = self->fn(self->argument);
}

td_status td_job_run(td_job *job, td_status (*fn)(void *), void *argument) {
    TD_TRY(td_job_check(job));
    td_watchdog_beat(job);
    invocation call = {fn, argument};
    int outcome = td_guarded(invoke, &call, job->shared);
    td_buffer_release_all(job->borrowed);
    job->borrowed = NULL;
    if (outcome == TD_GUARD_RETURNED) return call.status;
    td_job_note_fault(job, outcome);
    return outcome == TD_GUARD_LEFT ? job->error->code : td_job_check(job);
}
