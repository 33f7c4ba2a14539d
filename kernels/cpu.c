#include "kernels/cpu.h"

#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

td_cpu_profile td_cpu = {
    .gemm =
        {
            [TD_ISA_BASELINE] = {256 << 10, .kc = 256, .kc_in_place = 256, .wide_row_bytes = 1024},
            [TD_ISA_AVX2] = {256 << 10, .kc = 256, .kc_in_place = 1024, .wide_row_bytes = 1024},
            [TD_ISA_AVX512] = {512 << 10, .kc = 512, .kc_in_place = 512, .wide_row_bytes = 4096},
        },
    .cache_bytes = TD_MOST_CACHE_BYTES,
    .cache_nanoseconds = 0.016,
};

/* Once, because in a virtual machine each question costs microseconds. */
__attribute__((constructor)) static void describe_cpu(void) {
    const long last_level = sysconf(_SC_LEVEL3_CACHE_SIZE);
    if (last_level > 0 && last_level < TD_MOST_CACHE_BYTES) td_cpu.cache_bytes = (size_t)last_level;
#ifdef __x86_64__
    unsigned a, features, c, d;
    td_cpu.can_zero_lines = __get_cpuid(0x80000008, &a, &features, &c, &d) && features & bit_CLZERO;
    __builtin_cpu_init();
    td_cpu.has_vnni[TD_ISA_AVX512] = __builtin_cpu_supports("avx512vnni");
    td_cpu.has_vnni[TD_ISA_AVX2] = __get_cpuid_count(7, 1, &features, &a, &c, &d) && features & bit_AVXVNNI;
    if (__builtin_cpu_is("intel")) td_cpu.cache_nanoseconds = 0.046; /* a Xeon's lies across a mesh */
#endif
}
