/* A job as the runtime of kernels/runtime.h. */
#include "engine/memory/arena.h"
#include "engine/workers/team.h"
#include "engine/workers/watchdog.h"

static td_job *job_of(td_runtime *runtime) { return TD_CONTAINER(runtime, td_job, runtime); }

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
} guarded_call;

static void invoke(void *argument) {
    guarded_call *self = argument;
    self->status = self->fn(self->argument);
}

td_status td_job_run(td_job *job, td_status (*fn)(void *), void *argument) {
    TD_TRY(td_job_check(job));
    td_watchdog_beat(job);
    guarded_call call = {fn, argument};
    int outcome = td_guarded(invoke, &call, job->shared);
    td_buffer_release_all(job->borrowed);
    job->borrowed = NULL;
    if (outcome == TD_GUARD_RETURNED) return call.status;
    td_job_note_fault(job, outcome);
    return outcome == TD_GUARD_LEFT ? job->error->code : td_job_check(job);
}
