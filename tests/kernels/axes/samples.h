/* Inputs for the kernels along axes, and their elements as exact numbers. */
#pragma once

#include <complex.h>

#include "kernels/isa.h"
#include "tests/kernels/layout/strided.h"
#include "tests/support/levels.h"

/* Holds every element of every dtype. */
typedef long double complex exact;

typedef enum {
    ORDINARY, /* floats from -4 to 4, and any integers */
    SPECIAL,  /* the same, with a few NaNs, infinities, zeros of both signs and subnormals */
    FEW,      /* a handful of values, so most have equals */
    NEAR_ONE, /* a product stays in range, and an integer one does not become 0 */
    ANY_BITS,
    CLUSTERED, /* alike but for their last bits, with rare outliers */
    RISING,
    FALLING,
    FLAVOURS
} flavour;

enum { ANY_LAYOUT = PERMUTED | GAPS | REVERSED | BROADCAST };

strided sample_new(uint64_t *seed, td_dtype dtype, flavour kind, int rank, const int64_t *shape, int freedom);

/* Row-major and dirty, in exactly as much memory as it needs. Free its data. */
td_view output_new(td_dtype dtype, int rank, const int64_t *shape);

/* The elements with the axes in `axes` moved last: as bytes, or as numbers. Free the result. */
char *bytes_along(const td_view *view, uint32_t axes);
exact *numbers_along(const td_view *view, uint32_t axes);

exact number_at(td_dtype dtype, const void *element);

/* The distance from 1 to the next number. */
long double epsilon_of(td_dtype dtype);

/* Equal, both NaN, or within `slack` beyond one rounding to the dtype. */
bool is_close(td_dtype dtype, exact got, exact want, long double slack);

/* For a failure's message. */
const char *describe(const td_view *view, uint32_t axes);

#define FOR_EACH_DTYPE(dtype, set)                                                                           \
    for (td_dtype dtype = TD_BOOL; (dtype) <= TD_COMPLEX128; (dtype)++)                                      \
        if (td_dtype_in(dtype, set))
