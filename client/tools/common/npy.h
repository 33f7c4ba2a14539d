/* NumPy's .npy format. */
#pragma once

#include <stdio.h>

#include "client/tools/common/array.h"
#include "client/tools/common/file.h"

bool is_npy(const blob *file);

/* The result's data lies inside `file`, where big-endian elements are swapped. */
bool parse_npy(blob *file, array *result, td_error *error);

/* For a dense tensor of any dtype but bfloat16. The caller checks the stream for errors. */
void write_npy(FILE *stream, const td_tensor *tensor);
