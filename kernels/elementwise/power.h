/* For math_tmpl.c: x^y for any operands. Each special case is decided lane by lane, so that no result depends
 * on its neighbours. */
#pragma once

#include "kernels/elementwise/batch.h"
#include "kernels/elementwise/library_math.h"

#if defined __AVX2__ && defined TD_IS_FLOAT32
#include "kernels/elementwise/float_power.h"
#elif defined __AVX2__
#include "kernels/elementwise/double_power.h"
#endif

#define ANY_IN_BATCH(condition)                                                                              \
    ({                                                                                                       \
        vector_mask any = {0};                                                                               \
        FOR_BATCH any |= (condition);                                                                        \
        td_any(any);                                                                                         \
    })

/* For an x that is positive or NaN. */
TD_INLINE batch positive_power(batch x, batch y) {
#ifdef __AVX2__
    vector_mask covered[BATCH];
    const batch z = own_power(x, y, covered);
    if (__builtin_expect(!ANY_IN_BATCH(~covered[k]), 1)) return z;
    return EACH(td_any(~covered[k]) ? td_select(covered[k], z.v[k], library_pow(x.v[k], y.v[k])) : z.v[k]);
#else
    return EACH(library_pow(x.v[k], y.v[k]));
#endif
}

/* Given `size`, which is |x|^y unless x is zero. */
static __attribute__((noinline)) vector signed_power(vector x, vector y, vector size) {
    const vector_mask fraction = nearest(y) != y, odd = ~fraction & (nearest(y / 2) != y / 2);
    const vector of_zero = td_select(y > 0, splat(0), td_select(y < 0, splat(INFINITE), 1 + y));
    return nan_where(fraction & (nan_lanes(y) | (x > -INFINITE)) & (x < 0),
                     or_sign(td_select(x == 0, of_zero, size), keep(odd, x)));
}

/* The library leaves its vector code for a base that is negative or zero, so those are answered here. */
TD_INLINE batch general_power(batch x, batch y) {
    const bool is_positive = !ANY_IN_BATCH(x.v[k] <= 0);
    const batch size =
        positive_power(is_positive ? x : EACH(td_select(x.v[k] == 0, splat(1), td_vabs(x.v[k]))), y);
    return is_positive ? size : EACH(signed_power(x.v[k], y.v[k], size.v[k]));
}

/* The commonest exponents are correctly rounded. */
TD_INLINE vector_mask is_simple(vector y) { return (y == 2) | (y == (elem)0.5) | (y == -1) | (y == 1); }

TD_INLINE vector simple_power(vector x, vector y, vector otherwise) {
    const vector_mask root = y == (elem)0.5, inverse = y == -1;
    vector z = td_select(y == 2, x * x, td_select(y == 1, x, otherwise));
    if (td_any(inverse)) z = td_select(inverse, 1 / x, z);
    if (td_any(root)) z = td_select(root, td_select(x == -INFINITE, -x, square_root(x) + 0), z);
    return z;
}

TD_INLINE bool are_squares(batch y) { return !ANY_IN_BATCH(y.v[k] != 2); }

/* A simple exponent has an empty mantissa. */
TD_INLINE batch power_of(batch x, batch y) {
    if (!ANY_IN_BATCH((x.v[k] <= 0) | ((vector_bits)y.v[k] << BY_WIDTH(9, 12) == 0)))
        return positive_power(x, y);
    const batch general = ANY_IN_BATCH(~is_simple(y.v[k])) ? general_power(x, y) : x;
    return EACH(simple_power(x.v[k], y.v[k], general.v[k]));
}
