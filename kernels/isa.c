#include "kernels/isa.h"

td_isa td_isa_active = TD_ISA_BASELINE;

td_isa td_isa_detect(void) {
#ifdef TD_HAS_AVX2_LEVEL
    /* Every CPU with these three has the rest of x86-64-v3, which older compilers cannot ask about. */
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"))
        return TD_ISA_AVX2;
#endif
    return TD_ISA_BASELINE;
}

const char *td_isa_text(td_isa isa) { return isa == TD_ISA_AVX2 ? "avx2" : "baseline"; }
