/* Cuts each row of the output into spans, so that the inner loop never meets the padding. */
#include "kernels/images/pooling.h"

#include "kernels/isa.h"

TD_DISPATCH(td_pool_kernel, pool_kernel, TD_EACH_NATIVE_FLOAT)

typedef struct {
    const td_pooling *pooling;
    const td_pool_kernel *kernel;
    int64_t pixels, pixels_per_tile;
} pooling_job;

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

static double divisor_at(const td_pooling *pooling, const int64_t *at, int64_t taps_inside) {
    if (pooling->divisor || !pooling->counts_padding) return (double)(pooling->divisor ?: taps_inside);
    double count = 1;
    for (int i = 0; i < TD_SPATIAL_AXES; i++) {
        const td_window_axis *axis = &pooling->window.axes[i];
        count *= (double)taps_between(axis, at[i], -axis->low, axis->input + axis->high).end;
    }
    return count;
}

/* Fills in the span that begins at these indices of an image, and returns how long it could be. */
static int64_t find_span(td_pool_span *span, int64_t *taps, int64_t image, const int64_t *at) {
    const td_window_axis *axes = span->pooling->window.axes, *across = &axes[TD_COLUMN_AXIS];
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
    int64_t count = 0;
    for (int64_t i = in[0].first; i < in[0].end; i++)
        for (int64_t j = in[1].first; j < in[1].end; j++) {
            const int64_t row =
                (i - in[0].first) * axes[0].dilation * axes[1].input + (j - in[1].first) * axes[1].dilation;
            for (int64_t k = 0; k < in[2].end - in[2].first; k++)
                taps[count++] = (row * across->input + k * across->dilation) * span->pooling->x.pitch;
        }
    span->tap_count = count;
    if (in[2].end - in[2].first < across->taps) return 1;
    const int64_t last_start = across->input - 1 - (across->taps - 1) * across->dilation;
    return td_min((last_start + across->low) / across->stride + 1, across->output) - at[TD_COLUMN_AXIS];
}

static void pool_tile(const void *context, int64_t tile, void *scratch) {
    const pooling_job *job = context;
    const td_pooling *pooling = job->pooling;
    const td_window_axis *axes = pooling->window.axes;
    const int64_t extents[] = {axes[0].output, axes[1].output, axes[2].output};
    const int64_t end = td_min(job->pixels, (tile + 1) * job->pixels_per_tile);
    td_pool_span span = {pooling, scratch, .output = tile * job->pixels_per_tile};
    int64_t at[TD_SPATIAL_AXES], image = td_locate_pixel(span.output, extents, at);
    for (; span.output < end; span.output += span.pixels, image += td_next_pixel(extents, at)) {
        span.pixels = td_min(find_span(&span, scratch, image, at), end - span.output);
        if (pooling->kind == TD_POOL_MEAN) span.divisor = divisor_at(pooling, at, span.tap_count);
        job->kernel->run(&span);
        at[TD_COLUMN_AXIS] += span.pixels - 1;
    }
}

static double most_taps_inside(const td_window *window) {
    double count = 1;
    for (int i = 0; i < TD_SPATIAL_AXES; i++)
        count *= (double)td_min(window->axes[i].taps, window->axes[i].input);
    return count;
}

double td_pool_nanoseconds(td_pool_kind kind, const td_window *window, int64_t channels) {
    const double vectors = (double)(kind == TD_POOL_ARGMAX ? 3 * channels : td_ceil_div(channels, 16));
    return vectors * (1 + 0.4 * most_taps_inside(window));
}

void td_pool(td_runtime *runtime, const td_pooling *pooling) {
    const td_image *x = &pooling->x;
    pooling_job job = {pooling, pool_kernel_for(x->dtype), x->batch * td_window_outputs(&pooling->window)};
    job.pixels_per_tile =
        td_items_per_tile(job.pixels, td_pool_nanoseconds(pooling->kind, &pooling->window, x->channels));
    td_for_tiles(runtime, td_ceil_div(job.pixels, job.pixels_per_tile),
                 (size_t)most_taps_inside(&pooling->window) * sizeof(int64_t), pool_tile, &job);
}
