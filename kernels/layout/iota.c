#include "kernels/isa.h"
#include "kernels/layout/assemble.h"
#include "kernels/layout/copy.h"
#include "kernels/layout/ramp.h"
#include "kernels/layout/slab.h"

TD_DISPATCH(td_ramp, ramp, TD_EACH_DTYPE)

typedef struct {
    const td_view *out;
    int axis;
    td_slabs slabs;
} iota_job;

static void iota_slab(const void *context, int64_t slab, void *scratch) {
    const iota_job *job = context;
    td_box box;
    td_slab_box(&job->slabs, slab, &box);
    td_view to, from;
    td_view_window(&to, job->out, &box);
    bool repeated = td_view_count(&to) > box.extent[job->axis];
    ramp_for(to.dtype)->write(repeated ? scratch : to.data, box.start[job->axis],
                              (int32_t)box.extent[job->axis]);
    if (!repeated) return;
    td_view_repeat(&from, &to, scratch);
    from.strides[job->axis] = 1;
    td_copy_piece(&to, &from, td_view_bytes(job->out));
}

void td_iota(td_runtime *runtime, const td_view *out, int axis) {
    iota_job job = {out, axis, td_slabs_of_view(out)};
    int64_t line_bytes = td_min(out->shape[axis] * (int64_t)td_element_size(out->dtype), TD_SLAB_BYTES);
    td_for_tiles(runtime, job.slabs.count, (size_t)line_bytes, iota_slab, &job);
}
