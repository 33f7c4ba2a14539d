/* Operations on float vectors. Each exists as NAME_f32 and NAME_f64, and NAME picks one by its first
 * argument's type. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "kernels/intrinsics.h"
#include "kernels/vectors.h"

#define TD_BY_VECTOR(name, x) _Generic((x), td_f32v : name##_f32, td_f64v : name##_f64)
#define TD_BY_SCALAR(name, x) _Generic((x), float : name##_f32, double : name##_f64)

/* Subtracting zero, unlike adding it, keeps the sign of -0. */
TD_INLINE td_f32v td_splat_f32(float x) { return x - (td_f32v){0}; }
TD_INLINE td_f64v td_splat_f64(double x) { return x - (td_f64v){0}; }
#define td_splat(x) TD_BY_SCALAR(td_splat, x)(x)

/* At any alignment. */
TD_INLINE td_f32v td_load_f32(const float *from) {
    td_f32v x;
    memcpy(&x, from, sizeof x);
    return x;
}
TD_INLINE td_f64v td_load_f64(const double *from) {
    td_f64v x;
    memcpy(&x, from, sizeof x);
    return x;
}
#define td_load(from) TD_BY_SCALAR(td_load, *(from))(from)

TD_INLINE void td_store_f32(float *to, td_f32v x) { memcpy(to, &x, sizeof x); }
TD_INLINE void td_store_f64(double *to, td_f64v x) { memcpy(to, &x, sizeof x); }
#define td_store(to, x) TD_BY_SCALAR(td_store, *(to))(to, x)

/* Past the cache, to an aligned address. Call td_stream_finish afterwards. */
#ifdef __SSE2__
TD_INLINE void td_stream_f32(float *to, td_f32v x) { TD_X86(stream_ps)(to, x); }
TD_INLINE void td_stream_f64(double *to, td_f64v x) { TD_X86(stream_pd)(to, x); }
#define td_stream(to, x) TD_BY_SCALAR(td_stream, *(to))(to, x)
#else
#define td_stream td_store
#endif

/* Whether any lane of a mask is set. */
TD_INLINE bool td_any_i32(td_i32v mask) {
#if defined __AVX512F__
    return _mm512_movepi32_mask((__m512i)mask) != 0;
#elif defined __SSE2__
    return TD_X86(movemask_ps)((td_f32v)mask) != 0;
#else
    return (((td_i64v)mask)[0] | ((td_i64v)mask)[1]) != 0;
#endif
}
#define td_any(mask) td_any_i32((td_i32v)(mask))

/* mask ? a : b */
TD_INLINE td_f32v td_select_f32(td_i32v mask, td_f32v a, td_f32v b) {
#if TD_VECTOR_BYTES == 32
    return _mm256_blendv_ps(b, a, (td_f32v)mask);
#else
    return (td_f32v)((mask & (td_i32v)a) | (~mask & (td_i32v)b));
#endif
}
TD_INLINE td_f64v td_select_f64(td_i64v mask, td_f64v a, td_f64v b) {
#if TD_VECTOR_BYTES == 32
    return _mm256_blendv_pd(b, a, (td_f64v)mask);
#else
    return (td_f64v)((mask & (td_i64v)a) | (~mask & (td_i64v)b));
#endif
}
#define td_select(mask, a, b) TD_BY_VECTOR(td_select, a)(mask, a, b)

/* a > b ? a : b and a < b ? a : b, so a NaN on either side gives b. */
#ifdef __SSE2__
TD_INLINE td_f32v td_vmax_f32(td_f32v a, td_f32v b) { return TD_X86(max_ps)(a, b); }
TD_INLINE td_f64v td_vmax_f64(td_f64v a, td_f64v b) { return TD_X86(max_pd)(a, b); }
TD_INLINE td_f32v td_vmin_f32(td_f32v a, td_f32v b) { return TD_X86(min_ps)(a, b); }
TD_INLINE td_f64v td_vmin_f64(td_f64v a, td_f64v b) { return TD_X86(min_pd)(a, b); }
#else
TD_INLINE td_f32v td_vmax_f32(td_f32v a, td_f32v b) { return td_select_f32(a > b, a, b); }
TD_INLINE td_f64v td_vmax_f64(td_f64v a, td_f64v b) { return td_select_f64(a > b, a, b); }
TD_INLINE td_f32v td_vmin_f32(td_f32v a, td_f32v b) { return td_select_f32(a < b, a, b); }
TD_INLINE td_f64v td_vmin_f64(td_f64v a, td_f64v b) { return td_select_f64(a < b, a, b); }
#endif
#define td_vmax(a, b) TD_BY_VECTOR(td_vmax, a)(a, b)
#define td_vmin(a, b) TD_BY_VECTOR(td_vmin, a)(a, b)

TD_INLINE td_f32v td_vabs_f32(td_f32v x) { return (td_f32v)((td_i32v)x & INT32_MAX); }
TD_INLINE td_f64v td_vabs_f64(td_f64v x) { return (td_f64v)((td_i64v)x & INT64_MAX); }
#define td_vabs(x) TD_BY_VECTOR(td_vabs, x)(x)

/* Each lane changes places with its neighbour, as the parts of a complex number would. */
#if defined __AVX2__
TD_INLINE td_f32v td_swap_pairs_f32(td_f32v x) { return TD_X86(permute_ps)(x, 0xb1); }
TD_INLINE td_f64v td_swap_pairs_f64(td_f64v x) { return (td_f64v)TD_X86(permute_ps)((td_f32v)x, 0x4e); }
#else
TD_INLINE td_f32v td_swap_pairs_f32(td_f32v x) { return (td_f32v){x[1], x[0], x[3], x[2]}; }
TD_INLINE td_f64v td_swap_pairs_f64(td_f64v x) { return (td_f64v){x[1], x[0]}; }
#endif
#define td_swap_pairs(x) TD_BY_VECTOR(td_swap_pairs, x)(x)

/* Swaps neighbouring groups of 4 bytes or more. */
TD_INLINE td_i32v td_swap_groups(td_i32v x, size_t bytes) {
#if defined __AVX512F__
    const __m512i y = (__m512i)x;
    if (bytes >= 16)
        return (td_i32v)(bytes == 32 ? _mm512_shuffle_i32x4(y, y, 0x4e) : _mm512_shuffle_i32x4(y, y, 0xb1));
    return (td_i32v)(bytes == 8 ? _mm512_shuffle_epi32(y, 0x4e) : _mm512_shuffle_epi32(y, 0xb1));
#elif defined __AVX2__
    if (bytes == 16) return (td_i32v)_mm256_permute2x128_si256((__m256i)x, (__m256i)x, 1);
    return (td_i32v)(bytes == 8 ? _mm256_shuffle_epi32((__m256i)x, 0x4e)
                                : _mm256_shuffle_epi32((__m256i)x, 0xb1));
#else
    return bytes == 8 ? (td_i32v){x[2], x[3], x[0], x[1]} : (td_i32v){x[1], x[0], x[3], x[2]};
#endif
}

/* The low or the high half of the lanes. */
TD_INLINE td_f64v td_as_doubles(td_f32v x, int half) {
#if defined __AVX512F__
    return _mm512_cvtps_pd(half ? _mm512_extractf32x8_ps(x, 1) : _mm512_castps512_ps256(x));
#elif defined __AVX2__
    return _mm256_cvtps_pd(half ? _mm256_extractf128_ps(x, 1) : _mm256_castps256_ps128(x));
#else
    return (td_f64v){x[2 * half], x[2 * half + 1]};
#endif
}

/* a * b + c: rounded once from the AVX2 level up, twice elsewhere. */
#ifdef __AVX2__
TD_INLINE td_f32v td_fma_f32(td_f32v a, td_f32v b, td_f32v c) { return TD_X86(fmadd_ps)(a, b, c); }
TD_INLINE td_f64v td_fma_f64(td_f64v a, td_f64v b, td_f64v c) { return TD_X86(fmadd_pd)(a, b, c); }
#else
TD_INLINE td_f32v td_fma_f32(td_f32v a, td_f32v b, td_f32v c) { return a * b + c; }
TD_INLINE td_f64v td_fma_f64(td_f64v a, td_f64v b, td_f64v c) { return a * b + c; }
#endif
#define td_fma(a, b, c) TD_BY_VECTOR(td_fma, a)(a, b, c)

/* The polynomial with these coefficients, highest power first. */
TD_INLINE td_f32v td_horner_f32(td_f32v x, const float *coefficients, int count) {
    td_f32v sum = td_splat_f32(coefficients[0]);
#pragma GCC unroll 32
    for (int i = 1; i < count; i++) sum = td_fma_f32(sum, x, td_splat_f32(coefficients[i]));
    return sum;
}
TD_INLINE td_f64v td_horner_f64(td_f64v x, const double *coefficients, int count) {
    td_f64v sum = td_splat_f64(coefficients[0]);
#pragma GCC unroll 32
    for (int i = 1; i < count; i++) sum = td_fma_f64(sum, x, td_splat_f64(coefficients[i]));
    return sum;
}
#define td_horner(x, array) TD_BY_VECTOR(td_horner, x)(x, array, (int)(sizeof(array) / sizeof((array)[0])))

/* Tails: only the first `count` lanes, from 0 to all, touch memory. The others load as `fill`. */
#ifdef __AVX512F__
TD_INLINE __mmask16 td_first_lanes(int64_t count) { return (__mmask16)_bzhi_u32(~0U, (unsigned)count); }
TD_INLINE td_f32v td_load_first_f32(const float *from, int64_t count, float fill) {
    return _mm512_mask_loadu_ps(td_splat_f32(fill), td_first_lanes(count), from);
}
TD_INLINE td_f64v td_load_first_f64(const double *from, int64_t count, double fill) {
    return _mm512_mask_loadu_pd(td_splat_f64(fill), (__mmask8)td_first_lanes(count), from);
}
TD_INLINE void td_store_first_f32(float *to, int64_t count, td_f32v x) {
    _mm512_mask_storeu_ps(to, td_first_lanes(count), x);
}
TD_INLINE void td_store_first_f64(double *to, int64_t count, td_f64v x) {
    _mm512_mask_storeu_pd(to, (__mmask8)td_first_lanes(count), x);
}
#else
#ifdef __AVX2__
TD_INLINE td_i32v td_first_lanes(int64_t count) { return (td_i32v){0, 1, 2, 3, 4, 5, 6, 7} < (int32_t)count; }
#endif
TD_INLINE td_f32v td_load_first_f32(const float *from, int64_t count, float fill) {
    td_f32v x = td_splat_f32(fill);
#ifdef __AVX2__
    x = td_select_f32(td_first_lanes(count), _mm256_maskload_ps(from, (__m256i)td_first_lanes(count)), x);
#else
    for (int i = 0; i < TD_F32_LANES; i++)
        if (i < count) x[i] = from[i];
#endif
    return x;
}
TD_INLINE td_f64v td_load_first_f64(const double *from, int64_t count, double fill) {
    td_f64v x = td_splat_f64(fill);
#ifdef __AVX2__
    td_i64v mask = (td_i64v)td_first_lanes(2 * count);
    x = td_select_f64(mask, _mm256_maskload_pd(from, (__m256i)mask), x);
#else
    for (int i = 0; i < TD_F64_LANES; i++)
        if (i < count) x[i] = from[i];
#endif
    return x;
}

/* AVX2's masked stores are slower than this on AMD processors. */
TD_INLINE void td_store_first_f32(float *to, int64_t count, td_f32v x) {
    for (int i = 0; i < TD_F32_LANES; i++)
        if (i < count) to[i] = x[i];
}
TD_INLINE void td_store_first_f64(double *to, int64_t count, td_f64v x) {
    for (int i = 0; i < TD_F64_LANES; i++)
        if (i < count) to[i] = x[i];
}
#endif
#define td_load_first(from, count, fill) TD_BY_SCALAR(td_load_first, *(from))(from, count, fill)
#define td_store_first(to, count, x) TD_BY_SCALAR(td_store_first, *(to))(to, count, x)
