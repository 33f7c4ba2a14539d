/* A span of windows, with a channel in each lane. */
#include <math.h>

#include "kernels/images/sliding.h"
#include "kernels/simd.h"
#include "kernels/template.h"

enum { LANES = TD_VECTOR_BYTES / sizeof(elem), STRIP = 4, PAIR = 2 };

/* `pixels` by `vectors` results, from a channel on. One vector alone may be a partial one. */
TD_INLINE void slide_block(td_slide_kind kind, int pixels, int vectors, const td_span *span, const elem *x,
                           const elem *filters, elem *y, int64_t lanes) {
    const td_sliding *sliding = span->sliding;
    const int64_t step = pixels > 1 ? sliding->window.axes[TD_COLUMN_AXIS].stride * sliding->x.pitch : 0;
    const int64_t channels = sliding->x.channels;
    vector results[STRIP][PAIR];
    for (int i = 0; i < pixels; i++)
        for (int j = 0; j < vectors; j++)
            results[i][j] = td_splat((elem)(kind == TD_SLIDE_MAX ? -INFINITY : 0));
    for (const td_sliding_tap *tap = span->taps; tap < span->taps + span->tap_count; tap++)
        for (int j = 0; j < vectors; j++) {
            const vector weight =
                kind == TD_SLIDE_FILTER ? td_load(filters + tap->filter + j * LANES) : (vector){0};
            for (int i = 0; i < pixels; i++) {
                const elem *from = x + tap->x + i * step + j * LANES;
                const vector value = vectors > 1 ? td_load(from) : td_load_first(from, lanes, 0);
                vector *result = &results[i][j];
                *result = kind == TD_SLIDE_FILTER ? td_fma(value, weight, *result)
                          : kind == TD_SLIDE_MEAN ? *result + value
                                                  : td_select(value != value, value, td_vmax(value, *result));
            }
        }
    for (int i = 0; i < pixels; i++)
        for (int j = 0; j < vectors; j++) {
            const vector result = kind == TD_SLIDE_MEAN ? results[i][j] / (elem)span->divisor : results[i][j];
            if (vectors > 1 || lanes == LANES)
                td_store(y + i * channels + j * LANES, result);
            else
                td_store_first(y + i * channels, lanes, result);
        }
}

TD_INLINE void slide_pixels(td_slide_kind kind, int pixels, const td_span *span, int64_t first) {
    const td_sliding *sliding = span->sliding;
    const int64_t channels = sliding->x.channels, stride = sliding->window.axes[TD_COLUMN_AXIS].stride;
    const int64_t taps = kind == TD_SLIDE_FILTER ? td_window_taps(&sliding->window) : 0;
    const elem *x = (const elem *)sliding->x.data + (span->input + first * stride) * sliding->x.pitch;
    elem *y = (elem *)sliding->y + (span->output + first) * channels;
    for (int64_t c = 0; c < channels;) {
        const elem *filters = kind == TD_SLIDE_FILTER ? (const elem *)sliding->filters +
                                                            (c & -span->nr) * taps + (c & (span->nr - 1))
                                                      : NULL;
        if (channels - c >= PAIR * LANES) {
            slide_block(kind, pixels, PAIR, span, x + c, filters, y + c, LANES);
            c += PAIR * LANES;
        } else {
            slide_block(kind, pixels, 1, span, x + c, filters, y + c, td_min(LANES, channels - c));
            c += LANES;
        }
    }
}

/* The last strip overlaps the one before it. */
TD_INLINE void slide_span(td_slide_kind kind, const td_span *span) {
    if (span->pixels < STRIP)
        for (int64_t i = 0; i < span->pixels; i++) slide_pixels(kind, 1, span, i);
    else
        for (int64_t i = 0; i < span->pixels; i += STRIP)
            slide_pixels(kind, STRIP, span, td_min(i, span->pixels - STRIP));
}

/* The first NaN, else the first of the largest. */
static void find_maxima(const td_span *span) {
    const td_sliding *sliding = span->sliding;
    const int64_t channels = sliding->x.channels, pitch = sliding->x.pitch;
    int64_t *y = (int64_t *)sliding->y + span->output * channels;
    for (int64_t i = 0; i < span->pixels; i++) {
        const int64_t pixel = span->input + i * sliding->window.axes[TD_COLUMN_AXIS].stride;
        for (int64_t c = 0; c < channels; c++) {
            const elem *x = (const elem *)sliding->x.data + pixel * pitch + c;
            int64_t best = 0;
            for (int64_t tap = 1; tap < span->tap_count && !isnan(x[best]); tap++)
                if (!(x[span->taps[tap].x] <= x[best])) best = span->taps[tap].x;
            *y++ = span->tap_count ? pixel % td_window_inputs(&sliding->window) + best / pitch : -1;
        }
    }
}

static void run_span(const td_span *restrict span) {
    switch (span->sliding->kind) {
    case TD_SLIDE_FILTER: slide_span(TD_SLIDE_FILTER, span); break;
    case TD_SLIDE_MEAN: slide_span(TD_SLIDE_MEAN, span); break;
    case TD_SLIDE_MAX: slide_span(TD_SLIDE_MAX, span); break;
    case TD_SLIDE_ARGMAX: find_maxima(span); break;
    }
}

const td_span_kernel TD_NAME(span_kernel) = {run_span};
