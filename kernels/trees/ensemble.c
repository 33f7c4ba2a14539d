/* A tile is some rows. The trees go in rounds, so that a large ensemble is not read again for each tile from
 * beyond the cache, and a cancel is noticed. */
#include "kernels/trees/ensemble.h"

#include "base/checked.h"
#include "kernels/isa.h"
#include "kernels/trees/walk.h"

TD_DISPATCH(td_tree_loops, tree_loops, TD_EACH_NATIVE_FLOAT)

enum { MOST_ROWS = 64, ROUND_NANOSECONDS = 8000 /* for each row */ };

typedef struct {
    const td_ensemble *ensemble;
    const char *x;
    char *out;
    int64_t rows, rows_per_tile, first_tree, end_tree;
    td_tree_fault *faults; /* of each tile */
} ensemble_job;

/* A tree is taken to be a little deeper than a balanced one. */
static double walk_nanoseconds(const td_ensemble *ensemble) {
    const uint64_t branches = (uint64_t)(ensemble->branch_count / td_max(ensemble->tree_count, 1));
    return 3 + 1.5 * (64 - __builtin_clzll(branches | 1)) + 0.3 * (double)ensemble->width;
}

double td_ensemble_nanoseconds(const td_ensemble *ensemble, int64_t rows) {
    return (double)rows *
           ((double)ensemble->tree_count * walk_nanoseconds(ensemble) + 0.3 * (double)ensemble->targets);
}

static void walk_tile(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const ensemble_job *job = context;
    const td_ensemble *ensemble = job->ensemble;
    const int64_t row = tile * job->rows_per_tile, size = (int64_t)td_element_size(ensemble->dtype);
    const td_tree_tile part = {
        job->x + row * ensemble->features * size, job->out + row * ensemble->targets * size,
        (int)td_min(job->rows_per_tile, job->rows - row), job->first_tree, job->end_tree};
    job->faults[tile] = tree_loops_for(ensemble->dtype)->walk(ensemble, &part);
}

td_tree_fault td_ensemble_predict(td_runtime *runtime, const td_ensemble *ensemble, const void *x,
                                  int64_t rows, void *out) {
    const bool is_shared = td_ensemble_nanoseconds(ensemble, rows) >= TD_SHARED_NANOSECONDS;
    ensemble_job job = {ensemble, x, out, rows,
                        td_min(td_ceil_div(rows, is_shared ? TD_FEWEST_SHARED_TILES : 1), MOST_ROWS)};
    const int64_t tiles = td_ceil_div(rows, job.rows_per_tile),
                  trees = 1 + (int64_t)(ROUND_NANOSECONDS / walk_nanoseconds(ensemble));
    job.faults = td_borrow(runtime, (size_t)tiles * sizeof *job.faults);
    td_tree_fault fault = {0};
    do {
        job.first_tree = job.end_tree;
        job.end_tree += td_min(trees, ensemble->tree_count - job.first_tree);
        td_for_tiles(runtime, tiles, 0, walk_tile, &job);
        for (int64_t tile = 0; tile < tiles && !fault.kind; tile++) fault = job.faults[tile];
    } while (job.end_tree < ensemble->tree_count && !fault.kind);
    td_give_back(runtime, job.faults);
    return fault;
}
