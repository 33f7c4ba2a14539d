/* Forward transforms of a few points, in place. */
#pragma once

#include "kernels/fft/plan.h"
#include "kernels/fft/points.h"

TD_INLINE void butterfly_2(point *a, point *b) {
    const point sum = plus(*a, *b);
    *b = minus(*a, *b);
    *a = sum;
}

TD_INLINE void butterfly_4(point x[4]) {
    const point even = plus(x[0], x[2]), even_gap = minus(x[0], x[2]);
    const point odd = plus(x[1], x[3]), odd_gap = times_minus_i(minus(x[1], x[3]));
    x[0] = plus(even, odd);
    x[1] = plus(even_gap, odd_gap);
    x[2] = minus(even, odd);
    x[3] = minus(even_gap, odd_gap);
}

TD_INLINE void butterfly_8(point x[8]) {
    const part half_root_2 = (part)0.70710678118654752440;
    point even[4] = {x[0], x[2], x[4], x[6]}, odd[4] = {x[1], x[3], x[5], x[7]};
    butterfly_4(even);
    butterfly_4(odd);
    odd[1] = scaled(plus(times_minus_i(odd[1]), odd[1]), half_root_2);
    odd[2] = times_minus_i(odd[2]);
    odd[3] = scaled(minus(times_minus_i(odd[3]), odd[3]), half_root_2);
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++) x[k] = plus(even[k], odd[k]), x[k + 4] = minus(even[k], odd[k]);
}

TD_INLINE point plus_scaled(point sum, point a, part factor) {
    return (point){td_fma(a.re, td_splat(factor), sum.re), td_fma(a.im, td_splat(factor), sum.im)};
}

/* Terms j and radix - j have conjugate roots, so their sum meets only cosines and their difference only
 * sines. w(radix)^j is at roots[j * stride]. */
TD_INLINE void butterfly_odd(point *x, int radix, const part *roots, int64_t stride) {
    point sums[TD_FFT_LARGEST_RADIX / 2 + 1], gaps[TD_FFT_LARGEST_RADIX / 2 + 1];
    const point first = x[0];
    for (int j = 1; 2 * j < radix; j++) {
        sums[j] = plus(x[j], x[radix - j]);
        gaps[j] = minus(x[j], x[radix - j]);
        x[0] = plus(x[0], sums[j]);
    }
    for (int k = 1; 2 * k < radix; k++) {
        point cosines = plus_scaled(first, sums[1], roots[k * stride]);
        point sines = scaled(gaps[1], roots[k * stride + 1]);
        for (int j = 2, turn = k; 2 * j < radix; j++) {
            turn += turn + k < radix ? k : k - radix;
            cosines = plus_scaled(cosines, sums[j], roots[turn * stride]);
            sines = plus_scaled(sines, gaps[j], roots[turn * stride + 1]);
        }
        x[k] = minus(cosines, times_minus_i(sines));
        x[radix - k] = plus(cosines, times_minus_i(sines));
    }
}

TD_INLINE void butterfly(point *x, int radix, const part *roots, int64_t stride) {
    if (radix % 2)
        butterfly_odd(x, radix, roots, stride);
    else if (radix == 2)
        butterfly_2(x, x + 1);
    else if (radix == 4)
        butterfly_4(x);
    else
        butterfly_8(x);
}
