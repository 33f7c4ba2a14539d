#include "kernels/selection/repeat.h"

#include "kernels/layout/copy.h"
#include "kernels/selection/take.h"

enum { TILE = 1 << 15 };

void td_repeat_evenly(td_runtime *runtime, const td_view *x, int axis, const td_view *out) {
    if (td_view_count(out) == 0) return;
    const int64_t inner = out->strides[axis], times = out->shape[axis] / x->shape[axis];
    const td_view from = {
        td_dense(runtime, x).data, x->dtype, 3, {td_view_count(x) / inner, times, inner}, {inner, 0, 1}};
    td_view to = from;
    to.data = out->data;
    td_view_set_row_major(&to);
    td_copy(runtime, &to, &from);
}

typedef struct {
    int64_t *counts, length, *sum;
} count_run;

static void sum_run(const void *context, int64_t tile, void *scratch) {
    (void)tile, (void)scratch;
    const count_run run = *(const count_run *)context;
    int64_t sum = *run.sum;
    for (int64_t i = 0; i < run.length; i++) {
        const int64_t count = run.counts[i];
        run.counts[i] = sum;
        if (td_add_fits(sum, count, &sum)) continue;
        sum = -1;
        break;
    }
    *run.sum = sum;
}

/* The runs follow each other. Each is a tile only so that a cancel is noticed. */
int64_t td_counts_to_starts(td_runtime *runtime, int64_t *counts, int64_t length) {
    int64_t sum = 0;
    for (int64_t at = 0; at < length && sum >= 0; at += TILE)
        td_for_tiles(runtime, 1, 0, sum_run, &(count_run){counts + at, td_min(TILE, length - at), &sum});
    return sum;
}

typedef struct {
    const int64_t *starts;
    int64_t slices, total, *sources;
} repetition;

/* The last slice that starts at or before the index. */
static int64_t slice_at(const repetition *job, int64_t index) {
    int64_t low = 0, high = job->slices;
    while (high - low > 1) {
        const int64_t middle = low + (high - low) / 2;
        *(job->starts[middle] <= index ? &low : &high) = middle;
    }
    return low;
}

/* Marks where each slice starts and carries the marks forward, which needs no branch on the counts. */
static void find_sources(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const repetition *job = context;
    const int64_t first = tile * TILE, end = td_min(first + TILE, job->total), last = slice_at(job, end - 1);
    const int64_t *starts = job->starts;
    int64_t *sources = job->sources, source = slice_at(job, first);
    memset(sources + first, 0, (size_t)(end - first) * sizeof *sources);
    for (int64_t slice = source + 1; slice <= last; slice++) sources[starts[slice]] = slice;
    for (int64_t i = first; i < end; i++) sources[i] = source = td_max(source, sources[i]);
}

void td_repeat(td_runtime *runtime, const td_view *x, int axis, const int64_t *starts, const td_view *out) {
    if (td_view_count(out) == 0) return;
    repetition job = {starts, x->shape[axis], out->shape[axis]};
    job.sources = td_borrow(runtime, td_size_mul((size_t)job.total, sizeof *job.sources));
    td_for_tiles(runtime, td_ceil_div(job.total, TILE), 0, find_sources, &job);
    td_take_slices(runtime, x, axis, job.sources, out);
}
