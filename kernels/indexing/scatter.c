/* Tiles of a scatter own different elements of the table, so every element still gets its updates in order.
 */
#include <stdlib.h>

#include "kernels/indexing/patch.h"
#include "kernels/isa.h"

TD_DISPATCH(td_scatter_loops, scatter_loops, TD_EACH_DTYPE)

/* An owner of some indices reads all of them, so there are few owners, and only for long rows. */
enum { MOST_OWNERS = 8, ROW_BYTES_PER_OWNER = 64, PAIRS = 256 };

/* Rounds follow each other, which keeps tiles short even where the work cannot be shared out. A lookup is a
 * move to another cache line of the table. */
enum { BYTES_PER_ROUND = 1 << 23, LOOKUPS_PER_ROUND = 1 << 17, LINE = 64 };

static int64_t elements_per_lookup(const td_walk *walk) {
    if (walk->rank == 0) return 1;
    const td_walk_axis *inner = &walk->axes[walk->rank - 1];
    const int64_t width = (int64_t)td_element_size(walk->dtype);
    return inner->index != 0 || inner->table * width >= LINE || llabs(inner->data) * width >= LINE
               ? 1
               : inner->extent;
}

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
    const int64_t most = BYTES_PER_ROUND / td_max((int64_t)td_element_size(walk->dtype), 4);
    td_slabs rounds = td_slabs_of(walk->rank, shape,
                                  td_min(most, LOOKUPS_PER_ROUND * td_min(elements_per_lookup(walk), most)));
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

/* One pass of a loop over the walk, into cells of `width` bytes that together take `bytes`. */
static double pass_nanoseconds(const td_walk *walk, double width, double bytes) {
    const td_walk_axis one = {.extent = 1}, inner = walk->rank > 0 ? walk->axes[walk->rank - 1] : one,
                       outer = walk->rank > 1 ? walk->axes[walk->rank - 2] : one;
    const double count = (double)td_walk_count(walk), rows = count / (double)inner.extent;
    const double lookup = bytes <= 1 << 20 ? 0.7 : bytes <= 1 << 25 ? 2 : 6;
    const bool is_vectorized = inner.table == 1 && inner.data == 1;
    return count * (width * (bytes <= 1 << 20 ? 0.03 : 0.06) + (is_vectorized ? 0 : 0.3)) + 4 * rows +
           10 * rows / (double)outer.extent + lookup * count / (double)elements_per_lookup(walk);
}

double td_scatter_nanoseconds(const td_walk *walk, td_scatter_rule rule) {
    const double width = (double)td_element_size(walk->dtype), cells = (double)walk->table_count;
    const int64_t count = td_walk_count(walk), indices = td_walk_indices(walk);
    const double direct = pass_nanoseconds(walk, width, width * cells);
    if (!td_scatter_accumulates(walk->dtype, rule.combine)) return direct;

    const double size = (double)scatter_loops_for(walk->dtype)->accumulators[rule.combine]->size;
    const double each = rule.combine == TD_COMBINE_MUL ? 1.5 : width == 2 ? 0.3 : 0;
    const double totalled = pass_nanoseconds(walk, size, size * cells) + each * (double)count;
    if (rule.overlapping || td_scatter_is_dense(walk->table_count, count, indices))
        return totalled + (0.1 * size + each) * cells;
    return 200 + 6 * (double)indices + direct + totalled / 2;
}
