/* Dense copies of any length: inline when short, and past the cache when the target is huge. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "kernels/intrinsics.h"
#include "kernels/vectors.h"

/* Transposes, strided copies and layer_norm stream a target of this size. Plain passes and gathers wait until
 * all that they touch outgrows td_cpu.cache_bytes. */
enum { TD_STREAM_BYTES = 8 << 20 };

/* Two moves that may overlap cover every length from one `piece` to two. */
TD_INLINE void td_move_ends(char *to, const char *from, int64_t bytes, int64_t piece) {
    memcpy(to, from, (size_t)piece);
    memcpy(to + bytes - piece, from + bytes - piece, (size_t)piece);
}

/* gcc would make two moves of a memcpy. */
TD_INLINE void td_move_32(char *to, const char *from) {
#ifdef __AVX2__
    _mm256_storeu_si256((__m256i_u *)to, _mm256_loadu_si256((const __m256i_u *)from));
#else
    memcpy(to, from, 32);
#endif
}

/* glibc copies with `rep movsb`, which a Zen 4 runs up to 20 times slower if the target's place in its page
 * is just past the source's. */
static inline bool td_memcpy_stalls(const char *to, const char *from) {
    return ((uintptr_t)to - (uintptr_t)from - 1) % 4096 < 31;
}

TD_INLINE void td_move_bytes(char *to, const char *from, int64_t bytes) {
    if (bytes > 512 && !td_memcpy_stalls(to, from)) {
        memcpy(to, from, (size_t)bytes);
    } else if (bytes >= 32) {
        td_move_32(to, from);
        for (int64_t at = 32 - (int64_t)((uintptr_t)to % 32); at < bytes - 32; at += 32) { /* aligned */
            td_move_32(to + at, from + at);
            __asm__(""); /* or the loop becomes a call of memcpy */
        }
        td_move_32(to + bytes - 32, from + bytes - 32);
    } else if (bytes >= 16) {
        td_move_ends(to, from, bytes, 16);
    } else if (bytes >= 8) {
        td_move_ends(to, from, bytes, 8);
    } else if (bytes >= 4) {
        td_move_ends(to, from, bytes, 4);
    } else if (bytes >= 2) {
        td_move_ends(to, from, bytes, 2);
    } else if (bytes == 1) {
        memcpy(to, from, 1);
    }
}

/* Writes an aligned cache line without reading it first. Call td_stream_finish afterwards. */
TD_INLINE void td_stream_line(char *to, const char *from) {
#if defined __AVX512F__
    _mm512_stream_si512((__m512i *)to, _mm512_loadu_si512(from));
#elif defined __AVX2__
    for (int i = 0; i < 64; i += 32)
        _mm256_stream_si256((__m256i *)(to + i), _mm256_loadu_si256((const __m256i_u *)(from + i)));
#elif defined __SSE2__
    for (int i = 0; i < 64; i += 16)
        _mm_stream_si128((__m128i *)(to + i), _mm_loadu_si128((const __m128i_u *)(from + i)));
#else
    memcpy(to, from, 64);
#endif
}

/* The same for the whole lines of any target. */
TD_INLINE void td_stream_bytes(char *to, const char *from, int64_t bytes) {
#ifdef __SSE2__
    int64_t head = (int64_t)(-(uintptr_t)to & 63);
    if (bytes >= head + 64) {
        if (head) td_move_bytes(to, from, head);
        for (to += head, from += head, bytes -= head; bytes >= 64; to += 64, from += 64, bytes -= 64)
            td_stream_line(to, from);
        if (bytes == 0) return;
    }
#endif
    td_move_bytes(to, from, bytes);
}

/* The lines at the ends of a stream, which it covers only in part, do have to be read: this asks for them
 * early. */
TD_INLINE void td_stream_prepare(const char *to, int64_t bytes) {
    if ((uintptr_t)to % 64) __builtin_prefetch(to, 1);
    if ((uintptr_t)(to + bytes) % 64) __builtin_prefetch(to + bytes - 1, 1);
}

/* Makes streamed bytes visible to other threads. */
static inline void td_stream_finish(void) {
#ifdef __SSE2__
    _mm_sfence();
#endif
}
