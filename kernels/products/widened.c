/* A batch of small matrices that the microkernel cannot read where they lie. Gathering each would cost more
 * than its product. But they follow each other without gaps, so many become words as one run, in their
 * layout. */
#include <math.h>

#include "kernels/products/problem.h"

enum {
    MOST_SIDE = 32,
    RUN_BYTES = 8 << 10, /* of each operand: all three fit a first-level cache */
    WIDEST_VECTOR = 64,  /* the microkernel may read the right operand's last row to the end of a vector */
};

typedef struct {
    const td_problem *problem;
    int64_t items_per_run, runs, runs_per_tile;
    int64_t left_rows[MOST_SIDE], result_rows[MOST_SIDE];
    size_t run_bytes;
} widened_plan;

/* Row after row, or if it may, column after column. */
static bool is_dense(const td_problem *problem, int operand, const td_group *down, const td_group *across,
                     bool may_be_transposed) {
    const int64_t row_step = td_group_step(down, operand), column_step = td_group_step(across, operand);
    return td_group_step(&problem->batch, operand) == down->count * across->count &&
           ((column_step == 1 && row_step == across->count) ||
            (may_be_transposed && row_step == 1 && column_step == down->count));
}

static bool is_small(const td_group *side) { return side->rank == 1 && side->count <= MOST_SIDE; }

double td_widened_cycles(const td_problem *problem) {
    const td_group *rows = &problem->rows, *columns = &problem->columns, *depth = &problem->depth;
    if (problem->batch.rank != 1 || !is_small(rows) || !is_small(columns) || !is_small(depth) ||
        !is_dense(problem, TD_LEFT, rows, depth, true) ||
        !is_dense(problem, TD_RIGHT, depth, columns, false) ||
        !is_dense(problem, TD_RESULT, rows, columns, false))
        return INFINITY;
    const double words = td_problem_bytes(problem) / (double)problem->operands[TD_RESULT].element_size;
    return (double)problem->batch.count * td_microkernel_cycles(problem, rows, columns) +
           words * td_gather_cycles(problem, RUN_BYTES / problem->word_size, 1);
}

static void run_tile(const void *context, int64_t tile, void *scratch) {
    const widened_plan *plan = context;
    const td_problem *problem = plan->problem;
    char *const words[TD_OPERANDS] = {scratch, (char *)scratch + plan->run_bytes,
                                      (char *)scratch + 2 * plan->run_bytes};
    td_matrices m = {
        .a = words[TD_LEFT],
        .b = words[TD_RIGHT],
        .c = words[TD_RESULT],
        .a_rows = plan->left_rows,
        .c_rows = plan->result_rows,
        .a_step = td_group_step(&problem->depth, TD_LEFT),
        .b_step = problem->columns.count,
        .b_panel = 2 * problem->arithmetic->lanes,
        .rows = (int)problem->rows.count,
        .columns = (int)problem->columns.count,
        .depth = (int)problem->depth.count,
    };
    for (int i = 0; i < TD_OPERANDS; i++) m.item_strides[i] = td_group_step(&problem->batch, i);

    const int64_t end = td_min((tile + 1) * plan->runs_per_tile, plan->runs);
    for (int64_t run = tile * plan->runs_per_tile; run < end; run++) {
        const int64_t first = run * plan->items_per_run;
        m.items = (int)td_min(plan->items_per_run, problem->batch.count - first);
        for (int i = TD_LEFT; i <= TD_RIGHT; i++) {
            const td_product_operand *from = &problem->operands[i];
            from->storage->gather_dense(words[i], td_operand_at(from, first * m.item_strides[i]),
                                        (int)(m.items * m.item_strides[i]));
        }
        memset(words[TD_RIGHT] + m.items * m.item_strides[TD_RIGHT] * problem->word_size, 0, WIDEST_VECTOR);
        problem->arithmetic->multiply(&m);
        const td_product_operand *to = &problem->operands[TD_RESULT];
        to->storage->scatter_dense(m.c, td_operand_at(to, first * m.item_strides[TD_RESULT]),
                                   (int)(m.items * m.item_strides[TD_RESULT]));
    }
}

void td_widened_run(td_runtime *runtime, const td_problem *problem, double cycles) {
    widened_plan plan;
    plan.problem = problem;
    int64_t largest = 1;
    for (int i = 0; i < TD_OPERANDS; i++) largest = td_max(largest, td_group_step(&problem->batch, i));
    plan.items_per_run = td_min(td_ceil_div(RUN_BYTES / problem->word_size, largest), problem->batch.count);
    const int64_t vectors = td_ceil_div(plan.items_per_run * largest * problem->word_size, WIDEST_VECTOR);
    plan.run_bytes = (size_t)(vectors + 1) * WIDEST_VECTOR;
    for (int i = 0; i < problem->rows.count; i++) {
        plan.left_rows[i] = i * td_group_step(&problem->rows, TD_LEFT);
        plan.result_rows[i] = i * problem->columns.count;
    }
    plan.runs = td_ceil_div(problem->batch.count, plan.items_per_run);
    plan.runs_per_tile = td_cells_per_tile(cycles, td_problem_bytes(problem), plan.runs);
    td_for_tiles(runtime, td_ceil_div(plan.runs, plan.runs_per_tile), TD_OPERANDS * plan.run_bytes, run_tile,
                 &plan);
}
