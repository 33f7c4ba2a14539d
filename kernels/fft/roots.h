/* Roots of unity, each within about one unit in the last place of a double. */
#pragma once

#include "kernels/runtime.h"

typedef struct {
    double re, im;
} td_root;

/* exp(-2 pi i k / n), for 0 <= k < n. It is exact at the multiples of a right angle. */
td_root td_root_of_unity(int64_t k, int64_t n);

/* All n roots, as products from two tables of about sqrt(n). `fine` holds its roots less 1, so that a product
 * is a coarse root and a small correction. */
typedef struct {
    int shift;
    td_root *coarse, *fine;
} td_roots;

/* Give back `coarse` afterwards. */
td_roots td_borrow_roots(td_runtime *runtime, int64_t n);

static inline td_root td_root_at(const td_roots *roots, int64_t k) {
    const td_root a = roots->coarse[k >> roots->shift], b = roots->fine[k & ((1 << roots->shift) - 1)];
    return (td_root){a.re + (a.re * b.re - a.im * b.im), a.im + (a.re * b.im + a.im * b.re)};
}
