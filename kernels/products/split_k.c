#include "kernels/products/split_k.h"

#include <math.h>

#include "kernels/products/costs.h"

enum { CHUNK = 512 }; /* words of each copy that are added at once */

/* Enough for the workers of a large machine to share, and to notice a cancellation in a long product. */
static double tiles_wanted(double cycles) {
    enum { SOME = 16, LONG_TILE_CYCLES = 8000000 };
    const double tiles = cycles / TD_TILE_CYCLES;
    if (tiles < 2 && cycles >= TD_SHARED_CYCLES) return 2;
    return tiles <= SOME ? tiles : SOME + cycles / LONG_TILE_CYCLES;
}

td_split_k td_sum_in_copies(const td_problem *problem, int64_t splits) {
    const td_product_operand *result = &problem->operands[TD_RESULT];
    const td_dtype words = td_accumulator_dtype(result->dtype);
    return (td_split_k){
        splits,
        true,
        {td_pack_kernels_at(problem->isa, words), problem->word_size, result->count, words, true}};
}

td_split_k td_plan_split_k(const td_problem *problem, double cycles, int64_t cells, int64_t depth_blocks) {
    enum {
        READS_PER_COPY = 32,
        MOST_SPLITS = 1 << 30
    }; /* the first keeps the copies small beside the operands */
    const td_product_operand *operands = problem->operands, *result = &operands[TD_RESULT];
    const double affordable =
        (operands[TD_LEFT].count + operands[TD_RIGHT].count) / READS_PER_COPY / result->count;
    const double splits = fmin(fmin(tiles_wanted(cycles) / (double)cells, affordable), MOST_SPLITS);
    if (splits < 2 || depth_blocks == 1) return (td_split_k){1, false, *result};
    return td_sum_in_copies(problem, td_min((int64_t)splits & ~1, depth_blocks));
}

char *td_split_k_begin(td_runtime *runtime, const td_split_k *plan, char *result) {
    enum { LAST_VECTOR_BYTES = 64 }; /* which the macrokernel may read to its end */
    if (!plan->has_copies) return result;
    const int64_t words = plan->splits * (int64_t)plan->target.count;
    return td_borrow(runtime, (size_t)(words * plan->target.element_size) + LAST_VECTOR_BYTES);
}

typedef struct {
    const td_problem *problem;
    const char *copies;
    char *result;
    int64_t splits, count;
    td_cell_tiling tiling;
} split_k_job;

/* Multiplies the copies by a row of ones. Complex numbers go part by part, because multiplying by 1 + 0i
 * would turn an infinity into NaN. */
static void add_copies(const void *context, int64_t tile, void *scratch) {
    const split_k_job *job = context;
    const td_problem *problem = job->problem;
    const td_product_operand *result = &problem->operands[TD_RESULT];
    const int parts = td_dtype_in(result->dtype, TD_SET_COMPLEX) ? 2 : 1;
    const td_arithmetic *arithmetic =
        td_arithmetic_at(td_min(problem->isa, TD_ISA_AVX2), problem->semiring, td_dtype_part(result->dtype));
    const int64_t first_row = 0;
    for (int64_t cell = td_first_cell(&job->tiling, tile); cell < td_first_cell(&job->tiling, tile + 1);
         cell++) {
        const int count = (int)td_min(CHUNK, job->count - cell * CHUNK);
        char *to = job->result + cell * CHUNK * result->element_size;
        arithmetic->gemm(&(td_gemm_args){arithmetic->one, job->copies + cell * CHUNK * problem->word_size,
                                         result->is_words ? to : scratch, &first_row, &first_row,
                                         .b_step = job->count * parts, .b_panel = arithmetic->nr, .items = 1,
                                         .rows = 1, .columns = count * parts, .depth = (int)job->splits});
        if (!result->is_words) result->kernels->unpack_dense(scratch, to, count);
    }
}

void td_split_k_end(td_runtime *runtime, const td_split_k *plan, const td_problem *problem, char *target,
                    char *result) {
    if (!plan->has_copies) return;
    const int64_t count = (int64_t)plan->target.count;
    const double bytes = (double)(plan->splits * count * problem->word_size);
    const split_k_job job = {problem, target,
                             result,  plan->splits,
                             count,   td_tile_cells(bytes / 16, bytes, td_ceil_div(count, CHUNK))};
    const bool converts = !problem->operands[TD_RESULT].is_words;
    td_for_tiles(runtime, job.tiling.tiles, converts ? CHUNK * (size_t)problem->word_size : 0, add_copies,
                 &job);
    td_give_back(runtime, target);
}
