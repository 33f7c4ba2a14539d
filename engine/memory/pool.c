#include "engine/memory/pool.h"

#include <pthread.h>

#include "engine/memory/budget.h"
#include "engine/memory/size_class.h"

enum { MAX_CACHED_PER_CLASS = 4096, IDLE_SECONDS = 10 };

struct td_pool {
    _Alignas(64) pthread_mutex_t lock;
    td_buffer *cached[TD_CLASS_COUNT]; /* newest first */
    uint16_t counts[TD_CLASS_COUNT];
    td_pool_counts lookups;
};

static td_pool pools[TD_MAX_WORKERS + 1] = {[0 ... TD_MAX_WORKERS] = {PTHREAD_MUTEX_INITIALIZER}};
static _Atomic int pool_count = 1;
static _Thread_local td_pool *own_pool = pools;
static _Atomic size_t cached_bytes;
static _Atomic uint64_t seconds;

void td_pool_adopt(int index) {
    own_pool = &pools[index];
    for (int count = pool_count;
         count <= index && !atomic_compare_exchange_weak(&pool_count, &count, index + 1);) {
    }
}

td_pool *td_pool_own(void) { return own_pool; }
size_t td_pools_bytes(void) { return cached_bytes; }

/* What a buffer has too much is lost to the budget, so it must be little of that. */
static bool suits(const td_buffer *buffer, size_t size) {
    return buffer->size == size || (buffer->size > size && buffer->size - size <= td_memory_limit() / 256);
}

static td_buffer *take_from(td_pool *pool, size_t size, bool is_last_try) {
    int class = td_size_class(size);
    pthread_mutex_lock(&pool->lock);
    td_buffer **link = &pool->cached[class];
    while (*link && !suits(*link, size)) link = &(*link)->next;
    td_buffer *buffer = *link;
    if (buffer) {
        *link = buffer->next;
        pool->counts[class]--;
        buffer->home = own_pool;
        pool->lookups.hits++;
        cached_bytes -= buffer->size;
    } else {
        pool->lookups.misses += is_last_try;
    }
    pthread_mutex_unlock(&pool->lock);
    return buffer;
}

/* Fresh pages cost far more than a look into the other pools. */
td_buffer *td_pool_take(size_t size) {
    td_buffer *buffer = take_from(own_pool, size, size <= TD_LARGEST_SLOT);
    for (int i = pool_count - 1; !buffer && size > TD_LARGEST_SLOT && i >= 0; i--)
        buffer = take_from(&pools[i], size, i == 0);
    return buffer;
}

bool td_pool_put(td_buffer *buffer) {
    td_pool *pool = buffer->home;
    int class = td_size_class(buffer->size);
    pthread_mutex_lock(&pool->lock);
    bool has_room = pool->counts[class] < MAX_CACHED_PER_CLASS;
    if (has_room) {
        buffer->idle_since = seconds;
        buffer->next = pool->cached[class];
        pool->cached[class] = buffer;
        pool->counts[class]++;
        cached_bytes += buffer->size;
    }
    pthread_mutex_unlock(&pool->lock);
    return has_room;
}

/* Only buffers that were cached before second `before`. */
static td_buffer *evict(uint64_t before, size_t wanted) {
    td_buffer *evicted = NULL;
    size_t bytes = 0;
    for (td_pool *pool = pools; pool < pools + pool_count && bytes < wanted; pool++) {
        pthread_mutex_lock(&pool->lock);
        for (int class = TD_CLASS_COUNT - 1; class >= 0 && bytes < wanted; class --) {
            td_buffer **link = &pool->cached[class];
            while (*link && (*link)->idle_since >= before) link = &(*link)->next;
            while (*link && bytes < wanted) {
                td_buffer *buffer = *link;
                *link = buffer->next;
                buffer->next = evicted;
                evicted = buffer;
                pool->counts[class]--;
                bytes += buffer->size;
            }
        }
        pthread_mutex_unlock(&pool->lock);
    }
    cached_bytes -= bytes;
    return evicted;
}

td_buffer *td_pools_evict(size_t wanted) { return evict(UINT64_MAX, wanted); }

td_buffer *td_pools_expire(void) {
    return ++seconds > IDLE_SECONDS ? evict(seconds - IDLE_SECONDS, SIZE_MAX) : NULL;
}

td_pool_counts td_pool_count(void) {
    td_pool_counts counts = {0};
    for (td_pool *pool = pools; pool < pools + pool_count; pool++) {
        pthread_mutex_lock(&pool->lock);
        counts.hits += pool->lookups.hits;
        counts.misses += pool->lookups.misses;
        pthread_mutex_unlock(&pool->lock);
    }
    return counts;
}
