/* What is built from reflections: QR, singular values, eigenvalues and least squares. */
#include "kernels/linalg/lapack.h"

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

/* ---- QR; by panels, v holds each panel's triangular factor T, and otherwise the reflectors' scalars ---- */

static bool qr_panel(td_matrix_task *task, int first, int width) {
    int64_t panel = task->job->sizes.panel;
    LAPACK(geqrt3, task->m - first, width, entry(task, task->a, first, first), task->lda,
           (elem *)task->v + first * panel, (int)panel);
    return true;
}

static void reflect(const td_matrix_task *task, char transpose, int first, int width, void *matrix,
                    int column, int count) {
    int64_t panel = task->job->sizes.panel;
    LAPACK(larfb, 'L', transpose, 'F', 'C', task->m - first, count, width, entry(task, task->a, first, first),
           task->lda, (elem *)task->v + first * panel, (int)panel, entry(task, matrix, first, column),
           task->lda, (elem *)task->work + column * panel, count);
}

static void qr_update(const td_matrix_task *task, int first, int width, int column, int count) {
    reflect(task, REAL_OR_COMPLEX('T', 'C'), first, width, task->a, column, count);
}

/* Columns of Q are reflected columns of the identity. The last cost most, so the ranges run from that end. */
static void q_columns(const td_matrix_task *task, int from_end, int count) {
    int panel = (int)task->job->sizes.panel, column = (int)task->job->sizes.q_columns - from_end - count;
    memset(entry(task, task->u, 0, column), 0, (size_t)count * (size_t)task->lda * sizeof(elem));
    for (int j = column; j < column + count; j++) *entry(task, task->u, j, j) = 1;
    for (int first = ((int)td_min(column + count, task->k) - 1) / panel * panel; first >= 0; first -= panel)
        reflect(task, 'N', first, (int)td_min(panel, task->k - first), task->u, column, count);
}

static td_linalg_fault qr(td_matrix_task *task) {
    int m = task->m, n = task->n, k = task->k, lda = task->lda, columns = (int)task->job->sizes.q_columns;
    if (!load_a(task, 0)) return TD_LINALG_A_NOT_FINITE;
    if (k > TD_SINGLE_PANEL) {
        td_factor_by_panels(task, &(td_panel_steps){qr_panel, qr_update});
        td_for_ranges(task, columns, 2 * (int)task->job->sizes.panel, 2.0 * m * k, q_columns);
    } else {
        LAPACK(geqrf, m, n, task->a, lda, task->v, task->work, task->lwork);
        memcpy(task->u, task->a, (size_t)lda * (size_t)k * sizeof(elem));
        LAPACK(REAL_OR_COMPLEX(orgqr, ungqr), m, columns, k, task->u, lda, task->v, task->work, task->lwork);
    }
    store(task, 0, task->u, m, columns);
    clear_below_diagonal(store(task, 1, task->a, columns, n), columns, n);
    return TD_LINALG_DONE;
}

/* ---- Singular values ---- */

static char svd_job(const td_matrix_task *task) {
    return !task->options->compute_uv ? 'N' : task->options->full_matrices ? 'A' : 'S';
}

static int ldv(const td_matrix_task *task) { return (int)td_max(task->job->sizes.v_rows, 1); }

static int gesdd(const td_matrix_task *task, elem *work, int lwork) {
    return LAPACK(gesdd, svd_job(task), task->m, task->n, task->a, task->lda, task->values, task->u,
                  task->lda, task->v, ldv(task), work, lwork IF_COMPLEX(task->rwork), task->iwork);
}

static double svd_query(const td_matrix_task *task) {
    elem size = 0;
    gesdd(task, &size, -1);
    return queried(size);
}

static td_linalg_fault svd(td_matrix_task *task) {
    if (!load_a(task, 0)) return TD_LINALG_A_NOT_FINITE;
    int info = gesdd(task, task->work, task->lwork);
    if (info > 0) {
        if (!load_a(task, 0)) return TD_LINALG_A_NOT_FINITE;
        info =
            LAPACK(gesvd, svd_job(task), svd_job(task), task->m, task->n, task->a, task->lda, task->values,
                   task->u, task->lda, task->v, ldv(task), task->work, task->lwork IF_COMPLEX(task->rwork));
    }
    store_values(task, task->options->compute_uv ? 1 : 0);
    if (task->options->compute_uv) {
        store(task, 0, task->u, task->m, (int)task->job->sizes.q_columns);
        copy_matrix(task, by_rows(output(task, 2), task->n), by_columns(task->v, ldv(task)), ldv(task),
                    task->n);
    }
    return converged(info);
}

/* ---- Eigenvalues ---- */

static char triangle(const td_matrix_task *task) { return task->options->upper ? 'U' : 'L'; }

static double eigh_query(const td_matrix_task *task) {
    elem size = 0;
    LAPACK(REAL_OR_COMPLEX(syevd, heevd), 'V', triangle(task), task->n, NULL, task->lda, NULL, &size,
           -1 IF_COMPLEX(&(part){0}, -1), &(int){0}, -1);
    return queried(size);
}

static td_linalg_fault eigh(td_matrix_task *task) {
    if (!load_a(task, triangle(task))) return TD_LINALG_A_NOT_FINITE;
    int info =
        LAPACK(REAL_OR_COMPLEX(syevd, heevd), 'V', triangle(task), task->n, task->a, task->lda, task->values,
               task->work, task->lwork IF_COMPLEX(task->rwork, task->lrwork), task->iwork, task->liwork);
    store_values(task, 0);
    store(task, 1, task->a, task->n, task->n);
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

/* ---- Least squares; b has room for x too ---- */

static int ldb(const td_matrix_task *task) { return (int)td_max(task->m, task->n); }

static int gelsd(const td_matrix_task *task, elem *work, int lwork, __attribute__((unused)) part *rwork,
                 int *iwork) {
    int rank;
    return LAPACK(gelsd, task->m, task->n, (int)task->job->sizes.b_columns, task->a, task->lda, task->b,
                  ldb(task), task->values, (part)task->options->rcond, &rank, work, lwork IF_COMPLEX(rwork),
                  iwork);
}

static double lstsq_query(const td_matrix_task *task) {
    elem size = 0;
    gelsd(task, &size, -1, &(part){0}, &(int){0});
    return queried(size);
}

static td_linalg_fault lstsq(td_matrix_task *task) {
    int64_t sides = task->job->sizes.b_columns, b_count = ldb(task) * sides;
    strided b = by_columns(task->b, ldb(task));
    if (!load_a(task, 0)) return TD_LINALG_A_NOT_FINITE;
    if (task->m < task->n) memset(task->b, 0, (size_t)b_count * sizeof(elem));
    copy_matrix(task, b, input(task, &task->job->b), task->m, sides);
    if (!all_finite(task->b, b_count)) return TD_LINALG_B_NOT_FINITE;
    int info = gelsd(task, task->work, task->lwork, task->rwork, task->iwork);
    copy_matrix(task, by_rows(output(task, 0), sides), b, task->n, sides);
    return converged(info);
}

const td_matrix_methods TD_NAME(linalg_orthogonal) = {{
    [TD_LINALG_QR] = {qr},
    [TD_LINALG_SVD] = {svd, svd_query},
    [TD_LINALG_EIGH] = {eigh, eigh_query},
    [TD_LINALG_EIG] = {eig, eig_query},
    [TD_LINALG_LSTSQ] = {lstsq, lstsq_query},
}};
