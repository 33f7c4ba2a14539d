/* A matrix by a vector, with each row and the vector consecutive in memory. One that fits the caches takes a
 * few microseconds, so fetching streamed.c's tables from another core would be a tenth of its time. */
#include "kernels/products/problem.h"

enum { LEAST_ROWS = 32, FOUR_STREAMS = 4, TILES = 16, MOST_TILE_BYTES = 1 << 20 };

/* All that a helper has to read, in one cache line. */
typedef struct {
    _Alignas(64) void (*sum_along)(const td_sums *sums);
    const char *matrix, *vector;
    char *result;
    int64_t rows, row_step;
    int depth, rows_per_tile, word_size;
} matvec_plan;

static void run_tile(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const matvec_plan *plan = context;
    const int64_t first = tile * plan->rows_per_tile;
    const int count = (int)td_min(plan->rows_per_tile, plan->rows - first);
    int64_t matrix_rows[TD_MAX_BLOCK], vector_rows[TD_MAX_BLOCK];
    for (int i = 0; i < count; i++) matrix_rows[i] = (first + i) * plan->row_step, vector_rows[i] = 0;
    plan->sum_along(&(td_sums){plan->matrix, plan->vector, plan->result + first * plan->word_size,
                               matrix_rows, vector_rows, count, plan->depth});
}

static int rows_per_tile(const td_problem *problem, int64_t rows, double cycles) {
    const int64_t row_bytes = problem->depth.count * problem->word_size;
    const bool is_shared = td_cells_per_tile(cycles, td_problem_bytes(problem), rows) < rows;
    const int64_t wanted = td_min(is_shared ? td_ceil_div(rows, TILES) : rows, MOST_TILE_BYTES / row_bytes);
    return (int)td_min(td_ceil_div(wanted, FOUR_STREAMS) * FOUR_STREAMS, TD_MAX_BLOCK);
}

bool td_matvec_run(td_runtime *runtime, const td_problem *problem) {
    const int matrix = problem->columns.count == 1 ? TD_LEFT : TD_RIGHT;
    const td_group *rows = matrix == TD_LEFT ? &problem->rows : &problem->columns;
    const td_product_operand *operands = problem->operands;
    if (problem->batch.count > 1 || rows->rank != 1 || rows->count < LEAST_ROWS ||
        problem->depth.count > TD_LONGEST_DOT || !operands[TD_RESULT].is_words ||
        td_group_step(rows, TD_RESULT) != 1)
        return false;
    const matvec_plan plan = {
        .sum_along = problem->arithmetic->sum_along,
        .matrix = operands[matrix].data,
        .vector = operands[TD_LEFT + TD_RIGHT - matrix].data,
        .result = operands[TD_RESULT].data,
        .rows = rows->count,
        .row_step = td_group_step(rows, matrix),
        .depth = (int)problem->depth.count,
        .rows_per_tile = rows_per_tile(problem, rows->count, td_streamed_cycles(problem, rows, true)),
        .word_size = (int)problem->word_size,
    };
    td_for_tiles(runtime, td_ceil_div(plan.rows, plan.rows_per_tile), 0, run_tile, &plan);
    return true;
}
