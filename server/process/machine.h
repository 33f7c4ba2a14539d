/* What this process may use of the machine. */
#pragma once

#include <stdint.h>

/* Each is the machine's, or less where affinity or a cgroup (v1 or v2) says so. */
int64_t td_available_cpus(void);
int64_t td_available_memory(void);

/* What may still be mapped under RLIMIT_AS and RLIMIT_DATA; INT64_MAX without them. */
int64_t td_available_address_space(void);

/* The tightest limits on a process's cgroups and their ancestors; INT64_MAX where there is none. `membership`
 * is a file such as /proc/self/cgroup, `root` a folder such as /sys/fs/cgroup. */
int64_t td_cgroup_cpus(const char *membership, const char *root);
int64_t td_cgroup_memory(const char *membership, const char *root);

/* Raises the limit on open files as far as it goes, and returns it. */
int64_t td_raise_file_limit(void);
