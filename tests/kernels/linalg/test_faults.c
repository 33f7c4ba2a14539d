/* What is refused, and the inputs on which LAPACK alone would hang, overrun its workspace or lose a NaN. */
#include <criterion/criterion.h>
#include <dlfcn.h>
#include <float.h>
#include <lapacke.h>
#include <math.h>

#include "kernels/isa.h"
#include "kernels/linalg/job.h"
#include "tests/kernels/linalg/matrices.h"
#include "tests/support/levels.h"
#include "tests/support/random.h"

TestSuite(faults, .timeout = 300, .fini = free_batches);

static const td_linalg_options usual = {.lower = true, .left_side = true, .compute_uv = true, .rcond = -1};

static bool has_b(td_linalg_kind kind) {
    return kind == TD_LINALG_SOLVE || kind == TD_LINALG_TRIANGULAR_SOLVE || kind == TD_LINALG_LSTSQ;
}

static results run(td_linalg_kind kind, const td_view *a, const td_view *b) {
    return compute(kind, usual, a, has_b(kind) ? b : NULL, a->shape[0] > 1 ? 2 : 1);
}

static void expect(td_linalg_kind kind, const td_view *a, const td_view *b, td_linalg_report want) {
    td_linalg_report got = run(kind, a, b).report;
    cr_assert(got.fault == want.fault && got.batch == want.batch && got.pivot == want.pivot,
              "kind %d, %s, order %d: fault %d in matrix %d at pivot %d", kind, td_dtype_text(a->dtype),
              (int)a->shape[1], got.fault, (int)got.batch, (int)got.pivot);
}

/* In the lanes, in one LAPACK call and by panels, as one matrix and as a batch. */
static void in_every_setting(void (*check)(td_dtype dtype, int64_t count, int64_t n)) {
    static const int shapes[][2] = {{1, 3}, {37, 5}, {1, 20}, {21, 20}, {1, 130}};
    FOR_EACH_ISA
    for (int dtype = 0; dtype < 4; dtype++)
        for (size_t i = 0; i < TD_COUNT_OF(shapes); i++) {
            check(linalg_dtypes[dtype], shapes[i][0], shapes[i][1]);
            free_batches();
        }
}

static void refuses_what_is_not_finite(td_dtype dtype, int64_t count, int64_t n) {
    for (td_linalg_kind kind = 0; kind < TD_LINALG_KINDS; kind++) {
        if (kind == TD_LINALG_TRIANGULAR_SOLVE || kind == TD_LINALG_DET || kind == TD_LINALG_SLOGDET)
            continue;
        td_view a = definite_batch(dtype, count, n, kind % LAYOUTS),
                b = random_batch(dtype, count, n, 2, kind % LAYOUTS);
        double complex bad = kind % 2 ? NAN : -INFINITY;
        if (td_dtype_in(dtype, TD_SET_COMPLEX) && kind % 3)
            ((double *)&bad)[1] = creal(bad), *(double *)&bad = 0;

        /* It takes precedence over a matrix that fails earlier in the batch. */
        for (int64_t j = 0; count > 1 && j < n; j++) set(&a, 0, 0, j, 0);
        set(&b, count - 1, n - 1, 1, bad);
        if (has_b(kind)) expect(kind, &a, &b, (td_linalg_report){TD_LINALG_B_NOT_FINITE, count - 1});
        set(&a, count - 1, n - 1, 1, bad);
        expect(kind, &a, &b, (td_linalg_report){TD_LINALG_A_NOT_FINITE, count - 1});
    }
}
Test(faults, not_finite) { in_every_setting(refuses_what_is_not_finite); }

static void names_the_first_bad_pivot(td_dtype dtype, int64_t count, int64_t n) {
    td_view a = definite_batch(dtype, count, n, ROW_MAJOR), b = random_batch(dtype, count, n, 2, ROW_MAJOR);
    int64_t first = count / 2, pivot = n - 2;
    for (int64_t index = first; index < count; index++)
        for (int64_t i = 0; i < n; i++) {
            set(&a, index, i, index == first ? pivot : 0, 0);
            set(&a, index, index == first ? pivot : 0, i, 0);
        }
    expect(TD_LINALG_CHOLESKY, &a, &b, (td_linalg_report){TD_LINALG_NOT_POSITIVE, first, pivot});
    expect(TD_LINALG_SOLVE, &a, &b, (td_linalg_report){TD_LINALG_SINGULAR, first, pivot});
    expect(TD_LINALG_INV, &a, &b, (td_linalg_report){TD_LINALG_SINGULAR, first, pivot});
    expect(TD_LINALG_TRIANGULAR_SOLVE, &a, &b, (td_linalg_report){TD_LINALG_SINGULAR, first, pivot});

    results lu = run(TD_LINALG_LU, &a, NULL), det = run(TD_LINALG_DET, &a, NULL);
    results slogdet = run(TD_LINALG_SLOGDET, &a, NULL);
    cr_assert_lt(distance(times(lu.outputs[0], a), times(lu.outputs[1], lu.outputs[2])), 1e-4);
    cr_assert(get(&det.outputs[0], first, 0, 0) == 0 && get(&slogdet.outputs[0], first, 0, 0) == 0);
    cr_assert(creal(get(&slogdet.outputs[1], first, 0, 0)) == -INFINITY);
}
Test(faults, pivots) { in_every_setting(names_the_first_bad_pivot); }

static void tells_singular_from_badly_scaled(td_dtype dtype, int64_t count, int64_t n) {
    td_view a = definite_batch(dtype, count, n, COLUMN_MAJOR),
            b = random_batch(dtype, count, n, 2, ROW_MAJOR);
    const results plain = run(TD_LINALG_SOLVE, &a, &b);
    for (int64_t i = 0; i < n; i++) {
        const double scale = exp2((double)(i % 3 - 1) * 30);
        for (int64_t j = 0; j < n; j++) set(&a, count - 1, i, j, get(&a, count - 1, i, j) * scale);
        for (int64_t j = 0; j < 2; j++) set(&b, count - 1, i, j, get(&b, count - 1, i, j) * scale);
    }
    const results scaled = run(TD_LINALG_SOLVE, &a, &b);
    cr_assert_eq(scaled.report.fault, TD_LINALG_DONE);
    cr_assert_lt(distance(scaled.outputs[0], plain.outputs[0]), is_single(dtype) ? 1e-5 : 1e-14);

    for (int64_t i = 0; i < n; i++)
        set(&a, count - 1, i, 2, 0.3 * get(&a, count - 1, i, 0) + 0.7 * get(&a, count - 1, i, 1));
    const td_linalg_report report = run(TD_LINALG_SOLVE, &a, &b).report;
    cr_assert(report.fault == TD_LINALG_SINGULAR && report.batch == count - 1);
}
Test(faults, singular_to_within_rounding) { in_every_setting(tells_singular_from_badly_scaled); }

static void keeps_a_nan(td_dtype dtype, int64_t count, int64_t n) {
    td_view a = definite_batch(dtype, count, n, ROW_MAJOR), b = random_batch(dtype, count, n, 1, ROW_MAJOR);
    set(&a, count - 1, n - 1, 0, NAN);
    results x = run(TD_LINALG_TRIANGULAR_SOLVE, &a, &b);
    cr_assert(x.report.fault == TD_LINALG_DONE && isnan(creal(get(&x.outputs[0], count - 1, n - 1, 0))));

    /* To the right of a zero pivot, where elimination has nothing to do. */
    for (int64_t i = 0; i < n; i++) set(&a, count - 1, i, 0, 0);
    set(&a, count - 1, 0, n - 1, NAN);
    results det = run(TD_LINALG_DET, &a, NULL), slogdet = run(TD_LINALG_SLOGDET, &a, NULL);
    cr_assert(isnan(creal(get(&det.outputs[0], count - 1, 0, 0))));
    cr_assert(isnan(creal(get(&slogdet.outputs[1], count - 1, 0, 0))));
    if (count > 1) cr_assert(isfinite(creal(get(&det.outputs[0], count - 2, 0, 0))));
}
Test(faults, nan_propagates) { in_every_setting(keeps_a_nan); }

static void multiplies_pivots_without_overflow(td_dtype dtype, int64_t count, int64_t n) {
    td_view a = new_batch(dtype, count, n + n % 2, n + n % 2, ROW_MAJOR);
    double big = is_single(dtype) ? 0x1p120 : 0x1p1000;
    a.shape[0] = 1, n = a.shape[1];
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < n; j++) set(&a, 0, i, j, i != j ? 0 : i < n / 2 ? big : 1 / big);
    results det = run(TD_LINALG_DET, &a, NULL);
    cr_assert(get(&det.outputs[0], 0, 0, 0) == 1);
}
Test(faults, wide_range_determinant) { in_every_setting(multiplies_pivots_without_overflow); }

/* The answer may be anything but a hang, a stray access or a success that hides a failed Cholesky pivot. */
Test(faults, extreme_values) {
    uint64_t seed = 7;
    td_isa_active = td_isa_detect();
    for (int round = 0; round < 1200; round++) {
        td_dtype dtype = linalg_dtypes[random_below(&seed, 4)];
        td_linalg_kind kind = round % TD_LINALG_KINDS;
        double most = is_single(dtype) ? FLT_MAX : DBL_MAX,
               least = is_single(dtype) ? FLT_TRUE_MIN : DBL_TRUE_MIN;
        bool passes_on = kind == TD_LINALG_DET || kind == TD_LINALG_TRIANGULAR_SOLVE;
        const double values[] = {most,        -most,      passes_on ? INFINITY : most / 3, least, 0, 1,
                                 -sqrt(most), least * 1e6};
        int64_t n = (int64_t[]){2, 3, 17, 30}[random_below(&seed, 4)], from = random_below(&seed, 8);
        int64_t choices = 1 + random_below(&seed, 8 - from);
        td_view a = new_batch(dtype, 1, n, n, ROW_MAJOR), b = random_batch(dtype, 1, n, 2, ROW_MAJOR);
        for (int64_t i = 0; i < n * n; i++) {
            double parts[2] = {values[from + random_below(&seed, choices)],
                               values[from + random_below(&seed, choices)]};
            set(&a, 0, i / n, i % n, *(double complex *)parts);
        }
        results got = run(kind, &a, &b);
        cr_assert_gt(got.report.fault, TD_LINALG_B_NOT_FINITE);
        if (kind == TD_LINALG_CHOLESKY && got.report.fault == TD_LINALG_DONE)
            cr_assert_gt(creal(get(&got.outputs[0], 0, n - 1, n - 1)), 0);
        free_batches();
    }
}

Test(faults, lapack_reports_reach_us) {
    double a = 1;
    unsigned before = td_lapack_refusals;
    LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', 1, &a, 0);
    LAPACKE_dgeqrf_work(LAPACK_COL_MAJOR, 1, 1, &a, 0, &a, &a, 1);
    cr_assert_eq(td_lapack_refusals, before + 2);
}

/* No matrix is known on which these two fail in every LAPACK, so the test program stands in for them. */
static bool fast_svd_fails, slow_svd_fails;

int LAPACKE_dgesdd_work(int layout_code, char job, int m, int n, double *a, int lda, double *s, double *u,
                        int ldu, double *vt, int ldvt, double *work, int lwork, int *iwork) {
    __typeof__(&LAPACKE_dgesdd_work) real = dlsym(RTLD_NEXT, __func__);
    int info = real(layout_code, job, m, n, a, lda, s, u, ldu, vt, ldvt, work, lwork, iwork);
    if (!fast_svd_fails || lwork < 0) return info;
    *s = NAN;
    return 1;
}

int LAPACKE_dgesvd_work(int layout_code, char job_u, char job_vt, int m, int n, double *a, int lda, double *s,
                        double *u, int ldu, double *vt, int ldvt, double *work, int lwork) {
    __typeof__(&LAPACKE_dgesvd_work) real = dlsym(RTLD_NEXT, __func__);
    return slow_svd_fails ? 1
                          : real(layout_code, job_u, job_vt, m, n, a, lda, s, u, ldu, vt, ldvt, work, lwork);
}

Test(faults, svd_tries_the_slower_driver) {
    td_view a = random_batch(TD_FLOAT64, 3, 9, 7, ROW_MAJOR);
    fast_svd_fails = true;
    results got = run(TD_LINALG_SVD, &a, NULL);
    cr_assert_eq(got.report.fault, TD_LINALG_DONE);
    cr_assert_lt(distance(times(scaled_columns(got.outputs[0], got.outputs[1]), got.outputs[2]), a), 1e-13);
    slow_svd_fails = true;
    expect(TD_LINALG_SVD, &a, NULL, (td_linalg_report){TD_LINALG_NOT_CONVERGED});
}

/* Large matrices go through LAPACK's steps one by one, which do not scale as its drivers do. */
Test(faults, large_matrices_of_extreme_scale) {
    for (int exponent = -120; exponent <= 120; exponent += 240)
        for (int dtype = 0; dtype < 4; dtype += 2) {
            td_view plain = definite_batch(linalg_dtypes[dtype], 1, 100, ROW_MAJOR);
            td_view a = new_batch(plain.dtype, 1, 100, 100, ROW_MAJOR);
            for (int i = 0; i < 100 * 100; i++)
                set(&a, 0, i / 100, i % 100, get(&plain, 0, i / 100, i % 100) * exp2(exponent));
            results want = run(TD_LINALG_EIGH, &plain, NULL), eigh = run(TD_LINALG_EIGH, &a, NULL),
                    svd = run(TD_LINALG_SVD, &a, NULL);
            for (int i = 0; i < 100; i++) {
                double value = creal(get(&want.outputs[0], 0, 0, i));
                cr_assert_float_eq(creal(get(&eigh.outputs[0], 0, 0, i)) / exp2(exponent), value, 1e-4);
                cr_assert_float_eq(creal(get(&svd.outputs[1], 0, 0, 99 - i)) / exp2(exponent), value, 1e-4);
            }
        }
}

static td_linalg_problem shapes_only(td_linalg_kind kind, td_dtype dtype, int64_t m, int64_t n) {
    static td_view a, b;
    a = (td_view){NULL, dtype, 2, {m, n}};
    b = (td_view){NULL, dtype, 2, {m, 1}};
    return (td_linalg_problem){kind, usual, &a, has_b(kind) ? &b : NULL, &a, 1, 0};
}

static bool fits(td_linalg_kind kind, int64_t m, int64_t n) {
    td_linalg_problem problem = shapes_only(kind, TD_FLOAT64, m, n);
    return td_linalg_fits(&problem);
}

Test(faults, sizes_past_32_bits) {
    cr_assert(fits(TD_LINALG_SVD, 20000, 20000) && !fits(TD_LINALG_SVD, 27000, 27000));
    cr_assert(fits(TD_LINALG_EIGH, 30000, 30000) && !fits(TD_LINALG_EIGH, 33000, 33000));
    cr_assert(fits(TD_LINALG_LSTSQ, 100000000, 3) && !fits(TD_LINALG_LSTSQ, 3000000000, 3));
    cr_assert(!fits(TD_LINALG_QR, 1, 1LL << 40) && fits(TD_LINALG_QR, 0, 1LL << 40));
}

/* LAPACK's own answer for this order, rounded to float32, is one short of what it then demands. */
Test(faults, float32_workspace_is_not_rounded_down) {
    int64_t n = 2895;
    td_linalg_problem problem = shapes_only(TD_LINALG_EIGH, TD_FLOAT32, n, n);
    td_linalg_sizes sizes = td_linalg_measure(&problem);
    cr_assert_geq((int64_t)td_linalg_minimum(&problem, &sizes).work, 1 + 6 * n + 2 * n * n);
}

/* Without rank, only the shortest solution is unique: here, half of the weight on each of two equal columns.
 */
Test(faults, rank_deficient_least_squares) {
    td_view a = random_batch(TD_FLOAT64, 1, 9, 2, ROW_MAJOR), b = a;
    a.strides[2] = 0;
    b.shape[2] = 1;
    results got = compute(TD_LINALG_LSTSQ, (td_linalg_options){.rcond = 1e-12}, &a, &b, 1);
    for (int i = 0; i < 2; i++) cr_assert_float_eq(creal(get(&got.outputs[0], 0, i, 0)), 0.5, 1e-14);
}
