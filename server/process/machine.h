/* What this process may use of the machine, and the set-up that its libraries need. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Each is the machine's, or less where affinity or a cgroup (v1 or v2) says so. */
int64_t td_available_cpus(void);
int64_t td_available_memory(void);

/* The tightest limits on a process's cgroups and their ancestors; INT64_MAX where there is none. `membership`
 * is a file such as /proc/self/cgroup, `root` a folder such as /sys/fs/cgroup. */
int64_t td_cgroup_cpus(const char *membership, const char *root);
int64_t td_cgroup_memory(const char *membership, const char *root);

/* Raises the limit on open files as far as it goes, and returns it. */
int64_t td_raise_file_limit(void);

/* OpenBLAS reads its settings before main runs, so if they are wrong this executes the program again. False
 * if the library is a build that threads cannot share. */
bool td_set_up_blas(char **arguments);
const char *td_blas_core(void);
