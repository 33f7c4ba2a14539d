/* A class spans a quarter of a doubling of a buffer's size, its header included. */
#pragma once

#include "base/checked.h"

enum { TD_SMALLEST_SIZE = 256, TD_LARGEST_SLOT = 128 << 10, TD_CLASS_COUNT = 64 * 4 };

static inline int td_top_bit(size_t size) { return 63 - __builtin_clzl(size - 1); }

static inline int td_size_class(size_t size) {
    return td_top_bit(size) * 4 + (int)((size - 1) >> (td_top_bit(size) - 2) & 3);
}

/* Small sizes are rounded up to the end of their class; large ones only to a multiple of every page size, so
 * that the budget holds about as many bytes of tensors as it says. */
static inline size_t td_round_size(size_t size) {
    if (size <= TD_SMALLEST_SIZE) return TD_SMALLEST_SIZE;
    return td_size_align(size, size > TD_LARGEST_SLOT ? 64 << 10 : (size_t)1 << (td_top_bit(size) - 2));
}
