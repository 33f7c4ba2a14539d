#include "kernels/layout/slab.h"

td_slabs td_slabs_of(int rank, const int64_t *shape, int64_t elements) {
    td_slabs slabs = {.count = 1, .rank = rank, .axis = rank - 1, .shape = shape};
    for (int axis = 0; axis < rank; axis++)
        if (shape[axis] == 0) return (td_slabs){0};
    int64_t inner = 1;
    for (; slabs.axis >= 0 && inner * shape[slabs.axis] <= elements; slabs.axis--) inner *= shape[slabs.axis];
    if (slabs.axis < 0) return slabs;
    slabs.step = td_max(elements / inner, 1);
    slabs.count = td_ceil_div(shape[slabs.axis], slabs.step);
    for (int axis = 0; axis < slabs.axis; axis++) slabs.count *= shape[axis];
    return slabs;
}

void td_slab_box(const td_slabs *slabs, int64_t slab, td_box *box) {
    for (int axis = slabs->rank - 1; axis >= 0; axis--) {
        int64_t extent = slabs->shape[axis];
        if (axis > slabs->axis) {
            box->start[axis] = 0;
            box->extent[axis] = extent;
            continue;
        }
        int64_t step = axis == slabs->axis ? slabs->step : 1, steps = td_ceil_div(extent, step);
        box->start[axis] = slab % steps * step;
        box->extent[axis] = td_min(step, extent - box->start[axis]);
        slab /= steps;
    }
}

void td_view_window(td_view *window, const td_view *view, const td_box *box) {
    int64_t offset = 0;
    for (int axis = 0; axis < view->rank; axis++) {
        offset += box->start[axis] * view->strides[axis];
        window->shape[axis] = box->extent[axis];
        window->strides[axis] = view->strides[axis];
    }
    window->data = view->data + offset * (int64_t)td_element_size(view->dtype);
    window->dtype = view->dtype;
    window->rank = view->rank;
}
