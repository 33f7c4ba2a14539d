/* All that counts is how fast the matrix arrives from memory, and that is fastest as several long streams. So
 * a call of the macrokernel takes one row from each eighth of the depth, and the next takes the rows after
 * them. */
#include "kernels/products/skinny.h"

#include <math.h>

enum {
    MOST_ROWS = 8,
    LEAST_BYTES = 128 << 10,   /* of the matrix */
    SUMS_BYTES = 256 << 10,    /* of a cell: half of a small second-level cache */
    LEAST_ROW_BYTES = 1 << 10, /* of a cell, whose ends share cache lines with other workers' sums */
    ENOUGH_CELLS = 4,
};

bool td_skinny_suits(const td_problem *problem) {
    const td_arithmetic *arithmetic = problem->arithmetic;
    const td_group *rows = &problem->rows, *columns = &problem->columns, *depth = &problem->depth;
    for (int i = 0; i < TD_OPERANDS; i++)
        if (!problem->operands[i].is_words) return false;
    return rows->rank <= 1 && rows->count <= td_min(MOST_ROWS, arithmetic->mr) && depth->rank == 1 &&
           depth->count > TD_PREFETCH_STREAMS && columns->count > 4 * arithmetic->lanes &&
           td_group_run(columns, TD_RIGHT) == columns->count &&
           td_group_run(columns, TD_RESULT) == columns->count &&
           (arithmetic->masks_edge || columns->count % arithmetic->lanes == 0) &&
           (double)depth->count * (double)columns->count * (double)problem->word_size >= LEAST_BYTES;
}

/* Blocks of about equal width, in whole panels. */
static void set_nc(td_skinny *plan, int64_t blocks) {
    const int64_t columns = plan->problem->columns.count, nr = plan->problem->arithmetic->nr;
    plan->nc = td_ceil_div(td_ceil_div(columns, blocks), nr) * nr;
    plan->column_blocks = td_ceil_div(columns, plan->nc);
}

static int64_t depth_blocks(const td_problem *problem) {
    return td_ceil_div(problem->depth.count, TD_PREFETCH_STREAMS);
}

/* Split-K keeps the streams long, so the columns are cut further only if that is not enough. */
void td_skinny_plan(td_skinny *plan, const td_problem *problem, double cycles) {
    const int64_t items = problem->batch.count, columns = problem->columns.count;
    const double bytes = td_problem_bytes(problem);
    plan->problem = problem;
    td_cut_choose(&plan->batch, &problem->batch, 1, 1);
    set_nc(plan, td_ceil_div(columns, SUMS_BYTES / problem->word_size / problem->rows.count));

    const bool is_shared = td_tile_cells(cycles, bytes, ENOUGH_CELLS).tiles > 1;
    const int64_t blocks = items * plan->column_blocks, enough = td_ceil_div(ENOUGH_CELLS, blocks) * blocks;
    const double weight = is_shared ? fmax(cycles, (double)enough * TD_TILE_CYCLES) : cycles;
    plan->split_k = td_plan_split_k(problem, weight, blocks, depth_blocks(problem));
    const int64_t splits = plan->split_k.splits;
    const int64_t most_blocks = td_even_tiles(td_max(1, columns / (LEAST_ROW_BYTES / problem->word_size)));
    if (is_shared && blocks * splits < ENOUGH_CELLS)
        set_nc(plan, td_min(td_ceil_div(ENOUGH_CELLS, items * splits), most_blocks));
    plan->tiling = td_tile_cells(cycles, bytes, items * plan->column_blocks * splits);
}

typedef struct {
    const td_skinny *plan;
    char *data[TD_OPERANDS];
    int64_t a_rows[MOST_ROWS], c_rows[MOST_ROWS];
} skinny_job;

/* Takes `steps` rows from each of `streams` places in the depth, starting at `origin`, and moves that on. */
static void multiply_streams(const skinny_job *job, td_gemm_args *args, int64_t origin[TD_OPERANDS],
                             int streams, int64_t steps) {
    const td_problem *problem = job->plan->problem;
    const int64_t a_step = td_group_step(&problem->depth, TD_LEFT),
                  b_step = td_group_step(&problem->depth, TD_RIGHT);
    args->depth = streams, args->a_step = steps * a_step, args->b_step = steps * b_step;
    for (int64_t step = 0; step < steps; step++, args->accumulate = true) {
        args->a = job->data[TD_LEFT] + (origin[TD_LEFT] + step * a_step) * problem->word_size;
        args->b = job->data[TD_RIGHT] + (origin[TD_RIGHT] + step * b_step) * problem->word_size;
        problem->arithmetic->gemm(args);
    }
    origin[TD_LEFT] += streams * args->a_step, origin[TD_RIGHT] += streams * args->b_step;
}

static void run_cell(const skinny_job *job, int64_t cell) {
    const td_skinny *plan = job->plan;
    const td_problem *problem = plan->problem;
    const td_split_k *split_k = &plan->split_k;
    const int64_t column = cell % plan->column_blocks * plan->nc;
    cell /= plan->column_blocks;
    const int64_t split = cell % split_k->splits, blocks = depth_blocks(problem);
    const int64_t first = td_split_start(split_k, blocks, split) * TD_PREFETCH_STREAMS;
    const int64_t end =
        td_min(td_split_start(split_k, blocks, split + 1) * TD_PREFETCH_STREAMS, problem->depth.count);
    int64_t origin[TD_OPERANDS] = {
        [TD_LEFT] = first * td_group_step(&problem->depth, TD_LEFT),
        [TD_RIGHT] = first * td_group_step(&problem->depth, TD_RIGHT) + column,
        [TD_RESULT] = split * (int64_t)split_k->target.count + column,
    };
    td_cut_locate(&plan->batch, cell / split_k->splits, origin);
    td_gemm_args args = {
        .c = job->data[TD_RESULT] + origin[TD_RESULT] * problem->word_size,
        .a_rows = job->a_rows,
        .c_rows = job->c_rows,
        .b_panel = problem->arithmetic->nr,
        .items = 1,
        .rows = (int)problem->rows.count,
        .columns = (int)td_min(plan->nc, problem->columns.count - column),
    };
    for (int64_t rest = end - first; rest > 0;) {
        const int streams = (int)td_min(TD_PREFETCH_STREAMS, rest);
        const int64_t steps = rest / streams;
        multiply_streams(job, &args, origin, streams, steps);
        rest -= streams * steps;
    }
}

static void run_tile(const void *context, int64_t tile, __attribute__((unused)) void *scratch) {
    const skinny_job *job = context;
    const td_cell_tiling *tiling = &job->plan->tiling;
    for (int64_t cell = td_first_cell(tiling, tile); cell < td_first_cell(tiling, tile + 1); cell++)
        run_cell(job, cell);
}

void td_skinny_run(td_runtime *runtime, const td_skinny *plan, char *const data[TD_OPERANDS]) {
    const td_group *rows = &plan->problem->rows;
    char *target = td_split_k_begin(runtime, &plan->split_k, data[TD_RESULT]);
    skinny_job job = {plan, {data[TD_LEFT], data[TD_RIGHT], target}};
    for (int i = 0; i < rows->count; i++)
        job.a_rows[i] = i * td_group_step(rows, TD_LEFT), job.c_rows[i] = i * td_group_step(rows, TD_RESULT);
    td_for_tiles(runtime, plan->tiling.tiles, 0, run_tile, &job);
    td_split_k_end(runtime, &plan->split_k, plan->problem, target, data[TD_RESULT]);
}
