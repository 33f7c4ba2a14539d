#include "engine/workers/team.h"

#include <sched.h>

#include "base/checked.h"
#include "engine/memory/arena.h"
#include "engine/workers/futex.h"
#include "engine/workers/idle.h"
#include "engine/workers/queue.h"
#include "engine/workers/watchdog.h"

/* Helpers are usually done within this, and a CPU that is yielded takes microseconds to come back. */
#define LAST_TILE_TIME (10 * TD_MICROSECOND)

#define CACHED_JOB_TIME (150 * TD_MICROSECOND)
#define OWNER_SLEEPS (UINT32_C(1) << 31)

/* The tiles that one worker takes before it steals from the others. So it reads on through memory, and finds
 * in its own cache what it wrote in the op before. */
typedef struct {
    _Alignas(64) _Atomic int64_t unclaimed;
    _Atomic int64_t front, back;
} tile_deque;

/* A helper counts itself in and then looks whether the team is open. The owner closes it and then waits for
 * the count to be 0. So the rest of the team is stable for any helper that found it open. */
typedef struct {
    _Atomic uint32_t helpers; /* and OWNER_SLEEPS */
    td_tile_loop loop;
    int deque_count;
    bool runs_backwards;
    tile_deque deques[TD_MAX_WORKERS];
} worker_team;

_Static_assert(TD_MAX_WORKERS <= 64, "open_teams has a bit for each worker");
static _Alignas(64) _Atomic uint64_t open_teams;
static worker_team teams[TD_MAX_WORKERS];
static _Thread_local int own_index, worker_count = 1;

void td_team_enlist(int index, int count) {
    own_index = index;
    worker_count = count;
}

bool td_team_is_any_open(void) { return open_teams != 0; }
static uint64_t bit_of(const worker_team *team) { return UINT64_C(1) << (team - teams); }
static bool is_open(const worker_team *team) { return open_teams & bit_of(team); }

static void close_team(const worker_team *team) {
    if (is_open(team)) open_teams &= ~bit_of(team);
}

typedef struct {
    worker_team *team;
    void *scratch;
    bool was_called_away;
} team_member;

/* A thief takes from the end of a deque that its owner would reach last. */
static void take_tiles(void *argument) {
    team_member *self = argument;
    worker_team *team = self->team;
    const td_tile_loop *loop = &team->loop;
    const bool is_helper = team != &teams[own_index];
    for (int turn = 0; turn < team->deque_count; turn++) {
        tile_deque *deque = &team->deques[(own_index + turn) % team->deque_count];
        const bool from_front = (turn == 0) != team->runs_backwards;
        while (deque->unclaimed > 0 && !td_job_has_ended(loop->job)) {
            self->was_called_away = is_helper && td_queue_lacks_workers();
            if (self->was_called_away) return;
            if (deque->unclaimed-- <= 0) break;
            td_watchdog_beat(loop->job);
            loop->fn(loop->context, from_front ? deque->front++ : --deque->back, self->scratch);
        }
    }
}

/* Tiles have a guard of their own, so the owner's frames and the kernel's context outlive every helper.
 * Whoever runs out of tiles first closes the team. */
static void work_in(worker_team *team, void *scratch) {
    td_job *job = team->loop.job;
    team_member self = {team, td_fresh_scratch(scratch, team->loop.scratch_bytes)};
    td_job_note_fault(job, td_guarded(take_tiles, &self, job->shared));
    if (!self.was_called_away) close_team(team);
    td_watchdog_beat(NULL);
}

/* A short job's data nearly fits the cores' own caches, where the end that was touched last remains. So such
 * jobs take turns to run backwards. Longer ones gain nothing, and some rely on prefetching the next tile. */
static bool is_next_backwards(const td_job *job) {
    static _Atomic bool was_backwards;
    const bool is_backwards = !was_backwards && job->nanoseconds < CACHED_JOB_TIME;
    atomic_store_explicit(&was_backwards, is_backwards, memory_order_relaxed);
    return is_backwards;
}

static void open_team(worker_team *team, const td_tile_loop *loop) {
    team->loop = *loop;
    team->runs_backwards = is_next_backwards(loop->job);
    team->deque_count = (int)td_min(worker_count, loop->tiles);
    for (int i = 0; i < team->deque_count; i++) {
        const int64_t front = loop->tiles * i / team->deque_count,
                      back = loop->tiles * (i + 1) / team->deque_count;
        team->deques[i] = (tile_deque){back - front, front, back};
    }
    open_teams |= bit_of(team);
    td_idle_wake(td_queue_startable() + loop->tiles - 1);
    td_idle_clear_cpu(worker_count);
}

static void wait_for_helpers(worker_team *team) {
    for (int64_t since = td_now(), waited = 0; team->helpers > 0 && waited < TD_SPIN_TIME;)
        if ((waited = td_now() - since) > LAST_TILE_TIME) sched_yield();
    if (team->helpers == 0) return;
    team->helpers |= OWNER_SLEEPS;
    for (uint32_t seen = team->helpers; seen != OWNER_SLEEPS; seen = team->helpers)
        td_futex_wait(&team->helpers, seen);
    team->helpers &= ~OWNER_SLEEPS;
}

static void run_alone(const td_tile_loop *loop, void *scratch) {
    td_fresh_scratch(scratch, loop->scratch_bytes);
    for (int64_t tile = 0; tile < loop->tiles && !td_job_has_ended(loop->job); tile++) {
        td_watchdog_beat(loop->job);
        loop->fn(loop->context, tile, scratch);
    }
}

void td_team_run(const td_tile_loop *loop, void *scratch) {
    if (loop->tiles == 1 || worker_count == 1) {
        run_alone(loop, scratch);
        return;
    }
    worker_team *team = &teams[own_index];
    open_team(team, loop);
    work_in(team, scratch);
    wait_for_helpers(team);
    td_watchdog_beat(loop->job);
}

static void help(worker_team *team) {
    const size_t bytes = team->loop.scratch_bytes;
    td_buffer *scratch = bytes ? td_buffer_new(bytes, TD_NEED_TENSOR) : NULL;
    if (bytes && !scratch)
        close_team(team); /* the owner has scratch, and does the rest */
    else
        work_in(team, scratch ? td_buffer_data(scratch) : td_no_items());
    td_buffer_release(scratch);
}

/* Each worker looks upwards from its own index, which spreads helpers over the teams. */
bool td_team_help(void) {
    const uint64_t open = open_teams, above = open >> own_index << own_index;
    if (!open) return false;
    worker_team *team = &teams[__builtin_ctzll(above ? above : open)];
    team->helpers++;
    if (is_open(team)) help(team);
    if (--team->helpers == OWNER_SLEEPS) td_futex_wake(&team->helpers, 1);
    return true;
}
