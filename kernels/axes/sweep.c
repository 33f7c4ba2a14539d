/* The dense input is [outer, length, inner], and is cut into strips of adjacent lines. A strip of modest size
 * is summed up and written by one tile. A larger one is cut into segments: tiles sum those up, their totals
 * are merged, and other tiles write them. */
#include "kernels/axes/sweep.h"

#include "kernels/layout/copy.h"
#include "kernels/layout/stream.h"

enum {
    STRIP_TOTALS_BYTES = TD_SWEEP_COLUMNS * 32,
    MAX_WHOLE_ROW = 1 << 18,
    MAX_WHOLE_STRIP = 1 << 22,
    MIN_SPAN = 128
};

typedef struct {
    const td_sweeper *sweeper;
    const void *parameters;
    const char *x;
    char *out;
    bool streams;
    atomic_bool *overflowed;
    int64_t element_size, out_size;
    int64_t outer, length, inner;
    int64_t width, across; /* lines in a strip, and strips side by side */
    int64_t per_tile;      /* whole strips */
    int64_t span, segments;
    td_totals partials; /* `width` for each segment of each strip */
} sweep_job;

static td_sweep_patch patch_of(const sweep_job *job, int64_t strip, int64_t segment) {
    int64_t line = strip / job->across, column = strip % job->across * job->width,
            first = segment * job->span;
    int64_t offset = (line * job->length + first) * job->inner + column;
    td_patch patch = {
        .x = job->x + offset * job->element_size,
        .outputs = td_min(job->width, job->inner - column),
        .count = td_min(job->span, job->length - first),
        .stride = job->inner == 1 ? job->length : job->inner,
        .first = first,
    };
    return (td_sweep_patch){
        patch, job->out + offset * job->out_size, line, job->parameters, job->streams, job->overflowed};
}

static void sweep_whole_rows(const void *context, int64_t tile, void *scratch) {
    const sweep_job *job = context;
    td_sweep_patch rows = patch_of(job, tile * job->per_tile, 0);
    rows.patch.outputs = td_min(job->per_tile, job->outer - rows.line);
    job->sweeper->write_rows(NULL, &rows, scratch);
}

static void sweep_whole_columns(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const sweep_job *job = context;
    const td_reducer *reducer = job->sweeper->reducer;
    _Alignas(64) char memory[STRIP_TOTALS_BYTES];
    td_totals totals = td_totals_in(reducer, memory, job->width);
    int64_t end = td_min((tile + 1) * job->per_tile, job->outer * job->across);
    for (int64_t strip = tile * job->per_tile; strip < end; strip++) {
        td_sweep_patch columns = patch_of(job, strip, 0);
        reducer->start(totals, columns.patch.outputs);
        if (!job->sweeper->is_running) reducer->add_columns(totals, &columns.patch);
        job->sweeper->write_columns(totals, &columns);
    }
}

static td_totals partials_of(const sweep_job *job, int64_t strip, int64_t segment) {
    return td_totals_from(job->sweeper->reducer, job->partials,
                          (strip * job->segments + segment) * job->width);
}

/* A running total needs the segments before its own, so those are filed one place later. */
static void sum_up_segment(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const sweep_job *job = context;
    const td_reducer *reducer = job->sweeper->reducer;
    int64_t strip = tile / job->segments, place = tile % job->segments,
            segment = place - job->sweeper->is_running;
    _Alignas(64) char memory[STRIP_TOTALS_BYTES];
    td_totals totals = td_totals_in(reducer, memory, job->width);
    reducer->start(totals, job->width);
    if (segment >= 0) {
        td_patch patch = patch_of(job, strip, segment).patch;
        (job->inner == 1 ? reducer->add_rows : reducer->add_columns)(totals, &patch);
    }
    td_totals_copy(reducer, partials_of(job, strip, place), totals, job->width);
}

/* Each place receives the totals of all up to it. */
static void merge_segments(const sweep_job *job, int64_t strip) {
    const td_reducer *reducer = job->sweeper->reducer;
    _Alignas(64) char memory[STRIP_TOTALS_BYTES];
    td_totals totals = td_totals_in(reducer, memory, job->width);
    td_totals_copy(reducer, totals, partials_of(job, strip, 0), job->width);
    for (int64_t place = 1; place < job->segments; place++) {
        reducer->merge(totals, partials_of(job, strip, place), job->width);
        td_totals_copy(reducer, partials_of(job, strip, place), totals, job->width);
    }
}

static void write_segment(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const sweep_job *job = context;
    const td_sweeper *sweeper = job->sweeper;
    int64_t strip = tile / job->segments, segment = tile % job->segments;
    _Alignas(64) char memory[STRIP_TOTALS_BYTES];
    td_totals totals = td_totals_in(sweeper->reducer, memory, job->width);
    td_totals_copy(sweeper->reducer, totals,
                   partials_of(job, strip, sweeper->is_running ? segment : job->segments - 1), job->width);
    td_sweep_patch patch = patch_of(job, strip, segment);
    if (job->inner == 1)
        sweeper->write_rows(&totals, &patch, NULL);
    else
        sweeper->write_columns(totals, &patch);
}

static void sweep_segments(td_runtime *runtime, sweep_job *job, int64_t strips) {
    const td_reducer *reducer = job->sweeper->reducer;
    int64_t tiles = strips * job->segments, lines = tiles * job->width;
    job->partials = td_totals_in(reducer, td_borrow(runtime, td_totals_bytes(reducer, lines)), lines);
    td_for_tiles(runtime, tiles, 0, sum_up_segment, job);
    for (int64_t strip = 0; strip < strips; strip++) merge_segments(job, strip);
    td_for_tiles(runtime, tiles, 0, write_segment, job);
    td_give_back(runtime, job->partials.value);
}

static void sweep_strips(td_runtime *runtime, sweep_job *job, int64_t strips) {
    int64_t tiles = td_ceil_div(strips, job->per_tile);
    if (job->inner > 1)
        td_for_tiles(runtime, tiles, 0, sweep_whole_columns, job);
    else
        td_for_tiles(runtime, tiles, (size_t)(job->length + 16) * job->sweeper->scratch_size,
                     sweep_whole_rows, job);
}

static int64_t extent_product(const td_view *view, int first, int end) {
    int64_t product = 1;
    for (int axis = first; axis < end; axis++) product *= view->shape[axis];
    return product;
}

/* A line is the axes from `first` up to `end`. */
static void sweep(td_runtime *runtime, td_sweep_kind kind, const td_view *x, int first, int end,
                  const void *parameters, const td_view *out) {
    atomic_bool overflowed = false;
    sweep_job job = {
        .sweeper = td_sweeper_for(kind, x->dtype),
        .parameters = parameters,
        .x = td_view_is_row_major(x) ? x->data : td_dense(runtime, x).data,
        .out = out->data,
        .streams = td_view_bytes(out) >= TD_STREAM_BYTES,
        .overflowed = &overflowed,
        .element_size = (int64_t)td_element_size(x->dtype),
        .out_size = (int64_t)td_element_size(out->dtype),
        .outer = extent_product(x, 0, first),
        .length = extent_product(x, first, end),
        .inner = extent_product(x, end, x->rank),
    };
    job.width = td_min(job.inner, TD_SWEEP_COLUMNS);
    job.across = td_ceil_div(job.inner, job.width);
    job.span = job.length;
    int64_t strips = job.outer * job.across, strip_elements = job.length * job.width;
    int64_t least = (int64_t)(25e3 / job.sweeper->nanoseconds);
    int64_t tile_elements = td_min(td_max(td_view_count(x) / 64, least), 1 << 19);

    /* Segments read the input twice, so they are for when strips are too few or too large. How a row is cut
     * must not depend on how many there are, or its bits would. */
    int64_t most = job.inner == 1 ? MAX_WHOLE_ROW : strips < 4 ? 4 * least : MAX_WHOLE_STRIP;
    if (strip_elements > most && job.length > MIN_SPAN) {
        job.span = td_max(job.inner == 1 ? least : tile_elements / job.width, MIN_SPAN) / 64 * 64;
        job.segments = td_ceil_div(job.length, job.span);
    }
    job.per_tile = td_max(tile_elements / (strip_elements + 16), 1);
    for (; job.sweeper; job.sweeper = overflowed ? job.sweeper->second_pass : NULL)
        (job.segments ? sweep_segments : sweep_strips)(runtime, &job, strips);
}

void td_sweep(td_runtime *runtime, td_sweep_kind kind, const td_view *x, int axis, const td_view *out) {
    sweep(runtime, kind, x, axis, axis + 1, NULL, out);
}

/* Dense, and only one line long if every line has the same. */
static const void *per_line(td_runtime *runtime, const td_view *operand, const td_view *x, int axis,
                            int64_t *stride) {
    if (!operand) return NULL;
    td_view lines = *operand;
    td_view_broadcast(&lines, x->rank, x->shape);
    bool varies = false;
    for (int i = 0; i < axis; i++) varies |= lines.shape[i] > 1 && lines.strides[i] != 0;
    for (int i = 0; i < axis && !varies; i++) lines.shape[i] = 1;
    *stride = varies ? extent_product(x, axis, x->rank) : 0;
    return td_dense(runtime, &lines).data;
}

void td_layer_norm(td_runtime *runtime, const td_view *x, int axis, const td_view *scale, const td_view *bias,
                   double epsilon, const td_view *out) {
    td_layer_norm_parameters parameters = {.epsilon = epsilon};
    parameters.scale = per_line(runtime, scale, x, axis, &parameters.scale_stride);
    parameters.bias = per_line(runtime, bias, x, axis, &parameters.bias_stride);
    sweep(runtime, TD_SWEEP_LAYER_NORM, x, axis, x->rank, &parameters, out);
}

void td_rms_norm(td_runtime *runtime, const td_view *x, int axis, const td_view *scale, double epsilon,
                 const td_view *out) {
    td_layer_norm_parameters parameters = {.epsilon = epsilon, .keeps_mean = true};
    parameters.scale = per_line(runtime, scale, x, axis, &parameters.scale_stride);
    sweep(runtime, TD_SWEEP_LAYER_NORM, x, axis, x->rank, &parameters, out);
}
