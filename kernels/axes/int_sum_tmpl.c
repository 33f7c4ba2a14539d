/* Sums and products of integers, whole and running, in 64 bits that wrap. */
#include "base/checked.h"
#include "kernels/axes/reducer.h"
#include "kernels/template.h"

/* Narrow integers are first added in blocks, in lanes that are just wide enough for that. */
#if defined TD_IS_INT8 || defined TD_IS_INT16
typedef int32_t subtotal;
#elif defined TD_IS_UINT8 || defined TD_IS_UINT16
typedef uint32_t subtotal;
#else
typedef uint64_t subtotal;
#endif
enum { BLOCK = 1 << 15 };

static inline uint64_t extend(elem x) { return (uint64_t)(int64_t)x; }

static void start_sum(td_totals totals, int64_t outputs) {
    memset(totals.value, 0, (size_t)outputs * sizeof(uint64_t));
}

static void sum_rows(td_totals totals, const td_patch *shared) {
    const td_patch patch = *shared;
    for (int64_t row = 0; row < patch.outputs; row++) {
        const elem *x = (const elem *)patch.x + row * patch.stride;
        for (int64_t first = 0; first < patch.count; first += BLOCK) {
            subtotal sum = 0;
#pragma GCC unroll 2
            for (int64_t i = first, end = td_min(first + BLOCK, patch.count); i < end; i++)
                sum += (subtotal)x[i];
            ((uint64_t *)totals.value)[row] += (uint64_t)sum;
        }
    }
}

static void sum_columns(td_totals totals, const td_patch *shared) {
    const td_patch patch = *shared;
    uint64_t *restrict sums = totals.value;
    const int64_t stride = patch.stride, quarter = patch.count / 4, gap = quarter * stride;
    for (int64_t row = 0; row < quarter; row++) { /* four long streams */
        const elem *restrict x = (const elem *)patch.x + row * stride;
        for (int64_t i = 0; i < patch.outputs; i++) {
            subtotal sum =
                (subtotal)x[i] + (subtotal)x[i + gap] + (subtotal)x[i + 2 * gap] + (subtotal)x[i + 3 * gap];
            sums[i] += (uint64_t)sum;
        }
    }
    for (int64_t row = 4 * quarter; row < patch.count; row++) {
        for (int64_t i = 0; i < patch.outputs; i++)
            sums[i] += extend(((const elem *)patch.x)[row * stride + i]);
    }
}

static void merge_sums(td_totals totals, td_totals later, int64_t outputs) {
    uint64_t *restrict sums = totals.value, *restrict more = later.value;
    for (int64_t i = 0; i < outputs; i++) sums[i] += more[i];
}

static bool finish(td_totals totals, int64_t outputs, int64_t count, void *out) {
    (void)count;
    memcpy(out, totals.value, (size_t)outputs * sizeof(uint64_t));
    return true;
}

const td_reducer TD_NAME(sum) = {sizeof(uint64_t), 0,           0.12,       start_sum,
                                 sum_rows,         sum_columns, merge_sums, finish};

/* ---- Running totals ---- */

TD_INLINE uint64_t take_in(bool multiplies, uint64_t total, elem x) {
    return multiplies ? total * extend(x) : total + extend(x);
}

TD_INLINE void scan_rows(bool multiplies, const td_totals *totals, const td_sweep_patch *sweep) {
    const elem *x = sweep->patch.x;
    uint64_t *out = sweep->out;
    for (int64_t rows = sweep->patch.outputs, count = sweep->patch.count; rows > 0;
         rows--, x += count, out += count) {
        uint64_t total = totals ? *(uint64_t *)totals->value : multiplies;
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++) out[i] = total = take_in(multiplies, total, x[i]);
    }
}

TD_INLINE void scan_columns(bool multiplies, uint64_t *restrict totals, const td_sweep_patch *sweep) {
    const td_patch patch = sweep->patch;
    for (int64_t row = 0; row < patch.count; row++) {
        const elem *x = (const elem *)patch.x + row * patch.stride;
        uint64_t *out = (uint64_t *)sweep->out + row * patch.stride;
        for (int64_t i = 0; i < patch.outputs; i++) out[i] = totals[i] = take_in(multiplies, totals[i], x[i]);
    }
}

static void cumsum_rows(const td_totals *totals, const td_sweep_patch *sweep, void *scratch) {
    (void)scratch;
    scan_rows(false, totals, sweep);
}
static void cumsum_columns(td_totals totals, const td_sweep_patch *sweep) {
    scan_columns(false, totals.value, sweep);
}

const td_sweeper TD_NAME(cumsum) = {&TD_NAME(sum), .nanoseconds = 0.5, .is_running = true,
                                    .write_rows = cumsum_rows, .write_columns = cumsum_columns};

/* ---- Product: in scalar code, since these vectors have no 64-bit multiplication ---- */

static void start_product(td_totals totals, int64_t outputs) {
    for (int64_t i = 0; i < outputs; i++) ((uint64_t *)totals.value)[i] = 1;
}

/* Multiplies each total by `count` elements that are `step` apart. */
static __attribute__((noinline)) void multiply(uint64_t *totals, int64_t outputs, int64_t stride,
                                               const elem *x, int64_t count, int64_t step) {
    for (int64_t output = 0; output < outputs; output++, x += stride) {
        uint64_t product = totals[output];
        int64_t i = 0;
        for (; i + 4 <= count; i += 4) {
            uint64_t four = extend(x[i * step]) * extend(x[(i + 1) * step]) * extend(x[(i + 2) * step]) *
                            extend(x[(i + 3) * step]);
            __asm__("" : "+r"(four)); /* or the compiler would make one long chain of it, or vectors */
            product *= four;
        }
        for (; i < count; i++) product *= extend(x[i * step]);
        totals[output] = product;
    }
}

static void multiply_rows(td_totals totals, const td_patch *patch) {
    multiply(totals.value, patch->outputs, patch->stride, patch->x, patch->count, 1);
}

static void multiply_columns(td_totals totals, const td_patch *patch) {
    for (int64_t row = 0; row < patch->count; row += 8)
        multiply(totals.value, patch->outputs, 1, (const elem *)patch->x + row * patch->stride,
                 td_min(patch->count - row, 8), patch->stride);
}

static void merge_products(td_totals totals, td_totals later, int64_t outputs) {
    for (int64_t i = 0; i < outputs; i++) ((uint64_t *)totals.value)[i] *= ((uint64_t *)later.value)[i];
}

const td_reducer TD_NAME(product) = {
    sizeof(uint64_t), 0, 0.5, start_product, multiply_rows, multiply_columns, merge_products, finish};

static void cumprod_rows(const td_totals *totals, const td_sweep_patch *sweep, void *scratch) {
    (void)scratch;
    scan_rows(true, totals, sweep);
}
static void cumprod_columns(td_totals totals, const td_sweep_patch *sweep) {
    scan_columns(true, totals.value, sweep);
}

const td_sweeper TD_NAME(cumprod) = {&TD_NAME(product), .nanoseconds = 1, .is_running = true,
                                     .write_rows = cumprod_rows, .write_columns = cumprod_columns};
