/* Narrows AVX2 vectors to one of bytes. The compiler's own way takes three times as many instructions,
 * because it cannot know that the values fit. */
#pragma once

#include "kernels/simd.h"

#if TD_VECTOR_BYTES == 32
#define TD_PACKS_BYTES

/* `size` vectors whose lanes have that many bytes, and values that fit a byte. Lanes of 8 are masks. */
TD_INLINE __m256i td_pack_bytes(const __m256i *x, size_t size, bool is_signed) {
    if (size == 1) return x[0];
    __m256i low = x[0], high = x[1];
    if (size >= 4) low = _mm256_packs_epi32(x[0], x[1]), high = _mm256_packs_epi32(x[2], x[3]);
    if (size == 8) {
        low = _mm256_packs_epi32(low, high);
        high = _mm256_packs_epi32(_mm256_packs_epi32(x[4], x[5]), _mm256_packs_epi32(x[6], x[7]));
    }
    const __m256i bytes = is_signed ? _mm256_packs_epi16(low, high) : _mm256_packus_epi16(low, high);

    /* Each half now holds its own half of every vector. */
    if (size == 4) return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    const __m256i quarters = _mm256_permute4x64_epi64(bytes, 0xd8);
    const __m128i pairs = _mm_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15);
    return size == 2 ? quarters : _mm256_shuffle_epi8(quarters, _mm256_broadcastsi128_si256(pairs));
}
#endif
