/* Sums, means and real products of the inexact dtypes, whole and running, all held in doubles.
 *
 * That is wide enough for a sum of floats. A sum of doubles carries the exact error of every addition beside
 * it, and if it overflows on the way, a second pass adds the elements scaled down. A product carries its
 * exponent apart, so that no lane or tile overflows on its own: 0 times many large numbers is 0 in any order.
 */
#include "kernels/axes/lanes.h"
#include "kernels/axes/terms.h"

typedef enum { SUM, SCALED_SUM, PRODUCT } fold;

#define SCALE 0x1p-64

typedef struct {
    td_f64v value, extra;
} partial_result;

#ifdef PART_IS_DOUBLE
enum { COMPENSATES = 1 };
#else
enum { COMPENSATES = 0 };
#endif

TD_INLINE bool has_extra(fold kind) { return kind == PRODUCT || COMPENSATES; }
TD_INLINE part neutral(fold kind) { return kind == PRODUCT ? 1 : -0.0F; }
TD_INLINE partial_result empty(fold kind) { return (partial_result){td_splat((double)neutral(kind)), {0}}; }

/* Knuth's two-sum. Some of its subtractions are written as products, to share the work with the multipliers.
 */
TD_INLINE partial_result add(partial_result total, td_f64v x) {
    td_f64v sum = total.value + x;
    if (!COMPENSATES) return (partial_result){sum, total.extra};
    td_f64v minus_one = td_splat(-1.0);
    td_f64v share = sum - total.value, lost = td_fma(td_fma(share, minus_one, sum), minus_one, total.value);
    return (partial_result){sum, total.extra + (lost + td_fma(share, minus_one, x))};
}

/* Leaves the value in [0.5, 1), unless it is 0 or not finite. */
TD_INLINE partial_result multiply(partial_result total, td_f64v x) {
#ifdef PART_IS_DOUBLE
    td_i64v is_tiny = td_vabs(x) < 0x1p-900; /* the product could be subnormal, and lose bits */
    x = td_select(is_tiny, x * 0x1p128, x);
    total.extra -= (td_f64v)((td_i64v)td_splat(128.0) & is_tiny);
#endif
    const uint64_t exponent_bits = 0x7ffULL << 52;
    td_f64v product = total.value * x, power = (td_f64v)((td_u64v)product & exponent_bits);
    td_i64v is_normal = (power > 0) & (power < INFINITY);
    td_f64v fraction = (td_f64v)(((td_u64v)product & ~exponent_bits) | 0x3feULL << 52);
    td_f64v exponent = (td_f64v)((td_u64v)power >> 52 | (td_u64v)td_splat(0x1p52)) - (0x1p52 + 0x3fe);
    return (partial_result){td_select(is_normal, fraction, product),
                            total.extra + (td_f64v)((td_i64v)exponent & is_normal)};
}

TD_INLINE partial_result take_in(fold kind, partial_result total, td_f64v x) {
    return kind == PRODUCT ? multiply(total, x) : add(total, x);
}

TD_INLINE td_f64v load_terms(fold kind, const number *x, int64_t present) {
    const td_f64v terms = load_as_doubles(x, present, neutral(kind));
    return kind == SCALED_SUM ? terms * SCALE : terms;
}

/* Whether the plain product of up to 8 vectors is safe. A double holds that of six floats of any size. */
TD_INLINE bool multiply_plainly(const number *x, int count, int64_t step, int64_t present, td_f64v *product) {
    td_f64v least = td_splat(1.0), most = *product = least;
#pragma GCC unroll 4
    for (int i = 0; i < count; i += 2) {
        td_f64v pair = load_as_doubles(x + i * step, present, 1);
        if (i + 1 < count) pair *= load_as_doubles(x + (i + 1) * step, present, 1);
        least = td_vmin(td_vabs(pair), least), most = td_vmax(td_vabs(pair), most);
        *product *= pair;
    }
    return !COMPENSATES || !td_any((least < 0x1p-220) | (most > 0x1p220));
}

/* Takes in `count` vectors that are `step` apart. */
TD_INLINE partial_result take_in_several(fold kind, partial_result total, const number *x, int count,
                                         int64_t step, int64_t present) {
    td_f64v product;
    if (kind == PRODUCT && count > 1 && multiply_plainly(x, count, step, present, &product))
        return multiply(total, product);
    for (int i = 0; i < count; i++) total = take_in(kind, total, load_terms(kind, x + i * step, present));
    return total;
}

TD_INLINE partial_result combine(fold kind, partial_result a, partial_result b) {
    if (has_extra(kind)) a.extra += b.extra;
    return take_in(kind, a, b.value);
}

/* An infinite sum has a NaN for its error, and an error of 0 must not turn -0 into 0. */
TD_INLINE td_f64v sum_of(partial_result total) {
    if (!COMPENSATES) return total.value;
    return td_select(td_vabs(total.extra) > 0, total.value + total.extra, total.value);
}

/* The exponent is applied in two halves, each of which a double can hold. */
TD_INLINE td_f64v product_of(partial_result total) {
    td_f64v exponent = td_vmax(td_vmin(total.extra, td_splat(2044.0)), td_splat(-2044.0));
    td_u64v biased = (td_u64v)(exponent + (0x1p52 + 2 * 1023)) & 0xfff, half = biased >> 1;
    return total.value * (td_f64v)(half << 52) * (td_f64v)((biased - half) << 52);
}

TD_INLINE td_f64v result_of(fold kind, partial_result total) {
    return kind == PRODUCT ? product_of(total) : sum_of(total);
}

/* Returns the lanes that need the second pass, which is SCALED_SUM. */
TD_INLINE td_i64v store_results(fold kind, number *out, int64_t present, td_f64v results) {
    if (kind == SCALED_SUM) {
        const td_f64v first = load_as_doubles(out, present, 0);
        results = td_select(td_vabs(first) < INFINITY, first, results * (1 / SCALE));
    }
    store_from_doubles(out, present, results);
    return kind == SUM && COMPENSATES ? ~(td_vabs(results) < INFINITY) : (td_i64v){0};
}

TD_INLINE partial_result load_partial(fold kind, td_totals totals, int64_t at, int64_t present) {
    partial_result total = {load_doubles((double *)totals.value + at, present, 0), {0}};
    if (has_extra(kind)) total.extra = load_doubles((double *)totals.extra + at, present, 0);
    return total;
}

TD_INLINE void store_partial(fold kind, td_totals totals, int64_t at, int64_t present, partial_result total) {
    store_doubles((double *)totals.value + at, present, total.value);
    if (has_extra(kind)) store_doubles((double *)totals.extra + at, present, total.extra);
}

TD_INLINE void start(fold kind, td_totals totals, int64_t outputs) {
    FOR_EACH_VECTOR(DOUBLES, outputs * PARTS, store_partial(kind, totals, at, present, empty(kind)));
}

TD_INLINE void merge(fold kind, td_totals totals, td_totals later, int64_t outputs) {
    for (int64_t at = 0, count = outputs * PARTS; at < count; at += DOUBLES) {
        partial_result total = combine(kind, load_partial(kind, totals, at, count - at),
                                       load_partial(kind, later, at, count - at));
        store_partial(kind, totals, at, count - at, total);
    }
}

/* The result is in the first PARTS lanes. */
TD_INLINE partial_result fold_row(fold kind, const number *x, int64_t count) {
    const int each = kind == PRODUCT ? 4 : COMPENSATES ? 1 : 2;
    four_pieces pieces = in_four_pieces(count, each * DOUBLES);
    partial_result chains[4] = {empty(kind), empty(kind), empty(kind), empty(kind)};
    for (int64_t at = 0; at < pieces.end; at += pieces.step) {
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++)
            chains[i] = take_in_several(kind, chains[i], x + at + i * pieces.gap, each, DOUBLES, DOUBLES);
    }
    partial_result total =
        combine(kind, combine(kind, chains[0], chains[1]), combine(kind, chains[2], chains[3]));
    x += pieces.done;
    count -= pieces.done;
    FOR_EACH_VECTOR(DOUBLES, count, total = take_in(kind, total, load_terms(kind, x + at, present)));
#pragma GCC unroll 3
    for (size_t bytes = TD_VECTOR_BYTES / 2; bytes >= PARTS * sizeof(double); bytes /= 2) {
        partial_result swapped = {(td_f64v)td_swap_groups((td_i32v)total.value, bytes),
                                  (td_f64v)td_swap_groups((td_i32v)total.extra, bytes)};
        total = combine(kind, total, swapped);
    }
    return total;
}

TD_INLINE void add_rows(fold kind, td_totals totals, td_patch patch) {
    for (int64_t row = 0; row < patch.outputs; row++) {
        partial_result before = empty(kind);
        for (int i = 0; i < PARTS; i++) {
            before.value[i] = ((double *)totals.value)[row * PARTS + i];
            if (has_extra(kind)) before.extra[i] = ((double *)totals.extra)[row * PARTS + i];
        }
        partial_result total =
            fold_row(kind, (const number *)patch.x + row * patch.stride * PARTS, patch.count * PARTS);
        store_partial(kind, totals, row * PARTS, PARTS, combine(kind, before, total));
    }
}

TD_INLINE void add_whole_rows(fold kind, td_totals totals, const number *x, int64_t width, int64_t stride,
                              int rows) {
    FOR_EACH_VECTOR(DOUBLES, width, {
        partial_result total =
            take_in_several(kind, load_partial(kind, totals, at, present), x + at, rows, stride, present);
        store_partial(kind, totals, at, present, total);
    });
}

TD_INLINE void add_columns(fold kind, td_totals totals, td_patch patch) {
    const number *x = patch.x;
    int64_t width = patch.outputs * PARTS, stride = patch.stride * PARTS, row = 0;
    const int rows = kind == PRODUCT ? (COMPENSATES ? 8 : 6) : (COMPENSATES ? 4 : 8);
    /* Rows that are read together lie far apart, so that the next ones continue their streams. */
    const int64_t apart = patch.count / rows;
    for (; row < apart; row++) add_whole_rows(kind, totals, x + row * stride, width, apart * stride, rows);
    row *= rows;
    for (; kind == PRODUCT && row + 4 <= patch.count; row += 4)
        add_whole_rows(kind, totals, x + row * stride, width, stride, 4);
    for (; row < patch.count; row++) add_whole_rows(kind, totals, x + row * stride, width, stride, 1);
}

/* ---- Sum and mean ---- */

static void start_sum(td_totals totals, int64_t outputs) { start(SUM, totals, outputs); }
static void sum_rows(td_totals totals, const td_patch *patch) { add_rows(SUM, totals, *patch); }
static void sum_columns(td_totals totals, const td_patch *patch) { add_columns(SUM, totals, *patch); }
static void merge_sums(td_totals totals, td_totals later, int64_t outputs) {
    merge(SUM, totals, later, outputs);
}

TD_INLINE bool finish(fold kind, bool is_mean, td_totals totals, int64_t outputs, int64_t count,
                      number *out) {
    td_i64v overflowed = {0};
    FOR_EACH_VECTOR(DOUBLES, outputs * PARTS, {
        td_f64v results = result_of(kind, load_partial(kind, totals, at, present));
        if (is_mean) results /= (double)count;
        if (!is_mean && kind == SUM && count == 0) results = (td_f64v){0};
        overflowed |= store_results(kind, out + at, present, results);
    });
    return !td_any(overflowed);
}

static bool finish_sum(td_totals totals, int64_t outputs, int64_t count, void *out) {
    return finish(SUM, false, totals, outputs, count, out);
}
static bool finish_mean(td_totals totals, int64_t outputs, int64_t count, void *out) {
    return finish(SUM, true, totals, outputs, count, out);
}

#define SUMMING(rows, columns)                                                                               \
    .value_size = PARTS * sizeof(double), .extra_size = COMPENSATES ? PARTS * sizeof(double) : 0,            \
    .nanoseconds = PARTS * (COMPENSATES ? 0.3 : 0.12), .start = start_sum, .add_rows = (rows),               \
    .add_columns = (columns), .merge = merge_sums

#ifdef PART_IS_DOUBLE
static void sum_scaled_rows(td_totals totals, const td_patch *patch) { add_rows(SCALED_SUM, totals, *patch); }
static void sum_scaled_columns(td_totals totals, const td_patch *patch) {
    add_columns(SCALED_SUM, totals, *patch);
}
static bool finish_scaled_sum(td_totals totals, int64_t outputs, int64_t count, void *out) {
    return finish(SCALED_SUM, false, totals, outputs, count, out);
}
static bool finish_scaled_mean(td_totals totals, int64_t outputs, int64_t count, void *out) {
    return finish(SCALED_SUM, true, totals, outputs, count, out);
}
static const td_reducer scaled_sum = {SUMMING(sum_scaled_rows, sum_scaled_columns),
                                      .finish = finish_scaled_sum};
static const td_reducer scaled_mean = {SUMMING(sum_scaled_rows, sum_scaled_columns),
                                       .finish = finish_scaled_mean};
#define SECOND_PASS(name) .second_pass = &(name)
#else
#define SECOND_PASS(name)
#endif

const td_reducer TD_NAME(sum) = {SUMMING(sum_rows, sum_columns), .finish = finish_sum,
                                 SECOND_PASS(scaled_sum)};
const td_reducer TD_NAME(mean) = {SUMMING(sum_rows, sum_columns), .finish = finish_mean,
                                  SECOND_PASS(scaled_mean)};

/* ---- Running totals ---- */

/* The lanes move up by `steps`, and `fill` comes in below. */
TD_INLINE td_f64v shift_up(td_f64v x, int steps, double fill) {
#if defined __AVX512F__
    return _mm512_permutex2var_pd(td_splat(fill), (__m512i)((td_i64v){8, 9, 10, 11, 12, 13, 14, 15} - steps),
                                  x);
#elif defined __AVX2__
    if (steps == 2) return _mm256_permute2f128_pd(td_splat(fill), x, 0x20);
    return _mm256_blend_pd(_mm256_permute4x64_pd(x, 0x90), td_splat(fill), 1);
#else
    (void)steps;
    return (td_f64v){fill, x[0]};
#endif
}

/* The last element, in the place of every element. */
TD_INLINE td_f64v spread_last(td_f64v x) {
#if defined __AVX512F__
    return _mm512_permutexvar_pd((__m512i)((td_i64v){6, 7, 6, 7, 6, 7, 6, 7} | (PARTS == 1)), x);
#elif defined __AVX2__
    return PARTS == 1 ? _mm256_permute4x64_pd(x, 0xff) : _mm256_permute2f128_pd(x, x, 0x11);
#else
    return PARTS == 1 ? td_splat(x[1]) : x;
#endif
}

/* Each vector's own running totals are found apart from the total before it, which keeps the chain short. */
TD_INLINE td_i64v scan_run(fold kind, partial_result before, const number *x, int64_t count, number *out) {
    td_i64v overflowed = {0};
    FOR_EACH_VECTOR(DOUBLES, count, {
        partial_result own = {load_terms(kind, x + at, present), {0}};
        if (kind == PRODUCT) own = multiply(empty(kind), own.value);
        _Pragma("GCC unroll 3") for (int steps = PARTS; steps < DOUBLES; steps *= 2) own = combine(
            kind, own,
            (partial_result){shift_up(own.value, steps, neutral(kind)), shift_up(own.extra, steps, 0)});
        overflowed |= store_results(kind, out + at, present, result_of(kind, combine(kind, before, own)));
        before = combine(kind, before, (partial_result){spread_last(own.value), spread_last(own.extra)});
    });
    return overflowed;
}

/* The rows go on from the totals, of which there is one or none. */
TD_INLINE void scan_rows(fold kind, const td_totals *totals, const td_sweep_patch *sweep) {
    partial_result before = empty(kind);
    for (int i = 0; totals && i < DOUBLES; i++) {
        before.value[i] = ((double *)totals->value)[i % PARTS];
        if (has_extra(kind)) before.extra[i] = ((double *)totals->extra)[i % PARTS];
    }
    td_i64v overflowed = {0};
    const int64_t count = sweep->patch.count * PARTS;
    for (int64_t at = 0, end = sweep->patch.outputs * count; at < end; at += count)
        overflowed |=
            scan_run(kind, before, (const number *)sweep->patch.x + at, count, (number *)sweep->out + at);
    if (td_any(overflowed)) *sweep->overflowed = true;
}

/* The totals have room for whole vectors here, as they start an array of their own. A narrow patch keeps them
 * in registers for many rows. */
TD_INLINE void scan_columns(fold kind, td_totals totals, const td_sweep_patch *sweep) {
    const td_patch patch = sweep->patch;
    int64_t width = patch.outputs * PARTS, stride = patch.stride * PARTS, band = width < 16 ? 64 : 4;
    td_i64v overflowed = {0};
    for (int64_t first = 0; first < patch.count; first += band) {
        const number *x = (const number *)patch.x + first * stride;
        number *out = (number *)sweep->out + first * stride;
        int64_t end = td_min(band, patch.count - first) * stride;
        FOR_EACH_VECTOR(DOUBLES, width, {
            partial_result total = load_partial(kind, totals, at, present);
            for (int64_t i = at; i < end; i += stride) {
                total = take_in(kind, total, load_terms(kind, x + i, present));
                overflowed |= store_results(kind, out + i, present, result_of(kind, total));
            }
            store_partial(kind, totals, at, DOUBLES, total);
        });
    }
    if (td_any(overflowed)) *sweep->overflowed = true;
}

#define SCANNING(rows, columns) .is_running = true, .write_rows = (rows), .write_columns = (columns)

#ifdef PART_IS_DOUBLE
static void scaled_cumsum_rows(const td_totals *totals, const td_sweep_patch *sweep, void *scratch) {
    (void)scratch;
    scan_rows(SCALED_SUM, totals, sweep);
}
static void scaled_cumsum_columns(td_totals totals, const td_sweep_patch *sweep) {
    scan_columns(SCALED_SUM, totals, sweep);
}
static const td_sweeper scaled_cumsum = {&scaled_sum, SCANNING(scaled_cumsum_rows, scaled_cumsum_columns)};
#endif

static void cumsum_rows(const td_totals *totals, const td_sweep_patch *sweep, void *scratch) {
    (void)scratch;
    scan_rows(SUM, totals, sweep);
}
static void cumsum_columns(td_totals totals, const td_sweep_patch *sweep) {
    scan_columns(SUM, totals, sweep);
}

const td_sweeper TD_NAME(cumsum) = {&TD_NAME(sum), .nanoseconds = PARTS * (COMPENSATES ? 1 : 0.5),
                                    SCANNING(cumsum_rows, cumsum_columns), SECOND_PASS(scaled_cumsum)};

/* ---- Product ---- */

#ifndef TD_IS_COMPLEX
static void start_product(td_totals totals, int64_t outputs) { start(PRODUCT, totals, outputs); }
static void multiply_rows(td_totals totals, const td_patch *patch) { add_rows(PRODUCT, totals, *patch); }
static void multiply_columns(td_totals totals, const td_patch *patch) {
    add_columns(PRODUCT, totals, *patch);
}
static void merge_products(td_totals totals, td_totals later, int64_t outputs) {
    merge(PRODUCT, totals, later, outputs);
}

static bool finish_product(td_totals totals, int64_t outputs, int64_t count, void *out) {
    return finish(PRODUCT, false, totals, outputs, count, out);
}

const td_reducer TD_NAME(product) = {
    sizeof(double), sizeof(double), 0.4, start_product, multiply_rows, multiply_columns,
    merge_products, finish_product,
};

static void cumprod_rows(const td_totals *totals, const td_sweep_patch *sweep, void *scratch) {
    (void)scratch;
    scan_rows(PRODUCT, totals, sweep);
}
static void cumprod_columns(td_totals totals, const td_sweep_patch *sweep) {
    scan_columns(PRODUCT, totals, sweep);
}

const td_sweeper TD_NAME(cumprod) = {&TD_NAME(product), .nanoseconds = 1.5,
                                     SCANNING(cumprod_rows, cumprod_columns)};
#endif

/* ---- For sums of other terms ---- */

#ifndef PART_IS_DOUBLE
static void widen_run(const void *x, int64_t count, double *to) {
    FOR_EACH_VECTOR(DOUBLES, count,
                    store_doubles(to + at, present, load_as_doubles((const number *)x + at, present, 0)));
}

const td_widener TD_NAME(widener) = {widen_run};
#endif
