/* The inner loops of a gather, for each element width. */
#include "kernels/indexing/patch.h"
#include "kernels/isa.h"
#include "kernels/layout/stream.h"

enum { ROWS_AHEAD = 8, PREFETCH_BYTES = 512, LINE = 64, LONGEST_INLINE_ROW = 2048 };

/* The table's strides and the scale count bytes here. */
TD_INLINE void gather_elements(char *restrict to, const char *table, const int64_t *indices, int64_t scale,
                               td_walk_axis axis, int64_t width) {
    if (axis.table == 0 && axis.index == 1) {
#pragma GCC unroll 4
        for (int64_t i = 0; i < axis.extent; i++)
            memcpy(to + i * width, table + indices[i] * scale, (size_t)width);
    } else {
        for (int64_t i = 0; i < axis.extent; i++)
            memcpy(to + i * width, table + (i * axis.table + indices[i * axis.index] * scale), (size_t)width);
    }
}

/* The branches of a memcpy depend on both addresses, and so are hard to predict from row to row. These depend
 * on the length alone, which is at least a line. */
TD_INLINE void move_row(char *to, const char *from, int64_t bytes) {
    td_move_32(to, from);
    const int64_t aligned = 32 - (int64_t)((uintptr_t)to % 32);
#pragma GCC unroll 4
    for (int64_t at = 0; at <= bytes - LINE; at += 32) {
        td_move_32(to + aligned + at, from + aligned + at);
        __asm__(""); /* or the loop becomes a call of memcpy */
    }
    td_move_32(to + bytes - 64, from + bytes - 64);
    td_move_32(to + bytes - 32, from + bytes - 32);
}

TD_INLINE void gather_cached_rows(char *to, const char *table, const int64_t *indices, int64_t scale,
                                  td_walk_axis axis, int64_t bytes) {
    for (int64_t i = 0; i < axis.extent; i++)
        move_row(to + i * bytes, table + (i * axis.table + indices[i * axis.index] * scale), bytes);
}

/* The hardware cannot guess where the next row starts. */
TD_INLINE void gather_long_rows(char *to, const char *table, const int64_t *indices, int64_t scale,
                                td_walk_axis axis, int64_t bytes, int64_t prefetched, bool stream) {
    for (int64_t i = 0; i < axis.extent; i++, to += bytes) {
        int64_t later = td_min(i + ROWS_AHEAD, axis.extent - 1);
        const char *next = table + (later * axis.table + indices[later * axis.index] * scale);
        for (int64_t at = 0; at < prefetched; at += LINE) __builtin_prefetch(next + at);
        __builtin_prefetch(next + prefetched - 1);
        const char *row = table + (i * axis.table + indices[i * axis.index] * scale);
        if (stream)
            td_stream_bytes(to, row, bytes);
        else
            td_move_bytes(to, row, bytes);
    }
}

static void gather_rows(char *to, const char *table, const int64_t *indices, int64_t scale, td_walk_axis axis,
                        int64_t bytes, bool is_cached, bool stream) {
    switch (bytes) {
    case 2: gather_elements(to, table, indices, scale, axis, 2); break;
    case 3: gather_elements(to, table, indices, scale, axis, 3); break;
    case 4: gather_elements(to, table, indices, scale, axis, 4); break;
    case 8: gather_elements(to, table, indices, scale, axis, 8); break;
    case 12: gather_elements(to, table, indices, scale, axis, 12); break;
    case 16: gather_elements(to, table, indices, scale, axis, 16); break;
    case 24: gather_elements(to, table, indices, scale, axis, 24); break;
    case 32: gather_elements(to, table, indices, scale, axis, 32); break;
    default:
        if (is_cached && !stream && bytes >= LINE && bytes <= LONGEST_INLINE_ROW)
            gather_cached_rows(to, table, indices, scale, axis, bytes);
        else
            gather_long_rows(to, table, indices, scale, axis, bytes,
                             td_min(bytes, is_cached ? LINE : PREFETCH_BYTES), stream);
    }
}

TD_INLINE void gather_patch(bool stream, const td_walk *walk, const td_index_patch *patch, int64_t width) {
    char *to = walk->data + patch->data * width;
    const char *table = walk->table + patch->table * width;
    int64_t scale = walk->scale * width;
    td_walk_axis outer = patch->outer, inner = patch->inner;
    outer.table *= width;
    inner.table *= width;
    if (inner.index == 0 && inner.table == width) {
        gather_rows(to, table, patch->indices, scale, outer, inner.extent * width, walk->is_cached, stream);
        return;
    }
    for (int64_t i = 0; i < outer.extent; i++)
        gather_elements(to + i * inner.extent * width, table + i * outer.table,
                        patch->indices + i * outer.index, scale, inner, width);
}

#define DEFINE_WIDTH(width)                                                                                  \
    static void gather_##width(const void *stream, const td_walk *walk, const td_index_patch *patch) {       \
        gather_patch(*(const bool *)stream, walk, patch, width);                                             \
    }

DEFINE_WIDTH(1)
DEFINE_WIDTH(2)
DEFINE_WIDTH(4)
DEFINE_WIDTH(8)
DEFINE_WIDTH(16)

const td_gather_loops TD_ISA_NAME(gather_loops) = {{gather_1, gather_2, gather_4, gather_8, gather_16}};
