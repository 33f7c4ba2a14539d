/* For templates: BLAS and LAPACK under one name for all four dtypes, and the copies in and out.
 *
 * Only LAPACKE's column-major _work routines are used, because the others allocate. LAPACK sees private
 * copies alone, checked after they were made: one infinity makes some of its iterations endless. */
#pragma once

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

#include "kernels/layout/copy.h"
#include "kernels/linalg/elements.h"
#include "kernels/linalg/panels.h"

#if defined TD_IS_FLOAT32
#define LETTER s
#elif defined TD_IS_FLOAT64
#define LETTER d
#elif defined TD_IS_COMPLEX64
#define LETTER c
#else
#define LETTER z
#endif

#ifdef PART_IS_FLOAT
#define REAL_LETTER s
#else
#define REAL_LETTER d
#endif

#ifdef TD_IS_COMPLEX
#define REAL_OR_COMPLEX(real_name, complex_name) complex_name
#define IF_COMPLEX(...) , __VA_ARGS__
#define SCALAR(x) (&(elem){x})
#else
#define REAL_OR_COMPLEX(real_name, complex_name) real_name
#define IF_COMPLEX(...)
#define SCALAR(x) (x)
#endif

#define ROUTINE_(library, letter, name, suffix) library##letter##name##suffix
#define ROUTINE(library, letter, name, suffix) ROUTINE_(library, letter, name, suffix)

#define BLAS(name, ...) (td_blas_enter(), ROUTINE(cblas_, LETTER, name, )(__VA_ARGS__), td_blas_leave())

/* Its value is `info`. */
#define LAPACK(name, ...) LAPACK_IN(LETTER, name, __VA_ARGS__)
#define LAPACK_IN(letter, name, ...)                                                                         \
    ({                                                                                                       \
        td_blas_enter();                                                                                     \
        int info_ = ROUTINE(LAPACKE_, letter, name, _work)(LAPACK_COL_MAJOR, __VA_ARGS__);                   \
        td_blas_leave();                                                                                     \
        info_;                                                                                               \
    })

/* An element of the task's a, or of its u: they have the same leading dimension. */
static inline elem *entry(const td_matrix_task *task, void *matrix, int row, int column) {
    return (elem *)matrix + row + (ptrdiff_t)column * task->lda;
}

static inline void *output(const td_matrix_task *task, int which) {
    return td_job_output(task->job, which, task->index);
}

typedef struct {
    elem *data;
    int64_t row_stride, column_stride;
} strided_matrix;

static inline strided_matrix by_columns(void *data, int64_t leading) {
    return (strided_matrix){data, 1, leading};
}
static inline strided_matrix by_rows(void *data, int64_t leading) {
    return (strided_matrix){data, leading, 1};
}
static inline strided_matrix input(const td_matrix_task *task, const td_stack *stack) {
    return (strided_matrix){stack->data ? (elem *)td_stack_at(stack, task->index) : NULL, stack->row_stride,
                            stack->column_stride};
}
static inline strided_matrix transposed_matrix(strided_matrix x) {
    return (strided_matrix){x.data, x.column_stride, x.row_stride};
}
static inline elem *element(strided_matrix x, int64_t row, int64_t column) {
    return x.data + row * x.row_stride + column * x.column_stride;
}

static inline void describe(td_view *view, strided_matrix matrix, int64_t rows, int64_t columns) {
    view->data = (char *)matrix.data;
    view->dtype = TD_DTYPE;
    view->rank = 2;
    view->shape[0] = rows, view->shape[1] = columns;
    view->strides[0] = matrix.row_stride, view->strides[1] = matrix.column_stride;
}

__attribute__((noinline)) static void copy_matrix(const td_matrix_task *task, strided_matrix to,
                                                  strided_matrix from, int64_t rows, int64_t columns) {
    td_view to_view, from_view;
    describe(&to_view, to, rows, columns);
    describe(&from_view, from, rows, columns);
    if (task->runtime)
        td_copy(task->runtime, &to_view, &from_view);
    else
        td_copy_serial(&to_view, &from_view);
}

/* Whether task->a is finite: all of it, or with 'L' or 'U' that triangle. */
__attribute__((noinline)) static bool a_is_finite(const td_matrix_task *task, char triangle) {
    if (!triangle && task->lda == task->m) return all_finite(task->a, (int64_t)task->m * task->n);
    bool finite = true;
    for (int j = 0; j < task->n; j++) {
        int first = triangle == 'L' ? j : 0, end = triangle == 'U' ? j + 1 : task->m;
        finite &= all_finite(entry(task, task->a, first, j), end - first);
    }
    return finite;
}

/* Copies the matrix to task->a, column-major, and says whether the copy is finite. */
static inline bool load_a(const td_matrix_task *task, char triangle) {
    copy_matrix(task, by_columns(task->a, task->lda), input(task, &task->job->a), task->m, task->n);
    return a_is_finite(task, triangle);
}

/* LU and QR commute with scaling the columns. So those of task->a that lack the headroom are shifted down,
 * and their part of the upper factor is shifted back afterwards. */
static inline void make_headroom(const td_matrix_task *task) {
    for (int j = 0; j < task->n; j++) {
        elem *column = entry(task, task->a, 0, j);
        part_bits too_large = 0;
        for (int64_t i = 0; i < (int64_t)task->m * PARTS; i++)
            too_large |= -(part_bits)((((part *)column)[i] > ROOMY) | (((part *)column)[i] < -ROOMY));
        td_column_shifts(task)[j] = too_large ? -HEADROOM : 0;
        for (int i = 0; too_large && i < task->m; i++) column[i] = shifted(column[i], -HEADROOM);
    }
}

static inline void give_back_headroom(const td_matrix_task *task) {
    for (int j = 0; j < task->n; j++)
        for (int i = 0; td_column_shifts(task)[j] && i < td_min(j + 1, task->m); i++)
            *entry(task, task->a, i, j) = shifted(*entry(task, task->a, i, j), HEADROOM);
}

/* Copies the first rows and columns of task->a or task->u to an output. */
static inline elem *store(const td_matrix_task *task, int which, void *matrix, int rows, int columns) {
    elem *to = output(task, which);
    copy_matrix(task, by_rows(to, columns), by_columns(matrix, task->lda), rows, columns);
    return to;
}

static inline void conjugate_run(elem *run, int64_t count) {
    for (int64_t i = 0; PARTS == 2 && i < count; i++) ((part *)run)[2 * i + 1] *= -1;
}

/* Both take row-major matrices. */
static inline void clear_below_diagonal(elem *matrix, int64_t rows, int64_t columns) {
    for (int64_t i = 1; i < rows; i++)
        memset(matrix + i * columns, 0, (size_t)td_min(i, columns) * sizeof(elem));
}

static inline void clear_above_diagonal(elem *matrix, int64_t rows, int64_t columns) {
    for (int64_t i = 0; i < td_min(rows, columns); i++)
        memset(matrix + i * columns + i + 1, 0, (size_t)(columns - i - 1) * sizeof(elem));
}
