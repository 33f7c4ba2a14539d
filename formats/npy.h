/* NumPy's .npy format. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "formats/array.h"

bool td_is_npy(const char *file, size_t size);

/* The result's data lies inside `file`, where big-endian elements are swapped. */
td_status td_npy_parse(char *file, size_t size, td_array *result, td_error *error);

/* For any dtype but bfloat16. The caller checks the stream for errors. */
void td_npy_write(FILE *stream, const td_array *array);
