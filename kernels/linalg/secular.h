/* What tridiagonal.h and bidiagonal.h share. Both work on real numbers, whatever the dtype. */
#pragma once

#include "kernels/linalg/lapack.h"

/* For the routines that LAPACKE does not wrap. */
#define FORTRAN(name) ROUTINE(, REAL_LETTER, name, _)
#define CALL(routine, ...) (td_blas_enter(), routine(__VA_ARGS__), td_blas_leave())

#define REAL_BLAS(name, ...) CALL(ROUTINE(cblas_, REAL_LETTER, name, ), __VA_ARGS__)

static inline part real_norm(const part *x, int count) {
    td_blas_enter();
    const part norm = ROUTINE(cblas_, REAL_LETTER, nrm2, )(count, x, 1);
    td_blas_leave();
    return norm;
}

/* Deflation takes a matrix to have a norm of about 1, so it is first divided by two to this power. */
static inline int largest_exponent(const part *x, int count) {
    double largest = 0;
    for (int i = 0; i < count; i++) largest = fabs(x[i]) > largest ? fabs(x[i]) : largest;
    int exponent;
    (void)frexp(largest, &exponent);
    return exponent;
}

static inline void scale_exactly(part *x, int count, int exponent) {
    for (int i = 0; i < count; i++) x[i] = (part)ldexp(x[i], exponent);
}

static inline void list_ascending(const part *values, int count, int *order) {
    for (int j = 0; j < count; j++) {
        int place = j;
        for (; place > 0 && values[order[place - 1]] > values[j]; place--) order[place] = order[place - 1];
        order[place] = j;
    }
}
