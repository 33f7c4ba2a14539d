/* What is built from reflections: QR, singular values and eigenvalues. */
#include "kernels/linalg/bidiagonal.h"
#include "kernels/linalg/reflectors.h"
#include "kernels/linalg/tridiagonal.h"

/* A size comes back as a number of the dtype, and float32 has rounded it, perhaps down. */
static double queried(elem size) {
#ifdef PART_IS_FLOAT
    return nextafterf(crealf(size), INFINITY);
#else
    return creal(size);
#endif
}

static td_linalg_fault converged(int info) { return info == 0 ? TD_LINALG_DONE : TD_LINALG_NOT_CONVERGED; }

static void store_values(const td_matrix_task *task, int which) {
    memcpy(output(task, which), task->values, (size_t)task->k * sizeof(part));
}

/* Whether task->a, or its lower triangle, can do without the scaling that LAPACK's drivers apply first. */
static bool is_moderate(const td_matrix_task *task, bool lower) {
    const part bound = sizeof(part) == sizeof(float) ? 0x1p30F : (part)0x1p400;
    part_bits too_large = 0, large_enough = 0;
    for (int j = 0; j < task->n; j++) {
        const part *column = (part *)entry(task, task->a, 0, j);
        for (int i = lower ? j * PARTS : 0; i < task->m * PARTS; i++) {
            part size = column[i] < 0 ? -column[i] : column[i];
            too_large |= -(part_bits)(size > bound);
            large_enough |= -(part_bits)(size > 1 / bound);
        }
    }
    return large_enough && !too_large;
}

/* ---- QR ---- */

static td_linalg_fault qr(td_matrix_task *task) {
    int m = task->m, n = task->n, k = task->k, lda = task->lda, columns = (int)task->job->sizes.q_columns;
    if (!load_a(task, 0)) return TD_LINALG_A_NOT_FINITE;
    make_headroom(task);
    if (k > TD_SINGLE_PANEL) {
        factor_qr(task);
        reflection q = q_times(task, task->u, columns);
        q.from_identity = true;
        reflect(&q);
    } else {
        LAPACK(geqrf, m, n, task->a, lda, task->b, task->work, task->lwork);
        memcpy(task->u, task->a, (size_t)lda * (size_t)k * sizeof(elem));
        LAPACK(REAL_OR_COMPLEX(orgqr, ungqr), m, columns, k, task->u, lda, task->b, task->work, task->lwork);
    }
    give_back_headroom(task);
    store(task, 0, task->u, m, columns);
    clear_below_diagonal(store(task, 1, task->a, columns, n), columns, n);
    return TD_LINALG_DONE;
}

/* ---- Singular values ---- */

static char svd_job(const td_matrix_task *task) {
    if (!task->options->compute_uv) return 'N';
    return task->options->full_matrices ? 'A' : 'S';
}

static int ldv(const td_matrix_task *task) {
    return (int)td_leading_dimension(td_max(task->job->sizes.v_rows, 1));
}

static int gesdd(const td_matrix_task *task, elem *work, int lwork) {
    return LAPACK(gesdd, svd_job(task), task->m, task->n, task->a, task->lda, task->values, task->u,
                  task->lda, task->v, ldv(task), work, lwork IF_COMPLEX(task->rwork), task->iwork);
}

static double svd_query(const td_matrix_task *task) {
    elem size = 0;
    gesdd(task, &size, -1);
    return queried(size);
}

static td_linalg_fault svd_by_driver(const td_matrix_task *task, bool divide_and_conquer) {
    if (!load_a(task, 0)) return TD_LINALG_A_NOT_FINITE;
    int info = divide_and_conquer ? gesdd(task, task->work, task->lwork)
                                  : LAPACK(gesvd, svd_job(task), svd_job(task), task->m, task->n, task->a,
                                           task->lda, task->values, task->u, task->lda, task->v, ldv(task),
                                           task->work, task->lwork IF_COMPLEX(task->rwork));
    store_values(task, task->options->compute_uv ? 1 : 0);
    if (task->options->compute_uv) {
        store(task, 0, task->u, task->m, (int)task->job->sizes.q_columns);
        copy_matrix(task, by_rows(output(task, 2), task->n), by_columns(task->v, ldv(task)),
                    task->job->sizes.v_rows, task->n);
    }
    return converged(info);
}

/* The singular values of a bidiagonal matrix, whose diagonals are in task->values. Its left vectors go to the
 * top of task->u, and its right ones to `right`. */
static int bidiagonal_svd(const td_matrix_task *task, block right, int u_columns) {
    int k = task->k;
    ptrdiff_t leading = right.leading;
    part *u = PARTS == 2 ? task->rwork : task->work, *vt = u + leading * k, *values = task->values;
    const int info = solve_bidiagonal(task, u, right.leading);
    if (info != 0) return info;

    part *unsorted = memcpy(values + k, values, (size_t)k * sizeof(part));
    list_ascending(unsorted, k, task->iwork);
    set_identity_columns((block){task->u, task->lda}, task->m, 0, u_columns);
    for (int j = 0; j < k; j++) {
        const int from = task->iwork[k - 1 - j];
        values[j] = unsorted[from];
        for (int i = 0; i < k; i++) {
            *entry(task, task->u, i, j) = u[i + from * leading];
            *from_corner(right, i, j).data = vt[from + i * leading];
        }
    }
    return 0;
}

/* The steps of gesdd for a matrix that is not wide, taken one by one so that workers can share the first and
 * the last. U goes to task->u, and the transpose of Vh to `right`. */
static int tall_svd(td_matrix_task *task, block right, int u_columns) {
    int k = task->k, rows = task->m;
    elem *triangles = (elem *)task->b + (int64_t)k * panel_of(task);
    elem *left_scalars = triangles + (int64_t)k * panel_of(task), *right_scalars = left_scalars + k;
    block reduced = {task->a, task->lda};

    /* Past this shape it is cheaper to reduce the R of a QR factorization. */
    bool through_qr = rows >= 11.0 * k / 6;
    if (through_qr) {
        factor_qr(task);
        reduced = (block){right_scalars + k, right.leading};
        rows = k;
        for (int j = 0; j < k; j++)
            for (int i = 0; i < k; i++)
                *from_corner(reduced, i, j).data = i <= j ? *entry(task, task->a, i, j) : 0;
    }
    part *diagonal = task->values;
    LAPACK(gebrd, rows, k, reduced.data, reduced.leading, diagonal, diagonal + k, left_scalars, right_scalars,
           task->work, task->lwork);
    int info = bidiagonal_svd(task, right, u_columns);
    if (info != 0) return info;
    reflect(&(reflection){
        task, reduced, rows, k, triangles, {task->u, task->lda}, through_qr ? k : u_columns, left_scalars});

    /* The right reflectors lie in the rows, conjugated. Moved to the columns, they give the conjugate of V.
     */
    for (int j = 0; j < k; j++)
        for (int i = j + 2; i < k; i++) *from_corner(reduced, i, j).data = *from_corner(reduced, j, i).data;
    conjugate_run(right_scalars, k - 1);
    reflect(&(reflection){task, from_corner(reduced, 1, 0), k - 1, k - 1, triangles, from_corner(right, 1, 0),
                          k, right_scalars});
    if (through_qr) {
        reflection q = q_times(task, task->u, u_columns);
        reflect(&q);
    }
    return 0;
}

/* A wide matrix is decomposed as its transpose, which swaps the roles of the two factors. */
static td_linalg_fault svd_in_steps(const td_matrix_task *task) {
    bool is_wide = task->m < task->n;
    td_matrix_task tall = *task;
    if (is_wide) tall.m = task->n, tall.n = task->m, tall.lda = (int)td_leading_dimension(task->n);
    copy_matrix(task, is_wide ? by_rows(tall.a, tall.lda) : by_columns(tall.a, tall.lda),
                input(task, &task->job->a), task->m, task->n);
    if (!a_is_finite(&tall, 0)) return TD_LINALG_A_NOT_FINITE;
    if (!is_moderate(&tall, false)) return svd_by_driver(task, true);

    int64_t q_columns = task->job->sizes.q_columns, v_rows = task->job->sizes.v_rows;
    block left = {tall.u, tall.lda}, right = {tall.v, (int)td_leading_dimension(tall.k)};
    int info = tall_svd(&tall, right, (int)(is_wide ? v_rows : q_columns));
    block u = is_wide ? right : left, v = is_wide ? left : right;
    copy_matrix(task, by_rows(output(task, 0), q_columns), by_columns(u.data, u.leading), task->m, q_columns);
    store_values(task, 1);
    copy_matrix(task, by_rows(output(task, 2), task->n), by_rows(v.data, v.leading), v_rows, task->n);
    return converged(info);
}

static td_linalg_fault svd(td_matrix_task *task) {
    td_linalg_fault fault = task->job->sizes.in_steps ? svd_in_steps(task) : svd_by_driver(task, true);
    return fault == TD_LINALG_NOT_CONVERGED ? svd_by_driver(task, false) : fault;
}

/* ---- Eigenvalues ---- */

static char triangle(const td_matrix_task *task) { return task->options->upper ? 'U' : 'L'; }

static double eigh_query(const td_matrix_task *task) {
    elem size = 0;
    LAPACK(REAL_OR_COMPLEX(syevd, heevd), 'V', triangle(task), task->n, NULL, task->lda, NULL, &size,
           -1 IF_COMPLEX(&(part){0}, -1), &(int){0}, -1);
    return queried(size);
}

/* The steps of syevd on the lower triangle, taken one by one so that workers can share the last two. */
static int eigh_in_steps(const td_matrix_task *task) {
    int n = task->n;
    part *diagonal = task->values;
    elem *scalars = task->b;
    block a = {task->a, task->lda}, vectors = {task->u, task->lda};
    LAPACK(REAL_OR_COMPLEX(sytrd, hetrd), 'L', n, a.data, a.leading, diagonal, diagonal + n, scalars,
           task->work, task->lwork);
    int info = solve_tridiagonal(task);
    if (info == 0)
        reflect(&(reflection){task, from_corner(a, 1, 0), n - 1, n - 1, scalars + n,
                              from_corner(vectors, 1, 0), n, scalars});
    return info;
}

static td_linalg_fault eigh(td_matrix_task *task) {
    int n = task->n;
    if (!load_a(task, triangle(task))) return TD_LINALG_A_NOT_FINITE;
    bool in_steps = task->job->sizes.in_steps;
    if (in_steps && task->options->upper)
        for (int j = 0; j < n; j++) {
            for (int i = j + 1; i < n; i++) *entry(task, task->a, i, j) = *entry(task, task->a, j, i);
            conjugate_run(entry(task, task->a, j, j), n - j);
        }
    in_steps = in_steps && is_moderate(task, true);
    int info = in_steps ? eigh_in_steps(task)
                        : LAPACK(REAL_OR_COMPLEX(syevd, heevd), 'V', triangle(task), n, task->a, task->lda,
                                 task->values, task->work, task->lwork IF_COMPLEX(task->rwork, task->lrwork),
                                 task->iwork, task->liwork);
    store_values(task, 0);
    store(task, 1, in_steps ? task->u : task->a, n, n);
    return converged(info);
}

#ifdef TD_IS_COMPLEX
static int geev(const td_matrix_task *task, elem *work, int lwork) {
    return LAPACK(geev, 'N', 'V', task->n, task->a, task->lda, task->values, NULL, 1, task->u, task->lda,
                  work, lwork, task->rwork ? task->rwork : &(part){0});
}

static void store_eigenpairs(const td_matrix_task *task) {
    memcpy(output(task, 0), task->values, (size_t)task->n * sizeof(elem));
    store(task, 1, task->u, task->n, task->n);
}
#else
/* The real parts go to values, and the imaginary ones to rwork. */
static int geev(const td_matrix_task *task, elem *work, int lwork) {
    return LAPACK(geev, 'N', 'V', task->n, task->a, task->lda, task->values, task->rwork, NULL, 1, task->u,
                  task->lda, work, lwork);
}

/* A conjugate pair shares two columns: the real and the imaginary part of its first vector. */
static void store_eigenpairs(const td_matrix_task *task) {
    const part *re = task->values, *im = task->rwork;
    part *w = output(task, 0), *v = output(task, 1);
    int n = task->n;
    for (int j = 0; j < n; j++) *w++ = re[j], *w++ = im[j];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            part x = *v++ = *entry(task, task->u, i, j);
            if (im[j] == 0 || j == n - 1) {
                *v++ = 0;
                continue;
            }
            part y = *v++ = *entry(task, task->u, i, ++j);
            *v++ = x, *v++ = -y;
        }
}
#endif

static double eig_query(const td_matrix_task *task) {
    elem size = 0;
    geev(task, &size, -1);
    return queried(size);
}

static td_linalg_fault eig(td_matrix_task *task) {
    if (!load_a(task, 0)) return TD_LINALG_A_NOT_FINITE;
    int info = geev(task, task->work, task->lwork);
    store_eigenpairs(task);
    return converged(info);
}

const td_matrix_methods TD_NAME(linalg_orthogonal) = {{
    [TD_LINALG_QR] = {qr},
    [TD_LINALG_SVD] = {svd, svd_query},
    [TD_LINALG_EIGH] = {eigh, eigh_query},
    [TD_LINALG_EIG] = {eig, eig_query},
}};
