/* Between planes and interleaved elements, as with the channels of an image. The planes are dense, and
 * `apart` bytes from each other. For files that are built per ISA level. */
#pragma once

#include "base/checked.h"
#include "kernels/layout/lanes.h"

TD_INLINE void interleave(char *restrict to, const char *restrict from, int64_t apart, int64_t rows,
                          int planes, int width) {
    for (int64_t r = 0; r < rows; r++)
#pragma GCC unroll 4
        for (int c = 0; c < planes; c++)
            memcpy(to + (r * planes + c) * width, from + c * apart + r * width, (size_t)width);
}

/* An odd number of planes takes two vectors of each at a time. The last step goes back and overlaps. */
TD_INLINE void deinterleave_exactly(char *restrict to, int64_t apart, const char *restrict from,
                                    int64_t length, int planes, int width) {
    const int groups = planes % 2 && width < 16 ? 2 : 1, span = groups * LANES * 16 / width;
    for (int64_t next = 0; next < length; next += span) {
        const int64_t at = td_min(next, length - span) * width;
        td_intv tile[MOST_VECTORS];
#pragma GCC unroll 32
        for (int i = 0; i < groups * planes; i++) {
            const char *low = from + at * planes + (i / planes * LANES * planes + i % planes) * 16;
            tile[i] = load_lanes(low, low + (LANES - 1) * planes * 16);
        }
        transpose_lanes(tile, groups * planes, span / LANES, width);
#pragma GCC unroll 32
        for (int i = 0; i < groups * planes; i++)
            memcpy(to + i / groups * apart + at + i % groups * sizeof(td_intv), &tile[i], sizeof(td_intv));
    }
}

/* For up to td_most_planes(width) planes, each of two vectors or more. */
TD_INLINE void deinterleave(char *to, int64_t apart, const char *from, int64_t length, int64_t planes,
                            int width) {
    switch (planes) {
    case 2: deinterleave_exactly(to, apart, from, length, 2, width); break;
    case 3: deinterleave_exactly(to, apart, from, length, 3, width); break;
    case 4: deinterleave_exactly(to, apart, from, length, 4, width); break;
    case 5: deinterleave_exactly(to, apart, from, length, 5, width); break;
    case 6: deinterleave_exactly(to, apart, from, length, 6, width); break;
    case 7: deinterleave_exactly(to, apart, from, length, 7, width); break;
    case 8: deinterleave_exactly(to, apart, from, length, 8, width); break;
    default: break;
    }
    switch (width == 1 ? planes : 0) {
    case 9: deinterleave_exactly(to, apart, from, length, 9, 1); break;
    case 10: deinterleave_exactly(to, apart, from, length, 10, 1); break;
    case 11: deinterleave_exactly(to, apart, from, length, 11, 1); break;
    case 12: deinterleave_exactly(to, apart, from, length, 12, 1); break;
    case 13: deinterleave_exactly(to, apart, from, length, 13, 1); break;
    case 14: deinterleave_exactly(to, apart, from, length, 14, 1); break;
    case 15: deinterleave_exactly(to, apart, from, length, 15, 1); break;
    default: break;
    }
}
