/* A line is scanned against a limit that k of its keys are known to meet, so most vectors are skipped after
 * one comparison. The limit starts from a sample and tightens as candidates pile up. A long line is cut into
 * pieces, whose winners then compete in the same way. */
#include <math.h>
#include <string.h>

#include "kernels/axes/key_sort.h"
#include "kernels/axes/lines.h"
#include "kernels/axes/rank.h"
#include "kernels/axes/sort.h"
#include "kernels/axes/staging.h"

enum { TILE_ELEMENTS = 1 << 16, PIECE_ELEMENTS = 1 << 17, MAX_SCANNED_K = 1 << 18 };

typedef struct {
    const td_lines *lines;
    int64_t k, pieces, per_tile;
    char *values; /* k for each piece of each line */
    int64_t *indices;
} selection;

static int64_t sample_width(int64_t k) { return td_ceil_div(2 * k, TD_KEY_COLUMNS) * TD_KEY_COLUMNS; }
static int64_t capacity_for(int64_t k) { return 3 * k + 2 * TD_COLLECT_STEP; }

/* With the elements laid out in rows, each column's lowest key is another element's, so k keys are at or
 * below the k-th lowest of those. The rows sampled reach the end, where an ordered line has its best. */
static int64_t sampled_limit(const selection *job, const char *x, int64_t count, int64_t *room) {
    const td_lines *lines = job->lines;
    int64_t width = sample_width(job->k), rows = count / width;
    int64_t step = 1 + (int64_t)sqrtf((float)rows) / 4, sampled = td_ceil_div(rows, step);
    int64_t first = count - ((sampled - 1) * step + 1) * width;
    lines->codec->lowest_keys(x + first * lines->element_size, sampled, step * width, width,
                              lines->descending, room);
    td_key_sorter_for(sizeof *room)->sort(room, room + width, width);
    return room[job->k - 1];
}

/* Leaves the best k, in order. `room` holds twice the capacity. */
static void keep_best(td_candidates *found, int64_t k, int64_t *room) {
    int64_t *order = room, *spare = room + found->capacity;
    td_active_ranker()->serial(found->keys, found->count, order, spare);
    for (int64_t i = 0; i < k; i++) {
        spare[i] = found->keys[order[i]];
        order[i] = found->positions[order[i]];
    }
    memcpy(found->keys, spare, (size_t)k * sizeof *spare);
    memcpy(found->positions, order, (size_t)k * sizeof *order);
    found->count = k;
}

/* False if fewer than k keys meet the limit, as when a client rewrites x after it was sampled. */
static bool scan(const selection *job, const char *x, int64_t count, int64_t limit, td_candidates *found,
                 int64_t *room) {
    found->count = 0;
    for (int64_t at = 0; at < count;) {
        at = job->lines->codec->collect(x, at, count, job->lines->descending, limit, found);
        if (found->count < job->k) return false;
        keep_best(found, job->k, room);
        if (found->keys[job->k - 1] == INT64_MIN) break;
        limit = found->keys[job->k - 1] - 1; /* a later equal loses */
    }
    return true;
}

static void select_in_pieces(const void *context, int64_t tile, void *scratch) {
    const selection *job = context;
    const td_lines *lines = job->lines;
    int64_t k = job->k, capacity = capacity_for(k), piece_length = lines->length / job->pieces;
    td_candidates found = {.keys = scratch, .positions = (int64_t *)scratch + capacity, .capacity = capacity};
    int64_t *room = found.positions + capacity;
    int64_t end = td_min((tile + 1) * job->per_tile, lines->count * job->pieces);
    for (int64_t unit = tile * job->per_tile; unit < end; unit++) {
        int64_t piece = unit % job->pieces, first = piece * piece_length;
        int64_t count = piece + 1 < job->pieces ? piece_length : lines->length - first;
        const char *x = td_line_at(lines, unit / job->pieces, first);
        if (!scan(job, x, count, sampled_limit(job, x, count, room), &found, room))
            scan(job, x, count, INT64_MAX, &found, room);
        lines->codec->take(x, found.positions, k, job->values + unit * k * lines->element_size);
        for (int64_t i = 0; i < k; i++) job->indices[unit * k + i] = first + found.positions[i];
    }
}

static void select_best(td_runtime *runtime, const td_lines *lines, int64_t k, char *values,
                        int64_t *indices) {
    if (k > MAX_SCANNED_K || lines->length < 2 * sample_width(k)) {
        td_order_lines(runtime, lines, k, values, indices);
        return;
    }
    selection job = {lines, k, td_max(lines->length / td_max(PIECE_ELEMENTS, 32 * k), 1), 1, values, indices};
    size_t scratch = (size_t)capacity_for(k) * 4 * sizeof(int64_t);
    if (job.pieces == 1) {
        job.per_tile = td_max(TILE_ELEMENTS / (lines->length + 32 * sample_width(k)), 1);
        td_for_tiles(runtime, td_ceil_div(lines->count, job.per_tile), scratch, select_in_pieces, &job);
        return;
    }
    td_lines winners = *lines;
    winners.length = job.pieces * k;
    int64_t total = winners.count * winners.length;
    job.indices =
        td_borrow(runtime, td_size_mul((size_t)total, sizeof(int64_t) + (size_t)lines->element_size));
    winners.x = job.values = (char *)(job.indices + total);
    td_for_tiles(runtime, lines->count * job.pieces, scratch, select_in_pieces, &job);
    select_best(runtime, &winners, k, values, indices);
    for (int64_t line = 0; line < lines->count; line++)
        for (int64_t i = line * k; i < (line + 1) * k; i++)
            indices[i] = job.indices[line * winners.length + indices[i]];
    td_give_back(runtime, job.indices);
}

void td_top_k(td_runtime *runtime, const td_view *x, int axis, bool descending, const td_view *values,
              const td_view *indices) {
    td_lines lines = td_lines_along(runtime, x, axis, descending);
    td_view value_target = td_axis_last(values, axis), index_target = td_axis_last(indices, axis);
    char *staged_values = td_stage(runtime, &value_target),
         *staged_indices = td_stage(runtime, &index_target);
    select_best(runtime, &lines, values->shape[axis], staged_values, (int64_t *)staged_indices);
    td_deliver(runtime, &value_target, staged_values);
    td_deliver(runtime, &index_target, staged_indices);
}
