/* A span of windows, with a channel in each lane. */
#include <math.h>

#include "kernels/images/pooling.h"
#include "kernels/simd.h"
#include "kernels/template.h"

enum { LANES = TD_VECTOR_BYTES / sizeof(elem), STRIP = 4 };

TD_INLINE void pool_pixels(td_pool_kind kind, int pixels, const td_pool_span *span, int64_t first) {
    const td_pooling *pooling = span->pooling;
    const int64_t channels = pooling->x.channels, stride = pooling->window.axes[TD_COLUMN_AXIS].stride;
    const int64_t step = pixels > 1 ? stride * pooling->x.pitch : 0;
    const elem *x = (const elem *)pooling->x.data + (span->input + first * stride) * pooling->x.pitch;
    elem *y = (elem *)pooling->y + (span->output + first) * channels;
    for (int64_t c = 0; c < channels; c += LANES) {
        const int64_t lanes = td_min(LANES, channels - c);
        vector results[STRIP];
        for (int i = 0; i < pixels; i++) results[i] = td_splat((elem)(kind == TD_POOL_MAX ? -INFINITY : 0));
        for (const int64_t *tap = span->taps; tap < span->taps + span->tap_count; tap++)
            for (int i = 0; i < pixels; i++) {
                const elem *from = x + *tap + i * step + c;
                const vector value = lanes == LANES ? td_load(from) : td_load_first(from, lanes, 0);
                results[i] = kind == TD_POOL_MEAN
                                 ? results[i] + value
                                 : td_select(value != value, value, td_vmax(value, results[i]));
            }
        for (int i = 0; i < pixels; i++) {
            const vector result = kind == TD_POOL_MEAN ? results[i] / (elem)span->divisor : results[i];
            if (lanes == LANES)
                td_store(y + i * channels + c, result);
            else
                td_store_first(y + i * channels + c, lanes, result);
        }
    }
}

/* The last strip overlaps the one before it. */
TD_INLINE void pool_span(td_pool_kind kind, const td_pool_span *span) {
    if (span->pixels < STRIP)
        for (int64_t i = 0; i < span->pixels; i++) pool_pixels(kind, 1, span, i);
    else
        for (int64_t i = 0; i < span->pixels; i += STRIP)
            pool_pixels(kind, STRIP, span, td_min(i, span->pixels - STRIP));
}

/* The first NaN, else the first of the largest. */
static void find_maxima(const td_pool_span *span) {
    const td_pooling *pooling = span->pooling;
    const int64_t channels = pooling->x.channels, pitch = pooling->x.pitch;
    int64_t *y = (int64_t *)pooling->y + span->output * channels;
    for (int64_t i = 0; i < span->pixels; i++) {
        const int64_t pixel = span->input + i * pooling->window.axes[TD_COLUMN_AXIS].stride;
        for (int64_t c = 0; c < channels; c++) {
            const elem *x = (const elem *)pooling->x.data + pixel * pitch + c;
            int64_t best = 0;
            for (int64_t tap = 1; tap < span->tap_count && !isnan(x[best]); tap++)
                if (!(x[span->taps[tap]] <= x[best])) best = span->taps[tap];
            *y++ = span->tap_count ? pixel % td_window_inputs(&pooling->window) + best / pitch : -1;
        }
    }
}

static void run_span(const td_pool_span *restrict span) {
    switch (span->pooling->kind) {
    case TD_POOL_MEAN: pool_span(TD_POOL_MEAN, span); break;
    case TD_POOL_MAX: pool_span(TD_POOL_MAX, span); break;
    case TD_POOL_ARGMAX: find_maxima(span); break;
    }
}

const td_pool_kernel TD_NAME(pool_kernel) = {run_span};
