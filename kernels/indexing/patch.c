#include "kernels/indexing/patch.h"

static void step(td_index_patch *patch, const td_walk_axis *axis, int64_t steps) {
    patch->table += steps * axis->table;
    patch->indices += steps * axis->index;
    patch->data += steps * axis->data;
}

static td_walk_axis boxed_axis(const td_walk *walk, const td_box *box, int axis) {
    if (axis < 0) return (td_walk_axis){.extent = 1};
    td_walk_axis boxed = walk->axes[axis];
    boxed.extent = box->extent[axis];
    return boxed;
}

void td_for_patches(const td_walk *walk, const td_box *box, td_patch_fn *fn, const void *context) {
    td_index_patch patch = {0, 0, walk->indices, boxed_axis(walk, box, walk->rank - 2),
                            boxed_axis(walk, box, walk->rank - 1)};
    int64_t done[TD_MAX_RANK];
    for (int axis = 0; axis < walk->rank; axis++) {
        step(&patch, &walk->axes[axis], box->start[axis]);
        done[axis] = 0;
    }
    for (;;) {
        fn(context, walk, &patch);
        int axis = walk->rank - 3;
        for (; axis >= 0 && ++done[axis] == box->extent[axis]; axis--) {
            step(&patch, &walk->axes[axis], 1 - done[axis]);
            done[axis] = 0;
        }
        if (axis < 0) return;
        step(&patch, &walk->axes[axis], 1);
    }
}
