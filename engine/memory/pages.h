/* Where the memory of a buffer comes from: malloc when small, a mapping of its own when large. */
#pragma once

#include "engine/memory/buffer.h"

enum { TD_MAPPED_BYTES = 128 << 10, TD_HUGE_PAGE_BYTES = 2 << 20 };

/* Leaves the pool's part of the header zero. `huge` is as td_pages_make_huge. */
td_buffer *td_pages_allocate(size_t size, bool huge);
void td_pages_free(td_buffer *buffer);

/* Asks for huge pages, where the buffer is large enough: a first touch is ten times cheaper on those. */
void td_pages_make_huge(td_buffer *buffer);

/* Enlarges a mapped buffer without copying it. */
td_buffer *td_pages_extend(td_buffer *buffer, size_t size);
