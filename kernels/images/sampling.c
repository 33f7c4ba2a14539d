#include "kernels/images/sampling.h"

#include "kernels/images/blend.h"
#include "kernels/isa.h"

TD_DISPATCH(td_blend_kernel, blend_kernel, TD_EACH_NATIVE_FLOAT)

enum { MOST_AXIS_TERMS = 4, MOST_TERMS = MOST_AXIS_TERMS * MOST_AXIS_TERMS * MOST_AXIS_TERMS };

/* Replaces the terms with their products with those of one more axis, and returns how many there are. */
static int add_axis(td_blend_term *terms, int count, const td_blend_term *own, int own_count,
                    int64_t stride) {
    for (int j = own_count - 1; j >= 0; j--)
        for (int i = 0; i < count; i++)
            terms[j * count + i] =
                (td_blend_term){terms[i].offset + own[j].offset * stride, terms[i].weight * own[j].weight};
    return count * own_count;
}

static char *pixel_of(const td_image *image, int64_t pixel) {
    return image->data + pixel * image->pitch * (int64_t)td_element_size(image->dtype);
}

/* ---- Grids ---- */

/* Moves a position that lies beyond the image's edge as the padding asks. */
static double bring_inside(const td_grid_sampling *sampling, double position, double extent) {
    const double margin = sampling->units == TD_GRID_EDGES ? 0.5 : 0, span = extent - 1 + 2 * margin;
    if (sampling->beyond == TD_BEYOND_ZEROS || (position >= -margin && position <= span - margin))
        return position;
    if (sampling->beyond == TD_BEYOND_BORDER || span == 0) return fmin(fmax(position, 0), extent - 1);
    return span - fabs(fmod(fabs(position + margin), 2 * span) - span) - margin;
}

static int find_grid_terms(const td_grid_sampling *sampling, double coordinate, double extent,
                           td_blend_term *terms) {
    double position = sampling->units == TD_GRID_EDGES     ? ((coordinate + 1) * extent - 1) / 2
                      : sampling->units == TD_GRID_CENTRES ? (coordinate + 1) / 2 * (extent - 1)
                                                           : coordinate;
    if (sampling->x.dtype == TD_FLOAT32) position = (float)position; /* a tie in float32 stays one */
    const int count = sampling->interpolation == TD_NEAREST  ? 1
                      : sampling->interpolation == TD_LINEAR ? 2
                                                             : 4;
    if (count == 1) position = rint(position);
    /* A cubic filter still reaches the second pixel from just beyond the border. */
    const bool is_near = sampling->beyond == TD_BEYOND_BORDER && position > -1 && position < extent;
    if (!is_near) position = bring_inside(sampling, position, extent);
    for (int i = 0; i < count; i++) {
        const int step = i - (count - 1) / 2;
        const double at = floor(position) + step, index = bring_inside(sampling, at, extent);
        const double weight =
            count == 4 ? td_cubic_weight(at - position, -0.75) : td_linear_weight(at - position);
        terms[i] =
            index >= 0 && index < extent ? (td_blend_term){(int64_t)index, weight} : (td_blend_term){0};
    }
    return count;
}

typedef struct {
    const td_grid_sampling *sampling;
    int64_t count, per_tile;
} grid_job;

static void sample_grid_tile(const void *context, int64_t tile, __attribute__((unused)) void *scratch) {
    const grid_job *job = context;
    const td_grid_sampling *sampling = job->sampling;
    const td_image *x = &sampling->x;
    for (int64_t point = tile * job->per_tile; point < td_min(job->count, (tile + 1) * job->per_tile);
         point++) {
        td_blend_term terms[MOST_TERMS], own[MOST_AXIS_TERMS];
        terms[0] = (td_blend_term){0, 1};
        int count = 1;
        int64_t pixels = 1;
        for (int i = 0; i < sampling->rank; i++) {
            const int64_t at = point * sampling->rank + i, extent = sampling->extents[sampling->rank - 1 - i];
            const double coordinate = x->dtype == TD_FLOAT32 ? ((const float *)sampling->grid)[at]
                                                             : ((const double *)sampling->grid)[at];
            count = add_axis(terms, count, own, find_grid_terms(sampling, coordinate, (double)extent, own),
                             pixels * x->pitch);
            pixels *= extent;
        }
        blend_kernel_for(x->dtype)->run(&(td_blend){pixel_of(&sampling->y, point),
                                                    pixel_of(x, point / sampling->points * pixels), terms,
                                                    count, .rows = 1, .length = x->channels});
    }
}

void td_grid_sample(td_runtime *runtime, const td_grid_sampling *sampling) {
    grid_job job = {sampling, sampling->x.batch * sampling->points};
    job.per_tile = td_items_per_tile(job.count, 50 + 0.3 * (double)sampling->x.channels);
    td_for_tiles(runtime, td_ceil_div(job.count, job.per_tile), 0, sample_grid_tile, &job);
}

/* ---- Regions ---- */

/* The samples of a bin along one axis. Those that are not listed lie outside the image. */
typedef struct {
    double start, step, count;
    int64_t listed;
} bin_side;

static bin_side find_side(const td_roi_sampling *sampling, const double *box, int axis, int64_t bin) {
    const double start = box[1 - axis] * sampling->scale, length = box[3 - axis] * sampling->scale - start;
    const double size = (sampling->is_aligned ? length : fmax(length, 1)) / (double)sampling->bins[axis];
    bin_side side = {.count = sampling->samples ? (double)sampling->samples : ceil(size), sampling->samples};
    if (!(side.count >= 1 && isfinite(size))) return (bin_side){.count = 1};
    side.step = size / side.count;
    side.start = start - (sampling->is_aligned ? 0.5 : 0) + (double)bin * size + side.step / 2;
    if (sampling->samples) return side;
    /* Two samples or more are over half a pixel apart, so a box of any size has few inside. */
    const double skipped = fmin(fmax(floor((-2 - side.start) / side.step), 0), side.count - 1);
    side.start += skipped * side.step;
    side.listed = (int64_t)fmin(side.count - skipped, 2 * (double)sampling->extents[axis] + 10);
    return side;
}

static void find_region_terms(double position, int64_t extent, td_blend_term terms[2]) {
    terms[0] = terms[1] = (td_blend_term){0};
    if (!(position >= -1 && position <= (double)extent)) return;
    position = fmin(fmax(position, 0), (double)(extent - 1));
    const int64_t index = (int64_t)position;
    terms[0] = (td_blend_term){index, 1 - (position - (double)index)};
    terms[1] = (td_blend_term){td_min(index + 1, extent - 1), position - (double)index};
}

static void sample_bin(const void *context, int64_t bin, __attribute__((unused)) void *scratch) {
    const td_roi_sampling *sampling = context;
    const td_image *x = &sampling->x;
    const int64_t *extents = sampling->extents, *bins = sampling->bins, region = bin / bins[1] / bins[0];
    const bin_side down = find_side(sampling, sampling->boxes + 4 * region, 0, bin / bins[1] % bins[0]);
    const bin_side across = find_side(sampling, sampling->boxes + 4 * region, 1, bin % bins[1]);
    td_blend_term terms[4], own[2];
    td_blend blend = {pixel_of(&sampling->y, bin),
                      pixel_of(x, sampling->images[region] * extents[0] * extents[1]), terms, .rows = 1,
                      .length = x->channels};
    for (int64_t i = 0; i < down.listed; i++)
        for (int64_t j = 0; j < across.listed; j++) {
            terms[0] = (td_blend_term){0, sampling->takes_max ? 1 : 1 / (down.count * across.count)};
            find_region_terms(down.start + (double)i * down.step, extents[0], own);
            add_axis(terms, 1, own, 2, extents[1] * x->pitch);
            find_region_terms(across.start + (double)j * across.step, extents[1], own);
            blend.term_count = add_axis(terms, 2, own, 2, x->pitch);
            blend.takes_max = sampling->takes_max;
            blend_kernel_for(x->dtype)->run(&blend);
            blend.accumulate = true;
        }
    if (!blend.accumulate) memset(blend.to, 0, (size_t)x->channels * td_element_size(x->dtype));
}

void td_roi_align(td_runtime *runtime, const td_roi_sampling *sampling) {
    td_for_tiles(runtime, sampling->y.batch * sampling->bins[0] * sampling->bins[1], 0, sample_bin, sampling);
}
