#include "engine/memory/buffer.h"

#include <sanitizer/asan_interface.h>

#include "engine/memory/pages.h"
#include "engine/memory/size_class.h"
#include "engine/memory/slab.h"

enum {
    HUGE_AFTER_BYTES = 256 << 10,
    BOOKKEEPING_BYTES = 128 << 10, /* the connection, frame and plan that even a lone request has */
};

_Static_assert(sizeof(td_buffer) == 64, "a header is one cache line");

static _Atomic size_t buffer_bytes; /* `charged` of all buffers, idle ones too */
static _Atomic ptrdiff_t reclaimable_bytes;
static void (*reclaimer)(size_t wanted);

void td_memory_count_reclaimable(ptrdiff_t change) { reclaimable_bytes += change; }
void td_memory_set_reclaimer(void (*release)(size_t wanted)) { reclaimer = release; }

static size_t size_for(size_t bytes) { return td_round_size(td_size_add(bytes, sizeof(td_buffer))); }
static size_t excess(size_t bytes, size_t over) { return bytes > over ? bytes - over : 0; }

static void set_charged(td_buffer *buffer, size_t bytes) {
    buffer_bytes += bytes - buffer->charged;
    buffer->charged = bytes;
}

static void destroy(td_buffer *buffer) {
    const size_t charged = buffer->charged;
    buffer_bytes -= charged;
    ASAN_UNPOISON_MEMORY_REGION(buffer, buffer->size);
    if (buffer->slab) {
        td_slab_free(buffer);
    } else {
        td_pages_free(buffer);
        td_budget_refund(charged);
    }
}

static bool destroy_all(td_buffer *first) {
    const bool has_any = first;
    for (td_buffer *next; first; first = next) {
        next = first->next;
        destroy(first);
    }
    return has_any;
}

void td_pools_trim(size_t bytes) { destroy_all(td_pools_evict(bytes)); }

void td_pools_age(void) {
    destroy_all(td_pools_expire());
    td_slabs_purge(SIZE_MAX);
}

bool td_pools_have_idle_memory(void) { return td_pools_bytes() > 0 || td_slabs_dirty_bytes() > 0; }

/* After `bytes` were refused: frees some of what is cheapest to lose, and says whether to try again. */
static bool make_room(size_t bytes, td_need need) {
    const size_t ceiling = td_budget_ceiling(need), charged = td_budget_charged();
    if (td_size_add(td_memory_now().used, bytes) > ceiling) return false;
    const size_t wanted = excess(charged + bytes, ceiling) + TD_LARGEST_SLOT;
    if (td_slabs_purge(wanted) > 0 || destroy_all(td_pools_evict(wanted))) return true;
    const ptrdiff_t reclaimable = reclaimable_bytes;
    if (reclaimer && reclaimable > 0) reclaimer(wanted);
    return reclaimable_bytes < reclaimable || td_budget_charged() < charged;
}

/* Another thread may have made the room since the refusal, so the last word is a second try. */
static bool charge(size_t bytes, td_need need) {
    while (!td_budget_charge(bytes, need))
        if (!make_room(bytes, need)) return td_budget_charge(bytes, need);
    return true;
}

static td_buffer *allocate_small(size_t size, td_need need) {
    td_buffer *buffer;
    while (!(buffer = td_slab_allocate(size, TD_NEED_TENSOR)))
        if (!make_room(size, TD_NEED_TENSOR)) break;
    while (!buffer && !(buffer = td_slab_allocate(size, need)))
        if (!make_room(size, need)) break;
    return buffer;
}

/* Idle buffers also take address space, which may have a limit of its own. */
static td_buffer *allocate_pages(size_t size, bool huge) {
    td_buffer *buffer;
    while (!(buffer = td_pages_allocate(size, huge)))
        if (!make_room(size, TD_NEED_REPLY)) break;
    return buffer;
}

static td_buffer *allocate_large(size_t size, td_need need) {
    if (!charge(size, need)) return NULL;
    td_buffer *buffer = allocate_pages(size, true);
    if (!buffer) td_budget_refund(size);
    return buffer;
}

static td_buffer *hand_out(td_buffer *buffer, size_t bytes) {
    atomic_store_explicit(&buffer->references, 1, memory_order_relaxed);
    buffer->next = buffer->previous = NULL;
    buffer->resident.names = 0;
    ASAN_POISON_MEMORY_REGION(td_buffer_data(buffer), td_buffer_capacity(buffer));
    ASAN_UNPOISON_MEMORY_REGION(td_buffer_data(buffer), bytes);
    return buffer;
}

td_buffer *td_buffer_new(size_t bytes, td_need need) {
    size_t size = size_for(bytes);
    td_buffer *buffer = td_pool_take(size);
    if (!buffer) {
        buffer = size <= TD_LARGEST_SLOT ? allocate_small(size, need) : allocate_large(size, need);
        if (!buffer) return NULL;
        set_charged(buffer, size);
        buffer->home = td_pool_own();
    }
    return hand_out(buffer, bytes);
}

td_status td_memory_refusal(size_t bytes, td_error *error) {
    return td_memory_refusal_beside(bytes, 0, error);
}

td_status td_memory_refusal_beside(size_t bytes, size_t held, td_error *error) {
    td_memory_usage memory = td_memory_now();
    size_t ceiling = td_budget_ceiling(TD_NEED_TENSOR);
    if (td_size_add(td_size_add(size_for(bytes), held), BOOKKEEPING_BYTES) > ceiling)
        return td_fail(error, TD_LIMIT_EXCEEDED,
                       "%zu bytes are needed at once; the limit is %zu (--max-memory), less a reserve of %zu",
                       td_size_add(bytes, held), memory.limit, memory.limit - ceiling);
    return td_fail(error, TD_OVERLOADED,
                   "no memory for %zu more bytes: %zu of %zu are in use (--max-memory), and %zu in gaps "
                   "between small tensors",
                   bytes, memory.used, memory.limit, memory.fragmented);
}

td_buffer *td_buffer_announce(size_t bytes, bool may_reuse) {
    size_t size = size_for(bytes);
    if (size > td_budget_ceiling(TD_NEED_TENSOR)) return NULL;
    if (may_reuse && size <= TD_LARGEST_SLOT) return td_buffer_new(bytes, TD_NEED_TENSOR);
    td_buffer *buffer = may_reuse ? td_pool_take(size) : NULL;
    if (!buffer && (buffer = allocate_pages(td_size_align(size, td_page_bytes()), false)))
        buffer->home = td_pool_own();
    return buffer ? hand_out(buffer, bytes) : NULL;
}

bool td_buffer_arrived(td_buffer *buffer, size_t bytes) {
    /* The first byte on a huge page takes all of it, so a client has to earn those. */
    if (bytes >= HUGE_AFTER_BYTES) td_pages_make_huge(buffer);
    size_t touched = td_size_align(size_for(bytes), buffer->is_huge ? TD_HUGE_PAGE_BYTES : td_page_bytes());
    if (touched > buffer->size) touched = buffer->size;
    if (touched <= buffer->charged) return true;
    if (!charge(touched - buffer->charged, TD_NEED_TENSOR)) return false;
    set_charged(buffer, touched);
    return true;
}

static bool resize(td_buffer **buffer, size_t used, size_t bytes, td_need need) {
    td_buffer *old = *buffer, *grown;
    if (old && bytes <= td_buffer_capacity(old)) {
        grown = old;
    } else if (old && old->is_mapped) {
        size_t size = size_for(bytes), more = size - old->size;
        if (!charge(more, need)) return false;
        ASAN_UNPOISON_MEMORY_REGION(old, old->size);
        if (!(grown = td_pages_extend(old, size))) {
            td_budget_refund(more);
            return false;
        }
        set_charged(grown, size);
    } else {
        if (!(grown = td_buffer_new(bytes, need))) return false;
        if (old) memcpy(td_buffer_data(grown), td_buffer_data(old), used);
        td_buffer_release(old);
    }
    ASAN_UNPOISON_MEMORY_REGION(td_buffer_data(grown), bytes);
    *buffer = grown;
    return true;
}

/* Room to spare makes many small growths cheap, where the budget has it. */
bool td_buffer_grow(td_buffer **buffer, size_t used, size_t bytes, td_need need) {
    const bool fits = *buffer && bytes <= td_buffer_capacity(*buffer);
    return (!fits && resize(buffer, used, td_size_add(bytes, bytes / 8), need)) ||
           resize(buffer, used, bytes, need);
}

/* What is cached goes to any taker, so caching inside the reserve would give the reserve away. A holder
 * clears `home` where nobody will want that size again. */
static bool may_cache(const td_buffer *buffer) {
    if (!buffer->home) return false;
    if (buffer->slab) return !buffer->is_reserve;
    return buffer->size > TD_LARGEST_SLOT && buffer->charged == buffer->size &&
           td_budget_charged() <= td_budget_ceiling(TD_NEED_TENSOR);
}

void td_buffer_release(td_buffer *buffer) {
    if (!buffer) return;
    if (buffer->references != 1 && atomic_fetch_sub(&buffer->references, 1) != 1) return;
    ASAN_POISON_MEMORY_REGION(td_buffer_data(buffer), td_buffer_capacity(buffer));
    if (!may_cache(buffer) || !td_pool_put(buffer)) destroy(buffer);
}

void td_buffer_release_all(td_buffer *first) {
    for (td_buffer *next; first; first = next) {
        next = first->next;
        td_buffer_release(first);
    }
}

td_memory_usage td_memory_now(void) {
    const size_t idle = td_pools_bytes() + (size_t)td_max(reclaimable_bytes, 0);
    const size_t buffers = buffer_bytes, dirty = td_slabs_dirty_bytes();
    return (td_memory_usage){excess(buffers, idle), idle + dirty,
                             excess(td_budget_charged(), buffers + dirty), td_memory_limit()};
}

bool td_memory_is_tight(void) {
    const td_memory_usage memory = td_memory_now();
    return memory.used + memory.fragmented > td_budget_ceiling(TD_NEED_TENSOR) / 8 * 7;
}
