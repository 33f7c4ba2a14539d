/* What a template knows about the dtype that it is being compiled for.
 *
 *   elem             an element in memory
 *   wide             what it is computed in: float for the half types, and for integers an unsigned type of
 *                    32 bits or more, so that products wrap
 *   widen, narrow    between the two
 *   part             floats and complex: the real type that is computed in
 *   vector           of parts, or for integers and bool of elements
 *   vector_mask, vector_bits    floats and complex: signed and unsigned integers in the same lanes
 *   elem_vector      all but complex: a vector of elements in memory, at any alignment
 *   TD_DTYPE         its td_dtype
 *   TD_NAME(x)       td_x_float32_avx2
 *   TD_IS_...        the dtype itself (TD_IS_FLOAT32), and the families SIGNED, UNSIGNED, INT, HALF, FLOAT
 *                    and COMPLEX; test them with #ifdef
 *   TD_LOWEST, TD_HIGHEST    integers and bool: the ends of the range
 *
 * A bool in memory is always 0 or 1. */
#pragma once

#include "base/half.h"
#include "kernels/isa.h"
#include "kernels/vectors.h"

#if defined TD_IS_BOOL
#define TD_DTYPE TD_BOOL
#define TD_SUFFIX boolean
#define TD_LOWEST 0
#define TD_HIGHEST 1
typedef uint8_t elem;
typedef uint32_t wide;
#elif defined TD_IS_INT8
#define TD_IS_SIGNED
#define TD_DTYPE TD_INT8
#define TD_SUFFIX int8
#define TD_LOWEST INT8_MIN
#define TD_HIGHEST INT8_MAX
typedef int8_t elem;
typedef uint32_t wide;
#elif defined TD_IS_INT16
#define TD_IS_SIGNED
#define TD_DTYPE TD_INT16
#define TD_SUFFIX int16
#define TD_LOWEST INT16_MIN
#define TD_HIGHEST INT16_MAX
typedef int16_t elem;
typedef uint32_t wide;
#elif defined TD_IS_INT32
#define TD_IS_SIGNED
#define TD_DTYPE TD_INT32
#define TD_SUFFIX int32
#define TD_LOWEST INT32_MIN
#define TD_HIGHEST INT32_MAX
typedef int32_t elem;
typedef uint32_t wide;
#elif defined TD_IS_INT64
#define TD_IS_SIGNED
#define TD_DTYPE TD_INT64
#define TD_SUFFIX int64
#define TD_LOWEST INT64_MIN
#define TD_HIGHEST INT64_MAX
typedef int64_t elem;
typedef uint64_t wide;
#elif defined TD_IS_UINT8
#define TD_IS_UNSIGNED
#define TD_DTYPE TD_UINT8
#define TD_SUFFIX uint8
#define TD_LOWEST 0
#define TD_HIGHEST UINT8_MAX
typedef uint8_t elem;
typedef uint32_t wide;
#elif defined TD_IS_UINT16
#define TD_IS_UNSIGNED
#define TD_DTYPE TD_UINT16
#define TD_SUFFIX uint16
#define TD_LOWEST 0
#define TD_HIGHEST UINT16_MAX
typedef uint16_t elem;
typedef uint32_t wide;
#elif defined TD_IS_UINT32
#define TD_IS_UNSIGNED
#define TD_DTYPE TD_UINT32
#define TD_SUFFIX uint32
#define TD_LOWEST 0
#define TD_HIGHEST UINT32_MAX
typedef uint32_t elem;
typedef uint32_t wide;
#elif defined TD_IS_UINT64
#define TD_IS_UNSIGNED
#define TD_DTYPE TD_UINT64
#define TD_SUFFIX uint64
#define TD_LOWEST 0
#define TD_HIGHEST UINT64_MAX
typedef uint64_t elem;
typedef uint64_t wide;
#elif defined TD_IS_FLOAT16
#define TD_IS_HALF
#define TD_DTYPE TD_FLOAT16
#define TD_SUFFIX float16
typedef uint16_t elem;
typedef float wide, part;
#elif defined TD_IS_BFLOAT16
#define TD_IS_HALF
#define TD_DTYPE TD_BFLOAT16
#define TD_SUFFIX bfloat16
typedef uint16_t elem;
typedef float wide, part;
#elif defined TD_IS_FLOAT32
#define TD_DTYPE TD_FLOAT32
#define TD_SUFFIX float32
typedef float elem, wide, part;
#elif defined TD_IS_FLOAT64
#define TD_DTYPE TD_FLOAT64
#define TD_SUFFIX float64
typedef double elem, wide, part;
#elif defined TD_IS_COMPLEX64
#define TD_IS_COMPLEX
#define TD_DTYPE TD_COMPLEX64
#define TD_SUFFIX complex64
typedef float _Complex elem, wide;
typedef float part;
#elif defined TD_IS_COMPLEX128
#define TD_IS_COMPLEX
#define TD_DTYPE TD_COMPLEX128
#define TD_SUFFIX complex128
typedef double _Complex elem, wide;
typedef double part;
#else
#error "list this file under templates in its meson.build"
#endif

#if defined TD_IS_SIGNED || defined TD_IS_UNSIGNED
#define TD_IS_INT
#elif defined TD_IS_HALF || defined TD_IS_FLOAT32 || defined TD_IS_FLOAT64
#define TD_IS_FLOAT
#endif

#if defined TD_IS_INT || defined TD_IS_BOOL
typedef TD_VECTOR_OF(elem) vector;
#elif defined TD_IS_FLOAT64 || defined TD_IS_COMPLEX128
typedef td_f64v vector;
typedef td_i64v vector_mask;
typedef td_u64v vector_bits;
#else
typedef td_f32v vector;
typedef td_i32v vector_mask;
typedef td_u32v vector_bits;
#endif
#ifndef TD_IS_COMPLEX
typedef TD_VECTOR_OF(elem) __attribute__((aligned(1), may_alias)) elem_vector;
#endif

#define TD_NAME(name) TD_PASTE(TD_PASTE(td_##name, TD_SUFFIX), TD_ISA)

#if defined TD_IS_FLOAT16
static inline wide widen(elem x) { return td_float16_widen(x); }
static inline elem narrow(wide x) { return td_float16_narrow(x); }
#elif defined TD_IS_BFLOAT16
static inline wide widen(elem x) { return td_bfloat16_widen(x); }
static inline elem narrow(wide x) { return td_bfloat16_narrow(x); }
#else
static inline wide widen(elem x) { return (wide)x; }
static inline elem narrow(wide x) { return (elem)x; }
#endif
