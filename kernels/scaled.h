/* A product of real or complex numbers with its exponent held apart, so that only the final result can
 * overflow or underflow. */
#pragma once

#include <math.h>

#include "base/checked.h"

typedef struct {
    double re, im;
    int64_t exponent;
} td_scaled;

static inline td_scaled td_scaled_normalized(td_scaled x, bool is_complex) {
    double size = is_complex ? fabs(x.re) / 2 + fabs(x.im) / 2 : fabs(x.re);
    if (__builtin_expect(size > 0x1p-400 && size < 0x1p400, 1) || !isfinite(size)) return x;
    if (x.re == 0 && x.im == 0) return x;
    int shift;
    frexp(fmax(fabs(x.re), fabs(x.im)), &shift);
    return (td_scaled){ldexp(x.re, -shift), ldexp(x.im, -shift), x.exponent + shift};
}

static inline td_scaled td_scaled_times(td_scaled x, double re, double im, bool is_complex) {
    x = td_scaled_normalized(x, is_complex);
    const td_scaled y = td_scaled_normalized((td_scaled){re, im, x.exponent}, is_complex);
    if (!is_complex) return (td_scaled){x.re * y.re, 0, y.exponent};
    return (td_scaled){x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re, y.exponent};
}

/* The real (0) or the imaginary (1) part of its value. */
static inline double td_scaled_part(td_scaled x, int which) {
    const double fraction = which ? x.im : x.re;
    return x.exponent ? ldexp(fraction, (int)td_max(td_min(x.exponent, 4096), -4096)) : fraction;
}
