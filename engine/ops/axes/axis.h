/* What the ops along one axis share. */
#pragma once

#include "engine/ops/op.h"

/* For the steps after infer, which has checked the axis. */
static inline int td_checked_axis(const td_call *call, int64_t axis) {
    return (int)(axis < 0 ? axis + call->inputs[0].rank : axis);
}

/* The time to make input 0 dense, if it is not. */
static inline double td_densify_nanoseconds(const td_call *call) {
    return td_view_is_row_major(&call->inputs[0]) ? 0 : (double)td_view_count(&call->inputs[0]);
}
