#include "kernels/view.h"

static void set_dense(td_view *view, int axis, int step) {
    int64_t stride = 1;
    for (int i = 0; i < view->rank; i++, axis += step) {
        view->strides[axis] = stride;
        stride *= td_max(view->shape[axis], 1);
    }
}

void td_view_set_row_major(td_view *view) { set_dense(view, view->rank - 1, -1); }
void td_view_set_column_major(td_view *view) { set_dense(view, 0, 1); }

static bool is_dense(const td_view *view, int axis, int step) {
    int64_t stride = 1;
    bool dense = true;
    for (int i = 0; i < view->rank; i++, axis += step) {
        if (view->shape[axis] != 1 && view->strides[axis] != stride) dense = false;
        stride *= view->shape[axis];
    }
    return dense || stride == 0;
}

bool td_view_is_row_major(const td_view *view) { return is_dense(view, view->rank - 1, -1); }
bool td_view_is_column_major(const td_view *view) { return is_dense(view, 0, 1); }

void td_view_broadcast(td_view *view, int rank, const int64_t *shape) {
    for (int axis = rank - 1, source = view->rank - 1; axis >= 0; axis--, source--) {
        view->strides[axis] = source >= 0 && view->shape[source] != 1 ? view->strides[source] : 0;
        view->shape[axis] = shape[axis];
    }
    view->rank = rank;
}
