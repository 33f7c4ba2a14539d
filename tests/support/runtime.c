#include "tests/support/runtime.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 8 };

typedef struct loan {
    struct loan *next;
    void *memory;
    size_t bytes;
} loan;

typedef struct {
    td_runtime base;
    int threads;
    loan *loans;
    size_t lent, peak;
} test_runtime;

static void *borrow(td_runtime *base, size_t bytes) {
    test_runtime *runtime = (test_runtime *)base;
    loan *entry = malloc(sizeof *entry);
    if (!entry || posix_memalign(&entry->memory, 64, bytes ? bytes : 1)) abort();
    memset(entry->memory, 0xff, bytes); /* NaN in every float dtype */
    entry->bytes = bytes;
    entry->next = runtime->loans;
    runtime->loans = entry;
    runtime->lent += bytes;
    if (runtime->lent > runtime->peak) runtime->peak = runtime->lent;
    return entry->memory;
}

static void give_back(td_runtime *base, void *memory) {
    test_runtime *runtime = (test_runtime *)base;
    loan **link = &runtime->loans;
    while (*link && (*link)->memory != memory) link = &(*link)->next;
    loan *entry = *link;
    if (!entry) abort();
    *link = entry->next;
    runtime->lent -= entry->bytes;
    free(entry->memory);
    free(entry);
}

typedef struct {
    _Atomic int64_t *remaining;
    td_tile_fn *fn;
    const void *context;
    void *scratch;
} tile_thread;

static void *take_tiles(void *argument) {
    const tile_thread *self = argument;
    for (int64_t tile; (tile = --*self->remaining) >= 0;) self->fn(self->context, tile, self->scratch);
    return NULL;
}

static void for_tiles(td_runtime *base, int64_t tiles, size_t scratch_bytes, td_tile_fn *fn,
                      const void *context) {
    int count = tiles > 1 ? ((test_runtime *)base)->threads : 1;
    _Atomic int64_t remaining = tiles;
    tile_thread lanes[MAX_THREADS];
    pthread_t ids[MAX_THREADS];
    lanes[0] =
        (tile_thread){&remaining, fn, context, td_fresh_scratch(borrow(base, scratch_bytes), scratch_bytes)};
    for (int i = 1; i < count; i++) {
        lanes[i] = (tile_thread){&remaining, fn, context,
                                 td_fresh_scratch(borrow(base, scratch_bytes), scratch_bytes)};
        if (pthread_create(&ids[i], NULL, take_tiles, &lanes[i])) abort();
    }
    take_tiles(&lanes[0]);
    for (int i = 1; i < count; i++) {
        pthread_join(ids[i], NULL);
        give_back(base, lanes[i].scratch);
    }
    give_back(base, lanes[0].scratch);
}

td_runtime *test_runtime_new(int threads) {
    test_runtime *runtime = malloc(sizeof *runtime);
    if (!runtime || threads > MAX_THREADS) abort();
    *runtime = (test_runtime){{borrow, give_back, for_tiles}, threads};
    return &runtime->base;
}

void test_runtime_free(td_runtime *runtime) {
    test_runtime *self = (test_runtime *)runtime;
    while (self->loans) give_back(runtime, self->loans->memory);
    free(self);
}

size_t test_runtime_peak(const td_runtime *runtime) { return ((const test_runtime *)runtime)->peak; }
