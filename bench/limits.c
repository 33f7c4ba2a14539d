/* What the machine can do at best, in seconds:
 *
 *   limits THREADS flops COUNT                    so many float32 operations, as multiply-adds in registers
 *   limits THREADS stream BYTES INPUTS OUTPUTS    one pass over so many buffers of that size (OUTPUTS is 0 or
 * 1), with ordinary or with non-temporal stores */
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "yardstick.h"

#ifdef __AVX512F__
#define VECTOR_BYTES 64
#elif defined __AVX__
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif
typedef float probe_vector __attribute__((vector_size(VECTOR_BYTES)));

enum { MOST_THREADS = 256, TRIES = 24, CHAINS = 12, STEPS = 1 << 19, UNROLL = 8 };

static long threads, inputs, outputs;
static size_t vectors; /* per buffer and thread */
static probe_vector *buffers;
static volatile float seed = 0.5F, sink;

static void multiply_add(long thread, int try) {
    (void)thread, (void)try;
    probe_vector sums[CHAINS], factor = (probe_vector){0} + seed;
    for (int i = 0; i < CHAINS; i++) sums[i] = factor + (float)i;
    for (int step = 0; step < STEPS; step++)
        for (int i = 0; i < CHAINS; i++) sums[i] = sums[i] * factor + factor;
    for (int i = 0; i < CHAINS; i++) sink = sums[i][0] + sums[i][VECTOR_BYTES / sizeof(float) - 1];
}

static inline void store_past_cache(probe_vector *to, probe_vector value) {
#ifdef __AVX__
    __asm__("vmovntps %1, %0" : "=m"(*to) : "v"(value));
#else
    *to = value;
#endif
}

static void stream(long thread, int try) {
    probe_vector *from = buffers + (size_t)(thread * (inputs + outputs)) * vectors,
                 *to = from + (size_t)inputs * vectors;
    probe_vector totals[UNROLL] = {0};
    size_t length = vectors, end = (size_t)inputs * length;
    bool writes = outputs > 0;
    for (size_t at = 0; at < length; at += UNROLL) {
        probe_vector sums[UNROLL];
        for (int i = 0; i < UNROLL; i++) sums[i] = from[at + i];
        for (size_t other = at + length; other < end; other += length)
            for (int i = 0; i < UNROLL; i++) sums[i] += from[other + i];
        for (int i = 0; i < UNROLL; i++) {
            if (!writes)
                totals[i] += sums[i];
            else if (try < TRIES / 2)
                to[at + i] = sums[i];
            else
                store_past_cache(to + at + i, sums[i]);
        }
    }
    for (int i = 0; i < UNROLL; i++) sink = totals[i][0] + totals[i][VECTOR_BYTES / sizeof(float) - 1];
}

static void (*work)(long thread, int try);
static atomic_long arrivals, next_thread;
static double best = 1e9;

/* It spins, because waking a sleeper would take as long as the smaller passes. */
static void meet(long meeting) {
    arrivals++;
    while (arrivals < meeting * threads) sched_yield();
}

static void *run(void *unused) {
    long thread = next_thread++;
    for (int try = 0; try < TRIES; try++) {
        meet(2L * try + 1);
        double start = now();
        work(thread, try);
        meet(2L * try + 2);
        double taken = now() - start;
        if (thread == 0 && taken < best) best = taken;
    }
    return unused;
}

int main(int argc, char **argv) {
    bool flops = argc == 4 && strcmp(argv[2], "flops") == 0;
    if (!flops && (argc != 6 || strcmp(argv[2], "stream") != 0))
        return fputs("usage: limits THREADS flops COUNT | limits THREADS stream BYTES INPUTS OUTPUTS\n",
                     stderr),
               2;
    threads = strtol(argv[1], NULL, 10);
    if (threads < 1 || threads > MOST_THREADS) return fputs("limits: THREADS is 1 to 256\n", stderr), 2;
    double wanted = strtod(argv[3], NULL) / (double)threads, done;
    if (flops) {
        work = multiply_add;
        done = 2.0 * STEPS * CHAINS * VECTOR_BYTES / sizeof(float);
    } else {
        work = stream;
        inputs = strtol(argv[4], NULL, 10);
        outputs = strtol(argv[5], NULL, 10);
        vectors = ((size_t)wanted / sizeof(probe_vector) / UNROLL | 1) * UNROLL;
        size_t bytes = (size_t)(threads * (inputs + outputs)) * vectors * sizeof(probe_vector);
        buffers = memset(big_buffer(bytes), 0x3c, bytes);
        done = (double)(vectors * sizeof(probe_vector));
    }
    pthread_t ids[MOST_THREADS];
    long count = threads;
    for (long i = 0; i < count; i++) require(pthread_create(&ids[i], NULL, run, NULL) == 0, "pthread_create");
    for (long i = 0; i < count; i++) pthread_join(ids[i], NULL);
    printf("%.9f\n", best * wanted / done);
    return 0;
}
