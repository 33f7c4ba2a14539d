#include "base/checked.h"
#include "kernels/simd.h"
#include "kernels/sparse/rows.h"
#include "kernels/template.h"

/* Every element is a whole number of 32-bit words, so the moves and shuffles of floats serve all dtypes. */
enum { WORDS = sizeof(elem) / 4, LANES = TD_F32_LANES / WORDS };

#ifdef TD_IS_INT
typedef TD_VECTOR_OF(wide) sum_vector;
#else
typedef vector sum_vector;
#endif

#ifdef TD_IS_COMPLEX
/* C's own product calls a function to look for infinities. */
TD_INLINE wide product(elem a, elem b) {
    return __builtin_complex(__real__ a * __real__ b - __imag__ a * __imag__ b,
                             __real__ a * __imag__ b + __imag__ a * __real__ b);
}

TD_INLINE sum_vector scaled(td_f32v x, elem factor) {
    vector signs = {0};
#pragma GCC unroll 16
    for (size_t lane = 0; lane < sizeof signs / sizeof(part); lane++) signs[lane] = lane % 2 ? 1 : -1;
    return (vector)x * __real__ factor + td_swap_pairs((vector)x) * (signs * __imag__ factor);
}
#else
TD_INLINE wide product(elem a, elem b) { return widen(a) * widen(b); }
TD_INLINE sum_vector scaled(td_f32v x, elem factor) { return (sum_vector)x * widen(factor); }
#endif

/* Read exactly once, because it may change. A negative index becomes a huge one. */
TD_INLINE uint64_t index_at(const char *indices, int size, int64_t at) {
    return (uint64_t)(size == 4 ? ((const volatile int32_t *)indices)[at]
                                : ((const volatile int64_t *)indices)[at]);
}

/* ---- By a vector ---- */

/* A row is added two vectors at a time. Most rows need one such step, so its branch is foreseen. */
enum { STEP_BYTES = 2 * TD_VECTOR_BYTES, STEP = 2 * LANES };

static const uint8_t ones_then_zeros[2 * STEP_BYTES] = {[0 ... STEP_BYTES - 1] = 0xff};

TD_INLINE sum_vector masked(const void *from, const uint8_t *mask) {
    td_i32v bits, kept;
    memcpy(&bits, from, sizeof bits);
    memcpy(&kept, mask, sizeof kept);
    return (sum_vector)(bits & kept);
}

/* Lanes that add up to the terms. Reads up to a step past them. */
TD_INLINE sum_vector lane_sums(const wide *terms, int64_t count) {
    sum_vector sums = {0};
    do {
        const uint8_t *mask = ones_then_zeros + (STEP - td_min(count, STEP)) * sizeof(wide);
        sums += masked(terms, mask) + masked(terms + LANES, mask + TD_VECTOR_BYTES);
        terms += STEP;
    } while ((count -= STEP) > 0);
    return sums;
}

/* Lane i is the sum of all the lanes of vectors[i]. Each round halves the vectors by adding neighbouring
 * groups of lanes, which takes far fewer shuffles than one vector at a time. */
TD_INLINE sum_vector totals(sum_vector vectors[LANES]) {
#pragma GCC unroll 4
    for (int round = 0; round < __builtin_ctz(LANES); round++) {
        td_i32v is_odd = {0};
#pragma GCC unroll 16
        for (int word = 0; word < TD_F32_LANES; word++) is_odd[word] = -(word / WORDS >> round & 1);
        const int pairs = LANES >> (round + 1);
#pragma GCC unroll 8
        for (int i = 0; i < pairs; i++) {
            const td_f32v a = (td_f32v)vectors[2 * i], b = (td_f32v)vectors[2 * i + 1];
            vectors[i] = (sum_vector)td_select(is_odd, b, a) +
                         (sum_vector)td_swap_groups((td_i32v)td_select(is_odd, a, b), sizeof(wide) << round);
        }
    }
    return vectors[0];
}

/* The first `words` of a vector of results. */
TD_INLINE void put(const td_csr_block *block, float *out, int64_t words, sum_vector sums) {
    if (block->accumulates) sums += (sum_vector)td_load_first(out, words, 0);
    if (words == TD_F32_LANES)
        td_store(out, (td_f32v)sums);
    else
        td_store_first(out, words, (td_f32v)sums);
}

/* A cache line of float32 values, and how far ahead of their use the entries are fetched. */
enum { GROUP = 16, AHEAD = 512 };

/* Returns how many entries come before the first bad index. */
TD_INLINE int64_t multiply_entries(const td_csr_block *block, int index_size, int64_t count, wide *products) {
    const elem *values = (const elem *)block->values + block->starts[0], *x = block->x;
    const char *indices = block->indices + block->starts[0] * index_size;
    const uint64_t depth = (uint64_t)block->depth;
    int64_t at = 0;
    for (; at + GROUP <= count; at += GROUP) {
        for (size_t i = 0; i < GROUP; i += 64 / sizeof(elem))
            __builtin_prefetch(values + at + AHEAD + i, 0, 0);
        for (int i = 0; i < GROUP; i += 64 / index_size)
            __builtin_prefetch(indices + (at + AHEAD + i) * index_size, 0, 0);
#pragma GCC unroll 16
        for (int i = 0; i < GROUP; i++) {
            const uint64_t index = index_at(indices, index_size, at + i);
            if (index >= depth) return at + i;
            products[at + i] = product(values[at + i], x[index]);
        }
    }
    for (uint64_t index; at < count && (index = index_at(indices, index_size, at)) < depth; at++)
        products[at] = product(values[at], x[index]);
    return at;
}

/* All the products come first, so that no mispredicted end of a row holds up the loads from x. */
static int64_t by_vector(const td_csr_block *block) {
    const int64_t *starts = block->starts, rows = block->rows, first = starts[0],
                  count = starts[rows] - first;
    wide products[TD_CSR_CHUNK + STEP];
    const int64_t valid = block->index_size == 4 ? multiply_entries(block, 4, count, products)
                                                 : multiply_entries(block, 8, count, products);
    if (valid < count) return first + valid;
    memset(products + count, 0, STEP_BYTES);
    for (int64_t row = 0; row < rows; row += LANES) {
        const int64_t lanes = td_min(LANES, rows - row), *bounds = starts + row;
        sum_vector sums[LANES];
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++)
            sums[i] = i < lanes ? lane_sums(products + (bounds[i] - first), bounds[i + 1] - bounds[i])
                                : (sum_vector){0};
        put(block, (float *)block->out + row * WORDS, lanes * WORDS, totals(sums));
    }
    return -1;
}

/* ---- By a matrix ---- */

enum { STRIP_VECTORS = 4 };

/* One row's `words` of the output, in a constant number of vectors, so that the sums stay in registers. */
TD_INLINE int64_t by_strip(const td_csr_block *block, int64_t row, int64_t first_word, int64_t words,
                           int vectors) {
    const int64_t stride = block->stride * WORDS, last_words = words - (vectors - 1) * TD_F32_LANES;
    const elem *values = block->values;
    sum_vector sums[STRIP_VECTORS] = {0};
    for (int64_t at = block->starts[row], end = block->starts[row + 1]; at < end; at++) {
        const uint64_t index = index_at(block->indices, block->index_size, at);
        if (index >= (uint64_t)block->depth) return at;
        const float *x = (const float *)block->x + (int64_t)index * stride + first_word;
#pragma GCC unroll 4
        for (int i = 0; i < vectors; i++, x += TD_F32_LANES)
            sums[i] += scaled(i + 1 < vectors ? td_load(x) : td_load_first(x, last_words, 0), values[at]);
    }
    float *out = (float *)block->out + row * stride + first_word;
#pragma GCC unroll 4
    for (int i = 0; i < vectors; i++)
        put(block, out + i * TD_F32_LANES, i + 1 < vectors ? TD_F32_LANES : last_words, sums[i]);
    return -1;
}

static int64_t by_matrix(const td_csr_block *given) {
    const td_csr_block block = *given;
    int64_t refused = -1;
    for (int64_t word = 0; word < block.width * WORDS; word += STRIP_VECTORS * TD_F32_LANES) {
        const int64_t words = td_min(block.width * WORDS - word, STRIP_VECTORS * TD_F32_LANES);
        for (int64_t row = 0; row < block.rows && refused < 0; row++) {
            switch (td_ceil_div(words, TD_F32_LANES)) {
            case 1: refused = by_strip(&block, row, word, words, 1); break;
            case 2: refused = by_strip(&block, row, word, words, 2); break;
            case 3: refused = by_strip(&block, row, word, words, 3); break;
            default: refused = by_strip(&block, row, word, words, 4);
            }
        }
    }
    return refused;
}

static int64_t multiply(const td_csr_block *block) {
    return (block->stride == 1 ? by_vector : by_matrix)(block);
}

static void add_rows(void *out, const void *rows, int64_t count, int64_t width) {
    for (int64_t column = 0; column < width; column++) {
        wide sum = 0;
        for (int64_t row = 0; row < count; row++) sum += widen(((const elem *)rows)[row * width + column]);
        ((elem *)out)[column] = narrow(sum);
    }
}

const td_csr_loops TD_NAME(csr_loops) = {multiply, add_rows};
