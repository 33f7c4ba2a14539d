/* The fault guard: turns a crash inside a kernel into a return value. */
#pragma once

#include "engine/memory/shm.h"

/* Once per process. */
void td_guard_install(void);

/* Once per thread that runs kernels: the handler needs a stack of its own to survive an overflow. */
bool td_guard_enter_thread(void);
void td_guard_leave_thread(void);

/* The shared memory that guarded code may touch; a SIGBUS in there is patched, and the code goes on. */
typedef struct {
    td_shm_file **items;
    int count;
} td_shm_set;

enum { TD_GUARD_RETURNED = 0, TD_GUARD_LEFT = -1 };

/* Returns one of the two above, or the signal that `fn` raised. Guards nest. */
int td_guarded(void (*fn)(void *), void *argument, td_shm_set shared);

/* Abandons the innermost guarded call. */
_Noreturn void td_guard_leave(void);

/* How many faults have struck inside BLAS or LAPACK; each has leaked one of its buffers. */
int td_guard_blas_faults(void);

const char *td_signal_name(int signal);
