/* For triangular_tmpl.c: a triangular solve with a few right-hand sides. Each element of the triangle is used
 * only a few times, so it is read where it lies: copying and packing it for BLAS would cost more. */
#pragma once

#include "kernels/linalg/lapack.h"
#include "kernels/simd.h"

enum {
    MOST_SUBSTITUTED = 4,
    LINES = 4, /* of a band: read together, they share the loads of x and arrive faster from memory */

};

/* T x = b for each side, where T(i, j) = at[i * down + j * across], and one of those strides is 1. */
typedef struct {
    const elem *at;
    int64_t down, across;
    int n, sides;
    bool lower, unit_diagonal;
    elem *x; /* each side's n values, at first those of b */
} triangle_system;

enum { VECTOR_PARTS = sizeof(vector) / sizeof(part) };

TD_INLINE vector load_parts(const part *from, int64_t count) {
    return count == VECTOR_PARTS ? td_load(from) : td_load_first(from, count, 0);
}

/* For each line, what goes with like parts, and for complex numbers what goes with unlike ones. */
typedef struct {
    vector straight[LINES], crossed[LINES];
} band_vectors;

TD_INLINE void add_products(band_vectors *sums, const part *rows, int64_t stride, const part *x,
                            int64_t count) {
    const vector known = load_parts(x, count);
#pragma GCC unroll 4
    for (int line = 0; line < LINES; line++) {
        const vector row = load_parts(rows + line * stride, count);
        sums->straight[line] = td_fma(row, known, sums->straight[line]);
        if (PARTS == 2) sums->crossed[line] = td_fma(row, td_swap_pairs(known), sums->crossed[line]);
    }
}

/* Leaves the sum of the even lanes in lane 0, and that of the odd ones in lane 1. */
TD_INLINE vector fold_pairs(vector x) {
#pragma GCC unroll 4
    for (size_t bytes = sizeof x / 2; bytes > sizeof(part); bytes /= 2)
        x += (vector)td_swap_groups((td_i32v)x, bytes);
    return x;
}

/* From each of LINES unknowns, the product of its row with the `count` known values. */
static inline void subtract_rows(elem *unknowns, const elem *rows, int64_t stride, const elem *known,
                                 int64_t count) {
    const part *a = (const part *)rows, *x = (const part *)known;
    const int64_t parts = count * PARTS;
    band_vectors sums = {0};
    int64_t at = 0;
    for (; at + VECTOR_PARTS <= parts; at += VECTOR_PARTS)
        add_products(&sums, a + at, stride * PARTS, x + at, VECTOR_PARTS);
    if (at < parts) add_products(&sums, a + at, stride * PARTS, x + at, parts - at);
#pragma GCC unroll 4
    for (int line = 0; line < LINES; line++) {
        const vector straight = fold_pairs(sums.straight[line]);
        part *y = (part *)(unknowns + line);
        y[0] -= PARTS == 2 ? straight[0] - straight[1] : straight[0] + straight[1];
        if (PARTS == 1) continue;
        const vector crossed = fold_pairs(sums.crossed[line]);
        y[1] -= crossed[0] + crossed[1];
    }
}

TD_INLINE vector add_multiples(vector sum, const part *columns, int64_t stride, const band_vectors *factors,
                               int64_t count) {
#pragma GCC unroll 4
    for (int line = 0; line < LINES; line++) {
        const vector column = load_parts(columns + line * stride, count);
        sum = td_fma(column, factors->straight[line], sum);
        if (PARTS == 2) sum = td_fma(td_swap_pairs(column), factors->crossed[line], sum);
    }
    return sum;
}

/* From each of `count` unknowns, LINES columns times their known values. */
static inline void subtract_columns(elem *unknowns, const elem *columns, int64_t stride, const elem *known,
                                    int64_t count) {
    vector signs = {0};
    for (int i = 0; i < VECTOR_PARTS; i++) signs[i] = i % 2 ? -1 : 1;
    band_vectors factors;
#pragma GCC unroll 4
    for (int line = 0; line < LINES; line++) {
        const part *factor = (const part *)(known + line);
        factors.straight[line] = td_splat(-factor[0]), factors.crossed[line] = factor[PARTS - 1] * signs;
    }
    const part *a = (const part *)columns;
    part *y = (part *)unknowns;
    const int64_t parts = count * PARTS, rest = parts % VECTOR_PARTS;
    int64_t at = 0;
    for (; at < parts - rest; at += VECTOR_PARTS)
        td_store(y + at, add_multiples(td_load(y + at), a + at, stride * PARTS, &factors, VECTOR_PARTS));
    if (rest)
        td_store_first(y + at, rest,
                       add_multiples(load_parts(y + at, rest), a + at, stride * PARTS, &factors, rest));
}

/* The small triangle on the diagonal that has the unknowns from `low` to before `high`. */
static inline void solve_corner(const triangle_system *system, elem *x, int64_t low, int64_t high) {
    const int64_t first = system->lower ? low : high - 1, onward = system->lower ? 1 : -1;
    for (int64_t i = first; i >= low && i < high; i += onward) {
        const elem *row = system->at + i * system->down;
        elem rest = x[i];
        for (int64_t j = first; j != i; j += onward) rest -= row[j * system->across] * x[j];
        x[i] = system->unit_diagonal ? rest : rest / row[i * system->across];
    }
}

/* Rows are taken from their unknowns before these are solved, and columns from the later ones afterwards. If
 * a band has fewer than LINES, it is the one with nothing to take: the first of rows, the last of columns. */
static void solve_bands(const td_matrix_task *task, const triangle_system *system) {
    const int64_t n = system->n;
    const bool by_row = system->across == 1, lower = system->lower;
    const int64_t lacking = by_row ? -n & (LINES - 1) : 0;
    for (int64_t band = 0; band < td_ceil_div(n, LINES); band++) {
        if (band % 32 == 31) td_notice_cancel(task);
        const int64_t before = td_max(band * LINES - lacking, 0),
                      done = td_min((band + 1) * LINES - lacking, n);
        const int64_t low = lower ? before : n - done, high = lower ? done : n - before;
        const int64_t known = lower ? 0 : high, unknown = lower ? high : 0;
        for (elem *x = system->x; x < system->x + system->sides * n; x += n) {
            if (by_row && before > 0)
                subtract_rows(x + low, system->at + low * system->down + known, system->down, x + known,
                              before);
            solve_corner(system, x, low, high);
            if (!by_row && done < n)
                subtract_columns(x + unknown, system->at + low * system->across + unknown, system->across,
                                 x + low, n - done);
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
    const strided_matrix a = input(task, &task->job->a);
    const int n = task->n, sides = (int)(options->left_side ? b->columns : b->rows);
    for (int i = 0; i < n && !options->unit_diagonal; i++)
        if (a.data[i * (a.row_stride + a.column_stride)] == 0) return task->pivot = i, TD_LINALG_SINGULAR;

    const bool turned = options->transpose_a == options->left_side;
    triangle_system system = {a.data,
                              turned ? a.column_stride : a.row_stride,
                              turned ? a.row_stride : a.column_stride,
                              n,
                              sides,
                              options->lower != turned,
                              options->unit_diagonal,
                              task->a};
    const strided_matrix x = options->left_side ? by_columns(task->a, n) : by_rows(task->a, n);
    copy_matrix(task, x, input(task, b), b->rows, b->columns);
    if (options->conjugate_a) conjugate_run(task->a, (int64_t)sides * n);
    solve_bands(task, &system);
    if (options->conjugate_a) conjugate_run(task->a, (int64_t)sides * n);
    copy_matrix(task, by_rows(output(task, 0), b->columns), x, b->rows, b->columns);
    return TD_LINALG_DONE;
}
