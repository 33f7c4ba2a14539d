/* The inner loops of a copy: one block of each kind, for each element width. */
#include "kernels/isa.h"
#include "kernels/layout/block.h"
#include "kernels/layout/lanes.h"
#include "kernels/layout/stream.h"

TD_INLINE void move_strided(char *restrict to, int64_t to_step, const char *restrict from, int64_t from_step,
                            int64_t count, int width) {
    for (int64_t i = 0; i < count; i++) memcpy(to + i * to_step, from + i * from_step, (size_t)width);
}

/* Constant steps let the compiler use vectors. */
TD_INLINE void move_run(char *to, const char *from, td_nest_axis run, int width) {
    if (run.to != width)
        move_strided(to, run.to, from, run.from, run.extent, width);
    else if (run.from == 0)
        move_strided(to, width, from, 0, run.extent, width);
    else if (run.from == -width)
        move_strided(to, width, from, -width, run.extent, width);
    else if (run.from == 2 * width)
        move_strided(to, width, from, 2 * width, run.extent, width);
    else
        move_strided(to, width, from, run.from, run.extent, width);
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
    if (run.to == width && run.from == width)
        move_dense_runs(blocks, to, from, rows, columns * width);
    else
        for (int64_t r = 0; r < rows; r++)
            move_run(to + blocks->rows.to[r], from + blocks->rows.from[r], run, width);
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

/* The last tile of each side steps back and overlaps its neighbour, so there are no tails. */
TD_INLINE void transpose_to_stage(char *restrict stage, const char *from, const int64_t *offsets,
                                  int64_t rows, int64_t columns, int width) {
    const int side = 16 / width;
    for (int64_t next_column = 0; next_column < columns; next_column += side * LANES) {
        int64_t c = td_min(next_column, columns - side * LANES);
        for (int64_t next_row = 0; next_row < rows; next_row += side) {
            int64_t r = td_min(next_row, rows - side);
            const char *source = from + r * width;
            vector tile[16];
#pragma GCC unroll 16
            for (int i = 0; i < side; i++)
                tile[i] = load_lanes(source + offsets[c + i], source + offsets[c + i + side * (LANES - 1)]);
            transpose_lanes(tile, width);
#pragma GCC unroll 16
            for (int i = 0; i < side; i++)
                memcpy(stage + ((r + i) * columns + c) * width, &tile[i], sizeof(vector));
        }
    }
}

static void unstage(const td_blocks *blocks, char *to, const char *stage, int64_t rows, int64_t bytes) {
    if (blocks->stream)
        for (int64_t r = 0; r < rows; r++) td_stream_bytes(to + blocks->rows.to[r], stage + r * bytes, bytes);
    else
        for (int64_t r = 0; r < rows; r++) td_move_bytes(to + blocks->rows.to[r], stage + r * bytes, bytes);
}

/* Rows whose stride is a power of two compete for one set of the cache. Going through a dense stage touches
 * each line of the target once. */
TD_INLINE void move_transpose(const td_blocks *blocks, char *to, const char *from, int64_t rows,
                              int64_t columns, int width) {
    if (rows * width < 16 || columns * width < 16 * LANES) {
        move_shuffle(blocks, to, from, rows, columns, width);
        return;
    }
    _Alignas(64) char stage[TD_STAGE_BYTES];
    transpose_to_stage(stage, from, blocks->columns.from, rows, columns, width);
    unstage(blocks, to, stage, rows, columns * width);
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
DEFINE_WIDTHS(move_shuffle)

const td_block_movers TD_ISA_NAME(movers) = {{
    [TD_BLOCK_RUNS] = WIDTHS(move_runs),
    [TD_BLOCK_TRANSPOSE] = WIDTHS(move_transpose),
    [TD_BLOCK_SHUFFLE] = WIDTHS(move_shuffle),
}};
