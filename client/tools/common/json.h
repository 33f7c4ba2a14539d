/* JSON in, MessagePack out. Beyond strict JSON it reads what tensors need: NaN and the infinities, integers
 * up to 2^64 - 1, -0, and Python's True, False and None. */
#pragma once

#include <jansson.h>

#include "client/tools/common/file.h"

/* NULL on failure, with the line and the column in the message. */
json_t *parse_json(const char *text, td_error *error);

/* Ends the program on failure. */
json_t *load_json(const char *path);

/* One MessagePack value, which the caller frees. */
blob pack_json(json_t *value);

/* A literal or any other tensor form, which the daemon checks. */
td_tensor *tensor_from_json(json_t *value);
