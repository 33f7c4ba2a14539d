#include "kernels/products/finish_microtile.h"

TD_INLINE void finish_vectors(const td_finish *finish, result_microtile tile) {
    vector sums[MOST_SUMS];
    FOR_EACH_SUM(i, tile) sums[i] = load_columns(tile, (const word *)finish->result + *tile.rows, i);
    finish_microtile(finish, tile, sums);
}

static void finish_block(const td_finish *restrict finish, const td_result_block *restrict block) {
    enum { AT_ONCE = 4 };
    const int64_t end = block->first_column + block->columns;
    for (const int64_t *row = block->rows; row < block->rows + block->row_count; row++) {
        int64_t j = block->first_column;
        for (; j + AT_ONCE * LANES <= end; j += AT_ONCE * LANES)
            finish_vectors(finish, (result_microtile){1, AT_ONCE, LANES, row, j});
        for (; j < end; j += LANES)
            finish_vectors(finish, (result_microtile){1, 1, (int)td_min(LANES, end - j), row, j});
    }
}

const td_finish_kernel TD_NAME(finish_kernel) = {finish_block};
