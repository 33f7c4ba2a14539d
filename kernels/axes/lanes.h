/* For the templates of inexact dtypes: vectors to and from memory, converting the half types on the way.
 * A complex element counts as two numbers. Every load and store takes how many lanes are present; with a
 * constant full count, the code for tails drops out. */
#pragma once

#include <math.h>

#include "base/checked.h"
#include "kernels/simd.h"
#include "kernels/template.h"

#ifdef TD_IS_COMPLEX
typedef part number;
#else
typedef elem number;
#endif

#if defined TD_IS_FLOAT64 || defined TD_IS_COMPLEX128
#define PART_IS_DOUBLE
#endif

enum {
    PARTS = sizeof(elem) / sizeof(number), // NOLINT(bugprone-sizeof-expression): 1 unless complex
    LANES = TD_VECTOR_BYTES / sizeof(part),
    DOUBLES = TD_F64_LANES
};

#ifdef TD_IS_HALF
TD_INLINE vector widen_vector(td_u16v_half x) {
#if defined __AVX512F__ && defined TD_IS_FLOAT16
    return _mm512_cvtph_ps((__m256i)x);
#elif defined __AVX512F__
    return (vector)((td_u32v)_mm512_cvtepu16_epi32((__m256i)x) << 16);
#elif defined __AVX2__ && defined TD_IS_FLOAT16
    return _mm256_cvtph_ps((__m128i)x);
#elif defined __AVX2__
    return (vector)((td_u32v)_mm256_cvtepu16_epi32((__m128i)x) << 16);
#elif defined TD_IS_FLOAT16
    td_u32v raw = __builtin_convertvector(x, td_u32v), magnitude = (raw & 0x7fff) << 13;
    td_u32v special = (td_u32v)((td_i32v)magnitude >= 0x7c00 << 13) & 0x7f800000;
    return (vector)((td_u32v)((vector)magnitude * 0x1p112F) | special | (raw & 0x8000) << 16);
#else
    return (vector)(__builtin_convertvector(x, td_u32v) << 16);
#endif
}

TD_INLINE td_u16v_half narrow_vector(vector x) {
#if defined __AVX2__ && defined TD_IS_FLOAT16
    return (td_u16v_half)TD_X86(cvtps_ph)(x, _MM_FROUND_TO_NEAREST_INT);
#elif defined TD_IS_FLOAT16
    td_u16v_half result;
#pragma GCC unroll 1
    for (int i = 0; i < LANES; i++) result[i] = narrow(x[i]);
    return result;
#else
    td_u32v raw = (td_u32v)x, rounded = raw + 0x7fff + (raw >> 16 & 1);
    td_i32v is_nan = (td_i32v)(raw & INT32_MAX) > 0x7f800000;
    raw = (td_u32v)td_select(is_nan, (vector)(raw | 0x400000), (vector)rounded);
    return __builtin_convertvector(raw >> 16, td_u16v_half);
#endif
}

#ifdef __AVX512F__
TD_INLINE vector load_tail(const number *from, int64_t count, part fill) {
    const __mmask16 present = td_first_lanes(count);
    return _mm512_mask_mov_ps(td_splat(fill), present,
                              widen_vector((td_u16v_half)_mm256_maskz_loadu_epi16(present, from)));
}

TD_INLINE void store_tail(number *to, int64_t count, vector x) {
    _mm256_mask_storeu_epi16(to, td_first_lanes(count), (__m256i)narrow_vector(x));
}
#else
static __attribute__((noinline, unused)) vector load_tail(const number *from, int64_t count, part fill) {
    td_u16v_half x = {0};
    for (int i = 0; i < LANES; i++) x[i] = i < count ? from[i] : 0;
    td_i32v lane = {0};
    for (int i = 0; i < LANES; i++) lane[i] = i;
    return td_select(lane < (int32_t)count, widen_vector(x), td_splat(fill));
}

static __attribute__((noinline, unused)) void store_tail(number *to, int64_t count, vector x) {
    td_u16v_half halves = narrow_vector(x);
    for (int i = 0; i < LANES; i++)
        if (i < count) to[i] = halves[i];
}
#endif

TD_INLINE vector load(const number *from, int64_t count, part fill) {
    if (count < LANES) return load_tail(from, count, fill);
    td_u16v_half x;
    memcpy(&x, from, sizeof x);
    return widen_vector(x);
}

TD_INLINE void store(number *to, int64_t count, vector x) {
    if (count < LANES) {
        store_tail(to, count, x);
        return;
    }
    td_u16v_half halves = narrow_vector(x);
    memcpy(to, &halves, sizeof halves);
}
#else
TD_INLINE vector load(const number *from, int64_t count, part fill) {
    return count < LANES ? td_load_first(from, count, fill) : td_load(from);
}

TD_INLINE void store(number *to, int64_t count, vector x) {
    if (count < LANES)
        td_store_first(to, count, x);
    else
        td_store(to, x);
}
#endif

/* Stores past the cache, to whole aligned cache lines. Call td_stream_finish afterwards. */
#if defined __SSE2__ && !defined TD_IS_HALF
enum { CAN_STREAM = 1 };
TD_INLINE void stream(number *to, vector x) { td_stream(to, x); }
#else
enum { CAN_STREAM = 0 };
TD_INLINE void stream(number *to, vector x) { store(to, LANES, x); }
#endif

/* ---- The same for vectors of doubles, from totals and from numbers ---- */

TD_INLINE td_f64v load_doubles(const double *from, int64_t count, double fill) {
    return count < DOUBLES ? td_load_first(from, count, fill) : td_load(from);
}

TD_INLINE void store_doubles(double *to, int64_t count, td_f64v x) {
    if (count < DOUBLES)
        td_store_first(to, count, x);
    else
        td_store(to, x);
}

#ifdef PART_IS_DOUBLE
#define load_as_doubles load
#define store_from_doubles store
TD_INLINE td_f64v as_doubles(vector x, int half) { return half ? (td_f64v){0} : x; }
#else
#define as_doubles td_as_doubles

TD_INLINE td_f64v load_as_doubles(const number *from, int64_t count, part fill) {
    if (count < DOUBLES) return as_doubles(load(from, count, fill), 0);
#if defined TD_IS_HALF && defined __AVX512F__
    return as_doubles(
        widen_vector((td_u16v_half)_mm256_zextsi128_si256(_mm_loadu_si128((const __m128i *)from))), 0);
#elif defined __AVX512F__
    return _mm512_cvtps_pd(_mm256_loadu_ps(from));
#elif defined TD_IS_HALF && defined __AVX2__
    return as_doubles(widen_vector((td_u16v_half)_mm_loadl_epi64((const __m128i *)from)), 0);
#elif defined TD_IS_HALF
    return as_doubles(widen_vector((td_u16v_half){from[0], from[1]}), 0);
#elif defined __AVX2__
    return _mm256_cvtps_pd(_mm_loadu_ps(from));
#else
    return (td_f64v){from[0], from[1]};
#endif
}

TD_INLINE void store_from_doubles(number *to, int64_t count, td_f64v x) {
#if defined __AVX512F__
    vector rounded = _mm512_zextps256_ps512(_mm512_cvtpd_ps(x));
#elif defined __AVX2__
    vector rounded = _mm256_zextps128_ps256(_mm256_cvtpd_ps(x));
#else
    vector rounded = {(float)x[0], (float)x[1]};
#endif
#ifdef TD_IS_HALF
    td_u16v_half numbers = narrow_vector(rounded);
#else
    vector numbers = rounded;
#endif
    if (count < DOUBLES)
        store(to, count, rounded);
    else
        memcpy(to, &numbers, DOUBLES * sizeof(number));
}
#endif

/* ---- Across lanes ---- */

/* Zeroes the lanes from `count` on. */
TD_INLINE vector keep_first(vector x, int64_t count) {
    td_i32v word = {0};
    for (int i = 0; i < TD_F32_LANES; i++) word[i] = i;
    return (vector)((td_i32v)x & (word < (int32_t)count * (TD_F32_LANES / LANES)));
}

/* Each leaves its answer in every lane. The first expects no NaN. */
TD_INLINE vector extreme_lane(vector x, bool largest) {
#pragma GCC unroll 4
    for (size_t bytes = TD_VECTOR_BYTES / 2; bytes >= sizeof(part); bytes /= 2) {
        vector other = (vector)td_swap_groups((td_i32v)x, bytes);
        x = largest ? td_vmax(x, other) : td_vmin(x, other);
    }
    return x;
}

TD_INLINE vector lane_sum(vector x) {
#pragma GCC unroll 4
    for (size_t bytes = TD_VECTOR_BYTES / 2; bytes >= sizeof(part); bytes /= 2)
        x += (vector)td_swap_groups((td_i32v)x, bytes);
    return x;
}

/* How a loop reads a run four pieces at a time: the pieces are `gap` apart, move on by `step` while they
 * start before `end`, and cover the first `done` numbers. A long run is read as four quarters, since the
 * hardware fetches several streams from memory faster than one. */
typedef struct {
    int64_t gap, step, end, done;
} four_pieces;

TD_INLINE four_pieces in_four_pieces(int64_t count, int64_t piece) {
    int64_t quarter = (int64_t)((uint64_t)count / (uint64_t)(4 * piece)) * piece;
    if (count * (int64_t)sizeof(number) >= 1 << 16)
        return (four_pieces){quarter, piece, quarter, 4 * quarter};
    return (four_pieces){piece, 4 * piece, 4 * quarter, 4 * quarter};
}

/* Runs the statement for each vector of `count` numbers, with `at` its position and `present` its lanes. */
#define FOR_EACH_VECTOR(lanes, count, ...)                                                                   \
    do {                                                                                                     \
        int64_t at = 0;                                                                                      \
        for (const int64_t present = (lanes); at + present <= (count); at += present) __VA_ARGS__;           \
        const int64_t present = (count)-at;                                                                  \
        if (present >= (lanes)) __builtin_unreachable();                                                     \
        if (present > 0) __VA_ARGS__;                                                                        \
    } while (0)
