#include "kernels/products/batched.h"

#include <math.h>

enum {
    MOST_SIDE = 32,
    CELL_BYTES = 8 << 10, /* of each operand: all three fit a first-level cache */
    WIDEST_VECTOR = 64,   /* the microkernel may read the right operand's last row to the end of a vector */
};
_Static_assert(MOST_SIDE *MOST_SIDE <= TD_MAX_BLOCK, "a matrix is packed as one row of a block");

static const td_product_axis *down_in(const td_batched *plan, int operand) {
    return operand == TD_RIGHT ? &plan->depth : &plan->rows;
}

static const td_product_axis *across_in(const td_batched *plan, int operand) {
    return operand == TD_LEFT ? &plan->depth : &plan->columns;
}

static int64_t matrix_size(const td_batched *plan, int operand) {
    return down_in(plan, operand)->extent * across_in(plan, operand)->extent;
}

static td_product_axis axis_of(const td_group *group, int index, bool transposed) {
    if (index >= group->rank) return (td_product_axis){1, {1, 1, 1}};
    const td_product_axis *axis = &group->axes[index];
    return (td_product_axis){
        axis->extent, {axis->strides[transposed], axis->strides[!transposed], axis->strides[TD_RESULT]}};
}

/* Where one operand is the same matrix throughout, the batch is a second axis of the rows or the columns. */
static bool find_axes(td_batched *plan, const td_problem *problem, bool transposed) {
    const td_group *rows = transposed ? &problem->columns : &problem->rows,
                   *columns = transposed ? &problem->rows : &problem->columns;
    if (problem->batch.rank + td_max(rows->rank - 1, 0) + td_max(columns->rank - 1, 0) > 1) return false;
    plan->batch = rows->rank > 1      ? axis_of(rows, 1, transposed)
                  : columns->rank > 1 ? axis_of(columns, 1, transposed)
                                      : axis_of(&problem->batch, 0, transposed);
    plan->rows = axis_of(rows, 0, transposed);
    plan->columns = axis_of(columns, 0, transposed);
    plan->depth = axis_of(&problem->depth, 0, transposed);
    return problem->depth.rank <= 1 && plan->rows.extent <= MOST_SIDE && plan->columns.extent <= MOST_SIDE &&
           plan->depth.extent <= MOST_SIDE;
}

static bool is_dense(const td_batched *plan, int operand) {
    const td_product_axis *down = down_in(plan, operand), *across = across_in(plan, operand);
    const int64_t row_stride = down->strides[operand], column_stride = across->strides[operand];
    return (plan->batch.extent == 1 || plan->batch.strides[operand] == matrix_size(plan, operand)) &&
           ((column_stride == 1 && (row_stride == across->extent || down->extent == 1)) ||
            (row_stride == 1 && column_stride == down->extent));
}

/* The microkernel takes a with any strides, but needs each row of b and of c to be consecutive. */
static td_batch_access choose_access(const td_batched *plan, int operand, bool is_words) {
    const td_arithmetic *arithmetic = plan->arithmetic;
    if (operand != TD_LEFT && plan->columns.strides[operand] != 1) return TD_REORDERED;
    const bool reads_too_far =
        operand == TD_RIGHT && !arithmetic->masks_edge && plan->columns.extent % arithmetic->lanes;
    if (is_words && !reads_too_far) return TD_IN_PLACE;
    return is_dense(plan, operand) ? TD_CONVERTED : TD_REORDERED;
}

/* Where b fits the registers, the products of a batch overlap and none waits. */
static double product_cycles(const td_batched *plan) {
    const td_arithmetic *arithmetic = plan->arithmetic;
    const int64_t rows = plan->rows.extent, columns = plan->columns.extent, depth = plan->depth.extent;
    if (columns > arithmetic->lanes || depth < 2 || depth > arithmetic->most_small_k)
        return td_macrokernel_cycles(arithmetic, rows, columns, depth);
    return (double)rows * ((double)depth * arithmetic->cycles + 1.5) + 6;
}

/* Fills in all of the plan but its cells, and returns the cycles. */
static double describe(td_batched *plan, const td_problem *problem, bool transposed) {
    enum { CALL = 40 };
    if (!find_axes(plan, problem, transposed)) return INFINITY;
    const td_dtype dtype = problem->operands[TD_RESULT].dtype;
    const td_isa isa = td_product_level(problem->semiring, dtype, plan->columns.extent);
    const td_arithmetic *arithmetic = plan->arithmetic = td_arithmetic_at(isa, problem->semiring, dtype);
    const double items = (double)plan->batch.extent;
    double cycles = items * product_cycles(plan);
    for (int i = 0; i < TD_OPERANDS; i++) {
        const td_product_operand *given = &problem->operands[transposed && i != TD_RESULT ? !i : i];
        __auto_type own = &plan->operands[i];
        own->access = choose_access(plan, i, given->is_words);
        own->kernels = td_pack_kernels_at(isa, given->dtype);
        own->element_size = given->element_size;
        own->item_stride = plan->batch.strides[i];
        own->row_stride = down_in(plan, i)->strides[i];
        own->column_stride = across_in(plan, i)->strides[i];
        if (own->access == TD_IN_PLACE) continue;

        const int64_t size = matrix_size(plan, i);
        const double elements = (double)size * (own->item_stride ? items : 1);
        cycles +=
            CALL + elements * td_pack_cycles(arithmetic, own->access == TD_CONVERTED ? CELL_BYTES : 1, 1);
        if (own->access == TD_CONVERTED) continue;
        if (i == TD_RESULT) return INFINITY;
        if (own->item_stride) own->item_stride = td_ceil_div(size, arithmetic->lanes) * arithmetic->lanes;
        own->row_stride = across_in(plan, i)->extent, own->column_stride = 1;
    }
    return cycles;
}

double td_batched_cycles(const td_problem *problem, bool transposed) {
    td_batched plan;
    return describe(&plan, problem, transposed);
}

void td_batched_plan(td_batched *plan, const td_problem *problem) {
    const double cycles = describe(plan, problem, false);
    int64_t largest = 1;
    for (int i = 0; i < TD_OPERANDS; i++) largest = td_max(largest, matrix_size(plan, i));
    const int64_t item_bytes = td_ceil_div(largest * problem->word_size, WIDEST_VECTOR) * WIDEST_VECTOR;
    bool packs = false;
    for (int i = 0; i < TD_OPERANDS; i++) packs |= plan->operands[i].access != TD_IN_PLACE;
    plan->items_per_cell =
        td_min(td_max(td_ceil_div(CELL_BYTES, item_bytes), packs ? 1 : TD_FEW_ITEMS), plan->batch.extent);
    plan->tiling = td_tile_cells(cycles, td_problem_bytes(problem),
                                 td_ceil_div(plan->batch.extent, plan->items_per_cell));
    plan->scratch_bytes = 0;
    for (int i = 0; i < TD_OPERANDS; i++) {
        plan->operands[i].scratch_at = plan->scratch_bytes;
        if (plan->operands[i].access != TD_IN_PLACE)
            plan->scratch_bytes += (size_t)(plan->items_per_cell * item_bytes + WIDEST_VECTOR);
    }
}

typedef struct {
    const td_batched *plan;
    char *const *data;
} batched_job;

/* Each matrix is one row of a block. */
static void reorder(const td_batched *plan, int operand, const char *from, int items, void *words) {
    const td_product_axis *down = down_in(plan, operand), *across = across_in(plan, operand);
    int64_t matrices[CELL_BYTES / WIDEST_VECTOR], elements[MOST_SIDE * MOST_SIDE];
    if (plan->batch.strides[operand] == 0) items = 1;
    for (int item = 0; item < items; item++) matrices[item] = item * plan->batch.strides[operand];
    int count = 0;
    for (int64_t i = 0; i < down->extent; i++)
        for (int64_t j = 0; j < across->extent; j++)
            elements[count++] = i * down->strides[operand] + j * across->strides[operand];
    plan->operands[operand].kernels->pack(words, plan->operands[operand].item_stride, plan->arithmetic->nr,
                                          from, &(td_pattern){matrices, items, 1},
                                          &(td_pattern){elements, count, 1});
}

static void run_tile(const void *context, int64_t tile, void *scratch) {
    const batched_job *job = context;
    const td_batched *plan = job->plan;
    const __auto_type operands = plan->operands;
    int64_t a_rows[MOST_SIDE], c_rows[MOST_SIDE];
    for (int i = 0; i < plan->rows.extent; i++)
        a_rows[i] = i * operands[TD_LEFT].row_stride, c_rows[i] = i * operands[TD_RESULT].row_stride;
    td_gemm_args args = {
        .a_rows = a_rows,
        .c_rows = c_rows,
        .a_step = operands[TD_LEFT].column_stride,
        .b_step = operands[TD_RIGHT].row_stride,
        .b_panel = plan->arithmetic->nr,
        .item_strides = {operands[TD_LEFT].item_stride, operands[TD_RIGHT].item_stride,
                         operands[TD_RESULT].item_stride},
        .rows = (int)plan->rows.extent,
        .columns = (int)plan->columns.extent,
        .depth = (int)plan->depth.extent,
    };

    for (int64_t cell = td_first_cell(&plan->tiling, tile); cell < td_first_cell(&plan->tiling, tile + 1);
         cell++) {
        const int64_t first = cell * plan->items_per_cell;
        args.items = (int)td_min(plan->items_per_cell, plan->batch.extent - first);
        char *tensors[TD_OPERANDS], *words[TD_OPERANDS];
        for (int i = 0; i < TD_OPERANDS; i++) {
            tensors[i] = job->data[i] + first * plan->batch.strides[i] * operands[i].element_size;
            words[i] =
                operands[i].access == TD_IN_PLACE ? tensors[i] : (char *)scratch + operands[i].scratch_at;
        }
        for (int i = TD_LEFT; i <= TD_RIGHT; i++)
            if (operands[i].access == TD_CONVERTED)
                operands[i].kernels->pack_dense(words[i], tensors[i], args.items * (int)matrix_size(plan, i));
            else if (operands[i].access == TD_REORDERED)
                reorder(plan, i, tensors[i], args.items, words[i]);
        args.a = words[TD_LEFT], args.b = words[TD_RIGHT], args.c = words[TD_RESULT];
        plan->arithmetic->gemm(&args);
        if (operands[TD_RESULT].access == TD_CONVERTED)
            operands[TD_RESULT].kernels->unpack_dense(args.c, tensors[TD_RESULT],
                                                      args.items * (int)matrix_size(plan, TD_RESULT));
    }
}

void td_batched_run(td_runtime *runtime, const td_batched *plan, char *const data[TD_OPERANDS]) {
    td_for_tiles(runtime, plan->tiling.tiles, plan->scratch_bytes, run_tile, &(batched_job){plan, data});
}
