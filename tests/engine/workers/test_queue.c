/* The test plays the workers, and says how long each turn took by moving its start back. */
#include <criterion/criterion.h>

#include "base/checked.h"
#include "engine/workers/queue.h"
#include "tests/support/random.h"

enum { FLOWS = 12, JOBS = 64, SHORT = 0, LONG = 1000 };

static td_flow flows[FLOWS];
static td_job jobs[JOBS];
static int job_count;

static void set_up(void) {
    for (int i = 0; i < FLOWS; i++) td_flow_init(&flows[i]);
}

TestSuite(queue, .init = set_up, .timeout = 120);

static td_job *submit(int flow, double milliseconds) {
    td_job *job = &jobs[job_count++];
    td_job_init(job, NULL);
    job->nanoseconds = milliseconds * TD_MILLISECOND;
    td_workers_submit(&flows[flow], job);
    return job;
}

static td_job *after(td_job *job, int64_t milliseconds) {
    job->turn_began -= milliseconds * TD_MILLISECOND;
    return job;
}

Test(queue, a_heap_gives_the_least_key_through_random_changes) {
    static td_heap_node nodes[100];
    td_heap_node *root = NULL;
    uint64_t seed = 1;
    for (int step = 0; step < 5000; step++) {
        td_heap_node *node = root && step % 3 == 0 ? root : &nodes[random_below(&seed, TD_COUNT_OF(nodes))];
        if (node->slot) {
            td_heap_remove(node);
        } else {
            node->key = random_below(&seed, 50);
            td_heap_insert(&root, node);
        }
        int64_t least = INT64_MAX;
        for (size_t i = 0; i < TD_COUNT_OF(nodes); i++)
            if (nodes[i].slot) least = td_min(least, nodes[i].key);
        cr_assert_eq(root ? root->key : INT64_MAX, least);
    }
}

Test(queue, a_backlog_does_not_delay_other_flows) {
    for (int i = 0; i < 10; i++) submit(0, SHORT);
    td_job *second = submit(1, SHORT), *third = submit(2, SHORT);
    cr_assert_eq(td_queue_take(), &jobs[0]);
    cr_assert_eq(td_queue_take(), second);
    cr_assert_eq(td_queue_take(), third);
    for (int i = 1; i < 10; i++) cr_assert_eq(td_queue_take(), &jobs[i]);
    cr_assert(!td_queue_take() && td_workers_queued() == 0);
}

Test(queue, flows_share_time_and_not_turns) {
    td_job *coarse = submit(0, LONG);
    submit(1, LONG);
    int fine_turns = 0;
    td_job *job = td_queue_take();
    for (int coarse_turns = 0; coarse_turns < 20;) {
        ++*(job == coarse ? &coarse_turns : &fine_turns);
        job = td_queue_exchange(after(job, job == coarse ? 80 : 20), true);
    }
    cr_assert(fine_turns > 60 && fine_turns < 100, "%d", fine_turns);
}

Test(queue, a_short_job_waits_one_step_however_many_long_ones_there_are) {
    for (int flow = 1; flow < FLOWS; flow++) submit(flow, LONG);
    td_job *job = td_queue_take();
    for (int turn = 0; turn < 3 * FLOWS; turn++) job = td_queue_exchange(after(job, 50), true);
    for (int flow = 0; flow < 2; flow++) { /* the second has a long job of its own */
        td_job *query = submit(flow, SHORT);
        cr_assert(td_workers_should_yield(after(job, 50)));
        cr_assert_eq(td_queue_exchange(job, true), query);
        job = td_queue_exchange(query, false);
    }
}

Test(queue, a_paused_job_resumes_before_its_flow_starts_another) {
    td_job *first = submit(0, LONG), *second = submit(0, LONG);
    cr_assert_eq(td_queue_take(), first);
    cr_assert_not(td_workers_should_yield(after(first, 500)));
    td_job *other = submit(1, LONG);
    cr_assert(td_workers_should_yield(first));
    cr_assert_eq(td_queue_exchange(first, true), other);
    cr_assert_eq(td_queue_exchange(other, false), first);
    cr_assert_eq(td_queue_exchange(first, false), second);
}

Test(queue, jobs_that_turn_out_long_wait_in_order_and_let_short_ones_pass) {
    td_job *first = submit(0, SHORT), *second = submit(0, SHORT), *query = submit(0, SHORT);
    td_job *job = td_queue_take();
    for (int turn = 0; job != query; turn++) {
        cr_assert_lt(turn, 10);
        if (!td_workers_revise_estimate(job, TD_SECOND))
            cr_assert(job == first && td_workers_should_yield(after(job, 50)));
        job = td_queue_exchange(job, true);
    }
    cr_assert_not(td_workers_revise_estimate(query, TD_MILLISECOND));
    cr_assert_eq(td_queue_exchange(query, false), first);
    cr_assert_eq(td_queue_exchange(first, false), second);
}

Test(queue, new_flows_do_not_starve_a_paused_job) {
    td_job *old = submit(0, LONG);
    cr_assert_eq(td_queue_take(), old);
    submit(1, SHORT);
    td_job *job = td_queue_exchange(after(old, 100), true);
    for (int flow = 2; job != old; flow++) {
        cr_assert_lt(flow, FLOWS);
        submit(flow, SHORT);
        job = td_queue_exchange(after(job, 90), false);
    }
}

Test(queue, a_paused_job_can_be_withdrawn_and_a_running_one_then_stays_with_its_worker) {
    td_job *paused = submit(0, LONG), *running = submit(1, LONG);
    cr_assert_eq(td_queue_take(), paused);
    cr_assert_eq(td_queue_exchange(after(paused, 50), true), running);
    cr_assert(td_workers_withdraw(paused));
    cr_assert_eq(td_workers_queued(), 0);

    submit(2, SHORT);
    cr_assert_not(td_workers_withdraw(running));
    cr_assert_eq(td_queue_exchange(after(running, 50), true), running);
    cr_assert_not(td_workers_should_yield(running));
}

Test(queue, a_held_flow_starts_nothing_and_makes_nobody_yield) {
    td_job *running = submit(0, LONG);
    cr_assert_eq(td_queue_take(), running);
    td_flow_hold(&flows[1], true);
    td_job *held = submit(1, SHORT);
    cr_assert(!td_queue_take() && !td_workers_should_yield(after(running, 50)));
    td_flow_hold(&flows[1], false);
    cr_assert(td_workers_should_yield(running));
    cr_assert(td_job_commit(running) && !td_workers_should_yield(running));
    cr_assert_eq(td_queue_take(), held);
}
