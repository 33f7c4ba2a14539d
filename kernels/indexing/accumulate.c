/* Sums and products into a table of floats. An element that gets several updates has a total of its own, as
 * accurate as those of reduce_sum and reduce_prod, and is rounded once at the end. Unless most of the table
 * is updated, only the repeated indices get totals, so the cost stays that of the update. */
#include <math.h>
#include <stdatomic.h>

#include "kernels/indexing/patch.h"
#include "kernels/indexing/repeats.h"

enum { SUMS_PER_TILE = 1 << 16 };

/* A sum of doubles is its value and its error. Without scaled sums to put in their place, the ones that are
 * not finite are only reported. */
typedef struct {
    double (*sums)[2], (*scaled)[2];
    int64_t count;
    atomic_bool *overflowed;
} overflow_repair;

static void repair_tile(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const overflow_repair *job = context;
    for (int64_t i = tile * SUMS_PER_TILE; i < td_min((tile + 1) * SUMS_PER_TILE, job->count); i++) {
        if (isfinite(job->sums[i][0])) continue;
        if (!job->scaled) {
            *job->overflowed = true;
            return;
        }
        job->sums[i][0] = td_compensated(job->scaled[i]) / TD_SUM_SCALE, job->sums[i][1] = 0;
    }
}

typedef struct {
    td_walk transfer, update; /* between the table and the totals, and from the updates to the totals */
    td_scatter_rule transfer_rule, update_rule;
    int64_t count;
} accumulation;

static void *make_totals(td_runtime *runtime, accumulation *job, const td_accumulator *accumulator) {
    void *totals = td_borrow(runtime, td_size_mul((size_t)job->count, accumulator->size));
    job->transfer.data = job->update.table = totals;
    td_scatter_with(runtime, &job->transfer, job->transfer_rule, &accumulator->load);
    td_scatter_with(runtime, &job->update, job->update_rule, &accumulator->update);
    return totals;
}

static void accumulate(td_runtime *runtime, accumulation *job, const td_accumulator *accumulator) {
    void *totals = make_totals(runtime, job, accumulator);
    if (accumulator->scaled) {
        atomic_bool overflowed = false;
        overflow_repair repair = {
            totals, NULL, job->count * (int64_t)(accumulator->size / sizeof *repair.sums), &overflowed};
        const int64_t tiles = td_ceil_div(repair.count, SUMS_PER_TILE);
        td_for_tiles(runtime, tiles, 0, repair_tile, &repair);
        if (overflowed) {
            repair.scaled = make_totals(runtime, job, accumulator->scaled);
            td_for_tiles(runtime, tiles, 0, repair_tile, &repair);
        }
    }
    job->transfer.data = totals;
    td_scatter_with(runtime, &job->transfer, job->transfer_rule, &accumulator->store);
}

/* The totals lie as the table would if the repeated indices were all that it had. */
static void lay_out_repeats(accumulation *job, const td_walk *walk, const td_repeats *repeats) {
    td_walk_axis transferred[TD_MAX_RANK];
    int rank = 0;
    job->count = 1;
    job->update.scale = 0;
    for (int i = walk->rank - 1; i >= 0; i--) {
        const td_walk_axis axis = walk->axes[i];
        if (axis.index == 0) {
            transferred[rank++] = (td_walk_axis){axis.extent, axis.table, .data = job->count};
            job->update.axes[i].table = job->count;
            job->count *= axis.extent;
        } else if (job->update.scale == 0) {
            transferred[rank++] = (td_walk_axis){repeats->count, .index = 1, .data = job->count};
            job->update.scale = job->count;
            job->count *= repeats->count;
        }
    }
    while (rank > 0) td_walk_add(&job->transfer, transferred[--rank]);
    job->transfer.indices = repeats->indices, job->update.indices = repeats->places;
    job->update_rule.limit = repeats->count;
}

void td_scatter_accumulating(td_runtime *runtime, const td_walk *walk, td_scatter_rule rule,
                             const td_scatter_loops *loops) {
    const td_accumulator *accumulator = loops->accumulators[rule.combine];
    const int64_t indices = td_walk_indices(walk);
    accumulation job = {{walk->dtype, walk->table, .scale = walk->scale}, *walk, {.limit = rule.limit}, rule};
    if (rule.overlapping || td_scatter_is_dense(walk->table_count, td_walk_count(walk), indices)) {
        int64_t first = 0;
        job.count = walk->table_count;
        job.transfer.indices = &first;
        td_walk_add(&job.transfer, (td_walk_axis){job.count, .table = 1, .data = 1});
        accumulate(runtime, &job, accumulator);
        return;
    }
    const td_repeats repeats = td_take_repeats(runtime, walk->indices, indices, rule.limit);
    if (repeats.count > 0) {
        lay_out_repeats(&job, walk, &repeats);
        accumulate(runtime, &job, accumulator);
    }
    td_scatter_with(runtime, walk, rule, &loops->combine[rule.combine]);
}
