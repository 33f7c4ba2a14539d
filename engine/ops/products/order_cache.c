#include "engine/ops/products/order_cache.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ENTRIES = 64, MOST_BYTES = 8 << 20 };
enum { STARTS, LABELS, EXTENTS, JOINS, SECTIONS };

/* The network's arrays and then the joins, end to end. */
typedef struct {
    size_t sizes[SECTIONS], total;
    char bytes[];
} cached_order;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static cached_order *entries[MOST_ENTRIES]; /* the most recently used first */
static size_t entry_count, bytes_held;

static void measure(const td_network *network, const void *sections[SECTIONS], size_t sizes[SECTIONS]) {
    const size_t operands = (size_t)network->operand_count;
    sections[STARTS] = network->starts, sizes[STARTS] = (operands + 2) * sizeof *network->starts;
    sections[LABELS] = network->labels,
    sizes[LABELS] = (size_t)network->starts[operands + 1] * sizeof *network->labels;
    sections[EXTENTS] = network->extents,
    sizes[EXTENTS] = (size_t)network->label_count * sizeof *network->extents;
    sizes[JOINS] = (operands - 1) * sizeof(td_join);
}

static void put_first(cached_order *item, size_t old_place) {
    memmove(entries + 1, entries, old_place * sizeof(cached_order *));
    entries[0] = item;
}

/* Returns the joins, or NULL. The caller holds the lock. */
static const char *find(const void *const sections[SECTIONS], const size_t sizes[SECTIONS]) {
    for (size_t i = 0; i < entry_count; i++) {
        if (memcmp(entries[i]->sizes, sizes, sizeof entries[i]->sizes) != 0) continue;
        const char *at = entries[i]->bytes;
        int section = 0;
        while (section < JOINS && memcmp(at, sections[section], sizes[section]) == 0) at += sizes[section++];
        if (section < JOINS) continue;
        put_first(entries[i], i);
        return at;
    }
    return NULL;
}

bool td_recall_order(const td_network *network, td_join *joins) {
    const void *sections[SECTIONS];
    size_t sizes[SECTIONS];
    measure(network, sections, sizes);
    pthread_mutex_lock(&lock);
    const char *found = find(sections, sizes);
    if (found) memcpy(joins, found, sizes[JOINS]);
    pthread_mutex_unlock(&lock);
    return found;
}

void td_remember_order(const td_network *network, const td_join *joins) {
    const void *sections[SECTIONS] = {[JOINS] = joins};
    size_t sizes[SECTIONS];
    measure(network, sections, sizes);
    const size_t total = sizes[STARTS] + sizes[LABELS] + sizes[EXTENTS] + sizes[JOINS];
    cached_order *item = total <= MOST_BYTES ? malloc(sizeof *item + total) : NULL;
    if (!item) return;
    item->total = 0;
    for (int section = 0; section < SECTIONS; item->total += sizes[section++]) {
        item->sizes[section] = sizes[section];
        memcpy(item->bytes + item->total, sections[section], sizes[section]);
    }

    pthread_mutex_lock(&lock);
    if (find(sections, sizes)) { /* another thread was faster */
        free(item);
    } else {
        while (entry_count == MOST_ENTRIES || bytes_held + total > MOST_BYTES) {
            bytes_held -= entries[--entry_count]->total;
            free(entries[entry_count]);
        }
        put_first(item, entry_count++);
        bytes_held += total;
    }
    pthread_mutex_unlock(&lock);
}
