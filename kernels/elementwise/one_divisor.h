/* For integer_tmpl.c: one divisor for a whole block becomes a multiplication and a shift of the dividend's
 * magnitude, as in Granlund and Montgomery's "Division by invariant integers using multiplication". */
#pragma once

#include "kernels/elementwise/loop.h"
#include "kernels/low_halves.h"
#include "kernels/template.h"

#if defined TD_IS_INT64 || defined TD_IS_UINT64
typedef uint64_t magnitude;
typedef unsigned __int128 product;
#elif defined TD_IS_INT32 || defined TD_IS_UINT32
typedef uint32_t magnitude;
typedef uint64_t product;
#else
typedef uint16_t magnitude;
typedef uint32_t product;
#endif
enum { BITS = 8 * sizeof(magnitude) };

/* All ones for a negative value. */
static inline magnitude sign_mask(elem a) { return TD_LOWEST ? (magnitude)(a >> (8 * sizeof a - 1)) : 0; }
static inline magnitude negate_if(magnitude a, magnitude mask) { return (magnitude)((a ^ mask) - mask); }
static inline magnitude high_half(magnitude a, magnitude b) { return (magnitude)((product)a * b >> BITS); }

#ifdef __AVX2__
/* In Robison's form of the method, the quotient is (a * factor + addend) >> (BITS + shift). */
typedef struct {
    magnitude factor, addend;
    int shift;
} reciprocal;

static inline reciprocal reciprocal_of(elem b) {
    const magnitude divisor = negate_if((magnitude)b, sign_mask(b));
    const int shift = 63 - __builtin_clzll((uint64_t)divisor - 1);
    const product scale = (product)1 << (BITS + shift);
    const magnitude below = (magnitude)((scale - 1) / divisor);
    const bool rounds_up = ((product)below + 1) * divisor - scale <= (product)1 << shift;
    return rounds_up ? (reciprocal){below + 1, 0, shift} : (reciprocal){below, below, shift};
}
#endif

/* divide_all is for a divisor whose magnitude is 2 or more. */
#if defined TD_IS_INT8 || defined TD_IS_UINT8

TD_INLINE td_u16v high_halves(td_u16v x, td_u16v factor) {
#ifdef __SSE2__
    return (td_u16v)TD_X86(mulhi_epu16)((td_intv)x, (td_intv)factor);
#else
    for (int i = 0; i < TD_VECTOR_BYTES / 2; i++) x[i] = high_half(x[i], factor[i]);
    return x;
#endif
}

/* No vector multiplies bytes, so they are taken in pairs. A factor of 16 bits leaves nothing to shift. */
TD_INLINE void divide_all(const elem *as, elem b, int64_t count, bool remainder, elem *results) {
    const td_u16v factor = (td_u16v){0} + (uint16_t)(UINT16_MAX / negate_if((magnitude)b, sign_mask(b)) + 1);
    for (int64_t i = 0; i < count; i += TD_VECTOR_BYTES) {
        td_u8v a;
        memcpy(&a, as + i, sizeof a);
        const td_u8v negative = TD_LOWEST ? (td_u8v)((td_i8v)a < 0) : (td_u8v){0};
        const td_u16v size = (td_u16v)((a ^ negative) - negative);
        const td_u8v times = (td_u8v)(high_halves(size & 0xff, factor) | high_halves(size >> 8, factor) << 8);
        const td_u8v flip = negative ^ (uint8_t)sign_mask(b), whole = (times ^ flip) - flip;
        const td_u8v result = remainder ? a - whole * (uint8_t)b : whole;
        memcpy(results + i, &result, sizeof result);
    }
}
#elif defined __AVX2__ && !defined TD_IS_INT16 && !defined TD_IS_UINT16
typedef TD_VECTOR_OF(magnitude) magnitudes;

/* The even and the odd lanes apart; or for 64 bits, the four products of the halves. */
TD_INLINE magnitudes high_halves(td_u64v x, reciprocal by) {
    const td_u64v factor = (td_u64v){0} + by.factor, addend = (td_u64v){0} + by.addend;
    const td_u64v low = td_times_low_halves(x, factor) + (addend & UINT32_MAX),
                  high = td_times_low_halves(x >> 32, factor);
    if (sizeof(elem) == 4) return (magnitudes)(low >> 32 | ((high + addend) & ~(uint64_t)UINT32_MAX));
    const td_u64v middle = high + (addend >> 32) + (low >> 32),
                  other = td_times_low_halves(x, factor >> 32) + (middle & UINT32_MAX);
    return (magnitudes)(td_times_low_halves(x >> 32, factor >> 32) + (middle >> 32) + (other >> 32));
}

TD_INLINE void divide_all(const elem *as, elem b, int64_t count, bool remainder, elem *results) {
    const reciprocal by = reciprocal_of(b);
    for (int64_t i = 0; i < count; i += TD_VECTOR_BYTES / sizeof(elem)) {
        magnitudes a;
        memcpy(&a, as + i, sizeof a);
        const magnitudes negative = TD_LOWEST ? (magnitudes)((vector)a < (vector){0}) : (magnitudes){0},
                         flip = negative ^ sign_mask(b);
        const magnitudes times = high_halves((td_u64v)((a ^ negative) - negative), by) >> by.shift,
                         whole = (times ^ flip) - flip;
        const magnitudes result = remainder ? a - whole * (magnitude)b : whole;
        memcpy(results + i, &result, sizeof result);
    }
}
#else
TD_INLINE void divide_all(const elem *as, elem b, int64_t count, bool remainder, elem *results) {
    const magnitude divisor = negate_if((magnitude)b, sign_mask(b));
    const int shift = 63 - __builtin_clzll((uint64_t)divisor - 1);
    /* A dividend that fills all the bits needs a factor with one more, which is added separately. */
    const bool full = TD_HIGHEST == (magnitude)-1;
    const magnitude factor = (magnitude)(full ? ((((product)2 << shift) - divisor) << BITS) / divisor + 1
                                              : (((product)1 << (BITS + shift)) - 1) / divisor + 1);
    const int64_t padded = td_whole_grains(count);
    INDEPENDENT for (int64_t i = 0; i < padded; i++) {
        const elem a = as[i];
        const magnitude dividend = negate_if((magnitude)a, sign_mask(a)), high = high_half(dividend, factor);
        const magnitude sum =
            full ? (magnitude)(high + (magnitude)((magnitude)(dividend - high) >> 1)) : high;
        const magnitude size = (magnitude)(sum >> (shift & (BITS - 1)));
        const elem whole = (elem)negate_if(size, sign_mask(a) ^ sign_mask(b));
        results[i] = narrow(remainder ? widen(a) - widen(whole) * widen(b) : widen(whole));
    }
}
#endif
