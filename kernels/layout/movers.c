/* The inner loops of a copy: one block of each kind, for each element width. */
#include "kernels/cpu.h"
#include "kernels/isa.h"
#include "kernels/layout/block.h"
#include "kernels/layout/interleave.h"
#include "kernels/layout/lanes.h"
#include "kernels/layout/stream.h"

enum { LINE = 64, LONG_FILL = 4096 };

/* A constant step lets the compiler use vectors. */
TD_INLINE void move_stepped(char *restrict to, const char *restrict from, int step, int64_t count,
                            int width) {
    for (int64_t i = 0; i < count; i++) memcpy(to + i * width, from + i * step * width, (size_t)width);
}

/* The last store overlaps the one before, which spares short runs a loop over their tail. */
TD_INLINE void fill_run(char *to, const char *from, int64_t count, int width) {
    int64_t bytes = count * width;
    char pattern[32];
    move_stepped(pattern, from, 0, (int64_t)sizeof pattern / width, width);
    if (bytes >= LONG_FILL && memcmp(pattern, pattern + 1, 16) == 0) {
        memset(to, *pattern, (size_t)bytes); /* which need not read the lines first */
    } else if (bytes < 16) {
        for (int64_t at = 0; at < bytes; at += width) memcpy(to + at, pattern, (size_t)width);
    } else if (bytes <= 32) {
        memcpy(to, pattern, 16);
        memcpy(to + bytes - 16, pattern, 16);
    } else {
        move_stepped(to, from, 0, (bytes - 1) / 32 * (32 / width), width);
        memcpy(to + bytes - 32, pattern, 32);
    }
}

/* With steps that it does not know, the compiler's vectors are slower than this. */
TD_INLINE void move_singly(char *to, const char *from, td_nest_axis run, int width) {
    int64_t left = run.extent;
    for (; left >= 4; left -= 4, to += 4 * run.to, from += 4 * run.from)
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++) memcpy(to + i * run.to, from + i * run.from, (size_t)width);
    for (int64_t i = 0; i < left; i++) memcpy(to + i * run.to, from + i * run.from, (size_t)width);
}

TD_INLINE void move_run(char *to, const char *from, td_nest_axis run, int width) {
    bool dense = run.to == width;
    if (dense && run.from == 0)
        fill_run(to, from, run.extent, width);
    else if (dense && run.from == -width)
        move_stepped(to, from, -1, run.extent, width);
    else if (dense && run.from == 2 * width && width <= 8)
        move_stepped(to, from, 2, run.extent, width);
    else if (dense && run.from == 3 * width && width <= 4)
        move_stepped(to, from, 3, run.extent, width);
    else if (dense && run.from == 4 * width && width <= 4)
        move_stepped(to, from, 4, run.extent, width);
    else
        move_singly(to, from, run, width);
}

static void stream_bytes(char *to, const char *from, int64_t bytes) { td_stream_bytes(to, from, bytes); }

/* `pattern` is an element over and over, for two lines. Zeroing a line sends no data to memory, so it is
 * twice as fast as streaming it. */
static void stream_pattern(char *to, const char *pattern, int64_t bytes) {
    const int64_t head = (int64_t)(-(uintptr_t)to % LINE), end = bytes - (bytes - head) % LINE;
    int64_t at = head;
    td_stream_prepare(to, bytes);
#ifdef __AVX2__
    if (td_cpu.can_zero_lines && *pattern == 0 && memcmp(pattern, pattern + 1, 16) == 0)
        for (; at < end; at += LINE) __asm__ volatile("clzero" : : "a"(to + at) : "memory");
#endif
    for (; at < end; at += LINE) td_stream_line(to + at, pattern + head);
    td_move_bytes(to, pattern, head);
    td_move_bytes(to + end, pattern + head, bytes - end);
}

static void move_dense_runs(const td_blocks *blocks, char *to, const char *from, int64_t rows,
                            int64_t bytes) {
    const td_block_side *side = &blocks->rows;
    if (blocks->stream)
        for (int64_t r = 0; r < rows; r++) td_stream_bytes(to + side->to[r], from + side->from[r], bytes);
    else
        for (int64_t r = 0; r < rows; r++) td_move_bytes(to + side->to[r], from + side->from[r], bytes);
}

TD_INLINE void move_runs(const td_blocks *blocks, char *to, const char *from, int64_t rows, int64_t columns,
                         int width) {
    td_nest_axis run = {columns, blocks->run.to, blocks->run.from};
    if (run.to == width && run.from == width) {
        move_dense_runs(blocks, to, from, rows, columns * width);
        return;
    }
    _Alignas(LINE) char buffer[TD_BUFFER_BYTES];
    bool buffered = blocks->stream && run.to == width && columns * width >= 8 * LINE;
    int64_t step = buffered ? TD_BUFFER_BYTES / 2 / width : columns;
    for (int64_t r = 0; r < rows; r++) {
        if (buffered && run.from == 0) {
            fill_run(buffer, from + blocks->rows.from[r], 2 * LINE / width, width);
            stream_pattern(to + blocks->rows.to[r], buffer, columns * width);
            continue;
        }
        for (int64_t c = 0; c < columns; c += step) {
            char *target = to + blocks->rows.to[r] + c * run.to;
            run.extent = td_min(step, columns - c);
            if (buffered) td_stream_prepare(target, run.extent * width);
            move_run(buffered ? buffer : target, from + blocks->rows.from[r] + c * run.from, run, width);
            if (buffered) stream_bytes(target, buffer, run.extent * width);
        }
    }
}

TD_INLINE void move_interleave(const td_blocks *blocks, char *to, const char *from, int64_t rows,
                               int64_t columns, int width) {
    _Alignas(LINE) char buffer[TD_BUFFER_BYTES];
    char *target = blocks->stream ? buffer : to;
    int64_t apart = blocks->columns.from[1];
    if (blocks->stream) td_stream_prepare(to, rows * columns * width);
    if (columns == 2)
        interleave(target, from, apart, rows, 2, width);
    else if (columns == 3)
        interleave(target, from, apart, rows, 3, width);
    else if (columns == 4)
        interleave(target, from, apart, rows, 4, width);
    else
        for (int64_t c = 0; c < columns; c++)
            move_singly(target + c * width, from + c * apart, (td_nest_axis){rows, columns * width, width},
                        width);
    if (blocks->stream) stream_bytes(to, buffer, rows * columns * width);
}

TD_INLINE void move_deinterleave(const td_blocks *blocks, char *to, const char *from, int64_t rows,
                                 int64_t columns, int width) {
    _Alignas(LINE) char buffer[TD_BUFFER_BYTES];
    const int64_t bytes = columns * width, *offsets = blocks->rows.to;
    if (bytes < 2 * (int64_t)sizeof(td_intv)) {
        for (int64_t r = 0; r < rows; r++)
            move_singly(to + offsets[r], from + r * width, (td_nest_axis){columns, width, rows * width},
                        width);
        return;
    }
    char *target = blocks->stream ? buffer : to;
    const int64_t apart = blocks->stream ? bytes : offsets[1];
    for (int64_t r = 0; blocks->stream && r < rows; r++) td_stream_prepare(to + offsets[r], bytes);
    deinterleave(target, apart, from, columns, rows, width);
    for (int64_t r = 0; blocks->stream && r < rows; r++)
        stream_bytes(to + offsets[r], buffer + r * bytes, bytes);
}

static void move_cells(const td_blocks *blocks, char *to, const char *from, int64_t rows, int64_t columns) {
    const td_block_side *side = &blocks->columns;
    int64_t bytes = blocks->run.extent * blocks->width, ahead = 1 + 4 * LINE / bytes;
    _Alignas(LINE) char buffer[TD_BUFFER_BYTES];
    bool buffered = blocks->stream && side->to[columns - 1] == (columns - 1) * bytes;
    for (int64_t r = 0; r < rows; r++) {
        char *target = buffered ? buffer : to + blocks->rows.to[r];
        const char *source = from + blocks->rows.from[r],
                   *later = from + blocks->rows.from[td_min(r + ahead, rows - 1)];
        if (buffered) td_stream_prepare(to + blocks->rows.to[td_min(r + 2, rows - 1)], columns * bytes);
        for (int64_t c = 0; c < columns; c++) {
            for (int64_t at = 0; at < bytes; at += LINE) __builtin_prefetch(later + side->from[c] + at);
            td_move_bytes(target + side->to[c], source + side->from[c], bytes);
        }
        if (buffered) stream_bytes(to + blocks->rows.to[r], buffer, columns * bytes);
    }
}

TD_INLINE void move_shuffle(const td_blocks *restrict blocks, char *restrict to, const char *restrict from,
                            int64_t rows, int64_t columns, int width) {
    const td_block_side *side = &blocks->columns;
    for (int64_t r = 0; r < rows; r++) {
        char *target = to + blocks->rows.to[r];
        const char *source = from + blocks->rows.from[r];
#pragma GCC unroll 4
        for (int64_t c = 0; c < columns; c++)
            memcpy(target + side->to[c], source + side->from[c], (size_t)width);
    }
}

/* Transposes as many columns as a vector has elements. The last tile steps back and overlaps its neighbour,
 * so there is no tail. */
TD_INLINE void transpose_strip(char *restrict to, const int64_t *to_offsets, const char *from,
                               const int64_t *from_offsets, const int64_t *prefetch_offsets, int64_t rows,
                               int width) {
    const int side = 16 / width, span = side * LANES;
    for (int64_t next = 0; next < rows; next += side) {
        int64_t r = td_min(next, rows - side);
        const char *source = from + r * width;
        if (prefetch_offsets && next * width % LINE == 0)
            for (int i = 0; i < span; i++) __builtin_prefetch(source + prefetch_offsets[i], 0, 2);
        td_intv tile[16];
#pragma GCC unroll 16
        for (int i = 0; i < side; i++)
            tile[i] = load_lanes(source + from_offsets[i], source + from_offsets[i + span - side]);
        transpose_lanes(tile, side, side, width);
#pragma GCC unroll 16
        for (int i = 0; i < side; i++) memcpy(to + to_offsets[r + i], &tile[i], sizeof(td_intv));
    }
}

static void unstage(const td_blocks *blocks, char *to, const char *stage, int64_t pitch, int64_t rows,
                    int64_t bytes) {
    const int64_t *offsets = blocks->rows.to;
    for (int64_t r = 0; r < rows; r++) {
        const char *later = to + offsets[td_min(r + 8, rows - 1)];
        if (blocks->stream) {
            td_stream_prepare(later, bytes);
            td_stream_bytes(to + offsets[r], stage + r * pitch, bytes);
        } else {
            for (int64_t at = 0; blocks->distant && at < bytes; at += LINE) __builtin_prefetch(later + at, 1);
            td_move_bytes(to + offsets[r], stage + r * pitch, bytes);
        }
    }
}

/* A strip of narrow elements has more source rows than a set of the cache has ways, so they are first copied
 * side by side. */
static void pack_strip(char *strip, int64_t *strip_offsets, const char *from, const int64_t *offsets,
                       const int64_t *later, int count, int64_t bytes) {
    for (int i = 0; i < count; i++) {
        for (int64_t at = 0; at < bytes; at += LINE) __builtin_prefetch(from + later[i] + at, 0, 2);
        strip_offsets[i] = i * bytes;
        td_move_bytes(strip + i * bytes, from + offsets[i], bytes);
    }
}

/* Elements that fill a lane need no shuffle, so a strip takes enough columns to write a line of each row. */
static void transpose_whole_lanes(char *restrict to, const int64_t *to_offsets, const char *from,
                                  const int64_t *from_offsets, int64_t rows, int64_t columns) {
    enum { WIDTH = 16, SPAN = LINE / WIDTH };
    for (int64_t next = 0; next < columns; next += SPAN) {
        const int64_t c = td_min(next, columns - SPAN);
        const char *sources[SPAN];
        for (int i = 0; i < SPAN; i++) sources[i] = from + from_offsets[c + i];
        for (int64_t r = 0; r < rows; r++) {
            char *target = to + to_offsets[r] + c * WIDTH;
#pragma GCC unroll 4
            for (int i = 0; i < SPAN; i += LANES) {
                const td_intv lanes = load_lanes(sources[i] + r * WIDTH, sources[i + LANES - 1] + r * WIDTH);
                memcpy(target + i * WIDTH, &lanes, sizeof lanes);
            }
        }
    }
}

TD_INLINE void transpose_block(const td_blocks *blocks, char *to, const int64_t *to_offsets, const char *from,
                               int64_t rows, int64_t columns, int width) {
    if (width == 16 && columns * width >= LINE && !blocks->stream) { /* from memory, prefetching pays more */
        transpose_whole_lanes(to, to_offsets, from, blocks->columns.from, rows, columns);
        return;
    }
    const int span = 16 / width * LANES;
    for (int64_t next = 0; next < columns; next += span) {
        int64_t c = td_min(next, columns - span), strip_offsets[sizeof(td_intv)];
        const int64_t *offsets = blocks->columns.from + c;
        const int64_t *later = blocks->distant ? offsets + td_min(8, columns - span - c) : NULL;
        _Alignas(LINE) char strip[TD_BLOCK_SIDE * sizeof(td_intv)];
        if (later && span > 8) {
            pack_strip(strip, strip_offsets, from, offsets, later, span, rows * width);
            transpose_strip(to + c * width, to_offsets, strip, strip_offsets, NULL, rows, width);
        } else {
            transpose_strip(to + c * width, to_offsets, from, offsets, later, rows, width);
        }
    }
}

/* A block goes through a stage if it is to be streamed out in long pieces, or if the target's rows would
 * compete for a few sets of the cache. The stage's own rows are an odd number of lines apart, unless they are
 * short and leave as one piece. */
TD_INLINE void move_transpose(const td_blocks *blocks, char *to, const char *from, int64_t rows,
                              int64_t columns, int width) {
    int64_t bytes = columns * width;
    if (rows * width < 16 || bytes < 16 * LANES) {
        move_shuffle(blocks, to, from, rows, columns, width);
        return;
    }
    _Alignas(LINE) char stage[TD_STAGE_BYTES + TD_BLOCK_SIDE * LINE];
    const int64_t *offsets = blocks->rows.to;
    bool staged = rows * bytes > TD_BUFFER_BYTES && (blocks->stream || offsets[1] % (8 * LINE) == 0);
    bool dense = staged && bytes < 8 * LINE;
    for (int64_t r = 0; dense && r < rows; r++) dense = offsets[r] == r * bytes;
    int64_t stage_offsets[TD_BLOCK_SIDE], pitch = dense ? bytes : (td_ceil_div(bytes, LINE) | 1) * LINE;
    for (int64_t r = 0; staged && r < rows; r++) stage_offsets[r] = r * pitch;
    transpose_block(blocks, staged ? stage : to, staged ? stage_offsets : offsets, from, rows, columns,
                    width);
    if (staged) unstage(blocks, to, stage, pitch, dense ? 1 : rows, dense ? rows * bytes : bytes);
}

#define DEFINE_WIDTH(name, width)                                                                            \
    static void name##_##width(const td_blocks *blocks, char *to, const char *from, int64_t rows,            \
                               int64_t columns) {                                                            \
        name(blocks, to, from, rows, columns, width);                                                        \
    }
#define DEFINE_WIDTHS(name)                                                                                  \
    DEFINE_WIDTH(name, 1)                                                                                    \
    DEFINE_WIDTH(name, 2) DEFINE_WIDTH(name, 4) DEFINE_WIDTH(name, 8) DEFINE_WIDTH(name, 16)
#define WIDTHS(name)                                                                                         \
    { name##_1, name##_2, name##_4, name##_8, name##_16 }

DEFINE_WIDTHS(move_runs)
DEFINE_WIDTHS(move_transpose)
DEFINE_WIDTHS(move_interleave)
DEFINE_WIDTHS(move_deinterleave)
DEFINE_WIDTHS(move_shuffle)

const td_block_movers TD_ISA_NAME(movers) = {{
    [TD_BLOCK_RUNS] = WIDTHS(move_runs),
    [TD_BLOCK_TRANSPOSE] = WIDTHS(move_transpose),
    [TD_BLOCK_INTERLEAVE] = WIDTHS(move_interleave),
    [TD_BLOCK_DEINTERLEAVE] = WIDTHS(move_deinterleave),
    [TD_BLOCK_CELLS] = {move_cells, move_cells, move_cells, move_cells, move_cells},
    [TD_BLOCK_SHUFFLE] = WIDTHS(move_shuffle),
}};
