#include "kernels/layout/block.h"

#include <stdlib.h>

#include "kernels/cpu.h"
#include "kernels/isa.h"
#include "kernels/layout/stream.h"

enum { WIDEST = 16, LINE = 64, FEW_ELEMENTS = 64, LONG_RUN = 12, LONGEST_CELL = 512 };
enum { RUN_BLOCK_BYTES = 128 * 1024, SHARED_RUN_BYTES = 2048, DISTANT_BYTES = 512 * 1024 };

/* The axes that no side of the block has taken yet. */
typedef struct {
    td_nest nest;
    td_block_side *cut_by[TD_MAX_RANK]; /* the side that took a part of the axis, or NULL */
} leftover;

/* Orders the axes as they lie in the target, which is then walked forwards. */
static void build_nest(td_blocks *blocks, td_nest *nest, const td_view *to, const td_view *from) {
    td_nest_axis sorted[TD_MAX_RANK];
    int rank = 0;
    for (int i = to->rank - 1; i >= 0; i--) {
        if (to->shape[i] == 1) continue;
        td_nest_axis axis = {to->shape[i], to->strides[i] * blocks->width, from->strides[i] * blocks->width};
        if (axis.to < 0) {
            blocks->to_start += (axis.extent - 1) * axis.to;
            blocks->from_start += (axis.extent - 1) * axis.from;
            axis = (td_nest_axis){axis.extent, -axis.to, -axis.from};
        }
        int slot = rank++;
        for (; slot > 0 && sorted[slot - 1].to > axis.to; slot--) sorted[slot] = sorted[slot - 1];
        sorted[slot] = axis;
    }
    nest->rank = 0;
    for (int i = 0; i < rank; i++) td_nest_push(nest, sorted[i]);
    if (nest->rank == 0) nest->axes[nest->rank++] = (td_nest_axis){1, blocks->width, blocks->width};
}

/* A short run that is dense on both sides moves as one wider element. */
static void merge_elements(td_blocks *blocks, td_nest *nest) {
    td_nest_axis run = nest->axes[0];
    int64_t bytes = run.extent * blocks->width;
    if (nest->rank == 1 || run.to != blocks->width || run.from != blocks->width) return;
    if (bytes > WIDEST || (bytes & (bytes - 1))) return;
    blocks->width = bytes;
    nest->rank--;
    for (int i = 0; i < nest->rank; i++) nest->axes[i] = nest->axes[i + 1];
}

static bool is_free(const leftover *rest, int axis) {
    return rest->nest.axes[axis].extent > 1 && !rest->cut_by[axis];
}

static int nearest_in_target(const leftover *rest) {
    for (int i = 0; i < rest->nest.rank; i++)
        if (is_free(rest, i)) return i;
    return -1;
}

/* A broadcast axis does not move in the source, so it counts as the farthest. */
static int nearest_in_source(const leftover *rest) {
    int best = -1;
    uint64_t least = 0;
    for (int i = 0; i < rest->nest.rank; i++) {
        uint64_t distance = (uint64_t)llabs(rest->nest.axes[i].from) - 1;
        if (is_free(rest, i) && (best < 0 || distance < least)) best = i, least = distance;
    }
    return best;
}

/* Moves `part` steps of an axis into a side. If that is not all of it, the side can take no more. */
static void cut(leftover *rest, int index, int64_t part, td_block_side *side) {
    td_nest_axis *axis = &rest->nest.axes[index];
    if (part == axis->extent) {
        side->last_count = side->count *= part;
        axis->extent = 1;
        return;
    }
    int64_t steps = td_ceil_div(axis->extent, part);
    side->last_count = side->count * (axis->extent - (steps - 1) * part);
    side->count *= part;
    side->cut = index;
    rest->cut_by[index] = side;
    *axis = (td_nest_axis){steps, axis->to * part, axis->from * part};
}

/* Grows a side's tables by an axis, up to `limit` entries. False if there was no room or no axis. */
static bool grow(leftover *rest, int index, td_block_side *side, int64_t limit) {
    if (index < 0 || side->cut >= 0 || side->count * 2 > limit) return false;
    const td_nest_axis *axis = &rest->nest.axes[index];
    int64_t count = side->count;
    int64_t part = axis->extent <= limit && axis->extent * count <= limit ? axis->extent : limit / count;
    for (int64_t i = count; i < part * count; i++) {
        side->to[i] = side->to[i - count] + axis->to;
        side->from[i] = side->from[i - count] + axis->from;
    }
    cut(rest, index, part, side);
    return true;
}

static void start_side(td_block_side *side) {
    side->count = side->last_count = 1;
    side->cut = -1;
    side->to[0] = side->from[0] = 0;
}

static void start(td_blocks *blocks, leftover *rest, const td_nest *nest) {
    start_side(&blocks->rows);
    start_side(&blocks->columns);
    rest->nest.rank = nest->rank;
    int i = 0;
    do { /* build_nest leaves at least one axis */
        rest->nest.axes[i] = nest->axes[i];
        rest->cut_by[i] = NULL;
    } while (++i < nest->rank);
}

static td_block_kind plan_runs(td_blocks *blocks, leftover *rest) {
    blocks->run = rest->nest.axes[0];
    int64_t bytes = blocks->run.extent * blocks->width;
    cut(rest, 0, bytes <= RUN_BLOCK_BYTES ? blocks->run.extent : RUN_BLOCK_BYTES / blocks->width,
        &blocks->columns);
    if (rest->nest.rank == 1) return TD_BLOCK_RUNS;
    int64_t limit = td_min(TD_BLOCK_SIDE, RUN_BLOCK_BYTES / bytes);
    while (grow(rest, nearest_in_target(rest), &blocks->rows, limit)) {
    }
    return TD_BLOCK_RUNS;
}

/* Runs that lie between each other in the source, like the channels of an image, are read together. */
static td_block_kind plan_shared_runs(td_blocks *blocks, leftover *rest) {
    blocks->run = rest->nest.axes[0];
    cut(rest, 0, td_min(blocks->run.extent, SHARED_RUN_BYTES / blocks->width), &blocks->columns);
    while (grow(rest, nearest_in_source(rest), &blocks->rows, LINE)) {
    }
    return TD_BLOCK_RUNS;
}

static bool interleaves(const td_nest *nest, int64_t width) {
    td_nest_axis planes = nest->axes[0], run = nest->axes[1];
    return (planes.extent <= 4 || planes.extent * width < 32) && planes.to == width &&
           run.to == planes.extent * width && run.from == width && run.extent >= 2 * LONG_RUN;
}

static td_block_kind plan_interleave(td_blocks *blocks, leftover *rest) {
    grow(rest, 0, &blocks->columns, TD_BLOCK_SIDE);
    int64_t rows = TD_BUFFER_BYTES / (blocks->columns.count * blocks->width) / LINE * LINE;
    cut(rest, 1, td_min(rest->nest.axes[1].extent, rows), &blocks->rows);
    return TD_BLOCK_INTERLEAVE;
}

static bool deinterleaves(const leftover *rest, int64_t width) {
    const td_nest_axis run = rest->nest.axes[0], planes = rest->nest.axes[nearest_in_source(rest)];
    return planes.extent <= td_most_planes(width) && planes.from == width &&
           run.from == planes.extent * width && run.to == width && run.extent * width >= 2 * LINE;
}

static td_block_kind plan_deinterleave(td_blocks *blocks, leftover *rest) {
    grow(rest, nearest_in_source(rest), &blocks->rows, TD_BLOCK_SIDE);
    int64_t columns = TD_BUFFER_BYTES / blocks->rows.count / LINE * LINE / blocks->width;
    cut(rest, 0, td_min(rest->nest.axes[0].extent, columns), &blocks->columns);
    return TD_BLOCK_DEINTERLEAVE;
}

static td_block_kind plan_cells(td_blocks *blocks, leftover *rest) {
    blocks->run = rest->nest.axes[0];
    rest->nest.axes[0].extent = 1;
    int64_t bytes = blocks->run.extent * blocks->width;
    while (grow(rest, nearest_in_target(rest), &blocks->columns, td_min(32, TD_BUFFER_BYTES / 2 / bytes))) {
    }
    while (grow(rest, nearest_in_source(rest), &blocks->rows, td_min(TD_BLOCK_SIDE, 16384 / bytes))) {
    }
    return TD_BLOCK_CELLS;
}

/* Short runs are transposed like elements if they follow each other differently in source and target. */
static td_block_kind plan_dense_runs(td_blocks *blocks, leftover *rest) {
    const td_nest *nest = &rest->nest;
    bool in_order = true;
    for (int i = 2; i < nest->rank; i++)
        if (nest->axes[i].from != 0 && llabs(nest->axes[i].from) < llabs(nest->axes[1].from))
            in_order = false;
    if (in_order || nest->axes[0].extent * blocks->width > LONGEST_CELL) return plan_runs(blocks, rest);
    return plan_cells(blocks, rest);
}

/* The sides take turns, each with the axis that continues it in memory. False if one stays too short to fill
 * a vector. */
static bool plan_transpose(td_blocks *blocks, leftover *rest) {
    td_block_side *rows = &blocks->rows, *columns = &blocks->columns;
    int64_t width = blocks->width;
    int64_t column_limit = width <= 2 ? 256 : width <= 8 ? 128 : 64;
    int64_t row_limit = td_min(TD_BLOCK_SIDE, TD_STAGE_BYTES / width / column_limit);
    if (!blocks->distant) column_limit /= 2, row_limit /= 4;
    for (bool more_rows = true, more_columns = true; more_rows || more_columns;) {
        if (more_columns && (!more_rows || columns->count <= rows->count)) {
            int axis = nearest_in_target(rest);
            more_columns = axis >= 0 && rest->nest.axes[axis].to == columns->count * width &&
                           grow(rest, axis, columns, column_limit);
        } else {
            int axis = nearest_in_source(rest);
            more_rows = axis >= 0 && rest->nest.axes[axis].from == rows->count * width &&
                        grow(rest, axis, rows, row_limit);
        }
    }
    return rows->count * width >= 16 && columns->count * width >= 32 && rows->count * columns->count >= 64;
}

static td_block_kind plan_shuffle(td_blocks *blocks, leftover *rest) {
    while (grow(rest, nearest_in_target(rest), &blocks->columns, 64)) {
    }
    while (grow(rest, nearest_in_source(rest), &blocks->rows, 64)) {
    }
    return TD_BLOCK_SHUFFLE;
}

static td_block_kind plan_block(td_blocks *blocks, leftover *rest, const td_nest *nest) {
    start(blocks, rest, nest);
    if (nest->rank == 1 || td_nest_count(nest) <= FEW_ELEMENTS) return plan_runs(blocks, rest);
    td_nest_axis inner = nest->axes[0];
    if (inner.to == blocks->width && inner.from == blocks->width) return plan_dense_runs(blocks, rest);
    if (interleaves(nest, blocks->width)) return plan_interleave(blocks, rest);
    if (deinterleaves(rest, blocks->width)) return plan_deinterleave(blocks, rest);
    if (inner.from == 0 || nearest_in_source(rest) == 0)
        return inner.extent >= LONG_RUN ? plan_runs(blocks, rest) : plan_shuffle(blocks, rest);
    if (inner.extent >= LONG_RUN * LONG_RUN && llabs(inner.from) <= 4 * blocks->width)
        return plan_shared_runs(blocks, rest);
    if (plan_transpose(blocks, rest)) return TD_BLOCK_TRANSPOSE;
    start(blocks, rest, nest);
    if (inner.extent >= LONG_RUN && llabs(inner.from) < LINE) return plan_shared_runs(blocks, rest);
    return plan_shuffle(blocks, rest);
}

/* Blocks of tables follow each other as they lie in the source, because it is the reads that wait. */
static void order_blocks(td_blocks *blocks, const leftover *rest, bool by_source) {
    int order[TD_MAX_RANK], rank = 0;
    for (int i = 0; i < rest->nest.rank; i++) {
        if (rest->nest.axes[i].extent == 1) continue;
        int slot = rank++;
        for (; by_source && slot > 0 &&
               llabs(rest->nest.axes[order[slot - 1]].from) > llabs(rest->nest.axes[i].from);
             slot--)
            order[slot] = order[slot - 1];
        order[slot] = i;
    }
    blocks->outer.rank = rank;
    for (int i = 0; i < rank; i++) {
        blocks->outer.axes[i] = rest->nest.axes[order[i]];
        if (rest->cut_by[order[i]]) rest->cut_by[order[i]]->cut = i;
    }
    blocks->count = td_nest_count(&blocks->outer);
}

static bool should_stream(const td_nest *nest, td_block_kind kind, int64_t width, size_t written) {
    const td_nest_axis run = nest->axes[0];
    if (kind != TD_BLOCK_RUNS || (run.from != 0 && run.from != width)) return written >= TD_STREAM_BYTES;
    if (written < td_cpu.cache_bytes / 2) return false;
    size_t read = written;
    for (int i = 0; i < nest->rank; i++)
        if (nest->axes[i].from == 0) read /= (size_t)nest->axes[i].extent;
    return written + read >= td_cpu.cache_bytes;
}

void td_blocks_plan(td_blocks *blocks, const td_view *to, const td_view *from, size_t whole_bytes) {
    blocks->width = (int64_t)td_element_size(to->dtype);
    blocks->count = blocks->to_start = blocks->from_start = 0;
    if (td_view_count(to) == 0) return;
    blocks->distant = whole_bytes >= DISTANT_BYTES;

    td_nest nest;
    build_nest(blocks, &nest, to, from);
    merge_elements(blocks, &nest);
    leftover rest;
    td_block_kind kind = plan_block(blocks, &rest, &nest);
    blocks->stream = should_stream(&nest, kind, blocks->width, whole_bytes);
    blocks->move = TD_VARIANT(td_block_movers, td_movers)->move[kind][__builtin_ctzll(blocks->width)];
    order_blocks(blocks, &rest, kind != TD_BLOCK_RUNS && kind != TD_BLOCK_INTERLEAVE);
}

static int64_t side_count(const td_blocks *blocks, const td_block_side *side, const td_nest_cursor *cursor) {
    bool last = side->cut >= 0 && cursor->index[side->cut] == blocks->outer.axes[side->cut].extent - 1;
    return last ? side->last_count : side->count;
}

void td_blocks_copy(const td_blocks *blocks, char *to, const char *from, int64_t first, int64_t count) {
    if (count == 0) return;
    td_nest_cursor cursor = {0};
    td_cursor_seek(&cursor, &blocks->outer, first);
    for (; count > 0; count--, td_cursor_advance(&cursor, &blocks->outer))
        blocks->move(blocks, to + blocks->to_start + cursor.to, from + blocks->from_start + cursor.from,
                     side_count(blocks, &blocks->rows, &cursor),
                     side_count(blocks, &blocks->columns, &cursor));
    if (blocks->stream) td_stream_finish();
}
