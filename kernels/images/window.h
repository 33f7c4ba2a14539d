/* A window that slides over the spatial axes of an image. */
#pragma once

#include "base/checked.h"

/* Kernels always see three. An image with fewer has leading axes of extent 1. */
enum { TD_SPATIAL_AXES = 3, TD_ROW_AXIS = 1, TD_COLUMN_AXIS = 2 };

/* Tap k of output o reads input o * stride + k * dilation - low. A transposed convolution swaps the two. */
typedef struct {
    int64_t input, output; /* extents */
    int64_t taps, stride, dilation;
    int64_t low, high; /* padding */
} td_window_axis;

typedef struct {
    td_window_axis axes[TD_SPATIAL_AXES];
} td_window;

/* It may lie in the padding. */
static inline int64_t td_tap_position(const td_window_axis *axis, int64_t output, int64_t tap) {
    return output * axis->stride + tap * axis->dilation - axis->low;
}

static inline int64_t td_window_taps(const td_window *window) {
    return window->axes[0].taps * window->axes[1].taps * window->axes[2].taps;
}

static inline int64_t td_window_inputs(const td_window *window) {
    return window->axes[0].input * window->axes[1].input * window->axes[2].input;
}

static inline int64_t td_window_outputs(const td_window *window) {
    return window->axes[0].output * window->axes[1].output * window->axes[2].output;
}

/* Splits a row-major position into indices, and returns the number of its image. */
static inline int64_t td_locate_pixel(int64_t pixel, const int64_t *extents, int64_t *indices) {
    for (int axis = TD_SPATIAL_AXES - 1; axis >= 0; pixel /= extents[axis--])
        indices[axis] = pixel % extents[axis];
    return pixel;
}

/* Moves indices on by one position. True if that begins the next image. */
static inline bool td_next_pixel(const int64_t *extents, int64_t *indices) {
    for (int axis = TD_SPATIAL_AXES - 1; axis >= 0; indices[axis--] = 0)
        if (++indices[axis] < extents[axis]) return false;
    return true;
}
