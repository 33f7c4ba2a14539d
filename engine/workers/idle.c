#include "engine/workers/idle.h"

#include <pthread.h>
#include <sched.h>

#include "base/checked.h"
#include "engine/memory/buffer.h"
#include "engine/workers/futex.h"

static _Alignas(64) _Atomic int spinning;
static _Atomic int sleeping;
static _Atomic uint32_t wake_count;

static struct {
    _Alignas(64) _Atomic int cpu; /* 1 + the one where it waits, or 0 while it works */
    _Atomic pthread_t thread;
} waiters[TD_MAX_WORKERS];

/* A worker is counted before its last look for work, and a waker makes work before it counts. So one of the
 * two sees the other. */
void td_idle_wait(int worker, bool (*has_work)(void)) {
    waiters[worker].thread = pthread_self();
    spinning++;
    for (int64_t until = td_now() + TD_SPIN_TIME; !has_work() && td_now() < until; sched_yield())
        waiters[worker].cpu = sched_getcpu() + 1;
    spinning--;
    if (!has_work()) {
        sleeping++;
        uint32_t seen = wake_count;
        if (!has_work()) td_futex_wait(&wake_count, seen);
        sleeping--;
    }
    waiters[worker].cpu = 0;
}

void td_idle_wake(int64_t wanted) {
    int64_t lacking = wanted - spinning;
    if (lacking <= 0 || sleeping == 0) return;
    wake_count++;
    td_futex_wake(&wake_count, (int)td_min(lacking, TD_MAX_WORKERS));
}

int td_idle_count(void) { return spinning + sleeping; }

/* Linux leaves a thread that has just run where it is, for milliseconds, even beside an idle CPU. Narrowing
 * its affinity moves it at once. The mask is the main thread's, which follows taskset and cpusets. */
static void move_off_cpu(pthread_t thread, int cpu, int wanted_cpus) {
    cpu_set_t allowed, others;
    if (sched_getaffinity(getpid(), sizeof allowed, &allowed) < 0 || CPU_COUNT(&allowed) < wanted_cpus)
        return;
    others = allowed;
    CPU_CLR(cpu, &others);
    if (pthread_setaffinity_np(thread, sizeof others, &others) == 0)
        pthread_setaffinity_np(thread, sizeof allowed, &allowed);
}

void td_idle_clear_cpu(int workers) {
    const int cpu = sched_getcpu();
    for (int i = 0; i < workers && cpu >= 0; i++)
        if (waiters[i].cpu == cpu + 1 && atomic_exchange(&waiters[i].cpu, 0))
            move_off_cpu(waiters[i].thread, cpu, workers);
}
