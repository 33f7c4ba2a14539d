#include "kernels/isa.h"

#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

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

bool td_can_zero_lines;
size_t td_cache_bytes = TD_MOST_CACHE_BYTES;
double td_cache_nanoseconds = 0.016;

/* Once, because in a virtual machine each question costs microseconds. */
__attribute__((constructor)) static void describe_caches(void) {
    const long last_level = sysconf(_SC_LEVEL3_CACHE_SIZE);
    if (last_level > 0 && last_level < TD_MOST_CACHE_BYTES) td_cache_bytes = (size_t)last_level;
#ifdef __x86_64__
    unsigned a, features, c, d;
    td_can_zero_lines = __get_cpuid(0x80000008, &a, &features, &c, &d) && features & bit_CLZERO;
    __builtin_cpu_init();
    if (__builtin_cpu_is("intel")) td_cache_nanoseconds = 0.046; /* a Xeon's lies across a mesh */
#endif
}

const char *td_isa_text(td_isa isa) {
    static const char *const names[] = {"baseline", "avx2", "avx512"};
    return names[isa];
}
