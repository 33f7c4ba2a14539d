#include "kernels/elementwise/loop.h"
#include "kernels/quantized/quantize.h"
#include "kernels/simd.h"
#include "kernels/template.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */

/* Any quotient beyond the limit saturates. Adding the rounder leaves the nearest whole number, the even one
 * of two, in the low bits. */
#define QUANTIZE(name, real, bits, rounder)                                                                  \
    LOOP(name) {                                                                                             \
        const real *xs = operands[0], *scales = operands[1], limit = 2 * UINT16_MAX;                         \
        const elem *zeros = operands[2];                                                                     \
        for (int64_t at = 0; at < count; at += TD_LOOP_GRAIN) {                                              \
            union {                                                                                          \
                real rounded[TD_LOOP_GRAIN];                                                                 \
                bits low[TD_LOOP_GRAIN];                                                                     \
            } grain;                                                                                         \
            for (size_t i = 0; i < TD_LOOP_GRAIN; i += TD_VECTOR_BYTES / sizeof(real)) {                     \
                const __auto_type steps =                                                                    \
                    td_vmax(td_load(xs + at + i) / td_load(scales + at + i), td_splat(-limit));              \
                td_store(grain.rounded + i, td_vmin(steps, td_splat(limit)) + (rounder));                    \
            }                                                                                                \
            INDEPENDENT for (int i = 0; i < TD_LOOP_GRAIN; i++)((elem *)result)[at + i] =                    \
                level_of((uint32_t)grain.low[i], zeros[at + i]);                                             \
        }                                                                                                    \
        return true;                                                                                         \
    }

#define DEQUANTIZE(name, real)                                                                               \
    LOOP(name) {                                                                                             \
        const elem *levels = operands[0], *zeros = operands[2];                                              \
        const real *scales = operands[1];                                                                    \
        FOR_EACH_PADDED(i, count)((real *)result)[i] = (real)((distance)levels[i] - zeros[i]) * scales[i];   \
        return true;                                                                                         \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

#ifdef TD_IS_INT32
typedef int64_t distance;
#define QUANTIZERS                                                                                           \
    { 0 }
#else
typedef int32_t distance;

TD_INLINE elem level_of(uint32_t rounded, elem zero) {
    enum { ROUNDER_BITS = 10 }; /* a float's sign, its exponent and the first bit of its fraction */
    int32_t level = ((int32_t)(rounded << ROUNDER_BITS) >> ROUNDER_BITS) + zero;
    level = level > TD_LOWEST ? level : TD_LOWEST;
    return (elem)(level < TD_HIGHEST ? level : TD_HIGHEST);
}

QUANTIZE(from_float, float, uint32_t, 0x1.8p23F)
QUANTIZE(from_double, double, uint64_t, 0x1.8p52)
#define QUANTIZERS                                                                                           \
    { from_float_loop, from_double_loop }
#endif
DEQUANTIZE(to_float, float)
DEQUANTIZE(to_double, double)

const td_quantizers TD_NAME(quantizers) = {QUANTIZERS, {to_float_loop, to_double_loop}};
