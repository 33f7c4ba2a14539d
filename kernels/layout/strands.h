/* Strands are a few dense runs, `apart` from each other, such as the channels of an image. Weaving makes
 * their elements alternate in one run, and unweaving parts them again. For files that are built per ISA
 * level. */
#pragma once

#include "base/checked.h"
#include "kernels/layout/lanes.h"

TD_INLINE void weave(char *restrict to, const char *restrict from, int64_t apart, int64_t rows, int strands,
                     int width) {
    for (int64_t r = 0; r < rows; r++)
#pragma GCC unroll 4
        for (int c = 0; c < strands; c++)
            memcpy(to + (r * strands + c) * width, from + c * apart + r * width, (size_t)width);
}

/* An odd number of strands takes two vectors of each at a time. The last step goes back and overlaps. */
TD_INLINE void unweave_exactly(char *restrict to, int64_t apart, const char *restrict from, int64_t length,
                               int strands, int width) {
    const int groups = strands % 2 && width < 16 ? 2 : 1, span = groups * LANES * 16 / width;
    for (int64_t next = 0; next < length; next += span) {
        const int64_t at = td_min(next, length - span) * width;
        td_intv tile[MOST_VECTORS];
#pragma GCC unroll 32
        for (int i = 0; i < groups * strands; i++) {
            const char *low = from + at * strands + (i / strands * LANES * strands + i % strands) * 16;
            tile[i] = load_lanes(low, low + (LANES - 1) * strands * 16);
        }
        transpose_lanes(tile, groups * strands, span / LANES, width);
#pragma GCC unroll 32
        for (int i = 0; i < groups * strands; i++)
            memcpy(to + i / groups * apart + at + i % groups * sizeof(td_intv), &tile[i], sizeof(td_intv));
    }
}

/* For up to td_most_strands(width) strands, each of two vectors or more. */
TD_INLINE void unweave(char *to, int64_t apart, const char *from, int64_t length, int64_t strands,
                       int width) {
    switch (strands) {
    case 2: unweave_exactly(to, apart, from, length, 2, width); break;
    case 3: unweave_exactly(to, apart, from, length, 3, width); break;
    case 4: unweave_exactly(to, apart, from, length, 4, width); break;
    case 5: unweave_exactly(to, apart, from, length, 5, width); break;
    case 6: unweave_exactly(to, apart, from, length, 6, width); break;
    case 7: unweave_exactly(to, apart, from, length, 7, width); break;
    case 8: unweave_exactly(to, apart, from, length, 8, width); break;
    default: break;
    }
    switch (width == 1 ? strands : 0) {
    case 9: unweave_exactly(to, apart, from, length, 9, 1); break;
    case 10: unweave_exactly(to, apart, from, length, 10, 1); break;
    case 11: unweave_exactly(to, apart, from, length, 11, 1); break;
    case 12: unweave_exactly(to, apart, from, length, 12, 1); break;
    case 13: unweave_exactly(to, apart, from, length, 13, 1); break;
    case 14: unweave_exactly(to, apart, from, length, 14, 1); break;
    case 15: unweave_exactly(to, apart, from, length, 15, 1); break;
    default: break;
    }
}
