/* Sorting networks for up to 16 registers of int32 or int64 keys. Without AVX2 a register holds one key.
 *
 * While it runs, the network counts positions down the columns (lane * registers + register), so that most
 * of its comparisons are between whole registers and need no shuffle. */
#pragma once

#include "base/checked.h"
#include "kernels/simd.h"
#include "kernels/template.h"

#if defined __AVX512F__
#include "kernels/axes/keys_avx512.h"
#elif defined __AVX2__
typedef __m256i key_vector;
enum { LANES = 32 / sizeof(elem), WORDS_PER_KEY = sizeof(elem) / 4 };

/* Lane i of the result is lane i ^ mask of `x`. */
TD_INLINE key_vector swap_lanes(key_vector x, int mask) {
    switch (mask * WORDS_PER_KEY) {
    case 1: return _mm256_shuffle_epi32(x, 0xb1);
    case 2: return _mm256_shuffle_epi32(x, 0x4e);
    case 3: return _mm256_shuffle_epi32(x, 0x1b);
    case 6: return _mm256_permute4x64_epi64(x, 0x1b);
    default: return _mm256_permutevar8x32_epi32(x, _mm256_setr_epi32(7, 6, 5, 4, 3, 2, 1, 0));
    }
}

#ifdef TD_IS_INT32
TD_INLINE key_vector splat_key(elem key) { return _mm256_set1_epi32(key); }

TD_INLINE key_vector blend_lanes(key_vector clear, key_vector set, int bit) {
    if (bit == 1) return _mm256_blend_epi32(clear, set, 0xaa);
    return bit == 2 ? _mm256_blend_epi32(clear, set, 0xcc) : _mm256_blend_epi32(clear, set, 0xf0);
}

/* Leaves the smaller key of each lane in `a`, but in `b` where the lane's number has `bit` set. */
TD_INLINE void exchange(key_vector *a, key_vector *b, int bit) {
    key_vector low = _mm256_min_epi32(*a, *b), high = _mm256_max_epi32(*a, *b);
    *a = bit ? blend_lanes(low, high, bit) : low;
    *b = bit ? blend_lanes(high, low, bit) : high;
}

TD_INLINE key_vector zip_low(key_vector a, key_vector b) { return _mm256_unpacklo_epi32(a, b); }
TD_INLINE key_vector zip_high(key_vector a, key_vector b) { return _mm256_unpackhi_epi32(a, b); }
#else
TD_INLINE key_vector splat_key(elem key) { return _mm256_set1_epi64x(key); }

TD_INLINE void exchange(key_vector *a, key_vector *b, int bit) {
    td_i64v swap = ((td_i64v)*a > (td_i64v)*b) ^ (((td_i64v){0, 1, 2, 3} & bit) != 0);
    key_vector difference = (*a ^ *b) & (key_vector)swap;
    *a ^= difference;
    *b ^= difference;
}

TD_INLINE key_vector zip_low(key_vector a, key_vector b) { return _mm256_unpacklo_epi64(a, b); }
TD_INLINE key_vector zip_high(key_vector a, key_vector b) { return _mm256_unpackhi_epi64(a, b); }
#endif

/* Register `index` of `count` keys, with the highest key past their end. */
TD_INLINE key_vector load_padded(const elem *keys, int index, int64_t count) {
    key_vector present = (key_vector)td_first_lanes((count - (int64_t)index * LANES) * WORDS_PER_KEY);
    const int *words = (const int *)(keys + td_min((int64_t)index * LANES, count));
    return _mm256_maskload_epi32(words, present) | (~present & splat_key(TD_HIGHEST));
}

/* The lanes of a and b in turns. */
TD_INLINE void interleave(key_vector a, key_vector b, key_vector out[2]) {
    const key_vector low = zip_low(a, b), high = zip_high(a, b);
    out[0] = _mm256_permute2x128_si256(low, high, 0x20);
    out[1] = _mm256_permute2x128_si256(low, high, 0x31);
}
#else
typedef elem key_vector;
enum { LANES = 1 };

TD_INLINE void exchange(key_vector *a, key_vector *b, int bit) {
    (void)bit;
    key_vector low = *a < *b ? *a : *b;
    *b ^= *a ^ low;
    *a = low;
}

TD_INLINE key_vector load_padded(const elem *keys, int index, int64_t count) {
    return index < count ? keys[index] : TD_HIGHEST;
}
#endif

#ifdef __AVX2__
/* Bitonic merges of sorted columns, two at a time, until they are one sequence. */
TD_INLINE void merge_columns(key_vector *v, int levels) {
    const int registers = 1 << levels;
#pragma GCC unroll 4
    for (int round = 0; round < __builtin_ctz(LANES); round++) {
        const int columns = 2 << round;
#pragma GCC unroll 8
        for (int r = 0; r < (registers + 1) / 2; r++) {
            key_vector mirror = swap_lanes(v[registers - 1 - r], columns - 1);
            exchange(&v[r], &mirror, columns / 2);
            if (registers > 1) v[registers - 1 - r] = swap_lanes(mirror, columns - 1);
        }
#pragma GCC unroll 16
        for (int r = 0; r < registers; r++) {
#pragma GCC unroll 3
            for (int level = round - 1; level >= 0; level--) {
                key_vector neighbour = swap_lanes(v[r], 1 << level);
                exchange(&v[r], &neighbour, 1 << level);
            }
        }
#pragma GCC unroll 4
        for (int level = levels - 1; level >= 0; level--) {
#pragma GCC unroll 16
            for (int r = 0; r < registers; r++)
                if (!(r >> level & 1)) exchange(&v[r], &v[r + (1 << level)], 0);
        }
    }
}

/* Each perfect shuffle rotates the bits of a key's position by one. */
TD_INLINE void columns_to_rows(key_vector *v, int levels) {
    const int half = (1 << levels) / 2;
#pragma GCC unroll 4
    for (int level = 0; level < levels; level++) {
        key_vector mixed[16];
#pragma GCC unroll 8
        for (int r = 0; r < half; r++) interleave(v[r], v[r + half], &mixed[2 * r]);
#pragma GCC unroll 16
        for (int r = 0; r < 2 * half; r++) v[r] = mixed[r];
    }
}
#endif

enum { NETWORK_KEYS = 16 * LANES };

/* Sorts keys that fill over half of 2^levels registers. `sorted` has room for all the registers. */
TD_INLINE void sort_in_registers(const elem *keys, int64_t count, int levels, elem *sorted) {
    /* Batcher's odd-even merge sort of 16 starts with that of 8, which starts with that of 4. */
    static const uint8_t pair_counts[] = {0, 1, 5, 19, 63};
    static const uint8_t pairs[63][2] = {
        {0, 1},   {2, 3},   {0, 2},   {1, 3},   {1, 2},   {4, 5},  {6, 7},   {4, 6},   {5, 7},
        {5, 6},   {0, 4},   {2, 6},   {2, 4},   {1, 5},   {3, 7},  {3, 5},   {1, 2},   {3, 4},
        {5, 6},   {8, 9},   {10, 11}, {8, 10},  {9, 11},  {9, 10}, {12, 13}, {14, 15}, {12, 14},
        {13, 15}, {13, 14}, {8, 12},  {10, 14}, {10, 12}, {9, 13}, {11, 15}, {11, 13}, {9, 10},
        {11, 12}, {13, 14}, {0, 8},   {4, 12},  {4, 8},   {2, 10}, {6, 14},  {6, 10},  {2, 4},
        {6, 8},   {10, 12}, {1, 9},   {5, 13},  {5, 9},   {3, 11}, {7, 15},  {7, 11},  {3, 5},
        {7, 9},   {11, 13}, {1, 2},   {3, 4},   {5, 6},   {7, 8},  {9, 10},  {11, 12}, {13, 14}};
    const int registers = 1 << levels;
    key_vector v[16];
#pragma GCC unroll 16
    for (int r = 0; r < registers; r++) {
        if (r < registers / 2)
            memcpy(&v[r], keys + r * LANES, sizeof v[r]);
        else
            v[r] = load_padded(keys, r, count);
    }
#pragma GCC unroll 63
    for (int i = 0; i < pair_counts[levels]; i++) exchange(&v[pairs[i][0]], &v[pairs[i][1]], 0);
#ifdef __AVX2__
    merge_columns(v, levels);
    columns_to_rows(v, levels);
#endif
#pragma GCC unroll 16
    for (int r = 0; r < registers; r++) memcpy(sorted + r * LANES, &v[r], sizeof v[r]);
}
