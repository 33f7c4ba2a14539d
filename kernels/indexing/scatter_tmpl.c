#include "kernels/indexing/patch.h"
#include "kernels/scaled.h"
#include "kernels/template.h"

/* One element at a time, the instruction is far quicker than the portable form. */
#if defined TD_IS_FLOAT16 && defined __F16C__
#include "kernels/intrinsics.h"
#define widen(x) _cvtsh_ss(x)
#define narrow(x) _cvtss_sh(x, _MM_FROUND_TO_NEAREST_INT)
#endif

enum { ROWS_AHEAD = 8, PREFETCH_BYTES = 512, LINE = 64 };

static inline void prefetch_row(const void *row, int64_t bytes) {
    for (int64_t at = 0; at < td_min(bytes, PREFETCH_BYTES); at += LINE)
        __builtin_prefetch((const char *)row + at);
}

/* The two loops around `name`, which updates one element. */
#define DEFINE_LOOP(name, table_type, data_type)                                                             \
    static void name##_rows(const td_walk *walk, const td_row_pair *pairs, int count, td_walk_axis inner) {  \
        typedef table_type target;                                                                           \
        typedef data_type update;                                                                            \
        for (int row = 0; row < count; row++) {                                                              \
            target *restrict table = (target *)walk->table + pairs[row].table;                               \
            update *restrict data = (update *)walk->data + pairs[row].data;                                  \
            const td_row_pair *next = &pairs[td_min(row + ROWS_AHEAD, count - 1)];                           \
            prefetch_row((target *)walk->table + next->table, inner.extent * (int64_t)sizeof(target));       \
            prefetch_row((update *)walk->data + next->data, inner.extent * (int64_t)sizeof(update));         \
            if (inner.table == 1 && inner.data == 1)                                                         \
                for (int64_t i = 0; i < inner.extent; i++) name(&table[i], &data[i]);                        \
            else                                                                                             \
                for (int64_t i = 0; i < inner.extent; i++)                                                   \
                    name(&table[i * inner.table], &data[i * inner.data]);                                    \
        }                                                                                                    \
    }                                                                                                        \
    static void name##_elements(const td_walk *walk, const td_index_patch *patch, int64_t limit) {           \
        typedef table_type target;                                                                           \
        typedef data_type update;                                                                            \
        td_walk_axis outer = patch->outer, inner = patch->inner;                                             \
        int64_t scale = walk->scale;                                                                         \
        for (int64_t row = 0; row < outer.extent; row++) {                                                   \
            target *table = (target *)walk->table + patch->table + row * outer.table;                        \
            update *data = (update *)walk->data + patch->data + row * outer.data;                            \
            const int64_t *index = patch->indices + row * outer.index;                                       \
            _Pragma("GCC unroll 4") for (int64_t i = 0; i < inner.extent; i++) {                             \
                const int64_t at = index[i * inner.index];                                                   \
                if ((uint64_t)at < (uint64_t)limit) name(&table[at * scale], &data[i * inner.data]);         \
            }                                                                                                \
        }                                                                                                    \
    }
#define LOOP(name)                                                                                           \
    { name##_rows, name##_elements }

static inline void set(elem *table, const elem *data) { *table = *data; }
DEFINE_LOOP(set, elem, elem)

#ifndef TD_IS_BOOL
static inline void add(elem *table, const elem *data) { *table = narrow(widen(*table) + widen(*data)); }

static inline void mul(elem *table, const elem *data) {
#ifdef TD_IS_COMPLEX
    part a = __real__ * table, b = __imag__ * table, c = __real__ * data, d = __imag__ * data;
    *table = __builtin_complex(a * c - b * d, a * d + b * c);
#else
    *table = narrow(widen(*table) * widen(*data));
#endif
}

DEFINE_LOOP(add, elem, elem)
DEFINE_LOOP(mul, elem, elem)
#endif

#ifndef TD_IS_COMPLEX
/* Whether `a` stays against `b`, which it does if it is a NaN. */
static inline bool stays(elem a, elem b, bool largest) {
#ifdef TD_IS_FLOAT
    return (largest ? widen(a) >= widen(b) : widen(a) <= widen(b)) | __builtin_isnan(widen(a));
#else
    return largest ? a >= b : a <= b;
#endif
}

static inline void min(elem *table, const elem *data) {
    elem a = *table, b = *data;
    *table = (elem)(stays(a, b, false) ? a : b);
}
static inline void max(elem *table, const elem *data) {
    elem a = *table, b = *data;
    *table = (elem)(stays(a, b, true) ? a : b);
}

DEFINE_LOOP(min, elem, elem)
DEFINE_LOOP(max, elem, elem)
#endif

#if defined TD_IS_FLOAT || defined TD_IS_COMPLEX
#define ACCUMULATES

#ifdef TD_IS_COMPLEX
enum { PARTS = 2 };
static inline double get_part(const elem *x, int which) { return ((const part *)x)[which]; }
#else
enum { PARTS = 1 };
static inline double get_part(const elem *x, int which) { return which ? 0 : widen(*x); }
#endif

/* An element that had no update keeps its bits, which only those of a NaN would not survive. */
static inline void round_into(elem *x, int which, double value) {
#ifdef TD_IS_HALF
    if (!isnan(widen(*x))) *x = narrow((wide)value);
    (void)which;
#else
    part *old = (part *)x + which;
    *old = isnan(*old) ? *old : (part)value;
#endif
}

/* A double is wide enough for a sum of floats. A sum of doubles carries its error beside it. */
enum { COMPENSATES = sizeof(part) == sizeof(double) };
typedef struct {
    double parts[PARTS][1 + COMPENSATES];
} cell_sum;

static inline void start_sum(const elem *table, cell_sum *sum, double scale) {
    for (int i = 0; i < PARTS; i++)
        sum->parts[i][COMPENSATES] = 0, sum->parts[i][0] = get_part(table, i) * scale;
}

static inline void two_sum(cell_sum *sum, const elem *data, double scale) {
    for (int i = 0; i < PARTS; i++) {
        const double a = sum->parts[i][0], b = get_part(data, i) * scale, rounded = a + b;
        if (COMPENSATES) sum->parts[i][COMPENSATES] += (a - (rounded - (rounded - a))) + (b - (rounded - a));
        sum->parts[i][0] = rounded;
    }
}

static inline void load_sum(const elem *table, cell_sum *sum) { start_sum(table, sum, 1); }
static inline void update_sum(cell_sum *sum, const elem *data) { two_sum(sum, data, 1); }
static inline void store_sum(elem *table, const cell_sum *sum) {
    for (int i = 0; i < PARTS; i++)
        round_into(table, i, COMPENSATES ? td_compensated(sum->parts[i]) : sum->parts[i][0]);
}

static inline void load_product(const elem *table, td_scaled *product) {
    *product = (td_scaled){get_part(table, 0), get_part(table, 1)};
}
static __attribute__((noinline)) void update_product(td_scaled *product, const elem *data) {
    *product = td_scaled_times(*product, get_part(data, 0), get_part(data, 1), PARTS == 2);
}
static __attribute__((noinline)) void store_product(elem *table, const td_scaled *product) {
    for (int i = 0; i < PARTS; i++) round_into(table, i, td_scaled_part(*product, i));
}

DEFINE_LOOP(load_sum, elem, cell_sum)
DEFINE_LOOP(update_sum, cell_sum, elem)
DEFINE_LOOP(store_sum, elem, cell_sum)
DEFINE_LOOP(load_product, elem, td_scaled)
DEFINE_LOOP(update_product, td_scaled, elem)
DEFINE_LOOP(store_product, elem, td_scaled)

#if defined TD_IS_FLOAT64 || defined TD_IS_COMPLEX128
static __attribute__((noinline)) void load_scaled(const elem *table, cell_sum *sum) {
    start_sum(table, sum, TD_SUM_SCALE);
}
static __attribute__((noinline)) void update_scaled(cell_sum *sum, const elem *data) {
    two_sum(sum, data, TD_SUM_SCALE);
}
DEFINE_LOOP(load_scaled, elem, cell_sum)
DEFINE_LOOP(update_scaled, cell_sum, elem)
static const td_accumulator scaled_sums = {sizeof(cell_sum), LOOP(load_scaled), LOOP(update_scaled)};
#define SCALED_SUMS &scaled_sums
#else
#define SCALED_SUMS NULL
#endif

static const td_accumulator sums = {sizeof(cell_sum), LOOP(load_sum), LOOP(update_sum), LOOP(store_sum),
                                    SCALED_SUMS};
static const td_accumulator products = {sizeof(td_scaled), LOOP(load_product), LOOP(update_product),
                                        LOOP(store_product)};
#endif

const td_scatter_loops TD_NAME(scatter_loops) = {
    .combine[TD_COMBINE_SET] = LOOP(set),
#ifndef TD_IS_BOOL
    .combine[TD_COMBINE_ADD] = LOOP(add),
    .combine[TD_COMBINE_MUL] = LOOP(mul),
#endif
#ifndef TD_IS_COMPLEX
    .combine[TD_COMBINE_MIN] = LOOP(min),
    .combine[TD_COMBINE_MAX] = LOOP(max),
#endif
#ifdef ACCUMULATES
    .accumulators = {[TD_COMBINE_ADD] = &sums, [TD_COMBINE_MUL] = &products},
#endif
};
