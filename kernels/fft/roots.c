#include "kernels/fft/roots.h"

#include <math.h>

/* The angle is reduced to 45 degrees in integers, and what a double drops of it is made up for. */
td_root td_root_of_unity(int64_t k, int64_t n) {
    const int64_t quarters = (8 * k + n) / (2 * n);
    const long double angle = M_PI_2l * (long double)(4 * k - quarters * n) / (long double)n;
    const double high = (double)angle, low = (double)(angle - high);
    const double c = cos(high) - sin(high) * low, s = sin(high) + cos(high) * low;
    switch (quarters % 4) {
    case 0: return (td_root){c, -s};
    case 1: return (td_root){-s, -c};
    case 2: return (td_root){-c, s};
    default: return (td_root){s, c};
    }
}

td_roots td_borrow_roots(td_runtime *runtime, int64_t n) {
    const int shift = (63 - __builtin_clzll((uint64_t)n)) / 2;
    const int64_t step = 1 << shift, coarse_count = n / step + 1;
    td_roots roots = {shift, td_borrow(runtime, (size_t)(coarse_count + step) * sizeof(td_root))};
    roots.fine = roots.coarse + coarse_count;
    for (int64_t k = 0; k < n; k += step) roots.coarse[k / step] = td_root_of_unity(k, n);
    for (int64_t k = 0; k < step; k++) {
        const td_root half = td_root_of_unity(k, 2 * n); /* its square less 1, without cancellation */
        roots.fine[k] = (td_root){-2 * half.im * half.im, 2 * half.re * half.im};
    }
    return roots;
}
