/* Cuts a shape into tiles that are boxes, and that follow each other without gaps in row-major order. */
#pragma once

#include "kernels/view.h"

typedef struct {
    int64_t start[TD_MAX_RANK], extent[TD_MAX_RANK];
} td_box;

/* A slab has one index on each axis before `axis`, `step` of them on it, and all of the later axes. */
typedef struct {
    int64_t count, step;
    int rank, axis;
    const int64_t *shape;
} td_slabs;

/* What one core moves in a few tens of microseconds, and keeps in its own cache. */
enum { TD_SLAB_BYTES = 256 * 1024 };

/* Slabs of at most `elements`. The shape must outlive them. */
td_slabs td_slabs_of(int rank, const int64_t *shape, int64_t elements);

static inline td_slabs td_slabs_of_view(const td_view *view) {
    return td_slabs_of(view->rank, view->shape, TD_SLAB_BYTES / (int64_t)td_element_size(view->dtype));
}

void td_slab_box(const td_slabs *slabs, int64_t slab, td_box *box);

/* The part of a view that lies in a box, which is not empty. */
void td_view_window(td_view *window, const td_view *view, const td_box *box);
