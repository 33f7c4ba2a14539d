/* Turns random words into floats of the same width. */
#pragma once

#include "kernels/random/random.h"

/* `count` is even. */
typedef void td_variates_fn(const td_float_distribution *distribution, int64_t count, const void *words,
                            void *values);

typedef struct {
    td_variates_fn *uniform, *normal;
} td_variates;
