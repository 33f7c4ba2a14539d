/* Whole pages from the system: for a slab, or for a buffer that has them to itself. Nothing here is charged.
 */
#pragma once

#include <unistd.h>

#include "engine/memory/header.h"

enum { TD_HUGE_PAGE_BYTES = 2 << 20 };

static inline size_t td_page_bytes(void) { return (size_t)getpagesize(); }

/* NULL if the system refuses. Unless `huge`, touching a byte takes only its own page. */
void *td_pages_map(size_t size, bool huge);

/* `size` is whole pages. Leaves the pool's part of the header zero. `huge` is as td_pages_make_huge. */
td_buffer *td_pages_allocate(size_t size, bool huge);
void td_pages_free(td_buffer *buffer);

/* Asks for huge pages, where the buffer is large enough: a first touch is ten times cheaper on those. */
void td_pages_make_huge(td_buffer *buffer);

/* Enlarges a mapped buffer without copying it. */
td_buffer *td_pages_extend(td_buffer *buffer, size_t size);
