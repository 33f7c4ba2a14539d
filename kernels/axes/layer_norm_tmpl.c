/* A line's moments are taken about a pivot near its mean, and the mean is kept as the pivot plus an offset.
 * So nothing cancels, however far the mean is from zero. A line whose squares would overflow or underflow is
 * read again, scaled by a power of two. */
#include <float.h>

#include "kernels/axes/lanes.h"
#include "kernels/axes/reducer.h"
#include "kernels/layout/stream.h"

/* Numbers within a factor MODERATE of 1 can be subtracted and squared, and the squares added up. */
#ifdef PART_IS_DOUBLE
#define MODERATE 0x1p450
#define PART_MAX DBL_MAX
enum { MOST_SHIFT = 1022 };
#else
#define MODERATE 0x1p50
#define PART_MAX FLT_MAX
enum { MOST_SHIFT = 126 };
#endif

typedef struct {
    double pivot, offset;
} mean;

typedef struct {
    double count, squares; /* of the distances from the mean */
    double scale;          /* that the elements were multiplied by, for this and the mean */
} dispersion;

typedef struct {
    mean mean;
    dispersion dispersion;
} moments;

TD_INLINE moments moments_about(const elem *x, int64_t count, part scale, part pivot) {
    enum { BLOCK = 128 * LANES }; /* terms that are added before they join the doubles */
    double sum = 0, squares = 0;
    for (int64_t first = 0; first < count; first += BLOCK) {
        const elem *next = x + first;
        int64_t left = td_min(BLOCK, count - first);
        vector sums[4] = {{0}}, products[4] = {{0}};
        for (; left >= 4 * LANES; left -= 4 * LANES, next += 4 * LANES) {
#pragma GCC unroll 4
            for (int i = 0; i < 4; i++) {
                vector distance = load(next + i * LANES, LANES, 0) * scale - pivot;
                sums[i] += distance;
                products[i] = td_fma(distance, distance, products[i]);
            }
        }
        FOR_EACH_VECTOR(LANES, left, {
            vector distance = load(next + at, present, 0) * scale - pivot;
            if (present < LANES) distance = keep_first(distance, present);
            sums[0] += distance;
            products[0] = td_fma(distance, distance, products[0]);
        });
        sum += lane_sum((sums[0] + sums[1]) + (sums[2] + sums[3]))[0];
        squares += lane_sum((products[0] + products[1]) + (products[2] + products[3]))[0];
    }
    double offset = sum * (1 / (double)count);
    return (moments){{pivot, offset}, {(double)count, squares - sum * offset, scale}};
}

/* The mean of the first few elements is nearly always close enough. If not, the first pass has found better.
 */
TD_INLINE void moments_at_scale(const elem *x, int64_t count, part scale, moments *found) {
    vector firsts = load(x, count, 0) * scale;
    if (count >= 2 * LANES) firsts = firsts * 0.5F + load(x + LANES, LANES, 0) * scale * 0.5F;
    part pivot = lane_sum(firsts * (1 / (part)td_min(count, LANES)))[0];
#pragma GCC unroll 1
    for (int pass = 0; pass < 2; pass++) {
        *found = moments_about(x, count, scale, pivot);
        if (found->mean.offset * found->mean.offset * (double)count <= found->dispersion.squares) break;
        pivot = (part)(pivot + found->mean.offset);
    }
}

static __attribute__((noinline)) void find_scaled_moments(const elem *x, int64_t count, moments *found) {
    vector sizes = {0};
    FOR_EACH_VECTOR(LANES, count, sizes = td_vmax(td_vabs(load(x + at, present, 0)), sizes));
    const part largest = extreme_lane(sizes, true)[0];
    const int exponent = largest > 0 ? ilogb(largest) : -MOST_SHIFT;
    const double scale = ldexp(1, -(int)td_max(td_min(exponent, MOST_SHIFT), -MOST_SHIFT));
    moments_at_scale(x, count, (part)scale, found);
}

/* Near a moderate pivot, a distance is zero or large enough to be squared. */
static __attribute__((noinline)) void find_moments(const elem *x, int64_t count, moments *found) {
    moments_at_scale(x, count, 1, found);
    const double size = fabs(found->mean.pivot), squares = found->dispersion.squares;
    const bool has_no_underflow = squares > (double)count / (MODERATE * MODERATE) || size > 0x1p26 / MODERATE;
    if (!(size < MODERATE && squares < MODERATE * MODERATE && has_no_underflow))
        find_scaled_moments(x, count, found);
}

static void start(td_totals totals, int64_t outputs) {
    memset(totals.value, 0, (size_t)outputs * sizeof(mean));
    memset(totals.extra, 0, (size_t)outputs * sizeof(dispersion));
}

static void rescale(mean *centre, dispersion *spread, double scale) {
    const double ratio = scale / spread->scale;
    *centre = (mean){centre->pivot * ratio, centre->offset * ratio};
    *spread = (dispersion){spread->count, spread->squares * ratio * ratio, scale};
}

static void absorb(mean *centre, dispersion *spread, moments more) {
    if (spread->count == 0) centre->pivot = more.mean.pivot, spread->scale = more.dispersion.scale;
    if (more.dispersion.scale < spread->scale) rescale(centre, spread, more.dispersion.scale);
    rescale(&more.mean, &more.dispersion, spread->scale);
    double gap = (more.mean.pivot - centre->pivot) + (more.mean.offset - centre->offset);
    double share = more.dispersion.count / (spread->count + more.dispersion.count);
    centre->offset += gap * share;
    spread->squares += more.dispersion.squares + gap * gap * share * spread->count;
    spread->count += more.dispersion.count;
}

static void add_rows(td_totals totals, const td_patch *patch) {
    for (int64_t row = 0; row < patch->outputs; row++) {
        moments found;
        find_moments((const elem *)patch->x + row * patch->stride, patch->count, &found);
        absorb((mean *)totals.value + row, (dispersion *)totals.extra + row, found);
    }
}

static void merge(td_totals totals, td_totals later, int64_t outputs) {
    for (int64_t i = 0; i < outputs; i++)
        absorb((mean *)totals.value + i, (dispersion *)totals.extra + i,
               (moments){((mean *)later.value)[i], ((dispersion *)later.extra)[i]});
}

/* A result is (x * scale - centre) * factor + rest, before the caller's scale and bias. */
typedef struct {
    part scale, centre, factor, rest;
} normalization;

TD_INLINE normalization normalization_of(const moments *line, const td_layer_norm_parameters *given) {
    double variance =
        line->dispersion.squares < 0 ? 0 : line->dispersion.squares * (1 / line->dispersion.count);
    const double scale = line->dispersion.scale, average = line->mean.pivot + line->mean.offset;
    if (given->keeps_mean) variance += average * average;
    double factor = 1 / (scale == 1 ? sqrt(variance + given->epsilon)
                                    : hypot(sqrt(variance), sqrt(given->epsilon) * scale));
    if (factor > PART_MAX && given->epsilon > 0) factor = 0; /* only for a constant line */
    if (given->keeps_mean) return (normalization){(part)scale, 0, (part)factor, (part)-0.0};
    part centre = (part)average;
    return (normalization){(part)scale, centre, (part)factor,
                           (part)(((centre - line->mean.pivot) - line->mean.offset) * factor)};
}

typedef struct {
    const elem *x, *scale, *bias, *upcoming;
    elem *out;
    normalization by;
} row_job;

TD_INLINE vector result_at(row_job row, int64_t at, int64_t present) {
    vector y = td_fma(load(row.x + at, present, 0), td_splat(row.by.scale), td_splat(-row.by.centre));
    y = td_fma(y, td_splat(row.by.factor), td_splat(row.by.rest));
    __builtin_prefetch(row.upcoming + at);
    if (row.scale && row.bias)
        return td_fma(y, load(row.scale + at, present, 0), load(row.bias + at, present, 0));
    if (row.scale) y *= load(row.scale + at, present, 0);
    if (row.bias) y += load(row.bias + at, present, 0);
    return y;
}

static __attribute__((noinline)) void write_range(const row_job *given, int64_t first, int64_t end) {
    const row_job row = *given;
    FOR_EACH_VECTOR(LANES, end - first,
                    store(row.out + first + at, present, result_at(row, first + at, present)));
}

/* The cache lines that the row covers only in part are written as usual. */
static __attribute__((noinline)) void stream_row(const row_job *given, int64_t count) {
    enum { LINE = 64 / sizeof(elem) };
    const row_job row = *given;
    int64_t first = (int64_t)(-(uintptr_t)row.out % 64 / sizeof(elem)), end = count - (count - first) % LINE;
    if (end < count) __builtin_prefetch(row.out + end, 1);
    if (first > 0) write_range(given, 0, first);
    for (int64_t at = first; at < end; at += LANES) stream(row.out + at, result_at(row, at, LANES));
    if (end < count) write_range(given, end, count);
}

/* Writes `rows` rows of the patch from `row` on, and fetches as many more into the cache. */
static void normalize(const td_sweep_patch *sweep, int64_t row, int64_t rows,
                      const normalization *normalizations) {
    const td_layer_norm_parameters *given = sweep->parameters;
    int64_t count = sweep->patch.count, first = sweep->patch.first;
    for (int64_t end = row + rows; row < end; row++) {
        row_job job = {(const elem *)sweep->patch.x + row * count, given->scale, given->bias,
                       .by = *normalizations++};
        job.upcoming = row + rows < sweep->patch.outputs ? job.x + rows * count : job.x;
        job.out = (elem *)sweep->out + row * count;
        if (job.scale) job.scale += (sweep->line + row) * given->scale_stride + first;
        if (job.bias) job.bias += (sweep->line + row) * given->bias_stride + first;
        if (CAN_STREAM && sweep->streams && count >= 256)
            stream_row(&job, count);
        else
            write_range(&job, 0, count);
    }
}

/* Short rows go through each step in batches, so that their long chains of latency overlap. */
static void write_whole_rows(const td_sweep_patch *sweep) {
    enum { BATCH = 16 };
    const td_patch *patch = &sweep->patch;
    int64_t batch = td_min(td_ceil_div(1024, patch->count), BATCH);
    for (int64_t row = 0; row < patch->outputs; row += batch) {
        int64_t rows = td_min(batch, patch->outputs - row);
        moments found[BATCH];
        normalization normalizations[BATCH];
        for (int64_t i = 0; i < rows; i++)
            find_moments((const elem *)patch->x + (row + i) * patch->count, patch->count, &found[i]);
#pragma GCC unroll 1
        for (int64_t i = 0; i < rows; i++) normalizations[i] = normalization_of(&found[i], sweep->parameters);
        normalize(sweep, row, rows, normalizations);
    }
}

static void write_rows(const td_totals *totals, const td_sweep_patch *sweep, void *scratch) {
    (void)scratch;
    if (totals) {
        const moments line = {*(mean *)totals->value, *(dispersion *)totals->extra};
        const normalization by = normalization_of(&line, sweep->parameters);
        normalize(sweep, 0, 1, &by);
    } else {
        write_whole_rows(sweep);
    }
    if (sweep->streams) td_stream_finish();
}

static const td_reducer row_moments = {sizeof(mean), sizeof(dispersion), .start = start, .add_rows = add_rows,
                                       .merge = merge};

const td_sweeper TD_NAME(layer_norm) = {
    .reducer = &row_moments,
    .nanoseconds = 0.08 * sizeof(part),
    .write_rows = write_rows,
};
