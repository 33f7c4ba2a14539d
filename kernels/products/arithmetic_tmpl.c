/* The microkernel, and the table of inner loops for each semiring of an accumulator dtype. */
#include "kernels/products/broad.h"
#include "kernels/products/shallow.h"
#include "kernels/products/sums.h"

/* As many rows of two vectors as leave registers for the operands; a strip of one vector may have more. */
#if defined TD_IS_COMPLEX
#define WIDE_ROWS(semiring) (TD_VECTOR_BYTES == 64 ? 4 : 3)
#elif TD_VECTOR_BYTES == 64
#define WIDE_ROWS(semiring) ((semiring) == TD_LOG_SUM_EXP ? 1 : 8)
#else
#define WIDE_ROWS(semiring) ((semiring) == TD_PLUS_TIMES ? 6 : (semiring) == TD_LOG_SUM_EXP ? 1 : 4)
#endif
#define NARROW_ROWS(semiring) (WIDE_ROWS(semiring) >= 6 ? 8 : WIDE_ROWS(semiring) == 1 ? 1 : 4)
enum { MOST_ROWS = 8, UNROLLED = 4, PREFETCHES = TD_VECTOR_BYTES == 64 ? 4 : 2 };

/* All but `few` are constants, which keeps the sums in registers. */
typedef struct {
    td_semiring semiring;
    int rows, vectors, few;
    bool tame; /* no product is NaN */
} strip_shape;

/* The rows of a and c that a strip works on. */
typedef struct {
    const word *a[MOST_ROWS];
    const int64_t *c_rows;
    int real_rows;
    uintptr_t ahead_step;
} strip_rows;

TD_INLINE void add_products(strip_shape shape, total sums[][2], const strip_rows *strip, int64_t at,
                            const word *b) {
    vector left = shape.few && MASKS_EDGE ? load_few(b, shape.few) : load(b);
    vector right = shape.vectors == 2 ? load(b + LANES) : left;
#pragma GCC unroll 8
    for (int i = 0; i < shape.rows; i++) {
        total factor = factor_everywhere(strip->a[i] + at);
#pragma GCC unroll 2
        for (int j = 0; j < shape.vectors; j++)
            // NOLINTNEXTLINE(bugprone-branch-clone): the two differ for floats only
            sums[i][j] = shape.tame ? add_tame_product(shape.semiring, sums[i][j], factor, j ? right : left)
                                    : add_product(shape.semiring, sums[i][j], factor, j ? right : left);
    }
}

#if defined __AVX2__ && (defined TD_IS_FLOAT || defined TD_IS_COMPLEX)
/* Left to choose the instructions and their order, gcc moves the sums between registers and spills them. */
TD_INLINE void add_scaled(vector *left_sum, vector *right_sum, lane factor, vector left, vector right) {
    __asm__ volatile(FUSED " %3, %2, %0\n\t" FUSED " %4, %2, %1"
                     : "+&v"(*left_sum), "+v"(*right_sum)
                     : "v"(splat(factor)), "v"(left), "v"(right));
}

/* Several steps of the common case, with less to count. */
TD_INLINE void add_unrolled(int rows, total sums[][2], const strip_rows *strip, int64_t at, const word *b) {
    int64_t bytes = at * (int64_t)sizeof(word);
    __asm__("" : "+r"(bytes)); /* one index for all rows */
#pragma GCC unroll 4
    for (int p = 0; p < UNROLLED; p++) {
        const vector left = load(b + p * PANEL), right = load(b + p * PANEL + LANES);
#pragma GCC unroll 8
        for (int i = 0; i < rows; i++) {
            const lane *factor = (const lane *)((const word *)((const char *)strip->a[i] + bytes) + p);
            add_scaled(&sums[i][0].first, &sums[i][1].first, factor[0], left, right);
#ifdef TD_IS_COMPLEX
            add_scaled(&sums[i][0].second, &sums[i][1].second, factor[1], left, right);
#endif
        }
    }
}
#endif

TD_INLINE void microkernel(strip_shape shape, const td_matrices *m, const strip_rows *strip, int64_t at,
                           const word *b, word *c, uintptr_t ahead) {
    total sums[MOST_ROWS][2];
#pragma GCC unroll 8
    for (int i = 0; i < shape.rows; i++) sums[i][0] = sums[i][1] = empty_total(shape.semiring);

    const int64_t a_step = m->a_step, b_step = m->b_step;
    int remaining = m->depth;
#if defined __AVX2__ && (defined TD_IS_FLOAT || defined TD_IS_COMPLEX)
    if (shape.semiring == TD_PLUS_TIMES && shape.vectors == 2 && shape.rows > 2 && a_step == 1 &&
        b_step == PANEL)
        for (; remaining >= UNROLLED; remaining -= UNROLLED, at += UNROLLED, b += UNROLLED * PANEL) {
            add_unrolled(shape.rows, sums, strip, at, b);
#pragma GCC unroll 4
            for (int i = 0; i < PREFETCHES; i++)
                prefetch_far(ahead += UNROLLED / PREFETCHES * strip->ahead_step);
        }
#endif
    for (; remaining > 0; remaining--, at += a_step, b += b_step) {
        add_products(shape, sums, strip, at, b);
        if (shape.vectors == 2) prefetch_far(ahead += strip->ahead_step);
    }

    const bool accumulate = m->accumulate;
#pragma GCC unroll 8
    for (int i = 0; i < shape.rows; i++) {
        if (i >= strip->real_rows) break;
        word *row = c + strip->c_rows[i];
        deliver(shape.semiring, row, sums[i][0], accumulate, shape.few);
        if (shape.vectors == 2) deliver(shape.semiring, row + LANES, sums[i][1], accumulate, 0);
    }
}

/* Asks for the lines of c that a panel is about to write, and for its share of the next strip's rows of a. */
__attribute__((noinline)) static void prefetch_around(const td_matrices *m, const word *c, int row, int rows,
                                                      int panel) {
    enum { LINE = 64 / sizeof(word) };
    __asm__ volatile(""); /* gcc drops a call to a function that only prefetches */
    for (int i = row; i < row + rows; i++) __builtin_prefetch(c + m->c_rows[i] + PANEL - 1, 1);
    const int lines = (m->depth + LINE - 1) / LINE, share = lines > m->columns / PANEL ? 2 : 1;
    if (m->a_step != 1) return;
    for (int line = panel * share; line < td_min(lines, (panel + 1) * share); line++)
        for (int i = row + rows; i < td_min(m->rows, row + 2 * rows); i++)
            __builtin_prefetch((const word *)m->a + m->a_rows[i] + line * LINE, 0, 2);
}

/* Rows from `row` on, against `panels` panels from `column` on. A strip that is short of rows repeats its
 * last one, and does not store the copies. Returns the next row. */
TD_INLINE int multiply_strip(strip_shape shape, const td_matrices *m, int row, int column, int panels) {
    enum { DEEP = 96 }; /* enough work to a panel to hide the prefetching behind */
    strip_rows strip = {.c_rows = m->c_rows + row, .real_rows = (int)td_min(shape.rows, m->rows - row)};
#pragma GCC unroll 8
    for (int i = 0; i < shape.rows; i++)
        strip.a[i] = (const word *)m->a + m->a_rows[row + td_min(i, strip.real_rows - 1)];
    const word *b = (const word *)m->b + column / PANEL * m->b_panel + column % PANEL;
    word *c = (word *)m->c + column;
    const uintptr_t ahead = m->ahead ? m->ahead + (uintptr_t)(row * m->ahead_per_row) : (uintptr_t)b;
    if (shape.vectors == 2 && m->ahead)
        strip.ahead_step = (uintptr_t)td_ceil_div(strip.real_rows * m->ahead_per_row, m->depth);

    for (int item = 0; item < m->items; item++)
        for (int panel = 0; panel < panels; panel++) {
            word *to = c + item * m->item_strides[TD_RESULT] + panel * PANEL;
            if (shape.vectors == 2 && m->depth >= DEEP) prefetch_around(m, to, row, strip.real_rows, panel);
            microkernel(shape, m, &strip, item * m->item_strides[TD_LEFT],
                        b + item * m->item_strides[TD_RIGHT] + panel * m->b_panel, to,
                        ahead + (uintptr_t)(panel * m->b_panel) * sizeof(word));
        }
    return row + strip.real_rows;
}

#ifdef TD_IS_FLOAT
/* Carrying NaN through max and min doubles their cost, so it pays to look first. If the sum of both operands
 * is not NaN, they hold no NaN and not both infinities; if it is finite, there is no zero times infinity
 * either. */
__attribute__((noinline)) static bool is_tame(td_semiring semiring, const td_matrices *m) {
    if (m->items > 1 || m->a_step != 1 || m->rows < 2 * MOST_ROWS || m->columns < 2 * PANEL) return false;
    vector sum = {0};
    for (int i = 0; i < m->rows; i++) {
        const word *a = (const word *)m->a + m->a_rows[i];
        vector row = load_few(a + m->depth / LANES * LANES, m->depth % LANES);
        for (int p = 0; p + LANES <= m->depth; p += LANES) row += load(a + p);
        sum += row;
    }
    for (int panel = 0; panel < m->columns / PANEL; panel++) {
        const word *b = (const word *)m->b + panel * m->b_panel;
        for (int p = 0; p < m->depth; p++, b += m->b_step) sum += load(b) + load(b + LANES);
    }
    const lane all = fold(TD_PLUS_TIMES, (total){sum}).first[0];
    return semiring == TD_MAX_TIMES ? isfinite(all) : !isnan(all);
}
#endif

TD_INLINE void multiply_panels(td_semiring semiring, const td_matrices *m) {
    if (semiring == TD_PLUS_TIMES && m->depth == 1 && !m->accumulate) {
        multiply_outer(m);
        return;
    }
    const int most = WIDE_ROWS(semiring), panels = m->columns / PANEL;
    int row = 0;
#ifdef TD_IS_FLOAT
    if (semiring != TD_PLUS_TIMES && semiring != TD_LOG_SUM_EXP && is_tame(semiring, m))
        while (row < m->rows)
            row = multiply_strip((strip_shape){semiring, most, 2, 0, true}, m, row, 0, panels);
#endif
    while (row < m->rows) {
        int left = m->rows - row;
        if (most > 1 && left == 1)
            row = multiply_strip((strip_shape){semiring, 1, 2, 0}, m, row, 0, panels);
        else if (most >= 6 && left == 2)
            row = multiply_strip((strip_shape){semiring, 2, 2, 0}, m, row, 0, panels);
        else if (most >= 6 && (left <= 4 || (left > most && left <= 8)))
            row = multiply_strip((strip_shape){semiring, 4, 2, 0}, m, row, 0, panels);
        else if (most > 6 && semiring == TD_PLUS_TIMES && left <= 6)
            row = multiply_strip((strip_shape){semiring, 6, 2, 0}, m, row, 0, panels);
        else
            row = multiply_strip((strip_shape){semiring, most, 2, 0}, m, row, 0, panels);
    }
}

TD_INLINE void multiply_vector(td_semiring semiring, const td_matrices *m, int column, int few) {
    const int most = NARROW_ROWS(semiring);
    for (int row = 0; row < m->rows;)
        if (most > 4 && m->rows - row <= 4)
            row = multiply_strip((strip_shape){semiring, 4, 1, few}, m, row, column, 1);
        else
            row = multiply_strip((strip_shape){semiring, most, 1, few}, m, row, column, 1);
}

TD_INLINE void multiply_edge(td_semiring semiring, const td_matrices *m) {
#ifdef TD_IS_FLOAT
    if (semiring == TD_PLUS_TIMES && try_held(m)) return;
#endif
    const int few = m->columns % LANES;
    if (m->columns % PANEL >= LANES) multiply_vector(semiring, m, m->columns - few - LANES, 0);
    if (few > 0) multiply_vector(semiring, m, m->columns - few, few);
}

/* The panels and the edge are kept apart so that each gets all the registers. */
#define SPECIALIZE(name, semiring)                                                                           \
    __attribute__((noinline)) static void name##_panels(const td_matrices *restrict m) {                     \
        multiply_panels(semiring, m);                                                                        \
    }                                                                                                        \
    __attribute__((noinline)) static void name##_edge(const td_matrices *restrict m) {                       \
        multiply_edge(semiring, m);                                                                          \
    }                                                                                                        \
    static void name##_multiply(const td_matrices *m) {                                                      \
        if ((semiring) == TD_PLUS_TIMES && try_row(m)) return;                                               \
        td_matrices rest;                                                                                    \
        if ((semiring) == TD_PLUS_TIMES) m = try_broad_strips(m, &rest);                                     \
        if (m->columns >= PANEL) name##_panels(m);                                                           \
        if (m->columns % PANEL) name##_edge(m);                                                              \
    }                                                                                                        \
    static void name##_along(const td_sums *sums) { sum_along(semiring, sums); }                             \
    static void name##_across(const td_sums *sums) { sum_across(semiring, sums); }                           \
    static const word name##_zero = ZERO_OF(semiring), name##_one = ONE_OF(semiring);

#define ENTRY(name, semiring, cycles)                                                                        \
    {                                                                                                        \
        name##_multiply, name##_along, name##_across, &name##_zero, &name##_one, LANES, WIDE_ROWS(semiring), \
            MASKS_EDGE, (TD_VECTOR_BYTES == 64 ? 2 : 1) * (cycles)                                           \
    }

SPECIALIZE(plus_times, TD_PLUS_TIMES)
#ifdef TD_IS_FLOAT
SPECIALIZE(max_plus, TD_MAX_PLUS)
SPECIALIZE(min_plus, TD_MIN_PLUS)
SPECIALIZE(max_times, TD_MAX_TIMES)
SPECIALIZE(max_min, TD_MAX_MIN)
SPECIALIZE(log_sum_exp, TD_LOG_SUM_EXP)
#endif

const td_arithmetics TD_NAME(arithmetics) = {{
#if defined TD_IS_FLOAT
    [TD_PLUS_TIMES] = ENTRY(plus_times, TD_PLUS_TIMES, 0.5),
    [TD_MAX_PLUS] = ENTRY(max_plus, TD_MAX_PLUS, 1),
    [TD_MIN_PLUS] = ENTRY(min_plus, TD_MIN_PLUS, 1),
    [TD_MAX_TIMES] = ENTRY(max_times, TD_MAX_TIMES, 1.5),
    [TD_MAX_MIN] = ENTRY(max_min, TD_MAX_MIN, 1.5),
    [TD_LOG_SUM_EXP] = ENTRY(log_sum_exp, TD_LOG_SUM_EXP, 20),
#elif defined TD_IS_BOOL
    [TD_OR_AND] = ENTRY(plus_times, TD_PLUS_TIMES, 0.7), /* + and * of bools are `or` and `and` */
#elif defined TD_IS_UINT64
    [TD_PLUS_TIMES] = ENTRY(plus_times, TD_PLUS_TIMES, 2.5),
#else
    [TD_PLUS_TIMES] = ENTRY(plus_times, TD_PLUS_TIMES, 1),
#endif
}};
