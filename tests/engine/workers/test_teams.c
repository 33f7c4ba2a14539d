/* Real threads, with jobs that share their tiles and give way between steps. */
#include <criterion/criterion.h>
#include <semaphore.h>

#include "engine/workers/workers.h"

enum { FLOWS = 80, JOBS = 2 * FLOWS, STEPS = 12, MOST_TILES = 150 };

typedef struct {
    td_job job;
    td_error error;
    int step;
    int visits[MOST_TILES];
} stepped_job;

static sem_t finished;
static void report_finished(void) { sem_post(&finished); }

TestSuite(teams, .timeout = 120);

static int64_t tiles_of(int step) { return 1 + step * (MOST_TILES - 1) / (STEPS - 1); }

static void visit(const void *context, int64_t tile, void *scratch) {
    ++*(int *)scratch;
    ((stepped_job *)context)->visits[tile]++;
}

static td_status run_step(void *argument) {
    stepped_job *self = argument;
    td_for_tiles(&self->job.runtime, tiles_of(self->step), sizeof(int), visit, self);
    return TD_OK;
}

static void run_steps(td_job *job) {
    stepped_job *self = TD_CONTAINER(job, stepped_job, job);
    while (!job->is_paused && self->step < STEPS && td_job_run(job, run_step, self) == TD_OK)
        job->is_paused = ++self->step % 5 == 0 || td_workers_should_yield(job);
}

static void check_with(int workers) {
    static td_flow flows[FLOWS];
    static stepped_job jobs[JOBS];
    td_memory_init(16 << 20);
    cr_assert(sem_init(&finished, 0, 0) == 0 && td_workers_start(workers, report_finished));
    for (int i = 0; i < FLOWS; i++) td_flow_init(&flows[i]);
    for (int i = 0; i < JOBS; i++) {
        td_job_init(&jobs[i].job, &jobs[i].error);
        jobs[i].job.work = run_steps;
        td_workers_submit(&flows[i % FLOWS], &jobs[i].job);
    }
    td_link done;
    td_list_init(&done);
    for (int count = 0; count < JOBS;) {
        sem_wait(&finished);
        for (td_workers_collect(&done); td_list_pop(&done);) count++;
    }
    td_workers_stop();

    for (int tile = 0; tile < MOST_TILES; tile++) {
        int expected = 0, right = 0;
        for (int step = 0; step < STEPS; step++) expected += tile < tiles_of(step);
        for (int i = 0; i < JOBS; i++) right += jobs[i].visits[tile] == expected;
        cr_assert_eq(right, JOBS, "tile %d", tile);
    }
    cr_assert(td_workers_queued() == 0 && td_memory_now().used == 0);
}

Test(teams, every_tile_runs_once_with_one_worker) { check_with(1); }
Test(teams, every_tile_runs_once_with_three_workers) { check_with(3); }
Test(teams, every_tile_runs_once_with_the_most_workers) { check_with(TD_MAX_WORKERS); }
