/* The vector types: GNU vectors, as wide as the ISA level that the including file is built for.
 *
 * + - * / and comparisons work lane by lane, also with a scalar on one side. A comparison gives a mask: a
 * vector of signed integers that are 0 or -1. A cast between vectors keeps the bits. */
#pragma once

#include <stdint.h>

#if defined __AVX512F__
#define TD_VECTOR_BYTES 64
#elif defined __AVX2__
#define TD_VECTOR_BYTES 32
#else
#define TD_VECTOR_BYTES 16
#endif

enum { TD_F32_LANES = TD_VECTOR_BYTES / 4, TD_F64_LANES = TD_VECTOR_BYTES / 8 };

/* For lanes whose type depends on a template's dtype. */
#define TD_VECTOR_OF(type) type __attribute__((vector_size(TD_VECTOR_BYTES)))

typedef TD_VECTOR_OF(float) td_f32v;
typedef TD_VECTOR_OF(double) td_f64v;
typedef TD_VECTOR_OF(int8_t) td_i8v;
typedef TD_VECTOR_OF(int32_t) td_i32v;
typedef TD_VECTOR_OF(int64_t) td_i64v;
typedef TD_VECTOR_OF(uint8_t) td_u8v;
typedef TD_VECTOR_OF(uint16_t) td_u16v;
typedef TD_VECTOR_OF(uint32_t) td_u32v;
typedef TD_VECTOR_OF(uint64_t) td_u64v;

/* What x86's intrinsics take for integers of any size. */
typedef TD_VECTOR_OF(long long) td_intv;

/* Half as wide, for conversions. */
typedef uint16_t td_u16v_half __attribute__((vector_size(TD_VECTOR_BYTES / 2)));
typedef int32_t td_i32v_half __attribute__((vector_size(TD_VECTOR_BYTES / 2)));

/* 32 bytes at every level. */
typedef uint64_t td_u64x4 __attribute__((vector_size(32)));

/* Kernels are specialized by inlining with constant arguments, which is also most of their compile time. */
#ifdef TD_QUICK_BUILD
#define TD_INLINE static inline
#else
#define TD_INLINE static inline __attribute__((always_inline))
#endif
