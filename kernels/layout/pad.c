#include "kernels/layout/assemble.h"
#include "kernels/layout/copy.h"
#include "kernels/layout/slab.h"

/* Around shorter rows, one fill of the whole slab is cheaper than a fill of each margin. */
enum { LONG_ROW_BYTES = 1024 };

typedef struct {
    const td_view *out, *source;
    const td_placement *placements;
    const void *element;
    td_slabs slabs;
} padding;

/* How many of the source's indices land before `index`. The distance may need all 64 bits. */
static int64_t landed_before(td_placement placement, int64_t extent, int64_t index) {
    if (index <= placement.first) return 0;
    uint64_t count = ((uint64_t)index - (uint64_t)placement.first - 1) / placement.step + 1;
    return count < (uint64_t)extent ? (int64_t)count : extent;
}

/* Finds the elements that land in the slab, and where the first one does. False if there is none. */
static bool find_landed(const padding *job, const td_box *slab, td_box *source, td_box *target) {
    for (int axis = 0; axis < job->out->rank; axis++) {
        td_placement placement = job->placements[axis];
        int64_t extent = job->source->shape[axis];
        int64_t first = landed_before(placement, extent, slab->start[axis]);
        int64_t end = landed_before(placement, extent, slab->start[axis] + slab->extent[axis]);
        if (first == end) return false;
        source->start[axis] = first;
        target->start[axis] = (int64_t)((uint64_t)placement.first + (uint64_t)first * placement.step);
        source->extent[axis] = target->extent[axis] = end - first;
    }
    return true;
}

static void fill_box(const padding *job, const td_box *box, size_t whole_bytes) {
    td_view to, from;
    td_view_window(&to, job->out, box);
    td_view_repeat(&from, &to, job->element);
    td_copy_piece(&to, &from, whole_bytes);
}

/* Peels the margins off `slab`, axis by axis, until only `inside` is left. */
static void fill_margins(const padding *job, td_box *slab, const td_box *inside) {
    for (int axis = 0; axis < job->out->rank; axis++) {
        int64_t end = slab->start[axis] + slab->extent[axis];
        slab->extent[axis] = inside->start[axis] - slab->start[axis];
        if (slab->extent[axis] > 0) fill_box(job, slab, 0);
        slab->start[axis] = inside->start[axis] + inside->extent[axis];
        slab->extent[axis] = end - slab->start[axis];
        if (slab->extent[axis] > 0) fill_box(job, slab, 0);
        slab->start[axis] = inside->start[axis];
        slab->extent[axis] = inside->extent[axis];
    }
}

static bool has_long_rows(const td_view *to) {
    int64_t run = 1;
    for (int axis = to->rank - 1; axis >= 0 && (to->strides[axis] == run || to->shape[axis] == 1); axis--)
        run *= to->shape[axis];
    return (size_t)run * td_element_size(to->dtype) >= LONG_ROW_BYTES;
}

static void pad_slab(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const padding *job = context;
    size_t whole_bytes = td_view_bytes(job->out);
    td_box slab, source, target;
    td_slab_box(&job->slabs, tile, &slab);
    if (!find_landed(job, &slab, &source, &target)) {
        fill_box(job, &slab, whole_bytes);
        return;
    }
    td_view to, from;
    td_view_window(&to, job->out, &target);
    td_view_window(&from, job->source, &source);
    bool spread = false;
    for (int axis = 0; axis < to.rank; axis++) {
        if (to.shape[axis] == 1 || job->placements[axis].step == 1) continue;
        to.strides[axis] *= (int64_t)job->placements[axis].step;
        spread = true;
    }
    if (spread || !has_long_rows(&to)) {
        fill_box(job, &slab, 0);
        td_copy_serial(&to, &from);
    } else {
        td_copy_piece(&to, &from, whole_bytes);
        fill_margins(job, &slab, &target);
    }
}

void td_pad(td_runtime *runtime, const td_view *out, const td_view *source, const td_placement *placements,
            const void *element) {
    padding job = {out, source, placements, element, td_slabs_of_view(out)};
    td_for_tiles(runtime, job.slabs.count, 0, pad_slab, &job);
}
