#include "engine/workers/placement.h"

#include <sched.h>
#include <unistd.h>

/* Linux leaves a thread that has just run where it is, for milliseconds, even beside an idle CPU. Narrowing
 * its affinity moves it at once. The mask is the main thread's, which follows taskset and cpusets. */
void td_move_off_cpu(pthread_t thread, int cpu, int wanted_cpus) {
    cpu_set_t allowed, others;
    if (sched_getaffinity(getpid(), sizeof allowed, &allowed) < 0 || CPU_COUNT(&allowed) < wanted_cpus)
        return;
    others = allowed;
    CPU_CLR(cpu, &others);
    if (pthread_setaffinity_np(thread, sizeof others, &others) == 0)
        pthread_setaffinity_np(thread, sizeof allowed, &allowed);
}
