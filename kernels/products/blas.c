#include "kernels/products/blas.h"

#include <cblas.h>
#include <limits.h>

enum { LEAST_SIDE = 48, TILE_SIDE = 512, GRANULE = 16, MANY_TILES = 32 };

static bool find_layout(const td_group *down, const td_group *across, int operand, td_blas_layout *found) {
    const bool transposed = td_group_step(across, operand) != 1;
    const td_group *inner = transposed ? down : across, *outer = transposed ? across : down;
    const int64_t leading = td_group_step(outer, operand);
    *found = (td_blas_layout){transposed, (int)td_min(leading, INT_MAX)};
    return td_group_step(inner, operand) == 1 && leading >= inner->count && leading <= INT_MAX;
}

static bool find_layouts(const td_problem *problem, td_blas_layout layouts[TD_OPERANDS]) {
    const td_group *rows = &problem->rows, *columns = &problem->columns, *depth = &problem->depth;
    return find_layout(rows, depth, TD_LEFT, &layouts[TD_LEFT]) &&
           find_layout(depth, columns, TD_RIGHT, &layouts[TD_RIGHT]) &&
           find_layout(rows, columns, TD_RESULT, &layouts[TD_RESULT]) && !layouts[TD_RESULT].is_transposed;
}

/* From AVX2 up our microkernels hold their own against OpenBLAS's, but not against its tuned NEON code. */
bool td_blas_suits(const td_problem *problem) {
    const td_group *rows = &problem->rows, *columns = &problem->columns, *depth = &problem->depth;
    if (problem->isa != TD_ISA_BASELINE || problem->semiring != TD_PLUS_TIMES) return false;
    if (rows->count < LEAST_SIDE || columns->count < LEAST_SIDE || depth->count < LEAST_SIDE) return false;
    if (rows->rank > 1 || columns->rank > 1 || depth->rank > 1) return false;
    /* Without split-K, a large K would make too few tiles, and too long ones. */
    if (depth->count > 32 * TILE_SIDE || depth->count / 16 > td_max(rows->count, columns->count))
        return false;
    for (int i = 0; i < TD_OPERANDS; i++)
        if (!td_dtype_in(problem->operands[i].dtype, TD_SET_BLAS)) return false;
    td_blas_layout layouts[TD_OPERANDS];
    return find_layouts(problem, layouts);
}

static int64_t count_tiles(const td_blas_gemm *plan) {
    return plan->batch.blocks * plan->rows.blocks * plan->columns.blocks;
}

/* Each tile packs its operands anew, so they are only made smaller where there would be too few, or an odd
 * handful. */
void td_blas_plan(td_blas_gemm *plan, const td_problem *problem) {
    const td_group *rows = &problem->rows;
    plan->problem = problem;
    find_layouts(problem, plan->layouts);
    td_cut_choose(&plan->batch, &problem->batch, 1, 1);
    int64_t tiles = 0;
    for (int side = TILE_SIDE; side >= TILE_SIDE / 4 && tiles < 4; side /= 2) {
        td_cut_choose(&plan->rows, rows, side, GRANULE);
        td_cut_choose(&plan->columns, &problem->columns, side, GRANULE);
        tiles = count_tiles(plan);
    }
    if (plan->rows.blocks > 1 && tiles < MANY_TILES && tiles % 2) {
        const int64_t granules = td_ceil_div(rows->count, GRANULE * (plan->rows.blocks + 1));
        td_cut_choose(&plan->rows, rows, granules * GRANULE, GRANULE);
    }
}

typedef struct {
    const td_blas_gemm *plan;
    char *const *data;
} blas_job;

static void run_tile(const void *context, int64_t tile, __attribute__((unused)) void *scratch) {
    const blas_job *job = context;
    const td_blas_gemm *plan = job->plan;
    int64_t origin[TD_OPERANDS] = {0};
    const int m = td_cut_locate(&plan->rows, tile % plan->rows.blocks, origin);
    tile /= plan->rows.blocks;
    const int n = td_cut_locate(&plan->columns, tile % plan->columns.blocks, origin);
    td_cut_locate(&plan->batch, tile / plan->columns.blocks, origin);
    const int k = (int)plan->problem->depth.count;
    const void *a = job->data[TD_LEFT] + origin[TD_LEFT] * plan->problem->word_size;
    const void *b = job->data[TD_RIGHT] + origin[TD_RIGHT] * plan->problem->word_size;
    void *c = job->data[TD_RESULT] + origin[TD_RESULT] * plan->problem->word_size;
    const enum CBLAS_TRANSPOSE ta = plan->layouts[TD_LEFT].is_transposed ? CblasTrans : CblasNoTrans,
                               tb = plan->layouts[TD_RIGHT].is_transposed ? CblasTrans : CblasNoTrans;
    const int lda = plan->layouts[TD_LEFT].leading, ldb = plan->layouts[TD_RIGHT].leading;
    const int ldc = plan->layouts[TD_RESULT].leading;

    td_blas_enter();
    switch (plan->problem->operands[TD_RESULT].dtype) {
    case TD_FLOAT32: cblas_sgemm(CblasRowMajor, ta, tb, m, n, k, 1, a, lda, b, ldb, 0, c, ldc); break;
    case TD_FLOAT64: cblas_dgemm(CblasRowMajor, ta, tb, m, n, k, 1, a, lda, b, ldb, 0, c, ldc); break;
    case TD_COMPLEX64:
        cblas_cgemm(CblasRowMajor, ta, tb, m, n, k, (float[]){1, 0}, a, lda, b, ldb, (float[]){0, 0}, c, ldc);
        break;
    default:
        cblas_zgemm(CblasRowMajor, ta, tb, m, n, k, (double[]){1, 0}, a, lda, b, ldb, (double[]){0, 0}, c,
                    ldc);
    }
    td_blas_leave();
}

void td_blas_run(td_runtime *runtime, const td_blas_gemm *plan, char *const data[TD_OPERANDS]) {
    td_for_tiles(runtime, count_tiles(plan), 0, run_tile, &(blas_job){plan, data});
}
