/* Every result is checked against its definition, in every dtype and layout and at every ISA level. */
#include <criterion/criterion.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "kernels/isa.h"
#include "tests/kernels/linalg/matrices.h"
#include "tests/support/random.h"

TestSuite(factorizations, .timeout = 300);

typedef struct {
    td_dtype dtype;
    int64_t count, m, n;
    matrix_layout order;
    bool flag; /* a property's first option */
} linalg_trial;

static linalg_trial now;

/* Rounding errors grow about as fast as the order. */
#define CLOSE(a, b, size)                                                                                    \
    do {                                                                                                     \
        double gap_ = distance(a, b), epsilon_ = is_single(now.dtype) ? FLT_EPSILON : DBL_EPSILON;           \
        cr_assert(gap_ <= 12 * epsilon_ * (double)(now.m + now.n) * (size),                                  \
                  "%s is %g from %s: %s %s, %d of %dx%d, layout %d, flag %d", #a, gap_, #b,                  \
                  td_isa_text(td_isa_active), td_dtype_text(now.dtype), (int)now.count, (int)now.m,          \
                  (int)now.n, now.order, now.flag);                                                          \
    } while (0)

/* One thread and three must give the same bits. */
static results run(td_linalg_kind kind, td_linalg_options options, const td_view *a, const td_view *b) {
    results alone = compute(kind, options, a, b, 1);
    cr_assert_eq(alone.report.fault, TD_LINALG_DONE);
    if (td_view_count(a) < 4000) return alone;
    results together = compute(kind, options, a, b, 3);
    for (int i = 0; i < alone.count; i++)
        cr_assert(!memcmp(alone.outputs[i].data, together.outputs[i].data, td_view_bytes(&alone.outputs[i])));
    return alone;
}

static void try_shape(void (*property)(void), int64_t count, int64_t m, int64_t n) {
    static unsigned turn;
    turn++;
    for (int dtype = 0; dtype < 4; dtype++)
        for (td_isa isa = TD_ISA_BASELINE; isa <= td_isa_detect(); isa++) {
            /* Past the lanes, the levels share their code; there each takes half of the dtypes. */
            if (td_max(m, n) > 16 && (turn + (unsigned)dtype) % (td_isa_detect() + 1) != isa) continue;
            td_isa_active = isa;
            now = (linalg_trial){linalg_dtypes[dtype],
                                 count,
                                 m,
                                 n,
                                 (turn + (unsigned)dtype) % LAYOUTS,
                                 (turn + (unsigned)dtype / 2) % 2};
            property();
            free_batches();
        }
}

/* Every order in the lanes, every count of idle lanes, many tiles, and one, two and several panels. */
static void try_squares(void (*property)(void)) {
    for (int n = 1; n <= 18; n++) try_shape(property, 1 + n * 7 % 19, n, n);
    for (int count = 1; count <= 17; count++) try_shape(property, count, 2 + count % 3, 2 + count % 3);
    try_shape(property, 1500, 3, 3);
    try_shape(property, 9, 33, 33);
    try_shape(property, 2, 97, 97);
    try_shape(property, 1, 128, 128);
    try_shape(property, 1, 165, 165);
}

static void try_rectangles(void (*property)(void)) {
    try_squares(property);
    static const int shapes[][3] = {{5, 1, 7},   {19, 3, 16}, {3, 15, 16},   {2, 5, 17},
                                    {2, 27, 90}, {1, 2, 300}, {1, 100, 145}, {1, 97, 180}};
    for (int wide = 0; wide < 2; wide++)
        for (size_t i = 0; i < TD_COUNT_OF(shapes); i++)
            try_shape(property, shapes[i][0], shapes[i][2 - wide], shapes[i][1 + wide]);
}

static td_view random_a(void) { return random_batch(now.dtype, now.count, now.m, now.n, now.order); }

static double largest(td_view x) {
    static double zero;
    return distance(x, (td_view){(char *)&zero, TD_FLOAT64, 3, {1, x.shape[1], x.shape[2]}});
}

/* Returns the whole matrix, and leaves NaN in the triangle of `a` that must not be read. */
static td_view spoil_triangle(td_view a, bool lower_is_read) {
    td_view whole = adjoint(adjoint(a));
    for (int64_t index = 0; index < a.shape[0]; index++)
        for (int64_t i = 0; i < now.n; i++)
            for (int64_t j = 0; j < i; j++) set(&a, index, lower_is_read ? j : i, lower_is_read ? i : j, NAN);
    return whole;
}

static void cholesky_multiplies_back(void) {
    td_view a = definite_batch(now.dtype, now.count, now.n, now.order), whole = spoil_triangle(a, !now.flag);
    td_view factor = run(TD_LINALG_CHOLESKY, (td_linalg_options){.upper = now.flag}, &a, NULL).outputs[0];
    td_view l = now.flag ? adjoint(factor) : factor;
    CLOSE(l, triangle_of(l, true), 0);
    CLOSE(times(l, adjoint(l)), whole, 1);
}
Test(factorizations, cholesky) { try_squares(cholesky_multiplies_back); }

static void lu_multiplies_back(void) {
    td_view a = random_a();
    results got = run(TD_LINALG_LU, (td_linalg_options){0}, &a, NULL);
    td_view p = got.outputs[0], l = got.outputs[1], u = got.outputs[2];
    CLOSE(times(p, adjoint(p)), identity(now.m), 0);
    CLOSE(l, triangle_of(l, true), 0);
    CLOSE(u, triangle_of(u, false), 0);
    CLOSE(times(l, u), times(p, a), 2);
    cr_assert_leq(largest(l), td_dtype_in(now.dtype, TD_SET_COMPLEX) ? 2 : 1, "a pivot was not the largest");
    for (int64_t i = 0; i < l.shape[2]; i++) cr_assert(get(&l, now.count - 1, i, i) == 1);
}
Test(factorizations, lu) { try_rectangles(lu_multiplies_back); }

static void solve_satisfies_the_system(void) {
    static const int64_t sides[] = {1, 3, 32, 1, 150};
    td_view a = random_a();
    td_view b = random_batch(now.dtype, now.count, now.n,
                             now.count > 100 ? 2 : sides[(now.n + now.count) % 5], now.order);
    if (now.flag) a.shape[0] = 1;
    td_view x = run(TD_LINALG_SOLVE, (td_linalg_options){0}, &a, &b).outputs[0];
    CLOSE(times(a, x), b, largest(x));
}
Test(factorizations, solve) { try_squares(solve_satisfies_the_system); }

static void inverse_multiplies_to_identity(void) {
    td_view a = random_a(), x = run(TD_LINALG_INV, (td_linalg_options){0}, &a, NULL).outputs[0];
    CLOSE(times(a, x), identity(now.n), largest(x));
}
Test(factorizations, inv) { try_squares(inverse_multiplies_to_identity); }

static void triangular_solve_satisfies_the_system(void) {
    static uint64_t seed = 1;
    uint64_t bits = random_bits(&seed);
    td_linalg_options options = {.left_side = bits & 1,
                                 .lower = bits & 2,
                                 .transpose_a = bits & 4,
                                 .conjugate_a = bits & 8,
                                 .unit_diagonal = bits & 16};
    td_view a = definite_batch(now.dtype, now.count, now.n, now.order);
    for (int64_t index = 0; index < now.count; index++)
        for (int64_t i = 0; i < now.n; i++)
            set(&a, index, i, i, options.unit_diagonal ? 1 : i % 2 ? 1 - 2 * I : 2 + I);
    td_view used = triangle_of(spoil_triangle(a, options.lower), options.lower);
    for (int64_t index = 0; options.unit_diagonal && index < now.count; index++)
        for (int64_t i = 0; i < now.n; i++) set(&a, index, i, i, i % 2 ? 0 : NAN);
    if (options.conjugate_a) used = adjoint(used);
    if (options.conjugate_a != options.transpose_a) {
        int64_t down = used.strides[1];
        used.strides[1] = used.strides[2];
        used.strides[2] = down;
    }
    int64_t sides = now.n > 32 && bits & 32 ? 140 : 1 + (int64_t)(bits >> 6) % 5;
    td_view b = random_batch(now.dtype, now.count, options.left_side ? now.n : sides,
                             options.left_side ? sides : now.n, now.order);
    td_view x = run(TD_LINALG_TRIANGULAR_SOLVE, options, &a, &b).outputs[0];
    CLOSE(options.left_side ? times(used, x) : times(x, used), b, 1);
}
Test(factorizations, triangular_solve) {
    try_squares(triangular_solve_satisfies_the_system);
    for (int n = 17; n < 60; n++) try_shape(triangular_solve_satisfies_the_system, 2, n, n);
    for (int n = 125; n < 137; n++) try_shape(triangular_solve_satisfies_the_system, 1, n, n);
}

/* The rows of a triangular matrix, moved up by one, need a swap at every step. */
static void determinant_is_that_of_a_known_product(void) {
    td_view lower = triangle_of(definite_batch(now.dtype, now.count, now.n, ROW_MAJOR), true);
    td_view diagonal = random_batch(now.dtype, now.count, 1, now.n, ROW_MAJOR);
    td_view a = new_batch(now.dtype, now.count, now.n, now.n, now.order);
    td_view signs = new_batch(TD_COMPLEX128, now.count, 1, 1, ROW_MAJOR);
    td_view logs = new_batch(TD_COMPLEX128, now.count, 1, 1, ROW_MAJOR);
    td_view products = new_batch(TD_COMPLEX128, now.count, 1, 1, ROW_MAJOR);
    for (int64_t index = 0; index < now.count; index++) {
        double complex product = now.n % 2 ? 1 : -1;
        for (int64_t i = 0; i < now.n; i++) {
            double complex pivot = get(&diagonal, index, 0, i);
            set(&lower, index, i, i, pivot / cabs(pivot) * (i % 2 ? 1.25 : 0.75));
            for (int64_t j = 0; j < now.n; j++)
                set(&a, index, (i + now.n - 1) % now.n, j, get(&lower, index, i, j));
            product *= get(&a, index, (i + now.n - 1) % now.n, i);
        }
        set(&products, index, 0, 0, product);
        set(&signs, index, 0, 0, product / cabs(product));
        set(&logs, index, 0, 0, log(cabs(product)));
    }
    CLOSE(run(TD_LINALG_DET, (td_linalg_options){0}, &a, NULL).outputs[0], products, largest(products));
    results got = run(TD_LINALG_SLOGDET, (td_linalg_options){0}, &a, NULL);
    CLOSE(got.outputs[0], signs, 1);
    CLOSE(got.outputs[1], logs, 1);
}
Test(factorizations, determinants) { try_squares(determinant_is_that_of_a_known_product); }

static void qr_multiplies_back(void) {
    td_view a = random_a();
    results got = run(TD_LINALG_QR, (td_linalg_options){.full_matrices = now.flag}, &a, NULL);
    td_view q = got.outputs[0], r = got.outputs[1];
    CLOSE(times(adjoint(q), q), identity(q.shape[2]), 1);
    CLOSE(r, triangle_of(r, false), 0);
    CLOSE(times(q, r), a, 1);
}
Test(factorizations, qr) { try_rectangles(qr_multiplies_back); }

static void require_order(td_view values, int direction) {
    for (int64_t index = 0; index < now.count; index++)
        for (int64_t i = 1; i < values.shape[2]; i++)
            if (creal(get(&values, index, 0, i) - get(&values, index, 0, i - 1)) * direction < 0)
                cr_assert_fail("values out of order");
}

static void svd_multiplies_back(void) {
    td_view a = random_a();
    results got =
        run(TD_LINALG_SVD, (td_linalg_options){.compute_uv = true, .full_matrices = now.flag}, &a, NULL);
    td_view u = got.outputs[0], s = got.outputs[1], vh = got.outputs[2];
    CLOSE(times(adjoint(u), u), identity(u.shape[2]), 1);
    CLOSE(times(vh, adjoint(vh)), identity(vh.shape[1]), 1);
    require_order(s, -1);
    vh.shape[1] = s.shape[2];
    CLOSE(times(scaled_columns(u, s), vh), a, 2);
    CLOSE(run(TD_LINALG_SVD, (td_linalg_options){0}, &a, NULL).outputs[0], s, largest(s));
}
Test(factorizations, svd) { try_rectangles(svd_multiplies_back); }

static void eigh_multiplies_back(void) {
    td_view a = definite_batch(now.dtype, now.count, now.n, now.order), whole = spoil_triangle(a, !now.flag);
    results got = run(TD_LINALG_EIGH, (td_linalg_options){.upper = now.flag}, &a, NULL);
    td_view w = got.outputs[0], v = got.outputs[1];
    require_order(w, 1);
    CLOSE(times(adjoint(v), v), identity(now.n), 1);
    CLOSE(times(whole, v), scaled_columns(v, w), 1);
}
Test(factorizations, eigh) { try_squares(eigh_multiplies_back); }

static void eig_gives_unit_eigenvectors(void) {
    if (now.n > 128) return;
    td_view a = random_a();
    results got = run(TD_LINALG_EIG, (td_linalg_options){0}, &a, NULL);
    td_view w = got.outputs[0], v = got.outputs[1];
    CLOSE(triangle_of(triangle_of(times(adjoint(v), v), true), false), identity(now.n), 1);
    CLOSE(times(a, v), scaled_columns(v, w), 2);
}
Test(factorizations, eig) { try_squares(eig_gives_unit_eigenvectors); }

/* The residual is orthogonal to a's columns. The shortest of several solutions lies in the span of its rows.
 */
static void lstsq_meets_the_normal_equations(void) {
    td_view a = random_a(), b = random_batch(now.dtype, now.count, now.m, now.flag ? 1 : 40, now.order);
    if (now.count > 100) b.shape[2] = 1;
    td_view x = run(TD_LINALG_LSTSQ, (td_linalg_options){.rcond = -1}, &a, &b).outputs[0];
    CLOSE(times(adjoint(a), times(a, x)), times(adjoint(a), b), (1 + largest(x)) * sqrt((double)now.m));
    if (now.m >= now.n) return;
    td_view rows = adjoint(a), q = run(TD_LINALG_QR, (td_linalg_options){0}, &rows, NULL).outputs[0];
    CLOSE(times(q, times(adjoint(q), x)), x, largest(x));
}
Test(factorizations, lstsq) { try_rectangles(lstsq_meets_the_normal_equations); }
