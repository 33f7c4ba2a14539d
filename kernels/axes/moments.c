/* Everything is computed in doubles, which hold the squares of the narrower dtypes. Where the squares of
 * doubles overflow or underflow, they are added again after scaling by a power of two. */
#include "kernels/axes/moments.h"

#include <math.h>

#include "base/half.h"
#include "kernels/axes/reduce.h"
#include "kernels/axes/staging.h"

enum { OUTPUTS_PER_TILE = 8192 };

/* The arrays are in the order of td_reduction_target. */
typedef struct {
    td_runtime *runtime;
    const td_view *x;
    uint32_t axes;
    td_view target;
    int64_t outputs, count, parts;
    double *sums, *centres, *scales, *units;
    atomic_bool *is_doubtful;

    /* A result is (sum / divisor) ^ (1 / root), in the units given or else those of x. */
    double divisor, root;
    char *results;
} moments_job;

static void start_job(moments_job *job, td_runtime *runtime, const td_view *x, uint32_t axes, void *out) {
    *job = (moments_job){runtime,      x,        axes, .parts = 1 + td_dtype_in(x->dtype, TD_SET_COMPLEX),
                         .divisor = 1, .root = 1};
    job->target = td_reduction_target(x, axes, td_dtype_part(x->dtype), out);
    job->outputs = td_view_count(&job->target);
    job->count = td_view_count(x) / job->outputs;
}

static double *borrow_doubles(const moments_job *job, int64_t each) {
    return td_borrow(job->runtime, td_size_mul((size_t)job->outputs, (size_t)each * sizeof(double)));
}

static double *reduce(const moments_job *job, td_reduction reduction, td_terms terms) {
    double *totals = borrow_doubles(job, terms.kind == TD_TERM_VALUE ? job->parts : 1);
    td_reduce_terms(job->runtime, reduction, &terms, job->x, job->axes, totals);
    return totals;
}

static void for_outputs(const moments_job *job, td_tile_fn *fn) {
    td_for_tiles(job->runtime, td_ceil_div(job->outputs, OUTPUTS_PER_TILE), 0, fn, job);
}

static int64_t outputs_end(const moments_job *job, int64_t tile) {
    return td_min((tile + 1) * OUTPUTS_PER_TILE, job->outputs);
}

/* ---- Sums of squares ---- */

static double centre_size(const moments_job *job, int64_t output, bool larger) {
    if (!job->centres) return 0;
    const double re = fabs(job->centres[output * job->parts]),
                 im = fabs(job->centres[(output + 1) * job->parts - 1]);
    return (re > im) == larger ? re : im;
}

/* Beside a centre that is not tiny, a distance is zero or large enough to be squared. */
static double scale_for(const moments_job *job, int64_t output) {
    if (job->sums[output] == INFINITY) return 0x1p-600;
    const bool underflows = job->sums[output] < 0x1p-900 && centre_size(job, output, false) < 0x1p-300;
    return underflows && centre_size(job, output, true) < 0x1p400 ? 0x1p600 : 1;
}

/* The rounding of the centre shows only where the spread is far smaller than the centre. */
static void find_doubts(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const moments_job *job = context;
    for (int64_t i = tile * OUTPUTS_PER_TILE; i < outputs_end(job, tile) && !*job->is_doubtful; i++) {
        const double narrow = centre_size(job, i, true) * 0x1p-24;
        if (scale_for(job, i) != 1 ||
            (job->sums[i] > 0 && job->sums[i] < narrow * narrow * (double)job->count))
            *job->is_doubtful = true;
    }
}

static void choose_scales(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const moments_job *job = context;
    for (int64_t i = tile * OUTPUTS_PER_TILE; i < outputs_end(job, tile); i++) {
        const double scale = scale_for(job, i);
        for (int64_t at = i * job->parts; at < (i + 1) * job->parts; at++) {
            job->scales[at] = scale;
            if (job->centres) job->centres[at] *= scale;
        }
    }
}

static void sum_squares(moments_job *job) {
    job->sums = reduce(job, TD_REDUCE_SUM, (td_terms){TD_TERM_SQUARE, .centres = job->centres});
    if (td_dtype_part(job->x->dtype) != TD_FLOAT64) return;
    atomic_bool is_doubtful = false;
    job->is_doubtful = &is_doubtful;
    for_outputs(job, find_doubts);
    job->is_doubtful = NULL;
    if (!is_doubtful) return;

    job->scales = borrow_doubles(job, job->parts);
    for_outputs(job, choose_scales);
    td_give_back(job->runtime, job->sums);
    td_terms terms = {TD_TERM_VALUE, job->scales, job->centres};
    if (job->centres) terms.residues = reduce(job, TD_REDUCE_MEAN, terms);
    terms.kind = TD_TERM_SQUARE;
    job->sums = reduce(job, TD_REDUCE_SUM, terms);
}

/* ---- Results ---- */

static double result_of(const moments_job *job, int64_t output) {
    const double sum = job->sums[output] / job->divisor;
    if (job->units) { /* one of 0, infinity or NaN is the norm itself */
        const double unit = job->units[output], factor = pow(sum, 1 / job->root);
        if (unit == 0 || !isfinite(unit)) return fabs(unit);
        return isnormal(factor) ? unit * factor : (double)(unit * powl(sum, 1.0L / job->root));
    }
    const double unit = job->scales ? 1 / job->scales[output * job->parts] : 1;
    return job->root == 2 ? sqrt(sum) * unit : sum * unit * unit;
}

static void write_results(const void *context, int64_t tile, void *scratch) {
    (void)scratch;
    const moments_job *job = context;
    for (int64_t i = tile * OUTPUTS_PER_TILE; i < outputs_end(job, tile); i++) {
        const double result = result_of(job, i);
        switch (job->target.dtype) {
        case TD_FLOAT16: ((uint16_t *)job->results)[i] = td_float16_narrow((float)result); break;
        case TD_BFLOAT16: ((uint16_t *)job->results)[i] = td_bfloat16_narrow((float)result); break;
        case TD_FLOAT32: ((float *)job->results)[i] = (float)result; break;
        default: ((double *)job->results)[i] = result;
        }
    }
}

static void deliver(moments_job *job) {
    job->results = td_stage(job->runtime, &job->target);
    for_outputs(job, write_results);
    td_deliver(job->runtime, &job->target, job->results);
}

void td_variance(td_runtime *runtime, const td_view *x, uint32_t axes, double correction, bool as_root,
                 void *out) {
    moments_job job;
    start_job(&job, runtime, x, axes, out);
    job.centres = reduce(&job, TD_REDUCE_MEAN, (td_terms){TD_TERM_VALUE});
    sum_squares(&job);
    job.divisor = (double)job.count > correction ? (double)job.count - correction : NAN;
    job.root = 1 + as_root;
    deliver(&job);
}

static bool needs_powers(double order) { return isfinite(order) && order != 0 && order != 1 && order != 2; }

void td_norm(td_runtime *runtime, const td_view *x, uint32_t axes, double order, void *out) {
    moments_job job;
    start_job(&job, runtime, x, axes, out);
    const td_terms magnitudes = {TD_TERM_MAGNITUDE};
    const td_reduction dominant = order < 0 ? TD_REDUCE_MIN : TD_REDUCE_MAX;
    if (order == 0 || (order > 0 && job.count == 0)) {
        job.sums = reduce(&job, TD_REDUCE_SUM, (td_terms){TD_TERM_NONZERO});
    } else if (order == 2) {
        sum_squares(&job);
        job.root = 2;
    } else if (needs_powers(order)) { /* in units of the element that counts most, no power is above 1 */
        job.units = reduce(&job, dominant, magnitudes);
        job.sums = reduce(&job, TD_REDUCE_SUM, (td_terms){TD_TERM_POWER, .units = job.units, .order = order});
        job.root = order;
    } else {
        job.sums = reduce(&job, order == 1 ? TD_REDUCE_SUM : dominant, magnitudes);
    }
    deliver(&job);
}

double td_variance_nanoseconds(td_dtype dtype) { return td_dtype_in(dtype, TD_SET_COMPLEX) ? 1.6 : 0.8; }

double td_norm_nanoseconds(td_dtype dtype, double order) {
    const bool takes_hypot = dtype == TD_COMPLEX128 && order != 2 && order != 0;
    return td_variance_nanoseconds(dtype) / 2 + (needs_powers(order) ? 4 : 0) + (takes_hypot ? 8 : 0);
}
