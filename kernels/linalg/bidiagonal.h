/* For orthogonal_tmpl.c: the singular vectors of a real upper bidiagonal matrix, by divide and conquer. As in
 * tridiagonal.h, LAPACK solves the parts above and below a middle row, and workers share their merge. */
#pragma once

#include "kernels/linalg/secular.h"

void FORTRAN(lasd0)(const int *rows, const int *extra_columns, part *values, part *beside, part *left,
                    const int *left_leading, part *right, const int *right_leading, const int *leaf_order,
                    int *more_work, part *work, int *info);
void FORTRAN(lasd2)(const int *above, const int *below, const int *extra_columns, int *roots, part *values,
                    part *weights, const part *middle_value, const part *middle_beside, part *left,
                    const int *left_leading, part *right, const int *right_leading, part *poles,
                    part *kept_left, const int *kept_left_leading, part *kept_right,
                    const int *kept_right_leading, int *work, int *more_work, int *rows, int *order,
                    int *kinds, int *info);
void FORTRAN(lasd4)(const int *count, const int *which, const part *poles, const part *weights,
                    part *differences, const part *coupling, part *root, part *sums, int *info);

typedef struct {
    const td_matrix_task *task;
    int n, middle, leading; /* the row between the parts, and the leading dimension of `left` and `right` */
    part *values, *beside, *work;
    part *left, *right; /* the vectors are the columns of one, and the rows of the other */
    atomic_int *failure;

    /* The merge: the values that were not deflated are the roots of a secular equation. */
    int roots;
    part coupling, *poles, *weights, *exact_weights, *kept_left, *kept_right, *small_vectors;
    int *rows;  /* where each row of the small problem's vectors comes from, counted from 1 */
    int *kinds; /* after the first, how many kept vectors lie above the middle, below it, and on both sides */
} bidiagonal;

static inline part *left_vector(const bidiagonal *b, int which) {
    return b->left + (ptrdiff_t)which * b->leading;
}

/* The upper part has one column more than it has rows. */
static void solve_parts(const void *context, int first, int count) {
    const bidiagonal *b = context;
    const ptrdiff_t upper_columns = b->middle + 1;
    for (int is_lower = first, info = 0; is_lower < first + count; is_lower++) {
        const int start = is_lower ? b->middle + 1 : 0, end = is_lower ? b->n : b->middle + 1;
        const int rows = end - start - !is_lower;
        for (ptrdiff_t j = start; j < end; j++) {
            part *left = b->left + j * b->leading, *right = b->right + j * b->leading;
            memset(left, 0, (size_t)b->n * sizeof(part)), memset(right, 0, (size_t)b->n * sizeof(part));
            left[j] = right[j] = 1;
        }
        const ptrdiff_t corner = start * (1 + (ptrdiff_t)b->leading);
        CALL(FORTRAN(lasd0), &rows, &(int){!is_lower}, b->values + start, b->beside + start, b->left + corner,
             &b->leading, b->right + corner, &b->leading, &(int){TD_LEAF_ORDER},
             b->task->iwork + (ptrdiff_t)8 * start,
             b->work + is_lower * (3 * upper_columns + 2) * upper_columns, &info);
        if (info) *b->failure = info;
    }
}

/* Each root's left vector receives its gaps: each pole's square less the root's own. */
static void find_singular_roots(const void *context, int first, int count) {
    const bidiagonal *b = context;
    for (int j = first, info = 0; j < first + count; j++) {
        part *gaps = left_vector(b, j), *sums = b->small_vectors + (ptrdiff_t)j * b->roots;
        CALL(FORTRAN(lasd4), &b->roots, &(int){j + 1}, b->poles, b->weights, gaps, &b->coupling,
             b->values + j, sums, &info);
        if (info) *b->failure = info;
        for (int i = 0; i < b->roots; i++) gaps[i] *= sums[i];
        if (b->roots == 1) gaps[0] = -b->coupling; /* which the root finder leaves out */
    }
}

/* The weights for which the roots found are exact. Only with those are the vectors orthogonal. */
static void fit_singular_weights(const void *context, int first, int count) {
    const bidiagonal *b = context;
    const int end = first + count, last = b->roots - 1;
    part *restrict fitted = b->exact_weights;
    const part *poles = b->poles;
    for (int i = first; i < end; i++) fitted[i] = left_vector(b, last)[i];
    for (int j = 0; j < last; j++) {
        const part *gaps = left_vector(b, j), under = poles[j], over = poles[j + 1];
        for (int i = first; i < td_min(j + 1, end); i++)
            fitted[i] *= gaps[i] / ((poles[i] - over) * (poles[i] + over));
        for (int i = (int)td_max(j + 1, first); i < end; i++)
            fitted[i] *= gaps[i] / ((poles[i] - under) * (poles[i] + under));
    }
    for (int i = first; i < end; i++) fitted[i] = (part)copysign(sqrt(fabs(fitted[i])), b->weights[i]);
}

/* To length 1, and into the order of the kept vectors. */
static void arrange_small_vector(const bidiagonal *b, int which) {
    const part *from = left_vector(b, which);
    part *restrict to = b->small_vectors + (ptrdiff_t)which * b->roots;
    const part scale = 1 / real_norm(from, b->roots);
    to[0] = from[0] * scale;
    for (int i = 1; i < b->roots; i++) to[i] = from[b->rows[i] - 1] * scale;
}

typedef struct {
    int first, count;
} span;

/* Some elements of some vectors become, or gain, their sums over some of the kept vectors. */
static void combine(const bidiagonal *b, bool is_left, span vectors, span elements, span kept, bool adds) {
    const part *small = b->small_vectors + (ptrdiff_t)vectors.first * b->roots + kept.first;
    const ptrdiff_t n = b->n, leading = b->leading;
    if (is_left)
        REAL_BLAS(gemm, CblasColMajor, CblasNoTrans, CblasNoTrans, elements.count, vectors.count, kept.count,
                  1, b->kept_left + elements.first + kept.first * n, b->n, small, b->roots, adds,
                  b->left + elements.first + vectors.first * leading, b->leading);
    else
        REAL_BLAS(gemm, CblasColMajor, CblasTrans, CblasNoTrans, vectors.count, elements.count, kept.count, 1,
                  small, b->roots, b->kept_right + kept.first + elements.first * n, b->n, adds,
                  b->right + vectors.first + elements.first * leading, b->leading);
}

/* Most kept vectors are zero on one side of the middle. A product of no depth clears its result. */
static void expand_vectors(const bidiagonal *b, bool is_left, span vectors) {
    const span upper = {0, b->middle + 1}, lower = {upper.count, b->n - upper.count};
    const int above = 1 + b->kinds[0], below = b->kinds[1], both = b->kinds[2];
    combine(b, is_left, vectors, upper, (span){0, above}, false);
    if (both) combine(b, is_left, vectors, upper, (span){above + below, both}, true);
    combine(b, is_left, vectors, lower, (span){above, below + both}, false);
}

static void make_singular_vectors(const void *context, int first, int count) {
    const bidiagonal *b = context;
    for (int j = first; j < first + count; j++) {
        part *restrict singular = left_vector(b, j);
        for (int i = 0; i < b->roots; i++) singular[i] = b->exact_weights[i] / singular[i];
        arrange_small_vector(b, j);
    }
    expand_vectors(b, false, (span){first, count});
    for (int j = first; j < first + count; j++) {
        part *restrict singular = left_vector(b, j);
        for (int i = 1; i < b->roots; i++) singular[i] *= b->poles[i];
        singular[0] = -1;
        arrange_small_vector(b, j);
    }
    expand_vectors(b, true, (span){first, count});
}

/* Leaves the values in no order. */
static void merge_parts(bidiagonal *b) {
    const ptrdiff_t n = b->n;
    const int below = b->n - b->middle - 1;
    int *order = b->task->iwork, info = 0;
    b->weights = b->work, b->exact_weights = b->work + n, b->poles = b->work + 2 * n;
    b->kept_left = b->work + 3 * n, b->kept_right = b->kept_left + n * n;
    b->small_vectors = b->kept_right + n * n;
    b->rows = order + n, b->kinds = order + 2 * n;
    list_ascending(b->values, b->middle, order);
    order[b->middle] = 0;
    list_ascending(b->values + b->middle + 1, below, order + b->middle + 1);
    for (int i = 0; i < n; i++) order[i]++;
    CALL(FORTRAN(lasd2), &b->middle, &below, &(int){0}, &b->roots, b->values, b->weights,
         &(part){b->values[b->middle]}, b->beside + b->middle, b->left, &b->leading, b->right, &b->leading,
         b->poles, b->kept_left, &b->n, b->kept_right, &b->n, order + 3 * n, order + 4 * n, b->rows, order,
         b->kinds, &info);

    const part length = real_norm(b->weights, b->roots);
    for (int i = 0; i < b->roots; i++) b->weights[i] /= length;
    b->coupling = length * length;
    td_for_ranges(b->task, b->roots, 8, 1000.0 * b->roots, find_singular_roots, b);
    if (*b->failure) return;
    td_for_ranges(b->task, b->roots, 32, 40.0 * b->roots, fit_singular_weights, b);
    td_for_ranges(b->task, b->roots, td_even_width(b->roots, 96), 2.0 * (double)n * b->roots,
                  make_singular_vectors, b);
}

/* Where an element is lost in the rounding of the largest, LAPACK's driver splits or mends the matrix. */
static bool has_negligible_element(const bidiagonal *b, int exponent) {
    const double least = ldexp(PART_EPSILON, exponent);
    for (int i = 0; i < 2 * b->n - 1; i++)
        if (fabs(b->values[i]) < least) return true;
    return false;
}

/* The diagonal and what is above it are in task->values, and not all zero. The values replace the diagonal,
 * in no order. `vectors` has room for the left ones, then the right ones, then the work. Returns LAPACK's
 * info. */
static int solve_bidiagonal(const td_matrix_task *task, part *vectors, int leading) {
    const int n = task->k;
    part *values = task->values, *right = vectors + (ptrdiff_t)leading * n;
    atomic_int failure = 0;
    bidiagonal b = {task,    n,     n / 2,   leading, values, values + n, right + (ptrdiff_t)leading * n,
                    vectors, right, &failure};
    const int exponent = largest_exponent(values, 2 * n - 1);
    if (has_negligible_element(&b, exponent))
        return LAPACK_IN(REAL_LETTER, bdsdc, 'U', 'I', n, values, b.beside, vectors, leading, right, leading,
                         NULL, NULL, b.work, task->iwork);

    scale_exactly(values, 2 * n - 1, -exponent);
    td_for_ranges(task, 2, 1, (double)n * n * n, solve_parts, &b);
    if (!failure) merge_parts(&b);
    scale_exactly(values, n, exponent);
    return failure;
}
