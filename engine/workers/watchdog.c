#include "engine/workers/watchdog.h"

#include <math.h>
#include <pthread.h>

#include "base/clock.h"

enum { PATIENCE_FACTOR = 20 };

typedef struct {
    _Alignas(64) _Atomic uint64_t beats;
    _Atomic(td_job *) job;
    _Atomic double nanoseconds;
    _Atomic clockid_t clock;

    /* The loop's notes. */
    uint64_t seen_beats;
    int64_t cpu_at_beat, cpu_at_check;
    int motionless_checks;
} pulse;

static pulse pulses[TD_MAX_WORKERS];
static _Thread_local pulse *own_pulse;

void td_watchdog_enlist(int worker) {
    clockid_t clock;
    if (pthread_getcpuclockid(pthread_self(), &clock)) return;
    own_pulse = &pulses[worker];
    own_pulse->clock = clock;
}

void td_watchdog_beat(td_job *job) {
    pulse *self = own_pulse;
    if (!self) return;
    atomic_store_explicit(&self->beats, self->beats + 1, memory_order_release);
    atomic_store_explicit(&self->nanoseconds, job ? job->nanoseconds : 0, memory_order_release);
    atomic_store_explicit(&self->job, job, memory_order_release);
}

/* Spinning is judged by the thread's CPU time and blocking by checks without any, never by the wall clock: a
 * throttled, crowded or suspended machine must not look like a hang. */
td_job *td_watchdog_check(double least_seconds) {
    for (pulse *worker = pulses; worker < pulses + TD_MAX_WORKERS; worker++) {
        uint64_t beats = worker->beats;
        td_job *job = worker->job;
        if (!job) continue;
        double patience = fmax(least_seconds, PATIENCE_FACTOR * worker->nanoseconds / TD_SECOND);
        int64_t cpu = td_read_clock(worker->clock);
        if (beats != worker->seen_beats) worker->cpu_at_beat = cpu;
        worker->motionless_checks = cpu == worker->cpu_at_check ? worker->motionless_checks + 1 : 0;
        worker->seen_beats = beats;
        worker->cpu_at_check = cpu;
        double stuck = fmax((double)(cpu - worker->cpu_at_beat) / TD_SECOND, worker->motionless_checks);
        if (stuck > patience && worker->beats == beats) return job;
    }
    return NULL;
}
