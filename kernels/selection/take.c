#include "kernels/selection/take.h"

#include "kernels/indexing/walk.h"

void td_take_slices(td_runtime *runtime, const td_view *x, int axis, int64_t *positions, const td_view *out) {
    if (td_view_count(out) == 0) return;
    td_walk walk;
    td_walk_start(&walk, x, out, x->strides[axis]);
    walk.indices = positions;
    for (int i = 0; i < out->rank; i++)
        td_walk_add(&walk,
                    (td_walk_axis){out->shape[i], i == axis ? 0 : x->strides[i], i == axis, out->strides[i]});
    td_gather(runtime, &walk);
}
