#include "kernels/products/packed.h"

#include "kernels/products/catalog.h"
#include "kernels/products/costs.h"
#include "kernels/products/groups.h"

enum { MOST_PADDING_BYTES = 16 << 20 };

static td_semiring usual_semiring(td_dtype dtype) { return dtype == TD_BOOL ? TD_OR_AND : TD_PLUS_TIMES; }

td_isa td_packed_level(td_dtype dtype, int64_t columns) {
    return td_product_level(usual_semiring(dtype), dtype, columns);
}

static int64_t panel_width(td_dtype dtype, int64_t columns) {
    return td_arithmetic_at(td_packed_level(dtype, columns), usual_semiring(dtype), dtype)->nr;
}

int64_t td_packed_words(td_dtype dtype, int64_t depth, int64_t columns) {
    const int64_t panel = panel_width(dtype, columns);
    return td_ceil_div(columns, panel) * panel * depth;
}

size_t td_packed_bytes(const td_view *matrices) {
    if (matrices->rank < 2 || td_view_count(matrices) == 0) return 0;
    const int64_t columns = matrices->shape[matrices->rank - 1],
                  panel = panel_width(matrices->dtype, columns);
    size_t bytes = td_size_mul((size_t)td_ceil_div(columns, panel), (size_t)panel);
    for (int axis = 0; axis < matrices->rank - 1; axis++)
        if (matrices->strides[axis] != 0 || axis == matrices->rank - 2)
            bytes = td_size_mul(bytes, (size_t)matrices->shape[axis]);
    bytes = td_size_mul(bytes, td_element_size(td_accumulator_dtype(matrices->dtype)));

    /* Panels that are mostly padding gain no time. But they give a float row the same bits in any batch. */
    const bool is_narrow = 2 * columns < panel || columns == 1;
    const bool is_float_matrix = matrices->rank == 2 && td_dtype_in(matrices->dtype, TD_SET_FLOAT);
    return !is_narrow || (is_float_matrix && bytes <= MOST_PADDING_BYTES) ? bytes : 0;
}

typedef struct {
    const td_pack_kernels *kernels;
    const char *source;
    char *packed;
    int64_t element_size, word_size, nr, matrix_words, depth;
    td_cell_tiling tiling;
    td_cut matrices, rows, columns;
    td_offsets row_offsets, column_offsets;
} pack_job;

static void pack_tile(const void *context, int64_t tile, __attribute__((unused)) void *scratch) {
    const pack_job *job = context;
    for (int64_t cell = td_first_cell(&job->tiling, tile); cell < td_first_cell(&job->tiling, tile + 1);
         cell++) {
        const int64_t row = cell % job->rows.blocks, column = cell / job->rows.blocks % job->columns.blocks;
        const int64_t matrix = cell / job->rows.blocks / job->columns.blocks;
        int64_t origin[TD_OPERANDS] = {0};
        td_cut_locate(&job->matrices, matrix, origin);
        const td_pattern down = td_pattern_of(&job->row_offsets, td_cut_locate(&job->rows, row, origin));
        const td_pattern across =
            td_pattern_of(&job->column_offsets, td_cut_locate(&job->columns, column, origin));
        const int64_t word = matrix * job->matrix_words + column * job->columns.size * job->depth +
                             row * job->rows.size * job->nr;
        job->kernels->pack(job->packed + word * job->word_size, job->nr, job->nr * job->depth,
                           job->source + origin[TD_RIGHT] * job->element_size, &down, &across);
    }
}

static void add_axis(td_group *group, const td_view *view, int axis) {
    if (view->shape[axis] > 1)
        td_group_add(group, (td_product_axis){view->shape[axis], {0, view->strides[axis], 0}});
}

void td_pack(td_runtime *runtime, const td_view *matrices, void *packed) {
    enum { BLOCK_SIDE = 256 };
    td_product_axis axes[TD_MAX_RANK];
    td_group columns = td_group_in(axes), rows = td_group_in(axes + 1), batch = td_group_in(axes + 2);
    add_axis(&columns, matrices, matrices->rank - 1);
    add_axis(&rows, matrices, matrices->rank - 2);
    for (int axis = matrices->rank - 3; axis >= 0; axis--)
        if (matrices->strides[axis] != 0) add_axis(&batch, matrices, axis);

    pack_job job;
    job.kernels = td_pack_kernels_at(td_packed_level(matrices->dtype, columns.count), matrices->dtype);
    job.source = matrices->data;
    job.element_size = (int64_t)td_element_size(matrices->dtype);
    job.packed = packed;
    job.word_size = (int64_t)td_element_size(td_accumulator_dtype(matrices->dtype));
    job.nr = panel_width(matrices->dtype, columns.count);
    job.depth = rows.count;
    job.matrix_words = td_packed_words(matrices->dtype, rows.count, columns.count);
    td_cut_choose(&job.matrices, &batch, 1, 1);
    td_cut_choose(&job.rows, &rows, BLOCK_SIDE, 1);
    td_cut_choose(&job.columns, &columns, BLOCK_SIDE, (int)job.nr);
    td_cut_tabulate(&job.rows, TD_RIGHT, &job.row_offsets);
    td_cut_tabulate(&job.columns, TD_RIGHT, &job.column_offsets);
    job.tiling = td_tile_cells((double)batch.count * (double)job.matrix_words, 0,
                               batch.count * job.rows.blocks * job.columns.blocks);
    td_for_tiles(runtime, job.tiling.tiles, 0, pack_tile, &job);
}
