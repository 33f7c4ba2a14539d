/* Collects a stretch of a source into a dense buffer. For a file that is built per ISA level. */
#pragma once

#include "kernels/elementwise/source.h"
#include "kernels/layout/stream.h"
#include "kernels/simd.h"

/* How far past its last element a gather may write. */
enum { GATHER_SLACK = sizeof(td_u64x4), SHORT_ROW = 8 };

TD_INLINE void fill_row(char *to, const char *element, int64_t count, int64_t size) {
    uint64_t low = 0, high;
    memcpy(&low, element, (size_t)td_min(size, 8));
    if (size < 8) low *= UINT64_MAX / ((UINT64_C(1) << 8 * size) - 1);
    memcpy(&high, size == 16 ? element + 8 : (const char *)&low, 8);
    const td_u64x4 pattern = {low, high, low, high};
    for (int64_t at = 0; at < count * size; at += GATHER_SLACK) memcpy(to + at, &pattern, GATHER_SLACK);
}

TD_INLINE void gather_patch_of(char *restrict to, const char *restrict from, int64_t rows, int64_t row_stride,
                               int64_t columns, int64_t stride, int64_t size) {
    const int64_t row_bytes = columns * size;
    if (stride == 0) {
        for (int64_t row = 0; row < rows; row++)
            fill_row(to + row * row_bytes, from + row * row_stride, columns, size);
    } else if (columns < SHORT_ROW && stride != size) {
        for (int64_t column = 0; column < columns; column++)
#pragma GCC unroll 4
            for (int64_t row = 0; row < rows; row++)
                memcpy(to + row * row_bytes + column * size, from + row * row_stride + column * stride, size);
    } else {
        for (int64_t row = 0; row < rows; row++) {
            char *line = to + row * row_bytes;
            const char *first = from + row * row_stride;
            if (stride == size)
                td_move_bytes(line, first, row_bytes);
            else if (stride == -size)
                for (int64_t i = 0; i < columns; i++) memcpy(line + i * size, first - i * size, size);
            else
#pragma GCC unroll 4
                for (int64_t i = 0; i < columns; i++) memcpy(line + i * size, first + i * stride, size);
        }
    }
}

static void gather_patch(const td_map_source *source, char *to, const char *from, int64_t rows,
                         int64_t columns) {
    const int64_t row_stride = rows > 1 ? source->strides[1] : 0, stride = source->strides[0];
    switch (source->size) {
    case 1: gather_patch_of(to, from, rows, row_stride, columns, stride, 1); break;
    case 2: gather_patch_of(to, from, rows, row_stride, columns, stride, 2); break;
    case 4: gather_patch_of(to, from, rows, row_stride, columns, stride, 4); break;
    case 8: gather_patch_of(to, from, rows, row_stride, columns, stride, 8); break;
    default: gather_patch_of(to, from, rows, row_stride, columns, stride, 16); break;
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

/* Copies the next `count` elements, as many whole rows at a time as there are. */
static void gather(const td_map_source *source, source_cursor *at, int64_t count, char *to) {
    const int64_t row_length = source->shape[0];
    while (count > 0) {
        const char *from = source->data + at->offset;
        int64_t rows = 1, columns = td_min(count, row_length - at->index[0]);
        if (columns == row_length && source->rank > 1) {
            rows = source->shape[1] - at->index[1];
            if (rows * row_length > count) rows = count / row_length;
            advance(source, at, 1, rows);
        } else {
            advance(source, at, 0, columns);
        }
        gather_patch(source, to, from, rows, columns);
        to += rows * columns * source->size;
        count -= rows * columns;
    }
}
