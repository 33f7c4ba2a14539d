/* For kernels that want their axes in another order than the tensor has them. */
#pragma once

#include "kernels/layout/copy.h"

static inline td_view td_axis_last(const td_view *view, int axis) {
    td_view moved = *view;
    for (int to = axis; to < view->rank; to++) {
        int from = to + 1 < view->rank ? to + 1 : axis;
        moved.shape[to] = view->shape[from];
        moved.strides[to] = view->strides[from];
    }
    return moved;
}

/* Where to write the target's elements in row-major order; td_deliver then takes them to the target. */
static inline char *td_stage(td_runtime *runtime, const td_view *target) {
    return td_view_is_row_major(target) ? target->data : td_borrow(runtime, td_view_bytes(target));
}

static inline void td_deliver(td_runtime *runtime, const td_view *target, char *staged) {
    if (staged == target->data) return;
    td_view source = *target;
    source.data = staged;
    td_view_set_row_major(&source);
    td_copy(runtime, target, &source);
    td_give_back(runtime, staged);
}
