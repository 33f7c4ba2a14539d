/* Counted objects that are costly to make again, kept within a byte budget. The least recently used go first,
 * and all of them go when a request needs the room. From any thread. */
#pragma once

#include "base/list.h"
#include "engine/memory/arena.h"

/* The head of such an object, whether or not it is in a cache. */
typedef struct td_cached {
    _Atomic int references;
    td_arena *arena;                          /* where the object lives */
    void (*finalize)(struct td_cached *self); /* optional: before the arena is freed */

    td_text key; /* in the arena */

    /* The cache's part. */
    const void *scope;
    uint64_t hash;
    size_t bytes;
    struct td_cached *next;
    td_link recency, siblings;
} td_cached;

/* Single calls have a cache of their own, so that a stream of ever new shapes cannot evict a model's plans.
 */
typedef enum { TD_CACHE_GRAPHS, TD_CACHE_CALLS, TD_CACHE_COUNT, TD_NO_CACHE } td_cache;

/* Once, after td_memory_init. */
void td_caches_init(void);
void td_caches_empty(void);

/* Gives a reference, or NULL. A key means something only within its scope, which is any address. */
td_cached *td_cache_find(td_cache cache, const void *scope, td_text key);

/* Under the object's key. `family` is NULL, or a list for td_cache_forget. */
void td_cache_insert(td_cache cache, td_cached *object, const void *scope, td_link *family);
void td_cache_forget(td_cache cache, td_link *family);

static inline void td_cached_retain(td_cached *object) {
    atomic_fetch_add_explicit(&object->references, 1, memory_order_relaxed);
}
void td_cached_release(td_cached *object);
