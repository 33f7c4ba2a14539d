#include "kernels/indexing/patch.h"
#include "kernels/template.h"

#ifdef TD_IS_HALF
typedef float accumulator;
#else
typedef elem accumulator;
#endif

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
static inline void add(accumulator *table, const elem *data) {
    *table = (accumulator)((wide)*table + widen(*data));
}

static inline void mul(accumulator *table, const elem *data) {
#ifdef TD_IS_COMPLEX
    part a = __real__ * table, b = __imag__ * table, c = __real__ * data, d = __imag__ * data;
    *table = __builtin_complex(a * c - b * d, a * d + b * c);
#else
    *table = (accumulator)((wide)*table * widen(*data));
#endif
}

DEFINE_LOOP(add, accumulator, elem)
DEFINE_LOOP(mul, accumulator, elem)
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

#ifdef TD_IS_HALF
static inline void load(const elem *table, accumulator *data) { *data = widen(*table); }
static inline void store(elem *table, const accumulator *data) { *table = narrow(*data); }

DEFINE_LOOP(load, elem, accumulator)
DEFINE_LOOP(store, elem, accumulator)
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
#ifdef TD_IS_HALF
    .load = LOOP(load),
    .store = LOOP(store),
#endif
};
