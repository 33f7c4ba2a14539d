/* Tables of numbers, as spreadsheets, scripts and people save them. */
#pragma once

#include "client/tools/common/tool.h"
#include "formats/array.h"

/* Gives a matrix, or a vector for a single column. The caller frees the result's data. */
bool parse_table(const char *text, const input_format *format, td_array *result, td_error *error);
