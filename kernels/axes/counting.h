/* Sorting a long line of integers that lie close together, such as bytes and labels, by counting them. */
#pragma once

#include "kernels/axes/lines.h"

/* Both are false, with nothing written, for any other line. */
bool td_sort_by_counting(td_runtime *runtime, const td_lines *lines, int64_t line, char *out);
bool td_order_by_counting(td_runtime *runtime, const td_lines *lines, int64_t line, int64_t *order);
