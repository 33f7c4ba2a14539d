/* As for real products, the total is held in doubles and its exponent apart. */
#include <math.h>

#include "base/checked.h"
#include "kernels/axes/reducer.h"
#include "kernels/template.h"

typedef struct {
    double re, im;
} pair;

static __attribute__((noinline)) pair rescale(pair z, double size, int64_t *exponent) {
    int shift;
    (void)frexp(size, &shift);
    *exponent += shift;
    return (pair){ldexp(z.re, -shift), ldexp(z.im, -shift)};
}

static inline pair multiply(pair a, double re, double im, int64_t *exponent) {
    pair z = {a.re * re - a.im * im, a.re * im + a.im * re};
    double size = fabs(z.re) + fabs(z.im);
    bool drifted = (size > 0x1p100 && size < INFINITY) || (size < 0x1p-100 && size > 0);
    return __builtin_expect(drifted, 0) ? rescale(z, size, exponent) : z;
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

static void multiply_columns(td_totals totals, const td_patch *patch) {
    pair *total = totals.value;
    for (int64_t row = 0; row < patch->count; row++) {
        const part *x = (const part *)patch->x + 2 * row * patch->stride;
        for (int64_t i = 0, outputs = patch->outputs; i < outputs; i++)
            total[i] = multiply(total[i], x[2 * i], x[2 * i + 1], (int64_t *)totals.extra + i);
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

const td_reducer TD_NAME(product) = {sizeof(pair), sizeof(int64_t), 2.5, start, multiply_rows, multiply_columns, merge, finish};
