/* Tiles of a scatter own different elements of the table, so every element still gets its updates in order.
 */
#include "kernels/indexing/patch.h"
#include "kernels/isa.h"

TD_DISPATCH(td_scatter_loops, scatter_loops, TD_EACH_DTYPE)

/* An owner of some indices reads all of them, so there are few owners, and only for long rows. */
enum { MOST_OWNERS = 8, ROW_BYTES_PER_OWNER = 64, PAIRS = 256 };

typedef struct {
    const td_walk *walk;
    const td_scatter_loop *loop;
    int64_t step;        /* of the outermost axis per tile, or 0 */
    int64_t first, span; /* the indices to apply */
} scattering;

static void scatter_patch(const void *context, const td_walk *walk, const td_patch *patch) {
    const scattering *job = context;
    if (patch->inner.index != 0) {
        job->loop->elements(walk, patch);
        return;
    }
    td_walk_axis outer = patch->outer;
    td_row_pair pairs[PAIRS];
    for (int64_t i = 0; i < outer.extent;) {
        int count = 0;
        for (; i < outer.extent && count < PAIRS; i++) {
            int64_t index = patch->indices[i * outer.index];
            pairs[count] = (td_row_pair){patch->table + i * outer.table + index * walk->scale,
                                         patch->data + i * outer.data};
            count += (uint64_t)(index - job->first) < (uint64_t)job->span;
        }
        job->loop->rows(walk, pairs, count, patch->inner);
    }
}

static void scatter_tile(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    scattering job = *(const scattering *)context;
    td_box box;
    for (int axis = 0; axis < job.walk->rank; axis++) {
        int64_t extent = job.walk->axes[axis].extent, step = axis == 0 ? job.step : 0;
        box.start[axis] = tile * step;
        box.extent[axis] = step ? td_min(step, extent - tile * step) : extent;
    }
    if (!job.step) job.first = tile * job.span;
    td_for_patches(job.walk, &box, scatter_patch, &job);
}

void td_scatter_with(td_runtime *runtime, const td_walk *walk, td_scatter_rule rule,
                     const td_scatter_loop *loop) {
    int64_t width = (int64_t)td_element_size(walk->dtype), bytes = width;
    for (int axis = 0; axis < walk->rank; axis++) bytes *= walk->axes[axis].extent;
    scattering job = {walk, loop, .span = rule.limit};
    int64_t tiles = bytes / TD_SLAB_BYTES;
    if (tiles < 2 || rule.overlapping) {
        tiles = 1;
    } else if (walk->axes[0].index == 0) {
        job.step = td_ceil_div(walk->axes[0].extent, tiles);
        tiles = td_ceil_div(walk->axes[0].extent, job.step);
    } else {
        const td_walk_axis *inner = &walk->axes[walk->rank - 1];
        int64_t owners = inner->index == 0 ? inner->extent * width / ROW_BYTES_PER_OWNER : 1;
        tiles = td_max(td_min(td_min(tiles, owners), MOST_OWNERS), 1);
        job.span = td_ceil_div(rule.limit, tiles);
    }
    td_for_tiles(runtime, tiles, 0, scatter_tile, &job);
}

void td_scatter(td_runtime *runtime, const td_walk *walk, td_scatter_rule rule) {
    const td_scatter_loops *loops = scatter_loops_for(walk->dtype);
    if (td_scatter_accumulates(walk->dtype, rule.combine))
        td_scatter_accumulating(runtime, walk, rule, loops);
    else
        td_scatter_with(runtime, walk, rule, &loops->combine[rule.combine]);
}
