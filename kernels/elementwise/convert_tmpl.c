/* Conversions from this dtype. */
#include "kernels/elementwise/loop.h"
#include "kernels/template.h"

#if defined __F16C__ && (defined TD_IS_FLOAT16 || defined TD_IS_FLOAT32)
#include <immintrin.h>
#endif

#if defined TD_IS_HALF

UNARY(copy, elem, elem, a)
UNARY(to_bool, elem, uint8_t, (a & 0x7fff) != 0)

#if defined TD_IS_FLOAT16 && defined __F16C__
LOOP(to_float32) {
    const __m128i_u *from = operands[0];
    for (int64_t i = 0; i < count; i += 8)
        _mm256_storeu_ps((float *)result + i, _mm256_cvtph_ps(_mm_loadu_si128(from++)));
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
LOOP(to_complex64) { return parts_to_float32_loop(2 * count, operands, result, 0); }
LOOP(to_complex128) { return parts_to_float64_loop(2 * count, operands, result, 0); }

const td_conversion_table TD_NAME(conversions) = {{
    [TD_BOOL] = to_bool_loop,
    [sizeof(part) == sizeof(float) ? TD_FLOAT32 : TD_FLOAT64] = to_part_loop,
    [TD_COMPLEX64] = to_complex64_loop,
    [TD_COMPLEX128] = to_complex128_loop,
}};

#else

UNARY(to_bool, elem, uint8_t, a != 0)
UNARY(to_float32, elem, float, a)
UNARY(to_float64, elem, double, a)

/* Clears the bits of `low`, and sets the one above them if any was set: all that a later rounding needs to
 * know of them. */
static inline uint64_t round_to_odd(uint64_t bits, uint64_t low) {
    return (bits | ((bits & low) + low)) & ~low;
}

/* Keeps 13 bits, two more than a float16 has. A float32 holds those exactly, down to bfloat16's subnormals.
 */
static inline float odd_float32(elem a) {
#if defined TD_IS_INT64 || defined TD_IS_UINT64
    bool fits = (uint64_t)a + (TD_LOWEST ? UINT64_C(1) << 52 : 0) < UINT64_C(1) << 53;
    if (!fits) a = (elem)round_to_odd((uint64_t)a, 0x7ff);
#endif
    union {
        double value;
        uint64_t bits;
    } x = {(double)a};
    x.bits = round_to_odd(x.bits, (UINT64_C(1) << 40) - 1);
    return (float)x.value;
}
UNARY(to_odd_float32, elem, float, sizeof(elem) <= 2 ? (float)a : odd_float32(a))

#ifdef TD_IS_FLOAT

/* Ends that the float holds exactly can be clamped to. The others round up, to the first value out of range.
 */
static inline int32_t clamped(elem a, elem lowest, elem highest) {
    a = a == a ? a : 0;
    a = a > lowest ? a : lowest;
    return (int32_t)(a < highest ? a : highest);
}
#define SATURATED(type, lowest, highest)                                                                     \
    (a >= (elem)(highest) ? (highest) : (type)(a > (elem)(lowest) ? a : a == a ? (elem)(lowest) : 0))

UNARY(to_int8, elem, int8_t, clamped(a, INT8_MIN, INT8_MAX))
UNARY(to_int16, elem, int16_t, clamped(a, INT16_MIN, INT16_MAX))
UNARY(to_int32, elem, int32_t, SATURATED(int32_t, INT32_MIN, INT32_MAX))
UNARY(to_int64, elem, int64_t, SATURATED(int64_t, INT64_MIN, INT64_MAX))
UNARY(to_uint8, elem, uint8_t, clamped(a, 0, UINT8_MAX))
UNARY(to_uint16, elem, uint16_t, clamped(a, 0, UINT16_MAX))
UNARY(to_uint32, elem, uint32_t, SATURATED(uint32_t, 0, UINT32_MAX))
UNARY(to_uint64, elem, uint64_t, SATURATED(uint64_t, 0, UINT64_MAX))

LOOP(to_complex) {
    const elem *from = operands[0];
    elem *to = result;
    const int64_t padded = td_whole_grains(count);
    INDEPENDENT for (int64_t i = 0; i < padded; i++) {
        to[2 * i] = from[i];
        to[2 * i + 1] = 0;
    }
    return true;
}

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
    __m128i_u *to = result;
    for (int64_t i = 0; i < count; i += 8)
        _mm_storeu_si128(to++, _mm256_cvtps_ph(_mm256_loadu_ps(from + i), _MM_FROUND_TO_NEAREST_INT));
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
#ifdef TD_IS_FLOAT
        [TD_INT8] = to_int8_loop,
        [TD_INT16] = to_int16_loop,
        [TD_INT32] = to_int32_loop,
        [TD_INT64] = to_int64_loop,
#endif
#if defined TD_IS_FLOAT32
        [TD_FLOAT16] = to_float16_loop,
        [TD_BFLOAT16] = to_bfloat16_loop,
        [TD_COMPLEX64] = to_complex_loop,
#elif defined TD_IS_FLOAT64
        [TD_COMPLEX128] = to_complex_loop,
#endif
    },
    to_odd_float32_loop,
};

#endif
