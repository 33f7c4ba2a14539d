#include "server/process/machine.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/checked.h"

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return fopen(path, "re");
}

/* Up to two numbers; "max" and -1, which both mean no limit, read as 0. */
static void read_numbers(const char *folder, const char *name, int64_t numbers[2]) {
    char line[64] = "", *rest = line;
    FILE *file = open_in(folder, name);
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

/* The number after `key` at the start of a line, or 0. */
static int64_t read_field(const char *folder, const char *name, const char *key) {
    char line[256];
    int64_t number = 0;
    FILE *file = open_in(folder, name);
    while (file && !number && fgets(line, sizeof line, file))
        if (strncmp(line, key, strlen(key)) == 0) number = strtoll(line + strlen(key), NULL, 10);
    if (file) fclose(file);
    return number;
}

/* Past memory.high a process is slowed to a crawl. The field of v1's memory.stat is the only sign of a limit
 * on an ancestor that a container cannot see. */
static int64_t memory_in(const char *folder) {
    static const char *const sources[][2] = {{"memory.max", ""},
                                             {"memory.high", ""},
                                             {"memory.limit_in_bytes", ""},
                                             {"memory.stat", "hierarchical_memory_limit "}};
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < TD_COUNT_OF(sources); i++) {
        int64_t limit = read_field(folder, sources[i][0], sources[i][1]);
        if (limit > 0) least = td_min(least, limit);
    }
    return least;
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

static int64_t room_under(int resource, const char *usage_key) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) < 0 || limit.rlim_cur >= INT64_MAX) return INT64_MAX;
    return (int64_t)limit.rlim_cur - read_field("/proc/self", "status", usage_key) * 1024;
}

int64_t td_available_address_space(void) {
    return td_min(room_under(RLIMIT_AS, "VmSize:"), room_under(RLIMIT_DATA, "VmData:"));
}

int64_t td_raise_file_limit(void) {
    struct rlimit limit = {1024, 1024};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        limit.rlim_cur = limit.rlim_max;
    return limit.rlim_cur > INT_MAX ? INT_MAX : (int64_t)limit.rlim_cur;
}
