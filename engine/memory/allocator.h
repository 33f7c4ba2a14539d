/* jemalloc, which backs the small buffers. Without it (under a sanitizer, say) these do nothing. */
#pragma once

#include <stddef.h>

/* Call in the serving process: fork stops the thread that returns idle pages to the system. */
void td_allocator_start(void);

size_t td_allocator_bytes(void);
