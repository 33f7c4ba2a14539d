/* Least squares, always in double precision. A tall matrix is first reduced to a triangle by a tree of QR
 * factorizations (TSQR), whose error does not grow with the number of rows. Without rcond, the rank is judged
 * with every column scaled to length 1, so it does not depend on their units.
 *
 * task->b has room for x too, and its row i ends up as the weight of column order[i]. */
#include "kernels/linalg/lapack.h"

#define ADJOINT REAL_OR_COMPLEX('T', 'C')

/* Elements beyond two to this power, either way, are shifted toward 1. */
enum { MODERATE_EXPONENT = 100, EXPONENT_OF_ZEROS = -2000 };

typedef struct {
    const td_matrix_task *task;
    int sides, ldb;
    int rows; /* that are left of a and b */
    bool is_single;
    int *exponents; /* taken out of each column of a, and then of b */
    int *order, *work;
    double *lengths; /* taken out of the columns of a after that */
    atomic_bool *a_is_bad, *b_is_bad;
} fitting;

static elem *b_column(const fitting *f, int side) { return (elem *)f->task->b + (ptrdiff_t)side * f->ldb; }

static elem *any_column(const fitting *f, int j) {
    return j < f->task->n ? entry(f->task, f->task->a, 0, j) : b_column(f, j - f->task->n);
}

static int place_of_largest(const elem *run, int count) {
    return (int)td_min((int64_t)ROUTINE(cblas_i, LETTER, amax, )(count, run, 1), count - 1);
}

/* ---- In and out ---- */

static void load_stack(const fitting *f, const td_stack *stack, elem *to, int leading, int first, int end) {
    const void *from = td_stack_at(stack, f->task->index);
    for (int64_t j = 0; j < stack->columns; j++, to += leading)
        for (int64_t i = first; i < end; i++)
            for (int which = 0; which < PARTS; which++) {
                const int64_t at = (i * stack->row_stride + j * stack->column_stride) * PARTS + which;
                ((double *)(to + i))[which] =
                    f->is_single ? ((const float *)from)[at] : ((const double *)from)[at];
            }
}

static void load_rows(const void *context, int start, int count) {
    enum { CACHED_ROWS = 64 };
    const fitting *f = context;
    const td_matrix_task *task = f->task;
    for (int first = start; first < start + count; first += CACHED_ROWS) {
        const int end = (int)td_min(first + CACHED_ROWS, start + count);
        load_stack(f, &task->job->a, task->a, task->lda, first, end);
        load_stack(f, &task->job->b, task->b, f->ldb, first, end);
    }
}

static void find_exponents(const void *context, int first, int count) {
    const fitting *f = context;
    for (int j = first; j < first + count; j++) {
        const elem *column = any_column(f, j);
        if (!all_finite(column, f->rows)) {
            *(j < f->task->n ? f->a_is_bad : f->b_is_bad) = true;
            continue;
        }
        const double largest = larger_part(column[place_of_largest(column, f->rows)]);
        f->exponents[j] = largest == 0 ? EXPONENT_OF_ZEROS : ilogb(largest);
    }
}

static void take_out_exponents(const void *context, int first, int count) {
    const fitting *f = context;
    for (int j = first; j < first + count; j++) {
        if (abs(f->exponents[j]) < MODERATE_EXPONENT) f->exponents[j] = 0;
        if (f->exponents[j] == 0) continue;
        elem *column = any_column(f, j);
        for (int i = 0; i < f->rows; i++) column[i] = shifted(column[i], -f->exponents[j]);
    }
}

static td_linalg_fault load_system(const fitting *f) {
    const td_matrix_task *task = f->task;
    const int n = task->n, columns = n + f->sides;
    td_for_ranges(task, f->rows, 64, 20.0 * columns, load_rows, f);
    td_for_ranges(task, columns, 1, 10.0 * f->rows, find_exponents, f);
    if (*f->a_is_bad) return TD_LINALG_A_NOT_FINITE;
    if (*f->b_is_bad) return TD_LINALG_B_NOT_FINITE;
    if (task->options->has_rcond) { /* which compares the singular values of a as it is */
        int largest = EXPONENT_OF_ZEROS;
        for (int j = 0; j < n; j++) largest = (int)td_max(largest, f->exponents[j]);
        for (int j = 0; j < n; j++) f->exponents[j] = largest;
    }
    td_for_ranges(task, columns, 1, f->rows, take_out_exponents, f);
    for (int j = 0; j < n; j++) f->order[j] = j, f->lengths[j] = 1;
    return TD_LINALG_DONE;
}

static void store_solutions(const void *context, int first, int count) {
    const fitting *f = context;
    void *out = output(f->task, 0);
    for (int side = first, n = f->task->n; side < first + count; side++)
        for (int i = 0; i < n; i++) {
            const int j = f->order[i];
            const elem x =
                shifted(b_column(f, side)[i] / f->lengths[j], f->exponents[n + side] - f->exponents[j]);
            for (int which = 0; which < PARTS; which++) {
                const int64_t at = ((int64_t)j * f->sides + side) * PARTS + which;
                if (f->is_single)
                    ((float *)out)[at] = (float)((const double *)&x)[which];
                else
                    ((double *)out)[at] = ((const double *)&x)[which];
            }
        }
}

/* ---- To a triangle ---- */

/* The last block takes the rows that are left over. */
static void factor_blocks(const void *context, int first, int count) {
    const fitting *f = context;
    const td_matrix_task *task = f->task;
    const int n = task->n, height = (int)td_tsqr_rows(n), panel = (int)td_min(n, TD_TSQR_PANEL);
    for (int block = first; block < first + count; block++) {
        const int top = block * height, rows = f->rows - top < 2 * height ? f->rows - top : height;
        elem *a = entry(task, task->a, top, 0), *t = (elem *)task->v + block * td_tsqr_work(n, f->sides);
        elem *work = t + (ptrdiff_t)panel * n;
        if (n < TD_TSQR_PANEL / 2) { /* too narrow to pay for the calls of level 3 BLAS */
            LAPACK(geqr2, rows, n, a, task->lda, t, work);
            LAPACK(REAL_OR_COMPLEX(ormqr, unmqr), 'L', ADJOINT, rows, f->sides, n, a, task->lda, t,
                   b_column(f, 0) + top, f->ldb, work, f->sides);
            continue;
        }
        LAPACK(geqrt, rows, n, panel, a, task->lda, t, panel, work);
        LAPACK(gemqrt, 'L', ADJOINT, rows, f->sides, n, panel, a, task->lda, t, panel, b_column(f, 0) + top,
               f->ldb, work);
    }
}

/* Stacks the blocks' triangles, and their parts of b, at the top. */
static void stack_blocks(const void *context, int first, int count) {
    const fitting *f = context;
    const ptrdiff_t n = f->task->n, height = td_tsqr_rows(n), blocks = td_max(f->rows / height, 1);
    for (int j = first; j < first + count; j++) {
        elem *column = any_column(f, j);
        for (ptrdiff_t block = 0; block < blocks; block++)
            for (ptrdiff_t i = 0; i < n; i++) column[block * n + i] = i <= j ? column[block * height + i] : 0;
    }
}

static void reduce_to_triangle(fitting *f) {
    const int n = f->task->n, height = (int)td_tsqr_rows(n);
    for (int blocks = 0; blocks != 1; f->rows = blocks * n) {
        blocks = (int)td_max(f->rows / height, 1);
        td_for_ranges(f->task, blocks, 1, (4.0 * n + 100) * height * (n + f->sides), factor_blocks, f);
        td_for_ranges(f->task, n + f->sides, 1, 10.0 * blocks * n, stack_blocks, f);
    }
}

static double frobenius_norm(const elem *triangle, int n, int leading) {
    double squares = 0;
    for (ptrdiff_t j = 0; j < n; j++) {
        const double *column = (const double *)(triangle + j * leading);
        for (int i = 0; i < (j + 1) * PARTS; i++) squares += column[i] * column[i];
    }
    return sqrt(squares);
}

static void divide_by_triangle(const fitting *f, int order, elem *x, int leading, int columns) {
    BLAS(trsm, CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, order, columns, SCALAR(1),
         f->task->a, f->task->lda, x, leading);
}

/* The usual case, and the quickest: the norm of its inverse shows that no singular value of the triangle is
 * as small as `least`. False, with nothing done, if that leaves any doubt. */
static bool solves_at_full_rank(const fitting *f, double least) {
    const td_matrix_task *task = f->task;
    const int n = task->n;
    LAPACK(lacpy, 'U', n, n, task->a, task->lda, task->u, n);
    if (LAPACK(trtri, 'U', 'N', n, task->u, n) != 0 || !(frobenius_norm(task->u, n, n) * least < 0.5))
        return false;
    divide_by_triangle(f, n, task->b, f->ldb, f->sides);
    return true;
}

/* ---- With rcond ---- */

static int gelsd(const td_matrix_task *task, double rcond, elem *work, int lwork,
                 __attribute__((unused)) double *rwork, int *iwork) {
    return LAPACK(gelsd, task->k, task->n, (int)task->job->sizes.b_columns, task->a, task->lda, task->b,
                  (int)td_max(task->m, task->n), task->values, rcond, &(int){0}, work,
                  lwork IF_COMPLEX(rwork), iwork);
}

static double query(const td_matrix_task *task) {
    elem size = 0;
    if (task->options->has_rcond) gelsd(task, 0, &size, -1, &(double){0}, &(int){0});
    return creal(size);
}

static bool solves_with_cutoff(const fitting *f, double epsilon) {
    const td_matrix_task *task = f->task;
    const int n = task->n;
    const double given = task->options->rcond, rcond = given > 0 && given < 1 ? given : epsilon / 2;
    if (f->rows == n &&
        solves_at_full_rank(f, frobenius_norm(task->a, n, task->lda) * fmax(rcond, n * DBL_EPSILON)))
        return true;
    for (int side = 0; side < f->sides; side++)
        memset(b_column(f, side) + f->rows, 0, (size_t)(n - f->rows) * sizeof(elem));
    return gelsd(task, rcond, task->work, task->lwork, task->rwork, f->work) == 0;
}

/* ---- Without it ---- */

static void multiply_b_by_q(const fitting *f, char transpose, int rows, int count, elem *x, int leading) {
    const td_matrix_task *task = f->task;
    LAPACK(REAL_OR_COMPLEX(ormqr, unmqr), 'L', transpose, rows, f->sides, count, x, leading, task->v, task->b,
           f->ldb, task->work, task->lwork);
}

/* Each column's length in the caller's units, relative to the longest. */
static void find_weights(const fitting *f, double *weights) {
    const int n = f->task->n;
    int top = EXPONENT_OF_ZEROS;
    for (int j = 0; j < n; j++) top = (int)td_max(top, f->exponents[j] + ilogb(f->lengths[j]));
    for (int j = 0; j < n; j++) weights[j] = fmax(ldexp(f->lengths[j], f->exponents[j] - top), 0x1p-500);
}

/* QR of the n by `rank` matrix in task->u, with complete pivoting. That makes it accurate in every row,
 * however they are scaled (Powell and Reid). A row stands for a column of a, and a column for a row of b. */
static void factor_graded(const fitting *f, int rank) {
    const td_matrix_task *task = f->task;
    const ptrdiff_t n = task->n;
    elem *x = task->u, *scalars = task->v;
    for (int step = 0; step < rank; step++) {
        td_notice_cancel(task);
        int row = step, column = step;
        for (int j = step; j < rank; j++) {
            const int i = step + place_of_largest(x + j * n + step, task->n - step);
            if (larger_part(x[j * n + i]) > larger_part(x[column * n + row])) row = i, column = j;
        }
        const int moved = f->order[row];
        f->order[row] = f->order[step], f->order[step] = moved;
        BLAS(swap, rank, x + step, task->n, x + row, task->n);
        BLAS(swap, task->n, x + step * n, 1, x + column * n, 1);
        BLAS(swap, f->sides, b_column(f, 0) + step, f->ldb, b_column(f, 0) + column, f->ldb);

        elem *corner = x + step * n + step;
        LAPACK(geqr2, task->n - step, 1, corner, task->n, scalars + step, task->work);
        if (step + 1 < rank)
            LAPACK(REAL_OR_COMPLEX(ormqr, unmqr), 'L', ADJOINT, task->n - step, rank - step - 1, 1, corner,
                   task->n, scalars + step, corner + n, task->n, task->work, task->lwork);
    }
}

/* The solutions are those of [I W] x = b, where W says how the later columns are made of the first `rank`.
 * Finds the one that is shortest in the caller's units. What rounding has left of a zero in W is dropped, or
 * it would tie a column of large units to one of small units that it has nothing to do with. */
static void find_shortest(const fitting *f, int rank, double noise) {
    const td_matrix_task *task = f->task;
    const int n = task->n;
    double *weights = task->values;
    elem *adjoint = task->u;
    find_weights(f, weights);
    divide_by_triangle(f, rank, entry(task, task->a, 0, rank), task->lda, n - rank);
    for (ptrdiff_t i = 0; i < rank; i++)
        for (int j = 0; j < n; j++) {
            const elem w = j < rank ? i == j : *entry(task, task->a, (int)i, j);
            adjoint[i * n + j] = larger_part(w) > noise ? w * weights[f->order[j]] : 0;
        }
    conjugate_run(adjoint, (int64_t)rank * n);
    factor_graded(f, rank);
    BLAS(trsm, CblasColMajor, CblasLeft, CblasUpper, CblasConjTrans, CblasNonUnit, rank, f->sides, SCALAR(1),
         adjoint, n, task->b, f->ldb);
    for (int side = 0; side < f->sides; side++)
        memset(b_column(f, side) + rank, 0, (size_t)(n - rank) * sizeof(elem));
    multiply_b_by_q(f, 'N', n, rank, adjoint, n);
    for (int side = 0; side < f->sides; side++)
        for (int i = 0; i < n; i++) b_column(f, side)[i] *= weights[f->order[i]];
}

static void solve_at_any_rank(const fitting *f, double epsilon) {
    const td_matrix_task *task = f->task;
    const int n = task->n, k = task->k;
    for (int j = 0; j < n; j++) {
        elem *column = any_column(f, j);
        const double length = cblas_dnrm2(k * PARTS, (double *)column, 1);
        if (length > 0) f->lengths[j] = length;
        for (int i = 0; i < k; i++) column[i] /= f->lengths[j];
    }

    /* What the rounding of the input, and that in one block's QR, can leave of a dependent column. */
    const double noise = 4 * sqrt(k) * epsilon + (double)td_min(task->m, TD_TSQR_LEAST_ROWS) * DBL_EPSILON;
    if (k == n && solves_at_full_rank(f, noise)) return;

    memset(f->work, 0, (size_t)n * sizeof(int));
    LAPACK(geqp3, k, n, task->a, task->lda, f->work, task->v, task->work,
           task->lwork IF_COMPLEX(task->rwork));
    for (int j = 0; j < n; j++) f->order[j] = f->work[j] - 1;
    multiply_b_by_q(f, ADJOINT, k, k, task->a, task->lda);
    int rank = 0;
    while (rank < k && larger_part(*entry(task, task->a, rank, rank)) > noise) rank++;
    divide_by_triangle(f, rank, task->b, f->ldb, f->sides);
    if (rank < n) find_shortest(f, rank, noise);
}

static td_linalg_fault lstsq(td_matrix_task *task) {
    const int n = task->n, sides = (int)task->job->sizes.b_columns;
    atomic_bool a_is_bad = false, b_is_bad = false;
    fitting f = {.task = task,
                 .sides = sides,
                 .ldb = (int)td_max(task->m, n),
                 .rows = task->m,
                 .is_single = task->job->problem->a->dtype != TD_DTYPE,
                 .exponents = task->iwork,
                 .order = task->iwork + n + sides,
                 .work = task->iwork + n + sides + n,
                 .lengths = (double *)task->values + n,
                 .a_is_bad = &a_is_bad,
                 .b_is_bad = &b_is_bad};
    const td_linalg_fault fault = load_system(&f);
    if (fault != TD_LINALG_DONE) return fault;
    if (task->m >= n) reduce_to_triangle(&f);
    const double epsilon = f.is_single ? FLT_EPSILON : DBL_EPSILON;
    if (!task->options->has_rcond)
        solve_at_any_rank(&f, epsilon);
    else if (!solves_with_cutoff(&f, epsilon))
        return TD_LINALG_NOT_CONVERGED;
    td_for_ranges(task, sides, 8, 50.0 * n, store_solutions, &f);
    return TD_LINALG_DONE;
}

const td_matrix_method TD_NAME(linalg_least_squares) = {lstsq, query};
