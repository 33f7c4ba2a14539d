/* Large float and complex matrices that OpenBLAS can take as they lie, in tiles of the result. */
#include <cblas.h>
#include <limits.h>
#include <string.h>

#include "kernels/isa.h"
#include "kernels/products/problem.h"

enum { LEAST_SIDE = 48, TILE_SIDE = 512, GRANULE = 16, MANY_TILES = 32, WIDE_BYTES = 3 << 10 };

typedef struct {
    enum CBLAS_TRANSPOSE transpose;
    int leading;
} blas_layout;

typedef struct {
    const td_problem *problem;
    blas_layout layouts[TD_OPERANDS];
    td_cut batch, rows, columns;
} blas_plan;

static bool find_layout(const td_group *down, const td_group *across, int operand, blas_layout *found) {
    const bool transposed = td_group_step(across, operand) != 1;
    const td_group *inner = transposed ? down : across, *outer = transposed ? across : down;
    const int64_t leading = td_group_step(outer, operand);
    *found = (blas_layout){transposed ? CblasTrans : CblasNoTrans, (int)td_min(leading, INT_MAX)};
    return td_group_step(inner, operand) == 1 && leading >= inner->count && leading <= INT_MAX;
}

static void run_tile(const void *context, int64_t tile, __attribute__((unused)) void *scratch) {
    const blas_plan *plan = context;
    const td_product_operand *operands = plan->problem->operands;
    int64_t origin[TD_OPERANDS] = {0};
    const int m = td_cut_locate(&plan->rows, tile % plan->rows.blocks, origin);
    tile /= plan->rows.blocks;
    const int n = td_cut_locate(&plan->columns, tile % plan->columns.blocks, origin);
    td_cut_locate(&plan->batch, tile / plan->columns.blocks, origin);
    const int k = (int)plan->problem->depth.count;
    const void *a = td_operand_at(&operands[TD_LEFT], origin[TD_LEFT]);
    const void *b = td_operand_at(&operands[TD_RIGHT], origin[TD_RIGHT]);
    void *c = td_operand_at(&operands[TD_RESULT], origin[TD_RESULT]);
    const enum CBLAS_TRANSPOSE ta = plan->layouts[TD_LEFT].transpose, tb = plan->layouts[TD_RIGHT].transpose;
    const int lda = plan->layouts[TD_LEFT].leading, ldb = plan->layouts[TD_RIGHT].leading;
    const int ldc = plan->layouts[TD_RESULT].leading;

    td_blas_enter();
    switch (operands[TD_RESULT].dtype) {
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

static bool blas_is_tuned_for(const char *core) { return strcmp(openblas_get_corename(), core) == 0; }

/* Our microkernels hold their own against OpenBLAS's, but not against wider vectors or tuned NEON code, nor
 * where they would gather a transposed left operand for each of many blocks of columns. */
static bool blas_is_faster(const blas_plan *plan) {
    if (td_isa_active != TD_ISA_AVX2) return td_isa_active == TD_ISA_BASELINE;
    if (blas_is_tuned_for("SkylakeX") || blas_is_tuned_for("Cooperlake") ||
        blas_is_tuned_for("SapphireRapids"))
        return true;
    const td_problem *problem = plan->problem;
    return plan->layouts[TD_LEFT].transpose == CblasTrans && problem->rows.count >= TILE_SIDE &&
           problem->depth.count >= TILE_SIDE / 2 &&
           problem->columns.count >= WIDE_BYTES / problem->word_size &&
           (blas_is_tuned_for("Zen") || blas_is_tuned_for("Haswell"));
}

static int64_t count_tiles(const blas_plan *plan) {
    return plan->batch.blocks * plan->rows.blocks * plan->columns.blocks;
}

/* Each tile packs its operands anew, so they are only made smaller where there would be too few, or an odd
 * handful. */
static void cut_tiles(blas_plan *plan) {
    const td_group *rows = &plan->problem->rows;
    td_cut_choose(&plan->batch, &plan->problem->batch, 1, 1);
    int64_t tiles = 0;
    for (int side = TILE_SIDE; side >= TILE_SIDE / 4 && tiles < 4; side /= 2) {
        td_cut_choose(&plan->rows, rows, side, GRANULE);
        td_cut_choose(&plan->columns, &plan->problem->columns, side, GRANULE);
        tiles = count_tiles(plan);
    }
    if (plan->rows.blocks > 1 && tiles < MANY_TILES && tiles % 2) {
        const int64_t granules = td_ceil_div(rows->count, GRANULE * (plan->rows.blocks + 1));
        td_cut_choose(&plan->rows, rows, granules * GRANULE, GRANULE);
    }
}

bool td_blas_run(td_runtime *runtime, const td_problem *problem) {
    const td_group *rows = &problem->rows, *columns = &problem->columns, *depth = &problem->depth;
    if (rows->count < LEAST_SIDE || columns->count < LEAST_SIDE || depth->count < LEAST_SIDE) return false;
    if (rows->rank > 1 || columns->rank > 1 || depth->rank > 1 || problem->semiring != TD_PLUS_TIMES)
        return false;
    /* A deep product has too few tiles, and too long ones, unless its depth is shared out. */
    if (depth->count > td_min(32 * TILE_SIDE, 16 * td_max(rows->count, columns->count))) return false;
    for (int i = 0; i < TD_OPERANDS; i++)
        if (!td_dtype_in(problem->operands[i].dtype, TD_SET_BLAS)) return false;

    blas_plan plan;
    plan.problem = problem;
    if (!find_layout(rows, depth, TD_LEFT, &plan.layouts[TD_LEFT]) ||
        !find_layout(depth, columns, TD_RIGHT, &plan.layouts[TD_RIGHT]) ||
        !find_layout(rows, columns, TD_RESULT, &plan.layouts[TD_RESULT]) ||
        plan.layouts[TD_RESULT].transpose != CblasNoTrans || !blas_is_faster(&plan))
        return false;

    cut_tiles(&plan);
    td_for_tiles(runtime, count_tiles(&plan), 0, run_tile, &plan);
    return true;
}
