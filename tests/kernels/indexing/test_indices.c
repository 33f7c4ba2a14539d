#include <criterion/criterion.h>
#include <math.h>

#include "base/scalar.h"
#include "kernels/indexing/indices.h"
#include "kernels/isa.h"
#include "tests/kernels/layout/strided.h"
#include "tests/support/levels.h"
#include "tests/support/runtime.h"

TestSuite(indices, .timeout = 300);

static void store(const td_view *view, int64_t position, uint64_t value) {
    cr_assert(td_scalar_store((td_scalar){TD_SCALAR_NATURAL, .natural = value}, view->dtype,
                              element_at(view, position)));
}

static void check_dtype(td_dtype dtype, int64_t count) {
    uint64_t seed = (uint64_t)count;
    td_runtime *runtime = test_runtime_new(2);
    strided indices = strided_new(&seed, dtype, 1, &count, GAPS | REVERSED);
    for (int64_t i = 0; i < count; i++)
        td_scalar_store((td_scalar){TD_SCALAR_NATURAL, .natural = (uint64_t)i % 100}, dtype,
                        element_at(&indices.view, i));
    td_indices read = td_indices_read(runtime, &indices.view, 0, 99);
    int64_t wrong = 0;
    for (int64_t i = 0; i < count; i++) wrong += read.values[i] != i % 100;
    cr_assert(read.refused == -1 && wrong == 0, "%s", td_dtype_text(dtype));
    store(&indices.view, count - 1, 100);
    cr_assert_eq(td_indices_read(runtime, &indices.view, 0, 99).refused, count - 1);
    store(&indices.view, count / 3, 100);
    cr_assert_eq(td_indices_read(runtime, &indices.view, 0, 99).refused, count / 3);
    free(indices.memory);
    test_runtime_free(runtime);
}

Test(indices, every_dtype_is_copied_and_checked) {
    FOR_EACH_ISA
    for (td_dtype dtype = TD_INT8; dtype <= TD_FLOAT64; dtype++) {
        for (int64_t count = 1; count <= 40; count++) check_dtype(dtype, count);
        check_dtype(dtype, 70001);
    }
}

Test(indices, both_ends_of_a_range_hold) {
    static const struct {
        int64_t value, lowest, highest;
        bool is_within;
    } cases[] = {{0, 0, 0, true},           {-1, 0, 0, false},        {0, 0, -1, false},
                 {INT64_MAX, 0, -1, false}, {INT64_MIN, 0, 5, false}, {INT64_MAX, 0, INT64_MAX, true},
                 {-3, -3, 3, true},         {-4, -3, 3, false},       {4, -3, 3, false}};
    FOR_EACH_ISA for (size_t i = 0; i < TD_COUNT_OF(cases); i++) {
        int64_t value = cases[i].value, copy;
        cr_assert_eq(td_indices_read_part(&copy, &(td_view){(char *)&value, TD_INT64}, 0, 1, cases[i].lowest,
                                          cases[i].highest),
                     cases[i].is_within, "case %zu", i);
    }
}

static int64_t read_one(td_dtype dtype, void *element) {
    td_runtime *runtime = test_runtime_new(1);
    int64_t value = td_indices_read(runtime, &(td_view){element, dtype}, -INT64_MAX, INT64_MAX).values[0];
    test_runtime_free(runtime);
    return value;
}

Test(indices, huge_values_saturate_and_fractions_are_marked) {
    cr_assert_eq(read_one(TD_UINT64, &(uint64_t){UINT64_MAX}), INT64_MAX);
    cr_assert_eq(read_one(TD_INT64, &(int64_t){INT64_MIN}), -INT64_MAX);
    cr_assert_eq(read_one(TD_FLOAT64, &(double){0x1p63}), INT64_MAX);
    cr_assert_eq(read_one(TD_FLOAT64, &(double){-0x1p63}), -INT64_MAX);
    cr_assert_eq(read_one(TD_FLOAT32, &(float){-0.0F}), 0);
    cr_assert_eq(read_one(TD_FLOAT32, &(float){0.5F}), TD_NOT_AN_INDEX);
    cr_assert_eq(read_one(TD_FLOAT32, &(float){INFINITY}), TD_NOT_AN_INDEX);
    cr_assert_eq(read_one(TD_FLOAT64, &(double){NAN}), TD_NOT_AN_INDEX);
}
