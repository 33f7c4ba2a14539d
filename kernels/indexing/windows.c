#include "kernels/indexing/windows.h"

#include <stdatomic.h>
#include <string.h>

enum { TILE = 16384, CHUNK = 512, SKIP = -1 };

/* Turns vectors of starts into offsets in the table.
 *
 * A window slides along the axes that have a start and a size above 1. It can be cut along those into
 * `pieces`, each with an offset of its own, which lie wholly inside or outside the table and coincide or are
 * disjoint. */
typedef struct {
    const td_windows *windows;
    const td_view *table;
    const int64_t *starts;
    int64_t batch, spacing; /* of the elements of one vector */
    int64_t pieces;
    int64_t *offsets;
    atomic_bool *straddles; /* a whole window lies partly outside; NULL when starts are clamped */
} locating;

static locating start_locating(const td_windows *windows, const td_view *table, const td_view *starts) {
    locating job = {windows, table, (const int64_t *)starts->data, .batch = 1, .spacing = 1, .pieces = 1};
    for (int axis = 0; axis < starts->rank; axis++) {
        if (axis != windows->vector_axis) job.batch *= starts->shape[axis];
        if (axis > windows->vector_axis && windows->vector_length > 1) job.spacing *= starts->shape[axis];
    }
    return job;
}

/* Where the vector of a window begins among the starts. */
static int64_t vector_at(const locating *job, int64_t window) {
    int64_t length = job->windows->vector_length;
    if (job->spacing == 1) return window * length;
    return window / job->spacing * job->spacing * length + window % job->spacing;
}

/* Whether all lie in [0, last]. Sign bits tell, because SSE2 cannot compare 64 bits. */
static bool all_within(const int64_t *starts, int64_t count, int64_t last) {
    uint64_t signs = 0;
    for (int64_t i = 0; i < count; i++) signs |= (uint64_t)starts[i] | ((uint64_t)last - (uint64_t)starts[i]);
    return !(signs >> 63);
}

/* Adds what one element of their vectors gives to the offsets of some windows. True if one straddles an end.
 */
static bool add_starts(const locating *job, int element, int64_t window, int64_t count) {
    int axis = job->windows->started_axis[element];
    int64_t size = job->windows->size[axis], extent = job->table->shape[axis],
            stride = job->table->strides[axis];
    int64_t step = job->spacing == 1 ? job->windows->vector_length : 1, *offsets = job->offsets + window;
    const int64_t *starts = job->starts + vector_at(job, window) + element * job->spacing;
    if (element == 0 && step == 1 && all_within(starts, count, extent - size)) {
        if (offsets != starts || stride != 1)
            for (int64_t i = 0; i < count; i++) offsets[i] = starts[i] * stride;
        return false;
    }
    bool clamps = !job->straddles, straddles = false;
    for (int64_t i = 0; i < count; i++) {
        int64_t start = starts[i * step], before = element == 0 ? 0 : offsets[i];
        if (clamps) {
            offsets[i] = before + td_min(td_max(start, 0), extent - size) * stride;
        } else if ((uint64_t)start <= (uint64_t)(extent - size)) {
            offsets[i] = before == SKIP ? SKIP : before + start * stride;
        } else {
            offsets[i] = SKIP;
            straddles |= start > -size && start < extent;
        }
    }
    return straddles;
}

static void locate_windows(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const locating *job = context;
    int length = job->windows->vector_length;
    for (int64_t window = tile * TILE, end = td_min(window + TILE, job->batch), count; window < end;
         window += count) {
        count = td_min(td_min(end - window, CHUNK),
                       job->spacing == 1 ? CHUNK : job->spacing - window % job->spacing);
        if (length == 0) memset(job->offsets + window, 0, (size_t)count * sizeof *job->offsets);
        for (int element = 0; element < length; element++)
            if (add_starts(job, element, window, count)) *job->straddles = true;
    }
}

/* The offset that all but the first element of a vector give to the pieces of a row. */
static int64_t locate_row(const locating *job, int64_t vector, int64_t row) {
    int64_t offset = 0;
    for (int i = 1; i < job->windows->vector_length; i++) {
        int axis = job->windows->started_axis[i];
        int64_t size = job->windows->size[axis], within = row % size,
                start = job->starts[vector + i * job->spacing];
        if (start < -within || start >= job->table->shape[axis] - within) return SKIP;
        offset += (start + within) * job->table->strides[axis];
        row /= size;
    }
    return offset;
}

static void locate_pieces(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const locating *job = context;
    const int axis = job->windows->started_axis[0];
    const int64_t size = job->windows->size[axis], extent = job->table->shape[axis],
                  stride = job->table->strides[axis];
    for (int64_t i = tile * TILE, end = td_min(i + TILE, job->batch * job->pieces); i < end;) {
        const int64_t vector = vector_at(job, i / job->pieces), piece = i % job->pieces;
        const int64_t row = locate_row(job, vector, piece / size),
                      row_end = td_min(i + size - piece % size, end);
        for (int64_t at = td_min(job->starts[vector], extent) + piece % size; i < row_end; i++, at++)
            job->offsets[i] = row != SKIP && at >= 0 && at < extent ? row + at * stride : SKIP;
    }
}

/* `offsets` is where they go, or NULL to borrow the room. */
static void locate(td_runtime *runtime, locating *job, int64_t *offsets) {
    int64_t count = job->batch * job->pieces;
    job->offsets = offsets ? offsets : td_borrow(runtime, td_size_mul((size_t)count, sizeof *offsets));
    td_for_tiles(runtime, td_ceil_div(count, TILE), 0, job->pieces > 1 ? locate_pieces : locate_windows, job);
}

/* The number of pieces that one step along an axis of the table passes, or 0 if the axis has no start. */
static int64_t piece_stride(const td_windows *windows, int table_axis) {
    int64_t stride = 1;
    for (int i = 0; i < windows->vector_length; stride *= windows->size[windows->started_axis[i++]])
        if (windows->started_axis[i] == table_axis) return stride;
    return 0;
}

static void build_walk(td_walk *walk, const locating *job, const td_view *data) {
    td_walk_start(walk, job->table, data, 1);
    walk->indices = job->offsets;
    int64_t batch_stride = job->batch * job->pieces;
    for (int i = 0; i < data->rank; i++) {
        td_walk_axis axis = {data->shape[i], .data = data->strides[i]};
        int table_axis = job->windows->table_axis[i];
        if (table_axis == TD_BATCH_AXIS) {
            axis.index = batch_stride /= axis.extent;
        } else {
            if (job->pieces > 1) axis.index = piece_stride(job->windows, table_axis);
            if (axis.index == 0) axis.table = job->table->strides[table_axis];
        }
        td_walk_add(walk, axis);
    }
}

void td_gather_windows(td_runtime *runtime, const td_windows *windows, const td_view *table,
                       const td_view *starts, const td_view *data) {
    locating job = start_locating(windows, table, starts);
    locate(runtime, &job, NULL);
    td_walk walk;
    build_walk(&walk, &job, data);
    td_gather(runtime, &walk);
}

bool td_gather_windows_in_one_pass(td_runtime *runtime, const td_windows *windows, const td_view *table,
                                   const td_view *indices, const td_view *data) {
    if (windows->vector_length != 1) return false;
    int axis = windows->started_axis[0];
    locating job = start_locating(windows, table, indices);
    td_walk walk;
    build_walk(&walk, &job, data);
    walk.scale = table->strides[axis];
    return td_gather_in_one_pass(runtime, &walk, indices, table->shape[axis] - windows->size[axis] + 1);
}

static int64_t count_pieces(const td_windows *windows) {
    int64_t pieces = 1;
    for (int i = 0; i < windows->vector_length; i++) pieces *= windows->size[windows->started_axis[i]];
    return pieces;
}

/* Totals for only a part of the table need windows that coincide or are disjoint. */
static bool accumulates_by_pieces(const locating *job, const td_view *data, td_combine combine) {
    return td_scatter_accumulates(data->dtype, combine) &&
           !td_scatter_is_dense(td_view_count(job->table), td_view_count(data),
                                job->batch * count_pieces(job->windows));
}

void td_scatter_windows(td_runtime *runtime, const td_windows *windows, const td_view *table,
                        const td_view *starts, const td_view *data, td_combine combine) {
    const int64_t pieces = count_pieces(windows);
    locating job = start_locating(windows, table, starts);
    td_walk walk;
    if (pieces == 1 &&
        windows->vector_length == 1) { /* the scatter's own check of each index is then enough */
        const int axis = windows->started_axis[0];
        job.offsets = (int64_t *)starts->data;
        build_walk(&walk, &job, data);
        walk.scale = table->strides[axis];
        td_scatter(runtime, &walk, (td_scatter_rule){combine, table->shape[axis]});
        return;
    }
    atomic_bool straddles = false;
    job.straddles = &straddles;
    locate(runtime, &job, NULL);
    if (pieces > 1 && (straddles || accumulates_by_pieces(&job, data, combine))) {
        td_give_back(runtime, job.offsets);
        job.pieces = pieces;
        locate(runtime, &job, NULL);
    }
    build_walk(&walk, &job, data);
    td_scatter(runtime, &walk, (td_scatter_rule){combine, td_view_count(table), job.pieces < pieces});
}

/* Only the data tells whether a window straddles an end, so this lies between the two cases. */
double td_scatter_windows_nanoseconds(const td_windows *windows, const td_view *table, const td_view *starts,
                                      const td_view *data, td_combine combine) {
    const int64_t pieces = count_pieces(windows);
    locating job = start_locating(windows, table, starts);
    const double locating_pieces = pieces > 1 ? (double)job.batch * (double)pieces : 0;
    if (accumulates_by_pieces(&job, data, combine)) job.pieces = pieces;
    td_walk walk;
    build_walk(&walk, &job, data);
    return 0.5 * locating_pieces +
           td_scatter_nanoseconds(&walk, (td_scatter_rule){combine, .overlapping = job.pieces < pieces});
}
