/* The slow second pass, for matrices that are badly scaled, close to singular, or near the ends of the
 * dtype's range. It computes in long double, whose wider exponent holds whatever arises on the way. */
#include "kernels/linalg/lapack.h"
#include "kernels/linalg/matching.h"

#ifdef TD_IS_COMPLEX
typedef long double _Complex extended;
static inline extended conjugated(extended x) { return conjl(x); }
#else
typedef long double extended;
static inline extended conjugated(extended x) { return x; }
#endif

static inline long double squared_size(extended x) { return creall(x) * creall(x) + cimagl(x) * cimagl(x); }

static inline extended shifted_extended(extended x, int shift) {
    for (int i = 0; shift && i < PARTS; i++) ((long double *)&x)[i] = ldexpl(((long double *)&x)[i], shift);
    return x;
}

static bool all_finite_extended(const extended *x, int count) {
    for (int i = 0; i < count; i++)
        if (!isfinite(creall(x[i])) || !isfinite(cimagl(x[i]))) return false;
    return true;
}

static bool equilibrate(const td_matrix_task *task) {
    const int n = task->n, *row_shifts = td_row_shifts(task), *column_shifts = td_column_shifts(task);
    const strided_matrix a = input(task, &task->job->a);
    int *exponents = task->a;
    for (int i = 0; i < n; i++) {
        td_notice_cancel(task);
        for (int j = 0; j < n; j++) {
            const part size = larger_part(*element(a, i, j));
            exponents[(ptrdiff_t)i * n + j] = size > 0 && isfinite(size) ? ilogb(size) : TD_EXPONENT_OF_ZERO;
        }
    }
    if (!td_match_exponents(task, exponents, task->work)) return false;
    copy_matrix(task, by_columns(task->a, task->lda), a, n, n);
    for (int j = 0; j < n; j++) {
        td_notice_cancel(task);
        elem *column = entry(task, task->a, 0, j);
        for (int i = 0; i < n; i++) column[i] = shifted(column[i], row_shifts[i] + column_shifts[j]);
    }
    return true;
}

/* ---- Substitution ---- */

static void substitute(const td_matrix_task *task, strided_matrix t, bool lower, bool unit, extended *x) {
    for (int step = 0, n = task->n; step < n; step++) {
        if (step % 64 == 63) td_notice_cancel(task);
        const int i = lower ? step : n - 1 - step, first = lower ? 0 : i + 1;
        extended rest = x[i];
        for (int j = first; j < first + step; j++) rest -= *element(t, i, j) * x[j];
        x[i] = unit ? rest : rest / *element(t, i, i);
    }
}

static void swap_with_pivot_row(const td_matrix_task *task, extended *x, int i) {
    const extended kept = x[i];
    x[i] = x[task->iwork[i] - 1];
    x[task->iwork[i] - 1] = kept;
}

static void solve_with_factors(const td_matrix_task *task, extended *x) {
    for (int i = 0; i < task->n; i++) swap_with_pivot_row(task, x, i);
    substitute(task, by_columns(task->a, task->lda), true, true, x);
    substitute(task, by_columns(task->a, task->lda), false, false, x);
}

static void solve_with_transposed_factors(const td_matrix_task *task, extended *x) {
    substitute(task, by_rows(task->a, task->lda), true, false, x);
    substitute(task, by_rows(task->a, task->lda), false, true, x);
    for (int i = task->n - 1; i >= 0; i--) swap_with_pivot_row(task, x, i);
}

static void shift_each(const td_matrix_task *task, extended *x, const int *shifts) {
    for (int i = 0; i < task->n; i++) x[i] = shifted_extended(x[i], shifts[i]);
}

static void solve_by_lu(const td_matrix_task *task, extended *x) {
    if (task->form == TD_SCALED_LU) shift_each(task, x, td_row_shifts(task));
    solve_with_factors(task, x);
    if (task->form == TD_SCALED_LU) shift_each(task, x, td_column_shifts(task));
}

static void solve_by_triangle(const td_matrix_task *task, extended *x) {
    const td_linalg_options *options = task->options;
    const strided_matrix a = input(task, &task->job->a);
    const bool turned = options->transpose_a == options->left_side;
    for (int i = 0; options->conjugate_a && i < task->n; i++) x[i] = conjugated(x[i]);
    substitute(task, turned ? transposed_matrix(a) : a, options->lower != turned, options->unit_diagonal, x);
    for (int i = 0; options->conjugate_a && i < task->n; i++) x[i] = conjugated(x[i]);
}

static void solve_again(const td_matrix_task *task, bool every_side) {
    const td_stack *stack = &task->job->b;
    const bool is_triangle = task->form == TD_TRIANGLE, on_right = is_triangle && !task->options->left_side;
    strided_matrix b = input(task, stack), results = by_rows(output(task, 0), stack->columns);
    if (on_right) b = transposed_matrix(b), results = transposed_matrix(results);
    extended *x = task->work;
    for (int side = 0, n = task->n; side < (on_right ? stack->rows : stack->columns); side++) {
        if (side % 64 == 63) td_notice_cancel(task);
        bool is_good = !every_side;
        for (int i = 0; i < n && is_good; i++) is_good = all_finite(element(results, i, side), 1);
        if (is_good) continue;
        for (int i = 0; i < n; i++) x[i] = b.data ? *element(b, i, side) : i == side;
        if (!all_finite_extended(x, n)) continue;
        (is_triangle ? solve_by_triangle : solve_by_lu)(task, x);
        if (!all_finite_extended(x, n)) return; /* so a is not finite, and no other side would fare better */
        for (int i = 0; i < n; i++) *element(results, i, side) = (elem)x[i];
    }
}

/* ---- Singularity ---- */

/* A step of inverse iteration from each side gives the vectors x and y that a comes closest to annulling, and
 * y^T a x is then the smallest pivot, free of the errors of the elimination. The matrix is singular if the
 * rounding errors in its elements, taken as independent, could account for that pivot. Scaling the rows and
 * columns changes neither side of this comparison. */
static bool is_singular(const td_matrix_task *task) {
    const int n = task->n;
    extended *x = task->work, *y = x + n;
    uint32_t state = 1;
    for (int i = 0; i < n; i++) {
        state = state * 1664525 + 1013904223;
        x[i] = (int32_t)state;
    }
    solve_with_factors(task, x);
    for (int i = 0; i < n; i++) y[i] = conjugated(x[i]);
    solve_with_transposed_factors(task, y);
    shift_each(task, x, td_column_shifts(task));
    shift_each(task, y, td_row_shifts(task));

    const strided_matrix a = input(task, &task->job->a);
    extended pivot = 0;
    long double squares = 0;
    for (int i = 0; i < n; i++) {
        if (i % 64 == 63) td_notice_cancel(task);
        extended row = 0;
        long double row_squares = 0;
        for (int j = 0; j < n; j++) {
            const extended term = *element(a, i, j) * x[j];
            row += term, row_squares += squared_size(term);
        }
        pivot += y[i] * row, squares += squared_size(y[i]) * row_squares;
    }

    /* An element that was computed as a sum of n products has about the square root of n roundings in it. */
    return !(squared_size(pivot) > squares * (2.0L * n * PART_EPSILON * PART_EPSILON));
}

const td_careful_steps TD_NAME(linalg_careful) = {equilibrate, is_singular, solve_again};
