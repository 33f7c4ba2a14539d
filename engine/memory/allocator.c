#include "engine/memory/allocator.h"

#ifdef TD_WITH_JEMALLOC
#include <jemalloc/jemalloc.h>
#include <stdint.h>

/* The pools keep what is worth keeping, so what reaches jemalloc should go back soon. */
__attribute__((visibility("default"))) const char *malloc_conf =
    "narenas:2,dirty_decay_ms:1000,muzzy_decay_ms:0,max_background_threads:1";

void td_allocator_start(void) { mallctl("background_thread", NULL, NULL, &(bool){true}, sizeof(bool)); }

size_t td_allocator_bytes(void) {
    size_t bytes = 0;
    mallctl("epoch", NULL, NULL, &(uint64_t){1}, sizeof(uint64_t));
    mallctl("stats.allocated", &bytes, &(size_t){sizeof bytes}, NULL, 0);
    return bytes;
}
#else
#include <malloc.h>

/* Each further arena would map 64 MiB, which counts under a limit on address space. */
void td_allocator_start(void) { mallopt(M_ARENA_MAX, 1); }

size_t td_allocator_bytes(void) { return 0; }
#endif
