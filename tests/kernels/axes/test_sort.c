#include <criterion/criterion.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

#include "kernels/axes/sort.h"
#include "tests/kernels/axes/samples.h"
#include "tests/support/runtime.h"

TestSuite(sort, .timeout = 600);

enum { SORTABLE = TD_SET_REAL | TD_SET_BOOL };

static bool goes_before(const exact *line, int64_t i, int64_t j, bool descending) {
    long double a = creall(line[descending ? j : i]), b = creall(line[descending ? i : j]);
    if (a == b || (isnan(a) && isnan(b))) return i < j;
    return a < b || isnan(b);
}

/* That order is strict and total, so only one list of valid indices ascends in it. */
static void check_order(const td_view *x, int axis, bool descending, const exact *numbers,
                        const int64_t *order) {
    int64_t length = x->shape[axis];
    for (int64_t at = 0, total = td_view_count(x); at < total; at += length)
        for (int64_t i = at; i < at + length; i++)
            if (order[i] < 0 || order[i] >= length ||
                (i > at && !goes_before(numbers + at, order[i - 1], order[i], descending)))
                cr_assert_fail("argsort of %s is wrong at %lld", describe(x, 1U << axis), (long long)i);
}

/* Each line of `out` must be the start of that line of `order`, or with `elements` the bits found there. */
static void check_start(const td_view *x, int axis, const int64_t *order, const char *elements, td_view out) {
    char *got = bytes_along(&out, 1U << axis);
    int64_t length = x->shape[axis], kept = out.shape[axis], size = (int64_t)td_element_size(out.dtype);
    for (int64_t line = 0, lines = td_view_count(x) / length; line < lines; line++) {
        for (int64_t i = 0; i < kept; i++) {
            const int64_t *index = order + line * length + i;
            const void *want = elements ? elements + (line * length + *index) * size : (const void *)index;
            if (memcmp(got + (line * kept + i) * size, want, (size_t)size) != 0)
                cr_assert_fail("the first %lld of %s: wrong %s at %lld", (long long)kept,
                               describe(x, 1U << axis), elements ? "value" : "index", (long long)i);
        }
    }
    free(got);
    free(out.data);
}

static void check_view(uint64_t *seed, const td_view *x, int axis, int threads) {
    const td_dtype dtype = x->dtype;
    const int64_t *shape = x->shape;
    bool descending = random_below(seed, 2);
    exact *numbers = numbers_along(x, 1U << axis);
    char *elements = bytes_along(x, 1U << axis);
    FOR_EACH_ISA {
        td_runtime *runtime = test_runtime_new(threads);
        td_view indices = output_new(TD_INT64, 3, shape), values = output_new(dtype, 3, shape);
        td_argsort(runtime, x, axis, descending, &indices);
        int64_t *order = (int64_t *)bytes_along(&indices, 1U << axis);
        free(indices.data);
        check_order(x, axis, descending, numbers, order);
        td_sort(runtime, x, axis, descending, &values);
        check_start(x, axis, order, elements, values);

        const int64_t limits[] = {td_min(shape[axis], 20), td_ceil_div(shape[axis], 30), shape[axis]};
        for (size_t i = 0; i < TD_COUNT_OF(limits); i++) {
            int64_t top[3] = {shape[0], shape[1], shape[2]};
            top[axis] = 1 + random_below(seed, limits[i]);
            indices = output_new(TD_INT64, 3, top);
            values = output_new(dtype, 3, top);
            td_top_k(runtime, x, axis, descending, &values, &indices);
            check_start(x, axis, order, NULL, indices);
            check_start(x, axis, order, elements, values);
        }
        free(order);
        test_runtime_free(runtime);
    }
    free(elements);
    free(numbers);
}

static void check(uint64_t *seed, td_dtype dtype, flavour kind, const int64_t shape[3], int freedom, int axis,
                  int threads) {
    strided sample = sample_new(seed, dtype, kind, 3, shape, freedom);
    check_view(seed, &sample.view, axis, threads);
    free(sample.memory);
}

Test(sort, every_short_length) {
    uint64_t seed = 1;
    FOR_EACH_DTYPE(dtype, SORTABLE) {
        for (int64_t length = 1; length <= 260; length++)
            check(&seed, dtype, (flavour)random_below(&seed, FLAVOURS), (int64_t[]){1, 1, length}, 0, 2, 1);
    }
}

Test(sort, every_flavour) {
    uint64_t seed = 2;
    FOR_EACH_DTYPE(dtype, SORTABLE) {
        for (int kind = 0; kind < FLAVOURS; kind++)
            check(&seed, dtype, kind, (int64_t[]){1, 1, 2000 + random_below(&seed, 4000)}, 0, 2, 1);
    }
}

Test(sort, any_axis_of_any_view) {
    uint64_t seed = 3;
    FOR_EACH_DTYPE(dtype, SORTABLE) {
        for (int round = 0; round < 12; round++) {
            int64_t shape[3] = {1 + random_below(&seed, 6), 1 + random_below(&seed, 6),
                                1 + random_below(&seed, 6)};
            shape[round % 3] = 1 + random_below(&seed, 150);
            check(&seed, dtype, (flavour)random_below(&seed, FLAVOURS), shape, ANY_LAYOUT, round % 3, 1);
        }
    }
}

Test(sort, many_tiles) {
    uint64_t seed = 4;
    for (int kind = 0; kind < FLAVOURS; kind++)
        check(&seed, kind % 2 ? TD_FLOAT32 : TD_INT64, kind, (int64_t[]){1, 1, 70001}, 0, 2, 3);
    check(&seed, TD_FLOAT64, CLUSTERED, (int64_t[]){1, 1, 270001}, 0, 2, 3);
    check(&seed, TD_FLOAT64, FEW, (int64_t[]){1, 1, 400001}, 0, 2, 3);
    check(&seed, TD_FLOAT16, ANY_BITS, (int64_t[]){1, 40001, 2}, 0, 1, 3);
    check(&seed, TD_INT8, ORDINARY, (int64_t[]){1, 1, 270001}, 0, 2, 3);
    check(&seed, TD_FLOAT32, SPECIAL, (int64_t[]){1, 300, 301}, 0, 2, 3);
}

/* Around zero and at both ends of a dtype's range, and with one stray that a sample would miss. */
Test(sort, long_lines_of_integers_that_lie_close) {
    uint64_t seed = 5;
    FOR_EACH_DTYPE(dtype, TD_SET_INT) {
        const size_t size = td_element_size(dtype);
        const uint64_t sign = td_dtype_in(dtype, TD_SET_SIGNED) ? UINT64_C(1) << (8 * size - 1) : 0;
        const uint64_t firsts[] = {sign, sign - 100, (sign ^ UINT64_C(1) << (8 * size - 1)) - 50, 7};
        for (size_t round = 0; round < TD_COUNT_OF(firsts); round++) {
            td_view x = output_new(dtype, 3, (int64_t[]){1, round == 2 ? 2 : 1, 32771});
            for (int64_t i = 0, count = td_view_count(&x); i < count; i++) {
                const uint64_t stray = round == 3 && i == count - 2 ? 1024 : 0;
                const uint64_t value = firsts[round] + (uint64_t)random_below(&seed, 100) + stray;
                memcpy(x.data + (size_t)i * size, &value, size);
            }
            check_view(&seed, &x, 2, 2);
            free(x.data);
        }
    }
}

static atomic_bool stop_scribbling;

/* Each pass makes every element a zero, a NaN, or a number that is worse than before. */
static void *scribble(void *argument) {
    const td_view *x = argument;
    for (int pass = 0; !stop_scribbling; pass++) {
        float value = pass % 3 == 0 ? -0.0F : pass % 3 == 1 ? NAN : (float)-pass;
        for (int64_t i = 0, count = td_view_count(x); i < count; i++) ((volatile float *)x->data)[i] = value;
    }
    return NULL;
}

static void check_indices_within(td_view indices, int64_t length) {
    for (int64_t i = 0, count = td_view_count(&indices); i < count; i++)
        if ((uint64_t)((int64_t *)indices.data)[i] >= (uint64_t)length)
            cr_assert_fail("index %lld", (long long)i);
    free(indices.data);
}

Test(sort, input_that_changes_meanwhile_is_survived) {
    const int64_t shapes[][2] = {{1, 300000}, {100, 1000}};
    td_isa_active = td_isa_detect();
    for (size_t i = 0; i < TD_COUNT_OF(shapes); i++) {
        td_view x = output_new(TD_FLOAT32, 2, shapes[i]), values = output_new(TD_FLOAT32, 2, shapes[i]);
        td_view best = output_new(TD_FLOAT32, 2, (int64_t[]){x.shape[0], 10});
        pthread_t writer;
        stop_scribbling = false;
        cr_assert_eq(pthread_create(&writer, NULL, scribble, &x), 0);
        for (int round = 0; round < 20; round++) {
            td_runtime *runtime = test_runtime_new(1);
            td_view order = output_new(TD_INT64, 2, x.shape), places = output_new(TD_INT64, 2, best.shape);
            td_sort(runtime, &x, 1, round % 2, &values);
            td_argsort(runtime, &x, 1, round % 2, &order);
            td_top_k(runtime, &x, 1, round % 2, &best, &places);
            check_indices_within(order, x.shape[1]);
            check_indices_within(places, x.shape[1]);
            test_runtime_free(runtime);
        }
        stop_scribbling = true;
        pthread_join(writer, NULL);
        free(best.data);
        free(values.data);
        free(x.data);
    }
}
