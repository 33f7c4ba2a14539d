/* A block of results and a block of the depth make a rectangle of each operand. The vectors run along its
 * lines, which are whichever side of it is consecutive in memory. */
#include "kernels/products/dots.h"

enum {
    RECTANGLE_BYTES = 16 << 10,
    MOST_LINES = 256, /* of a packed rectangle */
};

static bool suits(const td_problem *problem, const td_group *vectors, int operand) {
    return problem->operands[operand].is_words &&
           td_group_run(vectors, operand) >= td_min(vectors->count, 16 * problem->arithmetic->lanes);
}

static bool lacks(const td_group *group, int operand, int64_t positions) {
    return td_group_step(group, operand) == 0 && td_group_even(group, operand) >= positions;
}

double td_dots_cycles(const td_problem *problem, bool along) {
    const td_arithmetic *arithmetic = problem->arithmetic;
    const td_group *results = &problem->results, *depth = &problem->depth;
    const td_group *vectors = along ? depth : results, *lines = along ? results : depth;
    const double count = (double)results->count, products = count * (double)depth->count;
    const double steps = (double)td_ceil_div(vectors->count, arithmetic->lanes) * (double)lines->count;
    const bool shares_line = lacks(lines, TD_LEFT, 4) || lacks(lines, TD_RIGHT, 4);
    double cycles = along ? count * td_dot_cycles(arithmetic, depth->count, shares_line)
                          : steps * (arithmetic->cycles + 1) + (double)depth->count * 4;
    for (int operand = TD_LEFT; operand <= TD_RIGHT; operand++) {
        if (suits(problem, vectors, operand) || problem->operands[operand].count == 1) continue;
        const double share = lacks(lines, operand, TD_PREFETCH_STREAMS) ? 1.0 / TD_PREFETCH_STREAMS : 1;
        const int64_t run = td_group_step(vectors, operand) ? td_group_run(vectors, operand)
                                                            : td_max(arithmetic->lanes - 1, 1);
        cycles +=
            share * (2 * steps + products * td_pack_cycles(arithmetic, run, td_group_run(lines, operand)));
    }
    if (!suits(problem, results, TD_RESULT))
        cycles += count * td_pack_cycles(arithmetic, td_group_run(results, TD_RESULT), 1);
    return cycles;
}

/* With nothing to pack, a rectangle need not fit a cache, and its size is that of a tile. */
static int64_t lines_read_in_place(const td_dots *plan, const td_group *lines) {
    enum { LEAST_BYTES = 96 << 10, MOST_BYTES = 1 << 20, TILES = 16 };
    const td_problem *problem = plan->problem;
    const int64_t bytes =
        td_min(problem->depth.count, plan->blocks_at_once * plan->depth.size) * problem->word_size;
    return td_max(LEAST_BYTES / bytes, td_min(lines->count / TILES, MOST_BYTES / bytes));
}

/* Lines are as long as the operands that stay in place allow, but leave room for a transposing pack. */
static void cut_rectangles(td_dots *plan) {
    const td_problem *problem = plan->problem;
    const td_group *vectors = plan->along ? &problem->depth : &problem->results,
                   *lines = plan->along ? &problem->results : &problem->depth;
    td_cut *length = plan->along ? &plan->depth : &plan->results,
           *height = plan->along ? &plan->results : &plan->depth;
    const int lanes = problem->arithmetic->lanes;
    const bool reads_once = plan->along && suits(problem, vectors, TD_LEFT) &&
                            suits(problem, vectors, TD_RIGHT) && vectors->rank == 1;
    int64_t longest = TD_MAX_BLOCK;
    for (int operand = TD_LEFT; operand <= TD_RIGHT; operand++)
        if (suits(problem, vectors, operand)) longest = td_min(longest, td_group_run(vectors, operand));
    td_cut_choose(length, vectors, longest, 2 * lanes);
    plan->blocks_at_once = reads_once ? TD_LONGEST_DOT / TD_MAX_BLOCK : 1;
    const int64_t most = reads_once ? lines_read_in_place(plan, lines)
                                    : td_min(MOST_LINES, RECTANGLE_BYTES / problem->word_size / length->size);
    td_cut_choose(height, lines, td_max(td_max(TD_PREFETCH_STREAMS, lanes), most),
                  reads_once ? (int)td_max(4, lanes) : lanes);

    for (int operand = TD_LEFT; operand <= TD_RIGHT; operand++) {
        plan->in_place[operand] =
            problem->operands[operand].is_words && td_cut_is_consecutive(length, operand);
        plan->one_line[operand] = lacks(lines, operand, height->size);
    }
    plan->line_stride = (td_ceil_div(length->size, lanes) | 1) * lanes;
    const bool packs = !plan->in_place[TD_LEFT] || !plan->in_place[TD_RIGHT];
    plan->rectangle_bytes = packs ? (size_t)(height->size * plan->line_stride * problem->word_size) : 0;
}

void td_dots_plan(td_dots *plan, const td_problem *problem, bool along) {
    const double cycles = td_dots_cycles(problem, along);
    plan->problem = problem, plan->along = along;
    cut_rectangles(plan);
    plan->split_k = td_plan_split_k(problem, cycles, plan->results.blocks, plan->depth.blocks);
    plan->tiling =
        td_tile_cells(cycles, td_problem_bytes(problem), plan->results.blocks * plan->split_k.splits);
    plan->non_temporal = td_is_result_non_temporal(problem, &problem->results);
    plan->in_place[TD_RESULT] = !plan->non_temporal && plan->split_k.target.is_words &&
                                td_cut_is_consecutive(&plan->results, TD_RESULT);
    const size_t totals = plan->in_place[TD_RESULT] ? 0 : (size_t)(plan->results.size * problem->word_size);
    plan->scratch_bytes = 2 * plan->rectangle_bytes + totals;
}

typedef struct {
    const td_dots *plan;
    char *data[TD_OPERANDS];
    int64_t packed_lines[MOST_LINES];
    td_offsets results[TD_OPERANDS], depth[2];
} dots_job;

typedef struct {
    char *memory;
    const void *source; /* what it holds */
    int results, depth;
} rectangle;

/* Returns the operand's words, and sets the offsets of their lines. */
static const void *find_lines(const dots_job *job, int operand, int64_t origin, const td_dot_args *args,
                              rectangle *copy, const int64_t **offsets) {
    const td_dots *plan = job->plan;
    const td_product_operand *from = &plan->problem->operands[operand];
    const char *source = job->data[operand] + origin * from->element_size;
    if (plan->in_place[operand]) {
        *offsets = (plan->along ? job->results : job->depth)[operand].at;
        return source;
    }
    const td_pattern results = td_pattern_of(&job->results[operand], args->count);
    const td_pattern depth = td_pattern_of(&job->depth[operand], args->depth);
    td_pattern lines = plan->along ? results : depth;
    *offsets = plan->one_line[operand] ? td_no_offsets : job->packed_lines;
    if (copy->source != source || copy->results != args->count || copy->depth != args->depth) {
        if (plan->one_line[operand]) lines.count = 1;
        from->kernels->pack(copy->memory, plan->line_stride, plan->problem->arithmetic->nr, source, &lines,
                            plan->along ? &depth : &results);
        *copy = (rectangle){copy->memory, source, args->count, args->depth};
    }
    return copy->memory;
}

static void run_cell(const dots_job *job, int64_t cell, rectangle copies[2], void *totals) {
    const td_dots *plan = job->plan;
    const td_arithmetic *arithmetic = plan->problem->arithmetic;
    const td_product_operand *target = &plan->split_k.target;
    const int64_t split = cell / plan->results.blocks;
    int64_t origin[TD_OPERANDS] = {0, 0, split * (int64_t)target->count};
    td_dot_args args = {.count = td_cut_locate(&plan->results, cell % plan->results.blocks, origin)};
    char *result = job->data[TD_RESULT] + origin[TD_RESULT] * target->element_size;
    args.c = plan->in_place[TD_RESULT] ? result : totals;

    const int64_t end = td_split_start(&plan->split_k, plan->depth.blocks, split + 1);
    for (int64_t block = td_split_start(&plan->split_k, plan->depth.blocks, split), blocks; block < end;
         block += blocks) {
        int64_t at[TD_OPERANDS] = {origin[TD_LEFT], origin[TD_RIGHT], 0};
        args.depth = td_cut_locate(&plan->depth, block, at);
        blocks = td_min(plan->blocks_at_once, end - block);
        if (blocks > 1)
            args.depth =
                (int)td_min(blocks * plan->depth.size, plan->problem->depth.count - block * plan->depth.size);
        args.a = find_lines(job, TD_LEFT, at[TD_LEFT], &args, &copies[TD_LEFT], &args.a_rows);
        args.b = find_lines(job, TD_RIGHT, at[TD_RIGHT], &args, &copies[TD_RIGHT], &args.b_rows);
        (plan->along ? arithmetic->dots_along : arithmetic->dots_across)(&args);
        args.accumulate = true;
    }
    if (!plan->in_place[TD_RESULT]) {
        const td_pattern row = {td_no_offsets, 1, 1, 0},
                         columns = td_pattern_of(&job->results[TD_RESULT], args.count);
        target->kernels->unpack(totals, 0, result, &row, &columns, plan->non_temporal);
    }
}

static void run_tile(const void *context, int64_t tile, void *scratch) {
    const dots_job *job = context;
    const td_dots *plan = job->plan;
    char *memory = scratch;
    rectangle copies[2] = {{memory}, {memory + plan->rectangle_bytes}};
    for (int64_t cell = td_first_cell(&plan->tiling, tile); cell < td_first_cell(&plan->tiling, tile + 1);
         cell++)
        run_cell(job, cell, copies, memory + 2 * plan->rectangle_bytes);
}

void td_dots_run(td_runtime *runtime, const td_dots *plan, char *const data[TD_OPERANDS]) {
    dots_job job; /* large, and filled only as far as it is used */
    job.plan = plan;
    for (int i = TD_LEFT; i <= TD_RIGHT; i++) {
        job.data[i] = data[i];
        if (plan->along || !plan->in_place[i]) td_cut_tabulate(&plan->results, i, &job.results[i]);
        if (!plan->along || !plan->in_place[i]) td_cut_tabulate(&plan->depth, i, &job.depth[i]);
    }
    if (!plan->in_place[TD_RESULT]) td_cut_tabulate(&plan->results, TD_RESULT, &job.results[TD_RESULT]);
    const int packed_lines = plan->rectangle_bytes ? (plan->along ? plan->results : plan->depth).size : 0;
    for (int i = 0; i < packed_lines; i++) job.packed_lines[i] = i * plan->line_stride;

    job.data[TD_RESULT] = td_split_k_begin(runtime, &plan->split_k, data[TD_RESULT]);
    td_for_tiles(runtime, plan->tiling.tiles, plan->scratch_bytes, run_tile, &job);
    td_split_k_end(runtime, &plan->split_k, plan->problem, job.data[TD_RESULT], data[TD_RESULT]);
}
