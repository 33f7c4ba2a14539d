#include "kernels/linalg/sizes.h"

#include <limits.h>
#include <math.h>

static int64_t panel_width(td_linalg_kind kind, int64_t order) {
    if (order <= TD_SINGLE_PANEL) return order;
    if (kind >= TD_LINALG_QR) return order <= 512 ? 32 : order <= 2048 ? 64 : 128;
    return order <= 768 ? 64 : order <= 2560 ? 128 : 256;
}

td_linalg_sizes td_linalg_measure(const td_linalg_problem *problem) {
    const td_view *a = problem->a, *b = problem->b;
    const td_linalg_options *options = &problem->options;
    td_linalg_kind kind = problem->kind;
    td_linalg_sizes sizes = {
        .dtype = a->dtype, .count = 1, .m = a->shape[a->rank - 2], .n = a->shape[a->rank - 1]};
    if (kind == TD_LINALG_LSTSQ)
        sizes.dtype = td_dtype_in(a->dtype, TD_SET_COMPLEX) ? TD_COMPLEX128 : TD_FLOAT64;
    for (int axis = 0; axis < problem->batch_rank; axis++) sizes.count *= problem->outputs[0].shape[axis];
    sizes.k = td_min(sizes.m, sizes.n);
    sizes.panel = panel_width(kind, sizes.k);
    if (b) {
        sizes.b_rows = b->shape[b->rank - (options->vectors ? 1 : 2)];
        sizes.b_columns = options->vectors ? 1 : b->shape[b->rank - 1];
    }
    bool singular_vectors = kind == TD_LINALG_SVD && options->compute_uv;
    if (singular_vectors || kind == TD_LINALG_QR)
        sizes.q_columns = options->full_matrices ? sizes.m : sizes.k;
    if (singular_vectors) sizes.v_rows = options->full_matrices ? sizes.n : sizes.k;
    sizes.in_steps = (singular_vectors || kind == TD_LINALG_EIGH) && sizes.k > TD_SINGLE_PANEL;
    sizes.in_lanes = kind <= TD_LINALG_QR && td_max(sizes.m, sizes.n) <= TD_LANE_ORDER &&
                     td_max(sizes.b_rows, sizes.b_columns) <= TD_LANE_SIDES;
    return sizes;
}

/* The steps work on the matrix or its transpose, whichever is tall, and fall back on the driver's arrays. */
static void make_room_for_svd_steps(td_linalg_workspace *space, const td_linalg_sizes *sizes,
                                    bool is_complex) {
    int64_t longer = td_max(sizes->m, sizes->n);
    double k = (double)sizes->k, panel = (double)sizes->panel,
           square = (double)td_leading_dimension(sizes->k) * k;
    double leading = (double)td_leading_dimension(longer),
           columns = (double)td_max(sizes->q_columns, sizes->v_rows);
    space->a = fmax(space->a, leading * k);
    space->u = fmax(space->u, leading * columns);
    space->v = fmax(space->v, square);
    space->b = 2 * (panel + 1) * k + square;
    space->values = 2 * k;
    space->work = fmax(space->work, panel * fmax(columns, 3 * k));
    double *reals = is_complex ? &space->rwork : &space->work;
    *reals = fmax(*reals, 2 * square + 3 * k * k + 4 * k);
}

/* The formulas are those of LAPACK's documentation, each raised to cover the real and the complex routine and
 * both of m >= n and m < n. */
td_linalg_workspace td_linalg_minimum(const td_linalg_problem *problem, const td_linalg_sizes *sizes) {
    double m = (double)sizes->m, n = (double)sizes->n, k = (double)sizes->k, longer = m + n - k;
    double sides = (double)sizes->b_columns, panel = (double)sizes->panel;
    double lda = (double)td_leading_dimension(sizes->m), q_columns = (double)sizes->q_columns;
    bool is_complex = td_dtype_in(problem->a->dtype, TD_SET_COMPLEX);
    td_linalg_workspace space = {.a = lda * n, .u = lda * q_columns};
    switch (problem->kind) {
    case TD_LINALG_QR:
        space.b = panel * k;
        space.iwork = 2 * k + n;
        space.work = td_max(td_min(sizes->panel, 32), sizes->k > TD_SINGLE_PANEL ? sizes->panel : 0) *
                     fmax(n, q_columns);
        break;
    case TD_LINALG_SVD:
        space.v = sizes->v_rows ? (double)td_leading_dimension(sizes->v_rows) * n : 0;
        space.values = k;
        space.work = (sizes->v_rows ? (is_complex ? 1 : 4) * k * k : 0) + 10 * k + longer;
        if (is_complex) space.rwork = 7 * k + (sizes->v_rows ? fmax(5 * k * k, 2 * (longer + k) * k) : 0);
        space.iwork = 8 * k;
        if (sizes->in_steps) make_room_for_svd_steps(&space, sizes, is_complex);
        break;
    case TD_LINALG_EIGH:
        space.u = sizes->in_steps ? lda * n : 0;
        space.b = sizes->in_steps ? (1 + panel) * n : 0;
        space.values = 2 * n;
        space.work = 1 + 6 * n + (is_complex ? 1 : 2) * n * n;
        if (is_complex) space.rwork = 1 + 5 * n + 2 * n * n;
        space.iwork = 6 + 5 * n;
        break;
    case TD_LINALG_EIG:
        space.u = lda * n;
        space.values = space.rwork = 2 * n;
        space.work = 4 * n;
        break;
    case TD_LINALG_LSTSQ: {
        double levels = k > TD_LEAF_ORDER ? floor(log2(k / TD_LEAF_ORDER)) + 2 : 1;
        double tree = (12 + 2 * TD_LEAF_ORDER + 8 * levels) * k + (TD_LEAF_ORDER + 1) * (TD_LEAF_ORDER + 1);
        space.b = longer * sides;
        space.u = n * k;
        space.v = k;
        if (m >= n)
            space.v = fmax(floor(m / (double)td_tsqr_rows(sizes->n)), 1) *
                      (double)td_tsqr_work(sizes->n, sizes->b_columns);
        space.values = 2 * n;
        space.iwork = 2 * n + sides;
        if (problem->options.has_rcond) {
            space.work = (is_complex ? 2 * k : tree) + (k + 1) * sides + n;
            if (is_complex) space.rwork = tree + (3 * TD_LEAF_ORDER + 2 + n) * sides + n;
            space.iwork += (3 * levels + 11) * k;
        } else { /* for QR with column pivoting, in blocks where it is large enough for them */
            space.work = 3 * n + 1 + sides + (k > 32 ? 32 * (fmax(n, sides) + 130) : 0);
            if (is_complex) space.rwork = 2 * n;
            space.iwork += n;
        }
        break;
    }
    default: space.iwork = 2 * k + n; space.work = 8 * k; /* two vectors of long doubles */
    }
    return space;
}

bool td_linalg_fits(const td_linalg_problem *problem) {
    td_linalg_sizes sizes = td_linalg_measure(problem);
    if (sizes.in_lanes || sizes.k == 0 || sizes.count == 0) return true;
    if (td_max(td_max(sizes.m, sizes.n), td_max(sizes.b_rows, sizes.b_columns)) > INT_MAX / 2) return false;
    td_linalg_workspace space = td_linalg_minimum(problem, &sizes);

    /* LAPACK works out its preferred workspace in 32 bits too, and trusts the result even when it was given
     * less. That size adds blocks of up to 64 columns, and for a wide gelsd a square. */
    double k = (double)sizes.k, preferred = space.work;
    if (problem->kind > TD_LINALG_QR)
        preferred += 64 * (6 * k + (double)(sizes.b_columns + sizes.q_columns + sizes.v_rows) + 256);
    if (problem->kind == TD_LINALG_LSTSQ) preferred += k * k;
    return fmax(preferred, fmax(space.rwork, space.iwork)) <= INT_MAX;
}

double td_linalg_matrix_nanoseconds(const td_linalg_problem *problem, const td_linalg_sizes *sizes) {
    /* Nanoseconds in float64: for the call, per element moved, per k squared, and per m n k. */
    static const struct {
        double call, element, square, cube;
    } rates[TD_LINALG_KINDS] = {
        [TD_LINALG_CHOLESKY] = {300, 2, 0, 0.03}, [TD_LINALG_TRIANGULAR_SOLVE] = {300, 2, 0, 0},
        [TD_LINALG_LU] = {400, 3, 0, 0.06},       [TD_LINALG_SOLVE] = {600, 3, 0, 0.06},
        [TD_LINALG_INV] = {600, 5, 0, 0.2},       [TD_LINALG_DET] = {400, 3, 0, 0.06},
        [TD_LINALG_SLOGDET] = {400, 3, 0, 0.06},  [TD_LINALG_QR] = {800, 6, 10, 0.3},
        [TD_LINALG_SVD] = {2500, 10, 150, 1.5},   [TD_LINALG_EIGH] = {1200, 5, 100, 0.5},
        [TD_LINALG_EIG] = {2000, 5, 200, 3},      [TD_LINALG_LSTSQ] = {3000, 10, 150, 0.6},
    };
    double m = (double)sizes->m, n = (double)sizes->n, k = (double)sizes->k;
    double b = (double)sizes->b_rows * (double)sizes->b_columns;
    double extra = m * (double)sizes->q_columns + n * (double)sizes->v_rows;
    double moved = m * n + b + extra + (problem->kind == TD_LINALG_LU ? m * m : 0);
    if (problem->kind == TD_LINALG_LSTSQ) moved += n * (double)sizes->b_columns;
    double width = td_dtype_in(problem->a->dtype, TD_SET_COMPLEX) ? 3 : 1;
    if (sizes->in_lanes)
        return width * (8 + moved * (0.4 + k * 0.08) * (problem->kind == TD_LINALG_INV ? 3 : 1));
    double cube = rates[problem->kind].cube * m * n * k + 0.15 * (b + extra) * k;
    return rates[problem->kind].call +
           width * (rates[problem->kind].element * moved + rates[problem->kind].square * k * k + cube);
}

double td_linalg_nanoseconds(const td_linalg_problem *problem) {
    td_linalg_sizes sizes = td_linalg_measure(problem);
    double idle_lanes = sizes.in_lanes ? 8 : 0;
    return ((double)sizes.count + idle_lanes) * td_linalg_matrix_nanoseconds(problem, &sizes);
}
