/* A few rows by a large matrix, which is used too little to be worth packing. All that counts is how fast it
 * arrives from memory, and that is fastest as several long streams. So a step of the microkernel takes one
 * row from each eighth of the depth, and the next step takes the rows that follow them. */
#include <math.h>

#include "kernels/products/problem.h"

enum {
    MOST_ROWS = 8,
    LEAST_BYTES = 128 << 10,   /* of the matrix */
    SUMS_BYTES = 256 << 10,    /* of a cell: half of a small second-level cache */
    LEAST_ROW_BYTES = 1 << 10, /* of a cell, whose ends share cache lines with other workers' sums */
    ENOUGH_CELLS = 4,
};

typedef struct {
    const td_problem *problem;
    td_product_operand result;
    int64_t width, column_blocks, parts, cells, cells_per_tile;
    int64_t left_rows[MOST_ROWS], result_rows[MOST_ROWS];
    td_cut batch;
} thin_plan;

/* Takes `steps` rows from each of `streams` places in the depth, starting at `origin`, and moves that on. */
static void multiply_streams(const td_problem *problem, td_matrices *m, int64_t origin[TD_OPERANDS],
                             int streams, int64_t steps) {
    const int64_t a_step = td_group_step(&problem->depth, TD_LEFT),
                  b_step = td_group_step(&problem->depth, TD_RIGHT);
    m->depth = streams, m->a_step = steps * a_step, m->b_step = steps * b_step;
    for (int64_t step = 0; step < steps; step++, m->accumulate = true) {
        m->a = td_operand_at(&problem->operands[TD_LEFT], origin[TD_LEFT] + step * a_step);
        m->b = td_operand_at(&problem->operands[TD_RIGHT], origin[TD_RIGHT] + step * b_step);
        problem->arithmetic->multiply(m);
    }
    origin[TD_LEFT] += streams * m->a_step, origin[TD_RIGHT] += streams * m->b_step;
}

static void run_cell(const thin_plan *plan, int64_t cell) {
    const td_problem *problem = plan->problem;
    const int64_t column = cell % plan->column_blocks * plan->width;
    cell /= plan->column_blocks;
    const int64_t part = cell % plan->parts, levels = td_ceil_div(problem->depth.count, TD_STREAMS);
    const int64_t first = td_part_start(levels, plan->parts, part) * TD_STREAMS;
    const int64_t end =
        td_min(td_part_start(levels, plan->parts, part + 1) * TD_STREAMS, problem->depth.count);
    int64_t origin[TD_OPERANDS] = {
        [TD_LEFT] = first * td_group_step(&problem->depth, TD_LEFT),
        [TD_RIGHT] = first * td_group_step(&problem->depth, TD_RIGHT) + column,
        [TD_RESULT] = part * (int64_t)plan->result.count + column,
    };
    td_cut_locate(&plan->batch, cell / plan->parts, origin);
    td_matrices m = {
        .c = td_operand_at(&plan->result, origin[TD_RESULT]),
        .a_rows = plan->left_rows,
        .c_rows = plan->result_rows,
        .b_panel = 2 * problem->arithmetic->lanes,
        .items = 1,
        .rows = (int)problem->rows.count,
        .columns = (int)td_min(plan->width, problem->columns.count - column),
    };
    for (int64_t rest = end - first; rest > 0;) {
        const int streams = (int)td_min(TD_STREAMS, rest);
        const int64_t steps = rest / streams;
        multiply_streams(problem, &m, origin, streams, steps);
        rest -= streams * steps;
    }
}

static void run_tile(const void *context, int64_t tile, __attribute__((unused)) void *scratch) {
    const thin_plan *plan = context;
    const int64_t first = tile * plan->cells_per_tile,
                  end = td_min(first + plan->cells_per_tile, plan->cells);
    for (int64_t cell = first; cell < end; cell++) run_cell(plan, cell);
}

bool td_is_thin(const td_problem *problem) {
    const td_arithmetic *arithmetic = problem->arithmetic;
    const td_group *rows = &problem->rows, *columns = &problem->columns, *depth = &problem->depth;
    for (int i = 0; i < TD_OPERANDS; i++)
        if (!problem->operands[i].is_words) return false;
    return rows->rank <= 1 && rows->count <= td_min(MOST_ROWS, arithmetic->strip) && depth->rank == 1 &&
           depth->count > TD_STREAMS && columns->count > 4 * arithmetic->lanes &&
           td_group_run(columns, TD_RIGHT) == columns->count &&
           td_group_run(columns, TD_RESULT) == columns->count &&
           (arithmetic->masks_edge || columns->count % arithmetic->lanes == 0) &&
           (double)depth->count * (double)columns->count * (double)problem->word_size >= LEAST_BYTES;
}

/* Blocks of about equal width, in whole panels. */
static void cut_columns(thin_plan *plan, int64_t blocks) {
    const int64_t columns = plan->problem->columns.count, panel = 2 * plan->problem->arithmetic->lanes;
    plan->width = td_ceil_div(td_ceil_div(columns, blocks), panel) * panel;
    plan->column_blocks = td_ceil_div(columns, plan->width);
}

void td_thin_run(td_runtime *runtime, const td_problem *problem, double cycles) {
    const int64_t rows = problem->rows.count, items = problem->batch.count;
    thin_plan plan;
    plan.problem = problem;
    for (int i = 0; i < rows; i++) {
        plan.left_rows[i] = i * td_group_step(&problem->rows, TD_LEFT);
        plan.result_rows[i] = i * td_group_step(&problem->rows, TD_RESULT);
    }
    td_cut_choose(&plan.batch, &problem->batch, 1, 1);

    /* Sharing out the depth keeps the streams long, so the columns are cut further only if that is not
     * enough. */
    cut_columns(&plan, td_ceil_div(problem->columns.count, SUMS_BYTES / problem->word_size / rows));
    const bool is_shared = td_cells_per_tile(cycles, td_problem_bytes(problem), ENOUGH_CELLS) < ENOUGH_CELLS;
    const int64_t blocks = items * plan.column_blocks, enough = td_ceil_div(ENOUGH_CELLS, blocks) * blocks;
    const double weight = is_shared ? fmax(cycles, (double)enough * TD_TILE_CYCLES) : cycles;
    plan.parts = td_parts_wanted(problem, weight, blocks, td_ceil_div(problem->depth.count, TD_STREAMS));
    const int64_t most_blocks =
        td_even_tiles(td_max(1, problem->columns.count * problem->word_size / LEAST_ROW_BYTES));
    if (is_shared && blocks * plan.parts < ENOUGH_CELLS)
        cut_columns(&plan, td_min(td_ceil_div(ENOUGH_CELLS, items * plan.parts), most_blocks));

    plan.cells = items * plan.column_blocks * plan.parts;
    plan.cells_per_tile = td_cells_per_tile(cycles, td_problem_bytes(problem), plan.cells);
    plan.result = td_parts_begin(runtime, problem, plan.parts);
    td_for_tiles(runtime, td_ceil_div(plan.cells, plan.cells_per_tile), 0, run_tile, &plan);
    td_parts_finish(runtime, problem, &plan.result, plan.parts);
}
