/* jemalloc, which serves the libraries and the few allocations that are not buffers. Without it (under a
 * sanitizer, say) no bytes are counted. */
#pragma once

#include <stddef.h>

/* Call in the serving process: fork stops the thread that returns idle pages to the system. */
void td_allocator_start(void);

size_t td_allocator_bytes(void);
