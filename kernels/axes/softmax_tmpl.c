/* logsumexp, softmax and log_softmax. A line's totals are a shift and its excess, as doubles. The shift is
 * the line's maximum held within the finite numbers, so that infinities need no special case. The excess is
 * the sum of exp(x - shift) less 1. Terms of exactly 1 are counted apart, so that they do not round the small
 * ones away. */
#include <float.h>

#include "kernels/axes/lanes.h"
#include "kernels/axes/reducer.h"
#include "kernels/elementwise/vector_exp.h"

#ifdef PART_IS_DOUBLE
#define FINITE DBL_MAX
#define LOWEST_EXPONENT (-708)
#else
#define FINITE FLT_MAX
#define LOWEST_EXPONENT (-87)
#endif

enum {
    BLOCK = 64 * LANES /* terms that are added before they join the double */,
    COLUMNS = TD_SWEEP_COLUMNS
};

/* ---- Rows ---- */

typedef struct {
    vector shift;
    bool in_range; /* of td_exp_in_range, once shifted */
} extent;

TD_INLINE extent extent_of(const elem *x, int64_t count) {
    vector high = td_splat((part)-FINITE), low = td_splat((part)INFINITY);
    for (; count >= 4 * LANES; count -= 4 * LANES, x += 4 * LANES) {
        vector a = load(x, LANES, 0), b = load(x + LANES, LANES, 0);
        vector c = load(x + 2 * LANES, LANES, 0), d = load(x + 3 * LANES, LANES, 0);
        high = td_vmax(td_vmax(td_vmax(a, b), td_vmax(c, d)), high);
        low = td_vmin(td_vmin(td_vmin(a, b), td_vmin(c, d)), low);
    }
    for (int64_t at = 0; at + LANES <= count; at += LANES) {
        high = td_vmax(load(x + at, LANES, 0), high);
        low = td_vmin(load(x + at, LANES, 0), low);
    }
    if (count % LANES) high = td_vmax(load(x + count - count % LANES, count % LANES, -INFINITY), high);
    high = extreme_lane(high, true);
    return (extent){td_vmin(high, td_splat((part)FINITE)),
                    !td_any(low - high < LOWEST_EXPONENT) && high[0] <= FINITE};
}

/* What else happens while the exponentials keep the processor busy. */
typedef struct {
    const elem *upcoming; /* a row that is fetched into the cache */
    part *terms;          /* where softmax keeps the terms; */
    elem *previous;       /* if this is not NULL, the terms that they replace go here, times `by` */
    part by;
} overlapped_work;

/* Adds a term to `sum`, or if it is the maximum's, to `ones`. */
TD_INLINE void add_apart(vector shifted, vector term, vector *sum, vector *ones) {
    const vector_mask is_one = shifted == 0;
    *sum += (vector)((vector_mask)term & ~is_one), *ones += (vector)((vector_mask)term & is_one);
}

TD_INLINE void keep_term(overlapped_work also, int64_t at, int64_t present, vector term) {
    if (also.previous) store(also.previous + at, present, td_load(also.terms + at) * also.by);
    td_store(also.terms + at, term);
}

/* The usual case, in whole pairs of vectors. softmax keeps the terms and needs only their plain sum. */
TD_INLINE vector sum_in_range(bool keeps, const elem *x, int64_t at, int64_t end, vector shift,
                              overlapped_work also, vector *ones) {
    vector sum = {0}, counted = {0};
    for (; at < end; at += 2 * LANES) {
        for (int line = 0; line < 2 * LANES; line += 64 / sizeof(elem)) {
            __builtin_prefetch(also.upcoming + at + line);
            if (keeps && also.previous) /* this row's own place, which is written next */
                __builtin_prefetch(also.previous + (also.upcoming - x) + at + line, 1);
        }
        const vector a = load(x + at, LANES, 0) - shift, b = load(x + at + LANES, LANES, 0) - shift;
        const vector first = td_exp_in_range(a), second = td_exp_in_range(b);
        if (keeps) {
            keep_term(also, at, LANES, first);
            keep_term(also, at + LANES, LANES, second);
            sum += first + second;
        } else {
            vector pair = td_splat((part)-0.0), pair_ones = pair;
            add_apart(a, first, &pair, &pair_ones), add_apart(b, second, &pair, &pair_ones);
            sum += pair, counted += pair_ones;
        }
    }
    if (!keeps) *ones = counted;
    return sum;
}

/* These are functions apart so that their constants stay in registers. */
static __attribute__((noinline)) vector sum_and_keep(const elem *x, int64_t at, int64_t end, vector shift,
                                                     const overlapped_work *also) {
    return sum_in_range(true, x, at, end, shift, *also, NULL);
}
static __attribute__((noinline)) vector sum_and_count(const elem *x, int64_t at, int64_t end, vector shift,
                                                      const overlapped_work *also, vector *ones) {
    return sum_in_range(false, x, at, end, shift, *also, ones);
}

/* The sum of the terms if it keeps them, else the excess. */
TD_INLINE double exp_sum(bool keeps, const elem *x, int64_t count, extent row, overlapped_work also) {
    double sum = 0, all_ones = -1;
    for (int64_t at = 0; at < count;) {
        int64_t end = td_min(at + BLOCK, count), paired = end - end % (2 * LANES);
        vector terms = {0}, ones = {0};
        if (row.in_range && at < paired) {
            terms = keeps ? sum_and_keep(x, at, paired, row.shift, &also)
                          : sum_and_count(x, at, paired, row.shift, &also, &ones);
            at = paired;
        }
        for (; at < end; at += LANES) {
            int64_t present = td_min(end - at, LANES);
            vector shifted = load(x + at, present, row.shift[0]) - row.shift,
                   term = keep_first(td_exp(shifted), present);
            __builtin_prefetch(also.upcoming + at);
            if (keeps)
                keep_term(also, at, present, term), terms += term;
            else
                add_apart(shifted, term, &terms, &ones);
        }
        sum += lane_sum(terms)[0];
        if (!keeps) all_ones += lane_sum(ones)[0];
    }
    return keeps ? sum : all_ones + sum;
}

/* log1p is the slower, and above 1 it has no more digits to save. */
static inline double log_of_sum(double excess) { return excess < 1 ? log1p(excess) : log(1 + excess); }

static double summarize_row(const elem *x, int64_t count, const elem *upcoming, double *shift) {
    extent row = extent_of(x, count);
    *shift = row.shift[0];
    return exp_sum(false, x, count, row, (overlapped_work){upcoming});
}

/* ---- The totals ---- */

static void start(td_totals totals, int64_t outputs) {
    for (int64_t i = 0; i < outputs; i++) {
        ((double *)totals.value)[i] = -FINITE;
        ((double *)totals.extra)[i] = -1;
    }
}

static void merge(td_totals totals, td_totals later, int64_t outputs) {
    double *shifts = totals.value, *excesses = totals.extra;
    for (int64_t at = 0; at < outputs; at += DOUBLES) {
        int64_t present = outputs - at;
        td_f64v shift = load_doubles(shifts + at, present, 0),
                excess = load_doubles(excesses + at, present, -1);
        td_f64v next_shift = load_doubles((double *)later.value + at, present, 0);
        td_f64v next_excess = load_doubles((double *)later.extra + at, present, 0);
        if (td_any(excess != -1)) {
            td_f64v ratio = td_exp(-td_vabs(shift - next_shift));
            next_excess = td_select(shift < next_shift, (excess + 1) * ratio + next_excess,
                                    (next_excess + 1) * ratio + excess);
        }
        store_doubles(shifts + at, present, td_vmax(shift, next_shift));
        store_doubles(excesses + at, present, next_excess);
    }
}

static td_totals totals_from(td_totals totals, int64_t output) {
    return (td_totals){(double *)totals.value + output, (double *)totals.extra + output};
}

static void add_rows(td_totals totals, const td_patch *patch) {
    double shifts[COLUMNS], sums[COLUMNS];
    for (int64_t first = 0; first < patch->outputs; first += COLUMNS) {
        int64_t rows = td_min(COLUMNS, patch->outputs - first);
        for (int64_t i = 0; i < rows; i++) {
            const elem *x = (const elem *)patch->x + (first + i) * patch->stride;
            sums[i] = summarize_row(x, patch->count, i + 1 < rows ? x + patch->stride : x, &shifts[i]);
        }
        merge(totals_from(totals, first), (td_totals){shifts, sums}, rows);
    }
}

static void summarize_columns(const elem *x, int64_t width, int64_t rows, int64_t stride, double *shifts,
                              double *sums) {
    enum { ROWS = 8 };
    vector highs[COLUMNS / LANES];
    double counts[COLUMNS];
    for (int64_t at = 0; at < width; at += LANES) highs[at / LANES] = td_splat((part)-FINITE);
    for (int64_t first = 0; first < rows; first += ROWS) {
        int64_t end = td_min(first + ROWS, rows);
        FOR_EACH_VECTOR(LANES, width, {
            vector high = highs[at / LANES];
            for (int64_t row = first; row < end; row++)
                high = td_vmax(load(x + row * stride + at, present, 0), high);
            highs[at / LANES] = td_vmin(high, td_splat((part)FINITE));
        });
    }
    for (int64_t first = 0; first < rows; first += ROWS) {
        int64_t end = td_min(first + ROWS, rows);
        FOR_EACH_VECTOR(LANES, width, {
            vector high = highs[at / LANES], sum = {0}, ones = {0};
            for (int64_t row = first; row < end; row++) {
                const vector shifted = load(x + row * stride + at, present, 0) - high;
                add_apart(shifted, td_exp(shifted), &sum, &ones);
            }
            for (int half = 0; half < LANES / DOUBLES; half++) {
                const int64_t place = at + half * DOUBLES;
                td_f64v total = as_doubles(sum, half), count = as_doubles(ones, half);
                if (first > 0) total += td_load(sums + place), count += td_load(counts + place);
                td_store(sums + place, end == rows ? (count - 1) + total : total);
                td_store(counts + place, count);
                td_store(shifts + place, as_doubles(high, half));
            }
        });
    }
}

static void add_columns(td_totals totals, const td_patch *patch) {
    double shifts[COLUMNS], sums[COLUMNS];
    for (int64_t first = 0; first < patch->outputs; first += COLUMNS) {
        int64_t width = td_min(COLUMNS, patch->outputs - first);
        summarize_columns((const elem *)patch->x + first, width, patch->count, patch->stride, shifts, sums);
        merge(totals_from(totals, first), (td_totals){shifts, sums}, width);
    }
}

static bool finish(td_totals totals, int64_t outputs, int64_t count, void *out) {
    (void)count;
    for (int64_t i = 0; i < outputs; i++)
        ((elem *)out)[i] =
            narrow((wide)(((double *)totals.value)[i] + log_of_sum(((double *)totals.extra)[i])));
    return true;
}

#define NANOSECONDS (LANES == DOUBLES ? 1.0 : 0.4)
const td_reducer TD_NAME(logsumexp) = {sizeof(double), sizeof(double), NANOSECONDS, start,
                                       add_rows,       add_columns,    merge,       finish};

/* ---- The results ---- */

/* What multiplies exp(x - shift), or is subtracted from x - shift. A line with +inf has no distribution. */
TD_INLINE part normalizer(bool is_log, double excess) {
    return excess == INFINITY ? NAN : (part)(is_log ? log_of_sum(excess) : 1 / (1 + excess));
}

TD_INLINE vector normalized(bool is_log, vector shifted, vector by) {
    return is_log ? shifted - by : td_exp(shifted) * by;
}

TD_INLINE void write_row(bool is_log, const elem *x, int64_t count, double shift, double excess, elem *out) {
    vector by = td_splat(normalizer(is_log, excess));
    FOR_EACH_VECTOR(
        LANES, count,
        store(out + at, present, normalized(is_log, load(x + at, present, (part)shift) - (part)shift, by)));
}

TD_INLINE void write_columns(bool is_log, td_totals totals, td_patch patch, elem *results) {
    part shifts[COLUMNS + LANES], normalizers[COLUMNS + LANES];
    for (int64_t i = 0; i < patch.outputs; i++) {
        shifts[i] = (part)((double *)totals.value)[i];
        normalizers[i] = normalizer(is_log, ((double *)totals.extra)[i]);
    }
    td_store(shifts + patch.outputs, (vector){0});
    td_store(normalizers + patch.outputs, (vector){0});
    for (int64_t row = 0; row < patch.count; row++) {
        const elem *x = (const elem *)patch.x + row * patch.stride;
        elem *out = results + row * patch.stride;
        FOR_EACH_VECTOR(LANES, patch.outputs, {
            vector shifted = load(x + at, present, 0) - td_load(shifts + at);
            store(out + at, present, normalized(is_log, shifted, td_load(normalizers + at)));
        });
    }
}

/* Each row is written while the next is summed. */
static __attribute__((nonnull)) void softmax_whole_rows(const td_sweep_patch *sweep, void *scratch) {
    int64_t count = sweep->patch.count, rows = sweep->patch.outputs;
    const elem *x = sweep->patch.x;
    elem *out = sweep->out;
    overlapped_work also = {.terms = scratch};
    for (; rows > 0; rows--, x += count, out += count) {
        also.upcoming = rows > 1 ? x + count : x;
        also.by = normalizer(false, exp_sum(true, x, count, extent_of(x, count), also) - 1);
        also.previous = out;
    }
    FOR_EACH_VECTOR(LANES, count, store(out - count + at, present, td_load(also.terms + at) * also.by));
}

static void softmax_rows(const td_totals *totals, const td_sweep_patch *sweep, void *scratch) {
    if (totals)
        write_row(false, sweep->patch.x, sweep->patch.count, *(double *)totals->value,
                  *(double *)totals->extra, sweep->out);
    else
        softmax_whole_rows(sweep, scratch);
}

static void log_softmax_rows(const td_totals *totals, const td_sweep_patch *sweep, void *scratch) {
    (void)scratch;
    int64_t count = sweep->patch.count;
    const elem *x = sweep->patch.x;
    elem *out = sweep->out;
    for (int64_t rows = sweep->patch.outputs; rows > 0; rows--, x += count, out += count) {
        double shift = totals ? *(double *)totals->value : 0;
        const double excess =
            totals ? *(double *)totals->extra : summarize_row(x, count, rows > 1 ? x + count : x, &shift);
        write_row(true, x, count, shift, excess, out);
    }
}

static void softmax_columns(td_totals totals, const td_sweep_patch *sweep) {
    write_columns(false, totals, sweep->patch, sweep->out);
}
static void log_softmax_columns(td_totals totals, const td_sweep_patch *sweep) {
    write_columns(true, totals, sweep->patch, sweep->out);
}

const td_sweeper TD_NAME(softmax) = {
    .reducer = &TD_NAME(logsumexp),
    .nanoseconds = 1.5 * NANOSECONDS,
    .scratch_size = sizeof(part),
    .write_rows = softmax_rows,
    .write_columns = softmax_columns,
};

const td_sweeper TD_NAME(log_softmax) = {
    .reducer = &TD_NAME(logsumexp),
    .nanoseconds = 1.5 * NANOSECONDS,
    .write_rows = log_softmax_rows,
    .write_columns = log_softmax_columns,
};
