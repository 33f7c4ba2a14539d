/* The processor's profile: all that tuning depends on, other than the ISA level. Set before main. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A larger last-level cache is shared by many cores, and slow. */
enum { TD_MOST_CACHE_BYTES = 32 << 20 };

typedef struct {
    size_t cache_bytes;       /* what an op may count on of the last-level cache */
    double cache_nanoseconds; /* what one core takes per byte to pass over data in that cache */
    bool can_zero_lines;      /* with AMD's clzero */
} td_cpu_profile;

extern td_cpu_profile td_cpu;
