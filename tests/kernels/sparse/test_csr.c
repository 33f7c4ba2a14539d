/* The sparse product at every level, against a plain loop. Small integers make every order of a sum exact. */
#include <complex.h>
#include <criterion/criterion.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/scalar.h"
#include "kernels/sparse/csr.h"
#include "tests/support/levels.h"
#include "tests/support/random.h"
#include "tests/support/runtime.h"

TestSuite(csr, .timeout = 120);

enum { ROWS = 40, DEPTH = 13 };

static td_view dense(td_dtype dtype, int rank, int64_t rows, int64_t columns) {
    td_view view = {NULL, dtype, rank, {rows, columns}};
    td_view_set_row_major(&view);
    view.data = malloc(td_view_bytes(&view));
    return view;
}

static void fill(const td_view *view, int64_t lowest, int64_t bound, uint64_t *seed) {
    const td_dtype part = td_dtype_part(view->dtype);
    for (size_t at = 0; at < td_view_bytes(view); at += td_element_size(part))
        td_scalar_store(
            (td_scalar){TD_SCALAR_FLOAT, .real = (double)(lowest + random_below(seed, bound - lowest))}, part,
            view->data + at);
}

static double complex value_at(const td_view *view, int64_t index) {
    const td_scalar value =
        td_scalar_load(view->dtype, view->data + index * (int64_t)td_element_size(view->dtype));
    return td_scalar_real(value) + I * value.imaginary;
}

static td_csr random_matrix(td_dtype dtype, int64_t starts[ROWS + 1], int64_t longest, uint64_t *seed) {
    starts[0] = 0;
    for (int row = 0; row < ROWS; row++) starts[row + 1] = starts[row] + (row == 7 ? longest : row % 37);
    const td_csr matrix = {dense(dtype, 1, starts[ROWS], 1), dense(TD_INT32, 1, starts[ROWS], 1), starts,
                           ROWS};
    fill(&matrix.values, -3, 4, seed);
    fill(&matrix.indices, 0, DEPTH, seed);
    return matrix;
}

static void check(td_dtype dtype, int64_t columns, int64_t longest) {
    uint64_t seed = (uint64_t)columns;
    int64_t starts[ROWS + 1];
    const td_csr matrix = random_matrix(dtype, starts, longest, &seed);
    const td_view x = dense(dtype, 2, DEPTH, columns), out = dense(dtype, 2, ROWS, columns);
    fill(&x, -3, 4, &seed);
    double complex *sums = calloc((size_t)(ROWS * columns), sizeof *sums);
    for (int64_t row = 0; row < ROWS; row++)
        for (int64_t at = starts[row]; at < starts[row + 1]; at++)
            for (int64_t column = 0; column < columns; column++)
                sums[row * columns + column] +=
                    value_at(&matrix.values, at) *
                    value_at(&x, ((int32_t *)matrix.indices.data)[at] * columns + column);
    FOR_EACH_ISA {
        td_runtime *runtime = test_runtime_new(1);
        memset(out.data, 0xff, td_view_bytes(&out));
        cr_assert_eq(td_csr_multiply(runtime, &matrix, &x, &out), -1);
        int64_t wrong = 0;
        for (int64_t i = 0; i < ROWS * columns; i++) wrong += value_at(&out, i) != sums[i];
        cr_assert_eq(wrong, 0, "%s, %ld columns, at %s", td_dtype_text(dtype), columns, td_isa_text(level));
        test_runtime_free(runtime);
    }
    free(sums), free(x.data), free(out.data), free(matrix.values.data), free(matrix.indices.data);
}

Test(csr, every_width_and_length_of_row) {
    const td_dtype dtypes[] = {TD_INT32, TD_FLOAT32, TD_FLOAT64, TD_COMPLEX64, TD_COMPLEX128};
    for (size_t i = 0; i < TD_COUNT_OF(dtypes); i++) {
        check(dtypes[i], 1, 70000);
        check(dtypes[i], 3, 66000);
        check(dtypes[i], 127, 1500);
        check(dtypes[i], 257, 0);
    }
}

typedef struct {
    volatile int32_t *index;
    atomic_bool stops;
} index_flipper;

static void *flip_index(void *argument) {
    index_flipper *flipper = argument;
    while (!flipper->stops) *flipper->index = ~*flipper->index & INT32_MAX;
    return NULL;
}

Test(csr, an_index_that_changes_is_refused_or_was_valid) {
    uint64_t seed = 0;
    int64_t starts[ROWS + 1];
    const td_csr matrix = random_matrix(TD_FLOAT32, starts, 0, &seed);
    const td_view x = dense(TD_FLOAT32, 1, DEPTH, 1), out = dense(TD_FLOAT32, 1, ROWS, 1);
    fill(&x, -3, 4, &seed);
    index_flipper flipper = {(int32_t *)matrix.indices.data + 100};
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, flip_index, &flipper), 0);
    td_runtime *runtime = test_runtime_new(1);
    int64_t misplaced = 0;
    for (int trial = 0; trial < 20000; trial++) {
        const int64_t refused = td_csr_multiply(runtime, &matrix, &x, &out);
        misplaced += refused != -1 && refused != 100;
    }
    flipper.stops = true;
    pthread_join(thread, NULL);
    cr_assert_eq(misplaced, 0);
    test_runtime_free(runtime);
    free(x.data), free(out.data), free(matrix.values.data), free(matrix.indices.data);
}
