/* For triangular_tmpl.c: LU factorization of task->a, and how far its pivots can be trusted. task->iwork
 * starts with the row swaps, counted from 1. */
#pragma once

#include "kernels/linalg/substitution.h"

/* Among NaNs a search for the largest has no answer, and its result is about to be used as an index. */
static bool place_swaps(const td_matrix_task *task, int first, int width) {
    int *swaps = task->iwork + first;
    for (int i = 0; i < width; i++) swaps[i] = (int)td_max(td_min(first + swaps[i], task->m), first + i + 1);
    return true;
}

/* OpenBLAS multiplies by the reciprocal of a pivot, which a subnormal one does not have. */
static bool quick_lu_panel(td_matrix_task *task, int first, int width) {
    LAPACK(getrf, task->m - first, width, entry(task, task->a, first, first), task->lda, task->iwork + first);
    return place_swaps(task, first, width);
}

static bool safe_lu_panel(td_matrix_task *task, int first, int width) {
    LAPACK(getrf2, task->m - first, width, entry(task, task->a, first, first), task->lda,
           task->iwork + first);
    return place_swaps(task, first, width);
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

/* These alone give U. */
static const td_panel_steps quick_lu = {quick_lu_panel, lu_update}, safe_lu = {safe_lu_panel, lu_update};

/* A panel of L has yet to follow the swaps of the panels after it. */
static void finish_swaps(const void *context, int first, int count) {
    const td_matrix_task *task = context;
    int panel = (int)task->job->sizes.panel;
    for (int column = first; column < first + count; column += panel)
        swap_rows(task, column, panel, column + panel, task->k);
}

static void factor_lu(td_matrix_task *task, const td_panel_steps *steps) {
    td_factor_by_panels(task, steps);
    td_for_ranges(task, task->k, (int)task->job->sizes.panel, 20.0 * task->k, finish_swaps, task);
}

/* Whether each element of the diagonal is zero, or within a factor `bound` of 1. */
static bool diagonal_is_within(const td_matrix_task *task, part bound) {
    for (int j = 0; j < task->k; j++)
        if (!is_zero_or_within(*entry(task, task->a, j, j), bound)) return false;
    return true;
}

/* The sum of the products of two runs, and the sum of the first one's squares. */
static elem dot_and_squares(const elem *u, const elem *w, int64_t count, part *squares) {
    vector straight = {0}, crossed = {0}, own = {0};
    for (int64_t at = 0, parts = count * PARTS; at < parts; at += VECTOR_PARTS) {
        const int64_t present = td_min(parts - at, VECTOR_PARTS);
        const vector x = load_parts((const part *)u + at, present),
                     y = load_parts((const part *)w + at, present);
        straight = td_fma(x, y, straight), own = td_fma(x, x, own);
        if (PARTS == 2) crossed = td_fma(x, td_swap_pairs(y), crossed);
    }
    straight = fold_pairs(straight), own = fold_pairs(own);
    *squares = own[0] + own[1];
    elem sum = straight[0] + (PARTS == 2 ? -straight[1] : straight[1]);
    if (PARTS == 2) ((part *)&sum)[PARTS - 1] = fold_pairs(crossed)[0] + fold_pairs(crossed)[1];
    return sum;
}

/* LINPACK's estimate of the condition number, for columns of length 1: it solves the transposed system, for
 * signs on the right that make the solution grow. True if that is small enough to rule out a pivot made of
 * rounding errors, and if the pivots are far from the ends of the range. Sets task->pivot to the weakest. */
static bool pivots_are_sound(td_matrix_task *task) {
    const int n = task->n;
    elem *w = task->work;
    part weakest = INFINITY, squares;
    bool is_moderate = true;
    for (int j = 0; j < n; j++) {
        const elem *column = entry(task, task->a, 0, j), sum = dot_and_squares(column, w, j, &squares);
        const part size = larger_part(column[j]), length = (part)sqrt(squares + size * size);
        const part strength = size == 0 ? 0 : size / length;
        if (strength < weakest) weakest = strength, task->pivot = j;
        is_moderate &= is_zero_or_within(column[j], MODERATE);
        w[j] = -(sum + (part)copysign(length, creal(sum))) / column[j];
    }
    BLAS(trsv, CblasColMajor, CblasLower, CblasTrans, CblasUnit, n, task->a, task->lda, w, 1);
    dot_and_squares(w, w, n, &squares);
    return is_moderate && squares < SOUND_CONDITION * SOUND_CONDITION;
}
