/* The tools' file readers: .npy, .npz, Matrix Market, tables and JSON. The input is a file, read as it is and
 * under some options.
 */
#include <stdlib.h>

#include "base/dtype.h"
#include "client/lib/tensor.h"
#include "client/tools/common/operand.h"

static void read_with(const uint8_t *bytes, size_t size, input_format format) {
    blob file = {must(calloc(size + 1, 1)), size};
    memcpy(file.bytes, bytes, size);
    operand result;
    td_error error = {0};
    if (!parse_operand(file, NULL, 1 << 20, &format, &result, &error)) {
        if (!error.message[0]) abort();
        return;
    }
    /* What was accepted must be fit to send, and copying it touches every byte that it claims. */
    td_rope packed = {0}, copy = {0};
    if (td_tensor_pack(result.tensor, &packed).status != TD_OK) abort();
    td_rope_append(&copy, &packed, SIZE_MAX);
    td_rope_free(&packed);
    td_rope_free(&copy);
    free_operand(&result);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    read_with(bytes, size, (input_format){0});
    size_t choice = size;
    for (size_t i = 0; i < size; i++) choice = choice * 31 + bytes[i];
    read_with(bytes, size,
              (input_format){.has_dtype = true,
                             .dtype = (td_dtype)(choice % TD_DTYPE_COUNT),
                             .delimiter = "\0\0\0,;\t |"[choice >> 4 & 7],
                             .decimal = "\0\0.,"[choice >> 7 & 3],
                             .has_skip_rows = choice >> 9 & 1,
                             .skip_rows = choice >> 9 & choice >> 10 & 1,
                             .first_column = choice >> 11 & 3,
                             .last_column = (choice >> 13 & 1) * (choice >> 11 & 3)});
    return 0;
}
