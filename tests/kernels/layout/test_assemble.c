/* Results of one slab and of several, from inputs in any layout, against their definition. */
#include <criterion/criterion.h>

#include "base/scalar.h"
#include "kernels/isa.h"
#include "kernels/layout/assemble.h"
#include "tests/kernels/layout/strided.h"
#include "tests/support/runtime.h"

TestSuite(assemble, .timeout = 300);

enum { RANK = 3, ANY_LAYOUT = PERMUTED | GAPS | REVERSED | BROADCAST };

static const _Alignas(16) char zero[16], filler[16] = "0123456789abcde";

typedef struct {
    uint64_t *seed;
    td_runtime *runtime;
    td_dtype dtype;
    int64_t shape[RANK];
} assembly_trial;

static strided input(const assembly_trial *t, const int64_t *shape) {
    return strided_new(t->seed, t->dtype, RANK, shape, random_below(t->seed, 2) ? 0 : ANY_LAYOUT);
}

static int64_t index_on(const td_view *out, int64_t position, int axis) {
    return position / out->strides[axis] % out->shape[axis];
}

static void expect(const td_view *out, int64_t position, const void *element) {
    size_t width = td_element_size(out->dtype);
    if (memcmp(out->data + (size_t)position * width, element, width) != 0)
        cr_assert_fail("%s differs at %lld", td_dtype_text(out->dtype), (long long)position);
}

static void run_trials(void (*check)(const assembly_trial *)) {
    static const int64_t large[][RANK] = {{1, 2, 40000}, {2, 190, 200}, {1, 30000, 3}, {9000, 3, 3}};
    uint64_t seed = 1;
    for (int round = 0; round < 630; round++) {
        assembly_trial t = {&seed, test_runtime_new(1 + round % 3), (td_dtype)(round % TD_DTYPE_COUNT)};
        for (int axis = 0; axis < RANK; axis++)
            t.shape[axis] = round < 600 ? 1 + random_below(&seed, 2 << 2 * axis) : large[round / 2 % 4][axis];
        td_isa_active = round % 2 ? td_isa_detect() : TD_ISA_BASELINE;
        check(&t);
        test_runtime_free(t.runtime);
    }
}

static void check_concatenate(const assembly_trial *t) {
    enum { COUNT = 4 };
    int axis = (int)random_below(t->seed, RANK);
    strided pieces[COUNT], out = strided_new(t->seed, t->dtype, RANK, t->shape, 0);
    td_view views[COUNT];
    int64_t starts[COUNT + 1] = {0}, used[COUNT] = {0}, shape[RANK];
    memcpy(shape, t->shape, sizeof shape);
    for (int i = 0; i < COUNT; i++) {
        int64_t left = t->shape[axis] - starts[i];
        shape[axis] = i == COUNT - 1 ? left : random_below(t->seed, left + 1);
        starts[i + 1] = starts[i] + shape[axis];
        pieces[i] = input(t, shape);
        views[i] = pieces[i].view;
    }
    td_concatenate(t->runtime, &out.view, views, COUNT, axis, starts);
    for (int64_t at = 0; at < td_view_count(&out.view); at++) {
        int i = 0;
        while (index_on(&out.view, at, axis) >= starts[i + 1]) i++;
        expect(&out.view, at, element_at(&views[i], used[i]++));
    }
    for (int i = 0; i < COUNT; i++) free(pieces[i].memory);
    free(out.memory);
}

static void check_pad(const assembly_trial *t) {
    td_placement placements[RANK];
    int64_t shape[RANK];
    for (int axis = 0; axis < RANK; axis++) {
        placements[axis] = (td_placement){random_below(t->seed, 4) - 2, random_below(t->seed, 5) ? 1 : 3};
        shape[axis] = td_max(t->shape[axis] + random_below(t->seed, 5) - 2, 0);
    }
    strided source = input(t, shape), out = strided_new(t->seed, t->dtype, RANK, t->shape, 0);
    td_pad(t->runtime, &out.view, &source.view, placements, filler);
    for (int64_t at = 0; at < td_view_count(&out.view); at++) {
        int64_t from = 0;
        bool inside = true;
        for (int axis = 0; axis < RANK; axis++) {
            int64_t distance = index_on(&out.view, at, axis) - placements[axis].first,
                    step = (int64_t)placements[axis].step;
            inside &= distance >= 0 && distance % step == 0 && distance / step < shape[axis];
            from = from * shape[axis] + distance / step;
        }
        expect(&out.view, at, inside ? element_at(&source.view, from) : filler);
    }
    free(source.memory);
    free(out.memory);
}

static void check_triangle(const assembly_trial *t) {
    strided source = input(t, t->shape), out = strided_new(t->seed, t->dtype, RANK, t->shape, 0);
    int64_t k = random_below(t->seed, t->shape[1] + t->shape[2] + 3) - t->shape[1] - 1;
    bool upper = random_below(t->seed, 2);
    td_triangle(t->runtime, &out.view, &source.view, k, upper);
    for (int64_t at = 0; at < td_view_count(&out.view); at++) {
        int64_t diagonal = index_on(&out.view, at, 2) - index_on(&out.view, at, 1);
        expect(&out.view, at, (upper ? diagonal >= k : diagonal <= k) ? element_at(&source.view, at) : zero);
    }
    free(source.memory);
    free(out.memory);
}

static void check_iota(const assembly_trial *t) {
    strided out = strided_new(t->seed, t->dtype, RANK, t->shape, 0);
    int axis = (int)random_below(t->seed, RANK);
    td_iota(t->runtime, &out.view, axis);
    for (int64_t at = 0; at < td_view_count(&out.view); at++) {
        uint64_t index = (uint64_t)index_on(&out.view, at, axis);
        _Alignas(16) uint64_t element[2] = {t->dtype == TD_BOOL ? index != 0 : index};
        if (td_dtype_in(t->dtype, TD_SET_INEXACT))
            td_scalar_store((td_scalar){TD_SCALAR_NATURAL, .natural = index}, t->dtype, element);
        expect(&out.view, at, element);
    }
    free(out.memory);
}

Test(assemble, concatenate) { run_trials(check_concatenate); }
Test(assemble, pad) { run_trials(check_pad); }
Test(assemble, triangle) { run_trials(check_triangle); }
Test(assemble, iota) { run_trials(check_iota); }
