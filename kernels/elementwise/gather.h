/* Collects a stretch of a source into a dense buffer. For a file that is built per ISA level. */
#pragma once

#include <string.h>

#include "kernels/elementwise/source.h"
#include "kernels/isa.h"
#include "kernels/vectors.h"

/* How far past its last element a gather or a fill may write. */
enum { GATHER_SLACK = 64 };

/* The first 8 bytes of a row that repeats the element. */
TD_INLINE uint64_t word_of_copies(const char *element, int64_t size) {
    uint64_t word = 0;
    memcpy(&word, element, (size_t)td_min(size, 8));
    return size < 8 ? word * (UINT64_MAX / ((UINT64_C(1) << 8 * size) - 1)) : word;
}

TD_INLINE td_u64v vector_of_copies(const char *element, int64_t size) {
    if (size < 16) return word_of_copies(element, size) + (td_u64v){0};
    td_u64v pattern;
    for (int at = 0; at < TD_VECTOR_BYTES; at += 16) memcpy((char *)&pattern + at, element, 16);
    return pattern;
}

/* In whole vectors, so that a loop's loads can be served from the store queue. */
TD_INLINE void fill_lines(char *to, td_u64v pattern, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += GATHER_SLACK) {
        for (int k = 0; k < GATHER_SLACK; k += TD_VECTOR_BYTES) memcpy(to + at + k, &pattern, sizeof pattern);
        __asm__(""); /* or the loop becomes one slow call of memset */
    }
}

/* A place in a source: its index along each axis, and the bytes from `data`. */
typedef struct {
    int64_t offset, index[TD_MAX_RANK];
} source_cursor;

static inline void seek(const td_map_source *source, source_cursor *at, int64_t position) {
    at->offset = 0;
    int axis = 0;
    for (; axis < source->rank - 1; axis++) {
        at->index[axis] = position % source->shape[axis];
        at->offset += at->index[axis] * source->strides[axis];
        position /= source->shape[axis];
    }
    at->index[axis] = position;
    at->offset += position * source->strides[axis];
}

/* `steps` takes the index at most to the end of its axis. */
static inline void advance(const td_map_source *source, source_cursor *at, int axis, int64_t steps) {
    for (; axis < source->rank - 1 && at->index[axis] + steps == source->shape[axis]; axis++, steps = 1) {
        at->offset -= at->index[axis] * source->strides[axis];
        at->index[axis] = 0;
    }
    at->index[axis] += steps;
    at->offset += steps * source->strides[axis];
}

/* Copies the next `count` elements. */
void TD_ISA_NAME(gather_source)(const td_map_source *source, source_cursor *at, int64_t count, char *to);
