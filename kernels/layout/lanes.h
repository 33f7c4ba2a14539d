/* Transposes in registers, for files that are built per ISA level. A vector is one or two lanes of 16 bytes,
 * and the shuffles stay inside a lane, where they are cheap. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "kernels/intrinsics.h"
#include "kernels/vectors.h"

#ifdef __AVX2__
enum { LANES = 2 };

TD_INLINE td_intv load_lanes(const char *low, const char *high) {
    return _mm256_loadu2_m128i((const __m128i_u *)high, (const __m128i_u *)low);
}

TD_INLINE td_intv zip_low(td_intv a, td_intv b, int width) {
    return width == 1   ? _mm256_unpacklo_epi8(a, b)
           : width == 2 ? _mm256_unpacklo_epi16(a, b)
           : width == 4 ? _mm256_unpacklo_epi32(a, b)
                        : _mm256_unpacklo_epi64(a, b);
}

TD_INLINE td_intv zip_high(td_intv a, td_intv b, int width) {
    return width == 1   ? _mm256_unpackhi_epi8(a, b)
           : width == 2 ? _mm256_unpackhi_epi16(a, b)
           : width == 4 ? _mm256_unpackhi_epi32(a, b)
                        : _mm256_unpackhi_epi64(a, b);
}
#else
enum { LANES = 1 };

TD_INLINE td_intv load_lanes(const char *low, const char *high) {
    (void)high;
    td_intv lanes;
    memcpy(&lanes, low, sizeof lanes);
    return lanes;
}

/* Where byte i of a zip comes from, for elements of w bytes and the half that starts at byte h. */
#define ZIP_BYTE(i, w, h) ((i) / (2 * (w)) * (w) + (i) % (w) + (i) / (w) % 2 * 16 + (h))
#define ZIP_FOUR(i, w, h)                                                                                    \
    ZIP_BYTE(i, w, h), ZIP_BYTE((i) + 1, w, h), ZIP_BYTE((i) + 2, w, h), ZIP_BYTE((i) + 3, w, h)
#define ZIP_ORDER(w, h) ZIP_FOUR(0, w, h), ZIP_FOUR(4, w, h), ZIP_FOUR(8, w, h), ZIP_FOUR(12, w, h)
#ifdef __clang__
#define ZIP(a, b, w, h) (td_intv) __builtin_shufflevector((td_u8v)(a), (td_u8v)(b), ZIP_ORDER(w, h))
#else
#define ZIP(a, b, w, h) (td_intv) __builtin_shuffle((td_u8v)(a), (td_u8v)(b), (td_u8v){ZIP_ORDER(w, h)})
#endif

TD_INLINE td_intv zip_low(td_intv a, td_intv b, int width) {
    return width == 1   ? ZIP(a, b, 1, 0)
           : width == 2 ? ZIP(a, b, 2, 0)
           : width == 4 ? ZIP(a, b, 4, 0)
                        : ZIP(a, b, 8, 0);
}

TD_INLINE td_intv zip_high(td_intv a, td_intv b, int width) {
    return width == 1   ? ZIP(a, b, 1, 8)
           : width == 2 ? ZIP(a, b, 2, 8)
           : width == 4 ? ZIP(a, b, 4, 8)
                        : ZIP(a, b, 8, 8);
}
#endif

enum { MOST_VECTORS = 30 };

/* In each lane, an even number of vectors holds a matrix whose rows are a power of two in number. A perfect
 * shuffle for each bit of the row's index transposes it, however many columns there are. */
TD_INLINE void transpose_lanes(td_intv *vectors, int count, int rows, int width) {
#pragma GCC unroll 5
    for (int round = 0; round < __builtin_ctz(rows); round++) {
        td_intv zipped[MOST_VECTORS];
#pragma GCC unroll 16
        for (int i = 0; i < count / 2; i++) {
            zipped[2 * i] = zip_low(vectors[i], vectors[i + count / 2], width);
            zipped[2 * i + 1] = zip_high(vectors[i], vectors[i + count / 2], width);
        }
#pragma GCC unroll 32
        for (int i = 0; i < count; i++) vectors[i] = zipped[i];
    }
}
