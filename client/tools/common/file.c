#include "client/tools/common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Returns an errno. */
static int read_all(int descriptor, blob *file) {
    struct stat status;
    size_t capacity =
        4096 + (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0);
    *file = (blob){must(malloc(capacity + 1))};
    for (;;) {
        if (file->size == capacity) file->bytes = must(realloc(file->bytes, (capacity *= 2) + 1));
        ssize_t size = read(descriptor, file->bytes + file->size, capacity - file->size);
        if (size == 0) break;
        if (size > 0)
            file->size += (size_t)size;
        else if (errno != EINTR)
            return errno;
    }
    file->bytes[file->size] = 0;
    return 0;
}

bool read_file(const char *path, blob *file, td_error *error) {
    *file = (blob){0};
    bool is_input = strcmp(path, "-") == 0;
    int descriptor = is_input ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    int problem = descriptor < 0 ? errno : read_all(descriptor, file);
    if (!is_input && descriptor >= 0) close(descriptor);
    if (file->bytes && !problem) return true;
    free(file->bytes);
    *file = (blob){0};
    return REFUSE(error, "%s", strerror(problem));
}
