/* Random gathers and scatters against their definition, one element at a time. */
#include <complex.h>
#include <criterion/criterion.h>

#include "base/scalar.h"
#include "kernels/indexing/windows.h"
#include "kernels/isa.h"
#include "tests/kernels/layout/strided.h"
#include "tests/support/runtime.h"

TestSuite(windows, .timeout = 300);

typedef struct {
    td_windows windows;
    td_view table, starts, data; /* only the starts have memory */
} problem;

static void insert_axis(td_view *view, int *roles, int position, int64_t extent, int role) {
    for (int axis = view->rank++; axis > position; axis--) {
        view->shape[axis] = view->shape[axis - 1];
        roles[axis] = roles[axis - 1];
    }
    view->shape[position] = extent;
    roles[position] = role;
}

static void choose_starts(uint64_t *seed, problem *p, bool stray) {
    td_windows *windows = &p->windows;
    for (int axis = 0; axis < p->data.rank; axis++)
        if (windows->table_axis[axis] == TD_BATCH_AXIS)
            p->starts.shape[p->starts.rank++] = p->data.shape[axis];
    windows->vector_axis = p->starts.rank;
    if (windows->vector_length != 1 || random_below(seed, 2)) {
        windows->vector_axis = (int)random_below(seed, p->starts.rank + 1);
        insert_axis(&p->starts, (int[TD_MAX_RANK]){0}, windows->vector_axis, windows->vector_length, 0);
    }
    td_view_set_row_major(&p->starts);
    int64_t count = td_view_count(&p->starts), *values = malloc((size_t)(count + 1) * sizeof *values);
    for (int64_t i = 0; i < count; i++) {
        bool single = windows->vector_axis == p->starts.rank;
        int axis =
            windows
                ->started_axis[single ? 0
                                      : i / p->starts.strides[windows->vector_axis] % windows->vector_length];
        values[i] = random_below(seed, p->table.shape[axis] - windows->size[axis] + 1);
        if (stray) values[i] += random_below(seed, 5) - 2;
        if (stray && random_below(seed, 20) == 0) values[i] = random_below(seed, 2) ? INT64_MAX : -INT64_MAX;
    }
    p->starts.data = (char *)values;
}

/* The table's last axis is up to `row` long, and the first batch axis up to `batch`. */
static problem random_problem(uint64_t *seed, int64_t row, int64_t batch) {
    problem p = {.starts.dtype = TD_INT64, .table.rank = 1 + (int)random_below(seed, 3)};
    td_windows *windows = &p.windows;
    for (int axis = 0; axis < p.table.rank; axis++) {
        int64_t extent = p.table.shape[axis] = 1 + random_below(seed, axis == p.table.rank - 1 ? row : 5);
        int kind = (int)random_below(seed, 3);
        windows->size[axis] = kind == 0 ? 1 : kind == 1 ? extent : 1 + random_below(seed, extent);
        if (kind != 0) insert_axis(&p.data, windows->table_axis, p.data.rank, windows->size[axis], axis);
        if (random_below(seed, 4) < (kind == 0 ? 1 : 3)) continue;
        int other = (int)random_below(seed, windows->vector_length + 1);
        windows->started_axis[windows->vector_length++] = windows->started_axis[other];
        windows->started_axis[other] = axis;
    }
    for (int i = 0, count = (int)random_below(seed, 3); i < count; i++) {
        int position = random_below(seed, 2) ? 0 : (int)random_below(seed, p.data.rank + 1);
        insert_axis(&p.data, windows->table_axis, position, 1 + random_below(seed, i ? 3 : batch),
                    TD_BATCH_AXIS);
    }
    choose_starts(seed, &p, random_below(seed, 2));
    return p;
}

/* The row-major position in the table that a position in the data is paired with, or -1. */
static int64_t partner(const problem *p, int64_t position, bool clamp) {
    const td_windows *windows = &p->windows;
    __int128 index[TD_MAX_RANK] = {0};
    int64_t vector = 0;
    for (int axis = p->data.rank - 1, other = p->starts.rank - 1; axis >= 0;
         position /= p->data.shape[axis--]) {
        if (other == windows->vector_axis) other--;
        if (windows->table_axis[axis] == TD_BATCH_AXIS)
            vector += position % p->data.shape[axis] * p->starts.strides[other--];
        else
            index[windows->table_axis[axis]] = position % p->data.shape[axis];
    }
    for (int i = 0; i < windows->vector_length; i++) {
        int axis = windows->started_axis[i];
        int64_t start = ((int64_t *)p->starts.data)[vector + i * p->starts.strides[windows->vector_axis]];
        index[axis] += clamp ? td_min(td_max(start, 0), p->table.shape[axis] - windows->size[axis]) : start;
    }
    int64_t flat = 0;
    for (int axis = 0; axis < p->table.rank; axis++) {
        if (index[axis] < 0 || index[axis] >= p->table.shape[axis]) return -1;
        flat = flat * p->table.shape[axis] + (int64_t)index[axis];
    }
    return flat;
}

static void check_gather(uint64_t *seed, const problem *p, td_dtype dtype, td_runtime *runtime) {
    strided table = strided_new(seed, dtype, p->table.rank, p->table.shape, random_below(seed, 2) ? 0 : 15);
    strided actual = strided_new(seed, dtype, p->data.rank, p->data.shape, 0),
            expected = strided_clone(&actual);
    for (int64_t i = 0, count = td_view_count(&p->data); i < count; i++)
        memcpy(element_at(&expected.view, i), element_at(&table.view, partner(p, i, true)),
               td_element_size(dtype));
    td_gather_windows(runtime, &p->windows, &table.view, &p->starts, &actual.view);
    if (memcmp(actual.memory, expected.memory, actual.bytes) != 0)
        cr_assert_fail("gather of %s", td_dtype_text(dtype));
    free(table.memory);
    free(actual.memory);
    free(expected.memory);
}

static double complex load(const td_view *view, int64_t position) {
    td_scalar value = td_scalar_load(view->dtype, element_at(view, position));
    return td_scalar_real(value) + value.imaginary * I;
}

/* Integers keep the low bits, as they do when they wrap. */
static void store(const td_view *view, int64_t position, double complex value) {
    char *element = element_at(view, position);
    if (td_dtype_in(view->dtype, TD_SET_INEXACT))
        td_scalar_store((td_scalar){cimag(value) != 0 ? TD_SCALAR_COMPLEX : TD_SCALAR_FLOAT,
                                    .real = creal(value), cimag(value)},
                        view->dtype, element);
    else
        memcpy(element, &(int64_t){(int64_t)creal(value)}, td_element_size(view->dtype));
}

/* Whole numbers, and units as factors, so that the reference is exact. Sums still pass what a half can count.
 */
static void fill(uint64_t *seed, const td_view *view, bool units) {
    bool negatives = !td_dtype_in(view->dtype, TD_SET_UNSIGNED | TD_SET_BOOL);
    for (int64_t i = 0, count = td_view_count(view); i < count; i++) {
        double complex value = (double)(units ? 1 : random_below(seed, view->dtype == TD_BOOL ? 2 : 120));
        if (negatives && random_below(seed, 4) == 0) value = -value;
        if (td_dtype_in(view->dtype, TD_SET_COMPLEX) && random_below(seed, 2)) value *= I;
        store(view, i, value);
    }
}

static double complex combined(double complex a, double complex b, td_combine combine) {
    switch (combine) {
    case TD_COMBINE_ADD: return a + b;
    case TD_COMBINE_MUL: return a * b;
    case TD_COMBINE_MIN: return creal(a) < creal(b) ? a : b;
    case TD_COMBINE_MAX: return creal(a) > creal(b) ? a : b;
    default: return b;
    }
}

static void check_scatter(uint64_t *seed, const problem *p, td_dtype dtype, td_runtime *runtime) {
    td_combine combine = (td_combine)random_below(seed, TD_COMBINE_SET + 1);
    if (td_dtype_in(dtype, combine <= TD_COMBINE_MUL ? TD_SET_BOOL : TD_SET_COMPLEX))
        combine = TD_COMBINE_SET;
    strided actual = strided_new(seed, dtype, p->table.rank, p->table.shape, 0),
            expected = strided_clone(&actual);
    strided updates = strided_new(seed, dtype, p->data.rank, p->data.shape, random_below(seed, 2) ? 0 : 15);
    fill(seed, &actual.view, false);
    fill(seed, &updates.view, combine == TD_COMBINE_MUL);

    int64_t count = td_view_count(&p->table), wrong = 0;
    double complex *exact = calloc((size_t)count, sizeof *exact);
    for (int64_t i = 0; i < count; i++) exact[i] = load(&actual.view, i);
    for (int64_t i = 0, end = td_view_count(&p->data); i < end; i++) {
        int64_t at = partner(p, i, false);
        if (at >= 0) exact[at] = combined(exact[at], load(&updates.view, i), combine);
    }
    td_scatter_windows(runtime, &p->windows, &actual.view, &p->starts, &updates.view, combine);
    for (int64_t i = 0; i < count; i++) {
        store(&expected.view, i, exact[i]);
        wrong += load(&expected.view, i) != load(&actual.view, i);
    }
    if (wrong)
        cr_assert_fail("scatter of %s with combine %d: %lld wrong", td_dtype_text(dtype), combine,
                       (long long)wrong);
    free(exact);
    free(actual.memory);
    free(expected.memory);
    free(updates.memory);
}

static void check_problems(int count, int64_t row, int64_t batch, int64_t fewest, int64_t most) {
    uint64_t seed = (uint64_t)row;
    for (int done = 0; done < count;) {
        problem p = random_problem(&seed, row, batch);
        if (td_view_count(&p.data) >= fewest && td_view_count(&p.data) <= most) {
            td_runtime *runtime = test_runtime_new(1 + done % 4 / 2);
            td_isa_active = done % 2 ? td_isa_detect() : TD_ISA_BASELINE;
            check_gather(&seed, &p, (td_dtype)(done % TD_DTYPE_COUNT), runtime);
            check_scatter(&seed, &p, (td_dtype)(done % TD_DTYPE_COUNT), runtime);
            test_runtime_free(runtime);
            done++;
        }
        free(p.starts.data);
    }
}

Test(windows, short_rows) { check_problems(4000, 5, 6, 0, 500); }
Test(windows, every_tail_of_a_row) { check_problems(1500, 140, 20, 0, 2000); }
Test(windows, several_tiles) { check_problems(30, 300, 3000, 140000, 180000); }

/* A window is one row of a table, and `count` indices choose them. */
static problem problem_of_rows(int64_t rows, int64_t columns, int64_t count) {
    int64_t *starts = malloc((size_t)count * sizeof *starts);
    cr_assert_not_null(starts);
    return (problem){.windows = {{TD_BATCH_AXIS, 1}, {1, columns}, .vector_axis = 1, .vector_length = 1},
                     .table = {.rank = 2, .shape = {rows, columns}},
                     .starts = {(char *)starts, TD_INT64, 1, {count}, {1}},
                     .data = {.rank = 2, .shape = {count, columns}}};
}

/* Tiles own ranges of the rows, which do not divide the table evenly. */
Test(windows, rows_past_the_table_have_no_owner) {
    enum { COUNT = 1500, COLUMNS = 160, SPARE_ROWS = 8 };
    td_runtime *runtime = test_runtime_new(2);
    int32_t one = 1;
    for (int64_t rows = 1; rows <= 10; rows++) {
        problem p = problem_of_rows(rows, COLUMNS, COUNT);
        int32_t table[10 + SPARE_ROWS][COLUMNS] = {0}, hits[10 + SPARE_ROWS] = {0};
        for (int64_t i = 0; i < COUNT; i++) {
            const int64_t row = ((int64_t *)p.starts.data)[i] = i % (rows + SPARE_ROWS);
            hits[row] += row < rows;
        }
        td_scatter_windows(runtime, &p.windows,
                           &(td_view){(char *)table, TD_INT32, 2, {rows, COLUMNS}, {COLUMNS, 1}}, &p.starts,
                           &(td_view){(char *)&one, TD_INT32, 2, {COUNT, COLUMNS}}, TD_COMBINE_ADD);
        for (int64_t row = 0; row < rows + SPARE_ROWS; row++)
            cr_assert(table[row][0] == hits[row] && table[row][COLUMNS - 1] == hits[row], "row %d of %d",
                      (int)row, (int)rows);
        free(p.starts.data);
    }
    test_runtime_free(runtime);
}

Test(windows, one_pass_gathers_or_refuses) {
    enum { ROWS = 97 };
    static const int64_t sizes[][2] = {{1, 16385}, {3, 20011}, {17, 17001}, {1, 150001}};
    uint64_t seed = 1;
    td_runtime *runtime = test_runtime_new(2);
    for (size_t k = 0; k < TD_COUNT_OF(sizes); k++) {
        const int64_t columns = sizes[k][0], count = sizes[k][1], bytes = columns * (int64_t)sizeof(int32_t);
        problem p = problem_of_rows(ROWS, columns, count);
        int64_t *indices = (int64_t *)p.starts.data, wrong = 0;
        for (int64_t i = 0; i < count; i++) indices[i] = random_below(&seed, ROWS);
        strided table = strided_new(&seed, TD_INT32, 2, p.table.shape, 0),
                data = strided_new(&seed, TD_INT32, 2, p.data.shape, 0);
        cr_assert(td_gather_windows_in_one_pass(runtime, &p.windows, &table.view, &p.starts, &data.view));
        for (int64_t i = 0; i < count; i++)
            wrong +=
                memcmp(data.view.data + i * bytes, table.view.data + indices[i] * bytes, (size_t)bytes) != 0;
        cr_assert_eq(wrong, 0);
        static const int64_t outside[] = {ROWS, -1, INT64_MAX, INT64_MIN};
        for (size_t i = 0; i < TD_COUNT_OF(outside); i++) {
            const int64_t position = (count - 1) * (int64_t)i / 3;
            indices[position] = outside[i];
            cr_assert_not(
                td_gather_windows_in_one_pass(runtime, &p.windows, &table.view, &p.starts, &data.view));
            indices[position] = 0;
        }
        free(table.memory), free(data.memory), free(indices);
    }
    test_runtime_free(runtime);
}
