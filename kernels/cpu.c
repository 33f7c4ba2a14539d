#include "kernels/cpu.h"

#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

td_cpu_profile td_cpu = {.cache_bytes = TD_MOST_CACHE_BYTES, .cache_nanoseconds = 0.016};

/* Once, because in a virtual machine each question costs microseconds. */
__attribute__((constructor)) static void describe_cpu(void) {
    const long last_level = sysconf(_SC_LEVEL3_CACHE_SIZE);
    if (last_level > 0 && last_level < TD_MOST_CACHE_BYTES) td_cpu.cache_bytes = (size_t)last_level;
#ifdef __x86_64__
    unsigned a, features, c, d;
    td_cpu.can_zero_lines = __get_cpuid(0x80000008, &a, &features, &c, &d) && features & bit_CLZERO;
    __builtin_cpu_init();
    if (__builtin_cpu_is("intel")) td_cpu.cache_nanoseconds = 0.046; /* a Xeon's lies across a mesh */
#endif
}
