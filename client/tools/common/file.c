#include "client/tools/common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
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

static bool starts_with(const blob *file, const char *magic) {
    return !strncmp(file->bytes, magic, strlen(magic));
}

static bool decode_utf16(blob *file, td_error *error) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return REFUSE(error, "this system cannot read UTF-16: save the file as UTF-8");
    size_t left = file->size, room = 2 * file->size;
    char *from = file->bytes, *text = must(malloc(room + 1)), *to = text;
    iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
    *to = 0;
    free(file->bytes);
    *file = (blob){text, (size_t)(to - text)};
    return left == 0 || REFUSE(error, "the file starts as UTF-16, but is not: save it as UTF-8");
}

bool decode_text(blob *file, td_error *error) {
    if ((starts_with(file, "\xff\xfe") || starts_with(file, "\xfe\xff")) && !decode_utf16(file, error))
        return false;
    while (starts_with(file, "\xef\xbb\xbf")) memmove(file->bytes, file->bytes + 3, (file->size -= 3) + 1);
    if (starts_with(file, "\x1f\x8b"))
        return REFUSE(error, "this is gzip data: pipe it through zcat, and read -");
    if (strlen(file->bytes) < file->size)
        return REFUSE(error,
                      "byte %zu is zero, so this is not text in UTF-8 (UTF-16 needs its byte order mark)",
                      strlen(file->bytes) + 1);
    return true;
}
