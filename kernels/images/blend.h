/* Weighted sums of rows, the inner loop of all interpolation. */
#pragma once

#include <math.h>

#include "base/dtype.h"

typedef struct {
    int64_t offset; /* in elements */
    double weight;
} td_blend_term;

/* Row i of `to` is the sum of its `term_count` terms, which follow those of row i - 1. Terms of weight 0 are
 * left out, so an infinity does not spread to where it has no share. */
typedef struct {
    void *to;
    const void *from;
    const td_blend_term *terms;
    int64_t term_count, rows, pitch, length;
    bool accumulate;
    bool takes_max; /* of the terms, in place of their sum */
} td_blend;

typedef struct {
    void (*run)(const td_blend *blend);
} td_blend_kernel;

/* The weight of a sample at that distance. */
static inline double td_linear_weight(double distance) { return fmax(1 - fabs(distance), 0); }

/* The same in Keys's cubic convolution, whose slope at distance 1 is `a`. */
static inline double td_cubic_weight(double distance, double a) {
    const double x = fabs(distance);
    return x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : x < 2 ? a * (x - 1) * (x - 2) * (x - 2) : 0;
}
