/* JSON in, MessagePack out. Beyond strict JSON it reads what tensors need: NaN and the infinities, integers
 * up to 2^64 - 1, -0, and Python's True, False and None. */
#pragma once

#include <jansson.h>
#include <msgpack.h>

#include "base/error.h"

/* NULL on failure, with the line and the column in the message. */
json_t *td_json_parse(const char *text, td_error *error);

/* Writes what td_json_parse gave as one value. Failures are the packer's to remember. */
void td_json_pack(msgpack_packer *packer, json_t *value);
