#include "kernels/products/gemv.h"

#include "kernels/products/costs.h"

enum { DOTXF_ROWS = 4, TILES = 16, MOST_TILE_BYTES = 1 << 20, LEAST_ROWS = 32 };

static int matrix_of(const td_problem *problem) { return problem->columns.count == 1 ? TD_LEFT : TD_RIGHT; }

static const td_group *rows_of(const td_problem *problem) {
    return matrix_of(problem) == TD_LEFT ? &problem->rows : &problem->columns;
}

/* A few long rows are left to the driver that can split them. */
bool td_gemv_suits(const td_problem *problem) {
    const td_group *rows = rows_of(problem), *depth = &problem->depth;
    for (int i = 0; i < TD_OPERANDS; i++)
        if (!problem->operands[i].is_words) return false;
    return problem->batch.count == 1 && (problem->rows.count == 1 || problem->columns.count == 1) &&
           rows->rank <= 1 && td_group_step(rows, TD_RESULT) == 1 && depth->count <= TD_LONGEST_DOT &&
           td_group_run(depth, TD_LEFT) == depth->count && td_group_run(depth, TD_RIGHT) == depth->count &&
           (rows->count >= LEAST_ROWS || td_problem_bytes(problem) <= TD_SHARED_BYTES);
}

void td_gemv_plan(td_gemv *plan, const td_problem *problem) {
    const td_arithmetic *arithmetic = problem->arithmetic;
    const td_group *rows = rows_of(problem);
    const int64_t depth = problem->depth.count;
    const double cycles = (double)rows->count * td_dot_cycles(arithmetic, depth, true);
    const bool is_shared = td_tile_cells(cycles, td_problem_bytes(problem), rows->count).tiles > 1;
    const int64_t wanted = td_min(td_ceil_div(rows->count, is_shared ? TILES : 1),
                                  MOST_TILE_BYTES / (depth * problem->word_size));
    *plan = (td_gemv){
        .dots_along = arithmetic->dots_along,
        .rows = rows->count,
        .row_step = td_group_step(rows, matrix_of(problem)),
        .matrix = matrix_of(problem),
        .depth = (int)depth,
        .rows_per_tile = (int)td_min(td_ceil_div(wanted, DOTXF_ROWS) * DOTXF_ROWS, TD_MAX_BLOCK),
        .word_size = (int)problem->word_size,
    };
}

/* All that a second worker has to fetch, in one cache line. */
typedef struct {
    _Alignas(64) td_gemv plan;
    const char *matrix, *vector;
    char *result;
} gemv_job;

static void run_tile(const void *context, int64_t tile, __attribute__((unused)) void *scratch) {
    const gemv_job *job = context;
    const td_gemv *plan = &job->plan;
    const int64_t first = tile * plan->rows_per_tile;
    const int count = (int)td_min(plan->rows_per_tile, plan->rows - first);
    int64_t matrix_rows[TD_MAX_BLOCK];
    for (int i = 0; i < count; i++) matrix_rows[i] = (first + i) * plan->row_step;
    plan->dots_along(&(td_dot_args){job->matrix, job->vector, job->result + first * plan->word_size,
                                    matrix_rows, td_no_offsets, count, plan->depth});
}

void td_gemv_run(td_runtime *runtime, const td_gemv *plan, char *const data[TD_OPERANDS]) {
    const gemv_job job = {*plan, data[plan->matrix], data[TD_LEFT + TD_RIGHT - plan->matrix],
                          data[TD_RESULT]};
    td_for_tiles(runtime, td_ceil_div(plan->rows, plan->rows_per_tile), 0, run_tile, &job);
}
