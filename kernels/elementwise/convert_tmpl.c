/* Conversions from this dtype. */
#include "kernels/elementwise/loop.h"
#include "kernels/elementwise/packing.h"
#include "kernels/template.h"

#if defined TD_IS_FLOAT32 || defined TD_IS_FLOAT64
#include "kernels/elementwise/float_vector.h"
#else
#include "kernels/simd.h"
#endif

#if defined __AVX512F__
typedef __m256i_u float16_vector;
#elif defined __F16C__
typedef __m128i_u float16_vector;
#endif

#if defined TD_IS_HALF

UNARY(copy, elem, elem, a)
UNARY(to_bool, elem, uint8_t, (a & 0x7fff) != 0)

#if defined TD_IS_FLOAT16 && defined __F16C__
LOOP(to_float32) {
    const float16_vector *from = operands[0];
    for (int64_t i = 0; i < count; i += TD_F32_LANES)
        td_store((float *)result + i, TD_X86(cvtph_ps)(*from++));
    return true;
}
#else
UNARY(to_float32, elem, float, widen(a))
#endif

const td_conversion_table TD_NAME(conversions) = {
    {[TD_DTYPE] = copy_loop, [TD_BOOL] = to_bool_loop, [TD_FLOAT32] = to_float32_loop}};

#elif defined TD_IS_COMPLEX

LOOP(to_bool) {
    const part *from = operands[0];
    const int64_t padded = td_whole_grains(count);
    INDEPENDENT for (int64_t i = 0; i < padded; i++) {
        ((uint8_t *)result)[i] = (from[2 * i] != 0) | (from[2 * i + 1] != 0);
    }
    return true;
}

LOOP(to_part) {
    const part *from = operands[0];
    const int64_t padded = td_whole_grains(count);
    INDEPENDENT for (int64_t i = 0; i < padded; i++)((part *)result)[i] = from[2 * i];
    return true;
}

UNARY(parts_to_float32, part, float, a)
UNARY(parts_to_float64, part, double, a)
LOOP(to_complex64) { return parts_to_float32_loop(2 * count, operands, result, NULL); }
LOOP(to_complex128) { return parts_to_float64_loop(2 * count, operands, result, NULL); }

const td_conversion_table TD_NAME(conversions) = {{
    [TD_BOOL] = to_bool_loop,
    [sizeof(part) == sizeof(float) ? TD_FLOAT32 : TD_FLOAT64] = to_part_loop,
    [TD_COMPLEX64] = to_complex64_loop,
    [TD_COMPLEX128] = to_complex128_loop,
}};

#else

UNARY(to_bool, elem, uint8_t, a != 0)

typedef union {
    double value;
    uint64_t bits;
} double_bits;

/* Clears the bits of `low`, and sets the one above them if any was set: all that a later rounding needs to
 * know of them. */
static inline uint64_t round_to_odd(uint64_t bits, uint64_t low) {
    return (bits | ((bits & low) + low)) & ~low;
}

#if defined TD_IS_INT64 || defined TD_IS_UINT64
/* x86 has no vector conversion for these. Each half is put into the mantissa of a power of two, which is then
 * subtracted, so only the last addition rounds. */
static inline double nearest_double(elem a) {
    const uint64_t biased = (uint64_t)a ^ (uint64_t)TD_LOWEST;
    const double_bits high = {.bits = biased >> 32 | UINT64_C(0x453) << 52};
    const double_bits low = {.bits = (biased & UINT32_MAX) | UINT64_C(0x433) << 52};
    return high.value - (0x1p84 + 0x1p52 - (double)TD_LOWEST) + low.value;
}

/* A double that rounds to any narrower float as `a` itself does. */
static inline double faithful_double(elem a) {
    const uint64_t large = ((uint64_t)a + (TD_LOWEST ? UINT64_C(1) << 52 : 0)) >> 53;
    return nearest_double((elem)round_to_odd((uint64_t)a, -large >> 53));
}
static inline float nearest_float(elem a) { return (float)faithful_double(a); }
#else
static inline double nearest_double(elem a) { return a; }
static inline double faithful_double(elem a) { return a; }
static inline float nearest_float(elem a) { return (float)a; }
#endif

UNARY(to_float32, elem, float, nearest_float(a))
UNARY(to_float64, elem, double, nearest_double(a))

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type */
#define TO_COMPLEX(name, type, real_part)                                                                    \
    LOOP(name) {                                                                                             \
        const elem *from = operands[0];                                                                      \
        type *to = result;                                                                                   \
        const int64_t padded = td_whole_grains(count);                                                       \
        INDEPENDENT for (int64_t i = 0; i < padded; i++) to[2 * i] = real_part(from[i]), to[2 * i + 1] = 0;  \
        return true;                                                                                         \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
TO_COMPLEX(to_complex64, float, nearest_float)
TO_COMPLEX(to_complex128, double, nearest_double)

/* Keeps 13 bits, two more than a float16 has. A float32 holds those exactly, down to bfloat16's subnormals.
 */
static inline float odd_float32(elem a) {
    double_bits x = {faithful_double(a)};
    x.bits = round_to_odd(x.bits, (UINT64_C(1) << 40) - 1);
    return (float)x.value;
}
UNARY(to_odd_float32, elem, float, sizeof(elem) <= 2 ? (float)a : odd_float32(a))

#ifdef TD_IS_FLOAT

/* Clamps, with 0 for NaN. A range wider than an int32's is only watched, in `largest`. */
TD_INLINE vector clamped(const elem *from, elem lowest, elem highest, vector *largest) {
    vector x = td_load(from);
    x = td_vmax(lowest < 0 ? keep(~nan_lanes(x), x) : x, splat(lowest));
    if (highest <= UINT16_MAX) return td_vmin(x, splat(highest));
    *largest = td_vmax(td_vabs(x), *largest);
    return keep(td_vabs(x) < 0x1p31F, x);
}

/* Clamps a grain and converts it to int32, which every vector unit can. False if that is too narrow. */
TD_INLINE bool clamp_grain(const elem *from, elem lowest, elem highest, int32_t *to) {
    vector largest = splat(0);
#pragma GCC unroll 8
    for (int i = 0; i < TD_LOOP_GRAIN; i += TD_F32_LANES) {
        const vector x = clamped(from + i, lowest, highest, &largest);
#ifdef TD_IS_FLOAT32
        const td_i32v whole = __builtin_convertvector(x, td_i32v);
#else
        /* Stored whole, because a load that spans two recent stores stalls. */
        const td_i32v_half low = __builtin_convertvector(x, td_i32v_half);
        const td_i32v_half high =
            __builtin_convertvector(clamped(from + i + LANES, lowest, highest, &largest), td_i32v_half);
#if defined __AVX512F__
        const td_i32v whole =
            (td_i32v)_mm512_inserti64x4(_mm512_castsi256_si512((__m256i)low), (__m256i)high, 1);
#elif defined __AVX2__
        const td_i32v whole = (td_i32v)_mm256_set_m128i((__m128i)high, (__m128i)low);
#else
        const td_i32v whole = {low[0], low[1], high[0], high[1]};
#endif
#endif
        memcpy(to + i, &whole, sizeof whole);
    }
    return !td_any(largest >= 0x1p31F);
}

/* False, with nothing done, where the compiler does as well. */
TD_INLINE bool packs_grain(__attribute__((unused)) const int32_t *whole,
                           __attribute__((unused)) bool is_signed, __attribute__((unused)) void *to) {
#ifdef TD_PACKS_BYTES
    __m256i vectors[TD_LOOP_GRAIN / TD_F32_LANES];
#pragma GCC unroll 8
    for (int64_t i = 0; i < TD_LOOP_GRAIN / TD_F32_LANES; i++)
        memcpy(&vectors[i], whole + i * TD_F32_LANES, sizeof *vectors);
    _mm256_storeu_si256(to, td_pack_bytes(vectors, 4, is_signed));
    _mm256_storeu_si256((__m256i_u *)to + 1, td_pack_bytes(vectors + 4, 4, is_signed));
    return true;
#else
    return false;
#endif
}

/* A `highest` that the float cannot hold rounds up, to the first value that is out of range. */
#define SATURATING(type, lowest, highest)                                                                    \
    UNARY(any_##type, elem, type##_t,                                                                        \
          a >= (elem)(highest) ? (highest)                                                                   \
                               : (type##_t)(a > (elem)(lowest) ? a                                           \
                                            : a == a           ? (elem)(lowest)                              \
                                                               : 0))                                                   \
    LOOP(to_##type) {                                                                                        \
        for (int64_t start = 0; start < count; start += TD_LOOP_GRAIN) {                                     \
            const elem *from = (const elem *)operands[0] + start;                                            \
            type##_t *to = (type##_t *)result + start;                                                       \
            int32_t whole[TD_LOOP_GRAIN];                                                                    \
            if (!clamp_grain(from, (elem)(lowest), (elem)(highest), whole))                                  \
                any_##type##_loop(TD_LOOP_GRAIN, (const void *[]){from}, to, NULL);                          \
            else if (sizeof *to > 1 || !packs_grain(whole, (lowest) < 0, to))                                \
                for (int i = 0; i < TD_LOOP_GRAIN; i++) to[i] = (type##_t)whole[i];                          \
        }                                                                                                    \
        return true;                                                                                         \
    }

SATURATING(int8, INT8_MIN, INT8_MAX)
SATURATING(int16, INT16_MIN, INT16_MAX)
SATURATING(int32, INT32_MIN, INT32_MAX)
SATURATING(int64, INT64_MIN, INT64_MAX)
SATURATING(uint8, 0, UINT8_MAX)
SATURATING(uint16, 0, UINT16_MAX)
SATURATING(uint32, 0, UINT32_MAX)
SATURATING(uint64, 0, UINT64_MAX)

#else

UNARY(to_uint8, elem, uint8_t, a)
UNARY(to_uint16, elem, uint16_t, a)
UNARY(to_uint32, elem, uint32_t, a)
UNARY(to_uint64, elem, uint64_t, a)

#endif

#ifdef TD_IS_FLOAT32
UNARY(to_bfloat16, elem, uint16_t, td_bfloat16_narrow(a))
#ifdef __F16C__
LOOP(to_float16) {
    const float *from = operands[0];
    float16_vector *to = result;
    for (int64_t i = 0; i < count; i += TD_F32_LANES)
        *to++ = TD_X86(cvtps_ph)(td_load(from + i), _MM_FROUND_TO_NEAREST_INT);
    return true;
}
#else
UNARY(to_float16, elem, uint16_t, td_float16_narrow(a))
#endif
#endif

const td_conversion_table TD_NAME(conversions) = {
    {
        [TD_BOOL] = to_bool_loop,
        [TD_UINT8] = to_uint8_loop,
        [TD_UINT16] = to_uint16_loop,
        [TD_UINT32] = to_uint32_loop,
        [TD_UINT64] = to_uint64_loop,
        [TD_FLOAT32] = to_float32_loop,
        [TD_FLOAT64] = to_float64_loop,
        [TD_COMPLEX64] = to_complex64_loop,
        [TD_COMPLEX128] = to_complex128_loop,
#ifdef TD_IS_FLOAT
        [TD_INT8] = to_int8_loop,
        [TD_INT16] = to_int16_loop,
        [TD_INT32] = to_int32_loop,
        [TD_INT64] = to_int64_loop,
#endif
#if defined TD_IS_FLOAT32
        [TD_FLOAT16] = to_float16_loop,
        [TD_BFLOAT16] = to_bfloat16_loop,
#endif
    },
    to_odd_float32_loop,
};

#endif
