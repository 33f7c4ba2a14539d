/* The packed GEMM. A cell is a block of the result. For each block of the depth, the right operand is
 * gathered into panels that stay in the second-level cache, and strips of the left one sweep across them. An
 * operand whose layout already suits the microkernel is used where it lies. */
#include <math.h>
#include <stdlib.h>

#include "kernels/products/problem.h"

enum {
    NEAR_BYTES = 16 << 10, /* half of a first-level cache */
    STREAMED_ROW_BYTES = 2 << 10,
    USUAL_DEPTH = 256,
    SHALLOW = 64,
    MOST_ROWS = 528,
    LONGEST_DENSE_ROW = 64,
    BAND = 48,        /* rows gathered at once: whole strips of every height, and whole cache lines */
    NARROW_STRIP = 8, /* rows, of one vector each */
    FEW_ITEMS = 16,   /* of a batch, so that every strip finds them in the first-level cache */
};

typedef struct {
    const td_problem *problem;
    td_product_operand result;
    bool in_place[TD_OPERANDS];
    bool dense_left, dense_result; /* short rows with no gaps: a band is converted as one run */
    bool streams;                  /* the result goes past the caches */
    bool items_at_once;            /* the microkernel itself loops over the batch */
    int64_t parts, cells, cells_per_tile;
    int64_t band_stride, sums_stride; /* between rows in the scratch memory, in words */
    size_t band_at, sums_at;          /* in the scratch memory, after the panels */
    int64_t band_rows[BAND], sums_rows[BAND];
    td_cut batch, rows, columns, depth;
} blocked_plan;

static int64_t round_up(int64_t count, int64_t unit) { return td_ceil_div(count, unit) * unit; }

/* Half of a second-level cache that is small for a processor of the level. */
static int64_t panels_bytes(const td_problem *problem) {
    return problem->isa == TD_ISA_AVX512 ? 512 << 10 : 256 << 10;
}

static bool is_near(const td_problem *problem, const td_group *depth, const td_group *side) {
    return (double)depth->count * (double)side->count * (double)problem->word_size <= NEAR_BYTES;
}

static bool left_suits(const td_problem *problem, int left, const td_group *rows) {
    const td_group *depth = &problem->depth;
    return problem->operands[left].is_words &&
           td_group_even(depth, left) >= td_min(depth->count, USUAL_DEPTH / 4) &&
           (llabs(td_group_step(depth, left)) <= 2 || depth->count <= TD_STREAMS ||
            is_near(problem, depth, rows));
}

static bool right_suits(const td_problem *problem, int right, const td_group *rows, const td_group *columns) {
    const td_arithmetic *arithmetic = problem->arithmetic;
    const td_group *depth = &problem->depth;
    const int64_t run = td_group_run(columns, right);
    return problem->operands[right].is_words && run >= td_min(columns->count, TD_MAX_BLOCK / 4) &&
           (arithmetic->masks_edge || run % arithmetic->lanes == 0) &&
           td_group_even(depth, right) >= td_min(depth->count, TD_STREAMS) &&
           (rows->count <= 2 * arithmetic->strip || is_near(problem, depth, columns) ||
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

double td_blocked_cycles(const td_problem *problem, bool exchanged) {
    enum { CALL = 40 };
    const td_arithmetic *arithmetic = problem->arithmetic;
    const int left = exchanged ? TD_RIGHT : TD_LEFT, right = exchanged ? TD_LEFT : TD_RIGHT;
    const td_group *rows = exchanged ? &problem->columns : &problem->rows, *depth = &problem->depth;
    const td_group *columns = exchanged ? &problem->rows : &problem->columns;
    const double m = (double)rows->count, n = (double)columns->count, k = (double)depth->count;
    const int64_t block_columns = panels_bytes(problem) / USUAL_DEPTH / td_max(problem->word_size, 4);
    const double passes = td_is_gathered_often(problem, left, columns) ? 1 : 1 + n / (double)block_columns;
    double moves = 0;
    if (has_dense_rows(problem, left, rows, depth))
        moves += CALL + m * k * passes * td_gather_cycles(problem, BAND * depth->count, 1);
    else if (!left_suits(problem, left, rows))
        moves += CALL + m * k * passes *
                            td_gather_cycles(problem, td_group_run(depth, left), td_group_run(rows, left));
    if (!problem->is_packed && !right_suits(problem, right, rows, columns))
        moves +=
            CALL + k * n * (1 + m / MOST_ROWS) *
                       td_gather_cycles(problem, td_group_run(columns, right), td_group_run(depth, right));
    if (has_dense_rows(problem, TD_RESULT, rows, columns))
        moves += CALL + m * n * td_gather_cycles(problem, BAND * columns->count, 1);
    else if (!result_suits(problem, columns))
        moves += CALL +
                 m * (4 + n * td_gather_cycles(problem, td_group_run(columns, TD_RESULT),
                                               td_min(td_group_run(rows, TD_RESULT), arithmetic->lanes - 1)));
    return (double)problem->batch.count *
           (td_microkernel_cycles(problem, rows, columns) + (moves > 0 ? moves + CALL : 0));
}

/* The place and the size of the block that is being multiplied. */
typedef struct {
    int64_t origin[TD_OPERANDS];
    int64_t column, level; /* the first column and the first position in the depth, for packed panels */
    int items, rows, columns, depth;
    bool accumulate, is_last;
} gemm_block;

/* The start of the scratch memory, if the right operand is gathered. Its panels serve later tiles too. */
typedef struct {
    const void *source; /* which block of the operand they hold */
    int depth, columns;
    _Alignas(TD_FRESH_BYTES) char words[];
} kept_panels;

static void find_panels(const blocked_plan *plan, const gemm_block *at, void *scratch, td_matrices *m) {
    const td_problem *problem = plan->problem;
    const td_product_operand *right = &problem->operands[TD_RIGHT];
    const int64_t panel = 2 * problem->arithmetic->lanes;
    const char *source = td_operand_at(right, at->origin[TD_RIGHT]);
    if (problem->is_packed) {
        m->b = td_operand_at(right,
                             at->origin[TD_RIGHT] + at->column * problem->depth.count + at->level * panel);
        m->b_step = panel, m->b_panel = panel * problem->depth.count;
        const int64_t next =
            at->is_last ? at->columns * problem->depth.count - at->level * panel : at->depth * panel;
        m->ahead = (uintptr_t)m->b + (uintptr_t)(next * problem->word_size);
    } else if (plan->in_place[TD_RIGHT]) {
        m->b = source;
        m->b_step = td_group_step(&problem->depth, TD_RIGHT), m->b_panel = panel;
    } else {
        kept_panels *kept = scratch;
        m->b = kept->words;
        m->b_step = panel,
        m->b_panel = panel * (at->depth + 1); /* the spare row spreads them over the cache */
        if (kept->source == source && kept->depth == at->depth && kept->columns == at->columns) return;
        const td_pattern down = td_cut_pattern(&plan->depth, TD_RIGHT, at->depth);
        const td_pattern across = td_cut_pattern(&plan->columns, TD_RIGHT, at->columns);
        right->storage->gather(kept->words, m->b_step, m->b_panel, source, &down, &across);
        kept->source = source, kept->depth = at->depth, kept->columns = at->columns;
    }
}

static void gather_band(const blocked_plan *plan, const gemm_block *at, int row, int rows, void *band) {
    const td_product_operand *left = &plan->problem->operands[TD_LEFT];
    const int64_t origin = at->origin[TD_LEFT];
    if (plan->dense_left) {
        left->storage->gather_dense(band, td_operand_at(left, origin + row * at->depth), rows * at->depth);
        return;
    }
    const td_pattern down = td_pattern_part(td_cut_pattern(&plan->rows, TD_LEFT, at->rows), row, rows);
    const td_pattern across = td_cut_pattern(&plan->depth, TD_LEFT, at->depth);
    left->storage->gather(band, plan->band_stride, 2 * plan->problem->arithmetic->lanes,
                          td_operand_at(left, origin), &down, &across);
}

static void scatter_band(const blocked_plan *plan, const gemm_block *at, int row, int rows,
                         const void *sums) {
    const td_product_operand *result = &plan->result;
    const int64_t origin = at->origin[TD_RESULT];
    if (plan->dense_result) {
        result->storage->scatter_dense(sums, td_operand_at(result, origin + row * at->columns),
                                       rows * at->columns);
        return;
    }
    const td_pattern down = td_pattern_part(td_cut_pattern(&plan->rows, TD_RESULT, at->rows), row, rows);
    const td_pattern across = td_cut_pattern(&plan->columns, TD_RESULT, at->columns);
    result->storage->scatter(sums, plan->sums_stride, td_operand_at(result, origin), &down, &across,
                             plan->streams);
}

static void multiply_block(const blocked_plan *plan, const gemm_block *at, char *scratch) {
    const td_problem *problem = plan->problem;
    const td_product_operand *left = &problem->operands[TD_LEFT];
    const char *a = td_operand_at(left, at->origin[TD_LEFT]);
    char *c = td_operand_at(&plan->result, at->origin[TD_RESULT]);
    td_matrices m;
    m.items = at->items, m.columns = at->columns, m.depth = at->depth, m.accumulate = at->accumulate;
    for (int i = 0; i < TD_OPERANDS; i++) m.item_strides[i] = td_group_step(&problem->batch, i);
    m.ahead = 0;
    find_panels(plan, at, scratch, &m);
    const int64_t panel_row_bytes = 2 * problem->word_size * problem->arithmetic->lanes;
    m.ahead_per_row = m.ahead ? panel_row_bytes * at->depth / at->rows : 0;

    for (int row = 0; row < at->rows; row += BAND) {
        m.rows = (int)td_min(BAND, at->rows - row);
        if (plan->in_place[TD_LEFT]) {
            m.a = a, m.a_rows = plan->rows.offsets[TD_LEFT] + row,
            m.a_step = td_group_step(&problem->depth, TD_LEFT);
        } else {
            char *band = scratch + plan->band_at;
            gather_band(plan, at, row, m.rows, band);
            m.a = band, m.a_rows = plan->band_rows, m.a_step = 1;
        }
        if (plan->in_place[TD_RESULT]) {
            m.c = c, m.c_rows = plan->rows.offsets[TD_RESULT] + row;
        } else { /* sums that are finished at once can share one band */
            const int64_t first = plan->depth.blocks > 1 ? row * plan->sums_stride : 0;
            m.c = scratch + plan->sums_at + first * problem->word_size, m.c_rows = plan->sums_rows;
        }
        problem->arithmetic->multiply(&m);
        m.ahead += (uintptr_t)(m.rows * m.ahead_per_row);
        if (!plan->in_place[TD_RESULT] && at->is_last) scatter_band(plan, at, row, m.rows, m.c);
    }
}

static void run_cell(const blocked_plan *plan, int64_t cell, char *scratch) {
    gemm_block whole = {0};
    whole.rows = td_cut_locate(&plan->rows, cell % plan->rows.blocks, whole.origin);
    cell /= plan->rows.blocks;
    whole.columns = td_cut_locate(&plan->columns, cell % plan->columns.blocks, whole.origin);
    whole.column = cell % plan->columns.blocks * plan->columns.size;
    if (plan->problem->is_packed) whole.origin[TD_RIGHT] = 0;
    cell /= plan->columns.blocks;
    const int items = td_cut_locate(&plan->batch, cell % plan->batch.blocks, whole.origin);
    const int64_t part = cell / plan->batch.blocks;
    whole.origin[TD_RESULT] += part * (int64_t)plan->result.count;
    const int64_t first = td_part_start(plan->depth.blocks, plan->parts, part);
    const int64_t end = td_part_start(plan->depth.blocks, plan->parts, part + 1);

    const bool is_one_strip = whole.columns <= plan->problem->arithmetic->lanes && whole.rows <= NARROW_STRIP;
    for (int item = 0; item < items; item += whole.items) {
        whole.items = !plan->items_at_once ? 1 : is_one_strip ? items : (int)td_min(FEW_ITEMS, items - item);
        for (int64_t level = first; level < end; level++) {
            gemm_block at = whole;
            at.depth = td_cut_locate(&plan->depth, level, at.origin);
            if (plan->problem->is_packed) at.origin[TD_RIGHT] = whole.origin[TD_RIGHT];
            for (int i = 0; i < TD_OPERANDS; i++) at.origin[i] += plan->batch.offsets[i][item];
            at.level = level * plan->depth.size;
            at.accumulate = level > first, at.is_last = level == end - 1;
            multiply_block(plan, &at, scratch);
        }
    }
}

static void run_tile(const void *context, int64_t tile, void *scratch) {
    const blocked_plan *plan = context;
    const int64_t first = tile * plan->cells_per_tile,
                  end = td_min(first + plan->cells_per_tile, plan->cells);
    for (int64_t cell = first; cell < end; cell++) run_cell(plan, cell, scratch);
}

static int64_t count_cells(const blocked_plan *plan) {
    return plan->batch.blocks * plan->rows.blocks * plan->columns.blocks;
}

/* Deep blocks visit the result less often, but are narrow. That is a loss if the left operand is gathered for
 * each, or if few rows make gathering the right one much of the work. With AVX-512 they would be a panel or
 * two, so there they go only as far as the first-level cache holds a strip, or to the end if that is near. */
static int64_t deepest_block(const blocked_plan *plan) {
    const td_problem *problem = plan->problem;
    if (problem->semiring != TD_PLUS_TIMES || problem->isa == TD_ISA_BASELINE ||
        (!plan->in_place[TD_RIGHT] && problem->rows.count <= 2 * (int64_t)BAND))
        return USUAL_DEPTH;
    if (problem->isa == TD_ISA_AVX2) return plan->in_place[TD_LEFT] ? TD_MAX_BLOCK : USUAL_DEPTH;
    const bool can_double =
        problem->word_size == sizeof(float) || problem->depth.count <= 2 * (int64_t)USUAL_DEPTH;
    return can_double ? 2 * USUAL_DEPTH : USUAL_DEPTH;
}

/* In whole panels, and for AVX-512's broad strips in pairs of them where the limit allows. */
static void cut_columns(blocked_plan *plan, int64_t limit) {
    const td_problem *problem = plan->problem;
    const int panel = 2 * problem->arithmetic->lanes;
    const bool in_pairs = problem->isa == TD_ISA_AVX512 && limit >= 2 * (int64_t)panel;
    td_cut_choose(&plan->columns, &problem->columns, limit, in_pairs ? 2 * panel : panel);
}

/* Blocks that fit the caches, and that do not reach past what lets an operand stay in place. */
static void cut_for_caches(blocked_plan *plan, double cycles) {
    const td_problem *problem = plan->problem;
    const int panel = 2 * problem->arithmetic->lanes;
    int64_t depth = deepest_block(plan), columns = TD_MAX_BLOCK;
    if (!plan->in_place[TD_RIGHT] && problem->rows.count <= BAND &&
        td_group_run(&problem->columns, TD_RIGHT) >= TD_MAX_BLOCK / 2)
        depth = SHALLOW; /* gathering is much of the work, and is fastest from long rows */
    if (plan->in_place[TD_LEFT]) depth = td_min(depth, td_group_even(&problem->depth, TD_LEFT));
    if (plan->in_place[TD_RIGHT] && !problem->is_packed) {
        depth = td_min(depth, td_group_even(&problem->depth, TD_RIGHT));
        columns = td_min(columns, td_group_run(&problem->columns, TD_RIGHT));
        if (llabs(td_group_step(&problem->depth, TD_RIGHT)) > 2 * panel &&
            !is_near(problem, &problem->depth, &problem->columns))
            depth = td_min(depth, TD_STREAMS);
    }
    if (plan->in_place[TD_RESULT]) columns = td_min(columns, td_group_run(&problem->columns, TD_RESULT));
    td_cut_choose(&plan->depth, &problem->depth, depth, problem->arithmetic->lanes);
    /* With few rows the next packed panels are on their way while these are in use, and both have to fit. */
    const int64_t bytes =
        problem->is_packed && problem->rows.count <= BAND ? panels_bytes(problem) / 4 : panels_bytes(problem);
    columns = td_min(columns, bytes / problem->word_size / plan->depth.size);
    if (plan->streams) columns = td_min(columns, STREAMED_ROW_BYTES / problem->word_size);
    cut_columns(plan, columns);
    td_cut_choose(&plan->rows, &problem->rows, MOST_ROWS, BAND / 2);
    double items = (double)problem->batch.count * TD_TILE_CYCLES / cycles;
    const int64_t most = TD_MAX_BLOCK / 4;
    td_cut_choose(&plan->batch, &problem->batch, items < most ? (int64_t)items : most, 1);
}

/* Halves the blocks until there are enough for several workers. Fewer columns cost less than fewer rows,
 * which have the right operand gathered more often. But a shallow product is mostly stores, and workers that
 * store side by side take cache lines from each other. */
static void cut_for_workers(blocked_plan *plan, double cycles) {
    enum { ENOUGH = 8 };
    const td_problem *problem = plan->problem;
    const int panel = 2 * problem->arithmetic->lanes;
    for (int64_t cells; (cells = count_cells(plan) * plan->parts) < ENOUGH;) {
        const bool is_whole = cells == 1; /* then even small halves pay */
        if (cycles <= (is_whole ? TD_SHARED_CYCLES : 2.0 * TD_TILE_CYCLES * (double)cells)) break;
        const bool narrow = plan->columns.size < (is_whole ? 2 : 8) * panel,
                   low = plan->rows.size < (is_whole ? 2 * BAND / 3 : 2 * BAND);
        const bool prefers_rows = problem->depth.count < SHALLOW || 4 * plan->columns.size <= plan->rows.size;
        const int granule =
            problem->isa == TD_ISA_AVX512 && plan->columns.size >= 4 * panel ? 2 * panel : panel;
        if (!narrow && (low || !prefers_rows))
            cut_columns(plan, round_up(plan->columns.size / 2, granule));
        else if (!low)
            td_cut_choose(&plan->rows, &problem->rows, round_up(plan->rows.size / 2, BAND / 2), BAND / 2);
        else
            break;
    }
}

/* Where cells that follow each other have the same panels, low ones cost nothing, and the workers end closer
 * together. */
static void cut_finely(blocked_plan *plan, double cycles) {
    enum { PLENTY = 128 };
    if (plan->depth.blocks > 1 || plan->batch.size > 1) return;
    const double wanted = fmin(cycles / TD_TILE_CYCLES, PLENTY);
    const int64_t pieces = (int64_t)wanted / count_cells(plan);
    if (pieces > 1 && plan->rows.size > BAND)
        td_cut_choose(&plan->rows, &plan->problem->rows, round_up(td_ceil_div(plan->rows.size, pieces), BAND),
                      BAND / 2);
}

/* Cells side by side share cache lines, which each shallow block of the depth would pass between cores. */
static bool would_contend(const blocked_plan *plan) {
    return plan->columns.blocks > 1 && plan->depth.size <= TD_STREAMS && plan->depth.blocks > TD_STREAMS;
}

static size_t lay_out_scratch(blocked_plan *plan) {
    const td_problem *problem = plan->problem;
    const int64_t panel = 2 * problem->arithmetic->lanes, band = td_min(BAND, plan->rows.size);
    const int64_t width = round_up(plan->columns.size, panel);
    /* An odd number of panels between rows spreads them over the cache. */
    plan->band_stride =
        plan->dense_left ? plan->depth.size : (td_ceil_div(plan->depth.size, panel) | 1) * panel;
    plan->sums_stride = plan->dense_result ? plan->columns.size : width | panel;
    for (int i = 0; i < band; i++)
        plan->band_rows[i] = i * plan->band_stride, plan->sums_rows[i] = i * plan->sums_stride;

    const int64_t label = (int64_t)sizeof(kept_panels) / problem->word_size;
    int64_t words = plan->in_place[TD_RIGHT] ? 0 : label + width * (plan->depth.size + 1);
    plan->band_at = (size_t)(words * problem->word_size);
    if (!plan->in_place[TD_LEFT]) words += round_up(band * plan->band_stride, panel);
    plan->sums_at = (size_t)(words * problem->word_size);
    if (!plan->in_place[TD_RESULT])
        words += (plan->depth.blocks > 1 ? plan->rows.size : band) * plan->sums_stride;
    return (size_t)(words * problem->word_size);
}

void td_blocked_run(td_runtime *runtime, const td_problem *problem, double cycles) {
    blocked_plan plan;
    plan.problem = problem;
    plan.in_place[TD_LEFT] = left_suits(problem, TD_LEFT, &problem->rows);
    plan.in_place[TD_RIGHT] =
        problem->is_packed || right_suits(problem, TD_RIGHT, &problem->rows, &problem->columns);
    plan.streams = td_result_streams(problem, &problem->columns);
    plan.in_place[TD_RESULT] = !plan.streams && result_suits(problem, &problem->columns);
    cut_for_caches(&plan, cycles);
    plan.parts = td_parts_wanted(problem, cycles, count_cells(&plan), plan.depth.blocks);
    cut_for_workers(&plan, cycles);
    cut_finely(&plan, cycles);
    if (would_contend(&plan)) plan.in_place[TD_RESULT] = false;
    if (!problem->is_packed && !problem->arithmetic->masks_edge &&
        plan.columns.size % problem->arithmetic->lanes)
        plan.in_place[TD_RIGHT] = false;
    plan.dense_left =
        has_dense_rows(problem, TD_LEFT, &problem->rows, &problem->depth) && plan.depth.blocks == 1;
    plan.dense_result =
        has_dense_rows(problem, TD_RESULT, &problem->rows, &problem->columns) && plan.columns.blocks == 1;
    plan.items_at_once = plan.in_place[TD_LEFT] && plan.in_place[TD_RIGHT] && plan.in_place[TD_RESULT];
    for (int i = 0; i < TD_OPERANDS; i++) plan.items_at_once &= td_cut_is_even(&plan.batch, i);

    td_cut_tabulate(&plan.batch), td_cut_tabulate(&plan.rows);
    td_cut_tabulate(&plan.columns), td_cut_tabulate(&plan.depth);
    plan.cells = count_cells(&plan) * plan.parts;
    plan.cells_per_tile = td_cells_per_tile(cycles, td_problem_bytes(problem), plan.cells);
    plan.result = td_parts_begin(runtime, problem, plan.parts);
    td_for_tiles(runtime, td_ceil_div(plan.cells, plan.cells_per_tile), lay_out_scratch(&plan), run_tile,
                 &plan);
    td_parts_finish(runtime, problem, &plan.result, plan.parts);
}
