/* A cell is a block of the result. For each KC of the depth, the right operand is packed into panels that
 * stay in the second-level cache, and the left one sweeps across them MC rows at a time. An operand whose
 * layout already suits the microkernel is used where it lies. */
#include "kernels/products/gemm.h"

/* Of the tables for an operand's two sides, only those that are needed are filled in. */
typedef struct {
    const td_gemm *plan;
    char *data[TD_OPERANDS];
    const td_finish *finish;
    int64_t pass;
    int64_t a_rows[TD_MC], c_rows[TD_MC]; /* in the scratch memory */
    td_offsets items[TD_OPERANDS], down[TD_OPERANDS], across[TD_OPERANDS];
} gemm_job;

/* The place and the size of the block that is being multiplied. */
typedef struct {
    int64_t origin[TD_OPERANDS];
    int64_t column, p; /* the first column and the first position in the depth, for td_pack's panels */
    int items, rows, columns, depth;
    bool accumulate, is_last;
} gemm_block;

/* The start of the scratch memory, if the right operand is packed there. It serves later tiles too. */
typedef struct {
    const void *source; /* which block of the operand it holds */
    int depth, columns;
    _Alignas(TD_FRESH_BYTES) char words[];
} packed_b;

static const td_product_operand *operand_of(const td_gemm *plan, int operand) {
    return operand == TD_RESULT ? &plan->split_k.target : &plan->problem->operands[operand];
}

static char *element_at(const gemm_job *job, const gemm_block *at, int operand, int64_t offset) {
    return job->data[operand] + (at->origin[operand] + offset) * operand_of(job->plan, operand)->element_size;
}

static void find_b(const gemm_job *job, const gemm_block *at, packed_b *kept, td_gemm_args *args) {
    const td_problem *problem = job->plan->problem;
    const int64_t nr = problem->arithmetic->nr, k = problem->depth.count;
    const char *source = element_at(job, at, TD_RIGHT, 0);
    if (problem->is_packed) {
        args->b = element_at(job, at, TD_RIGHT, at->column * k + at->p * nr);
        args->b_step = nr, args->b_panel = nr * k;
        if (job->plan->in_passes) return; /* the next tile most likely has these same panels */
        const int64_t next = at->is_last ? at->columns * k - at->p * nr : at->depth * nr;
        args->ahead = (uintptr_t)args->b + (uintptr_t)(next * problem->word_size);
        args->ahead_per_row = nr * problem->word_size * at->depth / at->rows;
    } else if (job->plan->in_place[TD_RIGHT]) {
        args->b = source;
        args->b_step = td_group_step(&problem->depth, TD_RIGHT), args->b_panel = nr;
    } else {
        args->b = kept->words;
        args->b_step = nr;
        args->b_panel = nr * (at->depth + 1); /* the spare row spreads them over the cache */
        if (kept->source == source && kept->depth == at->depth && kept->columns == at->columns) return;
        const td_pattern down = td_pattern_of(&job->down[TD_RIGHT], at->depth);
        const td_pattern across = td_pattern_of(&job->across[TD_RIGHT], at->columns);
        problem->operands[TD_RIGHT].kernels->pack(kept->words, args->b_step, args->b_panel, source, &down,
                                                  &across);
        kept->source = source, kept->depth = at->depth, kept->columns = at->columns;
    }
}

static void pack_a(const gemm_job *job, const gemm_block *at, int row, int rows, void *words) {
    const td_gemm *plan = job->plan;
    const td_pack_kernels *kernels = operand_of(plan, TD_LEFT)->kernels;
    if (plan->dense_left) {
        kernels->pack_dense(words, element_at(job, at, TD_LEFT, row * at->depth), rows * at->depth);
        return;
    }
    const td_pattern down = td_pattern_part(td_pattern_of(&job->down[TD_LEFT], at->rows), row, rows);
    const td_pattern across = td_pattern_of(&job->across[TD_LEFT], at->depth);
    kernels->pack(words, plan->a_stride, plan->problem->arithmetic->nr, element_at(job, at, TD_LEFT, 0),
                  &down, &across);
}

static void unpack_c(const gemm_job *job, const gemm_block *at, int row, int rows, const void *words) {
    const td_gemm *plan = job->plan;
    const td_pack_kernels *kernels = operand_of(plan, TD_RESULT)->kernels;
    if (plan->dense_result) {
        kernels->unpack_dense(words, element_at(job, at, TD_RESULT, row * at->columns), rows * at->columns);
        return;
    }
    const td_pattern down = td_pattern_part(td_pattern_of(&job->down[TD_RESULT], at->rows), row, rows);
    const td_pattern across = td_pattern_of(&job->across[TD_RESULT], at->columns);
    kernels->unpack(words, plan->c_stride, element_at(job, at, TD_RESULT, 0), &down, &across,
                    plan->non_temporal);
}

/* Takes a packed column out of its panel. Its words are floats or doubles. */
static void gather_column(const td_problem *problem, td_gemm_args *args, void *column) {
    if (problem->word_size == sizeof(float))
        for (int p = 0; p < args->depth; p++)
            ((float *)column)[p] = ((const float *)args->b)[p * args->b_step];
    else
        for (int p = 0; p < args->depth; p++)
            ((double *)column)[p] = ((const double *)args->b)[p * args->b_step];
    args->b = column;
}

/* Dot products go in fours, and any that were left over would be summed in another order. So the last row is
 * repeated. */
static void multiply_by_column(const td_problem *problem, const td_gemm_args *args) {
    const int count = (args->rows + 3) & -4;
    int64_t rows[TD_MC];
    union {
        float narrow[TD_MC];
        double wide[TD_MC];
    } sums;
    for (int i = 0; i < count; i++) rows[i] = args->a_rows[td_min(i, args->rows - 1)];
    problem->arithmetic->dots_along(
        &(td_dot_args){args->b, args->a, &sums, td_no_offsets, rows, count, args->depth});
    for (int i = 0; i < args->rows; i++) {
        float *narrow = (float *)args->c + args->c_rows[i];
        double *wide = (double *)args->c + args->c_rows[i];
        if (problem->word_size == sizeof(float))
            *narrow = args->accumulate ? *narrow + sums.narrow[i] : sums.narrow[i];
        else
            *wide = args->accumulate ? *wide + sums.wide[i] : sums.wide[i];
    }
}

static void finish_rows(const gemm_job *job, const gemm_block *at, int row, int rows) {
    int64_t starts[TD_MC];
    for (int i = 0; i < rows; i++)
        starts[i] = at->origin[TD_RESULT] - at->column + job->down[TD_RESULT].at[row + i];
    td_finish_block(job->finish, &(td_result_block){starts, rows, at->column, at->columns});
}

static void multiply_block(const gemm_job *job, const gemm_block *at, char *scratch) {
    const td_gemm *plan = job->plan;
    const td_problem *problem = plan->problem;
    td_gemm_args args;
    args.items = at->items, args.columns = at->columns, args.depth = at->depth,
    args.accumulate = at->accumulate;
    for (int i = 0; i < TD_OPERANDS; i++) args.item_strides[i] = td_group_step(&problem->batch, i);
    args.ahead = 0, args.ahead_per_row = 0;
    find_b(job, at, (packed_b *)scratch, &args);
    if (plan->as_dots) gather_column(problem, &args, scratch);

    for (int row = 0; row < at->rows; row += TD_MC) {
        args.rows = (int)td_min(TD_MC, at->rows - row);
        if (plan->in_place[TD_LEFT]) {
            args.a = element_at(job, at, TD_LEFT, 0), args.a_rows = job->down[TD_LEFT].at + row;
            args.a_step = td_group_step(&problem->depth, TD_LEFT);
        } else {
            pack_a(job, at, row, args.rows, scratch + plan->a_at);
            args.a = scratch + plan->a_at, args.a_rows = job->a_rows, args.a_step = 1;
        }
        if (plan->in_place[TD_RESULT]) {
            args.c = element_at(job, at, TD_RESULT, 0), args.c_rows = job->down[TD_RESULT].at + row;
        } else { /* sums that are finished at once can share the same MC rows */
            const int64_t first = plan->depth.blocks > 1 ? row * plan->c_stride : 0;
            args.c = scratch + plan->c_at + first * problem->word_size, args.c_rows = job->c_rows;
        }
        if (plan->as_dots)
            multiply_by_column(problem, &args);
        else
            problem->arithmetic->gemm(&args);
        args.ahead += (uintptr_t)(args.rows * args.ahead_per_row);
        if (!plan->in_place[TD_RESULT] && at->is_last) unpack_c(job, at, row, args.rows, args.c);
        if (job->finish && at->is_last) finish_rows(job, at, row, args.rows);
    }
}

static void run_cell(const gemm_job *job, int64_t cell, char *scratch) {
    const td_gemm *plan = job->plan;
    const bool is_packed = plan->problem->is_packed;
    gemm_block whole = {0};
    whole.rows = td_cut_locate(&plan->rows, cell % plan->rows.blocks, whole.origin);
    cell /= plan->rows.blocks;
    whole.columns = td_cut_locate(&plan->columns, cell % plan->columns.blocks, whole.origin);
    whole.column = cell % plan->columns.blocks * plan->columns.size;
    if (is_packed) whole.origin[TD_RIGHT] = 0;
    cell /= plan->columns.blocks;
    const int items = td_cut_locate(&plan->batch, cell % plan->batch.blocks, whole.origin);
    const int64_t split = cell / plan->batch.blocks;
    whole.origin[TD_RESULT] += split * (int64_t)plan->split_k.target.count;
    const int64_t first = td_split_start(&plan->split_k, plan->depth.blocks, split);
    const int64_t end = td_split_start(&plan->split_k, plan->depth.blocks, split + 1);

    for (int item = 0; item < items; item += whole.items) {
        whole.items = plan->items_at_once ? (int)td_min(TD_FEW_ITEMS, items - item) : 1;
        for (int64_t block = first + job->pass; block < (plan->in_passes ? job->pass + 1 : end); block++) {
            gemm_block at = whole;
            at.depth = td_cut_locate(&plan->depth, block, at.origin);
            if (is_packed) at.origin[TD_RIGHT] = whole.origin[TD_RIGHT];
            for (int i = 0; item > 0 && i < TD_OPERANDS; i++) at.origin[i] += job->items[i].at[item];
            at.p = block * plan->depth.size;
            at.accumulate = block > first, at.is_last = block == end - 1;
            multiply_block(job, &at, scratch);
        }
    }
}

static void run_tile(const void *context, int64_t tile, void *scratch) {
    const gemm_job *job = context;
    const td_cell_tiling *tiling = &job->plan->tiling;
    for (int64_t cell = td_first_cell(tiling, tile); cell < td_first_cell(tiling, tile + 1); cell++)
        run_cell(job, cell, scratch);
}

static void tabulate(gemm_job *job, const td_gemm *plan) {
    for (int i = 0; i < TD_OPERANDS; i++) {
        if (plan->batch.size > 1) td_cut_tabulate(&plan->batch, i, &job->items[i]);
        if (i != TD_RIGHT || !plan->in_place[i])
            td_cut_tabulate(i == TD_RIGHT ? &plan->depth : &plan->rows, i, &job->down[i]);
        if (!plan->in_place[i])
            td_cut_tabulate(i == TD_LEFT ? &plan->depth : &plan->columns, i, &job->across[i]);
    }
    for (int i = 0; i < td_min(TD_MC, plan->rows.size); i++)
        job->a_rows[i] = i * plan->a_stride, job->c_rows[i] = i * plan->c_stride;
}

void td_gemm_run(td_runtime *runtime, const td_gemm *plan, char *const data[TD_OPERANDS],
                 const td_finish *finish) {
    gemm_job job;
    job.plan = plan, job.finish = finish;
    job.data[TD_LEFT] = data[TD_LEFT], job.data[TD_RIGHT] = data[TD_RIGHT];
    job.data[TD_RESULT] = td_split_k_begin(runtime, &plan->split_k, data[TD_RESULT]);
    tabulate(&job, plan);
    for (job.pass = 0; job.pass < (plan->in_passes ? plan->depth.blocks : 1); job.pass++)
        td_for_tiles(runtime, plan->tiling.tiles, plan->scratch_bytes, run_tile, &job);
    td_split_k_end(runtime, &plan->split_k, plan->problem, job.data[TD_RESULT], data[TD_RESULT]);
}
