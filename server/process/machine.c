#include "server/process/machine.h"

#include <cblas.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/checked.h"

/* Up to two numbers; "max" and -1, which both mean no limit, read as 0. */
static void read_numbers(const char *folder, const char *name, int64_t numbers[2]) {
    char path[PATH_MAX + 64], line[64] = "", *rest = line;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file && !fgets(line, sizeof line, file)) line[0] = 0;
    if (file) fclose(file);
    for (int i = 0; i < 2; i++) numbers[i] = td_max(strtoll(rest, &rest, 10), 0);
}

static int64_t cpus_in(const char *folder) {
    int64_t quota[2], period[2];
    read_numbers(folder, "cpu.max", quota);
    if (!quota[0]) {
        read_numbers(folder, "cpu.cfs_quota_us", quota);
        read_numbers(folder, "cpu.cfs_period_us", period);
        quota[1] = period[0];
    }
    return quota[0] && quota[1] ? td_ceil_div(quota[0], quota[1]) : INT64_MAX;
}

static int64_t memory_in(const char *folder) {
    int64_t limit[2];
    read_numbers(folder, "memory.max", limit);
    if (!limit[0]) read_numbers(folder, "memory.limit_in_bytes", limit);
    return limit[0] ? limit[0] : INT64_MAX;
}

/* A line is ID:CONTROLLERS:PATH, without controllers in v2. Inside a container the path may not exist, and
 * the limit then stands at the root. */
static int64_t tightest(const char *membership, const char *root, int64_t (*limit_in)(const char *folder)) {
    int64_t limit = INT64_MAX;
    FILE *file = fopen(membership, "re");
    if (!file) return limit;
    for (char line[PATH_MAX / 2], folder[PATH_MAX]; fgets(line, sizeof line, file);) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (!rest) continue;
        rest[strcspn(rest, "\n")] = 0;
        for (char *cut = rest + strlen(rest); cut; cut = strrchr(rest, '/')) {
            *cut = 0;
            snprintf(folder, sizeof folder, "%s/%s%s", root, controllers, rest);
            limit = td_min(limit, limit_in(folder));
        }
    }
    fclose(file);
    return limit;
}

int64_t td_cgroup_cpus(const char *membership, const char *root) {
    return tightest(membership, root, cpus_in);
}
int64_t td_cgroup_memory(const char *membership, const char *root) {
    return tightest(membership, root, memory_in);
}

int64_t td_available_cpus(void) {
    cpu_set_t allowed;
    int64_t count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                        : sysconf(_SC_NPROCESSORS_ONLN);
    return td_max(1, td_min(count, td_cgroup_cpus("/proc/self/cgroup", "/sys/fs/cgroup")));
}

int64_t td_available_memory(void) {
    return td_min(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
                  td_cgroup_memory("/proc/self/cgroup", "/sys/fs/cgroup"));
}

int64_t td_raise_file_limit(void) {
    struct rlimit limit = {1024, 1024};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        limit.rlim_cur = limit.rlim_max;
    return limit.rlim_cur > INT_MAX ? INT_MAX : (int64_t)limit.rlim_cur;
}

const char *td_blas_core(void) { return openblas_get_corename(); }

static bool has_avx2(void) {
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
    return false;
#endif
}

bool td_set_up_blas(char **arguments) {
    const char *threads = getenv("OPENBLAS_NUM_THREADS");
    bool has_own_threads = !threads || strcmp(threads, "1") != 0;
    /* OpenBLAS takes Intel CPUs that are newer than itself for its oldest. */
    bool is_mistaken = !getenv("OPENBLAS_CORETYPE") && strcmp(td_blas_core(), "Prescott") == 0 && has_avx2();
    if ((has_own_threads || is_mistaken) && setenv("OPENBLAS_NUM_THREADS", "1", 1) == 0 &&
        (!is_mistaken || setenv("OPENBLAS_CORETYPE", "Haswell", 1) == 0))
        execv((const char *)getauxval(AT_EXECFN), arguments); /* unlike /proc/self/exe, this keeps our name */
    openblas_set_num_threads(1);
    return openblas_get_parallel() != 0;
}
