/* A filter of two bits a slot, small enough for the cache, spares most indices the hash table. */
#include "kernels/indexing/repeats.h"

#include "kernels/layout/copy.h"

enum { SLOTS_PER_INDEX = 16, INDICES_PER_TILE = 1 << 15 };

typedef struct {
    int64_t *indices, count, limit;
    int64_t first; /* of the tile */

    struct {
        uint64_t seen, again;
    } * filter;
    uint64_t multiplier;
    int filter_shift;
    int64_t hits; /* on slots that had been seen */

    int64_t *heads, *next; /* of the hash table's chains: a place plus 1, or 0 */
    int table_shift;
    td_repeats repeats;
} repeat_search;

/* Multiplying by the golden ratio spreads any range evenly, so no choice of indices makes a chain much longer
 * than limit / buckets. */
#define GOLDEN 0x9e3779b97f4a7c15U

static void *borrow_zeros(td_runtime *runtime, int64_t words) {
    void *memory = td_borrow(runtime, td_size_mul((size_t)words, sizeof(int64_t)));
    td_fill(runtime, &(td_view){memory, TD_INT64, 1, {words}, {1}}, NULL);
    return memory;
}

/* The tiles depend on each other, and are there so that a cancel is noticed. */
static void in_order(td_runtime *runtime, repeat_search *search, td_tile_fn *fn) {
    for (search->first = 0; search->first < search->count; search->first += INDICES_PER_TILE)
        td_for_tiles(runtime, 1, 0, fn, &search);
}

static void mark_tile(const void *context, int64_t tile, void *scratch) {
    (void)tile, (void)scratch;
    repeat_search *const shared = *(repeat_search *const *)context, search = *shared;
    for (int64_t i = search.first; i < td_min(search.first + INDICES_PER_TILE, search.count); i++) {
        const uint64_t index = (uint64_t)search.indices[i];
        if (index >= (uint64_t)search.limit) continue;
        const uint64_t slot = index * search.multiplier >> search.filter_shift, bit = 1ULL << slot % 64;
        const uint64_t again = search.filter[slot / 64].seen & bit;
        search.filter[slot / 64].seen |= bit, search.filter[slot / 64].again |= again;
        search.hits += again != 0;
    }
    shared->hits = search.hits;
}

static int64_t place_of(repeat_search *search, int64_t index) {
    td_repeats *repeats = &search->repeats;
    int64_t *head = &search->heads[(uint64_t)index * GOLDEN >> search->table_shift];
    for (int64_t link = *head; link; link = search->next[link - 1])
        if (repeats->indices[link - 1] == index) return link - 1;
    repeats->indices[repeats->count] = index;
    search->next[repeats->count] = *head;
    return (*head = ++repeats->count) - 1;
}

static void number_tile(const void *context, int64_t tile, void *scratch) {
    (void)tile, (void)scratch;
    repeat_search *const shared = *(repeat_search *const *)context, search = *shared;
    for (int64_t i = search.first; i < td_min(search.first + INDICES_PER_TILE, search.count); i++) {
        const uint64_t index = (uint64_t)search.indices[i],
                       slot = index * search.multiplier >> search.filter_shift;
        search.repeats.places[i] = -1;
        if (index >= (uint64_t)search.limit || !(search.filter[slot / 64].again >> slot % 64 & 1)) continue;
        search.repeats.places[i] = place_of(&search, (int64_t)index);
        search.indices[i] = -1;
    }
    shared->repeats = search.repeats;
}

td_repeats td_take_repeats(td_runtime *runtime, int64_t *indices, int64_t count, int64_t limit) {
    if (count < 2) return (td_repeats){0};
    repeat_search search = {indices, count, limit, .multiplier = 1};
    int64_t slots = limit;
    if (limit / SLOTS_PER_INDEX / 2 > count) {
        search.multiplier = GOLDEN;
        search.filter_shift = __builtin_clzll((uint64_t)count * SLOTS_PER_INDEX);
        slots = (int64_t)1 << (64 - search.filter_shift);
    }
    search.filter = borrow_zeros(runtime, 2 * td_ceil_div(slots, 64));
    in_order(runtime, &search, mark_tile);
    if (search.hits == 0) return (td_repeats){0};

    /* Each hit accounts for its own index, and at most for the first one in its slot. */
    const int64_t most = td_min(2 * search.hits, td_min(count, limit));
    search.table_shift = __builtin_clzll((uint64_t)most);
    search.heads = borrow_zeros(runtime, (int64_t)1 << (64 - search.table_shift));
    search.next = td_borrow(runtime, (size_t)most * sizeof(int64_t));
    search.repeats.indices = td_borrow(runtime, (size_t)most * sizeof(int64_t));
    search.repeats.places = td_borrow(runtime, (size_t)count * sizeof(int64_t));
    in_order(runtime, &search, number_tile);
    td_give_back(runtime, search.next);
    td_give_back(runtime, search.heads);
    td_give_back(runtime, search.filter);
    return search.repeats;
}
