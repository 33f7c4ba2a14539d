/* Whole files in memory. */
#pragma once

#include "client/tools/common/failure.h"

/* From malloc, with a 0 after the last byte. */
typedef struct {
    char *bytes;
    size_t size;
} blob;

/* "-" is standard input. */
bool read_file(const char *path, blob *file, td_error *error);
