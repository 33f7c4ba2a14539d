#include "engine/memory/slab.h"

#include <pthread.h>
#include <sanitizer/asan_interface.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/list.h"
#include "engine/memory/pages.h"
#include "engine/memory/size_class.h"

enum { SLAB_BYTES = 1 << 20, MOST_SLOTS = SLAB_BYTES / TD_SMALLEST_SIZE, MOST_PAGES = SLAB_BYTES / 4096 };

/* AddressSanitizer knows only malloc's blocks, so there a slot is counted but malloc stands in for it. */
#if __has_feature(address_sanitizer) || defined(__SANITIZE_ADDRESS__)
enum { USES_MALLOC = true };
#else
enum { USES_MALLOC = false };
#endif

typedef struct {
    int count;
    uint64_t bits[MOST_SLOTS / 64];
} slot_set;

static bool has_slot(const slot_set *set, int slot) { return set->bits[slot / 64] >> slot % 64 & 1; }

static void set_slot(slot_set *set, int slot, bool is_in) {
    if (has_slot(set, slot) == is_in) return;
    set->bits[slot / 64] ^= UINT64_C(1) << slot % 64;
    set->count += is_in ? 1 : -1;
}

static int first_slot(const slot_set *set) {
    int word = 0;
    while (!set->bits[word]) word++;
    return word * 64 + __builtin_ctzll(set->bits[word]);
}

struct td_slab {
    td_link vacant, dirty; /* in its class's list while it has a free slot; in the one list of dirty slabs */
    char *memory;
    size_t slot_bytes;
    bool is_reserve;
    slot_set free_slots, gaps; /* a gap is a free slot whose pages are all charged: it costs nothing */
    uint16_t slots_on[MOST_PAGES];
    bool is_charged[MOST_PAGES];
};

/* The pools stand in front, so most buffers never come here. */
static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static td_link vacant_slabs[2][TD_CLASS_COUNT], dirty_slabs = {&dirty_slabs, &dirty_slabs};
static _Atomic size_t dirty_bytes;

size_t td_slabs_dirty_bytes(void) { return dirty_bytes; }

static td_link *vacancies(size_t size, bool is_reserve) {
    td_link *list = &vacant_slabs[is_reserve][td_size_class(size)];
    if (!list->next) td_list_init(list);
    return list;
}

static size_t first_page(size_t size, int slot) { return (size_t)slot * size / td_page_bytes(); }
static size_t last_page(size_t size, int slot) { return ((size_t)(slot + 1) * size - 1) / td_page_bytes(); }

static int slots_in_slab(size_t size) { return (int)(SLAB_BYTES / size); }

static size_t cost_of(const td_slab *slab, int slot) {
    size_t cost = 0;
    for (size_t page = first_page(slab->slot_bytes, slot); page <= last_page(slab->slot_bytes, slot); page++)
        if (!slab->is_charged[page]) cost += td_page_bytes();
    return cost;
}

static void set_page_charged(td_slab *slab, size_t page, bool is_charged) {
    const size_t size = slab->slot_bytes, start = page * td_page_bytes();
    slab->is_charged[page] = is_charged;
    for (int slot = (int)(start / size); (size_t)slot * size < start + td_page_bytes(); slot++)
        if (has_slot(&slab->free_slots, slot))
            set_slot(&slab->gaps, slot, is_charged && cost_of(slab, slot) == 0);
}

/* Slabs with gaps come first in their list. */
static void relist(td_slab *slab) {
    td_link *list = vacancies(slab->slot_bytes, slab->is_reserve);
    td_list_remove(&slab->vacant);
    if (slab->free_slots.count > 0) td_list_append(slab->gaps.count > 0 ? list->next : list, &slab->vacant);
}

static td_slab *new_slab(size_t size, bool is_reserve) {
    td_slab *slab = malloc(sizeof *slab);
    char *memory = slab ? td_pages_map(SLAB_BYTES, false) : NULL;
    if (!memory) {
        free(slab);
        return NULL;
    }
    *slab = (td_slab){.memory = memory, .slot_bytes = size, .is_reserve = is_reserve};
    td_list_init(&slab->dirty);
    td_list_init(&slab->vacant);
    for (int slot = 0; slot < slots_in_slab(size); slot++) set_slot(&slab->free_slots, slot, true);
    return slab;
}

static void occupy(td_slab *slab, int slot) {
    const size_t size = slab->slot_bytes;
    set_slot(&slab->free_slots, slot, false);
    set_slot(&slab->gaps, slot, false);
    for (size_t page = first_page(size, slot); page <= last_page(size, slot); page++) {
        if (slab->slots_on[page]++ > 0) continue;
        if (slab->is_charged[page])
            dirty_bytes -= td_page_bytes();
        else
            set_page_charged(slab, page, true);
    }
    relist(slab);
}

static void vacate(td_slab *slab, int slot) {
    const size_t size = slab->slot_bytes;
    pthread_mutex_lock(&lock);
    for (size_t page = first_page(size, slot); page <= last_page(size, slot); page++) {
        if (--slab->slots_on[page] > 0) continue;
        dirty_bytes += td_page_bytes();
        if (!td_is_linked(&slab->dirty)) td_list_append(&dirty_slabs, &slab->dirty);
    }
    set_slot(&slab->free_slots, slot, true);
    set_slot(&slab->gaps, slot, true);
    relist(slab);
    pthread_mutex_unlock(&lock);
}

static td_slab *take_slot(size_t size, td_need need, int *slot) {
    td_link *list = vacancies(size, need != TD_NEED_TENSOR);
    td_slab *slab = td_list_is_empty(list) ? NULL : TD_CONTAINER(list->next, td_slab, vacant);
    *slot = slab ? first_slot(slab->gaps.count > 0 ? &slab->gaps : &slab->free_slots) : 0;
    const size_t cost = slab ? cost_of(slab, *slot) : sizeof *slab + td_size_align(size, td_page_bytes());
    if (!td_budget_charge(cost, need)) return NULL;
    if (slab || (slab = new_slab(size, need != TD_NEED_TENSOR)))
        occupy(slab, *slot);
    else
        td_budget_refund(cost);
    return slab;
}

td_buffer *td_slab_allocate(size_t size, td_need need) {
    int slot;
    pthread_mutex_lock(&lock);
    td_slab *slab = take_slot(size, need, &slot);
    pthread_mutex_unlock(&lock);
    if (!slab) return NULL;
    td_buffer *buffer =
        USES_MALLOC ? aligned_alloc(_Alignof(td_buffer), size) : (void *)(slab->memory + (size_t)slot * size);
    if (buffer)
        *buffer =
            (td_buffer){.is_reserve = slab->is_reserve, .slot = (uint16_t)slot, .size = size, .slab = slab};
    else
        vacate(slab, slot);
    return buffer;
}

void td_slab_free(td_buffer *buffer) {
    vacate(buffer->slab, buffer->slot);
    if (USES_MALLOC) free(buffer);
}

static size_t purge(td_slab *slab) {
    const size_t page_bytes = td_page_bytes(), pages = SLAB_BYTES / page_bytes;
    size_t freed = 0;
    for (size_t start = 0, end = 0; start < pages; start = ++end) {
        while (end < pages && slab->is_charged[end] && slab->slots_on[end] == 0)
            set_page_charged(slab, end++, false);
        if (end > start)
            madvise(slab->memory + start * page_bytes, (end - start) * page_bytes, MADV_DONTNEED);
        freed += (end - start) * page_bytes;
    }
    dirty_bytes -= freed;
    relist(slab);
    if (slab->free_slots.count == slots_in_slab(slab->slot_bytes) && munmap(slab->memory, SLAB_BYTES) == 0) {
        td_list_remove(&slab->vacant);
        free(slab);
        freed += sizeof(td_slab);
    }
    td_budget_refund(freed);
    return freed;
}

size_t td_slabs_purge(size_t wanted) {
    size_t freed = 0;
    for (bool has_more = true; has_more && freed < wanted;) {
        pthread_mutex_lock(&lock);
        td_link *link = td_list_pop(&dirty_slabs);
        if (link) freed += purge(TD_CONTAINER(link, td_slab, dirty));
        has_more = link;
        pthread_mutex_unlock(&lock);
    }
    return freed;
}
