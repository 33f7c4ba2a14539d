/* Cholesky and LU, and what is solved with their triangles. Right-hand sides are solved in the output itself.
 */
#include "kernels/linalg/lu.h"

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

/* ---- LU ---- */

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
    factor_lu(task, &quick_lu);
    if (!diagonal_is_within(task, ROOMY) || !a_is_finite(task, 0)) {
        if (!load_a(task, 0)) return TD_LINALG_A_NOT_FINITE;
        make_headroom(task);
        factor_lu(task, &safe_lu);
        give_back_headroom(task);
    }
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

static td_scaled product_of_pivots(const td_matrix_task *task) {
    td_scaled product = {1};
    for (int j = 0; j < task->n; j++) {
        elem pivot = *entry(task, task->a, j, j);
        if (task->iwork[j] != j + 1) pivot = -pivot;
        product = td_scaled_times(product, creal(pivot), cimag(pivot), PARTS == 2);
    }
    return product;
}

static td_scaled find_determinant(td_matrix_task *task) {
    const bool is_finite = load_a(task, 0);

    /* LAPACK skips the column of a zero pivot, which could hide a NaN. */
    if (!is_finite && has_nan(task)) return (td_scaled){NAN, NAN};
    td_factor_by_panels(task, &quick_lu);
    if (!is_finite || (diagonal_is_within(task, MODERATE) &&
                       (!find_zero_pivot(task) || has_moderate_elements(&task->job->a, task->index))))
        return product_of_pivots(task);

    if (!task->job->careful->equilibrate(task)) return (td_scaled){0};
    td_factor_by_panels(task, &safe_lu);
    td_scaled product = product_of_pivots(task);
    for (int i = 0; i < task->n; i++) product.exponent -= td_row_shifts(task)[i] + td_column_shifts(task)[i];
    return product;
}

static td_linalg_fault determinant(td_matrix_task *task) {
    store_determinant(task->job, task->index, find_determinant(task));
    return TD_LINALG_DONE;
}

/* ---- Solving ---- */

enum { LEAST_SIDES = 64 };

static int sides_of(const td_matrix_task *task) { return (int)task->job->b.columns; }

static bool output_is_finite(const td_matrix_task *task) {
    return all_finite(output(task, 0), task->job->b.rows * task->job->b.columns);
}

static void set_identity_columns(const td_matrix_task *task, int first, int count) {
    const int64_t n = task->n;
    elem *x = output(task, 0);
    for (int64_t i = 0; i < n; i++) memset(x + i * n + first, 0, (size_t)count * sizeof(elem));
    for (int64_t j = first; j < first + count; j++) x[j * n + j] = 1;
}

static void load_b(const td_matrix_task *task) {
    const td_stack *b = &task->job->b;
    if (b->data)
        copy_matrix(task, by_rows(output(task, 0), b->columns), input(task, b), b->rows, b->columns);
    else
        set_identity_columns(task, 0, task->n);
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

static td_linalg_fault solve_by_trsm(td_matrix_task *task) {
    const td_stack *b = &task->job->b;
    int n = task->n;
    if (!task->same_a) {
        copy_matrix(task, by_rows(task->a, task->lda), input(task, &task->job->a), n, n);
        if (!task->options->unit_diagonal && find_zero_pivot(task)) return TD_LINALG_SINGULAR;
        if (task->options->conjugate_a) conjugate_run(task->a, (int64_t)task->lda * n);
    }
    load_b(task);
    td_for_ranges(task, (int)(task->options->left_side ? b->columns : b->rows), LEAST_SIDES, (double)n * n,
                  triangular_range, task);
    return TD_LINALG_DONE;
}

/* trsm multiplies by the reciprocals of the diagonal, so it cannot be trusted near the ends of the range. */
static td_linalg_fault triangular_solve(td_matrix_task *task) {
    const bool substitutes = task->job->b.data && suits_substitution(task);
    const td_linalg_fault fault = substitutes ? solve_by_substitution(task) : solve_by_trsm(task);
    if (fault != TD_LINALG_DONE) return fault;
    const bool is_spoilt =
        !substitutes && !task->options->unit_diagonal && !diagonal_is_within(task, PART_MAX / 8);
    task->form = TD_TRIANGLE;
    if (is_spoilt || !output_is_finite(task)) task->job->careful->solve_again(task, is_spoilt);
    return TD_LINALG_DONE;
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
    set_identity_columns(task, first, count);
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

/* What would lose digits becomes NaN, which leaves its side to solve_again. */
static void shift_b(const void *context, int first, int count) {
    const td_matrix_task *task = context;
    const int64_t sides = sides_of(task);
    for (int i = first; i < first + count; i++) {
        elem *row = (elem *)output(task, 0) + i * sides;
        for (int64_t j = 0; j < sides; j++) {
            const elem x = shifted(row[j], td_row_shifts(task)[i]);
            row[j] = row[j] == 0 || larger_part(x) > 1 / (MODERATE * MODERATE) ? x : NAN;
        }
    }
}

static void shift_solutions(const void *context, int first, int count) {
    const td_matrix_task *task = context;
    const int64_t sides = sides_of(task);
    for (int i = first; i < first + count; i++) {
        elem *row = (elem *)output(task, 0) + i * sides;
        for (int64_t j = 0; j < sides; j++)
            row[j] =
                shifted(row[j], td_column_shifts(task)[i] + (task->job->b.data ? 0 : td_row_shifts(task)[j]));
    }
}

static void solve_by_lu(const td_matrix_task *task) {
    const int n = task->n, sides = sides_of(task);
    const bool is_scaled = task->form == TD_SCALED_LU;
    if (task->job->b.data) {
        if (is_scaled) td_for_ranges(task, n, 1, 100.0 * sides, shift_b, task);
        td_for_ranges(task, sides, LEAST_SIDES, 2.0 * n * n, swap_and_solve_columns, task);
    } else {
        invert(task);
    }
    if (is_scaled) td_for_ranges(task, n, 1, 100.0 * sides, shift_solutions, task);
    if (!output_is_finite(task)) task->job->careful->solve_again(task, false);
}

static bool is_triangular(const td_matrix_task *task, bool lower) {
    strided_matrix a = input(task, &task->job->a);
    if (lower) a = transposed_matrix(a);
    for (int i = 1; i < task->n; i++)
        for (int j = 0; j < i; j++)
            if (*element(a, i, j) != 0) return false;
    return true;
}

/* The pivots of a triangular matrix are exact, however small, and row swaps could only spoil them. */
static td_linalg_fault solve_as_triangle(td_matrix_task *task) {
    const td_linalg_options options = {.lower = is_triangular(task, true), .left_side = true},
                            *own = task->options;
    task->options = &options;
    const td_linalg_fault fault = triangular_solve(task);
    task->options = own;
    return fault;
}

/* Chooses task->form and makes the factors for it. False if a is singular. */
static bool factor_for_solving(td_matrix_task *task) {
    task->form = TD_PLAIN_LU;
    factor_lu(task, &quick_lu);
    if (pivots_are_sound(task)) return true;
    task->form = TD_TRIANGLE;
    if (is_triangular(task, true) || is_triangular(task, false)) return true;
    task->form = TD_SCALED_LU;
    if (!task->job->careful->equilibrate(task)) return false;
    factor_lu(task, &safe_lu);
    return pivots_are_sound(task) || !task->job->careful->is_singular(task);
}

static td_linalg_fault solve(td_matrix_task *task) {
    if (!task->same_a && !load_a(task, 0)) return TD_LINALG_A_NOT_FINITE;
    if (task->job->b.data) {
        load_b(task);
        if (!output_is_finite(task)) return TD_LINALG_B_NOT_FINITE;
    }
    if (!task->same_a && !factor_for_solving(task)) return TD_LINALG_SINGULAR;
    if (task->form == TD_TRIANGLE) return solve_as_triangle(task);
    solve_by_lu(task);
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
