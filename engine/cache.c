#include "engine/cache.h"

#include <pthread.h>

#include "base/hash.h"

enum { BUCKET_COUNT = 1 << 13 };

typedef struct {
    pthread_mutex_t lock;
    size_t bytes, budget;
    td_link recency; /* the least recently used first */
    td_cached *buckets[BUCKET_COUNT];
} lru_table;

static lru_table tables[TD_CACHE_COUNT];

void td_cached_release(td_cached *object) {
    if (--object->references > 0) return;
    if (object->finalize) object->finalize(object);
    td_arena_free(object->arena);
}

static uint64_t hash_of(const void *scope, td_text key) {
    return td_hash(key) + td_hash_number((uintptr_t)scope);
}

static td_cached **link_to(lru_table *table, const void *scope, td_text key, uint64_t hash) {
    td_cached **link = &table->buckets[hash % BUCKET_COUNT];
    while (*link && !((*link)->hash == hash && (*link)->scope == scope && td_text_equal((*link)->key, key)))
        link = &(*link)->next;
    return link;
}

/* Under the lock. Releasing an object may take the lock, so that waits for unlock_and_release. */
static void evict(lru_table *table, td_cached *object, td_cached **evicted) {
    *link_to(table, object->scope, object->key, object->hash) = object->next;
    td_list_remove(&object->recency);
    td_list_remove(&object->siblings);
    table->bytes -= object->bytes;
    td_memory_count_reclaimable(-(ptrdiff_t)object->bytes);
    object->next = *evicted;
    *evicted = object;
}

static void unlock_and_release(lru_table *table, td_cached *evicted) {
    pthread_mutex_unlock(&table->lock);
    for (td_cached *next; evicted; evicted = next) {
        next = evicted->next;
        td_cached_release(evicted);
    }
}

static void shrink_and_unlock(lru_table *table, size_t most_bytes) {
    td_cached *evicted = NULL;
    while (table->bytes > most_bytes)
        evict(table, TD_CONTAINER(table->recency.next, td_cached, recency), &evicted);
    unlock_and_release(table, evicted);
}

static void reclaim(size_t wanted) {
    for (lru_table *table = tables; table < tables + TD_CACHE_COUNT; table++) {
        pthread_mutex_lock(&table->lock);
        shrink_and_unlock(table, table->bytes > wanted ? table->bytes - wanted : 0);
    }
}

void td_caches_init(void) {
    for (lru_table *table = tables; table < tables + TD_CACHE_COUNT; table++) {
        pthread_mutex_init(&table->lock, NULL);
        td_list_init(&table->recency);
    }
    const int64_t limit = (int64_t)td_memory_limit();
    tables[TD_CACHE_GRAPHS].budget = (size_t)td_min(limit / 8, 256 << 20);
    tables[TD_CACHE_CALLS].budget = (size_t)td_min(limit / 64, 4 << 20);
    td_memory_set_reclaimer(reclaim);
}

void td_caches_empty(void) { reclaim(SIZE_MAX); }

td_cached *td_cache_find(td_cache cache, const void *scope, td_text key) {
    lru_table *table = &tables[cache];
    const uint64_t hash = hash_of(scope, key);
    pthread_mutex_lock(&table->lock);
    td_cached *object = *link_to(table, scope, key, hash);
    if (object) {
        td_cached_retain(object);
        td_list_remove(&object->recency);
        td_list_append(&table->recency, &object->recency);
    }
    pthread_mutex_unlock(&table->lock);
    return object;
}

void td_cache_insert(td_cache cache, td_cached *object, const void *scope, td_link *family) {
    lru_table *table = &tables[cache];
    if (object->arena->bytes > table->budget) return;
    object->scope = scope;
    object->hash = hash_of(scope, object->key);
    object->bytes = object->arena->bytes;
    object->next = NULL;
    td_list_init(&object->siblings);
    pthread_mutex_lock(&table->lock);
    td_cached **link = link_to(table, scope, object->key, object->hash);
    if (!*link) { /* else another thread was first */
        *link = object;
        td_cached_retain(object);
        td_list_append(&table->recency, &object->recency);
        if (family) td_list_append(family, &object->siblings);
        table->bytes += object->bytes;
        td_memory_count_reclaimable((ptrdiff_t)object->bytes);
    }
    shrink_and_unlock(table, table->budget);
}

void td_cache_forget(td_cache cache, td_link *family) {
    lru_table *table = &tables[cache];
    td_cached *evicted = NULL;
    pthread_mutex_lock(&table->lock);
    while (!td_list_is_empty(family)) evict(table, TD_CONTAINER(family->next, td_cached, siblings), &evicted);
    unlock_and_release(table, evicted);
}
