#include "engine/workers/queue.h"

#include <pthread.h>
#include <sched.h>

#include "base/checked.h"
#include "engine/workers/idle.h"

/* How far a running job may get ahead of a waiting one, so that jobs of tiny steps do not switch at each. */
#define TIME_SLICE TD_MILLISECOND

/* What a queue that has been idle is owed, so that a short request runs to its end before long ones go on. */
#define HEAD_START (2 * TD_LONG_JOB_TIME)

/* How far a queue's virtual time may lead, so that one long step is not held against it for long. */
#define LONGEST_LEAD (100 * TD_MILLISECOND)

/* It is held for less time than a sleep would take, so a thread that finds it taken spins a little. */
static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static td_heap_node *turns; /* the queues that have a job to start */
static int turn_count;
static int64_t virtual_now = HEAD_START; /* the latest virtual time at which a job started */

/* Written under the lock and read without it. */
static _Alignas(64) _Atomic int startable;
static _Atomic int queued;
static _Atomic int64_t next_turn;

/* Brings the heap and the totals up to date with a queue, at a virtual time that may be new. */
static void update(td_job_queue *queue, int64_t virtual_time) {
    const int before = queue->startable, after = queue->is_held ? 0 : queue->count;
    if (!after || virtual_time != queue->turn.key) td_heap_remove(&queue->turn);
    queue->turn.key = virtual_time;
    if (after && !queue->turn.slot) td_heap_insert(&turns, &queue->turn);
    if (turns) atomic_store_explicit(&next_turn, turns->key, memory_order_relaxed);
    turn_count += (after > 0) - (before > 0);
    atomic_store_explicit(&queue->startable, after, memory_order_relaxed);
    startable += after - before;
}

/* Queues that return get their turns in the order of their return. */
static int64_t time_on_return(const td_job_queue *queue) {
    return queue->turn.slot ? queue->turn.key : td_max(queue->turn.key, ++virtual_now - HEAD_START);
}

static void enqueue(td_job *job, td_link *before, int64_t virtual_time) {
    td_list_append(before, &job->link);
    job->place = TD_JOB_QUEUED;
    job->queue->count++;
    queued++;
    update(job->queue, virtual_time);
}

static void dequeue(td_job *job, int64_t virtual_time) {
    td_list_remove(&job->link);
    job->place = TD_JOB_TAKEN;
    job->queue->count--;
    queued--;
    update(job->queue, virtual_time);
}

void td_flow_init(td_flow *flow) {
    *flow = (td_flow){0};
    td_list_init(&flow->short_jobs.jobs);
    td_list_init(&flow->long_jobs.jobs);
}

void td_flow_hold(td_flow *flow, bool hold) {
    if (flow->short_jobs.is_held == hold) return;
    pthread_mutex_lock(&lock);
    flow->short_jobs.is_held = flow->long_jobs.is_held = hold;
    update(&flow->short_jobs, time_on_return(&flow->short_jobs));
    update(&flow->long_jobs, time_on_return(&flow->long_jobs));
    pthread_mutex_unlock(&lock);
    td_idle_wake(startable);
}

void td_workers_submit(td_flow *flow, td_job *job) {
    td_job_queue *queue = job->nanoseconds < TD_LONG_JOB_TIME ? &flow->short_jobs : &flow->long_jobs;
    /* A job this long will invite helpers, and they may as well wake up while it starts. */
    const bool wants_helper = job->nanoseconds > TD_SHARED_NANOSECONDS;
    job->flow = flow;
    job->queue = queue;
    pthread_mutex_lock(&lock);
    enqueue(job, &queue->jobs, time_on_return(queue));
    const int wanted = queue->is_held ? 0 : startable + wants_helper;
    pthread_mutex_unlock(&lock);
    td_idle_wake(wanted);
}

bool td_workers_withdraw(td_job *job) {
    pthread_mutex_lock(&lock);
    const bool is_queued = job->place == TD_JOB_QUEUED;
    if (is_queued) dequeue(job, job->queue->turn.key);
    job->place = TD_JOB_RECALLED;
    pthread_mutex_unlock(&lock);
    return is_queued;
}

int td_workers_queued(void) { return queued; }
int td_queue_startable(void) { return startable; }

bool td_queue_lacks_workers(void) {
    const int waiting = startable;
    return waiting > 0 && waiting > td_idle_count();
}

bool td_workers_should_yield(const td_job *job) {
    return job->turn_began && td_queue_lacks_workers() && startable > job->queue->startable &&
           job->state == TD_JOB_LIVE &&
           job->virtual_start + (td_now() - job->turn_began) > next_turn + TIME_SLICE;
}

bool td_workers_revise_estimate(td_job *job, double nanoseconds) {
    if (!job->turn_began || nanoseconds < TD_LONG_JOB_TIME || job->queue == &job->flow->long_jobs)
        return false;
    job->queue = &job->flow->long_jobs;
    return job->has_changed_queue = startable > 0;
}

static td_job *take_and_unlock(void) {
    td_job *job = NULL;
    if (turns) {
        job = TD_CONTAINER(TD_CONTAINER(turns, td_job_queue, turn)->jobs.next, td_job, link);
        job->virtual_start = td_max(turns->key, virtual_now - HEAD_START);
        virtual_now = td_max(virtual_now, turns->key);
        dequeue(job, virtual_now);
    }
    pthread_mutex_unlock(&lock);
    if (job) job->turn_began = td_now();
    return job;
}

/* Every spinning worker sees a new job. One gets the lock, and the rest do not line up for it. */
td_job *td_queue_take(void) {
    for (; startable > 0; sched_yield())
        if (pthread_mutex_trylock(&lock) == 0) return take_and_unlock();
    return NULL;
}

td_job *td_queue_exchange(td_job *job, bool is_paused) {
    const int64_t began = job->turn_began;
    job->turn_began = 0;
    if (!is_paused && startable == 0) return NULL; /* time that nobody else wanted is free */
    const int64_t used = td_min(td_now() - began, LONGEST_LEAD);

    pthread_mutex_lock(&lock);
    if (is_paused && job->place == TD_JOB_RECALLED) { /* in a held flow it might never end */
        pthread_mutex_unlock(&lock);
        return job;
    }
    td_job_queue *queue = job->queue;
    const int64_t charged = td_min(td_max(queue->turn.key + used, virtual_now), virtual_now + LONGEST_LEAD);
    if (is_paused) {
        enqueue(job, job->has_changed_queue ? &queue->jobs : queue->jobs.next, charged);
        job->has_changed_queue = false;
    } else {
        update(queue, charged);
        virtual_now += used / (turn_count + 1); /* or a stream of new connections would starve the old ones */
    }
    td_job *next = take_and_unlock();
    if (is_paused) td_idle_wake(startable);
    return next;
}
