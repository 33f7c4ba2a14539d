#include "kernels/layout/assemble.h"
#include "kernels/layout/copy.h"
#include "kernels/layout/slab.h"

/* Enough of each input in a slab to pay for planning its copy. */
enum { ELEMENTS_PER_PIECE = 256 };

typedef struct {
    const td_view *out, *inputs;
    const int64_t *starts;
    int count, axis;
    td_slabs slabs;
} concatenation;

static int input_at(const concatenation *job, int64_t index) {
    int low = 0, high = job->count;
    while (high - low > 1) {
        int middle = (low + high) / 2;
        if (job->starts[middle] <= index)
            low = middle;
        else
            high = middle;
    }
    return low;
}

static void concatenate_slab(const void *context, int64_t slab, void *scratch) {
    (void)scratch;
    const concatenation *job = context;
    int axis = job->axis;
    td_box box;
    td_slab_box(&job->slabs, slab, &box);
    int64_t index = job->starts[0] + box.start[axis], end = index + box.extent[axis];
    for (int i = input_at(job, index); index < end; index += box.extent[axis], i++) {
        box.extent[axis] = td_min(end, job->starts[i + 1]) - index;
        if (box.extent[axis] == 0) continue;
        td_view to, from;
        box.start[axis] = index;
        td_view_window(&to, job->out, &box);
        box.start[axis] = index - job->starts[i];
        td_view_window(&from, &job->inputs[i], &box);
        td_copy_piece(&to, &from, td_view_bytes(job->out));
    }
}

void td_concatenate(td_runtime *runtime, const td_view *out, const td_view *inputs, int count, int axis,
                    const int64_t *starts) {
    int64_t elements =
        td_max(TD_SLAB_BYTES / (int64_t)td_element_size(out->dtype), count * ELEMENTS_PER_PIECE);
    td_view written = *out;
    written.shape[axis] -= starts[0];
    if (td_view_count(&written) == 0) return;
    concatenation job = {out, inputs, starts, count, axis, td_slabs_of(out->rank, written.shape, elements)};
    td_for_tiles(runtime, job.slabs.count, 0, concatenate_slab, &job);
}
