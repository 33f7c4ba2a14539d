#include "kernels/isa.h"

#include "base/checked.h"

td_isa td_isa_active = TD_ISA_BASELINE;

static td_isa processor_level(void) {
#ifdef __x86_64__
    /* Every CPU with these features has the rest of x86-64-v3 and -v4, which older compilers cannot ask
     * about. */
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl"))
        return TD_ISA_AVX512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"))
        return TD_ISA_AVX2;
#endif
    return TD_ISA_BASELINE;
}

td_isa td_isa_detect(void) { return (td_isa)td_min(processor_level(), TD_TOP_LEVEL); }

bool td_isa_is_tuned(td_isa isa) { return td_max(isa, TD_LOWEST_TUNED_LEVEL) == isa; }

const char *td_isa_text(td_isa isa) {
    static const char *const names[] = {"baseline", "avx2", "avx512"};
    return names[isa];
}
