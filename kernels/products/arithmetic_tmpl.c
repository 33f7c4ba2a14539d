/* The macrokernel, which covers a block of c with microtiles, and the table of inner loops for each semiring
 * of an accumulator dtype. */
#include "kernels/products/dot_kernels.h"
#include "kernels/products/microkernel.h"
#include "kernels/products/small_k.h"

/* As many rows of two vectors as leave registers for the operands. A complex sum takes two registers. */
#if defined TD_IS_COMPLEX
#define MR(semiring) (TD_VECTOR_BYTES == 64 ? 4 : 3)
#else
#define MR(semiring)                                                                                         \
    ((semiring) == TD_LOG_SUM_EXP ? 1 : (semiring) != TD_PLUS_TIMES ? 4 : TD_VECTOR_BYTES == 64 ? 8 : 6)
#endif
#define WIDEST_NR(semiring) (TD_VECTOR_BYTES == 64 && (semiring) == TD_PLUS_TIMES ? 2 * NR : NR)

#ifdef __AVX512F__
/* With 32 registers for 24 sums, a step loads 10 values for 24 products, where one panel has 10 for 16. */
enum { DOUBLE_MR = 6 * sizeof(lane_value) / sizeof(word), SHORT_MR = 2 * DOUBLE_MR / 3 };

TD_INLINE void multiply_whole_pairs(const td_gemm_args *m, int end, bool prefetches) {
    for (int row = 0; row < m->rows;) {
        const int left = m->rows - row;
        if (left <= SHORT_MR || (left > DOUBLE_MR && left <= 2 * SHORT_MR))
            row = multiply_rows((microtile){TD_PLUS_TIMES, SHORT_MR, 4, .prefetches = prefetches}, m, row, 0,
                                end);
        else
            row = multiply_rows((microtile){TD_PLUS_TIMES, DOUBLE_MR, 4, .prefetches = prefetches}, m, row, 0,
                                end);
    }
}

/* Returns how many columns it took. Rows that fit one ordinary microtile read b only once there, and with a
 * small K the work is mostly stores. */
__attribute__((noinline)) static int multiply_double_panels(const td_gemm_args *restrict m) {
    enum { SMALL_K = 16 };
    const bool suits = m->rows > MR(TD_PLUS_TIMES) || (m->rows > SHORT_MR && m->rows <= DOUBLE_MR);
    if (!suits || m->depth < SMALL_K) return 0;
    const int whole = m->columns / (2 * NR) * (2 * NR), rest = m->columns - whole;
    if (whole > 0 && m->ahead) multiply_whole_pairs(m, whole, true);
    if (whole > 0 && !m->ahead) multiply_whole_pairs(m, whole, false);
    if (rest <= NR) return whole;
    const int few = (rest - 1) % LANES + 1;
    for (int row = 0; row < m->rows;)
        if (rest > 3 * LANES)
            row = multiply_rows((microtile){TD_PLUS_TIMES, DOUBLE_MR, 4, few}, m, row, whole, m->columns);
        else
            row = multiply_rows((microtile){TD_PLUS_TIMES, DOUBLE_MR, 3, few}, m, row, whole, m->columns);
    return m->columns;
}
#else
TD_INLINE int multiply_double_panels(__attribute__((unused)) const td_gemm_args *m) { return 0; }
#endif

#ifdef TD_IS_FLOAT
/* One row has too few sums in a panel to hide their latency, so it takes several panels at once. Each sum
 * keeps its order. Returns how many columns it took. */
__attribute__((noinline)) static int multiply_row(const td_gemm_args *restrict m) {
    enum { PANELS = TD_ROW_PANELS, VECTORS = 2 * PANELS };
    if (m->items > 1 || m->depth == 1) return 0;
    const int whole = m->columns / (PANELS * NR) * (PANELS * NR);
    const int64_t a_step = m->a_step, b_step = m->b_step, b_panel = m->b_panel;
    for (int column = 0; column < whole; column += PANELS * NR) {
        const word *a = (const word *)m->a + m->a_rows[0], *b = (const word *)m->b + column / NR * b_panel;
        total sums[VECTORS];
#pragma GCC unroll 8
        for (int j = 0; j < VECTORS; j++) sums[j] = empty_total(TD_PLUS_TIMES);
        for (int p = m->depth; p > 0; p--, a += a_step, b += b_step) {
            const total factor = factor_everywhere(a);
#pragma GCC unroll 8
            for (int j = 0; j < VECTORS; j++)
                sums[j] =
                    add_product(TD_PLUS_TIMES, sums[j], factor, load(b + j / 2 * b_panel + j % 2 * LANES));
        }
#pragma GCC unroll 8
        for (int j = 0; j < VECTORS; j++)
            deliver(TD_PLUS_TIMES, (word *)m->c + m->c_rows[0] + column + j * LANES, sums[j], m->accumulate,
                    0);
    }
    return whole;
}

/* Carrying NaN through max and min doubles their cost, so it pays to look first. If the sum of both operands
 * is not NaN, they hold no NaN and not both infinities; if it is finite, there is no zero times infinity
 * either. */
__attribute__((noinline)) static bool has_no_nans(td_semiring semiring, const td_gemm_args *m) {
    if (m->items > 1 || m->a_step != 1 || m->rows < 2 * MOST_MR || m->columns < 2 * NR) return false;
    vector sum = {0};
    for (int i = 0; i < m->rows; i++) {
        const word *a = (const word *)m->a + m->a_rows[i];
        vector row = load_few(a + m->depth / LANES * LANES, m->depth % LANES);
        for (int p = 0; p + LANES <= m->depth; p += LANES) row += load(a + p);
        sum += row;
    }
    for (int panel = 0; panel < m->columns / NR; panel++) {
        const word *b = (const word *)m->b + panel * m->b_panel;
        for (int p = 0; p < m->depth; p++, b += m->b_step) sum += load(b) + load(b + LANES);
    }
    const lane_value all = fold(TD_PLUS_TIMES, (total){sum}).first[0];
    return semiring == TD_MAX_TIMES ? isfinite(all) : !isnan(all);
}
#else
TD_INLINE int multiply_row(__attribute__((unused)) const td_gemm_args *m) { return 0; }
#endif

/* The whole panels from column `first` on. */
TD_INLINE void multiply_panels(td_semiring semiring, const td_gemm_args *m, int first) {
    if (semiring == TD_PLUS_TIMES && m->depth == 1 && !m->accumulate) {
        rank_1_update(m);
        return;
    }
    const int mr = MR(semiring), end = m->columns;
    int row = 0;
#ifdef TD_IS_FLOAT
    if (semiring != TD_PLUS_TIMES && semiring != TD_LOG_SUM_EXP && has_no_nans(semiring, m))
        while (row < m->rows)
            row = multiply_rows((microtile){semiring, mr, 2, .no_nans = true}, m, row, first, end);
#endif
    while (row < m->rows) {
        const int left = m->rows - row;
        if (mr > 1 && left == 1)
            row = multiply_rows((microtile){semiring, 1, 2}, m, row, first, end);
        else if (mr > 4 && left == 2)
            row = multiply_rows((microtile){semiring, 2, 2}, m, row, first, end);
        else if (mr > 4 && (left <= 4 || (left > mr && left <= 8)))
            row = multiply_rows((microtile){semiring, 4, 2}, m, row, first, end);
        else
            row = multiply_rows((microtile){semiring, mr, 2}, m, row, first, end);
    }
}

/* One vector leaves registers for more rows. */
TD_INLINE void multiply_vector(td_semiring semiring, const td_gemm_args *m, int column, int few) {
    const int mr = MR(semiring) > 4 ? 8 : MR(semiring) == 1 ? 1 : 4;
    for (int row = 0; row < m->rows;)
        if (mr > 4 && m->rows - row <= 4)
            row = multiply_rows((microtile){semiring, 4, 1, few}, m, row, column, m->columns);
        else
            row = multiply_rows((microtile){semiring, mr, 1, few}, m, row, column, m->columns);
}

/* The columns after the last whole panel. */
TD_INLINE void multiply_edge(td_semiring semiring, const td_gemm_args *m) {
#ifdef __AVX512F__
    for (int column = m->columns / NR * NR; column < m->columns; column += LANES) /* a mask can be full */
        multiply_vector(semiring, m, column, (int)td_min(m->columns - column, LANES));
#else
#ifdef TD_IS_FLOAT
    if (semiring == TD_PLUS_TIMES && try_small_k(m)) return;
#endif
    const int few = m->columns % LANES;
    if (m->columns % NR >= LANES) multiply_vector(semiring, m, m->columns - few - LANES, 0);
    if (few > 0) multiply_vector(semiring, m, m->columns - few, few);
#endif
}

#ifdef __AVX512F__
#define try_axpyf(m) false
#define DEFINE_DOTS(name, semiring)
#define DOTS(name) NULL, NULL
#else
#define DEFINE_DOTS(name, semiring)                                                                          \
    static void name##_along(const td_dot_args *args) { dots_along(semiring, args); }                        \
    static void name##_across(const td_dot_args *args) { dots_across(semiring, args); }
#define DOTS(name) name##_along, name##_across
#endif

/* The panels and the edge are kept apart so that each gets all the registers. */
#define SPECIALIZE(name, semiring)                                                                           \
    __attribute__((noinline)) static void name##_panels(const td_gemm_args *restrict m, int first) {         \
        multiply_panels(semiring, m, first);                                                                 \
    }                                                                                                        \
    __attribute__((noinline)) static void name##_edge(const td_gemm_args *restrict m) {                      \
        multiply_edge(semiring, m);                                                                          \
    }                                                                                                        \
    static void name##_gemm(const td_gemm_args *m) {                                                         \
        if ((semiring) == TD_PLUS_TIMES && try_axpyf(m)) return;                                             \
        const int done = (semiring) != TD_PLUS_TIMES ? 0                                                     \
                         : m->rows == 1              ? multiply_row(m)                                       \
                                                     : multiply_double_panels(m);                                         \
        if (m->columns - done >= NR) name##_panels(m, done);                                                 \
        if ((m->columns - done) % NR) name##_edge(m);                                                        \
    }                                                                                                        \
    DEFINE_DOTS(name, semiring)                                                                              \
    static const word name##_zero = ZERO_OF(semiring), name##_one = ONE_OF(semiring);

#define ENTRY(name, semiring, cycles)                                                                        \
    {                                                                                                        \
        name##_gemm, &name##_zero, &name##_one, LANES, MR(semiring), NR, WIDEST_NR(semiring),                \
            (semiring) == TD_PLUS_TIMES ? MOST_SMALL_K : 0, MASKS_EDGE,                                      \
            (TD_VECTOR_BYTES == 64 ? 2 : 1) * (cycles), DOTS(name)                                           \
    }

SPECIALIZE(plus_times, TD_PLUS_TIMES)
#ifdef TD_IS_FLOAT
SPECIALIZE(max_plus, TD_MAX_PLUS)
SPECIALIZE(min_plus, TD_MIN_PLUS)
SPECIALIZE(log_sum_exp, TD_LOG_SUM_EXP)
#ifndef __AVX512F__ /* too rare to be built for it */
SPECIALIZE(max_times, TD_MAX_TIMES)
SPECIALIZE(max_min, TD_MAX_MIN)
#endif
#endif

const td_arithmetics TD_NAME(arithmetics) = {{
#if defined TD_IS_FLOAT
    [TD_PLUS_TIMES] = ENTRY(plus_times, TD_PLUS_TIMES, 0.5),
    [TD_MAX_PLUS] = ENTRY(max_plus, TD_MAX_PLUS, 1),
    [TD_MIN_PLUS] = ENTRY(min_plus, TD_MIN_PLUS, 1),
    [TD_LOG_SUM_EXP] = ENTRY(log_sum_exp, TD_LOG_SUM_EXP, 20),
#ifndef __AVX512F__
    [TD_MAX_TIMES] = ENTRY(max_times, TD_MAX_TIMES, 1.5),
    [TD_MAX_MIN] = ENTRY(max_min, TD_MAX_MIN, 1.5),
#endif
#elif defined TD_IS_BOOL
    [TD_OR_AND] = ENTRY(plus_times, TD_PLUS_TIMES, 0.7), /* + and * of bools are `or` and `and` */
#elif defined TD_IS_UINT64
    [TD_PLUS_TIMES] = ENTRY(plus_times, TD_PLUS_TIMES, 2.5),
#else
    [TD_PLUS_TIMES] = ENTRY(plus_times, TD_PLUS_TIMES, 1),
#endif
}};
