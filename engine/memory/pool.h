/* Each thread's idle buffers, kept because first touching fresh memory costs more than most kernels. */
#pragma once

#include "engine/memory/header.h"

enum { TD_MAX_WORKERS = 64 }; /* OpenBLAS leaks buffers past twice as many callers */

/* Gives the calling thread its own pool: 0 is the loop's, which threads share until they call this. */
void td_pool_adopt(int index);

/* A buffer of `size` or a little more, whose home is now the caller's pool; or NULL. */
td_buffer *td_pool_take(size_t size);

/* The calling thread's. */
td_pool *td_pool_own(void);

/* Into the buffer's `home`; false if that is full. */
bool td_pool_put(td_buffer *buffer);

size_t td_pools_bytes(void);

/* These give a list of buffers that have left the pools: about `wanted` bytes, large buffers first; and, when
 * called once a second, those that have been idle for long. */
td_buffer *td_pools_evict(size_t wanted);
td_buffer *td_pools_expire(void);

typedef struct {
    uint64_t hits, misses;
} td_pool_counts;
td_pool_counts td_pool_count(void);
