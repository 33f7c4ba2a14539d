/* The Matrix Market exchange format, read into a dense array. */
#pragma once

#include "base/error.h"
#include "formats/array.h"

/* Whether there is a banner near the start. */
bool td_is_matrix_market(const char *text);

/* The result is float64, or complex128 for a complex file, unless `dtype` is not NULL. Entries that name the
 * same cell add up. A result of more than `limit` bytes is refused. The caller frees its data. */
td_status td_matrix_market_parse(const char *text, const td_dtype *dtype, size_t limit, td_array *result,
                                 td_error *error);
