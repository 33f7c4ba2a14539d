/* For triangular_tmpl.c: a triangular solve with a few right-hand sides. Each element of the triangle is used
 * only a few times, so it is read where it lies: copying and packing it for BLAS would cost more. */
#pragma once

#include "kernels/linalg/lapack.h"
#include "kernels/simd.h"

enum { MOST_SUBSTITUTED = 4, STEPS_AT_ONCE = 128 };

/* T x = b for each side, where T(i, j) = at[i * down + j * across], and one of those strides is 1. */
typedef struct {
    const elem *at;
    int64_t down, across;
    int n, sides, first_step;
    bool lower, unit_diagonal;
    elem *x; /* each side's n values, at first those of b */
} triangle_system;

static inline elem dot_product(const elem *row, const elem *x, int64_t count) {
    typedef part vector __attribute__((vector_size(TD_VECTOR_BYTES)));
    enum { WIDTH = sizeof(vector) / sizeof(part) };
    const part *a = (const part *)row, *b = (const part *)x;
    vector straight[2] = {{0}}, crossed[2] = {{0}};
    int64_t at = 0;
    for (; at + 2 * (int64_t)WIDTH <= count * PARTS; at += 2 * (int64_t)WIDTH)
        for (int64_t half = 0; half < 2; half++) {
            const vector u = td_load(a + at + half * WIDTH), v = td_load(b + at + half * WIDTH);
            straight[half] += u * v;
            crossed[half] += u * td_swap_pairs(v);
        }
    const vector products = straight[0] + straight[1], mixed = crossed[0] + crossed[1];
    part even = 0, odd = 0, im = 0;
    for (int i = 0; i < WIDTH; i += 2)
        even += products[i], odd += products[i + 1], im += mixed[i] + mixed[i + 1];
    for (; at + 1 < count * PARTS; at += 2) {
        even += a[at] * b[at], odd += a[at + 1] * b[at + 1];
        im += a[at] * b[at + 1] + a[at + 1] * b[at];
    }
#ifdef TD_IS_COMPLEX
    return __builtin_complex(even - odd, im);
#else
    (void)im;
    return at < count ? even + odd + a[at] * b[at] : even + odd;
#endif
}

static inline void subtract_multiple(elem *restrict x, const elem *restrict column, int64_t count,
                                     elem factor) {
#ifdef TD_IS_COMPLEX
    enum { WIDTH = TD_VECTOR_BYTES / sizeof(part) };
    const part re = __real__ factor, im = __imag__ factor, *a = (const part *)column;
    part *y = (part *)x, signed_im[WIDTH];
    for (int i = 0; i < WIDTH; i++) signed_im[i] = i % 2 ? im : -im;
    int64_t at = 0;
    for (; at + WIDTH <= 2 * count; at += WIDTH)
        td_store(y + at, td_load(y + at) -
                             (td_load(a + at) * re + td_swap_pairs(td_load(a + at)) * td_load(signed_im)));
    for (; at < 2 * count; at++) y[at] -= a[at] * re + a[at ^ 1] * signed_im[at % 2];
#else
    for (int64_t i = 0; i < count; i++) x[i] -= column[i] * factor;
#endif
}

/* A step takes a row's products with what is known, or a column's from what is not. */
static void take_steps(const void *context, __attribute__((unused)) int64_t tile,
                       __attribute__((unused)) void *scratch) {
    const triangle_system *system = context;
    const int n = system->n;
    for (int step = system->first_step; step < td_min(system->first_step + STEPS_AT_ONCE, n); step++) {
        const int64_t i = system->lower ? step : n - 1 - step;
        const int64_t known = system->lower ? 0 : i + 1, unknown = system->lower ? i + 1 : 0;
        const elem pivot = system->at[i * (system->down + system->across)];
        for (elem *x = system->x; x < system->x + (int64_t)system->sides * n; x += n) {
            if (system->across == 1)
                x[i] -= dot_product(system->at + i * system->down + known, x + known, step);
            if (!system->unit_diagonal) x[i] /= pivot;
            if (system->across != 1)
                subtract_multiple(x + unknown, system->at + i * system->across + unknown, n - 1 - step, x[i]);
        }
    }
}

static inline bool suits_substitution(const td_matrix_task *task) {
    const td_stack *a = &task->job->a, *b = &task->job->b;
    return (task->options->left_side ? b->columns : b->rows) <= td_min(MOST_SUBSTITUTED, task->n) &&
           (a->row_stride == 1 || a->column_stride == 1);
}

/* x a = b is the transposed system, and conj(a) x = b is a conj(x) = conj(b). task->a holds x meanwhile. */
static td_linalg_fault solve_by_substitution(td_matrix_task *task) {
    const td_linalg_options *options = task->options;
    const td_stack *b = &task->job->b;
    const strided a = input(task, &task->job->a);
    const int n = task->n, sides = (int)(options->left_side ? b->columns : b->rows);
    for (int i = 0; i < n && !options->unit_diagonal; i++)
        if (a.data[i * (a.row_stride + a.column_stride)] == 0) return task->pivot = i, TD_LINALG_SINGULAR;

    const bool turned = options->transpose_a == options->left_side;
    triangle_system system = {a.data,
                              turned ? a.column_stride : a.row_stride,
                              turned ? a.row_stride : a.column_stride,
                              n,
                              sides,
                              0,
                              options->lower != turned,
                              options->unit_diagonal,
                              task->a};
    const strided x = options->left_side ? by_columns(task->a, n) : by_rows(task->a, n);
    copy_matrix(task, x, input(task, b), b->rows, b->columns);
    if (options->conjugate_a) conjugate_run(task->a, (int64_t)sides * n);
    for (; system.first_step < n; system.first_step += STEPS_AT_ONCE)
        if (task->runtime) /* which notices a cancellation */
            td_for_tiles(task->runtime, 1, 0, take_steps, &system);
        else
            take_steps(&system, 0, NULL);
    if (options->conjugate_a) conjugate_run(task->a, (int64_t)sides * n);
    copy_matrix(task, by_rows(output(task, 0), b->columns), x, b->rows, b->columns);
    return TD_LINALG_DONE;
}
