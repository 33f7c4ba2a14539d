#include "engine/workers/job.h"

#include "base/checked.h"
#include "engine/memory/arena.h"
#include "engine/workers/watchdog.h"
#include "engine/workers/workers.h"

static td_job *job_of(td_runtime *runtime) { return TD_CONTAINER(runtime, td_job, runtime); }

static bool has_ended(const td_job *job) { return job->state == TD_JOB_STOPPED || job->signal; }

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

static void note_fault(td_job *job, int outcome) {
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

typedef struct {
    td_team *team;
    void *scratch;
    bool (*should_leave)(void);
} lane;

/* Others take from the end of a share that its owner would reach last. */
static void take_tiles(void *argument) {
    const lane *self = argument;
    td_team *team = self->team;
    const int own = td_workers_seat() % team->share_count;
    for (int turn = 0; turn < team->share_count; turn++) {
        td_share *share = &team->shares[(own + turn) % team->share_count];
        const bool from_front = (turn == 0) != team->runs_backwards;
        while (!has_ended(team->job) && !(self->should_leave && self->should_leave()) &&
               share->unclaimed-- > 0) {
            td_watchdog_beat(team->job);
            team->fn(team->context, from_front ? share->front++ : --share->back, self->scratch);
        }
    }
}

static void deal_shares(td_team *team) {
    team->share_count = (int)td_min(td_min(td_workers_seats(), TD_MAX_SHARES), team->tiles);
    for (int i = 0; i < team->share_count; i++) {
        const int64_t front = team->tiles * i / team->share_count,
                      back = team->tiles * (i + 1) / team->share_count;
        team->shares[i] = (td_share){back - front, front, back};
    }
}

void td_team_work(td_team *team, void *scratch, bool (*should_leave)(void)) {
    td_fresh_scratch(scratch, team->scratch_bytes);
    note_fault(team->job, td_guarded(take_tiles, &(lane){team, scratch, should_leave}, team->job->shared));
}

/* Shared tiles have a guard of their own, so this frame and the kernel's context outlive every helper. */
static void for_tiles(td_runtime *runtime, int64_t tiles, size_t scratch_bytes, td_tile_fn *fn,
                      const void *context) {
    td_job *job = job_of(runtime);
    if (tiles <= 0) return;
    void *scratch = scratch_bytes ? borrow(runtime, scratch_bytes) : td_no_items();
    if (tiles == 1) {
        td_watchdog_beat(job);
        if (!has_ended(job)) fn(context, 0, td_fresh_scratch(scratch, scratch_bytes));
    } else {
        td_share shares[TD_MAX_SHARES];
        td_team team = {job, fn, context, tiles, scratch_bytes, .shares = shares};
        deal_shares(&team);
        bool invited = td_workers_invite(&team);
        td_team_work(&team, scratch, NULL);
        if (invited) td_workers_dismiss(&team);
    }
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
    note_fault(job, outcome);
    return outcome == TD_GUARD_LEFT ? job->error->code : td_job_check(job);
}
