#include <string.h>

#include "kernels/axes/counting.h"
#include "kernels/axes/lines.h"
#include "kernels/axes/rank.h"
#include "kernels/axes/sort.h"
#include "kernels/axes/staging.h"

enum { TILE_ELEMENTS = 1 << 12, CHUNK = 1 << 16 };

typedef struct {
    const td_lines *lines;
    int64_t kept;
    char *values;
    int64_t *indices;
    int64_t per_tile;            /* short lines */
    int64_t line, *keys, *order; /* a long line */
} ordering;

/* A line's order is worked out in its place among the indices, if all of it is kept. */
static int64_t *order_for(const ordering *job, int64_t line, int64_t *room) {
    return job->kept == job->lines->length ? job->indices + line * job->kept : room;
}

static void keep(const ordering *job, int64_t line, const int64_t *order, int64_t first, int64_t count) {
    const td_lines *lines = job->lines;
    int64_t at = line * job->kept + first;
    if (job->kept < lines->length) memcpy(job->indices + at, order + first, (size_t)count * sizeof *order);
    if (job->values)
        lines->codec->take(td_line_at(lines, line, 0), order + first, count,
                           job->values + at * lines->element_size);
}

static void order_short_lines(const void *context, int64_t tile, void *scratch) {
    const ordering *job = context;
    const td_lines *lines = job->lines;
    const td_ranker *ranker = td_active_ranker();
    int64_t first = tile * job->per_tile, count = td_min(job->per_tile, lines->count - first);
    int64_t length = lines->length, *spare = scratch, *room = spare + length, *keys = room + length;
    lines->codec->encode_64(td_line_at(lines, first, 0), count * length, lines->descending, keys);
    for (int64_t i = 0; i < count; i++) {
        int64_t *order = order_for(job, first + i, room);
        ranker->serial(keys + i * length, length, order, spare);
        keep(job, first + i, order, 0, job->kept);
    }
}

static void encode_chunk(const void *context, int64_t chunk, void *scratch) {
    (void)scratch;
    const ordering *job = context;
    const td_lines *lines = job->lines;
    int64_t first = chunk * CHUNK, count = td_min(CHUNK, lines->length - first);
    lines->codec->encode_64(td_line_at(lines, job->line, first), count, lines->descending, job->keys + first);
}

static void keep_chunk(const void *context, int64_t chunk, void *scratch) {
    (void)scratch;
    const ordering *job = context;
    keep(job, job->line, job->order, chunk * CHUNK, td_min(CHUNK, job->kept - chunk * CHUNK));
}

void td_order_lines(td_runtime *runtime, const td_lines *lines, int64_t kept, char *values,
                    int64_t *indices) {
    ordering job = {.lines = lines, .kept = kept, .values = values, .indices = indices};
    int64_t length = lines->length;
    if (!td_lines_are_long(lines)) {
        job.per_tile = td_lines_per_tile(lines, TILE_ELEMENTS);
        size_t scratch = (size_t)((job.per_tile + 2) * length) * sizeof(int64_t);
        td_for_tiles(runtime, td_ceil_div(lines->count, job.per_tile), scratch, order_short_lines, &job);
        return;
    }
    job.keys = td_borrow(runtime, td_size_mul((size_t)length, (kept < length ? 3 : 2) * sizeof(int64_t)));
    for (; job.line < lines->count; job.line++) {
        job.order = order_for(&job, job.line, job.keys + 2 * length);
        if (!td_order_by_counting(runtime, lines, job.line, job.order)) {
            td_for_tiles(runtime, td_ceil_div(length, CHUNK), 0, encode_chunk, &job);
            td_active_ranker()->tiled(runtime, job.keys, length, job.order, job.keys + length);
        }
        if (values || kept < length) td_for_tiles(runtime, td_ceil_div(kept, CHUNK), 0, keep_chunk, &job);
    }
    td_give_back(runtime, job.keys);
}

void td_argsort(td_runtime *runtime, const td_view *x, int axis, bool descending, const td_view *indices) {
    td_lines lines = td_lines_along(runtime, x, axis, descending);
    td_view target = td_axis_last(indices, axis);
    char *staged = td_stage(runtime, &target);
    td_order_lines(runtime, &lines, lines.length, NULL, (int64_t *)staged);
    td_deliver(runtime, &target, staged);
}
