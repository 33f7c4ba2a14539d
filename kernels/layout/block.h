/* How a strided copy is cut into blocks of rows and columns that stay in the cache.
 *
 * The rows of a block, and the columns of all but the simplest, span several axes and are listed in tables of
 * offsets. That is what keeps a permutation of many tiny axes as fast as the transpose of a matrix. */
#pragma once

#include "kernels/layout/nest.h"

/* A block of a transpose reads and writes pieces of 512 bytes or more, which main memory needs to reach its
 * speed, and still fits the second-level cache. */
enum { TD_BLOCK_SIDE = 256, TD_STAGE_BYTES = 128 * 1024 };

/* What is put together in the first-level cache before it is streamed out: an interleaved block, or a row of
 * cells.
 */
enum { TD_BUFFER_BYTES = 8192 };

/* The rows of a deinterleaved block. More than these fill a vector, and so suit a transposed one. */
static inline int64_t td_most_planes(int64_t width) { return width == 1 ? 15 : 8; }

typedef enum {
    TD_BLOCK_RUNS,         /* the columns are one axis, with the strides of `run` */
    TD_BLOCK_TRANSPOSE,    /* the columns are adjacent in the target, and the rows in the source */
    TD_BLOCK_INTERLEAVE,   /* a few columns, each dense in the source, alternate in the target */
    TD_BLOCK_DEINTERLEAVE, /* a few rows, each dense in the target, alternate in the source */
    TD_BLOCK_CELLS,        /* each row and column holds a short dense `run` */
    TD_BLOCK_SHUFFLE,      /* anything else */
} td_block_kind;

typedef struct {
    int64_t count, last_count;
    int cut; /* the outer axis whose last step has only `last_count`, or -1 */
    int64_t to[TD_BLOCK_SIDE], from[TD_BLOCK_SIDE];
} td_block_side;

typedef struct td_blocks td_blocks;
typedef void td_block_fn(const td_blocks *blocks, char *to, const char *from, int64_t rows, int64_t columns);

struct td_blocks {
    td_block_fn *move;
    int64_t width;                /* of an element, which may be several of the tensor's */
    int64_t count;                /* of blocks */
    int64_t to_start, from_start; /* of the first block */
    bool distant;                 /* too large for the core's own cache */
    bool stream;                  /* too large for any cache */
    td_nest_axis run;
    td_nest outer;
    td_block_side rows, columns;
};

/* By kind and by the logarithm of the width. */
typedef struct {
    td_block_fn *move[TD_BLOCK_SHUFFLE + 1][5];
} td_block_movers;

void td_blocks_plan(td_blocks *blocks, const td_view *to, const td_view *from, size_t whole_bytes);

void td_blocks_copy(const td_blocks *blocks, char *to, const char *from, int64_t first, int64_t count);
