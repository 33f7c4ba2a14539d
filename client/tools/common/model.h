/* An ONNX file, with the external data that it names. */
#pragma once

#include "client/tools/common/file.h"

/* What a request refers to, and so must outlive its reply. All zero at first. */
typedef struct {
    blob *items;
    size_t count;
} model_files;

/* A request to load it. Ends the program if the model cannot be read. */
td_request *load_model(const char *name, const char *path, model_files *files);
void free_model_files(model_files *files);
