/* Tiles of a scatter own different elements of the table, so every element still gets its updates in order.
 */
#include "kernels/indexing/patch.h"
#include "kernels/isa.h"

TD_DISPATCH(td_scatter_loops, scatter_loops, TD_EACH_DTYPE)

/* An owner of some indices reads all of them, so there are few owners, and only for long rows. */
enum { MOST_OWNERS = 8, ROW_BYTES_PER_OWNER = 64, PAIRS = 256 };

/* Rounds follow each other, which keeps tiles short even where the work cannot be shared out. */
enum { ELEMENTS_PER_ROUND = 1 << 22 };

typedef struct {
    const td_walk *walk;
    const td_scatter_loop *loop;
    const td_box *round;
    int axis;
    int64_t step;        /* along `axis` per tile, or 0 */
    int64_t first, span; /* the indices to apply */
    int64_t limit;
} scattering;

static void scatter_patch(const void *context, const td_walk *walk, const td_index_patch *patch) {
    const scattering *job = context;
    if (patch->inner.index != 0) {
        job->loop->elements(walk, patch, job->limit);
        return;
    }
    td_walk_axis outer = patch->outer;
    td_row_pair pairs[PAIRS];
    for (int64_t i = 0; i < outer.extent;) {
        int count = 0;
        for (; i < outer.extent && count < PAIRS; i++) {
            const int64_t index = patch->indices[i * outer.index];
            const bool applies = (uint64_t)index - (uint64_t)job->first < (uint64_t)job->span;
            pairs[count] =
                (td_row_pair){patch->table + i * outer.table + (index & -(int64_t)applies) * walk->scale,
                              patch->data + i * outer.data};
            count += applies;
        }
        job->loop->rows(walk, pairs, count, patch->inner);
    }
}

static void scatter_tile(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    scattering job = *(const scattering *)context;
    td_box box;
    for (int axis = 0; axis < job.walk->rank; axis++) {
        box.start[axis] = job.round->start[axis];
        box.extent[axis] = job.round->extent[axis];
    }
    if (job.step) {
        box.start[job.axis] += tile * job.step;
        box.extent[job.axis] = td_min(job.step, box.extent[job.axis] - tile * job.step);
    } else {
        job.first = td_min(tile * job.span, job.limit);
        job.span = td_min(job.span, job.limit - job.first);
    }
    td_for_patches(job.walk, &box, scatter_patch, &job);
}

/* Shares a round out by its outermost axis if that moves through the table, else by ranges of indices. */
static int64_t plan_tiles(scattering *job) {
    const td_walk *walk = job->walk;
    const int64_t *extents = job->round->extent;
    int64_t width = (int64_t)td_element_size(walk->dtype), bytes = width;
    for (int axis = 0; axis < walk->rank; axis++) bytes *= extents[axis];
    int64_t tiles = bytes / TD_SLAB_BYTES;
    if (tiles < 2) return 1;
    while (extents[job->axis] == 1) job->axis++;
    if (walk->axes[job->axis].index == 0) {
        job->step = td_ceil_div(extents[job->axis], tiles);
        return td_ceil_div(extents[job->axis], job->step);
    }
    int last = walk->rank - 1;
    int64_t owners = walk->axes[last].index == 0 ? extents[last] * width / ROW_BYTES_PER_OWNER : 1;
    tiles = td_max(td_min(td_min(tiles, owners), MOST_OWNERS), 1);
    job->span = td_ceil_div(job->span, tiles);
    return tiles;
}

void td_scatter_with(td_runtime *runtime, const td_walk *walk, td_scatter_rule rule,
                     const td_scatter_loop *loop) {
    int64_t shape[TD_MAX_RANK];
    for (int axis = 0; axis < walk->rank; axis++) shape[axis] = walk->axes[axis].extent;
    td_slabs rounds = td_slabs_of(walk->rank, shape, ELEMENTS_PER_ROUND);
    for (int64_t i = 0; i < rounds.count; i++) {
        td_box round;
        td_slab_box(&rounds, i, &round);
        scattering job = {walk, loop, &round, .span = rule.limit, .limit = rule.limit};
        td_for_tiles(runtime, rule.overlapping ? 1 : plan_tiles(&job), 0, scatter_tile, &job);
    }
}

void td_scatter(td_runtime *runtime, const td_walk *walk, td_scatter_rule rule) {
    const td_scatter_loops *loops = scatter_loops_for(walk->dtype);
    if (td_scatter_accumulates(walk->dtype, rule.combine))
        td_scatter_accumulating(runtime, walk, rule, loops);
    else
        td_scatter_with(runtime, walk, rule, &loops->combine[rule.combine]);
}
