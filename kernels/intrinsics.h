/* The x86 intrinsics of the ISA level that the including file is built for. Use this, not <immintrin.h>. */
#pragma once

#if defined __AVX2__ && __GNUC__ == 12
/* <immintrin.h> declares every extension there is, and takes longer to compile than most kernels. Its parts
 * insist on its guard. */
// clang-format off
#include <smmintrin.h>
#define _IMMINTRIN_H_INCLUDED
#define _X86GPRINTRIN_H_INCLUDED
#include <avxintrin.h>
#include <avx2intrin.h>
#include <bmi2intrin.h>
#include <f16cintrin.h>
#include <fmaintrin.h>
#ifdef __AVX512F__
#include <avx512fintrin.h>
#include <avx512vlintrin.h>
#include <avx512bwintrin.h>
#include <avx512dqintrin.h>
#include <avx512vlbwintrin.h>
#endif
#undef _IMMINTRIN_H_INCLUDED
#undef _X86GPRINTRIN_H_INCLUDED
// clang-format on
#elif defined __AVX2__
#include <immintrin.h>
#elif defined __SSE2__
#include <emmintrin.h>
#endif

#if defined __AVX512F__
#define TD_X86(name) _mm512_##name
#elif defined __AVX2__
#define TD_X86(name) _mm256_##name
#else
#define TD_X86(name) _mm_##name
#endif
