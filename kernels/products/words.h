/* For the templates of this folder: a vector of words, and whole and partial loads and stores. */
#pragma once

#include "base/checked.h"
#include "kernels/simd.h"
#include "kernels/template.h"

/* A word is an element of the accumulator dtype; it is one lane, or two if complex. */
#if defined TD_IS_UINT8
typedef uint16_t word, lane_value;
#elif defined TD_IS_INT || defined TD_IS_BOOL
typedef elem word, lane_value;
#else
typedef wide word;
typedef part lane_value;
#endif

enum { LANES = TD_VECTOR_BYTES / sizeof(word), NR = 2 * LANES };

TD_INLINE vector load(const word *from) {
    vector v;
    memcpy(&v, from, sizeof v);
    return v;
}

/* A complex product uses the vector twice, and gcc would load it twice. */
TD_INLINE vector load_once(const word *from) {
    vector v = load(from);
#if defined __AVX2__ && defined TD_IS_COMPLEX && !defined __clang__
    __asm__("" : "+v"(v));
#endif
    return v;
}

TD_INLINE void store(word *to, vector v) { memcpy(to, &v, sizeof v); }

/* An address that may lie outside any object. */
TD_INLINE void prefetch_far(uintptr_t address) { __builtin_prefetch((const void *)address, 0, 2); }

/* The instruction that adds a product to a vector of floats on x86-64, for the microkernels. */
#if defined TD_IS_FLOAT32 || defined TD_IS_COMPLEX64
#define FUSED "vfmadd231ps"
#else
#define FUSED "vfmadd231pd"
#endif

/* Fewer than LANES words, in pieces whose sizes the compiler knows. */
TD_INLINE void copy_few(void *to, const void *from, int count) {
    size_t bytes = (size_t)count * sizeof(word), done = 0;
#pragma GCC unroll 6
    for (size_t piece = TD_VECTOR_BYTES / 2; piece >= sizeof(word); piece /= 2)
        if (bytes & piece) {
            memcpy((char *)to + done, (const char *)from + done, piece);
            done += piece;
        }
}

#if defined __AVX512F__
enum { MASKS_EDGE = true };

TD_INLINE __mmask16 first_lanes(int count) { return td_first_lanes(count * (int)(sizeof(word) / 4)); }

TD_INLINE void store_few(word *to, vector v, int count) {
    _mm512_mask_storeu_ps(to, first_lanes(count), (__m512)v);
}

TD_INLINE vector load_few_over(vector rest, const word *from, int count) {
    return (vector)_mm512_mask_loadu_ps((__m512)rest, first_lanes(count), from);
}

TD_INLINE vector load_few(const word *from, int count) { return load_few_over((vector){0}, from, count); }
#elif defined __AVX2__ && !defined TD_IS_BOOL && !defined TD_IS_UINT8 && !defined TD_IS_UINT16
enum { MASKS_EDGE = true };

TD_INLINE void store_few(word *to, vector v, int count) { copy_few(to, &v, count); }

TD_INLINE __m256i first_lanes(int count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count * (int)(sizeof(word) / 4)),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

/* The other lanes are zero bits. */
TD_INLINE vector load_few(const word *from, int count) {
    return (vector)_mm256_maskload_ps((const float *)from, first_lanes(count));
}

TD_INLINE vector load_few_over(vector rest, const word *from, int count) {
    return (vector)((__m256i)load_few(from, count) | ((__m256i)rest & ~first_lanes(count)));
}
#else
enum { MASKS_EDGE = false };

TD_INLINE void store_few(word *to, vector v, int count) { copy_few(to, &v, count); }

TD_INLINE vector load_few_over(vector rest, const word *from, int count) {
    copy_few(&rest, from, count);
    return rest;
}

TD_INLINE vector load_few(const word *from, int count) { return load_few_over((vector){0}, from, count); }
#endif
