/* Convolution, with the channels innermost. Which sums are formed, and in what order, depends on the shape of
 * one image alone, so its result has the same bits in any batch. */
#pragma once

#include "kernels/images/image.h"
#include "kernels/images/window.h"
#include "kernels/products/finish.h"

typedef struct {
    td_window window;
    int64_t groups;
    bool is_transposed;
    td_image x, y;       /* y is dense and not empty */
    const void *filters; /* see filters.h */
    td_finish finish;
    double nanoseconds; /* from td_conv_nanoseconds */
} td_convolution;

typedef struct {
    const char *name;
    void (*run)(td_runtime *runtime, const td_convolution *conv);
} td_conv_method;
