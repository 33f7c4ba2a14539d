#include <criterion/criterion.h>
#include <math.h>

#include "kernels/axes/moments.h"
#include "tests/kernels/axes/samples.h"
#include "tests/support/runtime.h"

TestSuite(moments, .timeout = 600);

/* In place of a norm's order. */
#define VARIANCE NAN

static long double variance(const exact *x, int64_t count) {
    exact offset = 0;
    long double squares = 0;
    for (int64_t i = 0; i < count; i++) offset += x[i] - x[0];
    for (int64_t i = 0; i < count; i++) {
        const exact distance = x[i] - x[0] - offset / (long double)count;
        squares += creall(distance * conjl(distance));
    }
    return squares / (long double)count;
}

static long double norm(const exact *x, int64_t count, double order) {
    long double total = order == -INFINITY ? INFINITY : 0;
    for (int64_t i = 0; i < count; i++) {
        const long double size = sqrtl(creall(x[i] * conjl(x[i])));
        if (isinf(order))
            total = order > 0 ? fmaxl(total, size) : fminl(total, size);
        else
            total += order == 0   ? size != 0
                     : order == 1 ? size
                     : order == 2 ? size * size
                                  : size * size * size;
    }
    return isinf(order) || order == 0 ? total : powl(total, 1.0L / order);
}

static void check(const td_view *x, uint32_t axes, const exact *numbers, double order, int threads) {
    int64_t outputs = 1, count = 1;
    for (int axis = 0; axis < x->rank; axis++) *(axes >> axis & 1 ? &count : &outputs) *= x->shape[axis];
    FOR_EACH_ISA {
        td_view out = output_new(td_dtype_part(x->dtype), 1, &outputs);
        td_runtime *runtime = test_runtime_new(threads);
        if (isnan(order))
            td_variance(runtime, x, axes, 0, false, out.data);
        else
            td_norm(runtime, x, axes, order, out.data);
        test_runtime_free(runtime);
        for (int64_t i = 0; i < outputs; i++) {
            const exact *line = numbers + i * count, got = number_at(out.dtype, element_at(&out, i));
            const long double want = isnan(order) ? variance(line, count) : norm(line, count, order);
            if (!is_close(out.dtype, got, want, want * 0x1p-50L))
                cr_assert_fail("order %g of %s: output %lld is %.20Lg, not %.20Lg", order, describe(x, axes),
                               (long long)i, creall(got), want);
        }
        free(out.data);
    }
}

static void check_all(uint64_t *seed, td_dtype dtype, const int64_t shape[3], int freedom, uint32_t axes,
                      int threads) {
    static const double orders[] = {2, 1, 0, 3, INFINITY, -INFINITY};
    static const flavour flavours[] = {ORDINARY, NEAR_ONE};
    strided x =
        sample_new(seed, dtype, flavours[random_below(seed, TD_COUNT_OF(flavours))], 3, shape, freedom);
    exact *numbers = numbers_along(&x.view, axes);
    check(&x.view, axes, numbers, VARIANCE, threads);
    check(&x.view, axes, numbers, orders[random_below(seed, TD_COUNT_OF(orders))], threads);
    free(numbers);
    free(x.memory);
}

Test(moments, any_axes_of_any_view) {
    uint64_t seed = 1;
    FOR_EACH_DTYPE(dtype, TD_SET_INEXACT) {
        for (uint32_t round = 0; round < 80; round++) {
            const int64_t shape[] = {1 + random_below(&seed, 3), 1 + random_below(&seed, 9), 1 + round};
            check_all(&seed, dtype, shape, round % 3 ? ANY_LAYOUT : 0, round % 8, 1);
        }
    }
}

Test(moments, many_pieces_and_tiles) {
    uint64_t seed = 2;
    check_all(&seed, TD_FLOAT32, (int64_t[]){1, 2, 70001}, 0, 4, 3);
    check_all(&seed, TD_COMPLEX128, (int64_t[]){1, 70, 1301}, 0, 2, 3);
    check_all(&seed, TD_FLOAT64, (int64_t[]){1, 9001, 3}, ANY_LAYOUT, 4, 3);
    check_all(&seed, TD_COMPLEX64, (int64_t[]){3, 5, 2100}, 0, 5, 3);
}
