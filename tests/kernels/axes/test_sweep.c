#include <criterion/criterion.h>
#include <math.h>

#include "kernels/axes/reduce.h"
#include "kernels/axes/sweep.h"
#include "kernels/layout/stream.h"
#include "tests/kernels/axes/samples.h"
#include "tests/support/runtime.h"

TestSuite(sweep, .timeout = 600);

static const double EPSILON = 1e-5;

/* The references replace a line with its results, and say how far off each may be. */

static long double working_epsilon(td_dtype dtype) { return fminl(epsilon_of(dtype), 0x1p-23L); }

static void cumsum(td_dtype dtype, exact *line, long double *slack, int64_t count) {
    exact sum = 0;
    long double size = 0;
    uint64_t wrapped = 0;
    for (int64_t i = 0; i < count; i++) {
        long double re = creall(line[i]), im = cimagl(line[i]);
        if (td_dtype_in(dtype, TD_SET_INEXACT)) {
            size += (isfinite(re) ? fabsl(re) : 0) + (isfinite(im) ? fabsl(im) : 0);
            line[i] = sum += line[i];
        } else {
            wrapped += re < 0 ? (uint64_t)(int64_t)re : (uint64_t)re;
            line[i] =
                td_dtype_in(dtype, TD_SET_UNSIGNED) ? (long double)wrapped : (long double)(int64_t)wrapped;
        }
        slack[i] = size * (td_dtype_part(dtype) == TD_FLOAT64 ? 0x1p-57L : 0x1p-45L);
    }
}

static void cumprod(td_dtype dtype, exact *line, long double *slack, int64_t count) {
    exact product = 1;
    uint64_t wrapped = 1;
    for (int64_t i = 0; i < count; i++) {
        const long double re = creall(line[i]);
        if (td_dtype_in(dtype, TD_SET_INEXACT)) {
            line[i] = product *= line[i];
            slack[i] = cabsl(product) * (long double)(i + 1) * 0x1p-51L;
        } else {
            wrapped *= re < 0 ? (uint64_t)(int64_t)re : (uint64_t)re;
            line[i] =
                td_dtype_in(dtype, TD_SET_UNSIGNED) ? (long double)wrapped : (long double)(int64_t)wrapped;
        }
    }
}

static void softmax(bool is_log, td_dtype dtype, exact *line, long double *slack, int64_t count) {
    long double high = -INFINITY, sum = 0;
    for (int64_t i = 0; i < count; i++) high = fmaxl(high, creall(line[i]));
    for (int64_t i = 0; i < count; i++) sum += exp((double)(creall(line[i]) - high));
    long double log_sum = logl(sum);
    for (int64_t i = 0; i < count; i++) {
        long double shifted = creall(line[i]) - high;
        line[i] = is_log ? shifted - log_sum : exp((double)shifted) / sum;
        slack[i] = working_epsilon(dtype) * (12 + fabsl(shifted)) * (is_log ? 1 : creall(line[i]));
        if (shifted == -INFINITY) slack[i] = -INFINITY;
    }
}

static void layer_norm(td_dtype dtype, exact *line, long double *slack, int64_t count, const exact *scale,
                       const exact *bias) {
    long double origin = creall(line[0]), mean = 0, variance = 0;
    for (int64_t i = 0; i < count; i++) mean += creall(line[i]) - origin;
    mean /= (long double)count;
    for (int64_t i = 0; i < count; i++) {
        line[i] = creall(line[i]) - origin - mean;
        variance += creall(line[i]) * creall(line[i]) / (long double)count;
    }
    for (int64_t i = 0; i < count; i++) {
        long double normal = creall(line[i]) / sqrtl(variance + EPSILON),
                    factor = scale ? creall(scale[i]) : 1;
        line[i] = normal * factor + (bias ? creall(bias[i]) : 0);
        slack[i] = working_epsilon(dtype) * 8 * (1 + fabsl(normal)) * fabsl(factor);
    }
}

static exact *stretched(const td_view *operand, const td_view *x) {
    if (!operand) return NULL;
    td_view view = *operand;
    td_view_broadcast(&view, x->rank, x->shape);
    return numbers_along(&view, 0);
}

static void check(td_sweep_kind kind, const td_view *x, int axis, const td_view *scale, const td_view *bias,
                  int threads) {
    uint32_t axes = kind == TD_SWEEP_LAYER_NORM ? (1U << x->rank) - (1U << axis) : 1U << axis;
    int64_t total = td_view_count(x), length = 1;
    for (int i = 0; i < x->rank; i++) length *= axes >> i & 1 ? x->shape[i] : 1;
    exact *wanted = numbers_along(x, axes), *scales = stretched(scale, x), *biases = stretched(bias, x);
    long double *slack = calloc((size_t)total, sizeof *slack);
    for (int64_t at = 0; at < total; at += length) {
        if (kind == TD_SWEEP_CUMSUM)
            cumsum(x->dtype, wanted + at, slack + at, length);
        else if (kind == TD_SWEEP_CUMPROD)
            cumprod(x->dtype, wanted + at, slack + at, length);
        else if (kind == TD_SWEEP_LAYER_NORM)
            layer_norm(x->dtype, wanted + at, slack + at, length, scales ? scales + at : NULL,
                       biases ? biases + at : NULL);
        else
            softmax(kind == TD_SWEEP_LOG_SOFTMAX, x->dtype, wanted + at, slack + at, length);
    }
    FOR_EACH_ISA {
        td_view out = output_new(td_reduction_dtype(TD_REDUCE_SUM, x->dtype), x->rank, x->shape);
        td_runtime *runtime = test_runtime_new(threads);
        if (kind == TD_SWEEP_LAYER_NORM)
            td_layer_norm(runtime, x, axis, scale, bias, EPSILON, &out);
        else
            td_sweep(runtime, kind, x, axis, &out);
        test_runtime_free(runtime);
        exact *got = numbers_along(&out, axes);
        for (int64_t i = 0; i < total; i++)
            if (!is_close(out.dtype, got[i], wanted[i], slack[i]))
                cr_assert_fail("sweep %d of %s: result %lld is %.20Lg, not %.20Lg", kind, describe(x, axes),
                               (long long)i, creall(got[i]), creall(wanted[i]));
        free(got);
        free(out.data);
    }
    free(slack);
    free(biases);
    free(scales);
    free(wanted);
}

/* Of a random shape that broadcasts to x's. */
static strided operand_new(uint64_t *seed, const td_view *x) {
    int rank = (int)random_below(seed, x->rank + 1);
    int64_t shape[TD_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = random_below(seed, 4) ? x->shape[x->rank - rank + axis] : 1;
    return sample_new(seed, x->dtype, ORDINARY, rank, shape, ANY_LAYOUT);
}

static void check_all(uint64_t *seed, td_dtype dtype, flavour kind, const int64_t shape[3], int freedom,
                      int axis, int threads) {
    strided x = sample_new(seed, dtype, kind, 3, shape, freedom);
    check(TD_SWEEP_CUMSUM, &x.view, axis, NULL, NULL, threads);
    if (td_dtype_in(dtype, TD_SET_FLOAT)) {
        check(TD_SWEEP_SOFTMAX, &x.view, axis, NULL, NULL, threads);
        check(TD_SWEEP_LOG_SOFTMAX, &x.view, axis, NULL, NULL, threads);
        strided scale = operand_new(seed, &x.view), bias = operand_new(seed, &x.view);
        check(TD_SWEEP_LAYER_NORM, &x.view, axis, random_below(seed, 4) ? &scale.view : NULL,
              random_below(seed, 4) ? &bias.view : NULL, threads);
        free(scale.memory);
        free(bias.memory);
    }
    free(x.memory);
    x = sample_new(seed, dtype, NEAR_ONE, 3, shape, freedom);
    check(TD_SWEEP_CUMPROD, &x.view, axis, NULL, NULL, threads);
    free(x.memory);
}

static flavour any_flavour(uint64_t *seed) {
    static const flavour flavours[] = {ORDINARY, ORDINARY, SPECIAL, FEW, CLUSTERED, RISING};
    return flavours[random_below(seed, TD_COUNT_OF(flavours))];
}

Test(sweep, every_tail) {
    uint64_t seed = 1;
    FOR_EACH_DTYPE(dtype, TD_SET_ALL) {
        for (int64_t length = 1; length <= 80; length++) {
            check_all(&seed, dtype, any_flavour(&seed), (int64_t[]){1, 1 + length % 19, length}, 0, 2, 1);
            if (length <= 40)
                check_all(&seed, dtype, any_flavour(&seed), (int64_t[]){2, 1 + length % 19, length}, 0, 1, 1);
        }
    }
}

Test(sweep, any_axis_of_any_view) {
    uint64_t seed = 2;
    FOR_EACH_DTYPE(dtype, TD_SET_ALL) {
        for (int round = 0; round < 30; round++) {
            int64_t shape[3];
            for (int axis = 0; axis < 3; axis++) shape[axis] = 1 + random_below(&seed, 12);
            check_all(&seed, dtype, any_flavour(&seed), shape, ANY_LAYOUT, round % 3, 1);
        }
    }
}

Test(sweep, many_tiles) {
    uint64_t seed = 3;
    check_all(&seed, TD_FLOAT32, ORDINARY, (int64_t[]){1, 1, 320003}, 0, 2, 3);
    check_all(&seed, TD_FLOAT64, CLUSTERED, (int64_t[]){1, 1, 160003}, 0, 2, 3);
    check_all(&seed, TD_FLOAT64, FEW, (int64_t[]){1, 210, 519}, 0, 1, 3);
    check_all(&seed, TD_FLOAT32, RISING, (int64_t[]){1, 70001, 3}, 0, 1, 3);
    check_all(&seed, TD_FLOAT16, ORDINARY, (int64_t[]){5, 20, 1031}, 0, 2, 3);
    check_all(&seed, TD_COMPLEX128, ORDINARY, (int64_t[]){1, 2, 60001}, 0, 2, 3);
    check_all(&seed, TD_INT16, ORDINARY, (int64_t[]){1, 1, 210001}, 0, 2, 3);
    check_all(&seed, TD_UINT32, ORDINARY, (int64_t[]){1, 401, 519}, 0, 1, 3);
}

/* Rows come out the same whether or not the output is large enough to be streamed past the cache. */
Test(sweep, layer_norm_of_a_huge_tensor) {
    enum { LENGTH = 771, ROWS = TD_STREAM_BYTES / LENGTH / sizeof(float) + 1 };
    uint64_t seed = 5;
    strided row = sample_new(&seed, TD_FLOAT32, ORDINARY, 1, (int64_t[]){LENGTH}, 0);
    td_view rows = row.view;
    td_view_broadcast(&rows, 2, (int64_t[]){ROWS, LENGTH});
    FOR_EACH_ISA {
        td_runtime *runtime = test_runtime_new(2);
        td_view one = output_new(TD_FLOAT32, 1, row.view.shape), all = output_new(TD_FLOAT32, 2, rows.shape);
        td_layer_norm(runtime, &row.view, 0, &row.view, &row.view, EPSILON, &one);
        td_layer_norm(runtime, &rows, 1, &row.view, &row.view, EPSILON, &all);
        for (size_t at = 0; at < td_view_bytes(&all); at += td_view_bytes(&one))
            if (memcmp(all.data + at, one.data, td_view_bytes(&one)) != 0) cr_assert_fail("at byte %zu", at);
        free(one.data);
        free(all.data);
        test_runtime_free(runtime);
    }
    free(row.memory);
}

/* The pivot that the first elements suggest is then far from the mean. */
Test(sweep, layer_norm_of_a_small_spread_far_from_zero) {
    enum { COUNT = 3000 };
    static float x[COUNT];
    uint64_t seed = 4;
    for (int outliers = 0; outliers <= 16; outliers += 16) {
        for (int i = 0; i < COUNT; i++)
            x[i] = (float)(1e6 + random_between(&seed, -1, 1) + (i < outliers ? 1000 : 0));
        check(TD_SWEEP_LAYER_NORM, &(td_view){(char *)x, TD_FLOAT32, 1, {COUNT}, {1}}, 0, NULL, NULL, 1);
    }
}
