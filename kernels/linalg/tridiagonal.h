/* For orthogonal_tmpl.c: the eigenvectors of a real symmetric tridiagonal matrix, by divide and conquer.
 * LAPACK solves the two halves side by side. Their merge, which is half of all the work, is done here in
 * ranges that workers share: it is the method of Gu and Eisenstat, on LAPACK's deflation and root finder. */
#pragma once

#include "kernels/linalg/secular.h"

void FORTRAN(laed2)(int *roots, const int *n, const int *first_half, part *values, part *vectors,
                    const int *leading, int *order, part *coupling, part *z, part *poles, part *weights,
                    part *kept_vectors, int *work, int *rows, int *more_work, int *kinds, int *info);
void FORTRAN(laed4)(const int *count, const int *which, const part *poles, const part *weights,
                    part *distances, const part *coupling, part *root, int *info);

typedef struct {
    const td_matrix_task *task;
    int n, half, leading; /* the first half's order, and the leading dimension of `vectors` */
    part *values, *beside, *vectors, *work;
    atomic_int *failure;

    /* The merge: the values that were not deflated are the roots of a secular equation. */
    int roots;
    part coupling, *poles, *weights, *exact_weights, *kept_vectors, *small_vectors;
    int *rows;  /* where each row of the small problem's vectors comes from, counted from 1 */
    int *kinds; /* how many kept vectors lie in the first half, in both, and in the second */
} tridiagonal;

static inline part *vector_at(const tridiagonal *t, int column) {
    return t->vectors + (ptrdiff_t)column * t->leading;
}

static void solve_halves(const void *context, int first, int count) {
    const tridiagonal *t = context;
    for (int which = first; which < first + count; which++) {
        const int start = which * t->half, order = which ? t->n - t->half : t->half;
        part *work = t->work + which * (1 + (4 + (ptrdiff_t)t->half) * t->half);
        for (int j = start; j < start + order; j++) memset(vector_at(t, j), 0, (size_t)t->n * sizeof(part));
        const int info = LAPACK_IN(REAL_LETTER, stedc, 'I', order, t->values + start, t->beside + start,
                                   vector_at(t, start) + start, t->leading, work, 1 + (4 + order) * order,
                                   t->task->iwork + (ptrdiff_t)which * (3 + 5 * t->half), 3 + 5 * order);
        if (info) *t->failure = info;
    }
}

/* Each root's column receives its distances from the poles. */
static void find_roots(const void *context, int first, int count) {
    const tridiagonal *t = context;
    for (int j = first, info = 0; j < first + count; j++) {
        CALL(FORTRAN(laed4), &t->roots, &(int){j + 1}, t->poles, t->weights, vector_at(t, j), &t->coupling,
             t->values + j, &info);
        if (info) *t->failure = info;
    }
}

/* The weights for which the roots found are exact. Only with those are the vectors orthogonal. */
static void fit_weights(const void *context, int first, int count) {
    const tridiagonal *t = context;
    const int end = first + count;
    part *restrict fitted = t->exact_weights;
    const part *poles = t->poles;
    for (int i = first; i < end; i++) fitted[i] = -vector_at(t, i)[i];
    for (int j = 0; j < t->roots; j++) {
        const part *distances = vector_at(t, j);
        for (int i = first; i < td_min(j, end); i++) fitted[i] *= distances[i] / (poles[i] - poles[j]);
        for (int i = (int)td_max(j + 1, first); i < end; i++)
            fitted[i] *= distances[i] / (poles[i] - poles[j]);
    }
    for (int i = first; i < end; i++) fitted[i] = (part)copysign(sqrt(fitted[i]), t->weights[i]);
}

/* The root finder gives a problem of one or two roots its finished vectors. */
static void make_small_vector(const tridiagonal *t, part *restrict column, part *restrict to) {
    part scale = 1;
    if (t->roots > 2) {
        for (int i = 0; i < t->roots; i++) column[i] = t->exact_weights[i] / column[i];
        scale /= real_norm(column, t->roots);
    }
    for (int i = 0; i < t->roots; i++) to[i] = column[t->rows[i] - 1] * scale;
}

static void multiply_half(const tridiagonal *t, int rows, int columns, int depth, const part *kept,
                          const part *small, part *to) {
    for (int j = 0; j < columns && depth == 0; j++)
        memset(to + (ptrdiff_t)j * t->leading, 0, (size_t)rows * sizeof(part));
    if (depth == 0) return;
    REAL_BLAS(gemm, CblasColMajor, CblasNoTrans, CblasNoTrans, rows, columns, depth, 1, kept, rows, small,
              t->roots, 0, to, t->leading);
}

static void make_vectors(const void *context, int first, int count) {
    const tridiagonal *t = context;
    part *small = t->small_vectors + (ptrdiff_t)first * t->roots;
    for (int j = 0; j < count; j++)
        make_small_vector(t, vector_at(t, first + j), small + (ptrdiff_t)j * t->roots);
    const int upper = t->kinds[0] + t->kinds[1], lower = t->kinds[1] + t->kinds[2];
    multiply_half(t, t->half, count, upper, t->kept_vectors, small, vector_at(t, first));
    multiply_half(t, t->n - t->half, count, lower, t->kept_vectors + (ptrdiff_t)t->half * upper,
                  small + t->kinds[0], vector_at(t, first) + t->half);
}

/* Leaves the values in no order. */
static void merge_halves(tridiagonal *t) {
    const ptrdiff_t n = t->n;
    int *order = t->task->iwork, info = 0;
    part *z = t->exact_weights = t->work;
    t->poles = z + n, t->weights = z + 2 * n, t->kept_vectors = z + 3 * n, t->small_vectors = z + (3 + n) * n;
    t->rows = order + n, t->kinds = order + 2 * n;
    for (int j = 0; j < n; j++) {
        z[j] = vector_at(t, j)[t->half - (j < t->half)];
        order[j] = 1 + (j < t->half ? j : j - t->half);
    }
    CALL(FORTRAN(laed2), &t->roots, &t->n, &t->half, t->values, t->vectors, &t->leading, order, &t->coupling,
         z, t->poles, t->weights, t->kept_vectors, order + 3 * n, t->rows, order + 4 * n, t->kinds, &info);
    if (t->roots == 0) return;

    td_for_ranges(t->task, t->roots, 8, 600.0 * t->roots, find_roots, t);
    if (*t->failure) return;
    if (t->roots > 2) td_for_ranges(t->task, t->roots, 32, 40.0 * t->roots, fit_weights, t);
    td_for_ranges(t->task, t->roots, 80, (double)n * t->roots, make_vectors, t);
}

/* The diagonal and what is beside it are in task->values, and not all zero. The values replace the diagonal,
 * and the vectors go to task->u. Returns LAPACK's info. */
static int solve_tridiagonal(const td_matrix_task *task) {
    const int n = task->n;
    atomic_int failure = 0;
    tridiagonal t = {task,
                     n,
                     n / 2,
                     PARTS == 2 ? n : task->lda,
                     task->values,
                     (part *)task->values + n,
                     PARTS == 2 ? task->work : task->u,
                     PARTS == 2 ? task->rwork : task->work,
                     &failure};

    const int exponent = largest_exponent(t.values, 2 * n - 1);
    scale_exactly(t.values, 2 * n - 1, -exponent);

    t.coupling = t.beside[t.half - 1];
    for (int i = t.half - 1; i <= t.half; i++) t.values[i] -= (part)fabs(t.coupling);
    td_for_ranges(task, 2, 1, (double)n * n * n, solve_halves, &t);
    if (!failure) merge_halves(&t);
    if (failure) return failure;

    list_ascending(t.values, n, task->iwork);
    part *sorted = t.work + n;
    for (int j = 0; j < n; j++) {
        t.work[j] = (part)ldexp(t.values[task->iwork[j]], exponent);
        memcpy(sorted + (ptrdiff_t)j * n, vector_at(&t, task->iwork[j]), (size_t)n * sizeof(part));
    }
    memcpy(t.values, t.work, (size_t)n * sizeof(part));
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++) *entry(task, task->u, i, j) = sorted[i + (ptrdiff_t)j * n];
    return 0;
}
