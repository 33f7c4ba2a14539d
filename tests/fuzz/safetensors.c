#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "formats/safetensors.h"

static int file;
static char path[64];

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    (void)count, (void)arguments;
    file = memfd_create("weights", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    return 0;
}

static td_status place(void *context, const char *name, td_array *array, size_t bytes, td_error *error) {
    (void)error;
    char **last = context;
    free(*last);
    if (!td_utf8_valid(td_text_of(name)) || !(array->data = *last = malloc(bytes))) abort();
    return TD_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    if (ftruncate(file, 0) || pwrite(file, bytes, length, 0) != (ssize_t)length) abort();
    char *last = NULL;
    td_error error;
    if (td_read_safetensors(path, place, &last, &error) && !td_utf8_valid(td_text_of(error.message))) abort();
    free(last);
    return 0;
}
