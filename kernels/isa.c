#include "kernels/isa.h"

td_isa td_isa_active = TD_ISA_BASELINE;

td_isa td_isa_detect(void) {
    /* Every CPU with these features has the rest of x86-64-v3 and -v4, which older compilers cannot ask
     * about. */
#ifdef TD_HAS_AVX512_LEVEL
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl"))
        return TD_ISA_AVX512;
#endif
#ifdef TD_HAS_AVX2_LEVEL
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"))
        return TD_ISA_AVX2;
#endif
    return TD_ISA_BASELINE;
}

const char *td_isa_text(td_isa isa) {
    static const char *const names[] = {"baseline", "avx2", "avx512"};
    return names[isa];
}
