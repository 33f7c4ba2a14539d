/* float16 and bfloat16, one value at a time. Narrowing rounds to nearest, ties to even. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint32_t td_float_bits(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static inline float td_bits_float(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static inline float td_bfloat16_widen(uint16_t half) { return td_bits_float((uint32_t)half << 16); }

static inline uint16_t td_bfloat16_narrow(float x) {
    uint32_t bits = td_float_bits(x);
    uint32_t rounded = bits + 0x7fff + (bits >> 16 & 1);
    return (uint16_t)((x != x ? bits | 0x400000 : rounded) >> 16);
}

static inline float td_float16_widen(uint16_t half) {
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, magnitude = half & 0x7fff;
    uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 224U << 23 : 112U << 23);
    uint32_t subnormal = td_float_bits((float)(int32_t)magnitude * 0x1p-24F);
    return td_bits_float(sign | (magnitude < 0x400 ? subnormal : normal));
}

static inline uint16_t td_float16_narrow(float x) {
    uint32_t bits = td_float_bits(x), magnitude = bits & 0x7fffffff, half;
    if (magnitude > 0x7f800000)
        half = 0x7e00 | (magnitude >> 13 & 0x3ff);
    else if (magnitude >= 0x47800000)
        half = 0x7c00;
    else if (magnitude < 0x38800000) /* adding 0.5 leaves the subnormal, rounded, in the low bits */
        half = td_float_bits(td_bits_float(magnitude) + 0.5F) - td_float_bits(0.5F);
    else
        half = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    return (uint16_t)((bits >> 16 & 0x8000) | half);
}

/* Rounds to the neighbour with an odd last bit, so that narrowing the result to a half type is the same as
 * rounding `x` once. A long double holds every double and every 64-bit integer exactly. */
static inline float td_round_to_odd(long double x) {
    float nearest = (float)x;
    uint32_t bits = td_float_bits(nearest);
    if (x != x || (long double)nearest == x || (bits & 1)) return nearest;
    return td_bits_float(__builtin_fabsl(nearest) > __builtin_fabsl(x) ? bits - 1 : bits + 1);
}
