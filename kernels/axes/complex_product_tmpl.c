/* As for real products, the total is held in doubles and its exponent apart. */
#include "kernels/axes/lanes.h"
#include "kernels/axes/reducer.h"
#include "kernels/scaled.h"

typedef struct {
    double re, im;
} complex_total;

static inline complex_total times(complex_total a, complex_total b) {
    return (complex_total){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
static inline double size_of(complex_total z) { return fabs(z.re) + fabs(z.im); }

static inline bool is_in_range(complex_total z) {
    double size = size_of(z);
    return (size > 0x1p-900) & (size < 0x1p900);
}

static __attribute__((noinline)) complex_total multiply_scaled(complex_total total, double re, double im,
                                                               int64_t *exponent) {
    const td_scaled product = td_scaled_times((td_scaled){total.re, total.im, *exponent}, re, im, true);
    *exponent = product.exponent;
    return (complex_total){product.re, product.im};
}

static inline void store_product(complex_total total, int64_t exponent, part *out) {
    for (int which = 0; which < 2; which++)
        out[which] = (part)td_scaled_part((td_scaled){total.re, total.im, exponent}, which);
}

static inline complex_total multiply(complex_total total, double re, double im, int64_t *exponent) {
    complex_total product = times(total, (complex_total){re, im});
    if (__builtin_expect(is_in_range(product), 1)) return product;
    if (!(size_of(total) > 0)) return product; /* 0 and NaN stay */
    return multiply_scaled(total, re, im, exponent);
}

static void start(td_totals totals, int64_t outputs) {
    for (int64_t i = 0; i < outputs; i++) {
        ((complex_total *)totals.value)[i] = (complex_total){1, 0};
        ((int64_t *)totals.extra)[i] = 0;
    }
}

static void multiply_rows(td_totals totals, const td_patch *patch) {
    for (int64_t row = 0; row < patch->outputs; row++) {
        const part *x = (const part *)patch->x + 2 * row * patch->stride, *end = x + 2 * patch->count;
        int64_t *exponent = (int64_t *)totals.extra + row;
        complex_total total = ((complex_total *)totals.value)[row];
        for (; x < end; x += 2) total = multiply(total, x[0], x[1], exponent);
        ((complex_total *)totals.value)[row] = total;
    }
}

/* DOUBLES numbers, in the order in which `unzip` leaves them. */
typedef struct {
    td_f64v re, im;
} complex_totals;

/* Exchanges the odd lanes of a with the even lanes of b, so it also undoes itself. */
TD_INLINE complex_totals unzip(td_f64v a, td_f64v b) {
#ifdef __SSE2__
    return (complex_totals){TD_X86(unpacklo_pd)(a, b), TD_X86(unpackhi_pd)(a, b)};
#else
    return (complex_totals){{a[0], b[0]}, {a[1], b[1]}};
#endif
}

TD_INLINE complex_totals load_pairs(const part *x) {
    return unzip(load_as_doubles(x, DOUBLES, 0), load_as_doubles(x + DOUBLES, DOUBLES, 0));
}

TD_INLINE complex_totals times_each(complex_totals a, complex_totals b) {
    return (complex_totals){td_fma(a.re, b.re, -(a.im * b.im)), td_fma(a.re, b.im, a.im * b.re)};
}

TD_INLINE td_f64v sizes_of(complex_totals z) { return td_vabs(z.re) + td_vabs(z.im); }
TD_INLINE td_i64v lie_within(complex_totals z, double bound) {
    return (sizes_of(z) > 1 / bound) & (sizes_of(z) < bound);
}

/* A double holds the product of any six floats, but that of two doubles has to be checked. */
enum { IS_DOUBLE = sizeof(part) == sizeof(double), HALF_BAND = IS_DOUBLE ? 2 : 3, BAND = 2 * HALF_BAND };

TD_INLINE complex_totals half_band(const part *x, int64_t stride) {
    const complex_totals two = times_each(load_pairs(x), load_pairs(x + stride));
    return HALF_BAND == 2 ? two : times_each(two, load_pairs(x + 2 * stride));
}

/* The usual case for one row or a band of them: false, with nothing done, if a product needs rescaling. */
TD_INLINE bool multiply_plainly(double *totals, const part *x, int64_t stride, int rows) {
    complex_totals factor = load_pairs(x);
    td_i64v is_unsafe = {0};
    if (rows == BAND) {
        const complex_totals upper = half_band(x, stride), lower = half_band(x + HALF_BAND * stride, stride);
        if (IS_DOUBLE) is_unsafe = ~(lie_within(upper, 0x1p450) & lie_within(lower, 0x1p450));
        factor = times_each(upper, lower);
    }
    const complex_totals before = unzip(td_load(totals), td_load(totals + DOUBLES)),
                         after = times_each(before, factor);
    const td_i64v has_left = ~lie_within(after, 0x1p900);
    if (td_any(is_unsafe | has_left) && td_any(is_unsafe | (has_left & (sizes_of(before) > 0)))) return false;
    const complex_totals zipped = unzip(after.re, after.im);
    td_store(totals, zipped.re), td_store(totals + DOUBLES, zipped.im);
    return true;
}

TD_INLINE void multiply_band(td_totals totals, const part *x, int64_t outputs, int64_t stride, int rows) {
    complex_total *total = totals.value;
    for (int64_t first = 0; first < outputs; first += DOUBLES) {
        if (first + DOUBLES <= outputs &&
            multiply_plainly((double *)(total + first), x + 2 * first, stride, rows))
            continue;
        for (int64_t i = first; i < td_min(first + DOUBLES, outputs); i++)
            for (int64_t r = 0; r < rows; r++)
                total[i] = multiply(total[i], x[r * stride + 2 * i], x[r * stride + 2 * i + 1],
                                    (int64_t *)totals.extra + i);
    }
}

static void multiply_columns(td_totals totals, const td_patch *patch) {
    const part *x = patch->x;
    const int64_t stride = 2 * patch->stride;
    int64_t row = 0;
    for (; row + BAND <= patch->count; row += BAND)
        multiply_band(totals, x + row * stride, patch->outputs, stride, BAND);
    for (; row < patch->count; row++) multiply_band(totals, x + row * stride, patch->outputs, stride, 1);
}

static void merge(td_totals totals, td_totals later, int64_t outputs) {
    complex_total *total = totals.value, *more = later.value;
    int64_t *exponent = totals.extra;
    for (int64_t i = 0; i < outputs; i++) {
        exponent[i] += ((int64_t *)later.extra)[i];
        total[i] = multiply(total[i], more[i].re, more[i].im, &exponent[i]);
    }
}

static bool finish(td_totals totals, int64_t outputs, int64_t count, void *out) {
    (void)count;
    for (int64_t i = 0; i < outputs; i++)
        store_product(((complex_total *)totals.value)[i], ((int64_t *)totals.extra)[i], (part *)out + 2 * i);
    return true;
}

const td_reducer TD_NAME(product) = {sizeof(complex_total), sizeof(int64_t),  2.5,   start,
                                     multiply_rows,         multiply_columns, merge, finish};

static void cumprod_rows(const td_totals *totals, const td_sweep_patch *sweep, void *scratch) {
    (void)scratch;
    const part *x = sweep->patch.x;
    part *out = sweep->out;
    for (int64_t row = 0; row < sweep->patch.outputs; row++) {
        complex_total total = totals ? *(complex_total *)totals->value : (complex_total){1, 0};
        int64_t exponent = totals ? *(int64_t *)totals->extra : 0;
        for (const part *end = x + 2 * sweep->patch.count; x < end; x += 2, out += 2) {
            total = multiply(total, x[0], x[1], &exponent);
            store_product(total, exponent, out);
        }
    }
}

static void cumprod_columns(td_totals totals, const td_sweep_patch *sweep) {
    complex_total *total = totals.value;
    int64_t *exponent = totals.extra;
    for (int64_t row = 0; row < sweep->patch.count; row++) {
        const part *x = (const part *)sweep->patch.x + 2 * row * sweep->patch.stride;
        part *out = (part *)sweep->out + 2 * row * sweep->patch.stride;
        for (int64_t i = 0; i < sweep->patch.outputs; i++) {
            total[i] = multiply(total[i], x[2 * i], x[2 * i + 1], exponent + i);
            store_product(total[i], exponent[i], out + 2 * i);
        }
    }
}

const td_sweeper TD_NAME(cumprod) = {&TD_NAME(product), .nanoseconds = 3, .is_running = true,
                                     .write_rows = cumprod_rows, .write_columns = cumprod_columns};
