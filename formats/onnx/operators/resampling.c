/* Resizing, sampling at given places, and the boxes of detectors. */
#include "formats/onnx/operators/spatial.h"

#include "kernels/images/resize.h"

/* An empty tensor counts as left out. */
static const td_symbol *take_unless_empty(td_lowering *node, int input) {
    const td_symbol *x = td_take_optional(node, input);
    return x && td_known_extent(x, 0) != 0 ? x : NULL;
}

/* The later name of a mode, for "bilinear" and "bicubic" too. */
static td_option interpolation_of(td_lowering *node, const char *fallback) {
    td_text mode = td_text_attribute(node, "mode", fallback);
    if (mode.length > 2 && memcmp(mode.bytes, "bi", 2) == 0)
        mode = (td_text){mode.bytes + 2, mode.length - 2};
    return td_with_text("mode", mode);
}

static const td_symbol *real(td_lowering *node, double number) { return td_number(node, TD_FLOAT64, number); }

static const td_symbol *real_extents(td_lowering *node, const td_symbol *x, td_ints axes) {
    const td_symbol **extents = td_scratch(node, (size_t)axes.count, sizeof(td_symbol *));
    for (int i = 0; i < axes.count && !td_has_failed(node); i++) extents[i] = td_dim(node, x, axes.items[i]);
    const bool has_axes = axes.count > 0 && !td_has_failed(node);
    return td_cast(node, has_axes ? td_join(node, (td_symbols){extents, axes.count}) : td_shape_of(node, x),
                   TD_FLOAT64);
}

/* A scale of 0.7 in float32 must take 10 to 7, though it is a little less. */
static const td_symbol *scaled_sizes(td_lowering *node, const td_symbol *extents, const td_symbol *scales) {
    const td_symbol *lengths = TD_APPLY(node, "mul", extents, td_cast(node, scales, TD_FLOAT64));
    const td_symbol *slack =
        TD_APPLY(node, "minimum", TD_APPLY(node, "mul", lengths, real(node, 0x1p-24)), real(node, 0x1p-10));
    return td_cast(node, TD_APPLY(node, "add", lengths, slack), TD_INT64);
}

/* Upsample, and Resize before opset 11. */
static void lower_upsample(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *scales = td_take_optional(node, 1);
    const td_floats known = !scales            ? td_floats_attribute(node, "scales")
                            : scales->constant ? td_constant_floats(node, scales, "scales")
                                               : (td_floats){0};
    void *data = NULL;
    if (!scales) scales = td_new_constant(node, TD_FLOAT64, TD_INTS(known.count), &data);
    bool shrinks = false;
    for (int i = 0; i < known.count; i++) {
        if (data) ((double *)data)[i] = known.items[i];
        shrinks |= known.items[i] < 1;
    }
    const td_symbol *sizes = scaled_sizes(node, real_extents(node, x, (td_ints){0}), scales);
    td_give(node, 0,
            TD_EMIT(node, "resize", TD_OF(x, scales), td_with_value("sizes", sizes),
                    interpolation_of(node, "nearest"), td_with_int("coordinates", TD_ASYMMETRIC),
                    td_with_int("rounding", shrinks ? TD_CEIL : TD_FLOOR)));
}

static void lower_resize(td_lowering *node) {
    enum { STRETCH, NOT_LARGER, NOT_SMALLER };
    if (td_opset(node) < 11) {
        lower_upsample(node);
        return;
    }
    const td_symbol *x = td_take(node, 0), *scales = take_unless_empty(node, 2),
                    *sizes = take_unless_empty(node, 3);
    if (!scales && !sizes) {
        td_refuse(node, TD_INVALID_REQUEST, "it needs either scales or sizes");
        return;
    }
    const td_ints axes = td_ints_attribute(node, "axes");
    const int policy = td_choice_attribute(node, "keep_aspect_ratio_policy",
                                           TD_CHOICES("stretch", "not_larger", "not_smaller"));
    if (!sizes) {
        sizes = scaled_sizes(node, real_extents(node, x, axes), scales);
    } else if (policy == STRETCH) {
        scales = NULL;
    } else {
        const td_symbol *extents = real_extents(node, x, axes);
        const td_symbol *ratios = TD_APPLY(node, "div", td_cast(node, sizes, TD_FLOAT64), extents);
        const td_symbol *scale = TD_APPLY(node, policy == NOT_LARGER ? "reduce_min" : "reduce_max", ratios);
        scales = td_broadcast(node, scale, td_shape_of(node, extents));
        sizes = td_cast(node, TD_APPLY(node, "add", TD_APPLY(node, "mul", extents, scale), real(node, 0.5)),
                        TD_INT64);
    }
    /* Both lists are in the order of the op's choices. */
    const int coordinates = td_choice_attribute(
        node, "coordinate_transformation_mode",
        TD_CHOICES("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
                   "tf_half_pixel_for_nn", "tf_crop_and_resize"));
    const int rounding = td_choice_attribute(
        node, "nearest_mode", TD_CHOICES("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"));
    const td_symbol *roi = coordinates == TD_CROP ? take_unless_empty(node, 1) : NULL;
    td_give(node, 0,
            TD_EMIT(node, "resize", TD_OF(x, scales, roi ? td_widen(node, roi) : NULL),
                    td_with_value("sizes", sizes), td_with_ints(axes.count ? "axes" : NULL, axes),
                    interpolation_of(node, "nearest"), td_with_int("coordinates", coordinates),
                    td_with_int("rounding", rounding),
                    td_with_int("antialias", td_int_attribute(node, "antialias", 0) != 0),
                    td_with_int("exclude_outside", td_int_attribute(node, "exclude_outside", 0) != 0),
                    td_with_float("cubic_a", td_float_attribute(node, "cubic_coeff_a", -0.75)),
                    td_with_float("fill", td_float_attribute(node, "extrapolation_value", 0))));
}

static void lower_grid_sample(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *grid = td_take(node, 1);
    const bool is_narrow =
        td_dtype_in(x->dtype, TD_SET_FLOAT) && x->dtype != TD_FLOAT64 && grid->dtype != TD_FLOAT64;
    const td_dtype dtype = x->dtype == grid->dtype ? x->dtype : is_narrow ? TD_FLOAT32 : TD_FLOAT64;
    const td_symbol *y =
        TD_EMIT(node, "grid_sample", TD_OF(td_cast(node, x, dtype), td_cast(node, grid, dtype)),
                interpolation_of(node, "linear"),
                td_with_text("padding", td_text_attribute(node, "padding_mode", "zeros")),
                td_with_word("units", td_int_attribute(node, "align_corners", 0) ? "centers" : "edges"));
    td_give(node, 0, td_cast(node, y, x->dtype));
}

/* The coordinates, from -1 to 1, of that many pixels. */
static const td_symbol *pixel_coordinates(td_lowering *node, const td_symbol *count) {
    const bool aligns = td_int_attribute(node, "align_corners", 0);
    const td_symbol *steps =
        aligns ? TD_APPLY(node, "maximum", TD_APPLY(node, "sub", count, td_integer(node, 1)),
                          td_integer(node, 1))
               : count;
    const td_symbol *indices = td_cast(node, td_count_up(node, count), TD_FLOAT64);
    const td_symbol *doubled =
        TD_APPLY(node, "add", TD_APPLY(node, "add", indices, indices), real(node, !aligns));
    return TD_APPLY(node, "sub", TD_APPLY(node, "div", doubled, td_cast(node, steps, TD_FLOAT64)),
                    real(node, 1));
}

/* theta times [x, y, 1] or [x, y, z, 1] for each pixel. */
static void lower_affine_grid(td_lowering *node) {
    const td_symbol *given = td_take(node, 0), *size = td_take(node, 1);
    const int64_t rank =
        td_known_extent(size, 0) > 0 ? td_known_extent(size, 0) - 2 : td_known_extent(given, 1);
    if (rank != 2 && rank != 3) {
        td_refuse(node, TD_SHAPE_MISMATCH, "size must be known at load to have 4 or 5 entries");
        return;
    }
    const td_symbol *theta = td_unsqueeze(node, td_widen(node, given), td_axes_from(node, 1, 1 + (int)rank));
    const td_symbol *grid = td_pick(node, theta, -1, rank);
    for (int i = (int)rank - 1; i >= 0; i--) {
        const td_symbol *coordinates =
            td_cast(node, pixel_coordinates(node, td_pick(node, size, 0, rank + 1 - i)), theta->dtype);
        const td_symbol *column = td_unsqueeze(node, coordinates, td_axes_from(node, 1, 2 + i));
        grid = TD_APPLY(node, "add", grid, TD_APPLY(node, "mul", td_pick(node, theta, -1, i), column));
    }
    td_give(node, 0, td_cast(node, grid, given->dtype));
}

static void lower_roi_align(td_lowering *node) {
    const bool is_aligned = td_has_attribute(node, "coordinate_transformation_mode")
                                ? !td_choice_attribute(node, "coordinate_transformation_mode",
                                                       TD_CHOICES("half_pixel", "output_half_pixel"))
                                : td_opset(node) >= 16;
    td_give(node, 0,
            TD_EMIT(node, "roi_align", TD_OF(td_take(node, 0), td_take(node, 1), td_take(node, 2)),
                    td_with_ints("bins", TD_INTS(td_int_attribute(node, "output_height", 1),
                                                 td_int_attribute(node, "output_width", 1))),
                    td_with_float("scale", td_float_attribute(node, "spatial_scale", 1)),
                    td_with_int("samples", td_max(td_int_attribute(node, "sampling_ratio", 0), 0)),
                    td_with_int("aligned", is_aligned),
                    td_with_int("pooling", td_choice_attribute(node, "mode", TD_CHOICES("avg", "max")))));
}

static void lower_non_max_suppression(td_lowering *node) {
    const td_symbol *boxes = td_take(node, 0), *zero = td_integer(node, 0);
    if (td_int_attribute(node, "center_point_box", 0)) {
        const td_symbol *centres = td_narrow(node, boxes, -1, 0, 2);
        const td_symbol *halves =
            TD_APPLY(node, "mul", td_narrow(node, boxes, -1, 2, 4), td_number(node, boxes->dtype, 0.5));
        boxes = td_concat(
            node, TD_OF(TD_APPLY(node, "sub", centres, halves), TD_APPLY(node, "add", centres, halves)), -1);
    }
    const td_symbol *limit = TD_APPLY(node, "maximum", take_unless_empty(node, 2) ?: zero, zero);
    const td_symbol *overlap = take_unless_empty(node, 3) ?: td_number(node, boxes->dtype, 0);
    const td_symbol *selected = TD_EMIT(node, "non_max_suppression",
                                        TD_OF(boxes, td_take(node, 1), overlap, take_unless_empty(node, 4)),
                                        td_with_value("limit", limit));
    td_give(node, 0, td_declare(node, selected, TD_INT64, 2));
}

const td_operator td_onnx_resampling[] = {
    {"Resize", lower_resize},
    {"Upsample", lower_upsample},
    {"GridSample", lower_grid_sample, .note = "1 to 3 spatial axes."},
    {"AffineGrid", lower_affine_grid},
    {"RoiAlign", lower_roi_align},
    {"NonMaxSuppression", lower_non_max_suppression},
    {0},
};
