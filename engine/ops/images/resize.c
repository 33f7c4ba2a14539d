#include <math.h>

#include "engine/ops/shape/lists.h"
#include "kernels/images/image.h"
#include "kernels/images/resize.h"

enum { X, SCALES, ROI };

typedef struct {
    td_ints sizes, axes;
    int mode, coordinates, rounding;
    double cubic_a, fill;
    bool antialias, excludes_outside;
} resize_config;

static td_status resize_configure(td_call *call) {
    const resize_config *config = call->config;
    if (!isfinite(config->cubic_a))
        return td_fail(call->error, TD_INVALID_CONFIG, "cubic_a must be finite, not %g", config->cubic_a);
    if (!td_has_key(call, "axes")) return TD_OK;
    return td_require_same_length(call, "sizes", config->sizes, "axes", config->axes);
}

static td_status require_numbers(const td_call *call, int input, int64_t count) {
    const td_view *view = &call->inputs[input];
    if (!td_has_input(call, input) || (view->rank == 1 && view->shape[0] == count)) return TD_OK;
    return td_fail(call->error, TD_SHAPE_MISMATCH,
                   "%s must have shape [%" PRId64 "] to go with sizes, but has %s",
                   call->op->inputs[input].name, count, td_shape_text(view).text);
}

static td_status resize_infer(td_call *call) {
    const resize_config *config = call->config;
    const td_view *x = call->inputs;
    const int count = config->sizes.count;
    char element[16];
    if (config->coordinates == TD_CROP &&
        !td_scalar_store((td_scalar){TD_SCALAR_FLOAT, .real = config->fill}, x->dtype, element))
        return td_fail(call->error, TD_DTYPE_MISMATCH, "fill %g does not fit %s", config->fill,
                       td_dtype_text(x->dtype));
    if (config->mode != TD_NEAREST) TD_TRY(td_require_dtype(call, x->dtype, TD_SET_REAL));
    int *axes = call->state = td_call_allocate(call, TD_MAX_RANK, sizeof *axes);
    if (!axes) return call->error->code;
    if (td_has_key(call, "axes"))
        TD_TRY(td_resolve_axes(call, "axes", config->axes, x->rank, axes, NULL));
    else if (count > x->rank)
        return td_fail(call->error, TD_SHAPE_MISMATCH, "sizes %s has more entries than shape %s",
                       td_ints_text(config->sizes).text, td_shape_text(x).text);
    else
        for (int i = 0; i < count; i++) axes[i] = x->rank - count + i;
    TD_TRY(require_numbers(call, SCALES, count));
    TD_TRY(require_numbers(call, ROI, 2 * count));
    td_set_shape(call->outputs, x->dtype, x->rank, x->shape);
    for (int i = 0; i < count; i++) call->outputs->shape[axes[i]] = config->sizes.items[i];
    for (int i = 0; i < count; i++)
        if (x->shape[axes[i]] == 0 && config->sizes.items[i] > 0)
            return td_fail(call->error, TD_SHAPE_MISMATCH,
                           "axis %d of shape %s is empty, so it cannot be resized to %" PRId64, axes[i],
                           td_shape_text(x).text, config->sizes.items[i]);
    return TD_OK;
}

static td_status resize_plan(td_call *call) {
    call->nanoseconds *= 4;
    return TD_OK;
}

static double number_at(const td_view *vector, int64_t index) {
    const int64_t offset = index * vector->strides[0] * (int64_t)td_element_size(vector->dtype);
    return td_scalar_real(td_scalar_load(vector->dtype, vector->data + offset));
}

static td_status read_axis(const td_call *call, int index, int axis, td_resize_axis *own) {
    const int count = ((const resize_config *)call->config)->sizes.count;
    *own = (td_resize_axis){.end = 1, .is_resized = true};
    if (td_has_input(call, ROI)) {
        own->start = number_at(&call->inputs[ROI], index);
        own->end = number_at(&call->inputs[ROI], count + index);
    }
    if (!td_has_input(call, SCALES)) return TD_OK;
    own->scale = number_at(&call->inputs[SCALES], index);
    const double length = own->scale * (double)call->inputs->shape[axis],
                 size = (double)call->outputs->shape[axis];
    if (length >= 0.25 && fabs(length - size) <= 1 + 1e-6 * size) return TD_OK;
    return td_fail(call->error, TD_INVALID_VALUE, "scales[%d] is %g, which takes axis %d to %g and not to %g",
                   index, own->scale, axis, length, size);
}

static td_status resize_run(const td_call *call) {
    const resize_config *config = call->config;
    td_resizing resizing = {config->mode, config->coordinates, config->rounding,        config->cubic_a,
                            config->fill, config->antialias,   config->excludes_outside};
    td_view x = call->inputs[X], y = *call->outputs;
    const bool is_channels_last = !td_view_is_row_major(&y);
    for (int i = 0; i < config->sizes.count; i++) {
        const int axis = ((const int *)call->state)[i];
        TD_TRY(read_axis(call, i, axis,
                         &resizing.axes[is_channels_last ? td_channels_last_axis(axis, y.rank) : axis]));
    }
    if (is_channels_last) td_view_move_channels_last(&x), td_view_move_channels_last(&y);
    td_resize(call->runtime, &resizing, &x, &y);
    return TD_OK;
}

static const char *const modes[] = {
    [TD_NEAREST] = "nearest", [TD_LINEAR] = "linear", [TD_CUBIC] = "cubic", NULL};
static const char *const roundings[] = {
    [TD_HALF_DOWN] = "half_down", [TD_HALF_UP] = "half_up", [TD_FLOOR] = "floor", [TD_CEIL] = "ceil", NULL};
static const char *const coordinates[] = {
    [TD_HALF_PIXEL] = "half_pixel",
    [TD_HALF_PIXEL_SYMMETRIC] = "half_pixel_symmetric",
    [TD_PYTORCH_HALF_PIXEL] = "pytorch_half_pixel",
    [TD_ALIGN_CORNERS] = "align_corners",
    [TD_ASYMMETRIC] = "asymmetric",
    [TD_TF_HALF_PIXEL] = "tf_half_pixel",
    [TD_CROP] = "crop",
    NULL,
};

static const td_key resize_keys[] = {
    {"sizes", TD_KEY_COUNTS, offsetof(resize_config, sizes), TD_REQUIRED, .doc = "The new extents."},
    {"axes", TD_KEY_INTS, offsetof(resize_config, axes), TD_OPTIONAL,
     .doc = "The axis of each of the sizes; without it, the last axes."},
    {"mode", TD_KEY_CHOICE, offsetof(resize_config, mode), .choices = modes,
     .doc = "Takes the nearest element, or interpolates between two or four along each axis."},
    {"coordinates", TD_KEY_CHOICE, offsetof(resize_config, coordinates), .choices = coordinates,
     .doc = "Where output i lies in x. For half_pixel it is (i + 0.5) / scale - 0.5."},
    {"rounding", TD_KEY_CHOICE, offsetof(resize_config, rounding), .choices = roundings,
     .doc = "How nearest makes an index of that position."},
    {"antialias", TD_KEY_BOOL, offsetof(resize_config, antialias),
     .doc = "Widens the linear or cubic filter by 1 / scale where an axis shrinks."},
    {"exclude_outside", TD_KEY_BOOL, offsetof(resize_config, excludes_outside),
     .doc =
         "Leaves out what lies beyond the edge and scales up the other weights. Otherwise the edge repeats."},
    {"cubic_a", TD_KEY_FLOAT, offsetof(resize_config, cubic_a), .fallback = -0.75,
     .doc = "The cubic filter's coefficient: -0.75 as in OpenCV and PyTorch, or -0.5 as in Pillow."},
    {"fill", TD_KEY_FLOAT, offsetof(resize_config, fill), .doc = "What crop gives outside x."},
    {0},
};

const td_op td_resize_ops[] = {
    {"resize",
     "Resamples some axes to other extents. An axis's scale is size / extent, unless scales gives one for "
     "each of "
     "the sizes, within one element of that. For crop, roi has the starts and then the ends, as fractions of "
     "the "
     "axes. Interpolated integers lose their fraction.",
     .inputs = TD_TAKES({"x"}, {"scales", TD_ROLE_OWN, TD_SET_FLOAT & ~TD_SET_HALF, .optional = true},
                        {"roi", TD_ROLE_OWN, TD_SET_FLOAT & ~TD_SET_HALF, .optional = true}),
     .outputs = TD_GIVES("y"), .dtypes = TD_SET_ALL, .keys = resize_keys,
     .config_size = sizeof(resize_config), .configure = resize_configure, .infer = resize_infer,
     .plan = resize_plan, .run = resize_run, .order = TD_ORDER_OF_INPUTS},
    {0},
};
