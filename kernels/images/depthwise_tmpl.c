/* A convolution with a filter for each channel, and a channel in each lane. One vector of channels of a block
 * of the image is first copied, with its padding, to the first-level cache. There the taps are aligned, and a
 * pixel at the border is like any other. */
#include "kernels/images/conv.h"
#include "kernels/products/finish_microtile.h"

enum { AXES = TD_SPATIAL_AXES, STRIP = 8, MOST_PIXELS = 512 };

typedef struct {
    const td_convolution *conv;
    int64_t block[AXES], blocks[AXES];  /* outputs */
    int64_t padded[AXES], padded_count; /* the inputs under a block */
    int64_t taps, vectors, items, items_per_tile;
} depthwise_job;

/* Offsets in the copy count vectors. */
typedef struct {
    int64_t image, pixels;
    int64_t first[AXES], end[AXES], origin[AXES]; /* what the copy has of the image, and where that starts */
    int64_t corners[MOST_PIXELS + STRIP], results[MOST_PIXELS + STRIP];
    int64_t *taps;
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
    int64_t count = 0;
    for (int64_t i = 0; i < extents[0]; i++)
        for (int64_t j = 0; j < extents[1]; j++) {
            const int64_t x = (i * axes[0].stride * job->padded[1] + j * axes[1].stride) * job->padded[2];
            const int64_t y =
                ((block->image * axes[0].output + start[0] + i) * axes[1].output + start[1] + j) *
                axes[2].output;
            for (int64_t k = 0; k < extents[2]; k++, count++)
                block->corners[count] = x + k * stride, block->results[count] = (y + start[2] + k) * pitch;
        }
    for (block->pixels = count; count % STRIP; count++)
        block->corners[count] = block->corners[count - 1], block->results[count] = block->results[count - 1];
}

static void copy_channels(const depthwise_job *job, depthwise_block *block, int64_t channel, int lanes) {
    const td_image *x = &job->conv->x;
    const td_window_axis *axes = job->conv->window.axes;
    const int64_t pitch = x->pitch, count = block->end[2] - block->first[2];
    for (int64_t i = block->first[0]; i < block->end[0] && count > 0; i++)
        for (int64_t j = block->first[1]; j < block->end[1]; j++) {
            const int64_t line =
                (block->image * axes[0].input + block->origin[0] + i) * axes[1].input + block->origin[1] + j;
            const word *from = (const word *)x->data +
                               (line * axes[2].input + block->origin[2] + block->first[2]) * pitch + channel;
            vector *to = block->copy + (i * job->padded[1] + j) * job->padded[2] + block->first[2];
            if (lanes == LANES)
                for (int64_t k = 0; k < count; k++) to[k] = load(from + k * pitch);
            else
                for (int64_t k = 0; k < count; k++) to[k] = load_few(from + k * pitch, lanes);
        }
}

static void filter_channels(const depthwise_job *job, const depthwise_block *block, int64_t channel,
                            int lanes) {
    const int64_t taps = job->taps;
    const word *filters = (const word *)job->conv->filters + channel / NR * NR * taps + channel % NR;
    for (int64_t pixel = 0; pixel < block->pixels; pixel += STRIP) {
        const result_microtile tile = {STRIP, 1, lanes, block->results + pixel, channel};
        vector sums[STRIP];
        const char *corners[STRIP];
        FOR_EACH_SUM(i, tile) {
            sums[i] = (vector){0};
            corners[i] = (const char *)(block->copy + block->corners[pixel + i]);
            __asm__("" : "+r"(corners[i])); /* one index for all pixels */
        }
        for (int64_t tap = 0; tap < taps; tap++) {
            const vector weight = load(filters + tap * NR);
            const int64_t bytes = block->taps[tap];
            FOR_EACH_SUM(i, tile) sums[i] = td_fma(*(const vector *)(corners[i] + bytes), weight, sums[i]);
        }
        finish_microtile(&job->conv->finish, tile, sums);
    }
}

static void convolve_tile(const void *context, int64_t tile, void *scratch) {
    const depthwise_job *job = context;
    const td_window_axis *axes = job->conv->window.axes;
    depthwise_block *block = scratch;
    int64_t *tap = block->taps = (int64_t *)(block->copy + job->padded_count);
    for (int64_t i = 0; i < axes[0].taps; i++)
        for (int64_t j = 0; j < axes[1].taps; j++)
            for (int64_t k = 0; k < axes[2].taps; k++)
                *tap++ = ((i * axes[0].dilation * job->padded[1] + j * axes[1].dilation) * job->padded[2] +
                          k * axes[2].dilation) *
                         (int64_t)sizeof(vector);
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
        td_finish_smoothly(&job->conv->finish,
                           &(td_result_block){block->results, block->pixels, first, end_channel - first});
    }
}

static int64_t inputs_under(const td_window_axis *axis, int64_t outputs) {
    return (outputs - 1) * axis->stride + (axis->taps - 1) * axis->dilation + 1;
}

/* Halves the block's longest side until its inputs fit, but not below the window, or most would be margin. */
static void choose_block(depthwise_job *job) {
    enum { COPY_BYTES = 24 << 10 };
    const td_window_axis *axes = job->conv->window.axes;
    for (int i = 0; i < AXES; i++) job->block[i] = td_even_block(axes[i].output, MOST_PIXELS, 1);
    for (;;) {
        int longest = 0;
        job->padded_count = 1;
        for (int i = 0; i < AXES; i++) {
            job->padded_count *= job->padded[i] = inputs_under(&axes[i], job->block[i]);
            if (job->block[i] > job->block[longest]) longest = i;
        }
        const bool is_enough = job->padded_count * (int64_t)sizeof(vector) <= COPY_BYTES ||
                               job->padded[longest] < 3 * inputs_under(&axes[longest], 1);
        if (is_enough && job->block[0] * job->block[1] * job->block[2] <= MOST_PIXELS) return;
        if (job->block[longest] == 1) return;
        job->block[longest] = td_ceil_div(job->block[longest], 2);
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
    job.items_per_tile = td_items_per_tile(job.items, td_conv_nanoseconds(conv) / (double)job.items);
    if (job.items_per_tile > job.vectors) job.items_per_tile -= job.items_per_tile % job.vectors;
    td_for_tiles(runtime, td_ceil_div(job.items, job.items_per_tile),
                 sizeof(depthwise_block) + (size_t)job.padded_count * sizeof(vector) +
                     (size_t)job.taps * sizeof(int64_t),
                 convolve_tile, &job);
}

const td_conv_method TD_NAME(depthwise) = {"depthwise", convolve};
