/* Cholesky and LU, and what is solved with their triangles. Right-hand sides are solved in the output itself.
 */
#include "kernels/linalg/substitution.h"

static bool find_zero_pivot(td_matrix_task *task) {
    for (task->pivot = 0; task->pivot < task->k; task->pivot++)
        if (*entry(task, task->a, task->pivot, task->pivot) == 0) return true;
    task->pivot = 0;
    return false;
}

/* ---- Cholesky ---- */

static bool cholesky_panel(td_matrix_task *task, int first, int width) {
    elem *corner = entry(task, task->a, first, first);
    int info = LAPACK(potrf, 'L', width, corner, task->lda);

    /* OpenBLAS takes a NaN, which an overflow can leave behind, for a good pivot. */
    int good = 0, factored = info > 0 ? info - 1 : width;
    while (good < factored && creal(*entry(task, corner, good, good)) > 0) good++;
    if (good < width) {
        task->pivot = first + good;
        return false;
    }
    int below = task->n - first - width;
    if (below > 0)
        BLAS(trsm, CblasColMajor, CblasRight, CblasLower, CblasConjTrans, CblasNonUnit, below, width,
             SCALAR(1), corner, task->lda, corner + width, task->lda);
    return true;
}

static void cholesky_update(const td_matrix_task *task, int first, int width, int column, int count) {
    elem *panel = entry(task, task->a, column, first), *block = entry(task, task->a, column, column);
    int below = task->n - column - count, lda = task->lda;
    BLAS(REAL_OR_COMPLEX(syrk, herk), CblasColMajor, CblasLower, CblasNoTrans, count, width, -1, panel, lda,
         1, block, lda);
    if (below > 0)
        BLAS(gemm, CblasColMajor, CblasNoTrans, CblasConjTrans, below, count, width, SCALAR(-1),
             panel + count, lda, panel, lda, SCALAR(1), block + count, lda);
}

/* The upper factor is the transpose of the lower factor of the transpose. */
static td_linalg_fault cholesky(td_matrix_task *task) {
    int n = task->n;
    bool upper = task->options->upper;
    strided_matrix factor = upper ? by_rows(task->a, task->lda) : by_columns(task->a, task->lda);
    copy_matrix(task, factor, input(task, &task->job->a), n, n);
    if (!a_is_finite(task, 'L')) return TD_LINALG_A_NOT_FINITE;
    if (!td_factor_by_panels(task, &(td_panel_steps){cholesky_panel, cholesky_update}))
        return TD_LINALG_NOT_POSITIVE;
    copy_matrix(task, by_rows(output(task, 0), n), factor, n, n);
    (upper ? clear_below_diagonal : clear_above_diagonal)(output(task, 0), n, n);
    return TD_LINALG_DONE;
}

/* ---- LU; iwork holds the row swaps, counted from 1 ---- */

static bool lu_panel(td_matrix_task *task, int first, int width) {
    int *swaps = task->iwork + first;
    LAPACK(getrf, task->m - first, width, entry(task, task->a, first, first), task->lda, swaps);

    /* Among NaNs a search for the largest has no answer, and its result is about to be used as an index. */
    for (int i = 0; i < width; i++) swaps[i] = (int)td_max(td_min(first + swaps[i], task->m), first + i + 1);
    return true;
}

static void swap_rows(const td_matrix_task *task, int column, int count, int first, int end) {
    if (first < end)
        LAPACK(laswp, count, entry(task, task->a, 0, column), task->lda, first + 1, end, task->iwork, 1);
}

static void lu_update(const td_matrix_task *task, int first, int width, int column, int count) {
    elem *corner = entry(task, task->a, first, first), *block = entry(task, task->a, first, column);
    int below = task->m - first - width, lda = task->lda;
    swap_rows(task, column, count, first, first + width);
    BLAS(trsm, CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasUnit, width, count, SCALAR(1), corner,
         lda, block, lda);
    if (below > 0)
        BLAS(gemm, CblasColMajor, CblasNoTrans, CblasNoTrans, below, count, width, SCALAR(-1), corner + width,
             lda, block, lda, SCALAR(1), block + width, lda);
}

static const td_panel_steps lu_steps = {lu_panel, lu_update};

/* A panel of L has yet to follow the swaps of the panels after it. */
static void finish_swaps(const void *context, int first, int count) {
    const td_matrix_task *task = context;
    int panel = (int)task->job->sizes.panel;
    for (int column = first; column < first + count; column += panel)
        swap_rows(task, column, panel, column + panel, task->k);
}

static void factor_lu(td_matrix_task *task) {
    td_factor_by_panels(task, &lu_steps);
    td_for_ranges(task, task->k, (int)task->job->sizes.panel, 20.0 * task->k, finish_swaps, task);
}

/* The row of a that the swaps bring to this place. */
static int source_row(const td_matrix_task *task, int row) {
    for (int i = (int)td_min(row, task->k - 1); i >= 0; i--)
        row = row == i ? task->iwork[i] - 1 : row == task->iwork[i] - 1 ? i : row;
    return row;
}

static void permutation_rows(const void *context, int first, int count) {
    const td_matrix_task *task = context;
    elem *row = (elem *)output(task, 0) + (int64_t)first * task->m;
    for (int i = first; i < first + count; i++, row += task->m) {
        memset(row, 0, (size_t)task->m * sizeof(elem));
        row[source_row(task, i)] = 1;
    }
}

static void store_permutation(const td_matrix_task *task) {
    td_for_ranges(task, task->m, 16, 20.0 * task->m, permutation_rows, task);
}

static td_linalg_fault lu(td_matrix_task *task) {
    if (!load_a(task, 0)) return TD_LINALG_A_NOT_FINITE;
    factor_lu(task);
    store_permutation(task);
    elem *l = store(task, 1, task->a, task->m, task->k);
    clear_above_diagonal(l, task->m, task->k);
    for (int64_t i = 0; i < task->k; i++) l[i * task->k + i] = 1;
    clear_below_diagonal(store(task, 2, task->a, task->k, task->n), task->k, task->n);
    return TD_LINALG_DONE;
}

static bool has_nan(const td_matrix_task *task) {
    for (int j = 0; j < task->n; j++)
        for (int i = 0; i < task->m * PARTS; i++)
            if (isnan(((part *)entry(task, task->a, 0, j))[i])) return true;
    return false;
}

static td_linalg_fault determinant(td_matrix_task *task) {
    /* LAPACK skips the column of a zero pivot, which could hide a NaN. */
    scaled product = {NAN, NAN};
    if (load_a(task, 0) || !has_nan(task)) {
        td_factor_by_panels(task, &lu_steps);
        product = (scaled){1};
        for (int j = 0; j < task->n; j++) {
            elem pivot = *entry(task, task->a, j, j);
            if (task->iwork[j] != j + 1) pivot = -pivot;
            product = scaled_times(product, creal(pivot), cimag(pivot));
        }
    }
    store_determinant(task->job, task->index, product);
    return TD_LINALG_DONE;
}

/* ---- Solving ---- */

enum { LEAST_SIDES = 64 };

static int sides_of(const td_matrix_task *task) {
    return task->job->problem->b ? (int)task->job->sizes.b_columns : task->n;
}

/* For columns of the output that are zero above the row `top`. Row-major, the column-major factors read as
 * their transposes. */
static void solve_columns(const td_matrix_task *task, int first, int count, int top) {
    int n = task->n, sides = sides_of(task);
    elem *x = (elem *)output(task, 0) + first;
    if (sides == 1) {
        BLAS(trsv, CblasColMajor, CblasLower, CblasNoTrans, CblasUnit, n, task->a, task->lda, x, 1);
        BLAS(trsv, CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, n, task->a, task->lda, x, 1);
        return;
    }
    BLAS(trsm, CblasRowMajor, CblasLeft, CblasUpper, CblasTrans, CblasUnit, n - top, count, SCALAR(1),
         entry(task, task->a, top, top), task->lda, x + (int64_t)top * sides, sides);
    BLAS(trsm, CblasRowMajor, CblasLeft, CblasLower, CblasTrans, CblasNonUnit, n, count, SCALAR(1), task->a,
         task->lda, x, sides);
}

static void swap_and_solve_columns(const void *context, int first, int count) {
    const td_matrix_task *task = context;
    int64_t sides = sides_of(task);
    elem *x = (elem *)output(task, 0) + first;
    for (int i = 0; i < task->n; i++) {
        elem *here = x + i * sides, *there = x + (task->iwork[i] - 1) * sides;
        for (int j = 0; j < count; j++) {
            elem kept = here[j];
            here[j] = there[j];
            there[j] = kept;
        }
    }
    solve_columns(task, first, count, 0);
}

static void solve_identity_columns(const void *context, int first, int count) {
    const td_matrix_task *task = context;
    const int64_t n = task->n;
    elem *x = output(task, 0);
    for (int64_t i = 0; i < n; i++) memset(x + i * n + first, 0, (size_t)count * sizeof(elem));
    for (int64_t j = first; j < first + count; j++) x[j * n + j] = 1;
    solve_columns(task, first, count, first);
}

static void swap_columns_back(const void *context, int first, int count) {
    const td_matrix_task *task = context;
    elem *row = (elem *)output(task, 0) + (int64_t)first * task->n;
    for (int i = 0; i < count; i++, row += task->n)
        for (int j = task->n - 1; j >= 0; j--) {
            const elem kept = row[j];
            row[j] = row[task->iwork[j] - 1];
            row[task->iwork[j] - 1] = kept;
        }
}

/* With the swaps left for last, the identity's zeros spare two thirds of the work with L. */
static void invert(const td_matrix_task *task) {
    const int n = task->n;
    td_for_ranges(task, n, LEAST_SIDES, 2.0 * n * n, solve_identity_columns, task);
    td_for_ranges(task, n, 16, 20.0 * n, swap_columns_back, task);
}

static td_linalg_fault solve(td_matrix_task *task) {
    int n = task->n, sides = sides_of(task);
    if (!task->same_a && !load_a(task, 0)) return TD_LINALG_A_NOT_FINITE;
    bool inverting = !task->job->problem->b;
    if (!inverting) {
        copy_matrix(task, by_rows(output(task, 0), sides), input(task, &task->job->b), n, sides);
        if (!all_finite(output(task, 0), (int64_t)n * sides)) return TD_LINALG_B_NOT_FINITE;
    }
    if (!task->same_a) factor_lu(task);
    if (find_zero_pivot(task)) return TD_LINALG_SINGULAR;
    if (inverting)
        invert(task);
    else
        td_for_ranges(task, sides, LEAST_SIDES, 2.0 * n * n, swap_and_solve_columns, task);
    return TD_LINALG_DONE;
}

/* Columns of b when a is on the left, else rows. Here task->a is row-major. */
static void triangular_range(const void *context, int first, int count) {
    const td_matrix_task *task = context;
    const td_linalg_options *options = task->options;
    int n = task->n, columns = sides_of(task);
    bool left = options->left_side;
    elem *x = (elem *)output(task, 0) + (left ? first : (int64_t)first * columns);
    BLAS(trsm, CblasRowMajor, left ? CblasLeft : CblasRight, options->lower ? CblasLower : CblasUpper,
         options->transpose_a ? CblasTrans : CblasNoTrans, options->unit_diagonal ? CblasUnit : CblasNonUnit,
         left ? n : count, left ? count : n, SCALAR(1), task->a, task->lda, x, columns);
}

static td_linalg_fault triangular_solve(td_matrix_task *task) {
    if (suits_substitution(task)) return solve_by_substitution(task);
    const td_stack *b = &task->job->b;
    int n = task->n;
    if (!task->same_a) {
        copy_matrix(task, by_rows(task->a, task->lda), input(task, &task->job->a), n, n);
        if (!task->options->unit_diagonal && find_zero_pivot(task)) return TD_LINALG_SINGULAR;
        if (task->options->conjugate_a) conjugate_run(task->a, (int64_t)task->lda * n);
    }
    copy_matrix(task, by_rows(output(task, 0), b->columns), input(task, b), b->rows, b->columns);
    td_for_ranges(task, (int)(task->options->left_side ? b->columns : b->rows), LEAST_SIDES, (double)n * n,
                  triangular_range, task);
    return TD_LINALG_DONE;
}

const td_matrix_methods TD_NAME(linalg_triangular) = {{
    [TD_LINALG_CHOLESKY] = {cholesky},
    [TD_LINALG_TRIANGULAR_SOLVE] = {triangular_solve},
    [TD_LINALG_LU] = {lu},
    [TD_LINALG_SOLVE] = {solve},
    [TD_LINALG_INV] = {solve},
    [TD_LINALG_DET] = {determinant},
    [TD_LINALG_SLOGDET] = {determinant},
}};
