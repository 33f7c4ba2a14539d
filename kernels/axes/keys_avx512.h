/* For network.h and quicksort_tmpl.c: a register of int32 or int64 keys with AVX-512. */
#pragma once

#include "base/checked.h"
#include "kernels/simd.h"
#include "kernels/template.h"

typedef __m512i key_vector;
enum { LANES = 64 / sizeof(elem), WORDS_PER_KEY = sizeof(elem) / 4 };

#ifdef TD_IS_INT32
#define ON_KEYS(name) _mm512_##name##_epi32
#define KEYS_BELOW _mm512_cmplt_epi32_mask
#else
#define ON_KEYS(name) _mm512_##name##_epi64
#define KEYS_BELOW _mm512_cmplt_epi64_mask
#endif

#define WORD_NUMBERS ((td_i32v){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})

TD_INLINE key_vector splat_key(elem key) { return ON_KEYS(set1)(key); }

/* Lane i of the result is lane i ^ mask of `x`. */
TD_INLINE key_vector swap_lanes(key_vector x, int mask) {
    switch (mask * WORDS_PER_KEY) {
    case 1: return _mm512_shuffle_epi32(x, _MM_PERM_CDAB);
    case 2: return _mm512_shuffle_epi32(x, _MM_PERM_BADC);
    case 3: return _mm512_shuffle_epi32(x, _MM_PERM_ABCD);
    default: return _mm512_permutexvar_epi32((key_vector)(WORD_NUMBERS ^ mask * WORDS_PER_KEY), x);
    }
}

/* Leaves the smaller key of each lane in `a`, but in `b` where the lane's number has `bit` set. */
TD_INLINE void exchange(key_vector *a, key_vector *b, int bit) {
    const unsigned set = bit == 1 ? 0xaaaa : bit == 2 ? 0xcccc : bit == 4 ? 0xf0f0 : 0xff00;
    const key_vector low = ON_KEYS(min)(*a, *b), first = bit ? ON_KEYS(mask_max)(low, set, *a, *b) : low;
    *b = _mm512_ternarylogic_epi32(*b, *a, first,
                                   0x96); /* the xor of all three, which has more ports than max */
    *a = first;
}

/* Register `index` of `count` keys, with the highest key past their end. */
TD_INLINE key_vector load_padded(const elem *keys, int index, int64_t count) {
    const int64_t first = td_min((int64_t)index * LANES, count);
    return ON_KEYS(mask_loadu)(splat_key(TD_HIGHEST), (1U << td_min(count - first, LANES)) - 1, keys + first);
}

/* The lanes of a and b in turns. */
TD_INLINE void interleave(key_vector a, key_vector b, key_vector out[2]) {
    const td_i32v lane = WORD_NUMBERS / (int)WORDS_PER_KEY;
    const td_i32v from = lane % 2 * 16 + lane / 2 * (int)WORDS_PER_KEY + WORD_NUMBERS % (int)WORDS_PER_KEY;
    out[0] = _mm512_permutex2var_epi32(a, (key_vector)from, b);
    out[1] = _mm512_permutex2var_epi32(a, (key_vector)(from + 8), b);
}
