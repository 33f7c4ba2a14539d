/* Resampling a tensor to other extents, one axis after the other. */
#pragma once

#include "kernels/runtime.h"
#include "kernels/view.h"

typedef enum { TD_NEAREST, TD_LINEAR, TD_CUBIC } td_interpolation;

/* Where an output index lies in the input. docs/images.md has the formulas. */
typedef enum {
    TD_HALF_PIXEL,
    TD_HALF_PIXEL_SYMMETRIC,
    TD_PYTORCH_HALF_PIXEL,
    TD_ALIGN_CORNERS,
    TD_ASYMMETRIC,
    TD_TF_HALF_PIXEL,
    TD_CROP,
} td_resize_coordinates;

typedef enum { TD_HALF_DOWN, TD_HALF_UP, TD_FLOOR, TD_CEIL } td_resize_rounding;

typedef struct {
    double scale;      /* within one element of the ratio of the extents, or 0 for that ratio itself */
    double start, end; /* for TD_CROP, as fractions of the axis */
    bool is_resized;
} td_resize_axis;

typedef struct {
    td_interpolation interpolation;
    td_resize_coordinates coordinates;
    td_resize_rounding rounding;
    double cubic_a, fill;
    bool antialias, excludes_outside;
    td_resize_axis axes[TD_MAX_RANK];
} td_resizing;

/* `y` is row-major, and neither is empty. */
void td_resize(td_runtime *runtime, const td_resizing *resizing, const td_view *x, const td_view *y);
