/* The product's microkernel, over a list of runs and with the finish in its registers. */
#include "kernels/images/patches.h"

#include "kernels/products/finish_microtile.h"
#include "kernels/products/microkernel.h"

enum { MR = TD_PATCH_MR, WIDEST = TD_VECTOR_BYTES == 64 ? 4 : 2 };

TD_INLINE void multiply_microtile(int mr, int vectors, const td_patch_rows *rows, const word *b,
                                  int64_t column, int lanes) {
    const microtile shape = {TD_PLUS_TIMES, mr, vectors, .prefetches = vectors > 2};
    const int64_t panel = rows->panel;
    total sums[MOST_MR][MOST_VECTORS];
    const result_microtile tile = {mr, vectors, lanes, rows->results, column};
    FOR_EACH_SUM(i, tile) sums[i / vectors][i % vectors] = empty_total(TD_PLUS_TIMES);
    prefetch_results(rows->finish, tile);
    uintptr_t ahead = (uintptr_t)b + rows->ahead;
    const uintptr_t ahead_step = rows->ahead_step;
    for (const td_patch_run *run = rows->runs; run < rows->runs + rows->run_count; run++) {
        micropanel pixels;
#pragma GCC unroll 8
        for (int i = 0; i < mr; i++) pixels.a[i] = run->pixels[i];
        const word *from = b + run->filter_row * NR;
        int64_t at = rows->first_channel;
        const int64_t end = at + run->length;
#ifdef UNROLLED
        for (; vectors == WIDEST && at + UNROLLED <= end; at += UNROLLED, from += UNROLLED * NR) {
            add_unrolled(mr, sums, &pixels, at, from);
            prefetch_far(ahead += 2 * ahead_step);
            prefetch_far(ahead += 2 * ahead_step);
        }
#endif
        for (; at < end; at++, from += NR) {
            add_step(shape, sums, &pixels, at, from, panel);
            if (vectors == WIDEST) prefetch_b(shape, ahead += ahead_step, panel);
        }
    }
    vector results[MOST_SUMS];
    FOR_EACH_SUM(i, tile) results[i] = sums[i / vectors][i % vectors].first;
    if (rows->accumulate) add_matrix(tile, results, rows->finish->result);
    finish_microtile(rows->finish, tile, results);
}

static void multiply_patches(const td_patch_rows *restrict rows, int64_t filter, int64_t column,
                             int64_t count) {
    while (count > 0) {
        /* A group that starts inside a panel first goes to its end. */
        const int columns = (int)td_min(count, filter % NR ? NR - filter % NR : WIDEST * LANES);
        const int vectors = (columns + LANES - 1) / LANES, lanes = columns - (vectors - 1) * LANES;
        const word *b = (const word *)rows->filters + filter / NR * rows->panel + filter % NR;
        if (vectors == WIDEST && rows->count == 1)
            multiply_microtile(1, WIDEST, rows, b, column, lanes);
        else if (vectors == WIDEST)
            multiply_microtile(MR, WIDEST, rows, b, column, lanes);
        else if (WIDEST > 2 && vectors == 3)
            multiply_microtile(MR, 3, rows, b, column, lanes);
        else if (WIDEST > 2 && vectors == 2)
            multiply_microtile(MR, 2, rows, b, column, lanes);
        else
            multiply_microtile(MR, 1, rows, b, column, lanes);
        filter += columns, column += columns, count -= columns;
    }
}

const td_patch_kernel TD_NAME(patch_kernel) = {multiply_patches};
