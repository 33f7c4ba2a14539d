#include "tests/kernels/linalg/matrices.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#include "tests/support/random.h"
#include "tests/support/runtime.h"

const td_dtype linalg_dtypes[4] = {TD_FLOAT32, TD_FLOAT64, TD_COMPLEX64, TD_COMPLEX128};

static void *blocks[1024];
static size_t block_count;

void free_batches(void) {
    while (block_count > 0) free(blocks[--block_count]);
}

td_view new_batch(td_dtype dtype, int64_t count, int64_t rows, int64_t columns, matrix_layout order) {
    td_view x = {NULL, dtype, 3, {count, rows, columns}, {rows * columns, columns, 1}};
    size_t size = td_element_size(dtype), bytes = td_view_bytes(&x) * (order == GAPS_AND_BACKWARDS ? 2 : 1);
    if (block_count == TD_COUNT_OF(blocks) || posix_memalign(&blocks[block_count], 64, bytes + !bytes))
        abort();
    x.data = memset(blocks[block_count++], 0xff, bytes);
    if (order == COLUMN_MAJOR) x.strides[1] = 1, x.strides[2] = rows;
    if (order == GAPS_AND_BACKWARDS && bytes > 0) {
        x.data += bytes - size;
        for (int axis = 0; axis < 3; axis++) x.strides[axis] *= -2;
    }
    return x;
}

static char *address(const td_view *x, int64_t index, int64_t row, int64_t column) {
    int64_t at =
        (x->shape[0] == 1 ? 0 : index) * x->strides[0] + row * x->strides[1] + column * x->strides[2];
    return x->data + at * (int64_t)td_element_size(x->dtype);
}

double complex get(const td_view *x, int64_t index, int64_t row, int64_t column) {
    const void *at = address(x, index, row, column);
    switch (x->dtype) {
    case TD_FLOAT32: return *(const float *)at;
    case TD_FLOAT64: return *(const double *)at;
    case TD_COMPLEX64: return *(const float complex *)at;
    default: return *(const double complex *)at;
    }
}

void set(const td_view *x, int64_t index, int64_t row, int64_t column, double complex value) {
    void *at = address(x, index, row, column);
    switch (x->dtype) {
    case TD_FLOAT32: *(float *)at = (float)creal(value); break;
    case TD_FLOAT64: *(double *)at = creal(value); break;
    case TD_COMPLEX64: *(float complex *)at = (float complex)value; break;
    default: *(double complex *)at = value;
    }
}

/* Declares index, i and j. */
#define EACH_ELEMENT(x)                                                                                      \
    for (int64_t index = 0; index < (x).shape[0]; index++)                                                   \
        for (int64_t i = 0; i < (x).shape[1]; i++)                                                           \
            for (int64_t j = 0; j < (x).shape[2]; j++)

td_view random_batch(td_dtype dtype, int64_t count, int64_t rows, int64_t columns, matrix_layout order) {
    static uint64_t seed = 1;
    td_view x = new_batch(dtype, count, rows, columns, order);
    EACH_ELEMENT(x) {
        double re = random_between(&seed, -1, 1);
        set(&x, index, i, j, re + random_between(&seed, -1, 1) * I);
    }
    return x;
}

td_view definite_batch(td_dtype dtype, int64_t count, int64_t n, matrix_layout order) {
    td_view x = random_batch(dtype, count, n, n, order);
    EACH_ELEMENT(x) {
        if (j <= i) set(&x, index, i, j, i == j ? 1.5 : conj(get(&x, index, j, i)));
        if (j > i) set(&x, index, i, j, get(&x, index, i, j) / (double)n);
    }
    return x;
}

static td_view dense(td_view x) {
    td_view copy = new_batch(TD_COMPLEX128, x.shape[0], x.shape[1], x.shape[2], ROW_MAJOR);
    EACH_ELEMENT(x) set(&copy, index, i, j, get(&x, index, i, j));
    return copy;
}

td_view times(td_view a, td_view b) {
    cr_assert_eq(a.shape[2], b.shape[1]);
    td_view left = dense(a), right = dense(adjoint(b));
    td_view c = new_batch(TD_COMPLEX128, td_max(a.shape[0], b.shape[0]), a.shape[1], b.shape[2], ROW_MAJOR);
    EACH_ELEMENT(c) {
        const double *x = (double *)address(&left, index, i, 0), *y = (double *)address(&right, index, j, 0);
        double re = 0, im = 0;
        for (int64_t p = 0; p < 2 * a.shape[2]; p += 2) {
            re += x[p] * y[p] + x[p + 1] * y[p + 1];
            im += x[p + 1] * y[p] - x[p] * y[p + 1];
        }
        set(&c, index, i, j, re + im * I);
    }
    return c;
}

td_view adjoint(td_view x) {
    td_view y = new_batch(TD_COMPLEX128, x.shape[0], x.shape[2], x.shape[1], ROW_MAJOR);
    EACH_ELEMENT(x) set(&y, index, j, i, conj(get(&x, index, i, j)));
    return y;
}

td_view scaled_columns(td_view x, td_view factors) {
    td_view y = new_batch(TD_COMPLEX128, x.shape[0], x.shape[1], factors.shape[2], ROW_MAJOR);
    EACH_ELEMENT(y) set(&y, index, i, j, get(&x, index, i, j) * get(&factors, index, 0, j));
    return y;
}

td_view identity(int64_t n) {
    td_view x = new_batch(TD_COMPLEX128, 1, n, n, ROW_MAJOR);
    EACH_ELEMENT(x) set(&x, index, i, j, i == j);
    return x;
}

td_view triangle_of(td_view x, bool lower) {
    td_view y = dense(x);
    EACH_ELEMENT(y) {
        if (lower ? j > i : j < i) set(&y, index, i, j, 0);
    }
    return y;
}

double distance(td_view a, td_view b) {
    cr_assert(a.shape[1] == b.shape[1] && a.shape[2] == b.shape[2]);
    double largest = 0;
    EACH_ELEMENT(a.shape[0] > b.shape[0] ? a : b) {
        double complex gap = get(&a, index, i, j) - get(&b, index, i, j);
        double size = fabs(creal(gap)) + fabs(cimag(gap));
        if (isnan(size)) return size;
        if (size > largest) largest = size;
    }
    return largest;
}

results compute(td_linalg_kind kind, td_linalg_options options, const td_view *a, const td_view *b,
                int threads) {
    td_dtype dtype = a->dtype, real = td_dtype_part(dtype),
             paired = is_single(dtype) ? TD_COMPLEX64 : TD_COMPLEX128;
    int64_t m = a->shape[1], n = a->shape[2], k = td_min(m, n);
    int64_t q_columns = options.full_matrices ? m : k, v_rows = options.full_matrices ? n : k;
    int64_t b_rows = b ? b->shape[1] : 0, sides = b ? b->shape[2] : 0;
    const struct {
        td_dtype dtype; /* TD_BOOL ends the list */
        int64_t rows, columns;
    } shapes[TD_LINALG_KINDS][4] = {
        [TD_LINALG_CHOLESKY] = {{dtype, n, n}},
        [TD_LINALG_TRIANGULAR_SOLVE] = {{dtype, b_rows, sides}},
        [TD_LINALG_LU] = {{dtype, m, m}, {dtype, m, k}, {dtype, k, n}},
        [TD_LINALG_SOLVE] = {{dtype, n, sides}},
        [TD_LINALG_INV] = {{dtype, n, n}},
        [TD_LINALG_DET] = {{dtype, 1, 1}},
        [TD_LINALG_SLOGDET] = {{dtype, 1, 1}, {real, 1, 1}},
        [TD_LINALG_QR] = {{dtype, m, q_columns}, {dtype, q_columns, n}},
        [TD_LINALG_SVD] = {{dtype, m, q_columns}, {real, 1, k}, {dtype, v_rows, n}},
        [TD_LINALG_EIGH] = {{real, 1, n}, {dtype, n, n}},
        [TD_LINALG_EIG] = {{paired, 1, n}, {paired, n, n}},
        [TD_LINALG_LSTSQ] = {{dtype, n, sides}},
    };
    results got = {0};
    for (int i = 0; shapes[kind][i].dtype != TD_BOOL; i++)
        if (kind != TD_LINALG_SVD || options.compute_uv || i == 1)
            got.outputs[got.count++] =
                new_batch(shapes[kind][i].dtype, td_max(a->shape[0], b ? b->shape[0] : 1),
                          shapes[kind][i].rows, shapes[kind][i].columns, ROW_MAJOR);
    td_linalg_problem problem = {kind, options, a, b, got.outputs, got.count, 1};
    cr_assert(td_linalg_fits(&problem));
    td_runtime *runtime = test_runtime_new(threads);
    got.report = td_linalg(runtime, &problem);
    test_runtime_free(runtime);
    return got;
}
