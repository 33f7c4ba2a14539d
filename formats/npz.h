/* NumPy's .npz format: a zip archive, compressed or not, of .npy files. */
#pragma once

#include "base/error.h"

bool td_is_zip(const char *file, size_t size);

/* Gives the .npy file of the array `name`, or with NULL of the only array, in memory that the caller frees.
 * One of more than `limit` bytes is refused. */
td_status td_npz_extract(const char *file, size_t size, const char *name, size_t limit, char **npy,
                         size_t *npy_size, td_error *error);
