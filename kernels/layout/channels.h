/* Images have the shape [batch, channels, spatial...], but mostly lie in memory with the channels innermost.
 */
#pragma once

#include "kernels/view.h"

/* Where an axis is once the channels are last. */
static inline int td_channels_last_axis(int axis, int rank) {
    return axis == 1 ? rank - 1 : axis - (axis > 1);
}

/* Transposes to [batch, spatial..., channels]. */
static inline void td_view_move_channels_last(td_view *view) {
    const int64_t extent = view->shape[1], stride = view->strides[1];
    for (int axis = 2; axis < view->rank; axis++)
        view->shape[axis - 1] = view->shape[axis], view->strides[axis - 1] = view->strides[axis];
    view->shape[view->rank - 1] = extent, view->strides[view->rank - 1] = stride;
}

/* Sets the strides with which that transpose is row-major. */
static inline void td_view_set_channels_last(td_view *view) {
    int64_t stride = td_max(view->shape[1], 1);
    view->strides[1] = 1;
    for (int axis = view->rank - 1; axis > 1; stride *= td_max(view->shape[axis--], 1))
        view->strides[axis] = stride;
    view->strides[0] = stride;
}
