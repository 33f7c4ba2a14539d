/* A convolution with a filter for each channel, and a channel in each lane. One vector of channels of a block
 * of the image is first copied, with its padding, to the first-level cache. There the taps are aligned, and a
 * pixel at the border is like any other. */
#include "kernels/images/conv.h"
#include "kernels/products/finish_microtile.h"

enum { AXES = TD_SPATIAL_AXES, STRIP = 8, MOST_PIXELS = 512, MOST_CLOSE_TAPS = 7 };

typedef struct {
    const td_convolution *conv;
    int64_t block[AXES], blocks[AXES];  /* outputs */
    int64_t padded[AXES], padded_count; /* the inputs under a block */
    int64_t taps, vectors, items, items_per_tile;
} depthwise_job;

/* Its outputs come in strips along a line. A strip that reaches past the end repeats its last pixel. */
typedef struct {
    int64_t image, strips, pixels;
    int64_t first[AXES], end[AXES], origin[AXES]; /* what the copy has of the image, and where that starts */
    int64_t corners[MOST_PIXELS / STRIP];         /* in the copy */
    int64_t results[MOST_PIXELS / STRIP][STRIP], distinct_results[MOST_PIXELS];
    vector copy[];
} depthwise_block;

static void begin_block(const depthwise_job *job, depthwise_block *block, int64_t index) {
    const td_convolution *conv = job->conv;
    const td_window_axis *axes = conv->window.axes;
    int64_t start[AXES], extents[AXES];
    block->image = td_locate_pixel(index, job->blocks, start);
    bool has_padding = false;
    for (int i = 0; i < AXES; i++) {
        start[i] *= job->block[i];
        extents[i] = td_min(job->block[i], axes[i].output - start[i]);
        block->origin[i] = start[i] * axes[i].stride - axes[i].low;
        block->first[i] = td_max(-block->origin[i], 0);
        block->end[i] = td_min(job->padded[i], axes[i].input - block->origin[i]);
        has_padding |= block->first[i] > 0 || block->end[i] < job->padded[i];
    }
    if (has_padding) memset(block->copy, 0, (size_t)job->padded_count * sizeof(vector));
    const int64_t stride = axes[2].stride, pitch = conv->y.pitch;
    int64_t strips = 0, pixels = 0;
    for (int64_t i = 0; i < extents[0]; i++)
        for (int64_t j = 0; j < extents[1]; j++) {
            const int64_t x = (i * axes[0].stride * job->padded[1] + j * axes[1].stride) * job->padded[2];
            const int64_t line =
                (block->image * axes[0].output + start[0] + i) * axes[1].output + start[1] + j;
            const int64_t y = line * axes[2].output + start[2];
            for (int64_t k = 0; k < extents[2]; k += STRIP, strips++) {
                block->corners[strips] = x + k * stride;
                for (int m = 0; m < STRIP; m++)
                    block->results[strips][m] = (y + td_min(k + m, extents[2] - 1)) * pitch;
            }
            for (int64_t k = 0; k < extents[2]; k++) block->distinct_results[pixels++] = (y + k) * pitch;
        }
    block->strips = strips, block->pixels = pixels;
}

static void copy_channels(const depthwise_job *job, depthwise_block *block, int64_t channel, int lanes) {
    const td_image *x = &job->conv->x;
    const td_window_axis *axes = job->conv->window.axes;
    const int64_t pitch = x->pitch, count = block->end[2] - block->first[2];
    /* The lines are too short for the processor to see what comes next. */
    const uintptr_t next_block = (uintptr_t)(job->block[2] * axes[2].stride * pitch) * sizeof(word);
    for (int64_t i = block->first[0]; i < block->end[0] && count > 0; i++)
        for (int64_t j = block->first[1]; j < block->end[1]; j++) {
            const int64_t line =
                (block->image * axes[0].input + block->origin[0] + i) * axes[1].input + block->origin[1] + j;
            const word *from = (const word *)x->data +
                               (line * axes[2].input + block->origin[2] + block->first[2]) * pitch + channel;
            vector *to = block->copy + (i * job->padded[1] + j) * job->padded[2] + block->first[2];
            for (int64_t k = 0; k < count; k++) {
                to[k] = lanes == LANES ? load(from + k * pitch) : load_few(from + k * pitch, lanes);
                prefetch_far((uintptr_t)(from + k * pitch) + next_block);
            }
        }
}

/* One line of a filter whose taps are neighbours, so that each input is loaded once for all that it meets. */
TD_INLINE void add_close_taps(int taps, vector *sums, const vector *x, const word *filters) {
    vector weights[MOST_CLOSE_TAPS];
#pragma GCC unroll 8
    for (int k = 0; k < taps; k++) weights[k] = load(filters + k * NR);
#pragma GCC unroll 16
    for (int i = 0; i < STRIP + taps - 1; i++) {
        vector input = x[i];
#ifdef __AVX2__
        __asm__("" : "+v"(input)); /* or gcc loads it for each */
#endif
#pragma GCC unroll 8
        for (int k = 0; k < taps; k++)
            if (i >= k && i - k < STRIP) sums[i - k] = td_fma(input, weights[k], sums[i - k]);
    }
}

/* `close_taps` is a constant, and 0 for any other filter. */
TD_INLINE void filter_strips(int close_taps, const depthwise_job *job, const depthwise_block *block,
                             int64_t channel, int lanes) {
    const td_window_axis *axes = job->conv->window.axes, across = axes[TD_COLUMN_AXIS];
    const word *filters = (const word *)job->conv->filters + channel / NR * NR * job->taps + channel % NR;
    const int64_t line_step = axes[1].dilation * job->padded[2], lines = axes[1].taps;
    const int64_t plane_step = axes[0].dilation * job->padded[1] * job->padded[2], planes = axes[0].taps;
    for (int64_t strip = 0; strip < block->strips; strip++) {
        const result_microtile tile = {STRIP, 1, lanes, block->results[strip], channel};
        vector sums[STRIP];
        FOR_EACH_SUM(i, tile) sums[i] = (vector){0};
        const word *weights = filters;
        for (int64_t plane = 0; plane < planes; plane++)
            for (int64_t line = 0; line < lines; line++, weights += across.taps * NR) {
                const vector *x = block->copy + block->corners[strip] + plane * plane_step + line * line_step;
                if (close_taps) add_close_taps(close_taps, sums, x, weights);
                for (int64_t k = 0; !close_taps && k < across.taps; k++, x += across.dilation)
                    FOR_EACH_SUM(i, tile)
                sums[i] = td_fma(x[i * across.stride], load(weights + k * NR), sums[i]);
            }
        finish_microtile(&job->conv->finish, tile, sums);
    }
}

static void filter_channels(const depthwise_job *job, const depthwise_block *block, int64_t channel,
                            int lanes) {
    const td_window_axis *across = &job->conv->window.axes[TD_COLUMN_AXIS];
    // NOLINTNEXTLINE(misc-redundant-expression): it is a template
    switch (TD_DTYPE == TD_FLOAT32 && across->stride == 1 && across->dilation == 1 ? across->taps : 0) {
    case 3: filter_strips(3, job, block, channel, lanes); break;
    case 5: filter_strips(5, job, block, channel, lanes); break;
    case 7: filter_strips(7, job, block, channel, lanes); break;
    default: filter_strips(0, job, block, channel, lanes);
    }
}

static void convolve_tile(const void *context, int64_t tile, void *scratch) {
    const depthwise_job *job = context;
    depthwise_block *block = scratch;
    const int64_t end = td_min(job->items, (tile + 1) * job->items_per_tile);
    for (int64_t item = tile * job->items_per_tile, count; item < end; item += count) {
        const int64_t first = item % job->vectors * LANES;
        count = td_min(job->vectors - item % job->vectors, end - item);
        const int64_t end_channel = td_min(first + count * LANES, job->conv->y.channels);
        begin_block(job, block, item / job->vectors);
        for (int64_t channel = first; channel < end_channel; channel += LANES) {
            const int lanes = (int)td_min(LANES, end_channel - channel);
            copy_channels(job, block, channel, lanes);
            filter_channels(job, block, channel, lanes);
        }
        td_finish_smoothly(&job->conv->finish, &(td_result_block){block->distinct_results, block->pixels,
                                                                  first, end_channel - first});
    }
}

static int64_t inputs_under(const td_window_axis *axis, int64_t outputs) {
    return (outputs - 1) * axis->stride + (axis->taps - 1) * axis->dilation + 1;
}

/* Halves the block until its inputs fit, but not down to the window's size, or most of them would be margin.
 * Lines stay long, since they are contiguous in memory. */
static void choose_block(depthwise_job *job) {
    enum { COPY_BYTES = 24 << 10, LINE_WEIGHT = 4 };
    const td_window_axis *axes = job->conv->window.axes;
    const int64_t units[AXES] = {1, 1, STRIP};
    for (int i = 0; i < AXES; i++) job->block[i] = td_even_block(axes[i].output, MOST_PIXELS, units[i]);
    for (;;) {
        int cut = job->block[0] > job->block[1] ? 0 : 1;
        if (job->block[2] > LINE_WEIGHT * job->block[cut] && job->block[2] > STRIP) cut = 2;
        job->padded_count = 1;
        for (int i = 0; i < AXES; i++)
            job->padded_count *= job->padded[i] = inputs_under(&axes[i], job->block[i]);
        const bool is_enough = job->padded_count * (int64_t)sizeof(vector) <= COPY_BYTES ||
                               job->padded[cut] < 3 * inputs_under(&axes[cut], 1);
        if (is_enough && job->block[0] * job->block[1] * job->block[2] <= MOST_PIXELS) return;
        job->block[cut] = td_ceil_div(job->block[cut], 2 * units[cut]) * units[cut];
    }
}

static void convolve(td_runtime *runtime, const td_convolution *conv) {
    depthwise_job job = {conv, .taps = td_window_taps(&conv->window),
                         .vectors = td_ceil_div(conv->y.channels, LANES)};
    choose_block(&job);
    int64_t blocks = conv->y.batch;
    for (int i = 0; i < AXES; i++)
        blocks *= job.blocks[i] = td_ceil_div(conv->window.axes[i].output, job.block[i]);
    job.items = blocks * job.vectors;
    job.items_per_tile = td_items_per_tile(job.items, conv->nanoseconds / (double)job.items);
    if (job.items_per_tile > job.vectors) job.items_per_tile -= job.items_per_tile % job.vectors;
    td_for_tiles(runtime, td_ceil_div(job.items, job.items_per_tile),
                 sizeof(depthwise_block) + (size_t)job.padded_count * sizeof(vector), convolve_tile, &job);
}

const td_conv_method TD_NAME(depthwise) = {"depthwise", convolve};
