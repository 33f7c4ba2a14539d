/* Contractions in which an element is used about once: dot products, a matrix times a vector, elementwise
 * products. A block of results and a block of the depth make a rectangle of each operand, and the vectors run
 * along whichever side of it is consecutive in memory. */
#include "kernels/products/problem.h"

enum {
    RECTANGLE_BYTES = 16 << 10,
    MOST_LINES = 256, /* of a rectangle */
};

typedef struct {
    const td_problem *problem;
    td_product_operand result;
    bool along, streams, in_place[TD_OPERANDS];
    bool one_line[2]; /* every line of the operand's rectangle is the same */
    int64_t parts, cells, cells_per_tile, line_stride;
    int64_t levels_at_once; /* blocks of the depth */
    size_t rectangle_bytes;
    int64_t line_offsets[MOST_LINES];
    td_cut results, depth;
} streamed_plan;

static const int64_t no_offsets[MOST_LINES];

static bool suits(const td_problem *problem, const td_group *vectors, int operand) {
    return problem->operands[operand].is_words &&
           td_group_run(vectors, operand) >= td_min(vectors->count, 16 * problem->arithmetic->lanes);
}

static bool lacks(const td_group *group, int operand, int64_t positions) {
    return td_group_step(group, operand) == 0 && td_group_even(group, operand) >= positions;
}

double td_streamed_cycles(const td_problem *problem, const td_group *results, bool along) {
    const td_arithmetic *arithmetic = problem->arithmetic;
    const td_group *vectors = along ? &problem->depth : results, *lines = along ? results : &problem->depth;
    const double count = (double)results->count, products = count * (double)problem->depth.count;
    const double steps = (double)td_ceil_div(vectors->count, arithmetic->lanes) * (double)lines->count;
    const bool shares_line = along && (lacks(lines, TD_LEFT, 4) || lacks(lines, TD_RIGHT, 4));
    double cycles = steps * (arithmetic->cycles + (shares_line ? 0.5 : 1)) +
                    (along ? count * (4 + 6 * arithmetic->cycles) : 0);
    if (!along) cycles += (double)problem->depth.count * 4;
    for (int operand = TD_LEFT; operand <= TD_RIGHT; operand++) {
        if (suits(problem, vectors, operand) || problem->operands[operand].count == 1) continue;
        const double share = lacks(lines, operand, TD_STREAMS) ? 1.0 / TD_STREAMS : 1;
        const int64_t run =
            td_group_step(vectors, operand) ? td_group_run(vectors, operand) : arithmetic->lanes - 1;
        cycles +=
            share * (2 * steps + products * td_gather_cycles(problem, run, td_group_run(lines, operand)));
    }
    if (!suits(problem, results, TD_RESULT))
        cycles += count * td_gather_cycles(problem, td_group_run(results, TD_RESULT), 1);
    return cycles;
}

typedef struct {
    char *memory;
    const void *source; /* what it holds */
    int results, depth;
} rectangle;

/* Returns the operand's words, and sets the offsets of their lines. */
static const void *find_lines(const streamed_plan *plan, int operand, int64_t origin, const td_sums *sums,
                              rectangle *copy, const int64_t **offsets) {
    const td_product_operand *from = &plan->problem->operands[operand];
    const char *source = td_operand_at(from, origin);
    if (plan->in_place[operand]) {
        *offsets = (plan->along ? &plan->results : &plan->depth)->offsets[operand];
        return source;
    }
    const td_pattern results = td_cut_pattern(&plan->results, operand, sums->count);
    const td_pattern depth = td_cut_pattern(&plan->depth, operand, sums->depth);
    td_pattern lines = plan->along ? results : depth;
    *offsets = plan->one_line[operand] ? no_offsets : plan->line_offsets;
    if (copy->source != source || copy->results != sums->count || copy->depth != sums->depth) {
        if (plan->one_line[operand]) lines.count = 1;
        from->storage->gather(copy->memory, plan->line_stride, 2 * plan->problem->arithmetic->lanes, source,
                              &lines, plan->along ? &depth : &results);
        *copy = (rectangle){copy->memory, source, sums->count, sums->depth};
    }
    return copy->memory;
}

static void run_cell(const streamed_plan *plan, int64_t cell, rectangle copies[2], void *totals) {
    const td_arithmetic *arithmetic = plan->problem->arithmetic;
    const int64_t part = cell / plan->results.blocks;
    int64_t origin[TD_OPERANDS] = {0, 0, part * (int64_t)plan->result.count};
    td_sums sums = {.count = td_cut_locate(&plan->results, cell % plan->results.blocks, origin)};
    char *result = td_operand_at(&plan->result, origin[TD_RESULT]);
    sums.c = plan->in_place[TD_RESULT] ? result : totals;

    const int64_t end = td_part_start(plan->depth.blocks, plan->parts, part + 1);
    for (int64_t level = td_part_start(plan->depth.blocks, plan->parts, part), levels; level < end;
         level += levels) {
        int64_t at[TD_OPERANDS] = {origin[TD_LEFT], origin[TD_RIGHT], 0};
        sums.depth = td_cut_locate(&plan->depth, level, at);
        levels = td_min(plan->levels_at_once, end - level);
        if (levels > 1)
            sums.depth =
                (int)td_min(levels * plan->depth.size, plan->problem->depth.count - level * plan->depth.size);
        sums.a = find_lines(plan, TD_LEFT, at[TD_LEFT], &sums, &copies[TD_LEFT], &sums.a_rows);
        sums.b = find_lines(plan, TD_RIGHT, at[TD_RIGHT], &sums, &copies[TD_RIGHT], &sums.b_rows);
        (plan->along ? arithmetic->sum_along : arithmetic->sum_across)(&sums);
        sums.accumulate = true;
    }
    if (!plan->in_place[TD_RESULT]) {
        const td_pattern row = {no_offsets, 1, 1, 0},
                         columns = td_cut_pattern(&plan->results, TD_RESULT, sums.count);
        plan->result.storage->scatter(totals, 0, result, &row, &columns, plan->streams);
    }
}

static void run_tile(const void *context, int64_t tile, void *scratch) {
    const streamed_plan *plan = context;
    char *memory = scratch;
    rectangle copies[2] = {{memory}, {memory + plan->rectangle_bytes}};
    const int64_t first = tile * plan->cells_per_tile,
                  end = td_min(first + plan->cells_per_tile, plan->cells);
    for (int64_t cell = first; cell < end; cell++)
        run_cell(plan, cell, copies, memory + 2 * plan->rectangle_bytes);
}

/* With nothing to gather, a rectangle need not fit a cache, and its size is that of a tile. */
static int64_t lines_read_in_place(const streamed_plan *plan, const td_group *lines) {
    enum { LEAST_BYTES = 96 << 10, MOST_BYTES = 1 << 20, TILES = 16 };
    const td_problem *problem = plan->problem;
    const int64_t bytes =
        td_min(problem->depth.count, plan->levels_at_once * plan->depth.size) * problem->word_size;
    return td_max(LEAST_BYTES / bytes, td_min(lines->count / TILES, MOST_BYTES / bytes));
}

/* Lines are as long as the operands that stay in place allow, but leave room for a transposing gather. */
static void cut_rectangles(streamed_plan *plan, const td_group *results) {
    const td_problem *problem = plan->problem;
    const td_group *vectors = plan->along ? &problem->depth : results,
                   *lines = plan->along ? results : &problem->depth;
    td_cut *length = plan->along ? &plan->depth : &plan->results,
           *height = plan->along ? &plan->results : &plan->depth;
    const int lanes = problem->arithmetic->lanes;
    const bool reads_once = plan->along && suits(problem, vectors, TD_LEFT) &&
                            suits(problem, vectors, TD_RIGHT) && vectors->rank == 1;
    int64_t longest = TD_MAX_BLOCK;
    for (int operand = TD_LEFT; operand <= TD_RIGHT; operand++)
        if (suits(problem, vectors, operand)) longest = td_min(longest, td_group_run(vectors, operand));
    td_cut_choose(length, vectors, longest, 2 * lanes);
    plan->levels_at_once = reads_once ? TD_LONGEST_DOT / TD_MAX_BLOCK : 1;
    const int64_t most = reads_once ? lines_read_in_place(plan, lines)
                                    : td_min(MOST_LINES, RECTANGLE_BYTES / problem->word_size / length->size);
    td_cut_choose(height, lines, td_max(td_max(TD_STREAMS, lanes), most),
                  reads_once ? (int)td_max(4, lanes) : lanes);

    for (int operand = TD_LEFT; operand <= TD_RIGHT; operand++) {
        plan->in_place[operand] =
            problem->operands[operand].is_words && td_cut_is_consecutive(length, operand);
        plan->one_line[operand] = lacks(lines, operand, height->size);
    }
    plan->line_stride = (td_ceil_div(length->size, lanes) | 1) * lanes;
    const bool gathers = !plan->in_place[TD_LEFT] || !plan->in_place[TD_RIGHT];
    for (int i = 0; gathers && i < height->size; i++) plan->line_offsets[i] = i * plan->line_stride;
    plan->rectangle_bytes = gathers ? (size_t)(height->size * plan->line_stride * problem->word_size) : 0;
}

void td_streamed_run(td_runtime *runtime, const td_problem *problem, const td_group *results, bool along,
                     double cycles) {
    streamed_plan plan;
    plan.problem = problem, plan.along = along;
    cut_rectangles(&plan, results);
    td_cut_tabulate(&plan.results);
    if (plan.levels_at_once == 1) td_cut_tabulate(&plan.depth); /* else it is read where it lies */
    plan.parts = td_parts_wanted(problem, cycles, plan.results.blocks, plan.depth.blocks);
    plan.cells = plan.results.blocks * plan.parts;
    plan.cells_per_tile = td_cells_per_tile(cycles, td_problem_bytes(problem), plan.cells);
    plan.result = td_parts_begin(runtime, problem, plan.parts);
    plan.streams = td_result_streams(problem, results);
    plan.in_place[TD_RESULT] =
        !plan.streams && plan.result.is_words && td_cut_is_consecutive(&plan.results, TD_RESULT);
    const size_t totals = plan.in_place[TD_RESULT] ? 0 : (size_t)(plan.results.size * problem->word_size);
    td_for_tiles(runtime, td_ceil_div(plan.cells, plan.cells_per_tile), 2 * plan.rectangle_bytes + totals,
                 run_tile, &plan);
    td_parts_finish(runtime, problem, &plan.result, plan.parts);
}
