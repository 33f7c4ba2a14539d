/* A contraction with its axes sorted into roles, and the methods that can carry it out. */
#pragma once

#include "kernels/isa.h"
#include "kernels/products/arithmetic.h"
#include "kernels/products/groups.h"

typedef struct {
    char *data;
    const td_storage *storage;
    int64_t element_size;
    double count;
    td_dtype dtype;
    bool is_words; /* the arithmetic can work on it where it lies */
} td_product_operand;

static inline char *td_operand_at(const td_product_operand *operand, int64_t offset) {
    return operand->data + offset * operand->element_size;
}

/* The result is a batch of matrices. The left operand has rows and depth, the right one depth and columns. */
typedef struct {
    td_semiring semiring;
    td_isa isa; /* of the arithmetic and the storage */
    const td_arithmetic *arithmetic;
    int64_t word_size;
    td_product_operand operands[TD_OPERANDS];
    bool is_packed; /* the right operand is td_pack's panels, and its strides along `batch` count words there
                     */
    td_group batch, rows, columns, depth;
} td_problem;

const td_arithmetic *td_arithmetic_at(td_isa isa, td_semiring semiring, td_dtype dtype);
const td_storage *td_storage_at(td_isa isa, td_dtype dtype);

/* The active level, unless so few columns would leave its vectors mostly empty. */
td_isa td_level_for_columns(td_dtype dtype, int64_t columns);

/* The operand with more elements, of two; the first if they are alike. */
static inline int td_larger_operand(const td_problem *problem, int first, int second) {
    return problem->operands[first].count >= problem->operands[second].count ? first : second;
}

/* Costs are rough cycles on one core. They pick the method and the size of the tiles. */
enum { TD_TILE_CYCLES = 75000, TD_SHARED_CYCLES = 50000 /* the least that is worth a second worker */ };

/* The most terms for one call of sum_along. Each lane then adds about as many as in a product of matrices. */
enum { TD_LONGEST_DOT = 16 * TD_MAX_BLOCK };

/* Per element of a block, given how many are consecutive in the tensor along each of the block's sides. */
double td_gather_cycles(const td_problem *problem, int64_t run_across, int64_t run_down);

/* For one matrix of the batch. */
double td_microkernel_cycles(const td_problem *problem, const td_group *rows, const td_group *columns);

/* Few results with long sums are shared out by depth: each part sums into a copy of the result, in words.
 * td_parts_wanted says how many would pay, where there are `cells` pieces of work without them. */
int64_t td_parts_wanted(const td_problem *problem, double cycles, int64_t cells, int64_t depth_blocks);
td_product_operand td_parts_begin(td_runtime *runtime, const td_problem *problem, int64_t parts);
void td_parts_finish(td_runtime *runtime, const td_problem *problem, const td_product_operand *copies,
                     int64_t parts);

/* The first block of the depth that belongs to a part. */
static inline int64_t td_part_start(int64_t blocks, int64_t parts, int64_t part) {
    return parts == 1 ? part * blocks : blocks / parts * part + td_min(part, blocks % parts);
}

/* Of the operands and the result. */
double td_problem_bytes(const td_problem *problem);

/* How many cells make a tile. Little work on many bytes is still halved, for two cores have more cache. */
int64_t td_cells_per_tile(double cycles, double bytes, int64_t cells);

/* If blocks made of groups[0] and groups[1] would lie scattered in an operand, replaces it by a copy laid out
 * in the order of the groups, the last of which may be NULL. td_unstage delivers the result and ends the
 * loans. */
typedef struct {
    td_view original, copy;
} td_staged;
void td_restage(td_runtime *runtime, td_problem *problem, int operand, td_group *const groups[3],
                td_staged *staged);
void td_unstage(td_runtime *runtime, const td_staged staged[TD_OPERANDS]);

/* The left operand is gathered anew for each block of columns. If this holds, it is restaged once instead. */
bool td_is_gathered_often(const td_problem *problem, int left, const td_group *columns);

/* Whether the result is so large, and so quickly made, that it is better written past the caches. */
bool td_result_streams(const td_problem *problem, const td_group *consecutive);

/* Panels and the microkernel, with vectors along the columns (blocked.c). If `exchanged`, the cost is that of
 * the problem whose operands have changed sides. */
double td_blocked_cycles(const td_problem *problem, bool exchanged);
void td_blocked_run(td_runtime *runtime, const td_problem *problem, double cycles);

/* One sum per result, for problems with little reuse, with vectors along the depth or across `results`, which
 * holds all the axes that are not summed (streamed.c). */
double td_streamed_cycles(const td_problem *problem, const td_group *results, bool along);
void td_streamed_run(td_runtime *runtime, const td_problem *problem, const td_group *results, bool along,
                     double cycles);

/* For long dot products of words that lie consecutively. False, with nothing done, unless they are the rows
 * of one matrix by one vector (matvec.c). */
bool td_matvec_run(td_runtime *runtime, const td_problem *problem);

/* Dense batches of small matrices, many made into words at once (widened.c). Any other costs infinitely. */
double td_widened_cycles(const td_problem *problem);
void td_widened_run(td_runtime *runtime, const td_problem *problem, double cycles);

/* False, with nothing done, unless BLAS can take the matrices as they lie and is the faster way (blas.c). */
bool td_blas_run(td_runtime *runtime, const td_problem *problem);

/* A few rows that meet a large matrix which can be read as it lies (thin.c). */
bool td_is_thin(const td_problem *problem);
void td_thin_run(td_runtime *runtime, const td_problem *problem, double cycles);
