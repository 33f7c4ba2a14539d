/* Keeps an idle worker from waiting for the very CPU whose thread it should help. */
#pragma once

#include <pthread.h>

/* Moves a runnable thread to any other CPU of the process, without binding it there. It does nothing if the
 * process has fewer CPUs than `wanted_cpus`, or if the system refuses. */
void td_move_off_cpu(pthread_t thread, int cpu, int wanted_cpus);
