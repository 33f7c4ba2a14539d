#include "engine/workers/guard.h"

#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

#include "base/checked.h"
#include "kernels/runtime.h"

enum { SIGNAL_STACK_BYTES = 256 << 10 };

typedef struct guard {
    sigjmp_buf landing;
    td_shm_set shared;
    struct guard *outer;
} guard;

static const struct {
    int number;
    const char *name;
} signals[] = {{SIGSEGV, "SIGSEGV"}, {SIGBUS, "SIGBUS"},   {SIGFPE, "SIGFPE"},
               {SIGILL, "SIGILL"},   {SIGABRT, "SIGABRT"}, {SIGTRAP, "SIGTRAP"}};

static _Thread_local guard *volatile innermost;
static _Thread_local stack_t own_stack, earlier_stack;
static struct sigaction earlier_actions[NSIG];
static _Atomic int blas_faults;

static void on_fault(int signal, siginfo_t *info, void *context) {
    (void)context;
    guard *current = innermost;
    if (!current) { /* outside a kernel nothing can be trusted: die, and let the supervisor start afresh */
        sigaction(signal, &earlier_actions[signal], NULL);
        if (info->si_code <= 0 || signal == SIGTRAP) raise(signal); /* a real fault repeats by itself */
        return;
    }
    for (int i = 0; signal == SIGBUS && i < current->shared.count; i++)
        if (td_shm_patch(current->shared.items[i], info->si_addr)) return;
    if (td_inside_blas) blas_faults++;
    td_blas_leave();
    siglongjmp(current->landing, signal);
}

/* With SA_NODEFER the handler blocks nothing, so a guard need not spend a system call on saving the mask.
 * ThreadSanitizer puts its own handler in front, which blocks everything. */
#ifdef __SANITIZE_THREAD__
enum { SAVES_MASK = true };
#else
enum { SAVES_MASK = false };
#endif

void td_guard_install(void) {
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    for (size_t i = 0; i < TD_COUNT_OF(signals); i++)
        sigaction(signals[i].number, &action, &earlier_actions[signals[i].number]);
}

bool td_guard_enter_thread(void) {
    own_stack = (stack_t){.ss_sp = malloc(SIGNAL_STACK_BYTES), .ss_size = SIGNAL_STACK_BYTES};
    return own_stack.ss_sp && sigaltstack(&own_stack, &earlier_stack) == 0;
}

void td_guard_leave_thread(void) {
    sigaltstack(&earlier_stack, NULL);
    free(own_stack.ss_sp);
}

int td_guarded(void (*fn)(void *), void *argument, td_shm_set shared) {
    guard self;
    self.shared = shared;
    self.outer = innermost;
    int outcome = sigsetjmp(self.landing, SAVES_MASK);
    if (outcome == TD_GUARD_RETURNED) {
        innermost = &self;
        fn(argument);
    }
    innermost = self.outer;
    return outcome;
}

void td_guard_leave(void) { siglongjmp(innermost->landing, TD_GUARD_LEFT); }

int td_guard_blas_faults(void) { return blas_faults; }

const char *td_signal_name(int signal) {
    for (size_t i = 0; i < TD_COUNT_OF(signals); i++)
        if (signals[i].number == signal) return signals[i].name;
    return "a signal";
}
