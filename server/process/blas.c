#include "server/process/blas.h"

#include <cblas.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/checked.h"

/* Exported, but in no header. */
void *blas_memory_alloc(int position);
void blas_memory_free(void *buffer);

/* An OpenMP build ignores the first. With binding, OpenMP would pin the process to one CPU. */
static char *const variables[] = {"OPENBLAS_NUM_THREADS=1", "OMP_NUM_THREADS=1", "OMP_PROC_BIND=false"};

/* Unlike /proc/self/exe, AT_EXECFN keeps our name. */
static void execute_again(char **arguments, char **environment) {
    execve((const char *)getauxval(AT_EXECFN), arguments, environment);
}

/* The C library is not initialized yet, so there is no getenv, setenv or malloc. */
void td_blas_preinit(int count, char **arguments, char **environment) {
    (void)count;
    size_t length = 0;
    while (environment[length]) length++;
    char *changed[length + TD_COUNT_OF(variables) + 1];
    memcpy(changed, environment, length * sizeof *changed);
    bool is_right = true;
    for (size_t i = 0; i < TD_COUNT_OF(variables); i++) {
        size_t name_bytes = strcspn(variables[i], "=") + 1, at = 0;
        while (at < length && strncmp(changed[at], variables[i], name_bytes) != 0) at++;
        if (at == length || strcmp(changed[at], variables[i]) != 0) is_right = false;
        if (at == length) length++;
        changed[at] = variables[i];
    }
    changed[length] = NULL;
    if (!is_right) execute_again(arguments, changed);
}

const char *td_blas_core(void) { return openblas_get_corename(); }

static bool has_avx2(void) {
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
    return false;
#endif
}

bool td_blas_set_up(char **arguments) {
    /* OpenBLAS takes Intel CPUs that are newer than itself for its oldest. */
    if (!getenv("OPENBLAS_CORETYPE") && strcmp(td_blas_core(), "Prescott") == 0 && has_avx2() &&
        setenv("OPENBLAS_CORETYPE", "Haswell", 1) == 0)
        execute_again(arguments, environ);
    openblas_set_num_threads(1);
    return openblas_get_parallel() != 0;
}

/* A freed buffer stays mapped, for whichever thread comes next. */
void td_blas_map_buffers(int callers) {
    void *buffers[callers];
    for (int i = 0; i < callers; i++) buffers[i] = blas_memory_alloc(0);
    for (int i = 0; i < callers; i++) blas_memory_free(buffers[i]);
}
