/* Floats in as few digits as identify them. */
#pragma once

#include "base/scalar.h"

typedef struct {
    char text[64];
} digits;

/* The digits after the point in the shortest scientific form that reads back as `value` in `dtype`. */
int shortest_precision(double value, td_dtype dtype);

/* Finite values with at most `precision` digits after the point and no zeros at the end: 1. and 1.5e+20. A
 * positional one must be under 1e16. */
digits positional_digits(double value, td_dtype dtype, int precision);
digits scientific_digits(double value, td_dtype dtype, int precision);

/* As Python writes a float: 1.0, 1e+20, nan. */
digits python_digits(double value, td_dtype dtype);
