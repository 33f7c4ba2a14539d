/* For orthogonal_tmpl.c: the steps of a complex geev, taken one by one so that workers can share the
 * products. */
#pragma once

#include "kernels/linalg/reflectors.h"

#ifdef TD_IS_COMPLEX
/* The Schur vectors in task->u, times the eigenvectors of the triangle in task->v. */
static void transform_rows_back(const void *context, int first, int count) {
    const td_matrix_task *task = context;
    BLAS(trmm, CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit, count, task->n, SCALAR(1),
         task->v, task->lda, entry(task, task->u, first, 0), task->lda);
}

/* As geev leaves them: of length 1, with the largest element real. */
static void normalize_columns(const void *context, int first, int count) {
    const td_matrix_task *task = context;
    for (int j = first; j < first + count; j++) {
        part *column = (part *)entry(task, task->u, 0, j), *end = column + 2 * (ptrdiff_t)task->n,
             *top = column;
        double largest = 0, squares = 0, most = 0;
        for (const part *x = column; x < end; x++) largest = fabs(*x) > largest ? fabs(*x) : largest;
        for (part *z = column; z < end; z += 2) {
            const double re = z[0] / largest, im = z[1] / largest, square = re * re + im * im;
            squares += square;
            if (square > most) most = square, top = z;
        }
        const double length = sqrt(most * squares), re = top[0] / largest / length / largest,
                     im = top[1] / largest / length / largest;
        for (part *z = column; z < end; z += 2) {
            const double x = z[0], y = z[1];
            z[0] = (part)(x * re + y * im), z[1] = (part)(y * re - x * im);
        }
        top[1] = 0;
    }
}

static int eig_in_steps(const td_matrix_task *task) {
    const int n = task->n, lda = task->lda;
    const block a = {task->a, lda}, vectors = {task->u, lda};
    elem *scalars = task->b;
    part *balance = task->rwork;
    int low, high, found;
    LAPACK(gebal, 'B', n, a.data, lda, &low, &high, balance);
    LAPACK(gehrd, n, low, high, a.data, lda, scalars, task->work, task->lwork);
    for (int i = 0; i < n; i++) *entry(task, task->u, i, 0) = *entry(task, task->u, 0, i) = i == 0;
    reflect(&(reflection){task, from_corner(a, 1, 0), n - 1, n - 1, scalars + n, from_corner(vectors, 1, 1),
                          n - 1, scalars, true});
    const int info = LAPACK(hseqr, 'S', 'V', n, low, high, a.data, lda, task->values, task->u, lda,
                            task->work, task->lwork);
    if (info != 0) return info;
    LAPACK(trevc, 'R', 'A', NULL, n, a.data, lda, NULL, 1, task->v, lda, n, &found, task->work, balance + n);
    td_for_ranges(task, n, 80, 4.0 * n * n, transform_rows_back, task);
    LAPACK(gebak, 'B', 'R', n, low, high, balance, n, task->u, lda);
    td_for_ranges(task, n, 16, 100.0 * n, normalize_columns, task);
    return 0;
}
#endif
