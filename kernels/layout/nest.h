/* A loop nest over two strided tensors of one shape, reduced to as few axes as it needs. */
#pragma once

#include "kernels/view.h"

/* The strides count bytes. */
typedef struct {
    int64_t extent, to, from;
} td_nest_axis;

/* Axis 0 is the innermost. No extent is 1. */
typedef struct {
    int rank;
    td_nest_axis axes[TD_MAX_RANK];
} td_nest;

typedef struct {
    int64_t to, from;
    int64_t index[TD_MAX_RANK];
} td_nest_cursor;

/* Adds an axis outside the others, merging it into the last where both tensors allow. */
static inline void td_nest_push(td_nest *nest, td_nest_axis axis) {
    if (axis.extent == 1) return;
    if (nest->rank > 0) {
        td_nest_axis *last = &nest->axes[nest->rank - 1];
        if (axis.to == last->to * last->extent && axis.from == last->from * last->extent) {
            last->extent *= axis.extent;
            return;
        }
    }
    nest->axes[nest->rank++] = axis;
}

static inline int64_t td_nest_count(const td_nest *nest) {
    int64_t count = 1;
    for (int axis = 0; axis < nest->rank; axis++) count *= nest->axes[axis].extent;
    return count;
}

static inline void td_cursor_seek(td_nest_cursor *cursor, const td_nest *nest, int64_t position) {
    cursor->to = cursor->from = 0;
    for (int i = 0; i < nest->rank; i++) {
        const td_nest_axis *axis = &nest->axes[i];
        cursor->index[i] = 0;
        if (position == 0) continue;
        cursor->index[i] = position % axis->extent;
        position /= axis->extent;
        cursor->to += cursor->index[i] * axis->to;
        cursor->from += cursor->index[i] * axis->from;
    }
}

/* After the last position comes the first. */
static inline void td_cursor_advance(td_nest_cursor *cursor, const td_nest *nest) {
    for (int i = 0; i < nest->rank; i++) {
        const td_nest_axis *axis = &nest->axes[i];
        if (++cursor->index[i] < axis->extent) {
            cursor->to += axis->to;
            cursor->from += axis->from;
            return;
        }
        cursor->index[i] = 0;
        cursor->to -= (axis->extent - 1) * axis->to;
        cursor->from -= (axis->extent - 1) * axis->from;
    }
}
