#include "kernels/indexing/patch.h"
#include "kernels/isa.h"
#include "kernels/layout/stream.h"

/* Elements that are fetched one by one cost more than their bytes. */
enum { MOST_LOOKUPS_PER_TILE = 32768 };

typedef struct {
    const td_walk *walk;
    td_slabs slabs;
    bool stream;
} gathering;

static void gather_slab(const void *context, int64_t slab, void *scratch) {
    (void)scratch;
    const gathering *job = context;
    td_box box;
    td_slab_box(&job->slabs, slab, &box);
    int width_log = __builtin_ctzll(td_element_size(job->walk->dtype));
    td_for_patches(job->walk, &box, TD_VARIANT(td_gather_loops, td_gather_loops)->by_width[width_log],
                   &job->stream);
    if (job->stream) td_stream_finish();
}

void td_gather(td_runtime *runtime, const td_walk *walk) {
    int64_t shape[TD_MAX_RANK], count = 1, width = (int64_t)td_element_size(walk->dtype), row = 1;
    for (int axis = 0; axis < walk->rank; axis++) {
        count *= shape[axis] = walk->axes[axis].extent;
        row = walk->axes[axis].index == 0 ? td_min(shape[axis], 16) : 1;
    }
    int64_t elements = td_min(TD_SLAB_BYTES / width, MOST_LOOKUPS_PER_TILE * row);
    gathering job = {walk, td_slabs_of(walk->rank, shape, elements), count * width >= TD_STREAM_BYTES};
    td_for_tiles(runtime, job.slabs.count, 0, gather_slab, &job);
}
