#include "engine/memory/shm.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "engine/memory/buffer.h"

/* Sparse files cost a client nothing, so mappings and address space are rationed. */
enum { MAX_PER_CONNECTION = 256, MAX_MAPPINGS = 8192 };
#define MAX_FILE_BYTES ((off_t)1 << 38)
#define MAX_MAPPED_BYTES ((size_t)1 << 45)

static int folder = -1, mapping_count;
static size_t mapped_bytes, page_bytes;

bool td_shm_open_folder(const char *path) {
    page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return folder >= 0;
}

void td_shm_release(td_shm_file *shm) {
    if (!shm || --shm->references > 0) return;
    if (shm->bytes) munmap(shm->base, shm->bytes);
    mapped_bytes -= shm->bytes;
    mapping_count--;
    td_buffer_release(td_buffer_of(shm));
}

static td_status map_file(int file, td_text name, td_shm_file *shm, td_error *error) {
    static char nothing[1];
    struct stat status;
    if (fstat(file, &status) < 0 || !S_ISREG(status.st_mode))
        return td_fail(error, TD_INVALID_REQUEST, "%s is not a regular file", td_quote(name).text);
    if (status.st_size > MAX_FILE_BYTES)
        return td_fail(error, TD_LIMIT_EXCEEDED, "%s has %jd bytes; the limit for shared memory is %jd",
                       td_quote(name).text, (intmax_t)status.st_size, (intmax_t)MAX_FILE_BYTES);
    size_t bytes = (size_t)status.st_size;
    if (mapping_count >= MAX_MAPPINGS || mapped_bytes + bytes > MAX_MAPPED_BYTES)
        return td_fail(error, TD_OVERLOADED, "%d files of %zu bytes in all are attached already",
                       mapping_count, mapped_bytes);
    char *base = bytes ? mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : nothing;
    if (base == MAP_FAILED)
        return td_fail(error, TD_OVERLOADED, "cannot map %s: %s", td_quote(name).text, strerror(errno));
    *shm = (td_shm_file){NULL, 1, base, bytes, bytes, status.st_dev, status.st_ino};
    mapped_bytes += bytes;
    mapping_count++;
    return TD_OK;
}

static td_status open_file(td_text name, td_shm_file *shm, td_error *error) {
    memcpy(shm->name, name.bytes, name.length);
    shm->name[name.length] = 0;
    if (strlen(shm->name) != name.length || strchr(shm->name, '/') || name.length > NAME_MAX)
        return td_fail(error, TD_INVALID_REQUEST, "%s must name a file directly in --shm-dir, without a path",
                       td_quote(name).text);
    int file = openat(folder, shm->name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (file < 0)
        return td_fail(error,
                       errno == ENOENT                      ? TD_NOT_FOUND
                       : errno == EMFILE || errno == ENFILE ? TD_OVERLOADED
                                                            : TD_INVALID_REQUEST,
                       "cannot open %s in --shm-dir: %s", td_quote(name).text,
                       errno == ELOOP ? "it is a symbolic link" : strerror(errno));
    td_status status = map_file(file, name, shm, error);
    close(file);
    return status;
}

static td_shm_file **link_to(td_shm_file **attached, td_text name) {
    while (*attached && !td_text_is(name, (*attached)->name)) attached = &(*attached)->next;
    return attached;
}

td_status td_shm_attach(td_shm_file **attached, td_text name, td_shm_file **shm, td_error *error) {
    if (folder < 0)
        return td_fail(error, TD_INVALID_REQUEST,
                       "shared memory is off: start the daemon with --shm-dir DIR");
    int count = 0;
    for (const td_shm_file *other = *attached; other; other = other->next) count++;
    if (count >= MAX_PER_CONNECTION && !*link_to(attached, name))
        return td_fail(error, TD_LIMIT_EXCEEDED, "this connection has %d files attached, which is the limit",
                       count);

    size_t bytes = sizeof **shm + name.length + 1;
    td_buffer *buffer = td_buffer_new(bytes, TD_NEED_TENSOR);
    if (!buffer) return td_memory_refusal(bytes, error);
    *shm = (td_shm_file *)td_buffer_data(buffer);
    if (open_file(name, *shm, error)) {
        td_buffer_release(buffer);
        return error->code;
    }
    td_shm_detach(attached, name);
    (*shm)->next = *attached;
    *attached = *shm;
    return TD_OK;
}

bool td_shm_detach(td_shm_file **attached, td_text name) {
    td_shm_file **link = link_to(attached, name), *shm = *link;
    if (!shm) return false;
    *link = shm->next;
    td_shm_release(shm);
    return true;
}

void td_shm_detach_all(td_shm_file **attached) {
    while (*attached) td_shm_detach(attached, td_text_of((*attached)->name));
}

td_status td_shm_find(td_shm_file **attached, td_text name, td_shm_file **shm, td_error *error) {
    td_shm_file *found = *link_to(attached, name);
    if (!found)
        return td_fail(error, TD_NOT_FOUND,
                       "no shared memory %s is attached to this connection: call shm_attach",
                       td_quote(name).text);
    if (found->sound_bytes < found->bytes) TD_TRY(td_shm_attach(attached, name, &found, error));
    found->references++;
    *shm = found;
    return TD_OK;
}

bool td_shm_patch(td_shm_file *shm, const void *address) {
    size_t offset = (uintptr_t)address - (uintptr_t)shm->base;
    if (offset >= shm->bytes) return false;
    offset -= offset % page_bytes;
    for (size_t sound = shm->sound_bytes;
         offset < sound && !atomic_compare_exchange_weak(&shm->sound_bytes, &sound, offset);) {
    }
    return mmap(shm->base + offset, shm->bytes - offset, PROT_READ | PROT_WRITE,
                MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED;
}
