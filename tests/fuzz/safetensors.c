#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "server/store/safetensors.h"

static int file;

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    (void)count, (void)arguments;
    td_memory_init(16 << 20);
    file = memfd_create("weights", 0);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    if (ftruncate(file, 0) || pwrite(file, bytes, length, 0) != (ssize_t)length) abort();
    td_bindings bindings = {0};
    td_error error;
    if (td_read_safetensors(file, td_text_of("model"), &bindings, &error) &&
        !td_utf8_valid(td_text_of(error.message)))
        abort();
    td_bindings_clear(&bindings);
    if (td_memory_now().used != 0) abort();
    return 0;
}
