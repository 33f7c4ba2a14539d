/* The mean or the maximum of each channel under a sliding window. */
#pragma once

#include "kernels/images/image.h"
#include "kernels/images/window.h"

typedef enum { TD_POOL_MEAN, TD_POOL_MAX, TD_POOL_ARGMAX } td_pool_kind;

typedef struct {
    td_pool_kind kind;
    td_window window;
    td_image x;
    void *y; /* dense pixels in the dtype of x, or for TD_POOL_ARGMAX int64 positions within an image */
    bool counts_padding; /* in a mean */
    int64_t divisor;     /* in place of the count, unless 0 */
} td_pooling;

/* For each output pixel. */
double td_pool_nanoseconds(td_pool_kind kind, const td_window *window, int64_t channels);

void td_pool(td_runtime *runtime, const td_pooling *pooling);

/* ---- The inner loop ---- */

/* Neighbouring output pixels whose windows have the same taps inside the image. */
typedef struct {
    const td_pooling *pooling;
    const int64_t *taps; /* in elements, from the first of them */
    int64_t tap_count, pixels;
    int64_t input, output; /* the first pixel of each */
    double divisor;
} td_pool_span;

typedef struct {
    void (*run)(const td_pool_span *span);
} td_pool_kernel;
