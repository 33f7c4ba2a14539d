/* The widening multiplication that gcc does not find in vector code. */
#pragma once

#include "kernels/simd.h"

/* The whole products of the low 32 bits of each lane. */
TD_INLINE td_u64v td_times_low_halves(td_u64v a, td_u64v b) {
#ifdef __SSE2__
    return (td_u64v)TD_X86(mul_epu32)((td_intv)a, (td_intv)b);
#else
    return (a & UINT32_MAX) * (b & UINT32_MAX);
#endif
}
