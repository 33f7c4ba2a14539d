#include "kernels/elementwise/loop.h"
#include "kernels/quantized/quantize.h"
#include "kernels/template.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */

/* Any quotient beyond the limit saturates, and adding the rounder leaves a whole number, the even one of two.
 */
#define QUANTIZE(name, real, rounder)                                                                        \
    LOOP(name) {                                                                                             \
        const real *xs = operands[0], *scales = operands[1], limit = 2 * UINT16_MAX;                         \
        const elem *zeros = operands[2];                                                                     \
        FOR_EACH_PADDED(i, count) {                                                                          \
            real steps = xs[i] / scales[i];                                                                  \
            steps = steps > -limit ? steps : -limit;                                                         \
            steps = steps < limit ? steps : limit;                                                           \
            int32_t level = (int32_t)(steps + (rounder) - (rounder)) + zeros[i];                             \
            level = level > TD_LOWEST ? level : TD_LOWEST;                                                   \
            ((elem *)result)[i] = (elem)(level < TD_HIGHEST ? level : TD_HIGHEST);                           \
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
QUANTIZE(from_float, float, 0x1.8p23F)
QUANTIZE(from_double, double, 0x1.8p52)
#define QUANTIZERS                                                                                           \
    { from_float_loop, from_double_loop }
#endif
DEQUANTIZE(to_float, float)
DEQUANTIZE(to_double, double)

const td_quantizers TD_NAME(quantizers) = {QUANTIZERS, {to_float_loop, to_double_loop}};
