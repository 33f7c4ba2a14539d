/* Windows that keep the channels apart: pooling, and depthwise convolution. */
#pragma once

#include "kernels/images/image.h"
#include "kernels/images/window.h"
#include "kernels/products/finish.h"

typedef enum { TD_SLIDE_FILTER, TD_SLIDE_MEAN, TD_SLIDE_MAX, TD_SLIDE_ARGMAX } td_slide_kind;

typedef struct {
    td_slide_kind kind;
    td_window window;
    td_image x;
    void *y; /* dense pixels in the dtype of x, or for TD_SLIDE_ARGMAX int64 positions within an image */

    const void *filters; /* packed */
    const td_finish *finish;

    bool counts_padding; /* in a mean */
    int64_t divisor;     /* in place of the count, unless 0 */
} td_sliding;

/* For each channel of each output pixel. */
double td_sliding_nanoseconds(const td_window *window);

void td_slide(td_runtime *runtime, const td_sliding *sliding);

/* ---- The inner loop ---- */

/* Offsets in elements: from a window's first tap inside the image, and within a panel of filters. */
typedef struct {
    int64_t x, filter;
} td_sliding_tap;

/* Neighbouring output pixels whose windows have the same taps inside the image. */
typedef struct {
    const td_sliding *sliding;
    const td_sliding_tap *taps;
    int64_t tap_count, pixels;
    int64_t input, output; /* the first pixel of each */
    int64_t nr;
    double divisor;
} td_span;

typedef struct {
    void (*run)(const td_span *span);
} td_span_kernel;
