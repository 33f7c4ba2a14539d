/* The functions that come from the C library, a vector at a time: library_log(x), library_pow(x, y) and so
 * on. glibc has vector forms of all of them on x86-64 from 2.35. Elsewhere each lane is a call. */
#pragma once

#include <math.h>

#include "kernels/elementwise/float_vector.h"

#define LIBRARY_NAME(name) BY_WIDTH(name##f, name)

#if defined __x86_64__ && defined __GLIBC__ && __GLIBC_MINOR__ >= 35

/* <math.h> declares them only under -ffast-math. The names are those of the x86-64 vector function ABI. */
#if defined __AVX512F__
#define VECTOR_SYMBOL(operands, name) BY_WIDTH("_ZGVeN16" operands "_" name "f", "_ZGVeN8" operands "_" name)
#elif defined __AVX2__
#define VECTOR_SYMBOL(operands, name) BY_WIDTH("_ZGVdN8" operands "_" name "f", "_ZGVdN4" operands "_" name)
#else
#define VECTOR_SYMBOL(operands, name) BY_WIDTH("_ZGVbN4" operands "_" name "f", "_ZGVbN2" operands "_" name)
#endif
#define LIBRARY_UNARY(name) vector library_##name(vector) __asm__(VECTOR_SYMBOL("v", #name));
#define LIBRARY_BINARY(name) vector library_##name(vector, vector) __asm__(VECTOR_SYMBOL("vv", #name));

#else

#define LIBRARY_UNARY(name)                                                                                  \
    static inline vector library_##name(vector x) {                                                          \
        for (int i = 0; i < LANES; i++) x[i] = LIBRARY_NAME(name)(x[i]);                                     \
        return x;                                                                                            \
    }
#define LIBRARY_BINARY(name)                                                                                 \
    static inline vector library_##name(vector x, vector y) {                                                \
        for (int i = 0; i < LANES; i++) x[i] = LIBRARY_NAME(name)(x[i], y[i]);                               \
        return x;                                                                                            \
    }

#endif

LIBRARY_UNARY(expm1)
LIBRARY_UNARY(log)
LIBRARY_UNARY(log1p)
LIBRARY_UNARY(log2)
LIBRARY_UNARY(log10)
LIBRARY_UNARY(sin)
LIBRARY_UNARY(cos)
LIBRARY_UNARY(tan)
LIBRARY_UNARY(asin)
LIBRARY_UNARY(acos)
LIBRARY_UNARY(atan)
LIBRARY_UNARY(sinh)
LIBRARY_UNARY(cosh)
LIBRARY_UNARY(asinh)
LIBRARY_UNARY(acosh)
LIBRARY_UNARY(atanh)
LIBRARY_UNARY(erf)
LIBRARY_UNARY(erfc)
LIBRARY_BINARY(pow)
LIBRARY_BINARY(atan2)

/* The library leaves its vector code for every lane at or below the pole, so those are answered here. */
TD_INLINE vector logarithm(vector (*function)(vector), part pole, vector x) {
    vector_mask outside = x <= pole;
    if (!td_any(outside)) return function(x);
    vector y = function(td_select(outside, splat(1), x));
    return nan_where(x < pole, td_select(outside, splat(-INFINITE), y));
}
