/* The processor's own prefetcher stops while a loop computes, so memory and arithmetic would take turns. */
#pragma once

#include <stdint.h>

/* Asks for `bytes` that start `ahead` bytes on. They need not exist. */
static inline void td_prefetch(const void *from, int64_t ahead, int64_t bytes) {
#pragma GCC unroll 4
    for (int64_t at = 0; at < bytes; at += 64)
        __builtin_prefetch((const void *)((uintptr_t)from + ahead + at));
}
