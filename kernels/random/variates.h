/* Turns random words into floats of the same width. */
#pragma once

#include <stdint.h>

/* An element is `offset + scale * variate`, and a uniform one is then limited to `least` and `most`. */
typedef struct {
    double offset, scale, least, most;
} td_float_distribution;

/* `count` is even. */
typedef void td_variates_fn(const td_float_distribution *distribution, int64_t count, const void *words,
                            void *values);

typedef struct {
    td_variates_fn *uniform, *normal;
} td_variates;
