/* Some axes of a view, seen as one row-major sequence of offsets. */
#pragma once

#include "kernels/view.h"

/* The fastest axis comes first. There is always one, and adjacent axes that form one run are merged. */
typedef struct {
    int rank;
    int64_t count, extents[TD_MAX_RANK], strides[TD_MAX_RANK];
} td_axis_walk;

static inline void td_walk_start(td_axis_walk *walk) {
    walk->rank = 1;
    walk->count = walk->extents[0] = 1;
    walk->strides[0] = 0;
}

/* Adds an axis that is slower than all so far. */
static inline void td_walk_append(td_axis_walk *walk, int64_t extent, int64_t stride) {
    int last = walk->rank - 1;
    if (walk->count == 1) {
        walk->extents[0] = extent;
        walk->strides[0] = stride;
    } else if (stride == walk->extents[last] * walk->strides[last]) {
        walk->extents[last] *= extent;
    } else {
        walk->extents[walk->rank] = extent;
        walk->strides[walk->rank++] = stride;
    }
    walk->count *= extent;
}

typedef struct {
    int64_t offset, indices[TD_MAX_RANK];
} td_axis_cursor;

static inline void td_cursor_seek(td_axis_cursor *cursor, const td_axis_walk *walk, int64_t position) {
    cursor->offset = cursor->indices[0] = 0;
    for (int axis = 0; axis < walk->rank; axis++) {
        cursor->indices[axis] = position % walk->extents[axis];
        cursor->offset += cursor->indices[axis] * walk->strides[axis];
        position /= walk->extents[axis];
    }
}

/* How many steps, up to `limit`, stay on the fastest axis. */
static inline int64_t td_cursor_run(const td_axis_cursor *cursor, const td_axis_walk *walk, int64_t limit) {
    return td_min(walk->extents[0] - cursor->indices[0], limit);
}

/* By at most a run. */
static inline void td_cursor_advance(td_axis_cursor *cursor, const td_axis_walk *walk, int64_t steps) {
    for (int axis = 0; axis < walk->rank; axis++, steps = 1) {
        cursor->offset += steps * walk->strides[axis];
        if ((cursor->indices[axis] += steps) < walk->extents[axis]) return;
        cursor->offset -= walk->extents[axis] * walk->strides[axis];
        cursor->indices[axis] = 0;
    }
}

/* Lists the next `count` offsets, and moves past them. */
static inline void td_cursor_list(td_axis_cursor *cursor, const td_axis_walk *walk, int64_t count,
                                  int64_t *offsets) {
    while (count > 0) {
        int64_t run = td_cursor_run(cursor, walk, count), offset = cursor->offset, stride = walk->strides[0];
        for (int64_t i = 0; i < run; i++, offset += stride) offsets[i] = offset;
        offsets += run;
        td_cursor_advance(cursor, walk, run);
        count -= run;
    }
}
