#include "engine/memory/buffer.h"

#include <pthread.h>
#include <sanitizer/asan_interface.h>

#include "base/checked.h"
#include "engine/memory/pages.h"

enum {
    SMALLEST_SIZE = 256,
    CLASSES_PER_DOUBLING = 4,
    CLASS_COUNT = 64 * CLASSES_PER_DOUBLING,
    MAX_CACHED_PER_CLASS = 4096,
    IDLE_SECONDS = 10,
    MAX_RESERVE = 8 << 20,
    COARSEST_STEP = 64 << 10, /* a multiple of every page size */
    HUGE_AFTER_BYTES = 256 << 10,
    BOOKKEEPING_BYTES = 128 << 10, /* the connection, frame and plan that even a lone request has */
};
#define SEIZED (UINT32_C(1) << 31)

struct td_pool {
    _Alignas(64) pthread_mutex_t lock;
    td_buffer *cached[CLASS_COUNT]; /* newest first */
    uint16_t counts[CLASS_COUNT];
    uint64_t hits;
};

static td_pool pools[TD_MAX_WORKERS + 1];
static _Atomic int pool_count = 1;
static _Thread_local td_pool *own_pool = pools;

static size_t ceilings[TD_NEED_REPLY + 1];
static _Atomic size_t charged_bytes, cached_bytes;
static _Atomic uint64_t seconds, misses;

void td_memory_init(size_t limit) {
    ceilings[TD_NEED_TENSOR] = limit - (size_t)td_min((int64_t)(limit / 32), MAX_RESERVE);
    ceilings[TD_NEED_REQUEST] = limit;
    ceilings[TD_NEED_REPLY] = SIZE_MAX;
    for (size_t i = 0; i < TD_COUNT_OF(pools); i++) pthread_mutex_init(&pools[i].lock, NULL);
}

size_t td_memory_limit(void) { return ceilings[TD_NEED_REQUEST]; }

void td_pool_adopt(int index) {
    own_pool = &pools[index];
    for (int count = pool_count;
         count <= index && !atomic_compare_exchange_weak(&pool_count, &count, index + 1);) {
    }
}

/* A class spans a quarter of a doubling. Small sizes are rounded up to the end of theirs; large ones only a
 * little, so that the budget holds about as many bytes of tensors as it says. */
static int top_bit(size_t size) { return 63 - __builtin_clzl(size - 1); }
static int class_of(size_t size) {
    return top_bit(size) * CLASSES_PER_DOUBLING + (int)((size - 1) >> (top_bit(size) - 2) & 3);
}

static size_t size_for(size_t bytes) {
    size_t size = td_size_add(bytes, sizeof(td_buffer));
    if (size <= SMALLEST_SIZE) return SMALLEST_SIZE;
    return td_size_align(size, size > TD_MAPPED_BYTES ? COARSEST_STEP : (size_t)1 << (top_bit(size) - 2));
}

static void destroy(td_buffer *buffer) {
    charged_bytes -= buffer->charged;
    ASAN_UNPOISON_MEMORY_REGION(buffer, buffer->size);
    td_pages_free(buffer);
}

static td_buffer *take_from(td_pool *pool, size_t size) {
    int class = class_of(size);
    pthread_mutex_lock(&pool->lock);
    td_buffer **link = &pool->cached[class];
    while (*link && (*link)->size < size) link = &(*link)->next;
    td_buffer *buffer = *link;
    if (buffer) {
        *link = buffer->next;
        pool->counts[class]--;
        pool->hits++;
        cached_bytes -= buffer->size;
    }
    pthread_mutex_unlock(&pool->lock);
    return buffer;
}

/* Fresh pages cost far more than a look into the other pools. */
static td_buffer *take_cached(size_t size) {
    td_buffer *buffer = take_from(own_pool, size);
    for (int i = 0; !buffer && size > TD_MAPPED_BYTES && i < pool_count; i++)
        if (&pools[i] != own_pool) buffer = take_from(&pools[i], size);
    return buffer;
}

/* Frees buffers that were cached before second `before`, large ones first, until `wanted` bytes are free. */
static size_t trim(td_pool *pool, uint64_t before, size_t wanted) {
    td_buffer *doomed = NULL;
    size_t freed = 0;
    pthread_mutex_lock(&pool->lock);
    for (int class = CLASS_COUNT - 1; class >= 0 && freed < wanted; class --) {
        td_buffer **link = &pool->cached[class];
        while (*link && (*link)->idle_since >= before) link = &(*link)->next;
        while (*link && freed < wanted) {
            td_buffer *buffer = *link;
            *link = buffer->next;
            buffer->next = doomed;
            doomed = buffer;
            pool->counts[class]--;
            freed += buffer->size;
        }
    }
    pthread_mutex_unlock(&pool->lock);
    for (td_buffer *next; doomed; doomed = next) {
        next = doomed->next;
        cached_bytes -= doomed->size;
        destroy(doomed);
    }
    return freed;
}

static size_t trim_pools(uint64_t before, size_t wanted) {
    size_t freed = 0;
    for (int i = 0; i < pool_count && freed < wanted; i++) freed += trim(&pools[i], before, wanted - freed);
    return freed;
}

void td_pools_age(void) {
    if (++seconds > IDLE_SECONDS) trim_pools(seconds - IDLE_SECONDS, SIZE_MAX);
}

void td_pools_empty(void) { trim_pools(UINT64_MAX, SIZE_MAX); }

static bool charge(size_t bytes, td_need need) {
    size_t ceiling = ceilings[need];
    if (bytes > ceiling) return false;
    for (;;) {
        size_t charged = charged_bytes;
        if (charged <= ceiling - bytes) {
            if (atomic_compare_exchange_weak(&charged_bytes, &charged, charged + bytes)) return true;
        } else {
            size_t lacking = charged - (ceiling - bytes);
            bool helped = lacking <= cached_bytes && trim_pools(UINT64_MAX, lacking) > 0;
            if (!helped && charged_bytes >= charged) return false;
        }
    }
}

static td_buffer *hand_out(td_buffer *buffer, size_t bytes) {
    atomic_store_explicit(&buffer->references, 1, memory_order_relaxed);
    buffer->home = own_pool;
    buffer->next = buffer->previous = NULL;
    ASAN_POISON_MEMORY_REGION(td_buffer_data(buffer), td_buffer_capacity(buffer));
    ASAN_UNPOISON_MEMORY_REGION(td_buffer_data(buffer), bytes);
    return buffer;
}

td_buffer *td_buffer_new(size_t bytes, td_need need) {
    size_t size = size_for(bytes);
    td_buffer *buffer = take_cached(size);
    if (buffer) return hand_out(buffer, bytes);
    if (!charge(size, need)) return NULL;
    misses++;
    if (!(buffer = td_pages_allocate(size, true))) {
        charged_bytes -= size;
        return NULL;
    }
    buffer->charged = size;
    return hand_out(buffer, bytes);
}

td_status td_memory_refusal(size_t bytes, td_error *error) {
    return td_memory_refusal_beside(bytes, 0, error);
}

td_status td_memory_refusal_beside(size_t bytes, size_t held, td_error *error) {
    td_memory_usage memory = td_memory_now();
    size_t ceiling = ceilings[TD_NEED_TENSOR];
    if (td_size_add(td_size_add(size_for(bytes), held), BOOKKEEPING_BYTES) > ceiling)
        return td_fail(error, TD_LIMIT_EXCEEDED,
                       "%zu bytes are needed at once; the limit is %zu (--max-memory), less a reserve of %zu",
                       td_size_add(bytes, held), memory.limit, memory.limit - ceiling);
    return td_fail(error, TD_OVERLOADED, "no memory for %zu more bytes: %zu of %zu are in use (--max-memory)",
                   bytes, memory.used, memory.limit);
}

td_buffer *td_buffer_announce(size_t bytes, bool may_reuse) {
    size_t size = size_for(bytes);
    if (size > ceilings[TD_NEED_TENSOR]) return NULL;
    td_buffer *buffer = may_reuse ? take_cached(size) : NULL;
    if (!buffer) {
        misses++;
        buffer = td_pages_allocate(size, false);
    }
    return buffer ? hand_out(buffer, bytes) : NULL;
}

bool td_buffer_arrived(td_buffer *buffer, size_t bytes) {
    /* The first byte on a huge page takes all of it, so a client has to earn those. */
    if (bytes >= HUGE_AFTER_BYTES) td_pages_make_huge(buffer);
    size_t touched = size_for(bytes);
    if (buffer->is_huge) touched = td_size_align(touched, TD_HUGE_PAGE_BYTES);
    if (touched > buffer->size) touched = buffer->size;
    if (touched <= buffer->charged) return true;
    if (!charge(touched - buffer->charged, TD_NEED_TENSOR)) return false;
    buffer->charged = touched;
    return true;
}

bool td_buffer_grow(td_buffer **buffer, size_t used, size_t bytes, td_need need) {
    td_buffer *old = *buffer, *grown;
    if (!old || bytes > td_buffer_capacity(old)) bytes = td_size_add(bytes, bytes / 4);
    if (old && bytes <= td_buffer_capacity(old)) {
        grown = old;
    } else if (old && old->is_mapped) {
        size_t size = size_for(bytes), more = size - old->size;
        if (!charge(more, need)) return false;
        ASAN_UNPOISON_MEMORY_REGION(old, old->size);
        if (!(grown = td_pages_extend(old, size))) {
            charged_bytes -= more;
            return false;
        }
        grown->charged = size;
    } else {
        if (!(grown = td_buffer_new(bytes, need))) return false;
        if (old) memcpy(td_buffer_data(grown), td_buffer_data(old), used);
        td_buffer_release(old);
    }
    ASAN_UNPOISON_MEMORY_REGION(td_buffer_data(grown), bytes);
    *buffer = grown;
    return true;
}

static bool cache(td_buffer *buffer) {
    /* What is cached goes to any taker, so caching inside the reserve would give the reserve away. */
    if (buffer->charged < buffer->size || charged_bytes > ceilings[TD_NEED_TENSOR]) return false;
    td_pool *pool = buffer->home;
    int class = class_of(buffer->size);
    ASAN_POISON_MEMORY_REGION(td_buffer_data(buffer), td_buffer_capacity(buffer));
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

void td_buffer_release(td_buffer *buffer) {
    if (!buffer) return;
    if (buffer->references != 1 && atomic_fetch_sub(&buffer->references, 1) != 1) return;
    if (!cache(buffer)) destroy(buffer);
}

void td_buffer_release_all(td_buffer *first) {
    for (td_buffer *next; first; first = next) {
        next = first->next;
        td_buffer_release(first);
    }
}

bool td_buffer_seize(td_buffer *buffer, uint32_t holders) {
    return atomic_compare_exchange_strong(&buffer->references, &holders, holders | SEIZED);
}

void td_buffer_let_go(td_buffer *buffer) { buffer->references &= ~SEIZED; }

bool td_buffer_try_retain(td_buffer *buffer) {
    for (uint32_t references = buffer->references; !(references & SEIZED);)
        if (atomic_compare_exchange_weak(&buffer->references, &references, references + 1)) return true;
    return false;
}

td_memory_usage td_memory_now(void) {
    size_t cached = cached_bytes, charged = charged_bytes;
    return (td_memory_usage){charged > cached ? charged - cached : 0, cached, ceilings[TD_NEED_REQUEST]};
}

bool td_memory_is_tight(void) { return td_memory_now().used > ceilings[TD_NEED_TENSOR] / 8 * 7; }

td_pool_counts td_pool_count(void) {
    td_pool_counts counts = {0, misses};
    for (int i = 0; i < pool_count; i++) {
        pthread_mutex_lock(&pools[i].lock);
        counts.hits += pools[i].hits;
        pthread_mutex_unlock(&pools[i].lock);
    }
    return counts;
}
