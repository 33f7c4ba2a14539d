/* Reading an image between its pixels, at places that another tensor gives. */
#pragma once

#include "kernels/images/image.h"
#include "kernels/images/resize.h"
#include "kernels/images/window.h"

typedef enum { TD_BEYOND_ZEROS, TD_BEYOND_BORDER, TD_BEYOND_REFLECTION } td_beyond_edge;

/* What -1 and 1 in a grid are: the image's edges, the centres of its outer pixels, or just pixel indices. */
typedef enum { TD_GRID_EDGES, TD_GRID_CENTRES, TD_GRID_PIXELS } td_grid_units;

typedef struct {
    td_image x, y;
    int rank;
    const int64_t *extents; /* of x's spatial axes, none 0 */
    const void *grid;       /* `rank` coordinates for each point, the last axis first, in the dtype of x */
    int64_t points;         /* of each image */
    td_interpolation interpolation;
    td_beyond_edge beyond;
    td_grid_units units;
} td_grid_sampling;

void td_grid_sample(td_runtime *runtime, const td_grid_sampling *sampling);

typedef struct {
    td_image x, y;
    const int64_t *extents, *bins; /* down and across, of x and of y; none 0 */
    const double *boxes;           /* x1, y1, x2, y2 */
    const int64_t *images;
    double scale;
    int64_t samples; /* along each side of a bin, or 0 for one in each pixel */
    bool is_aligned, takes_max;
} td_roi_sampling;

void td_roi_align(td_runtime *runtime, const td_roi_sampling *sampling);
