/* Cuts each row of the output into spans, so that the inner loop never meets the padding. */
#include "kernels/images/sliding.h"

#include "kernels/images/filters.h"
#include "kernels/isa.h"

TD_DISPATCH(td_span_kernel, span_kernel, TD_EACH_NATIVE_FLOAT)

typedef struct {
    const td_sliding *sliding;
    const td_span_kernel *kernel;
    int64_t pixels, pixels_per_tile, nr;
} sliding_job;

typedef struct {
    int64_t first, end;
} tap_range;

/* The taps of an output that land from `lowest` up to `end`. */
static tap_range taps_between(const td_window_axis *axis, int64_t output, int64_t lowest, int64_t end) {
    const int64_t start = output * axis->stride - axis->low;
    tap_range range = {0, axis->taps};
    if (start < lowest) range.first = td_ceil_div(lowest - start, axis->dilation);
    if (start + (axis->taps - 1) * axis->dilation >= end)
        range.end = td_ceil_div(td_max(end - start, 0), axis->dilation);
    range.first = td_min(range.first, range.end);
    return range;
}

static double divisor_at(const td_sliding *sliding, const int64_t *at, int64_t taps_inside) {
    if (sliding->divisor || !sliding->counts_padding) return (double)(sliding->divisor ?: taps_inside);
    double count = 1;
    for (int i = 0; i < TD_SPATIAL_AXES; i++) {
        const td_window_axis *axis = &sliding->window.axes[i];
        count *= (double)taps_between(axis, at[i], -axis->low, axis->input + axis->high).end;
    }
    return count;
}

/* Fills in the span that begins at these indices of an image, and returns how long it could be. */
static int64_t find_span(td_span *span, td_sliding_tap *taps, int64_t image, const int64_t *at) {
    const td_window_axis *axes = span->sliding->window.axes, *across = &axes[TD_COLUMN_AXIS];
    tap_range in[TD_SPATIAL_AXES];
    bool is_empty = false;
    for (int i = 0; i < TD_SPATIAL_AXES; i++) {
        in[i] = taps_between(&axes[i], at[i], 0, axes[i].input);
        is_empty |= in[i].first == in[i].end;
    }
    span->tap_count = span->input = 0;
    if (is_empty) return 1;
    span->input = image;
    for (int i = 0; i < TD_SPATIAL_AXES; i++)
        span->input = span->input * axes[i].input + at[i] * axes[i].stride + in[i].first * axes[i].dilation -
                      axes[i].low;
    const bool has_filters = span->sliding->kind == TD_SLIDE_FILTER;
    int64_t count = 0;
    for (int64_t i = in[0].first; i < in[0].end; i++)
        for (int64_t j = in[1].first; j < in[1].end; j++) {
            const int64_t row =
                (i - in[0].first) * axes[0].dilation * axes[1].input + (j - in[1].first) * axes[1].dilation;
            const int64_t filter_row = has_filters ? (i * axes[1].taps + j) * across->taps : 0;
            for (int64_t k = in[2].first; k < in[2].end; k++)
                taps[count++] = (td_sliding_tap){
                    (row * across->input + (k - in[2].first) * across->dilation) * span->sliding->x.pitch,
                    (filter_row + k) * span->nr};
        }
    span->tap_count = count;
    if (in[2].end - in[2].first < across->taps) return 1;
    const int64_t last_start = across->input - 1 - (across->taps - 1) * across->dilation;
    return td_min((last_start + across->low) / across->stride + 1, across->output) - at[TD_COLUMN_AXIS];
}

static void finish_pixels(const td_sliding *sliding, int64_t first, int64_t end) {
    int64_t rows[64];
    for (td_result_block block = {rows, .columns = sliding->x.channels}; first < end;
         first += block.row_count) {
        block.row_count = td_min(end - first, TD_COUNT_OF(rows));
        for (int64_t i = 0; i < block.row_count; i++) rows[i] = (first + i) * block.columns;
        td_finish_block(sliding->finish, &block);
    }
}

static void slide_tile(const void *context, int64_t tile, void *scratch) {
    enum { FINISHED_TOGETHER = 4096 }; /* elements, which stay in the first-level cache */
    const sliding_job *job = context;
    const td_sliding *sliding = job->sliding;
    const td_window_axis *axes = sliding->window.axes;
    const int64_t extents[] = {axes[0].output, axes[1].output, axes[2].output},
                  channels = sliding->x.channels;
    const int64_t end = td_min(job->pixels, (tile + 1) * job->pixels_per_tile);
    td_span span = {sliding, scratch, .output = tile * job->pixels_per_tile, .nr = job->nr};
    int64_t at[TD_SPATIAL_AXES], image = td_locate_pixel(span.output, extents, at), finished = span.output;
    while (span.output < end) {
        span.pixels = td_min(find_span(&span, scratch, image, at), end - span.output);
        if (sliding->kind == TD_SLIDE_MEAN) span.divisor = divisor_at(sliding, at, span.tap_count);
        job->kernel->run(&span);
        span.output += span.pixels;
        at[TD_COLUMN_AXIS] += span.pixels - 1;
        image += td_next_pixel(extents, at);
        if (!sliding->finish ||
            (span.output < end && (span.output - finished) * channels < FINISHED_TOGETHER))
            continue;
        finish_pixels(sliding, finished, span.output);
        finished = span.output;
    }
}

static double most_taps_inside(const td_window *window) {
    double count = 1;
    for (int i = 0; i < TD_SPATIAL_AXES; i++)
        count *= (double)td_min(window->axes[i].taps, window->axes[i].input);
    return count;
}

double td_sliding_nanoseconds(const td_window *window) { return 0.05 + 0.02 * most_taps_inside(window); }

void td_slide(td_runtime *runtime, const td_sliding *sliding) {
    const td_image *x = &sliding->x;
    sliding_job job = {sliding, span_kernel_for(x->dtype), x->batch * td_window_outputs(&sliding->window),
                       .nr = td_filter_arithmetic(x->dtype)->nr};
    const int64_t lanes = sliding->kind == TD_SLIDE_ARGMAX ? 16 * x->channels : td_max(x->channels, 16);
    job.pixels_per_tile =
        td_items_per_tile(job.pixels, (double)lanes * td_sliding_nanoseconds(&sliding->window));
    td_for_tiles(runtime, td_ceil_div(job.pixels, job.pixels_per_tile),
                 (size_t)most_taps_inside(&sliding->window) * sizeof(td_sliding_tap), slide_tile, &job);
}
