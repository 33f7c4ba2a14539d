/* Ops that misbehave on purpose, to show that the daemon survives it. */
#include <cblas.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "engine/ops/op.h"

enum { SEGV, BUS, FPE, ILL, ABORT, STACK, EXIT, HANG };
static const char *const kinds[] = {"segv", "bus", "fpe", "ill", "abort", "stack", "exit", "hang", NULL};

enum { ON_WORKER, ON_HELPER, IN_BLAS, ON_LOOP };
static const char *const places[] = {"worker", "helper", "blas", "loop", NULL};

typedef struct {
    int kind, where;
} fault_config;

static const td_key fault_keys[] = {
    {"kind", TD_KEY_CHOICE, offsetof(fault_config, kind), .choices = kinds,
     .doc = "How to fail. `exit` ends the server process, and `hang` never returns."},
    {"where", TD_KEY_CHOICE, offsetof(fault_config, where), .choices = places,
     .doc =
         "On the request's worker, on another worker that joins it, inside a BLAS call (always a segv), or "
         "on the event loop."},
    {0},
};

/* A page that cannot be read, and one of a file that has no bytes. */
static char *forbidden_page, *missing_page;

static void map_pages(void) {
    int file = memfd_create("tensord-debug", MFD_CLOEXEC);
    forbidden_page = mmap(NULL, 1 << 16, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    missing_page = mmap(NULL, 1, PROT_READ, MAP_SHARED, file, 0);
    close(file);
}

/* A sanitizer would report these before the signal that they are meant to raise. */
#define UNSANITIZED __attribute__((noinline, no_sanitize("address", "undefined", "thread")))

static volatile bool bottomless = true;
UNSANITIZED static int overflow_the_stack(const volatile char *outer) {
    volatile char frame[1024] = {outer[0]};
    return bottomless ? overflow_the_stack(frame) + frame[1] : 0;
}

UNSANITIZED static int misbehave(int kind) {
    static volatile int zero, seven = 7;
    switch (kind) {
    case SEGV: return *(volatile char *)forbidden_page;
    case BUS: return *(volatile char *)missing_page;
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): that is the point
    case FPE: zero = seven / zero; return raise(SIGFPE); /* dividing by zero does not trap on arm64 */
    case ILL:
#ifdef __x86_64__
        __builtin_trap();
#else
        return raise(SIGILL);
#endif
    case ABORT: abort();
    case STACK: return overflow_the_stack("");
    case EXIT: _exit(EXIT_FAILURE);
    default:
        for (;;) pause();
    }
}

static void fault_in_blas(void) {
    enum { SIDE = 120 };
    static float sink[SIDE * SIDE];
    const float *source = (const float *)forbidden_page;
    td_blas_enter();
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, SIDE, SIDE, SIDE, 1, source, SIDE, source, SIDE, 1,
                sink, SIDE);
    td_blas_leave();
}

static void nap(int64_t nanoseconds) { nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL); }

typedef struct {
    int kind;
    pthread_t owner;
} ambush;

static void fault_if_helping(const void *context, int64_t tile, void *scratch) {
    (void)tile, (void)scratch;
    const ambush *plot = context;
    if (!pthread_equal(pthread_self(), plot->owner)) misbehave(plot->kind);
    nap(TD_MILLISECOND);
}

static td_status scalar_output(td_call *call) {
    td_set_shape(&call->outputs[0], TD_BOOL, 0, NULL);
    return TD_OK;
}

static td_status fault_configure(td_call *call) {
    const fault_config *config = call->config;
    if (config->kind == HANG && config->where == ON_LOOP)
        return td_fail(call->error, TD_INVALID_CONFIG, "only a worker can be made to hang");
    return TD_OK;
}

static td_status fault_plan(td_call *call) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, map_pages);
    call->nanoseconds = ((const fault_config *)call->config)->where == ON_LOOP ? 1 : TD_MILLISECOND;
    return TD_OK;
}

static td_status fault_run(const td_call *call) {
    const fault_config *config = call->config;
    if (config->where == ON_HELPER)
        td_for_tiles(call->runtime, 2000, 0, fault_if_helping, &(ambush){config->kind, pthread_self()});
    else if (config->where == IN_BLAS)
        fault_in_blas();
    else
        misbehave(config->kind);
    *call->outputs[0].data = false;
    return TD_OK;
}

typedef struct {
    int64_t ms;
} sleep_config;

static const td_key sleep_keys[] = {
    {"ms", TD_KEY_COUNT, offsetof(sleep_config, ms), TD_REQUIRED, .doc = "How long, in milliseconds."},
    {0},
};

static td_status sleep_plan(td_call *call) {
    call->nanoseconds = 50 * TD_MICROSECOND; /* enough for a worker, too little to wake a second one */
    return TD_OK;
}

static void nap_tile(const void *context, int64_t tile, void *scratch) {
    (void)context, (void)tile, (void)scratch;
    nap(TD_MILLISECOND);
}

/* One tile at a time: nobody joins, and a cancel is noticed in between. */
static td_status sleep_run(const td_call *call) {
    int64_t ms = ((const sleep_config *)call->config)->ms, start = td_now();
    while ((td_now() - start) / TD_MILLISECOND < ms) td_for_tiles(call->runtime, 1, 0, nap_tile, NULL);
    *call->outputs[0].data = true;
    return TD_OK;
}

static const td_op ops[] = {
    {.name = "debug_fault",
     .doc = "Crashes on purpose. Gives false only if no other worker came to help.",
     .outputs = TD_GIVES("faulted"),
     .keys = fault_keys,
     .config_size = sizeof(fault_config),
     .configure = fault_configure,
     .infer = scalar_output,
     .plan = fault_plan,
     .run = fault_run,
     .debug = true},
    {.name = "debug_sleep",
     .doc = "Holds one worker, and gives true. It can be cancelled.",
     .outputs = TD_GIVES("slept"),
     .keys = sleep_keys,
     .config_size = sizeof(sleep_config),
     .infer = scalar_output,
     .plan = sleep_plan,
     .run = sleep_run,
     .debug = true},
    {0},
};

const td_op *const td_debug_family[] = {ops, NULL};
