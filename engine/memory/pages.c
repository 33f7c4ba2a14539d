#include "engine/memory/pages.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/checked.h"

/* Well under the kernel's usual limit of 65,530: when OpenBLAS cannot map a buffer, it retries for ever. */
enum { MAX_MAPPINGS = 30000 };
static _Atomic int mapping_count;

void *td_pages_map(size_t size, bool huge) {
    size_t slack = size >= TD_HUGE_PAGE_BYTES ? TD_HUGE_PAGE_BYTES : 0;
    char *start = mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return NULL;
    size_t before = slack ? td_size_align((uintptr_t)start, slack) - (uintptr_t)start : 0;
    if (before) munmap(start, before);
    if (slack) munmap(start + before + size, slack - before);
    if (slack || !huge) madvise(start + before, size, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    return start + before;
}

td_buffer *td_pages_allocate(size_t size, bool huge) {
    bool is_mapped = mapping_count < MAX_MAPPINGS;
    td_buffer *buffer = is_mapped ? td_pages_map(size, huge) : aligned_alloc(td_page_bytes(), size);
    if (!buffer) return NULL;
    if (is_mapped) mapping_count++;
    *buffer = (td_buffer){
        .is_mapped = is_mapped, .is_huge = huge && is_mapped && size >= TD_HUGE_PAGE_BYTES, .size = size};
    return buffer;
}

void td_pages_free(td_buffer *buffer) {
    if (buffer->is_mapped) {
        munmap(buffer, buffer->size);
        mapping_count--;
    } else {
        madvise(buffer, buffer->size, MADV_DONTNEED); /* malloc might keep the pages */
        free(buffer);
    }
}

void td_pages_make_huge(td_buffer *buffer) {
    if (buffer->is_huge || !buffer->is_mapped || buffer->size < TD_HUGE_PAGE_BYTES) return;
    buffer->is_huge = true;
    madvise(buffer, buffer->size, MADV_HUGEPAGE);
}

td_buffer *td_pages_extend(td_buffer *buffer, size_t size) {
    buffer = mremap(buffer, buffer->size, size, MREMAP_MAYMOVE);
    if (buffer == MAP_FAILED) return NULL;
    buffer->size = size;
    return buffer;
}
