/* For templates: a real element's bits as a signed integer, and vectors of those. */
#pragma once

#include "kernels/intrinsics.h"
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

enum { BIT_LANES = TD_VECTOR_BYTES / sizeof(bits) };
typedef TD_VECTOR_OF(bits) bit_vector;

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
static inline uint64_t lane_bits(bit_vector mask) {
    if (sizeof(bits) == 8) return (uint32_t)TD_X86(movemask_pd)((td_f64v)mask);
    if (sizeof(bits) == 4) return (uint32_t)TD_X86(movemask_ps)((td_f32v)mask);
    return (uint32_t)TD_X86(movemask_epi8)((td_intv)mask) & (LANE_STEP == 2 ? 0x55555555U : ~0U);
}
#else
enum { LANE_STEP = 1 };
static inline uint64_t lane_bits(bit_vector mask) {
    uint64_t set = 0;
    if (((td_u64v)mask)[0] | ((td_u64v)mask)[1])
        for (int i = 0; i < BIT_LANES; i++) set |= (uint64_t)(mask[i] & 1) << i;
    return set;
}
#endif
