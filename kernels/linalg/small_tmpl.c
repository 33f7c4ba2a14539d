/* Small matrices, one per vector lane. The textbook algorithms run unchanged on packs; only a row swap
 * differs from matrix to matrix, and it becomes a select. Nothing here branches on a value: each
 * algorithm returns the lanes whose results it cannot vouch for, and the LAPACK path does those again. */
#include "kernels/linalg/lanes.h"

/* A matrix of packs. Swapping the strides transposes it. */
typedef struct {
    pack *data;
    int down, across;
} grid;

static inline pack *cell(grid x, int row, int column) {
    return x.data + (ptrdiff_t)row * x.down + (ptrdiff_t)column * x.across;
}
static inline grid transposed(grid x) { return (grid){x.data, x.across, x.down}; }

static unsigned not_finite(const pack *x, int count) {
    pack bad = real_constant(0);
    for (int i = 0; i < count; i++) bad = either(bad, is_not_finite(x[i]));
    return lanes_of(bad);
}

/* Here and in the next, a NaN counts. */
static inline unsigned not_below(pack size, part bound) {
    return lanes_of(is_greater(real_constant(bound), size)) ^ ALL_LANES;
}

static inline unsigned not_within(pack size, part bound) {
    return not_below(size, bound) | lanes_of(is_greater(real_constant(1 / bound), size));
}

static unsigned without_headroom(grid a, int m, int n) {
    pack total = real_constant(0);
    for (int i = 0; i < m; i++) {
        pack row = magnitude(*cell(a, i, 0));
        for (int j = 1; j < n; j++) row = plus(row, magnitude(*cell(a, i, j)));
        total = plus(total, row);
    }
    return not_below(total, ROOMY);
}

static void set_identity(grid x, int rows, int columns) {
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++) *cell(x, i, j) = from_real(real_constant(i == j));
}

/* The upper factor is the transpose of the lower factor of the transpose. */
static unsigned cholesky(const group *g, grid a, int n) {
    grid l = g->job->problem->options.upper ? transposed(a) : a;
    pack bad = real_constant(0);
    unsigned positive = ALL_LANES;
    for (int j = 0; j < n; j++) {
        fetch_ahead(g, j);
        pack square = *cell(l, j, j);
        bad = either(bad, is_not_finite(square));
        for (int p = 0; p < j; p++) square = minus_product(square, *cell(l, j, p), conjugate(*cell(l, j, p)));
        square = real_part(square);
        positive &= lanes_of(is_greater(square, real_constant(0)));
        pack root = real_sqrt(square);
        *cell(l, j, j) = from_real(root);
        for (int i = j + 1; i < n; i++) {
            pack sum = *cell(l, i, j);
            bad = either(bad, is_not_finite(sum));
            for (int p = 0; p < j; p++) sum = minus_product(sum, *cell(l, i, p), conjugate(*cell(l, j, p)));
            *cell(l, i, j) = over_real(sum, root);
            *cell(l, j, i) = real_constant(0);
        }
    }
    store_group(g, 0, a.data, n * n);
    return lanes_of(bad) | (positive ^ ALL_LANES);
}

/* ---- Gaussian elimination ---- */

/* Step j of it: row j changes places with the row whose mask is set, and each lower row loses a multiple. */
typedef struct {
    int j, rows;
    pack moved[TD_LANE_ORDER];
} elimination;

static inline void swap_rows(const elimination *step, grid x, int column) {
    pack old = *cell(x, step->j, column), top = old;
#pragma GCC unroll 1
    for (int i = step->j + 1; i < step->rows; i++) {
        top = choose(step->moved[i], *cell(x, i, column), top);
        *cell(x, i, column) = choose(step->moved[i], old, *cell(x, i, column));
    }
    *cell(x, step->j, column) = top;
}

/* Swaps and subtracts in `count` neighbouring columns, which share the loads of the masks and multiples. */
TD_INLINE void apply_to(const elimination *step, grid a, grid x, int column, int count) {
    int j = step->j, rows = step->rows;
    pack old[2], top[2];
    for (int c = 0; c < count; c++) put(&old[c], *cell(x, j, column + c)), put(&top[c], old[c]);
#pragma GCC unroll 1
    for (int i = j + 1; i < rows; i++)
        for (int c = 0; c < count; c++) top[c] = choose(step->moved[i], *cell(x, i, column + c), top[c]);
    for (int c = 0; c < count; c++) put(cell(x, j, column + c), top[c]);
#pragma GCC unroll 1
    for (int i = j + 1; i < rows; i++) {
        pack moved = {step->moved[i].lo, step->moved[i].hi},
             multiple = {cell(a, i, j)->lo, cell(a, i, j)->hi};
        for (int c = 0; c < count; c++)
            *cell(x, i, column + c) =
                minus_product(choose(moved, old[c], *cell(x, i, column + c)), multiple, top[c]);
    }
}

TD_INLINE void apply(const elimination *step, grid a, grid x, int column, int end) {
    x.across = 1;
    for (; column + 2 <= end; column += 2) apply_to(step, a, x, column, 2);
    if (column < end) apply_to(step, a, x, column, 1);
}

/* Does step j on a, leaving the multiples below the diagonal. Returns the lanes that swapped two rows. */
TD_INLINE pack eliminate(elimination *step, grid a, int j, int columns) {
    step->j = j;
    pack best = magnitude(*cell(a, j, j)), best_row = real_constant((part)j);
#pragma GCC unroll 1
    for (int i = j + 1; i < step->rows; i++) {
        pack size = magnitude(*cell(a, i, j)), better = is_greater(size, best);
        best = choose(better, size, best);
        best_row = choose(better, real_constant((part)i), best_row);
    }
#pragma GCC unroll 1
    for (int i = j + 1; i < step->rows; i++) step->moved[i] = is_equal(best_row, real_constant((part)i));
    swap_rows(step, a, j);

    /* Under a zero pivot there are only zeros, and they stay. */
    divisor pivot = as_divisor(choose(is_zero(best), from_real(real_constant(1)), *cell(a, j, j)));
#pragma GCC unroll 1
    for (int i = j + 1; i < step->rows; i++) *cell(a, i, j) = over(*cell(a, i, j), pivot);
    apply(step, a, a, j + 1, columns);
    return is_greater(best_row, real_constant((part)j));
}

/* Solves with the upper triangle of a, in place. */
static void substitute(grid a, grid x, int n, int sides, bool unit_diagonal) {
    for (int i = n - 1; i >= 0; i--) {
        divisor diagonal = as_divisor(*cell(a, i, i));
        for (int side = 0; side < sides; side++) {
            pack sum = *cell(x, i, side);
            for (int j = n - 1; j > i; j--) sum = minus_product(sum, *cell(a, i, j), *cell(x, j, side));
            *cell(x, i, side) = unit_diagonal ? sum : over(sum, diagonal);
        }
    }
}

/* Bounds the condition number of U from above, in a way that does not depend on the scale of its columns:
 * growth[j] is at least 1 more than the sum of column j of |U| |inverse of U|. A NaN or an infinity anywhere
 * in a has reached U by now. */
static unsigned with_doubtful_pivots(grid a, int n) {
    const pack two = real_constant(2);
    pack growth[TD_LANE_ORDER], total = real_constant(0);
    unsigned doubtful = 0;
    for (int j = 0; j < n; j++) {
        pack pivot = magnitude(*cell(a, j, j)), sum = real_constant(0);
#pragma GCC unroll 1
        for (int i = 0; i < j; i++) sum = real_product_plus(magnitude(*cell(a, i, j)), growth[i], sum);
        put(&growth[j], real_product_plus(sum, over_real(real_constant(1), pivot), two));
        total = plus(total, growth[j]);
        doubtful |= not_within(pivot, MODERATE);
    }
    return doubtful | not_below(total, SOUND_CONDITION);
}

static unsigned solve_in_place(const group *g, grid a, grid x, int n, int sides) {
    elimination step;
    step.rows = n;
    for (int j = 0; j < n; j++) {
        fetch_ahead(g, j);
        if (j == n - 1) break;
        eliminate(&step, a, j, n);
        apply(&step, a, x, 0, sides);
    }
    const unsigned doubtful = with_doubtful_pivots(a, n);
    substitute(a, x, n, sides, false);

    /* The first row is solved last, from all the others. */
    return doubtful | not_finite(x.data, sides);
}

/* Divides each equation by a power of two near its largest coefficient. */
static unsigned equilibrate_rows(grid a, grid x, int n, int sides) {
    unsigned doubtful = 0;
    for (int i = 0; i < n; i++) {
        pack largest = real_constant(0);
        for (int j = 0; j < n; j++) largest = greater_of(magnitude(*cell(a, i, j)), largest);
        doubtful |= not_within(largest, MODERATE);
        const pack unit = PACK_BITS(largest, &, real_constant(INFINITY));
        for (int j = 0; j < n; j++) *cell(a, i, j) = over_real(*cell(a, i, j), unit);
        for (int j = 0; j < sides; j++) *cell(x, i, j) = over_real(*cell(x, i, j), unit);
    }
    return doubtful;
}

/* Rows in different units look ill-conditioned, and are too common to be left to the LAPACK path. */
static unsigned solve(const group *g, grid a, grid x, int n, int sides) {
    const bool inverts = !g->job->problem->b;
    if (inverts) set_identity(x, n, n);
    const unsigned doubtful = solve_in_place(g, a, x, n, sides);
    store_group(g, 0, x.data, n * sides);
    if (!doubtful) return 0;

    load_group(a.data, g, &g->job->a);
    if (inverts)
        set_identity(x, n, n);
    else
        load_group(x.data, g, &g->job->b);
    unsigned still_doubtful = equilibrate_rows(a, x, n, sides);
    still_doubtful |= solve_in_place(g, a, x, n, sides);
    for (unsigned lanes = doubtful & ~still_doubtful; lanes; lanes &= lanes - 1) {
        const int lane = __builtin_ctz(lanes);
        part *out = td_job_output(g->job, 0, group_index(g, lane));
        for (int i = 0; i < n * sides * PARTS; i++) out[i] = *lane_part(x.data + i / PARTS, lane, i % PARTS);
    }
    return doubtful & still_doubtful;
}

/* For a lane whose plain product has left the range. False if that may have spoilt the pivots too. */
static bool store_careful_product(const group *g, grid a, int n, int lane, bool negated) {
    td_scaled product = {negated ? -1 : 1};
    for (int j = 0; j < n; j++) {
        elem pivot;
        for (int which = 0; which < PARTS; which++)
            ((part *)&pivot)[which] = *lane_part(cell(a, j, j), lane, which);
        if (!is_zero_or_within(pivot, MODERATE)) return false;
        product = td_scaled_times(product, __real__ pivot, __imag__ pivot, PARTS == 2);
    }
    store_determinant(g->job, g->first + lane, product);
    return product.re != 0 || product.im != 0 || has_moderate_elements(&g->job->a, g->first + lane);
}

/* The plain product of the pivots serves each matrix for which it stays well inside the dtype's range. */
static unsigned determinant(const group *g, grid a, int n) {
    elimination step;
    step.rows = n;
    pack zero = real_constant(0), product = from_real(real_constant(1)), negated = zero;
    unsigned out_of_range = 0, doubtful = 0;
    for (int j = 0; j < n; j++) {
        fetch_ahead(g, j);
        if (j < n - 1) negated = differ(negated, eliminate(&step, a, j, n));
        product = minus_product(zero, product, *cell(a, j, j));
        out_of_range |= not_within(magnitude(product), MODERATE * MODERATE) |
                        not_within(magnitude(*cell(a, j, j)), MODERATE);
    }

    /* Each of the n multiplications also changed the sign. */
    pack opposite = {-product.lo, -product.hi};
    product = n % 2 ? choose(negated, product, opposite) : choose(negated, opposite, product);

    bool is_det = g->job->problem->kind == TD_LINALG_DET;
    if (is_det) store_group(g, 0, &product, 1);
    if (is_det && !out_of_range) return 0;
    for (int lane = 0; lane < LANES && g->first + lane <= g->last; lane++) {
        if (out_of_range >> lane & 1)
            doubtful |= (unsigned)!store_careful_product(g, a, n, lane, lanes_of(negated) >> lane & 1)
                        << lane;
        else if (!is_det)
            store_determinant(
                g->job, g->first + lane,
                (td_scaled){*lane_part(&product, lane, 0), PARTS == 2 ? *lane_part(&product, lane, 1) : 0});
    }
    return doubtful;
}

static unsigned lu(const group *g, grid a, pack *spare, int m, int n) {
    int k = m < n ? m : n;
    const unsigned doubtful = without_headroom(a, m, n);

    /* The row numbers go through the same swaps, and P is read off them. */
    pack numbers[TD_LANE_ORDER];
    for (int i = 0; i < m; i++) numbers[i] = real_constant((part)i);
    elimination step;
    step.rows = m;
    for (int j = 0; j < k; j++) {
        fetch_ahead(g, j);
        eliminate(&step, a, j, n);
        for (int column = 0; column < j; column++) swap_rows(&step, a, column);
        swap_rows(&step, (grid){numbers, 1, 0}, 0);
    }
    pack zero = real_constant(0), one = from_real(real_constant(1));
    for (int i = 0; i < m; i++)
        for (int j = 0; j < m; j++)
            spare[i * m + j] = choose(is_equal(numbers[i], real_constant((part)j)), one, zero);
    store_group(g, 0, spare, m * m);
    for (int i = 0; i < m; i++)
        for (int j = 0; j < k; j++) {
            spare[i * k + j] = j < i ? *cell(a, i, j) : j == i ? one : zero;
            if (j < i) *cell(a, i, j) = zero;
        }
    store_group(g, 1, spare, m * k);
    store_group(g, 2, a.data, k * n);
    return doubtful;
}

/* Strides alone turn every variant into an upper triangle on the left. */
static unsigned triangular_solve(const group *g, grid a, grid b, int n) {
    const td_linalg_options *options = &g->job->problem->options;
    const td_stack *stack = &g->job->b;
    for (int j = 0; j < n; j++) fetch_ahead(g, j);
    unsigned doubtful = 0;
    for (int j = 0; j < n && !options->unit_diagonal; j++)
        doubtful |= not_within(magnitude(*cell(a, j, j)), ROOMY);
    if (PARTS == 2 && options->conjugate_a)
        for (int i = 0; i < n * n; i++) a.data[i] = conjugate(a.data[i]);
    bool flipped = options->transpose_a == options->left_side;
    if (flipped) a = transposed(a);
    grid x = options->left_side ? b : transposed(b);
    if (options->lower != flipped) {
        a = (grid){cell(a, n - 1, n - 1), -a.down, -a.across};
        x = (grid){cell(x, n - 1, 0), -x.down, x.across};
    }
    substitute(a, x, n, (int)(options->left_side ? stack->columns : stack->rows), options->unit_diagonal);
    store_group(g, 0, b.data, (int)(stack->rows * stack->columns));
    return doubtful | not_finite(b.data, (int)(stack->rows * stack->columns));
}

/* ---- QR ---- */

/* Turns column j into a reflector as LAPACK does, so that the signs are the same: R's element on the
 * diagonal, and below it the vector, whose first element is an implied 1. Returns the reflector's scalar. */
static pack make_reflector(grid a, int j, int m) {
    pack zero = real_constant(0), one = real_constant(1), head = *cell(a, j, j);
    pack tail = magnitude(minus(head, from_real(real_part(head))));
    for (int i = j + 1; i < m; i++) tail = greater_of(tail, magnitude(*cell(a, i, j)));
    pack is_done = is_equal(tail, zero);

    /* In units of the largest element, no square overflows or vanishes. */
    pack unit = choose(is_done, one, greater_of(tail, magnitude(head))), squares = zero;
    for (int i = j; i < m; i++) {
        pack x = over_real(*cell(a, i, j), unit);
        put(cell(a, i, j), x);
        squares = minus_product(squares, x, conjugate(x));
    }
    pack length = real_sqrt(minus(zero, real_part(squares)));
    pack beta = choose(is_greater(zero, real_part(head)), length, minus(zero, length));
    pack gap = minus(*cell(a, j, j), from_real(beta));
    divisor scale = as_divisor(choose(is_done, from_real(one), gap));
    for (int i = j + 1; i < m; i++) *cell(a, i, j) = over(*cell(a, i, j), scale);
    *cell(a, j, j) =
        choose(is_done, head, minus_product(zero, from_real(beta), from_real(minus(zero, unit))));
    return choose(is_done, zero, over_real(gap, minus(zero, beta)));
}

static void reflect(grid a, int j, int m, pack scalar, grid x, int first, int end) {
    for (int column = first; column < end; column++) {
        pack opposite = minus(real_constant(0), *cell(x, j, column));
        for (int i = j + 1; i < m; i++)
            opposite = minus_product(opposite, conjugate(*cell(a, i, j)), *cell(x, i, column));
        pack share = minus_product(real_constant(0), scalar, opposite);
        *cell(x, j, column) = minus(*cell(x, j, column), share);
        for (int i = j + 1; i < m; i++)
            *cell(x, i, column) = minus_product(*cell(x, i, column), *cell(a, i, j), share);
    }
}

static unsigned qr(const group *g, grid a, pack *spare, int m, int n) {
    int k = m < n ? m : n, columns = (int)g->job->sizes.q_columns;
    const unsigned doubtful = without_headroom(a, m, n);
    pack scalars[TD_LANE_ORDER];
    for (int j = 0; j < k; j++) {
        fetch_ahead(g, j);
        scalars[j] = make_reflector(a, j, m);
        reflect(a, j, m, conjugate(scalars[j]), a, j + 1, n);
    }
    grid q = {spare, columns, 1};
    set_identity(q, m, columns);
    for (int j = k - 1; j >= 0; j--) {
        reflect(a, j, m, scalars[j], q, j, columns);
        for (int i = j + 1; i < m; i++) *cell(a, i, j) = real_constant(0);
    }
    store_group(g, 0, q.data, m * columns);
    store_group(g, 1, a.data, columns * n);
    return doubtful;
}

static size_t scratch_bytes(const td_linalg_sizes *sizes) {
    return (size_t)(sizes->m * sizes->n + td_max(sizes->b_rows * sizes->b_columns, sizes->m * sizes->m)) *
           sizeof(pack);
}

static unsigned run_group(const group *g, grid a, grid b, int m, int n) {
    switch (g->job->problem->kind) {
    case TD_LINALG_CHOLESKY: return cholesky(g, a, n);
    case TD_LINALG_TRIANGULAR_SOLVE: return triangular_solve(g, a, b, n);
    case TD_LINALG_LU: return lu(g, a, b.data, m, n);
    case TD_LINALG_QR: return qr(g, a, b.data, m, n);
    case TD_LINALG_INV:
    case TD_LINALG_SOLVE: return solve(g, a, b, n, b.down);
    default: return determinant(g, a, n);
    }
}

static int run(const td_linalg_job *job, int64_t first, int64_t end, void *scratch, int64_t *doubtful) {
    int m = (int)job->sizes.m, n = (int)job->sizes.n, sides = (int)job->sizes.b_columns, listed = 0;
    grid a = {scratch, n, 1}, b = {a.data + m * n, job->problem->b ? sides : n, 1};
    size_t bytes[] = {(size_t)(m * n) * sizeof(elem), (size_t)(job->sizes.b_rows * sides) * sizeof(elem),
                      job->output_bytes[0]};
    group g = {job, first, end - 1};
    for (int i = 0; i < 3 && end - first > LANES; i++)
        g.ahead[i].share = bytes[i] * LANES / (size_t)job->sizes.k;
    for (; g.first < end; g.first += LANES) {
        int64_t next = td_min(g.first + LANES, job->sizes.count - 1);
        g.ahead[0].start = (uintptr_t)td_stack_at(&job->a, next);
        if (job->problem->b) g.ahead[1].start = (uintptr_t)td_stack_at(&job->b, next);
        g.ahead[2].start = (uintptr_t)td_job_output(job, 0, next);
        load_group(a.data, &g, &job->a);
        if (job->problem->b) load_group(b.data, &g, &job->b);
        for (unsigned lanes = run_group(&g, a, b, m, n); lanes; lanes &= lanes - 1)
            if (g.first + __builtin_ctz(lanes) < end) doubtful[listed++] = g.first + __builtin_ctz(lanes);
    }
    return listed;
}

static bool is_finite(const td_stack *stack, int64_t index, char triangle) {
    const elem *matrix = td_stack_at(stack, index);
    bool by_rows = stack->row_stride != 1 || (stack->column_stride == 1 && stack->rows <= stack->columns);
    int64_t lines = by_rows ? stack->rows : stack->columns, length = by_rows ? stack->columns : stack->rows;
    int64_t line_stride = by_rows ? stack->row_stride : stack->column_stride;
    int64_t stride = by_rows ? stack->column_stride : stack->row_stride;
    if (!triangle && stride == 1 && line_stride == length) return all_finite(matrix, lines * length);
    bool finite = true, leading = (triangle == 'L') == by_rows;
    for (int64_t line = 0; line < lines; line++) {
        int64_t first = triangle && !leading ? line : 0, end = triangle && leading ? line + 1 : length;
        if (stride == 1)
            finite &= all_finite(matrix + line * line_stride + first, end - first);
        else
            for (int64_t i = first; i < end; i++)
                finite &= all_finite(matrix + line * line_stride + i * stride, 1);
    }
    return finite;
}

const td_lane_method TD_NAME(linalg_small) = {run, scratch_bytes, is_finite};
