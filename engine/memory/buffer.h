/* Counted buffers from per-thread pools, all within the one budget of --max-memory. */
#pragma once

#include "base/error.h"
#include "engine/memory/budget.h"
#include "engine/memory/pool.h"

/* Dirty. NULL when the budget or the system refuses; td_memory_refusal then words the error. */
td_buffer *td_buffer_new(size_t bytes, td_need need);
td_status td_memory_refusal(size_t bytes, td_error *error);

/* The same for a request that holds `held` bytes already: waiting helps only if both fit an idle daemon. */
td_status td_memory_refusal_beside(size_t bytes, size_t held, td_error *error);

/* For bytes that have only been announced: nothing is charged until td_buffer_arrived reports them. With
 * `may_reuse` it may be a buffer that is `charged` in full already. */
td_buffer *td_buffer_announce(size_t bytes, bool may_reuse);
bool td_buffer_arrived(td_buffer *buffer, size_t bytes);

/* Makes room for `bytes`, keeping the first `used`, for the only holder. False leaves the buffer as it was.
 */
bool td_buffer_grow(td_buffer **buffer, size_t used, size_t bytes, td_need need);

static inline char *td_buffer_data(td_buffer *buffer) { return (char *)(buffer + 1); }
static inline td_buffer *td_buffer_of(const void *data) { return (td_buffer *)data - 1; }
static inline size_t td_buffer_capacity(const td_buffer *buffer) { return buffer->size - sizeof *buffer; }

static inline td_buffer *td_buffer_retain(td_buffer *buffer) {
    if (buffer) atomic_fetch_add_explicit(&buffer->references, 1, memory_order_relaxed);
    return buffer;
}

/* From any thread; NULL is allowed. */
void td_buffer_release(td_buffer *buffer);

/* Releases a list linked through `next`. */
void td_buffer_release_all(td_buffer *first);

/* For a cache of buffers that can be made again. The bytes that it counts here are `cached`, not `used`.
 * `release` is called before an allocation is refused: on that thread, with none of this folder's locks held.
 */
void td_memory_count_reclaimable(ptrdiff_t change);
void td_memory_set_reclaimer(void (*release)(size_t wanted));

/* `fragmented` is the gaps on pages that small buffers lie on. The first three together are within the limit.
 */
typedef struct {
    size_t used, cached, fragmented, limit;
} td_memory_usage;
td_memory_usage td_memory_now(void);

/* Whether so little is left that nobody should pile up anything. */
bool td_memory_is_tight(void);

/* Call once a second while there is idle memory: frees what has lain unused in the pools for a while. */
void td_pools_age(void);
bool td_pools_have_idle_memory(void);

/* Frees about that many idle bytes at once, large buffers first. */
void td_pools_trim(size_t bytes);
