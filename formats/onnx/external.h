/* The bytes of a model: its own file, and the external data beside it or in the same request. */
#pragma once

#include "formats/onnx/lowering.h"

/* The bytes last until the load ends. */
td_text td_read_model_file(td_lowering *node, const char *path);

/* `entries` are a tensor's keys and values: location, offset and length. */
void td_read_external_data(td_lowering *node, td_texts entries, char *data, size_t bytes);

/* A copy that can be stopped. */
void td_copy_model_bytes(td_lowering *node, char *data, td_text from);
