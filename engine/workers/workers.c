#include "engine/workers/workers.h"

#include <pthread.h>
#include <sched.h>

#include "base/checked.h"
#include "base/clock.h"
#include "engine/memory/arena.h"
#include "engine/workers/placement.h"
#include "engine/workers/watchdog.h"

enum { STACK_BYTES = 8 << 20, STACK_GUARD_BYTES = 1 << 20 };

/* Helpers are usually done within this, and a CPU that is yielded takes microseconds to come back. */
#define LAST_TILE_TIME (10 * TD_MICROSECOND)

#define SHORT_JOB_TIME (150 * TD_MICROSECOND)

/* It is held for less time than a sleep would take, so a thread that finds it taken spins a little. */
static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static pthread_cond_t work_arrived = PTHREAD_COND_INITIALIZER, helper_left = PTHREAD_COND_INITIALIZER;
static td_link turns, teams, finished;
static int looking, sleeping;
static bool stopping;
static _Atomic int queued, startable;
static _Atomic unsigned announcements;

static pthread_t threads[TD_MAX_WORKERS];
static _Atomic int idle_on[TD_MAX_WORKERS]; /* 1 + the CPU where a worker last waited, or 0 while it works */
static int thread_count;
static _Atomic int enlisted;
static void (*report_finished)(void);
static _Thread_local bool is_worker;
static _Thread_local int seat;

/* Unlocks, and rouses enough workers that `wanted` of them will look at the queue. */
static void unlock_and_announce(int64_t wanted) {
    int64_t wakes = td_min(wanted - looking, sleeping);
    pthread_mutex_unlock(&lock);
    announcements++;
    for (; wakes > 0; wakes--) pthread_cond_signal(&work_arrived);
}

void td_flow_init(td_flow *flow) {
    *flow = (td_flow){0};
    td_list_init(&flow->jobs);
    td_list_init(&flow->turn);
}

static void update_turn(td_flow *flow) {
    bool wants_turn = flow->job_count > 0 && !flow->is_held;
    if (!wants_turn) td_list_remove(&flow->turn);
    if (wants_turn && !td_is_linked(&flow->turn)) td_list_append(&turns, &flow->turn);
}

static void count_jobs(td_flow *flow, int change) {
    flow->job_count += change;
    queued += change;
    if (!flow->is_held) startable += change;
    update_turn(flow);
}

static void unqueue(td_job *job) {
    td_list_remove(&job->link);
    count_jobs(job->flow, -1);
    job->flow = NULL;
}

void td_flow_hold(td_flow *flow, bool hold) {
    if (flow->is_held == hold) return;
    pthread_mutex_lock(&lock);
    flow->is_held = hold;
    startable += hold ? -flow->job_count : flow->job_count;
    update_turn(flow);
    unlock_and_announce(startable);
}

void td_workers_submit(td_flow *flow, td_job *job) {
    /* A job this long will invite helpers, and they may as well wake up while it starts. */
    bool wants_team = job->nanoseconds > TD_SHARED_NANOSECONDS;
    pthread_mutex_lock(&lock);
    job->flow = flow;
    td_list_append(&flow->jobs, &job->link);
    count_jobs(flow, 1);
    unlock_and_announce(flow->is_held ? 0 : startable + wants_team);
}

bool td_workers_withdraw(td_job *job) {
    pthread_mutex_lock(&lock);
    bool is_queued = job->flow;
    if (is_queued) unqueue(job);
    pthread_mutex_unlock(&lock);
    return is_queued;
}

void td_workers_collect(td_link *jobs) {
    pthread_mutex_lock(&lock);
    td_list_splice(jobs, &finished);
    pthread_mutex_unlock(&lock);
}

int td_workers_queued(void) { return queued; }

int td_workers_seats(void) { return is_worker ? thread_count : 1; }
int td_workers_seat(void) { return seat; }

static void clear_own_cpu(void) {
    const int cpu = sched_getcpu();
    for (int i = 0; i < thread_count && cpu >= 0; i++)
        if (idle_on[i] == cpu + 1 && atomic_exchange(&idle_on[i], 0))
            td_move_off_cpu(threads[i], cpu, thread_count);
}

/* A short job's data nearly fits the cores' own caches, where the end that was touched last remains. So such
 * jobs take turns to run backwards. Longer ones gain nothing, and some rely on prefetching the next tile. */
static bool is_next_backwards(const td_job *job) {
    static bool was_backwards;
    return was_backwards = !was_backwards && job->nanoseconds < SHORT_JOB_TIME;
}

bool td_workers_invite(td_team *team) {
    if (!is_worker || thread_count == 1) return false;
    pthread_mutex_lock(&lock);
    team->is_open = true;
    team->runs_backwards = is_next_backwards(team->job);
    td_list_append(&teams, &team->link);
    unlock_and_announce(startable + team->tiles - 1);
    clear_own_cpu();
    return true;
}

static void close_team(td_team *team) {
    if (!team->is_open) return;
    pthread_mutex_lock(&lock);
    td_list_remove(&team->link);
    team->is_open = false;
    pthread_mutex_unlock(&lock);
}

/* Whoever runs out of tiles first closes the team, so the last to finish needs no lock. */
void td_workers_dismiss(td_team *team) {
    td_watchdog_beat(NULL);
    close_team(team);
    for (int64_t since = td_now(), waited = 0; team->helpers > 0 && waited < TD_LOOKOUT_TIME;)
        if ((waited = td_now() - since) > LAST_TILE_TIME) sched_yield();
    if (team->helpers > 0) {
        pthread_mutex_lock(&lock);
        while (team->helpers > 0) pthread_cond_wait(&helper_left, &lock);
        pthread_mutex_unlock(&lock);
    }
    td_watchdog_beat(team->job);
}

/* The three things that a worker does. Each is entered and left with the lock held. */

static bool run_next_job(void) {
    td_link *turn = td_list_pop(&turns);
    if (!turn) return false;
    td_job *job = TD_CONTAINER(TD_CONTAINER(turn, td_flow, turn)->jobs.next, td_job, link);
    unqueue(job);
    pthread_mutex_unlock(&lock);

    idle_on[seat] = 0;
    td_watchdog_beat(job);
    job->work(job);
    td_watchdog_beat(NULL);

    pthread_mutex_lock(&lock);
    td_list_append(&finished, &job->link);
    pthread_mutex_unlock(&lock);
    report_finished();
    pthread_mutex_lock(&lock);
    return true;
}

static bool requests_are_waiting(void) { return startable > 0; }

static bool help_a_team(void) {
    td_link *link = td_list_pop(&teams);
    if (!link) return false;
    td_team *team = TD_CONTAINER(link, td_team, link);
    td_list_append(&teams, link);
    team->helpers++;
    pthread_mutex_unlock(&lock);

    idle_on[seat] = 0;
    td_buffer *scratch = team->scratch_bytes ? td_buffer_new(team->scratch_bytes, TD_NEED_TENSOR) : NULL;
    bool can_help = scratch || !team->scratch_bytes;
    if (can_help) td_team_work(team, scratch ? td_buffer_data(scratch) : td_no_items(), requests_are_waiting);
    td_buffer_release(scratch);
    td_watchdog_beat(NULL);

    if (!can_help || !requests_are_waiting()) close_team(team); /* nothing is left there for a helper */
    const bool was_last = --team->helpers == 0;                 /* from here on the team may be gone */
    pthread_mutex_lock(&lock);
    if (was_last) pthread_cond_broadcast(&helper_left);
    return true;
}

static void wait_for_work(void) {
    unsigned seen = announcements;
    looking++;
    pthread_mutex_unlock(&lock);
    for (int64_t until = td_now() + TD_LOOKOUT_TIME; announcements == seen && td_now() < until;) {
        idle_on[seat] = sched_getcpu() + 1;
        sched_yield();
    }
    pthread_mutex_lock(&lock);
    looking--;
    if (announcements != seen || stopping || !td_list_is_empty(&turns) || !td_list_is_empty(&teams)) return;
    sleeping++;
    pthread_cond_wait(&work_arrived, &lock);
    sleeping--;
}

static void *work(void *unused) {
    int index = enlisted++;
    is_worker = true;
    seat = index;
    pthread_setname_np(pthread_self(), "tensord-worker");
    td_pool_adopt(index + 1);
    td_watchdog_enlist(index);
    if (!td_guard_enter_thread()) __builtin_trap();
    pthread_mutex_lock(&lock);
    while (!stopping)
        if (!run_next_job() && !help_a_team()) wait_for_work();
    pthread_mutex_unlock(&lock);
    td_guard_leave_thread();
    return unused;
}

bool td_workers_start(int count, void (*on_finished)(void)) {
    td_list_init(&turns);
    td_list_init(&teams);
    td_list_init(&finished);
    report_finished = on_finished;
    thread_count = count;

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setguardsize(&attributes, STACK_GUARD_BYTES);
    int started = 0;
    while (started < count && pthread_create(&threads[started], &attributes, work, NULL) == 0) started++;
    pthread_attr_destroy(&attributes);
    return started == count;
}

void td_workers_stop(void) {
    pthread_mutex_lock(&lock);
    stopping = true;
    pthread_mutex_unlock(&lock);
    pthread_cond_broadcast(&work_arrived);
    for (int i = 0; i < thread_count; i++) pthread_join(threads[i], NULL);
}
