/* Reads a .safetensors file, or all the shards that a .safetensors.index.json names. Any thread. */
#pragma once

#include "base/error.h"
#include "formats/array.h"

/* Called for each tensor before it is read: sets `array->data` to room for `bytes`, which stays the caller's,
 * or leaves it NULL to pass the tensor over.
 */
typedef td_status td_place_tensor_fn(void *context, const char *name, td_array *array, size_t bytes,
                                     td_error *error);

/* 8-bit floats arrive widened, and bools as 0 or 1. */
td_status td_read_safetensors(const char *path, td_place_tensor_fn *place, void *context, td_error *error);
