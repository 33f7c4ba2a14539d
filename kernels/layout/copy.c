#include "kernels/layout/copy.h"

#include "kernels/layout/block.h"
#include "kernels/layout/slab.h"

typedef struct {
    char *to;
    const char *from;
    int64_t blocks_per_tile;
    td_blocks blocks;
} copy_job;

static void copy_tile(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const copy_job *job = context;
    int64_t first = tile * job->blocks_per_tile;
    td_blocks_copy(&job->blocks, job->to, job->from, first,
                   td_min(job->blocks_per_tile, job->blocks.count - first));
}

void td_copy(td_runtime *runtime, const td_view *to, const td_view *from) {
    if (td_view_bytes(to) <= TD_SHARED_BYTES / 2) {
        td_copy_serial(to, from);
        return;
    }
    copy_job job;
    job.to = to->data;
    job.from = from->data;
    td_blocks_plan(&job.blocks, to, from, td_view_bytes(to));
    const int64_t tiles = td_even_tiles((int64_t)(td_view_bytes(to) / TD_SLAB_BYTES));
    job.blocks_per_tile = td_ceil_div(job.blocks.count, td_max(tiles, TD_FEWEST_SHARED_TILES));
    td_for_tiles(runtime, td_ceil_div(job.blocks.count, job.blocks_per_tile), 0, copy_tile, &job);
}

void td_copy_serial(const td_view *to, const td_view *from) { td_copy_piece(to, from, td_view_bytes(to)); }

void td_copy_piece(const td_view *to, const td_view *from, size_t whole_bytes) {
    td_blocks blocks;
    td_blocks_plan(&blocks, to, from, whole_bytes);
    td_blocks_copy(&blocks, to->data, from->data, 0, blocks.count);
}

void td_view_repeat(td_view *view, const td_view *like, const void *element) {
    static const _Alignas(16) char zero[16];
    view->data = (char *)(element ? element : zero);
    view->dtype = like->dtype;
    view->rank = 0;
    td_view_broadcast(view, like->rank, like->shape);
}

void td_fill(td_runtime *runtime, const td_view *to, const void *element) {
    td_view from;
    td_view_repeat(&from, to, element);
    td_copy(runtime, to, &from);
}

td_view td_dense(td_runtime *runtime, const td_view *view) {
    td_view dense = *view;
    td_view_set_row_major(&dense);
    if (td_view_is_row_major(view)) return dense;
    dense.data = td_borrow(runtime, td_view_bytes(view));
    td_copy(runtime, &dense, view);
    return dense;
}
