/* Chooses what the gemm driver packs, its blocks and its tiles. */
#include <math.h>
#include <stdlib.h>

#include "kernels/cpu.h"
#include "kernels/products/gemm.h"
#include "kernels/products/relayout.h"

enum {
    L1_BYTES = 16 << 10, /* half of a first-level cache */
    NON_TEMPORAL_ROW_BYTES = 2 << 10,
    USUAL_KC = 256,
    SMALL_KC = 64,
    MOST_ROWS = 528, /* of a cell */
    LONGEST_DENSE_ROW = 64,
    LEAST_DOT = 32,
    FEW_CELLS = 8,
    MANY_CELLS = 128,
};

static int64_t round_up(int64_t count, int64_t unit) { return td_ceil_div(count, unit) * unit; }

static const td_gemm_blocking *blocking(const td_problem *problem) { return &td_cpu.gemm[problem->isa]; }

/* ---- What can stay in place, and what it all costs ---- */

static bool fits_l1(const td_problem *problem, const td_group *depth, const td_group *side) {
    return (double)depth->count * (double)side->count * (double)problem->word_size <= L1_BYTES;
}

static bool left_suits(const td_problem *problem, int left, const td_group *rows) {
    const td_group *depth = &problem->depth;
    return problem->operands[left].is_words &&
           td_group_even(depth, left) >= td_min(depth->count, USUAL_KC / 4) &&
           (llabs(td_group_step(depth, left)) <= 2 || depth->count <= TD_PREFETCH_STREAMS ||
            fits_l1(problem, depth, rows));
}

static bool right_suits(const td_problem *problem, int right, const td_group *rows, const td_group *columns) {
    const td_arithmetic *arithmetic = problem->arithmetic;
    const td_group *depth = &problem->depth;
    const int64_t run = td_group_run(columns, right);
    return problem->operands[right].is_words && run >= td_min(columns->count, TD_MAX_BLOCK / 4) &&
           (arithmetic->masks_edge || run % arithmetic->lanes == 0) &&
           td_group_even(depth, right) >= td_min(depth->count, TD_PREFETCH_STREAMS) &&
           (rows->count <= 2 * arithmetic->mr || fits_l1(problem, depth, columns) ||
            llabs(td_group_step(depth, right)) <= 4 * arithmetic->lanes);
}

static bool result_suits(const td_problem *problem, const td_group *columns) {
    return problem->operands[TD_RESULT].is_words &&
           td_group_run(columns, TD_RESULT) >= td_min(columns->count, 8 * problem->arithmetic->lanes);
}

/* Longer rows are converted as fast one by one, and gain from starting on whole vectors. */
static bool has_dense_rows(const td_problem *problem, int operand, const td_group *rows,
                           const td_group *row) {
    return !problem->operands[operand].is_words && row->count <= LONGEST_DENSE_ROW &&
           td_group_run(row, operand) == row->count && td_group_step(rows, operand) == row->count &&
           td_group_even(rows, operand) == rows->count;
}

double td_gemm_cycles(const td_problem *problem, bool transposed) {
    enum { CALL = 40 };
    const td_arithmetic *arithmetic = problem->arithmetic;
    const int left = transposed ? TD_RIGHT : TD_LEFT, right = transposed ? TD_LEFT : TD_RIGHT;
    const td_group *rows = transposed ? &problem->columns : &problem->rows, *depth = &problem->depth;
    const td_group *columns = transposed ? &problem->rows : &problem->columns;
    const double m = (double)rows->count, n = (double)columns->count, k = (double)depth->count;
    const int64_t nc = blocking(problem)->packed_b_bytes / USUAL_KC / td_max(problem->word_size, 4);
    const double passes = td_is_packed_often(problem, left, columns) ? 1 : 1 + n / (double)nc;
    double moves = 0;
    if (has_dense_rows(problem, left, rows, depth))
        moves += CALL + m * k * passes * td_pack_cycles(arithmetic, TD_MC * depth->count, 1);
    else if (!left_suits(problem, left, rows))
        moves += CALL + m * k * passes *
                            td_pack_cycles(arithmetic, td_group_run(depth, left), td_group_run(rows, left));
    if (!problem->is_packed && !right_suits(problem, right, rows, columns))
        moves +=
            CALL + k * n * (1 + m / MOST_ROWS) *
                       td_pack_cycles(arithmetic, td_group_run(columns, right), td_group_run(depth, right));
    if (has_dense_rows(problem, TD_RESULT, rows, columns))
        moves += CALL + m * n * td_pack_cycles(arithmetic, TD_MC * columns->count, 1);
    else if (!result_suits(problem, columns))
        moves +=
            CALL + m * (4 + n * td_pack_cycles(arithmetic, td_group_run(columns, TD_RESULT),
                                               td_min(td_group_run(rows, TD_RESULT), arithmetic->lanes - 1)));
    return (double)problem->batch.count *
           (td_macrokernel_cycles(arithmetic, rows->count, columns->count, depth->count) +
            (moves > 0 ? moves + CALL : 0));
}

/* ---- Blocks for the caches ---- */

/* With packed weights, the order of a row's sums does not depend on the other rows, and so nor do its bits.
 */
static bool has_fixed_order(const td_problem *problem) {
    return problem->is_packed && problem->semiring == TD_PLUS_TIMES;
}

/* A large KC visits the result less often, but makes NC small. That is a loss if the left operand is packed
 * for each block, or if few rows make packing the right one much of the work. */
static int64_t largest_kc(const td_gemm *plan) {
    const td_problem *problem = plan->problem;
    const int64_t rows = problem->rows.count;
    if (has_fixed_order(problem))
        return problem->operands[TD_LEFT].is_words ? blocking(problem)->kc_in_place : blocking(problem)->kc;
    if (!plan->in_place[TD_RIGHT] && rows <= TD_MC &&
        td_group_run(&problem->columns, TD_RIGHT) >= TD_MAX_BLOCK / 2)
        return SMALL_KC; /* packing is fastest from long rows */
    if (problem->semiring != TD_PLUS_TIMES || (!plan->in_place[TD_RIGHT] && rows <= 2 * (int64_t)TD_MC))
        return USUAL_KC;
    return plan->in_place[TD_LEFT] ? blocking(problem)->kc_in_place : blocking(problem)->kc;
}

/* In whole microtiles, as wide as the limit allows. */
static int column_granule(const td_problem *problem, int64_t limit) {
    const td_arithmetic *arithmetic = problem->arithmetic;
    if (problem->rows.count == 1 && limit >= TD_ROW_PANELS * arithmetic->nr)
        return TD_ROW_PANELS * arithmetic->nr;
    return limit >= arithmetic->widest_nr ? arithmetic->widest_nr : arithmetic->nr;
}

/* The blocks do not reach past what lets an operand stay in place. */
static void cut_for_caches(td_gemm *plan, double cycles) {
    const td_problem *problem = plan->problem;
    const td_arithmetic *arithmetic = problem->arithmetic;
    int64_t kc = largest_kc(plan), nc = TD_MAX_BLOCK;
    if (plan->in_place[TD_LEFT]) kc = td_min(kc, td_group_even(&problem->depth, TD_LEFT));
    if (plan->in_place[TD_RIGHT] && !problem->is_packed) {
        kc = td_min(kc, td_group_even(&problem->depth, TD_RIGHT));
        nc = td_min(nc, td_group_run(&problem->columns, TD_RIGHT));
        if (llabs(td_group_step(&problem->depth, TD_RIGHT)) > 2 * arithmetic->nr &&
            !fits_l1(problem, &problem->depth, &problem->columns))
            kc = td_min(kc, TD_PREFETCH_STREAMS);
    }
    if (plan->in_place[TD_RESULT]) nc = td_min(nc, td_group_run(&problem->columns, TD_RESULT));
    td_cut_choose(&plan->depth, &problem->depth, kc, arithmetic->lanes);

    /* With few rows the next packed panels are on their way while these are in use, and both have to fit. */
    const bool is_short = problem->is_packed && problem->rows.count > 1 && problem->rows.count <= TD_MC;
    nc = td_min(nc, blocking(problem)->packed_b_bytes / (is_short ? 4 : 1) / problem->word_size /
                        plan->depth.size);
    if (plan->non_temporal) nc = td_min(nc, NON_TEMPORAL_ROW_BYTES / problem->word_size);
    td_cut_choose(&plan->columns, &problem->columns, nc, column_granule(problem, nc));
    td_cut_choose(&plan->rows, &problem->rows, MOST_ROWS, TD_MC / 2);
    const double items = (double)problem->batch.count * TD_TILE_CYCLES / cycles;
    td_cut_choose(&plan->batch, &problem->batch, (int64_t)fmin(items, TD_MAX_BLOCK / 4.0), 1);
}

/* ---- Cells for the workers ---- */

static int64_t count_cells(const td_gemm *plan) {
    return plan->batch.blocks * plan->rows.blocks * plan->columns.blocks * plan->split_k.splits;
}

/* Fewer columns cost less than fewer rows, which have the right operand packed more often. But with a small K
 * the work is mostly stores, and workers that store side by side take cache lines from each other. False if
 * the cell is too small. `is_only` lets it get smaller. */
static bool halve_cell(td_gemm *plan, bool is_only) {
    const td_problem *problem = plan->problem;
    const int rows = plan->rows.size, columns = plan->columns.size;
    const bool has_columns = columns >= (is_only ? 2 : 8) * problem->arithmetic->nr,
               has_rows = rows >= (is_only ? 2 * TD_MC / 3 : 2 * TD_MC);
    if (has_rows && (!has_columns || problem->depth.count < SMALL_KC || 4 * columns <= rows)) {
        td_cut_choose(&plan->rows, &problem->rows, round_up(rows / 2, TD_MC / 2), TD_MC / 2);
    } else if (has_columns) {
        const int granule = column_granule(problem, columns / 2);
        td_cut_choose(&plan->columns, &problem->columns, round_up(columns / 2, granule), granule);
    }
    return has_rows || has_columns;
}

/* The result holds the partial sums between passes, and a pass has to be worth waiting for. */
static void plan_passes(td_gemm *plan, double cycles) {
    enum { PASS_CYCLES = 32 * TD_TILE_CYCLES };
    const td_problem *problem = plan->problem;
    if (plan->depth.blocks == 1 || cycles / (double)plan->depth.blocks < PASS_CYCLES ||
        plan->split_k.splits > 1 || plan->rows.size < 2 * TD_MC || count_cells(plan) >= MANY_CELLS / 2)
        return;
    if (!problem->operands[TD_RESULT].is_words && td_cut_is_consecutive(&plan->columns, TD_RESULT)) {
        plan->split_k = td_sum_in_copies(problem, 1);
        plan->in_place[TD_RESULT] = true;
    }
    plan->in_passes = plan->in_place[TD_RESULT];
}

/* Each halving has a price, so it makes only a few cells. But a worker keeps its packed b from one tile to
 * the next. So where all cells of a pass take the same block of the depth, short ones cost nothing, and there
 * can be enough for a large machine. */
static void cut_for_workers(td_gemm *plan, double cycles) {
    for (int64_t cells; (cells = count_cells(plan)) < FEW_CELLS;) {
        const double least_cycles = cells == 1 ? TD_SHARED_CYCLES : 2.0 * TD_TILE_CYCLES * (double)cells;
        if (cycles <= least_cycles || !halve_cell(plan, cells == 1)) break;
    }

    const bool keeps_b = plan->in_passes || (plan->depth.blocks == 1 && plan->batch.size == 1);
    const double pass_cycles = cycles / (double)plan->depth.blocks;
    const int64_t pieces = (int64_t)fmin(pass_cycles / TD_TILE_CYCLES, MANY_CELLS) / count_cells(plan);
    if (keeps_b && pieces > 1 && plan->rows.size > TD_MC)
        td_cut_choose(&plan->rows, &plan->problem->rows,
                      round_up(td_ceil_div(plan->rows.size, pieces), TD_MC), TD_MC / 2);
}

/* Cells side by side share cache lines, which each of many small blocks of the depth would pass between
 * cores. */
static bool would_contend(const td_gemm *plan) {
    return plan->columns.blocks > 1 && plan->depth.size <= TD_PREFETCH_STREAMS &&
           plan->depth.blocks > TD_PREFETCH_STREAMS;
}

static void lay_out_scratch(td_gemm *plan) {
    const td_problem *problem = plan->problem;
    const int64_t nr = problem->arithmetic->nr, mc = td_min(TD_MC, plan->rows.size);
    const int64_t nc = round_up(plan->columns.size, nr), kc = plan->depth.size;
    /* An odd number of panels between rows spreads them over the cache. */
    plan->a_stride = plan->dense_left ? kc : (td_ceil_div(kc, nr) | 1) * nr;
    plan->c_stride = plan->dense_result ? plan->columns.size : nc | nr;

    int64_t words = plan->in_place[TD_RIGHT] ? 0 : TD_FRESH_BYTES / problem->word_size + nc * (kc + 1);
    if (plan->as_dots) words = round_up(kc, nr);
    plan->a_at = (size_t)(words * problem->word_size);
    if (!plan->in_place[TD_LEFT]) words += round_up(mc * plan->a_stride, nr);
    plan->c_at = (size_t)(words * problem->word_size);
    if (!plan->in_place[TD_RESULT]) words += (plan->depth.blocks > 1 ? plan->rows.size : mc) * plan->c_stride;
    plan->scratch_bytes = (size_t)(words * problem->word_size);
}

void td_gemm_plan(td_gemm *plan, const td_problem *problem) {
    const td_arithmetic *arithmetic = problem->arithmetic;
    const td_group *rows = &problem->rows, *columns = &problem->columns;
    const double cycles = td_gemm_cycles(problem, false);
    *plan =
        (td_gemm){problem, .non_temporal = td_is_result_non_temporal(problem, columns), .split_k.splits = 1};
    plan->as_dots = has_fixed_order(problem) && columns->count == 1 && problem->depth.count >= LEAST_DOT;
    plan->in_place[TD_LEFT] =
        plan->as_dots ? problem->operands[TD_LEFT].is_words && td_group_step(&problem->depth, TD_LEFT) == 1
                      : left_suits(problem, TD_LEFT, rows);
    plan->in_place[TD_RIGHT] = problem->is_packed || right_suits(problem, TD_RIGHT, rows, columns);
    plan->in_place[TD_RESULT] = !plan->non_temporal && result_suits(problem, columns);
    cut_for_caches(plan, cycles);
    plan->split_k = td_plan_split_k(problem, cycles, count_cells(plan),
                                    has_fixed_order(problem) ? 1 : plan->depth.blocks);
    plan_passes(plan, cycles);
    cut_for_workers(plan, cycles);

    if (!plan->in_passes && would_contend(plan)) plan->in_place[TD_RESULT] = false;
    if (!problem->is_packed && !arithmetic->masks_edge && plan->columns.size % arithmetic->lanes)
        plan->in_place[TD_RIGHT] = false;
    plan->dense_left = has_dense_rows(problem, TD_LEFT, rows, &problem->depth) && plan->depth.blocks == 1;
    plan->dense_result = has_dense_rows(problem, TD_RESULT, rows, columns) && plan->columns.blocks == 1;
    plan->items_at_once = true;
    for (int i = 0; i < TD_OPERANDS; i++)
        plan->items_at_once &= plan->in_place[i] && td_cut_is_even(&plan->batch, i);
    const double passes = plan->in_passes ? (double)plan->depth.blocks : 1;
    plan->tiling = td_tile_cells(cycles / passes, td_problem_bytes(problem), count_cells(plan));
    lay_out_scratch(plan);
}
