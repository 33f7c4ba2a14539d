/* For templates: a real element's bits as a signed integer, and vectors of those. */
#pragma once

#include "kernels/template.h"

#if defined TD_IS_BOOL || defined TD_IS_INT8 || defined TD_IS_UINT8
typedef int8_t bits;
#elif defined TD_IS_INT16 || defined TD_IS_UINT16 || defined TD_IS_HALF
typedef int16_t bits;
#elif defined TD_IS_INT32 || defined TD_IS_UINT32 || defined TD_IS_FLOAT32
typedef int32_t bits;
#else
typedef int64_t bits;
#endif
typedef bits __attribute__((may_alias)) stored_bits;

#define MAGNITUDE ((bits)(INT64_MAX >> (64 - 8 * sizeof(bits))))
#define SIGN ((bits)~MAGNITUDE)

#if defined __AVX512F__
#include <immintrin.h>
enum { VECTOR_BYTES = 64 };
#elif defined __AVX2__
enum { VECTOR_BYTES = 32 };
#else
enum { VECTOR_BYTES = 16 };
#endif
enum { BIT_LANES = VECTOR_BYTES / sizeof(bits) };
typedef bits bit_vector __attribute__((vector_size(VECTOR_BYTES)));

/* Bit i * LANE_STEP tells whether lane i of the mask is set. */
#if defined __AVX512F__
enum { LANE_STEP = 1 };
static inline uint64_t lane_bits(bit_vector mask) {
    switch (sizeof(bits)) {
    case 1: return _mm512_movepi8_mask((__m512i)mask);
    case 2: return _mm512_movepi16_mask((__m512i)mask);
    case 4: return _mm512_movepi32_mask((__m512i)mask);
    default: return _mm512_movepi64_mask((__m512i)mask);
    }
}
#elif defined __SSE2__
enum { LANE_STEP = sizeof(bits) == 2 ? 2 : 1 };
#ifdef __AVX2__
#define MOVE_MASK(name) __builtin_ia32_##name##256
#define MOVE_BYTE_MASK __builtin_ia32_pmovmskb256
#else
#define MOVE_MASK(name) __builtin_ia32_##name
#define MOVE_BYTE_MASK __builtin_ia32_pmovmskb128
#endif
static inline uint64_t lane_bits(bit_vector mask) {
    typedef char bytes __attribute__((vector_size(VECTOR_BYTES)));
    typedef float floats __attribute__((vector_size(VECTOR_BYTES)));
    typedef double doubles __attribute__((vector_size(VECTOR_BYTES)));
    if (sizeof(bits) == 8) return (uint32_t)MOVE_MASK(movmskpd)((doubles)mask);
    if (sizeof(bits) == 4) return (uint32_t)MOVE_MASK(movmskps)((floats)mask);
    return (uint32_t)MOVE_BYTE_MASK((bytes)mask) & (LANE_STEP == 2 ? 0x55555555U : ~0U);
}
#else
enum { LANE_STEP = 1 };
static inline uint64_t lane_bits(bit_vector mask) {
    typedef uint64_t halves __attribute__((vector_size(VECTOR_BYTES)));
    uint64_t set = 0;
    if (((halves)mask)[0] | ((halves)mask)[1])
        for (int i = 0; i < BIT_LANES; i++) set |= (uint64_t)(mask[i] & 1) << i;
    return set;
}
#endif
