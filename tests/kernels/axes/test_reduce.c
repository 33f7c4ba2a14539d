#include <criterion/criterion.h>
#include <math.h>

#include "kernels/axes/reduce.h"
#include "tests/kernels/axes/samples.h"
#include "tests/support/runtime.h"

TestSuite(reduce, .timeout = 600);

enum { REDUCTIONS = TD_REDUCE_LOGSUMEXP + 1 };

static td_dtype_set dtypes_of(td_reduction reduction) {
    if (reduction == TD_REDUCE_SUM || reduction == TD_REDUCE_PRODUCT) return TD_SET_ALL;
    if (reduction == TD_REDUCE_MEAN) return TD_SET_INEXACT;
    return reduction == TD_REDUCE_LOGSUMEXP ? TD_SET_FLOAT : TD_SET_REAL | TD_SET_BOOL;
}

static bool locates(td_reduction reduction) {
    return reduction == TD_REDUCE_ARGMAX || reduction == TD_REDUCE_ARGMIN;
}

typedef struct {
    exact value;
    long double slack;
} answer;

static answer wrapping_fold(bool multiplies, td_dtype dtype, const exact *x, int64_t count) {
    uint64_t total = multiplies;
    for (int64_t i = 0; i < count; i++) {
        uint64_t term = creall(x[i]) < 0 ? (uint64_t)(int64_t)creall(x[i]) : (uint64_t)creall(x[i]);
        total = multiplies ? total * term : total + term;
    }
    return (answer){td_dtype_in(dtype, TD_SET_UNSIGNED) ? (long double)total : (long double)(int64_t)total};
}

/* The slack is that of the reference, or of a double under a narrower dtype. It does not grow with the count.
 */
static answer sum(td_dtype dtype, const exact *x, int64_t count) {
    answer total = {0};
    for (int64_t i = 0; i < count; i++) {
        total.value += x[i];
        long double re = fabsl(creall(x[i])), im = fabsl(cimagl(x[i]));
        total.slack += (isfinite(re) ? re : 0) + (isfinite(im) ? im : 0);
    }
    total.slack *= td_dtype_part(dtype) == TD_FLOAT64 ? 0x1p-57L : 0x1p-45L;
    return total;
}

static answer product(td_dtype dtype, const exact *x, int64_t count) {
    exact total = 1;
    for (int64_t i = 0; i < count; i++)
        total = td_dtype_in(dtype, TD_SET_COMPLEX) ? total * x[i] : creall(total) * creall(x[i]);
    return (answer){total, cabsl(total) * (long double)count * 0x1p-51L};
}

static long double worst_of(td_dtype dtype, bool largest) {
    if (td_dtype_in(dtype, TD_SET_FLOAT)) return largest ? -INFINITY : INFINITY;
    long double span = dtype == TD_BOOL ? 2 : ldexpl(1, 8 * (int)td_element_size(dtype));
    return (largest ? 0 : span - 1) - (td_dtype_in(dtype, TD_SET_SIGNED) ? span / 2 : 0);
}

/* The position of the first best element, or of a NaN. */
static int64_t best_of(bool largest, const exact *x, int64_t count) {
    int64_t best = 0;
    for (int64_t i = 0; i < count; i++) {
        if (isnan(creall(x[i]))) return i;
        if (largest ? creall(x[i]) > creall(x[best]) : creall(x[i]) < creall(x[best])) best = i;
    }
    return best;
}

static answer logsumexp(td_dtype dtype, const exact *x, int64_t count) {
    long double high = count ? creall(x[best_of(true, x, count)]) : -INFINITY, total = 0;
    if (!isfinite(high)) return (answer){high};
    for (int64_t i = 0; i < count; i++) total += exp((double)(creall(x[i]) - high));
    return (answer){high + logl(total), 8 * fminl(epsilon_of(dtype), 0x1p-23L)};
}

static answer reference(td_reduction reduction, td_dtype dtype, const exact *x, int64_t count) {
    bool is_inexact = td_dtype_in(dtype, TD_SET_INEXACT);
    bool largest = reduction == TD_REDUCE_MAX || reduction == TD_REDUCE_ARGMAX;
    switch (reduction) {
    case TD_REDUCE_SUM: return is_inexact ? sum(dtype, x, count) : wrapping_fold(false, dtype, x, count);
    case TD_REDUCE_PRODUCT:
        return is_inexact ? product(dtype, x, count) : wrapping_fold(true, dtype, x, count);
    case TD_REDUCE_MEAN: {
        answer total = sum(dtype, x, count);
        long double re = creall(total.value) / (long double)count;
        long double im = td_dtype_in(dtype, TD_SET_COMPLEX) ? cimagl(total.value) / (long double)count : 0;
        return (answer){__builtin_complex(re, im), 64 * total.slack / (long double)count};
    }
    case TD_REDUCE_MAX:
    case TD_REDUCE_MIN: return (answer){count ? x[best_of(largest, x, count)] : worst_of(dtype, largest), -1};
    case TD_REDUCE_LOGSUMEXP: return logsumexp(dtype, x, count);
    default: return (answer){best_of(largest, x, count)};
    }
}

static void check(td_reduction reduction, const td_view *x, uint32_t axes, const exact *numbers,
                  int threads) {
    int64_t outputs = 1, count = 1;
    for (int axis = 0; axis < x->rank; axis++) *(axes >> axis & 1 ? &count : &outputs) *= x->shape[axis];
    if (outputs == 0 || (locates(reduction) && count == 0)) return;
    bool has_answer = true;
    for (int64_t i = 0; locates(reduction) && i < outputs * count; i++)
        has_answer &= !isnan(creall(numbers[i]));
    answer *wanted = calloc((size_t)outputs, sizeof *wanted);
    for (int64_t i = 0; i < outputs; i++)
        wanted[i] = reference(reduction, x->dtype, numbers + i * count, count);

    FOR_EACH_ISA {
        td_view out = output_new(td_reduction_dtype(reduction, x->dtype), 1, &outputs);
        td_runtime *runtime = test_runtime_new(threads);
        if (td_reduce(runtime, reduction, x, axes, out.data) != has_answer)
            cr_assert_fail("reduction %d of %s: wrong about NaN", reduction, describe(x, axes));
        test_runtime_free(runtime);
        for (int64_t i = 0; has_answer && i < outputs; i++) {
            exact got = number_at(out.dtype, element_at(&out, i));
            if (!is_close(out.dtype, got, wanted[i].value, wanted[i].slack < 0 ? -INFINITY : wanted[i].slack))
                cr_assert_fail("reduction %d of %s: output %lld is %.20Lg, not %.20Lg", reduction,
                               describe(x, axes), (long long)i, creall(got), creall(wanted[i].value));
        }
        free(out.data);
    }
    free(wanted);
}

/* Products get inputs of their own: the reference would overflow, or spread NaNs between complex parts. */
static void check_all(uint64_t *seed, td_dtype dtype, int rank, const int64_t *shape, int freedom,
                      uint32_t axes, int threads) {
    for (int multiplies = 0; multiplies <= 1; multiplies++) {
        flavour kind = (flavour)random_below(seed, FEW + 1);
        if (multiplies && !(kind == SPECIAL && td_dtype_in(dtype, TD_SET_FLOAT) && threads == 1))
            kind = NEAR_ONE;
        strided x = sample_new(seed, dtype, kind, rank, shape, freedom);
        exact *numbers = numbers_along(&x.view, axes);
        for (int reduction = 0; reduction < REDUCTIONS; reduction++)
            if (td_dtype_in(dtype, dtypes_of(reduction)) && (reduction == TD_REDUCE_PRODUCT) == multiplies)
                check(reduction, &x.view, axes, numbers, threads);
        free(numbers);
        free(x.memory);
    }
}

Test(reduce, every_tail) {
    uint64_t seed = 1;
    FOR_EACH_DTYPE(dtype, TD_SET_ALL) {
        for (int64_t length = 0; length <= 165; length++) {
            check_all(&seed, dtype, 1, &length, 0, 1, 1);
            check_all(&seed, dtype, 2, (int64_t[]){2, length}, 0, 2, 1);
            if (length <= 80) check_all(&seed, dtype, 2, (int64_t[]){length % 19, length}, 0, 1, 1);
        }
    }
}

Test(reduce, any_axes_of_any_view) {
    uint64_t seed = 2;
    FOR_EACH_DTYPE(dtype, TD_SET_ALL) {
        for (int round = 0; round < 80; round++) {
            int rank = (int)random_below(&seed, 7);
            int64_t shape[6], room = 1000;
            for (int axis = rank - 1; axis >= 0; axis--) {
                shape[axis] = 1 + random_below(&seed, td_min(room, random_below(&seed, 3) ? 4 : 70));
                room /= shape[axis];
                if (random_below(&seed, 40) == 0) shape[axis] = 0;
            }
            check_all(&seed, dtype, rank, shape, (int)random_below(&seed, 16),
                      (uint32_t)random_below(&seed, 1 << rank), 1);
        }
    }
}

/* These are transposed in patches of 16 KiB, and each case has several. */
Test(reduce, narrow_matrices_along_either_axis) {
    static const int64_t columns[] = {2, 3, 4, 7, 9, 15, 31};
    uint64_t seed = 4;
    FOR_EACH_DTYPE(dtype, TD_SET_ALL) {
        for (size_t i = 0; i < TD_COUNT_OF(columns); i++) {
            const int64_t rows =
                20000 / (int64_t)td_element_size(dtype) / columns[i] + random_below(&seed, 64);
            check_all(&seed, dtype, 2, (int64_t[]){rows, columns[i]}, i % 3 == 2 ? ANY_LAYOUT : 0,
                      1 + (i + dtype) % 2, 1);
        }
    }
}

Test(reduce, many_tiles) {
    static const struct {
        int64_t shape[3];
        uint32_t axes;
        int freedom;
    } cases[] = {
        {{1, 1, 500009}, 7, 0},
        {{1, 260, 2100}, 2, 0},
        {{1, 40001, 3}, 2, 0},
        {{1, 30001, 5}, 4, 0},
        {{270, 7, 251}, 5, 0},
        {{9, 7001, 2}, 5, 0},
        {{43, 57, 61}, 2, ANY_LAYOUT & ~BROADCAST},
        {{43, 57, 61}, 7, ANY_LAYOUT & ~BROADCAST},
    };
    static const td_dtype dtypes[] = {TD_FLOAT32, TD_FLOAT64, TD_INT16, TD_COMPLEX128, TD_UINT64, TD_FLOAT16};
    uint64_t seed = 3;
    for (size_t i = 0; i < TD_COUNT_OF(cases); i++)
        for (size_t j = 0; j < 2; j++)
            check_all(&seed, dtypes[(2 * i + j) % TD_COUNT_OF(dtypes)], 3, cases[i].shape, cases[i].freedom,
                      cases[i].axes, 3);
}

/* Row i has its best at i, and again later if there is room. */
Test(reduce, the_first_of_equal_extremes_at_every_position) {
    static const int64_t lengths[] = {32, 33, 64, 65, 127, 316, 1024, 1025};
    static const td_dtype dtypes[] = {TD_INT32, TD_UINT32, TD_FLOAT32};
    static uint32_t x[1025 * 1025];
    static int64_t positions[1025];
    td_runtime *runtime = test_runtime_new(1);
    for (size_t k = 0; k < 2 * TD_COUNT_OF(lengths); k++) {
        const int64_t n = lengths[k / 2];
        const bool largest = k % 2;
        const uint32_t usual = 0x40000000,
                       best = largest ? usual + 1 : usual - 1; /* ordered alike in all three */
        for (int64_t i = 0; i < n * n; i++) x[i] = usual;
        for (int64_t i = 0; i < n; i++) x[i * n + i] = x[i * n + td_min(i + 1 + i % 71, n - 1)] = best;
        FOR_EACH_ISA for (size_t d = 0; d < TD_COUNT_OF(dtypes); d++) {
            td_reduce(runtime, largest ? TD_REDUCE_ARGMAX : TD_REDUCE_ARGMIN,
                      &(td_view){(char *)x, dtypes[d], 2, {n, n}, {n, 1}}, 2, positions);
            for (int64_t i = 0; i < n; i++)
                if (positions[i] != i)
                    cr_assert_fail("%s: %d of %d", td_dtype_text(dtypes[d]), (int)i, (int)n);
        }
    }
    test_runtime_free(runtime);
}

/* The gaps between its rows make several patches of one search, and its size several tiles. */
Test(reduce, the_first_true_or_false_far_into_a_tensor) {
    enum { ROWS = 3001, COLUMNS = 999, STRIDE = 1000, COUNT = ROWS * COLUMNS };
    static const int64_t places[] = {0, 1, COLUMNS - 1, COLUMNS, COUNT / 2, COUNT - 1};
    static bool x[ROWS * STRIDE];
    const td_view view = {(char *)x, TD_BOOL, 2, {ROWS, COLUMNS}, {STRIDE, 1}};
    td_runtime *runtime = test_runtime_new(2);
    for (size_t k = 0; k < 2 * TD_COUNT_OF(places); k++) {
        const bool wanted = k % 2;
        const int64_t place = places[k / 2];
        memset(x, !wanted, sizeof x);
        x[place / COLUMNS * STRIDE + place % COLUMNS] = x[(ROWS - 1) * STRIDE + COLUMNS - 1] = wanted;
        FOR_EACH_ISA {
            int64_t found;
            td_reduce(runtime, wanted ? TD_REDUCE_ARGMAX : TD_REDUCE_ARGMIN, &view, 3, &found);
            cr_assert_eq(found, place);
        }
    }
    test_runtime_free(runtime);
}

static double reduce_doubles(td_reduction reduction, double *x, int64_t count) {
    td_runtime *runtime = test_runtime_new(1);
    double result;
    td_reduce(runtime, reduction, &(td_view){(char *)x, TD_FLOAT64, 1, {count}, {1}}, 1, &result);
    test_runtime_free(runtime);
    return result;
}

Test(reduce, sums_keep_what_rounding_drops) {
    FOR_EACH_ISA {
        cr_assert_eq(reduce_doubles(TD_REDUCE_SUM, (double[]){1, 1e100, 1, -1e100}, 4), 2);
        cr_assert_eq(reduce_doubles(TD_REDUCE_SUM, (double[]){1e308, 1e308, 1}, 3), INFINITY);
        cr_assert(signbit(reduce_doubles(TD_REDUCE_SUM, (double[]){-0.0, -0.0}, 2)));
        cr_assert_not(signbit(reduce_doubles(TD_REDUCE_SUM, (double[]){-0.0}, 0)));
    }
}

Test(reduce, products_do_not_overflow_on_the_way) {
    enum { COUNT = 200000 };
    static double seesaw[COUNT], counting[COUNT];
    for (int i = 0; i < COUNT; i++) {
        seesaw[i] = i % 2 ? 0x1p-600 : 0x1p600;
        counting[i] = i;
    }
    FOR_EACH_ISA {
        cr_assert_eq(reduce_doubles(TD_REDUCE_PRODUCT, seesaw, COUNT), 1);
        cr_assert_eq(reduce_doubles(TD_REDUCE_PRODUCT, counting, COUNT), 0);
        cr_assert_eq(reduce_doubles(TD_REDUCE_PRODUCT, counting + 1, COUNT - 1), INFINITY);
        cr_assert_eq(reduce_doubles(TD_REDUCE_PRODUCT, (double[]){0x1p-1074}, 1), 0x1p-1074);
        cr_assert_eq(reduce_doubles(TD_REDUCE_PRODUCT, (double[]){0x3p-1074, 0x1p1023}, 2), 0x3p-51);
    }
}

/* Powers of two and of i multiply exactly. Each column's exponents cancel, but only after its partial
 * products have left the range of a double. */
Test(reduce, products_of_columns_do_not_overflow_on_the_way) {
    enum { ROWS = 46, COLUMNS = 67 };
    static const td_dtype dtypes[] = {TD_FLOAT32, TD_FLOAT64, TD_COMPLEX64, TD_COMPLEX128};
    static double _Complex memory[ROWS * COLUMNS], out[COLUMNS];
    FOR_EACH_ISA for (size_t d = 0; d < TD_COUNT_OF(dtypes); d++) {
        const bool is_complex = td_dtype_in(dtypes[d], TD_SET_COMPLEX),
                   is_narrow = td_dtype_part(dtypes[d]) == TD_FLOAT32;
        const int parts = 1 + is_complex;
        memset(memory, 0, sizeof memory);
        for (int i = 0; i < ROWS * COLUMNS; i++) {
            const int exponent = i % COLUMNS * (is_narrow ? 126 : 1022) / COLUMNS,
                      at = i * parts + is_complex;
            const double x = ldexp(1, (i / COLUMNS < ROWS / 2) == i % COLUMNS % 2 ? exponent : -exponent);
            if (is_narrow)
                ((float *)memory)[at] = (float)x;
            else
                ((double *)memory)[at] = x;
        }
        td_runtime *runtime = test_runtime_new(1);
        td_reduce(runtime, TD_REDUCE_PRODUCT,
                  &(td_view){(char *)memory, dtypes[d], 2, {ROWS, COLUMNS}, {COLUMNS, 1}}, 1, out);
        test_runtime_free(runtime);
        for (int i = 0; i < COLUMNS * parts; i++)
            cr_assert_eq(is_narrow ? ((float *)out)[i] : ((double *)out)[i], !is_complex ? 1 : i % 2 - 1,
                         "%s, part %d", td_dtype_text(dtypes[d]), i);
    }
}

Test(reduce, narrow_integers_outgrow_their_subtotals) {
    enum { COUNT = 150000 };
    static uint16_t highest[COUNT];
    memset(highest, 0xff, sizeof highest);
    FOR_EACH_ISA {
        td_runtime *runtime = test_runtime_new(1);
        uint64_t total;
        td_reduce(runtime, TD_REDUCE_SUM, &(td_view){(char *)highest, TD_UINT16, 1, {COUNT}, {1}}, 1, &total);
        cr_assert_eq(total, (uint64_t)COUNT * UINT16_MAX);
        test_runtime_free(runtime);
    }
}
