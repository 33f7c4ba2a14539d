/* A number that has no dtype yet. */
#pragma once

#include "base/dtype.h"

typedef enum {
    TD_SCALAR_BOOL,
    TD_SCALAR_NATURAL,
    TD_SCALAR_NEGATIVE,
    TD_SCALAR_FLOAT,
    TD_SCALAR_COMPLEX
} td_scalar_kind;

typedef struct {
    td_scalar_kind kind;
    union {
        uint64_t natural; /* a bool too */
        int64_t negative;
        double real;
    };
    double imaginary; /* 0 unless complex */
} td_scalar;

double td_scalar_real(td_scalar value);

/* False unless the value is a whole number, and not a bool, that an int64 holds. */
bool td_scalar_integer(td_scalar value, int64_t *integer);

/* Writes one element. False if the value does not fit: a fraction or an integer out of range for an int or
 * bool dtype, an imaginary part for a real one, a finite number that would become infinite. Floats round
 * once. */
bool td_scalar_store(td_scalar value, td_dtype dtype, void *element);

/* Whether a value that is not zero would be stored as zero. One that stands alone is refused for that, since
 * it is a bound, a step or a factor; among the many of a list it is only rounding. */
bool td_scalar_vanishes(td_scalar value, td_dtype dtype);

td_scalar td_scalar_load(td_dtype dtype, const void *element);

/* The value as text, for a message: td_scalar_text(value).text */
typedef struct {
    char text[64];
} td_scalar_string;
td_scalar_string td_scalar_text(td_scalar value);
