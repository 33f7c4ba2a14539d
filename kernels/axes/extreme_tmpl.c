/* Maximum and minimum, and where they first occur. A NaN beats every number and stays. */
#include "base/checked.h"
#include "kernels/axes/bits.h"
#include "kernels/axes/reducer.h"

#define NOINLINE __attribute__((noinline))

/* ---- The best of a run, and of four rows ---- */

#ifdef TD_IS_FLOAT
#include "kernels/axes/lanes.h"

typedef wide score;
TD_INLINE score score_of(elem x) { return widen(x); }
TD_INLINE elem element_of(score x) { return narrow(x); }
TD_INLINE score worst(bool largest) { return largest ? -INFINITY : INFINITY; }
TD_INLINE bool is_nan(score x) { return isnan(x); }

TD_INLINE vector better_lanes(bool largest, vector x, vector best) {
    return largest ? td_vmax(x, best) : td_vmin(x, best);
}

/* The lanes where either is NaN. */
TD_INLINE td_i32v unordered(vector a, vector b) {
#if defined __AVX512F__ && defined PART_IS_DOUBLE
    return (td_i32v)_mm512_movm_epi64(_mm512_cmp_pd_mask(a, b, _CMP_UNORD_Q));
#elif defined __AVX512F__
    return (td_i32v)_mm512_movm_epi32(_mm512_cmp_ps_mask(a, b, _CMP_UNORD_Q));
#elif defined __AVX2__ && defined PART_IS_DOUBLE
    return (td_i32v)_mm256_cmp_pd(a, b, _CMP_UNORD_Q);
#elif defined __AVX2__
    return (td_i32v)_mm256_cmp_ps(a, b, _CMP_UNORD_Q);
#else
    return ~(td_i32v)((a <= INFINITY) & (b <= INFINITY));
#endif
}

TD_INLINE score best_of(bool largest, const elem *x, int64_t count) {
    vector best = td_splat(worst(largest)), other = best;
    td_i32v nans = {0};
    four_pieces pieces = in_four_pieces(count, LANES);
    for (int64_t at = 0; at < pieces.end; at += pieces.step) {
        vector a = load(x + at, LANES, 0), b = load(x + at + pieces.gap, LANES, 0);
        vector c = load(x + at + 2 * pieces.gap, LANES, 0), d = load(x + at + 3 * pieces.gap, LANES, 0);
        best = better_lanes(largest, better_lanes(largest, a, b), best);
        other = better_lanes(largest, better_lanes(largest, c, d), other);
        nans |= unordered(a, b) | unordered(c, d);
    }
    FOR_EACH_VECTOR(LANES, count - pieces.done, {
        vector a = load(x + pieces.done + at, present, worst(largest));
        best = better_lanes(largest, a, best);
        nans |= unordered(a, a);
    });
    return td_any(nans) ? NAN : extreme_lane(better_lanes(largest, best, other), largest)[0];
}

TD_INLINE void absorb_rows(bool largest, score *best, const elem *const rows[4], int64_t width) {
    const elem *first = rows[0], *second = rows[1], *third = rows[2], *fourth = rows[3];
    FOR_EACH_VECTOR(LANES, width, {
        vector a = load(first + at, present, 0), b = load(second + at, present, 0);
        vector c = load(third + at, present, 0), d = load(fourth + at, present, 0);
        vector y = present < LANES ? td_load_first(best + at, present, 0) : td_load(best + at);
        y = better_lanes(largest,
                         better_lanes(largest, better_lanes(largest, a, b), better_lanes(largest, c, d)), y);
        y = td_select((vector_mask)(unordered(a, b) | unordered(c, d)), td_splat((part)NAN), y);
        if (present < LANES)
            td_store_first(best + at, present, y);
        else
            td_store(best + at, y);
    });
}
#else
typedef elem score;
TD_INLINE score score_of(elem x) { return x; }
TD_INLINE elem element_of(score x) { return x; }
TD_INLINE score worst(bool largest) { return largest ? TD_LOWEST : TD_HIGHEST; }
TD_INLINE bool is_nan(score x) {
    (void)x;
    return false;
}

TD_INLINE score pick(bool largest, score a, score b) { return (score)((largest ? a > b : a < b) ? a : b); }

/* Four quarters side by side shorten the chain of comparisons. The last reaches back to cover what is over.
 */
TD_INLINE score best_of(bool largest, const elem *x, int64_t count) {
    if (TD_DTYPE == TD_BOOL) return (score)(memchr(x, largest, (size_t)count) ? largest : !largest);
    int64_t length = td_min(td_ceil_div(count, 4 * BIT_LANES) * BIT_LANES, count), last = count - length;
    const elem *second = x + td_min(length, last), *third = x + td_min(2 * length, last), *fourth = x + last;
    score best = worst(largest);
    for (int64_t i = 0; i < length; i++) {
        score pairs = pick(largest, pick(largest, x[i], second[i]), pick(largest, third[i], fourth[i]));
        best = pick(largest, pairs, best);
    }
    return best;
}

TD_INLINE void absorb_rows(bool largest, score *restrict best, const elem *const rows[4], int64_t width) {
    const elem *a = rows[0], *b = rows[1], *c = rows[2], *d = rows[3];
    for (int64_t i = 0; i < width; i++)
        best[i] = pick(largest, pick(largest, pick(largest, a[i], b[i]), pick(largest, c[i], d[i])), best[i]);
}
#endif

static NOINLINE void raise_to_rows(score *restrict best, const elem *const rows[4], int64_t width) {
    absorb_rows(true, best, rows, width);
}
static NOINLINE void lower_to_rows(score *restrict best, const elem *const rows[4], int64_t width) {
    absorb_rows(false, best, rows, width);
}

static NOINLINE score largest_of(const elem *x, int64_t count) { return best_of(true, x, count); }
static NOINLINE score smallest_of(const elem *x, int64_t count) { return best_of(false, x, count); }

TD_INLINE bool beats(bool largest, score x, score best) {
    return (largest ? x > best : x < best) | is_nan(x);
}
TD_INLINE score better(bool largest, score x, score best) {
    return (score)(beats(largest, x, best) ? x : best);
}

/* ---- Maximum and minimum ---- */

static NOINLINE void fill(score *best, int64_t outputs, score value) {
    for (int64_t i = 0; i < outputs; i++) best[i] = value;
}

TD_INLINE void add_rows(bool largest, score *best, td_patch patch) {
    for (int64_t row = 0; row < patch.outputs; row++) {
        const elem *x = (const elem *)patch.x + row * patch.stride;
        best[row] = better(largest, (largest ? largest_of : smallest_of)(x, patch.count), best[row]);
    }
}

/* A row from each quarter at a time, which makes four long streams. The last may be read more than once. */
TD_INLINE void add_columns(bool largest, score *best, td_patch patch) {
    const int64_t quarter = td_ceil_div(patch.count, 4);
    for (int64_t row = 0; row < quarter; row++) {
        const elem *rows[4];
        for (int i = 0; i < 4; i++)
            rows[i] = (const elem *)patch.x + td_min(row + i * quarter, patch.count - 1) * patch.stride;
        (largest ? raise_to_rows : lower_to_rows)(best, rows, patch.outputs);
    }
}

TD_INLINE void merge(bool largest, score *restrict best, const score *restrict later, int64_t outputs) {
    for (int64_t i = 0; i < outputs; i++) best[i] = better(largest, later[i], best[i]);
}

static bool finish(td_totals totals, int64_t outputs, int64_t count, void *out) {
    (void)count;
    const score *restrict best = totals.value;
    elem *restrict results = out;
    for (int64_t i = 0; i < outputs; i++) results[i] = element_of(best[i]);
    return true;
}

static void start_max(td_totals totals, int64_t outputs) { fill(totals.value, outputs, worst(true)); }
static void start_min(td_totals totals, int64_t outputs) { fill(totals.value, outputs, worst(false)); }
static void max_rows(td_totals totals, const td_patch *patch) { add_rows(true, totals.value, *patch); }
static void min_rows(td_totals totals, const td_patch *patch) { add_rows(false, totals.value, *patch); }
static void max_columns(td_totals totals, const td_patch *patch) { add_columns(true, totals.value, *patch); }
static void min_columns(td_totals totals, const td_patch *patch) { add_columns(false, totals.value, *patch); }
static void merge_max(td_totals totals, td_totals later, int64_t outputs) {
    merge(true, totals.value, later.value, outputs);
}
static void merge_min(td_totals totals, td_totals later, int64_t outputs) {
    merge(false, totals.value, later.value, outputs);
}

#define NANOSECONDS (0.025 * sizeof(score))
const td_reducer TD_NAME(largest) = {sizeof(score), 0,           NANOSECONDS, start_max,
                                     max_rows,      max_columns, merge_max,   finish};
const td_reducer TD_NAME(smallest) = {sizeof(score), 0,           NANOSECONDS, start_min,
                                      min_rows,      min_columns, merge_min,   finish};

/* ---- Their positions, which the totals hold as the extra ---- */

#ifdef TD_IS_BOOL
/* The answer is the first true or the first false, if there is one. */
TD_INLINE void locate_in_rows(bool largest, td_totals totals, td_patch patch) {
    score *best = totals.value;
    for (int64_t row = 0; row < patch.outputs; row++) {
        if (best[row] == largest) continue;
        const elem *x = (const elem *)patch.x + row * patch.stride;
        const elem *found = memchr(x, largest, (size_t)patch.count);
        if (!found) continue;
        best[row] = largest;
        ((int64_t *)totals.extra)[row] = patch.first + (found - x);
    }
}
#else
TD_INLINE bit_vector equal_lanes(const stored_bits *x, bits wanted, bits significant) {
    bit_vector some;
    memcpy(&some, x, sizeof some);
    return (bit_vector)((some & significant) == wanted);
}

/* The last position, if a client has rewritten the value meanwhile. */
static NOINLINE int64_t first_equal(const elem *elements, int64_t count, score value) {
    enum { GROUP = BIT_LANES * LANE_STEP <= 16 ? 4 : 1 }; /* vectors whose bits fit one word */
    const stored_bits *x = (const stored_bits *)elements;
    elem element = element_of(value);
    bits wanted, significant = -1;
    memcpy(&wanted, &element, sizeof wanted);
#ifdef TD_IS_FLOAT
    if (value == 0) wanted = 0, significant = MAGNITUDE;
#endif
    int64_t at = 0;
    for (; at + GROUP * BIT_LANES <= count; at += GROUP * BIT_LANES) {
        bit_vector equal[GROUP], any = {0};
        for (int i = 0; i < GROUP; i++)
            any |= equal[i] = equal_lanes(x + at + i * BIT_LANES, wanted, significant);
        if (!lane_bits(any)) continue;
        uint64_t places = 0;
        for (int i = 0; i < GROUP; i++) places |= lane_bits(equal[i]) << i * BIT_LANES * LANE_STEP;
        return at + __builtin_ctzll(places) / LANE_STEP;
    }
    while (at < count && (x[at] & significant) != wanted) at++;
    return td_min(at, count - 1);
}

TD_INLINE bool is_unbeatable(bool largest, score x) {
#ifdef TD_IS_FLOAT
    (void)largest;
    return isnan(x);
#else
    return x == worst(!largest);
#endif
}

/* Raises `best` to the row's, and returns where the block that holds it starts, or -1. */
TD_INLINE int64_t find_best_block(bool largest, const elem *x, int64_t count, int64_t length, score *best) {
    int64_t best_block = -1;
    for (int64_t block = 0; block < count && !is_unbeatable(largest, *best); block += length) {
        score found = (largest ? largest_of : smallest_of)(x + block, td_min(length, count - block));
        if (!beats(largest, found, *best)) continue;
        *best = found;
        best_block = block;
    }
    return best_block;
}

/* Only the block that holds a row's best is searched. A search ends where no predictor can guess, so a few
 * rows are read before any is searched, and the processor can read on meanwhile. */
TD_INLINE void locate_in_rows(bool largest, td_totals totals, td_patch patch) {
    enum { BLOCK = 4096 / sizeof(elem), ROWS = 4 };
    score *best = totals.value;
    for (int64_t first = 0; first < patch.outputs; first += ROWS) {
        const int64_t end = td_min(first + ROWS, patch.outputs);
        int64_t blocks[ROWS];
        for (int64_t row = first; row < end; row++)
            blocks[row - first] = find_best_block(largest, (const elem *)patch.x + row * patch.stride,
                                                  patch.count, BLOCK, &best[row]);
        for (int64_t row = first; row < end; row++) {
            const int64_t block = blocks[row - first];
            if (block < 0) continue;
            const elem *x = (const elem *)patch.x + row * patch.stride + block;
            ((int64_t *)totals.extra)[row] =
                patch.first + block + first_equal(x, td_min(BLOCK, patch.count - block), best[row]);
        }
    }
}
#endif

#ifdef TD_IS_HALF
typedef int32_t mark;
#else
typedef bits mark;
#endif

static NOINLINE void place_marks(int64_t *restrict positions, const mark *restrict marks, int64_t count,
                                 int64_t origin) {
    for (int64_t i = 0; i < count; i++) {
        int64_t marked = -(int64_t)(marks[i] != 0);
        positions[i] = (positions[i] & ~marked) | ((origin + marks[i]) & marked);
    }
}

/* Within a band of rows the positions are as narrow as the scores, which lets them share vector lanes. */
TD_INLINE void locate_in_columns(bool largest, td_totals totals, td_patch patch) {
    enum { BAND = 124, WIDTH = 4096 / sizeof(score) };
    for (int64_t column = 0; column < patch.outputs; column += WIDTH) {
        int64_t width = td_min(WIDTH, patch.outputs - column), *positions = (int64_t *)totals.extra + column;
        score *restrict best = (score *)totals.value + column;
        for (int64_t band = 0; band < patch.count; band += BAND) {
            mark marks[WIDTH]; /* 1 for the band's first row, or 0 for none */
            memset(marks, 0, (size_t)width * sizeof *marks);
            const int64_t rows = td_min(BAND, patch.count - band);
            for (int64_t row = 0; row < rows; row += 4) { /* the last may be read more than once */
                const elem *x = (const elem *)patch.x + band * patch.stride + column;
                for (int64_t i = 0; i < width; i++) {
                    score so_far = best[i];
                    mark place = marks[i];
#pragma GCC unroll 4
                    for (int k = 0; k < 4; k++) {
                        const int64_t own = td_min(row + k, rows - 1);
                        const score next = score_of(x[own * patch.stride + i]);
                        const mark wins = (mark)-beats(largest, next, so_far);
                        place = (mark)((place & ~wins) | ((mark)(own + 1) & wins));
                        so_far = better(largest, next, so_far);
                    }
                    marks[i] = place, best[i] = so_far;
                }
            }
            place_marks(positions, marks, width, patch.first + band - 1);
        }
    }
}

TD_INLINE void merge_located(bool largest, td_totals totals, td_totals later, int64_t outputs) {
    score *best = totals.value, *found = later.value;
    for (int64_t i = 0; i < outputs; i++) {
        if (!beats(largest, found[i], best[i])) continue;
        best[i] = found[i];
        ((int64_t *)totals.extra)[i] = ((int64_t *)later.extra)[i];
    }
}

static bool finish_located(td_totals totals, int64_t outputs, int64_t count, void *out) {
    (void)count;
    int nans = 0;
    for (int64_t i = 0; i < outputs; i++) nans |= is_nan(((score *)totals.value)[i]);
    memcpy(out, totals.extra, (size_t)outputs * sizeof(int64_t));
    return !nans;
}

static void start_located(td_totals totals, int64_t outputs, score value) {
    fill(totals.value, outputs, value);
    memset(totals.extra, 0, (size_t)outputs * sizeof(int64_t));
}

static void start_argmax(td_totals totals, int64_t outputs) { start_located(totals, outputs, worst(true)); }
static void start_argmin(td_totals totals, int64_t outputs) { start_located(totals, outputs, worst(false)); }
static void argmax_rows(td_totals totals, const td_patch *patch) { locate_in_rows(true, totals, *patch); }
static void argmin_rows(td_totals totals, const td_patch *patch) { locate_in_rows(false, totals, *patch); }
static void argmax_columns(td_totals totals, const td_patch *patch) {
    locate_in_columns(true, totals, *patch);
}
static void argmin_columns(td_totals totals, const td_patch *patch) {
    locate_in_columns(false, totals, *patch);
}
static void merge_argmax(td_totals totals, td_totals later, int64_t outputs) {
    merge_located(true, totals, later, outputs);
}
static void merge_argmin(td_totals totals, td_totals later, int64_t outputs) {
    merge_located(false, totals, later, outputs);
}

const td_reducer TD_NAME(argmax) = {sizeof(score), sizeof(int64_t), 1.5 * NANOSECONDS, start_argmax,
                                    argmax_rows,   argmax_columns,  merge_argmax,      finish_located};
const td_reducer TD_NAME(argmin) = {sizeof(score), sizeof(int64_t), 1.5 * NANOSECONDS, start_argmin,
                                    argmin_rows,   argmin_columns,  merge_argmin,      finish_located};
