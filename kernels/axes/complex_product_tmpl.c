/* As for real products, the total is held in doubles and its exponent apart. */
#include <math.h>

#include "base/checked.h"
#include "kernels/axes/reducer.h"
#include "kernels/template.h"

typedef struct {
    double re, im;
} pair;

static inline pair times(pair a, pair b) {
    return (pair){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
static inline double size_of(pair z) { return fabs(z.re) + fabs(z.im); }

static inline bool is_in_range(pair z) {
    double size = size_of(z);
    return (size > 0x1p-900) & (size < 0x1p900);
}

static __attribute__((noinline)) pair near_one(pair z, int64_t *exponent) {
    if (!isfinite(z.re) || !isfinite(z.im)) return z;
    int shift;
    (void)frexp(fmax(fabs(z.re), fabs(z.im)), &shift);
    *exponent += shift;
    return (pair){ldexp(z.re, -shift), ldexp(z.im, -shift)};
}

static inline pair multiply(pair total, double re, double im, int64_t *exponent) {
    pair product = times(total, (pair){re, im});
    if (__builtin_expect(is_in_range(product), 1)) return product;
    if (!(size_of(total) > 0)) return product; /* 0 and NaN stay */
    return times(near_one(total, exponent), near_one((pair){re, im}, exponent));
}

static void start(td_totals totals, int64_t outputs) {
    for (int64_t i = 0; i < outputs; i++) {
        ((pair *)totals.value)[i] = (pair){1, 0};
        ((int64_t *)totals.extra)[i] = 0;
    }
}

static void multiply_rows(td_totals totals, const td_patch *patch) {
    for (int64_t row = 0; row < patch->outputs; row++) {
        const part *x = (const part *)patch->x + 2 * row * patch->stride, *end = x + 2 * patch->count;
        int64_t *exponent = (int64_t *)totals.extra + row;
        pair total = ((pair *)totals.value)[row];
        for (; x < end; x += 2) total = multiply(total, x[0], x[1], exponent);
        ((pair *)totals.value)[row] = total;
    }
}

/* In vectors, for the usual case: false, and `products` is of no use, if one of them needs rescaling. */
static __attribute__((noinline)) bool try_plain_products(const pair *restrict totals, const part *restrict x,
                                                         int64_t count, pair *restrict products) {
    int64_t drifted = 0;
    for (int64_t i = 0; i < count; i++) {
        products[i] = times(totals[i], (pair){x[2 * i], x[2 * i + 1]});
        bool was_nonzero = size_of(totals[i]) > 0;
        drifted |= !is_in_range(products[i]) & was_nonzero;
    }
    return !drifted;
}

static void multiply_columns(td_totals totals, const td_patch *patch) {
    enum { WIDTH = 128 };
    pair products[WIDTH];
    for (int64_t row = 0; row < patch->count; row++) {
        for (int64_t first = 0; first < patch->outputs; first += WIDTH) {
            const part *x = (const part *)patch->x + 2 * (row * patch->stride + first);
            pair *total = (pair *)totals.value + first;
            int64_t count = td_min(WIDTH, patch->outputs - first),
                    *exponents = (int64_t *)totals.extra + first;
            if (try_plain_products(total, x, count, products))
                memcpy(total, products, (size_t)count * sizeof *total);
            else
                for (int64_t i = 0; i < count; i++)
                    total[i] = multiply(total[i], x[2 * i], x[2 * i + 1], &exponents[i]);
        }
    }
}

static void merge(td_totals totals, td_totals later, int64_t outputs) {
    pair *total = totals.value, *more = later.value;
    int64_t *exponent = totals.extra;
    for (int64_t i = 0; i < outputs; i++) {
        exponent[i] += ((int64_t *)later.extra)[i];
        total[i] = multiply(total[i], more[i].re, more[i].im, &exponent[i]);
    }
}

static bool finish(td_totals totals, int64_t outputs, int64_t count, void *out) {
    (void)count;
    for (int64_t i = 0; i < outputs; i++) {
        pair z = ((pair *)totals.value)[i];
        int exponent = (int)td_max(td_min(((int64_t *)totals.extra)[i], 4096), -4096);
        if (exponent) z = (pair){ldexp(z.re, exponent), ldexp(z.im, exponent)};
        ((part *)out)[2 * i] = (part)z.re;
        ((part *)out)[2 * i + 1] = (part)z.im;
    }
    return true;
}

const td_reducer TD_NAME(product) = {sizeof(pair),  sizeof(int64_t),  2.5,   start,
                                     multiply_rows, multiply_columns, merge, finish};
