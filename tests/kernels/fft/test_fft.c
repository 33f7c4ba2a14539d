/* The transforms at every level, against their definition in long double. */
#include <complex.h>
#include <criterion/criterion.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/scalar.h"
#include "kernels/fft/fft.h"
#include "kernels/fft/roots.h"
#include "kernels/fft/tables.h"
#include "tests/support/levels.h"
#include "tests/support/random.h"
#include "tests/support/runtime.h"

TestSuite(fft, .timeout = 120);

typedef long double complex exact_complex;

/* Of a longer result, only this many terms are summed. */
enum { CHECKED_TERMS = 24 };

static exact_complex exact_root(int64_t k, int64_t n) {
    return cexpl(-2 * M_PIl * I * (long double)k / (long double)n);
}

static char *element(const td_view *view, int64_t row, int64_t k) {
    return view->data +
           (row * view->strides[0] + k * view->strides[1]) * (int64_t)td_element_size(view->dtype);
}

static exact_complex value_at(const td_view *view, int64_t row, int64_t k) {
    const td_scalar value = td_scalar_load(view->dtype, element(view, row, k));
    return value.real + I * value.imaginary;
}

/* Exactly as large as its elements, so that a sanitizer sees a vector that reaches past them. */
static td_view random_rows(td_dtype dtype, int64_t rows, int64_t length, bool are_adjacent, uint64_t seed) {
    td_view view = {NULL, dtype, 2, {rows, length}};
    (are_adjacent ? td_view_set_column_major : td_view_set_row_major)(&view);
    view.data = malloc(td_view_bytes(&view));
    const td_dtype part = td_dtype_part(dtype);
    for (size_t at = 0; at < td_view_bytes(&view); at += td_element_size(part))
        td_scalar_store((td_scalar){TD_SCALAR_FLOAT, .real = random_between(&seed, -1, 1)}, part,
                        view.data + at);
    return view;
}

static exact_complex input_term(const td_fft_problem *problem, const td_view *x, int64_t row, int64_t j) {
    if (!problem->is_real || !problem->is_inverse) return value_at(x, row, j);
    if (j == 0 || 2 * j == problem->n) return creall(value_at(x, row, j));
    return 2 * j < problem->n ? value_at(x, row, j) : conjl(value_at(x, row, problem->n - j));
}

/* Fills the checked terms of one row, and returns the size of a typical one. */
static long double sum_terms(const td_fft_problem *problem, const exact_complex *roots, const td_view *x,
                             int64_t row, const int64_t *terms, int count, exact_complex *sums) {
    long double energy = 0;
    for (int i = 0; i < count; i++) sums[i] = 0;
    for (int64_t j = 0; j < problem->n; j++) {
        const exact_complex term = input_term(problem, x, row, j) * problem->scale;
        energy += creall(term * conjl(term));
        for (int i = 0; i < count; i++) {
            const exact_complex root = roots[j * terms[i] % problem->n];
            sums[i] += term * (problem->is_inverse ? conjl(root) : root);
        }
    }
    return sqrtl(energy);
}

static void check(const td_fft_problem *problem, const exact_complex *roots, int64_t rows,
                  bool are_adjacent) {
    const int64_t n = problem->n, terms_out = problem->is_real && !problem->is_inverse ? n / 2 + 1 : n;
    const td_dtype signal_dtype = problem->is_real ? td_dtype_part(problem->dtype) : problem->dtype;
    const td_view signal = random_rows(signal_dtype, rows, n, are_adjacent, (uint64_t)n);
    const td_view spectrum =
        random_rows(problem->dtype, rows, problem->is_real ? n / 2 + 1 : n, are_adjacent, 1);
    const td_view *x = problem->is_inverse ? &spectrum : &signal,
                  *out = problem->is_inverse ? &signal : &spectrum;

    const int count = (int)td_min(terms_out, CHECKED_TERMS);
    const int64_t row = rows - 1 - n % rows;
    int64_t terms[CHECKED_TERMS];
    exact_complex sums[CHECKED_TERMS];
    for (int i = 0; i < count; i++) terms[i] = count > 1 ? i * (terms_out - 1) / (count - 1) : 0;
    const long double size = sum_terms(problem, roots, x, row, terms, count, sums);
    const double bound =
        (problem->dtype == TD_COMPLEX64 ? FLT_EPSILON : DBL_EPSILON) * (2 + log2((double)n) / 2);

    FOR_EACH_ISA {
        td_runtime *runtime = test_runtime_new(1);
        memset(out->data, 0xff, td_view_bytes(out));
        const size_t kept_bytes = td_fft_kept_plan_bytes(problem);
        void *memory = kept_bytes ? malloc(kept_bytes) : NULL;
        td_fft(runtime, memory ? td_fft_keep_plan(problem, memory) : td_fft_borrow_plan(runtime, problem), x,
               1, out);
        long double squares = 0;
        for (int i = 0; i < count; i++) squares += powl(cabsl(value_at(out, row, terms[i]) - sums[i]), 2);
        cr_assert_leq(sqrtl(squares / count), bound * size,
                      "%s, n %ld, real %d, inverse %d, at %s: %Lg of the bound",
                      td_dtype_text(problem->dtype), n, problem->is_real, problem->is_inverse,
                      td_isa_text(level), sqrtl(squares / count) / (bound * size));
        free(memory);
        test_runtime_free(runtime);
    }
    free(signal.data);
    free(spectrum.data);
}

static void check_length(int64_t n, int64_t rows) {
    exact_complex *roots = malloc((size_t)n * sizeof *roots);
    for (int64_t k = 0; k < n; k++) roots[k] = exact_root(k, n);
    for (int kind = 0; kind < 8; kind++) {
        const td_fft_problem problem = {kind & 1 ? TD_COMPLEX128 : TD_COMPLEX64, n, kind & 2, kind & 4, 0.5};
        check(&problem, roots, rows, false);
        if (rows > 1) check(&problem, roots, rows, true);
    }
    free(roots);
}

Test(fft, every_short_length) {
    for (int64_t n = 1; n <= 140; n++) check_length(n, 1 + n % 35);
}

Test(fft, matrices_and_convolutions) {
    const int64_t lengths[] = {256, 360, 509, 1001, 1009, 1025, 1037, 2018, 2310, 4096, 4099, 7442};
    for (size_t i = 0; i < TD_COUNT_OF(lengths); i++) check_length(lengths[i], 3);
}

Test(fft, rows_whose_steps_are_tiles) {
    check_length(2 * 16411, 1);
    check_length(59049, 1);
}

Test(fft, roots_are_within_an_epsilon) {
    const int64_t orders[] = {1, 2, 3, 8, 1009, 1 << 20, 1000000007};
    td_runtime *runtime = test_runtime_new(1);
    uint64_t seed = 1;
    for (size_t i = 0; i < TD_COUNT_OF(orders); i++) {
        const td_roots roots = td_borrow_roots(runtime, orders[i]);
        for (int trial = 0; trial < 2000; trial++) {
            const int64_t k = random_below(&seed, orders[i]);
            const td_root direct = td_root_of_unity(k, orders[i]), product = td_root_at(&roots, k);
            cr_assert_leq(cabsl(direct.re + I * direct.im - exact_root(k, orders[i])), DBL_EPSILON);
            cr_assert_leq(cabsl(product.re + I * product.im - exact_root(k, orders[i])), DBL_EPSILON);
        }
    }
    test_runtime_free(runtime);
}
