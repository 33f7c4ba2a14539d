#include "kernels/products/packed.h"

#include "kernels/products/problem.h"

typedef struct {
    td_product_operand source;
    char *packed;
    int64_t word_size, panel, matrix_words, depth;
    int64_t cells, cells_per_tile;
    td_cut matrices, rows, columns;
} packing;

static int64_t panel_width(td_dtype dtype, int64_t columns) {
    return 2 * td_arithmetic_at(td_level_for_columns(dtype, columns),
                                dtype == TD_BOOL ? TD_OR_AND : TD_PLUS_TIMES, dtype)
                   ->lanes;
}

int64_t td_packed_words(td_dtype dtype, int64_t depth, int64_t columns) {
    const int64_t panel = panel_width(dtype, columns);
    return td_ceil_div(columns, panel) * panel * depth;
}

size_t td_packed_bytes(const td_view *matrices) {
    if (matrices->rank < 2 || td_view_count(matrices) == 0) return 0;
    const int64_t columns = matrices->shape[matrices->rank - 1],
                  panel = panel_width(matrices->dtype, columns);
    if (2 * columns < panel || columns == 1) return 0; /* the panels would be mostly padding */
    size_t bytes = td_size_mul((size_t)td_ceil_div(columns, panel), (size_t)panel);
    for (int axis = 0; axis < matrices->rank - 1; axis++)
        if (matrices->strides[axis] != 0 || axis == matrices->rank - 2)
            bytes = td_size_mul(bytes, (size_t)matrices->shape[axis]);
    return td_size_mul(bytes, td_element_size(td_accumulator_dtype(matrices->dtype)));
}

static void pack_tile(const void *context, int64_t tile, __attribute__((unused)) void *scratch) {
    const packing *job = context;
    const int64_t first = tile * job->cells_per_tile, end = td_min(first + job->cells_per_tile, job->cells);
    for (int64_t cell = first; cell < end; cell++) {
        const int64_t row = cell % job->rows.blocks, column = cell / job->rows.blocks % job->columns.blocks;
        const int64_t matrix = cell / job->rows.blocks / job->columns.blocks;
        int64_t origin[TD_OPERANDS] = {0};
        td_cut_locate(&job->matrices, matrix, origin);
        const td_pattern down = td_cut_pattern(&job->rows, TD_RIGHT, td_cut_locate(&job->rows, row, origin));
        const td_pattern across =
            td_cut_pattern(&job->columns, TD_RIGHT, td_cut_locate(&job->columns, column, origin));
        const int64_t word = matrix * job->matrix_words + column * job->columns.size * job->depth +
                             row * job->rows.size * job->panel;
        job->source.storage->gather(job->packed + word * job->word_size, job->panel, job->panel * job->depth,
                                    td_operand_at(&job->source, origin[TD_RIGHT]), &down, &across);
    }
}

static void add_axis(td_group *group, const td_view *view, int axis) {
    if (view->shape[axis] > 1)
        td_group_add(group, (td_product_axis){view->shape[axis], {0, view->strides[axis], 0}});
}

void td_pack(td_runtime *runtime, const td_view *matrices, void *packed) {
    enum { BLOCK_SIDE = 256 };
    td_group batch, rows, columns;
    td_group_clear(&batch), td_group_clear(&rows), td_group_clear(&columns);
    add_axis(&columns, matrices, matrices->rank - 1);
    add_axis(&rows, matrices, matrices->rank - 2);
    for (int axis = matrices->rank - 3; axis >= 0; axis--)
        if (matrices->strides[axis] != 0) add_axis(&batch, matrices, axis);

    packing job;
    job.source = (td_product_operand){
        matrices->data, td_storage_at(td_level_for_columns(matrices->dtype, columns.count), matrices->dtype),
        (int64_t)td_element_size(matrices->dtype)};
    job.packed = packed;
    job.word_size = (int64_t)td_element_size(td_accumulator_dtype(matrices->dtype));
    job.panel = panel_width(matrices->dtype, columns.count);
    job.depth = rows.count;
    job.matrix_words = td_packed_words(matrices->dtype, rows.count, columns.count);
    td_cut_choose(&job.matrices, &batch, 1, 1);
    td_cut_choose(&job.rows, &rows, BLOCK_SIDE, 1);
    td_cut_choose(&job.columns, &columns, BLOCK_SIDE, (int)job.panel);
    td_cut_tabulate(&job.rows), td_cut_tabulate(&job.columns);
    job.cells = batch.count * job.rows.blocks * job.columns.blocks;
    job.cells_per_tile = td_cells_per_tile((double)batch.count * (double)job.matrix_words, 0, job.cells);
    td_for_tiles(runtime, td_ceil_div(job.cells, job.cells_per_tile), 0, pack_tile, &job);
}
