#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tensord.h"

struct td_shm {
    void *data;
    size_t size;
    pid_t maker;
    char path[];
};

/* Returns an errno. Allocating now turns a full file system into an error, not a SIGBUS at the first write.
 */
static int map_file(td_shm *shm, int file, unsigned mode) {
    if (fchmod(file, mode) != 0) return errno;
    int problem = posix_fallocate(file, 0, (off_t)shm->size);
    if (problem) return problem;
    shm->data = mmap(NULL, shm->size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    return shm->data == MAP_FAILED ? errno : 0;
}

td_shm *td_shm_new(const char *folder, size_t size, unsigned mode) {
    static const char pattern[] = "/tensord-XXXXXX";
    if (!folder || !folder[0] || size == 0) {
        errno = EINVAL;
        return NULL;
    }
    size_t path_size = strlen(folder) + sizeof pattern;
    td_shm *shm = malloc(sizeof *shm + path_size);
    if (!shm) return NULL;
    shm->size = size;
    shm->maker = getpid();
    snprintf(shm->path, path_size, "%s%s", folder, pattern);
    int file = mkostemp(shm->path, O_CLOEXEC);
    int problem = file < 0 ? errno : map_file(shm, file, mode);
    if (file >= 0) close(file);
    if (!problem) return shm;
    if (file >= 0) unlink(shm->path);
    free(shm);
    errno = problem;
    return NULL;
}

void td_shm_free(td_shm *shm) {
    if (!shm) return;
    munmap(shm->data, shm->size);
    if (shm->maker == getpid()) unlink(shm->path);
    free(shm);
}

void *td_shm_data(const td_shm *shm) { return shm ? shm->data : NULL; }
const char *td_shm_name(const td_shm *shm) { return shm ? strrchr(shm->path, '/') + 1 : NULL; }
