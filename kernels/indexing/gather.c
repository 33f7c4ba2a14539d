#include <stdatomic.h>

#include "kernels/cpu.h"
#include "kernels/indexing/indices.h"
#include "kernels/indexing/patch.h"
#include "kernels/isa.h"
#include "kernels/layout/stream.h"

/* Elements that are fetched one by one cost more than their bytes. */
enum { MOST_LOOKUPS_PER_TILE = 16384 };

/* In one pass, a tile takes several slabs, whose copies of the indices stay in the first-level cache. */
enum { MOST_LOOKUPS_PER_COPY = 2048 };

typedef struct {
    const td_walk *walk;
    int64_t shape[TD_MAX_RANK];
    td_slabs slabs;
    bool stream;

    /* In one pass. */
    const td_view *indices;
    int64_t limit, slabs_per_tile;
    atomic_bool *refused;
} gathering;

static void plan_slabs(gathering *job, const td_walk *walk, int64_t most_lookups) {
    int64_t count = 1, width = (int64_t)td_element_size(walk->dtype), row = 1;
    for (int axis = 0; axis < walk->rank; axis++) {
        count *= job->shape[axis] = walk->axes[axis].extent;
        row = walk->axes[axis].index == 0 ? td_min(job->shape[axis], 16) : 1;
    }
    job->walk = walk;
    job->slabs = td_slabs_of(walk->rank, job->shape, td_min(TD_SLAB_BYTES / width, most_lookups * row));
    job->stream = (size_t)(count * width) >= td_cpu.cache_bytes / 2; /* it reads as much as it writes */
}

static void gather_box(const gathering *job, const td_walk *walk, const td_box *box) {
    int width_log = __builtin_ctzll(td_element_size(walk->dtype));
    td_for_patches(walk, box, TD_VARIANT(td_gather_loops, td_gather_loops)->by_width[width_log],
                   &job->stream);
    if (job->stream) td_stream_finish();
}

static void gather_slab(const void *context, int64_t slab, void *scratch) {
    (void)scratch;
    const gathering *job = context;
    td_box box;
    td_slab_box(&job->slabs, slab, &box);
    gather_box(job, job->walk, &box);
}

void td_gather(td_runtime *runtime, const td_walk *walk) {
    gathering job;
    plan_slabs(&job, walk, MOST_LOOKUPS_PER_TILE);
    td_for_tiles(runtime, job.slabs.count, 0, gather_slab, &job);
}

static void read_and_gather_slab(const gathering *job, int64_t slab, int64_t *copy) {
    td_box box;
    td_slab_box(&job->slabs, slab, &box);
    td_walk part = *job->walk;
    part.indices = copy;
    int64_t first = 0, count = 1, width = (int64_t)td_element_size(part.dtype);
    for (int i = 0; i < part.rank; i++) {
        const td_walk_axis *axis = &part.axes[i];
        first += box.start[i] * axis->index;
        count += (box.extent[i] - 1) * axis->index;
        part.table += box.start[i] * axis->table * width;
        part.data += box.start[i] * axis->data * width;
        box.start[i] = 0;
    }
    if (td_indices_read_part(copy, job->indices, first, count, 0, job->limit - 1))
        gather_box(job, &part, &box);
    else
        *job->refused = true;
}

static void read_and_gather_tile(const void *context, int64_t tile, void *scratch) {
    const gathering *job = context;
    const int64_t first = tile * job->slabs_per_tile,
                  end = td_min(first + job->slabs_per_tile, job->slabs.count);
    for (int64_t slab = first; slab < end && !*job->refused; slab++) read_and_gather_slab(job, slab, scratch);
}

/* Whether the outermost axes run through the indices in order, so that a slab needs one range of them. */
static bool reads_in_order(const td_walk *walk) {
    int axis = walk->rank - 1;
    while (axis >= 0 && walk->axes[axis].index == 0) axis--;
    for (int64_t stride = 1; axis >= 0; stride *= walk->axes[axis--].extent)
        if (walk->axes[axis].index != stride) return false;
    return true;
}

bool td_gather_in_one_pass(td_runtime *runtime, const td_walk *walk, const td_view *indices, int64_t limit) {
    if (td_view_count(indices) <= MOST_LOOKUPS_PER_TILE || !td_view_is_row_major(indices) ||
        !reads_in_order(walk))
        return false;
    atomic_bool refused = false;
    gathering job = {.indices = indices, .limit = limit, .refused = &refused};
    plan_slabs(&job, walk, MOST_LOOKUPS_PER_TILE);
    const int64_t tiles = td_max(job.slabs.count, TD_FEWEST_SHARED_TILES);
    plan_slabs(&job, walk, MOST_LOOKUPS_PER_COPY);
    job.slabs_per_tile = td_ceil_div(job.slabs.count, tiles);
    td_for_tiles(runtime, td_ceil_div(job.slabs.count, job.slabs_per_tile),
                 MOST_LOOKUPS_PER_COPY * sizeof(int64_t), read_and_gather_tile, &job);
    return !refused;
}
