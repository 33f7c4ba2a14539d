/* A score is summed in a vector's lanes along the row, and then across them. That order is the same for one
 * query as for many, and wherever the row lies in its block. */
#include <float.h>
#include <stdatomic.h>

#include "kernels/search/scores.h"
#include "kernels/simd.h"
#include "kernels/template.h"
#ifdef TD_IS_HALF
#include "kernels/axes/lanes.h"
#endif

/* A sum of squares outside [SMALL, 1 / SMALL] is taken again, of the row times or over BOOST. */
#ifdef TD_IS_FLOAT64
typedef double real;
static const real SMALL = 0x1p-900, BOOST = 0x1p600, LARGEST = DBL_MAX;
#define square_root sqrt
#else
typedef float real;
static const real SMALL = 0x1p-90F, BOOST = 0x1p90F, LARGEST = FLT_MAX;
#define square_root sqrtf
#endif
typedef TD_VECTOR_OF(real) reals;

/* ROWS by QUERIES sums stay in registers. */
enum {
    BLOCK = TD_SEARCH_BLOCK,
    STEP = TD_VECTOR_BYTES / sizeof(real),
    ROWS = STEP < 4 ? STEP : 4,
    QUERIES = TD_VECTOR_BYTES == 64 ? 4 : 2
};

TD_INLINE reals load_step(const elem *from) {
#if defined TD_IS_HALF
    td_u16v_half halves;
    memcpy(&halves, from, sizeof halves);
    return widen_vector(halves);
#elif defined TD_IS_INT8 && defined __AVX512F__
    return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i *)from)));
#elif defined TD_IS_INT8 && defined __AVX2__
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *)from)));
#elif defined TD_IS_INT8
    return (reals){from[0], from[1], from[2], from[3]};
#else
    return td_load(from);
#endif
}

TD_INLINE reals load_rest(const elem *from, int64_t count) {
#if defined TD_IS_FLOAT32 || defined TD_IS_FLOAT64
    return td_load_first(from, count, 0);
#elif defined __AVX512F__
    const __m256i padded = _mm256_maskz_loadu_epi8(_bzhi_u32(~0U, (unsigned)(count * sizeof(elem))), from);
    return load_step((const elem *)&padded);
#else
    elem padded[STEP] = {0};
    return load_step(memcpy(padded, from, (size_t)count * sizeof(elem)));
#endif
}

/* Lane i is the sum of the lanes of sums[i]. */
TD_INLINE reals totals(reals sums[ROWS]) {
#pragma GCC unroll 4
    for (int round = 0; round < __builtin_ctz(STEP); round++) {
        td_i32v is_odd = {0};
#pragma GCC unroll 16
        for (size_t word = 0; word < TD_F32_LANES; word++)
            is_odd[word] = -(int32_t)(word * 4 / sizeof(real) >> round & 1);
        const int pairs = ROWS >> (round + 1);
        if (pairs == 0) sums[0] += (reals)td_swap_groups((td_i32v)sums[0], sizeof(real) << round);
#pragma GCC unroll 2
        for (int i = 0; i < pairs; i++) {
            const td_f32v a = (td_f32v)sums[2 * i], b = (td_f32v)sums[2 * i + 1];
            sums[i] = (reals)td_select(is_odd, b, a) +
                      (reals)td_swap_groups((td_i32v)td_select(is_odd, a, b), sizeof(real) << round);
        }
    }
    return sums[0];
}

typedef struct {
    const td_row_block *block, *next; /* `next` is NULL once it has been fetched */
    int64_t width, stride;
    real factors[BLOCK]; /* what each row is multiplied by */
} block_pass;

TD_INLINE void add_terms(reals sums[][ROWS], int row, reals x, const real *factors, const real *queries,
                         int64_t stride, int count, bool is_distance) {
    if (is_distance) x *= factors[row];
#pragma GCC unroll 4
    for (int i = 0; i < count; i++) {
        const reals query = td_load(queries + i * stride), difference = x - query;
        sums[i][row] =
            is_distance ? td_fma(difference, difference, sums[i][row]) : td_fma(x, query, sums[i][row]);
    }
}

/* Squared distances, which are summed from differences so that nothing cancels, or products without the
 * factors. */
TD_INLINE void sum_block(block_pass *pass, const real *queries, real out[][BLOCK], int count,
                         bool is_distance) {
    const int64_t width = pass->width, stride = pass->stride;
    const td_row_block *next = pass->next;
    for (int first = 0; first < BLOCK; first += ROWS) {
        const elem *const *rows = (const elem *const *)pass->block->rows + first;
        const real *factors = pass->factors + first;
        reals sums[QUERIES][ROWS] = {0};
        int64_t at = 0;
        for (; at + STEP <= width; at += STEP) {
            if (next && at * sizeof(elem) % 64 == 0) {
#pragma GCC unroll 4
                for (int row = 0; row < ROWS; row++)
                    __builtin_prefetch((const elem *)next->rows[first + row] + at);
            }
#pragma GCC unroll 4
            for (int row = 0; row < ROWS; row++)
                add_terms(sums, row, load_step(rows[row] + at), factors, queries + at, stride, count,
                          is_distance);
        }
        if (at < width) {
#pragma GCC unroll 4
            for (int row = 0; row < ROWS; row++)
                add_terms(sums, row, load_rest(rows[row] + at, width - at), factors, queries + at, stride,
                          count, is_distance);
        }
#pragma GCC unroll 4
        for (int i = 0; i < count; i++) {
            const reals total = totals(sums[i]);
            memcpy(out[i] + first, &total, ROWS * sizeof(real));
        }
    }
    pass->next = NULL;
}

/* `count` is QUERIES or 1. */
__attribute__((noinline)) static void products(block_pass *pass, const real *queries, int count,
                                               real out[][BLOCK]) {
    if (count == 1)
        sum_block(pass, queries, out, 1, false);
    else
        sum_block(pass, queries, out, QUERIES, false);
}

__attribute__((noinline)) static void distances(block_pass *pass, const real *queries, int count,
                                                real out[][BLOCK]) {
    if (count == 1)
        sum_block(pass, queries, out, 1, true);
    else
        sum_block(pass, queries, out, QUERIES, true);
}

/* Replaces each factor by one that gives its row a length of 1, or by 0 for a row that has no direction. */
static void normalize(block_pass *pass, const real *origin) {
    real squares[BLOCK];
    int extremes = 0;
    distances(pass, origin, 1, &squares);
    for (int row = 0; row < BLOCK; row++) {
        const real boost = squares[row] < SMALL ? BOOST : squares[row] > 1 / SMALL ? 1 / BOOST : 1;
        pass->factors[row] *= boost;
        extremes += boost != 1;
    }
    if (extremes) distances(pass, origin, 1, &squares);
    for (int row = 0; row < BLOCK; row++) {
        const real factor = pass->factors[row] / square_root(squares[row]);
        pass->factors[row] = squares[row] == 0 || factor > LARGEST || factor < -LARGEST ? 0 : factor;
    }
}

/* Near 1 the product's rounding would hide the angle. There the cosine is 1 - d^2 / 2, from the distance
 * between the unit vectors. */
static void refine_cosines(block_pass *pass, const real *query, real scores[BLOCK]) {
    const real close = 0.99F;
    int count = 0;
    for (int row = 0; row < BLOCK; row++) {
        scores[row] = scores[row] < -1 ? -1 : scores[row];
        count += scores[row] > close;
    }
    if (count == 0) return;
    real squares[BLOCK];
    distances(pass, query, 1, &squares);
    for (int row = 0; row < BLOCK; row++)
        scores[row] = scores[row] > close ? 1 - squares[row] / 2 : scores[row];
}

static void offer(const td_query_panel *panel, int64_t query, const td_row_block *block,
                  const real scores[BLOCK]) {
    const real least = (real)atomic_load_explicit(&panel->floors[query], memory_order_relaxed);
    td_i32v reaches = {0};
    for (int row = 0; row < BLOCK; row += STEP) reaches |= (td_i32v)(td_load(scores + row) >= least);
    if (!td_any(reaches)) return;
    td_hit *heap = panel->heaps + query * panel->k;
    for (int row = 0; row < block->count; row++)
        if (scores[row] >= least) td_offer_hit(heap, panel->k, (td_hit){scores[row], block->indices[row]});
    /* A race may lower the floor again, which only costs time. */
    if (heap->score > least) atomic_store_explicit(&panel->floors[query], heap->score, memory_order_relaxed);
}

static void search(const td_query_panel *panel, const td_row_block *block, const td_row_block *next) {
    block_pass pass = {block, next, panel->width, panel->stride};
    for (int row = 0; row < BLOCK; row++) pass.factors[row] = block->scales[row];
    if (panel->metric == TD_METRIC_COSINE) normalize(&pass, panel->origin);
    for (int64_t first = 0, count; first < panel->count; first += count) {
        const real *queries = (const real *)panel->queries + first * panel->stride;
        real scores[QUERIES][BLOCK];
        count = panel->count - first >= QUERIES ? QUERIES : 1;
        (panel->metric == TD_METRIC_L2 ? distances : products)(&pass, queries, (int)count, scores);
        for (int64_t i = 0; i < count; i++) {
            if (panel->metric == TD_METRIC_L2)
                for (int row = 0; row < BLOCK; row++) scores[i][row] = -square_root(scores[i][row]);
            else
                for (int row = 0; row < BLOCK; row++) scores[i][row] *= pass.factors[row];
            if (panel->metric == TD_METRIC_COSINE)
                refine_cosines(&pass, queries + i * panel->stride, scores[i]);
            offer(panel, first + i, block, scores[i]);
        }
    }
}

const td_search_loops TD_NAME(search_loops) = {search};
