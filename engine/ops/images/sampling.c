/* What detectors and warping networks need: sampling at given places, and choosing among boxes. */
#include "kernels/images/sampling.h"
#include "engine/ops/images/window.h"
#include "engine/ops/shape/lists.h"
#include "engine/ops/shape/vectors.h"
#include "kernels/images/suppression.h"
#include "kernels/indexing/indices.h"
#include "kernels/layout/copy.h"

static td_status require_pixels(const td_call *call) {
    const td_view *x = call->inputs;
    for (int axis = 2; axis < x->rank; axis++)
        if (x->shape[axis] == 0)
            return td_fail(call->error, TD_SHAPE_MISMATCH, "x has shape %s, so there are no pixels to sample",
                           td_shape_text(x).text);
    return TD_OK;
}

typedef struct {
    int mode, padding, units;
} grid_config;

static td_status grid_infer(td_call *call) {
    const td_view *x = &call->inputs[0], *grid = &call->inputs[1];
    TD_TRY(td_require_image(call));
    TD_TRY(require_pixels(call));
    if (grid->rank < 2 || grid->shape[0] != x->shape[0] || grid->shape[grid->rank - 1] != x->rank - 2)
        return td_fail(call->error, TD_SHAPE_MISMATCH,
                       "x has shape %s, so grid must have shape [%" PRId64 ",...,%d], not %s",
                       td_shape_text(x).text, x->shape[0], x->rank - 2, td_shape_text(grid).text);
    td_set_shape(call->outputs, x->dtype, 2, x->shape);
    for (int axis = 1; axis < grid->rank - 1; axis++)
        call->outputs->shape[call->outputs->rank++] = grid->shape[axis];
    return TD_OK;
}

static td_status grid_plan(td_call *call) {
    call->nanoseconds += 30 * (double)td_view_count(&call->inputs[1]) + (double)td_view_count(call->outputs);
    return TD_OK;
}

static td_status grid_run(const td_call *call) {
    const grid_config *config = call->config;
    const td_view *x = call->inputs;
    td_grid_sampling sampling = {td_read_image(call->runtime, x),
                                 td_begin_image(call->runtime, call->outputs),
                                 x->rank - 2,
                                 x->shape + 2,
                                 .interpolation = config->mode,
                                 config->padding,
                                 config->units};
    sampling.grid = td_dense_as(call->runtime, &call->inputs[1], sampling.x.dtype).data;
    sampling.points = td_view_count(call->outputs) / x->shape[0] / x->shape[1];
    td_grid_sample(call->runtime, &sampling);
    td_end_image(call->runtime, &sampling.y, call->outputs);
    return TD_OK;
}

enum { X, BOXES, IMAGES };
enum { MOST_SAMPLES = 256 };

typedef struct {
    td_ints bins;
    double scale;
    int64_t samples;
    bool is_aligned;
    int mode;
} roi_config;

static td_status roi_configure(td_call *call) {
    const roi_config *config = call->config;
    if (config->bins.count != 2)
        return td_fail(call->error, TD_INVALID_CONFIG, "bins %s must have two entries",
                       td_ints_text(config->bins).text);
    if (config->samples > MOST_SAMPLES)
        return td_fail(call->error, TD_INVALID_CONFIG, "samples must be at most %d, not %" PRId64,
                       MOST_SAMPLES, config->samples);
    return td_check_window_list(call, "bins", config->bins, 1);
}

static td_status roi_infer(td_call *call) {
    const td_view *x = &call->inputs[X], *boxes = &call->inputs[BOXES], *images = &call->inputs[IMAGES];
    const int64_t *bins = ((const roi_config *)call->config)->bins.items;
    if (x->rank != 4 || boxes->rank != 2 || images->rank != 1 || boxes->shape[0] != images->shape[0] ||
        boxes->shape[1] != 4)
        return td_fail(call->error, TD_SHAPE_MISMATCH,
                       "the shapes must be [batch,channels,height,width], [n,4] and [n], not %s, %s and %s",
                       td_shape_text(x).text, td_shape_text(boxes).text, td_shape_text(images).text);
    td_set_shape(call->outputs, x->dtype, 4, (int64_t[]){boxes->shape[0], x->shape[1], bins[0], bins[1]});
    return require_pixels(call);
}

/* Without `samples`, it takes every box to cover the whole image. */
static td_status roi_plan(td_call *call) {
    const double samples = (double)((const roi_config *)call->config)->samples;
    const int64_t *x = call->inputs->shape, *y = call->outputs->shape;
    const double bins = (double)y[2] * (double)y[3];
    const double per_box = samples ? bins * samples * samples : bins + (double)x[2] * (double)x[3];
    call->nanoseconds += (double)y[0] * per_box * (20 + 0.2 * (double)y[1]);
    return TD_OK;
}

static td_status roi_run(const td_call *call) {
    const roi_config *config = call->config;
    const td_view *x = call->inputs;
    const td_indices images = td_indices_read(call->runtime, &call->inputs[IMAGES], 0, x->shape[0] - 1);
    if (images.refused >= 0)
        return td_refuse_entry(call, IMAGES, images.refused, TD_INDEX_OUT_OF_BOUNDS,
                               "must be in [0, %" PRId64 "), the batch of x", x->shape[0]);
    if (td_view_count(call->outputs) == 0) return TD_OK;
    const td_roi_sampling sampling = {
        td_read_image(call->runtime, x),
        td_begin_image(call->runtime, call->outputs),
        x->shape + 2,
        config->bins.items,
        (const double *)td_dense_as(call->runtime, &call->inputs[BOXES], TD_FLOAT64).data,
        images.values,
        config->scale,
        config->samples,
        config->is_aligned,
        config->mode};
    td_roi_align(call->runtime, &sampling);
    td_end_image(call->runtime, &sampling.y, call->outputs);
    return TD_OK;
}

enum { CORNERS, SCORES, IOU_THRESHOLD, SCORE_THRESHOLD };

typedef struct {
    int64_t limit;
} suppression_config;

static int64_t limit_of(const td_call *call) {
    const int64_t count = call->inputs[SCORES].shape[2];
    return td_has_key(call, "limit") ? td_min(((const suppression_config *)call->config)->limit, count)
                                     : count;
}

static td_status suppression_infer(td_call *call) {
    const td_view *boxes = &call->inputs[CORNERS], *scores = &call->inputs[SCORES];
    if (boxes->rank != 3 || scores->rank != 3 || boxes->shape[0] != scores->shape[0] ||
        boxes->shape[1] != scores->shape[2] || boxes->shape[2] != 4)
        return td_fail(call->error, TD_SHAPE_MISMATCH,
                       "the shapes must be [batch,n,4] and [batch,classes,n], not %s and %s",
                       td_shape_text(boxes).text, td_shape_text(scores).text);
    for (int i = IOU_THRESHOLD; i <= SCORE_THRESHOLD; i++)
        if (td_has_input(call, i) && td_view_count(&call->inputs[i]) != 1)
            return td_fail(call->error, TD_SHAPE_MISMATCH, "%s must be one number, but has shape %s",
                           call->op->inputs[i].name, td_shape_text(&call->inputs[i]).text);
    td_set_shape(call->outputs, TD_INT64, 2, (int64_t[]){td_view_count(scores) ? TD_UNKNOWN_EXTENT : 0, 3});
    return TD_OK;
}

static td_status suppression_plan(td_call *call) {
    call->nanoseconds += 2 * (double)td_view_count(&call->inputs[SCORES]) * (double)limit_of(call);
    return TD_OK;
}

static const float *floats_of(const td_call *call, int input) {
    return (const float *)td_dense_as(call->runtime, &call->inputs[input], TD_FLOAT32).data;
}

static td_status suppression_run(const td_call *call) {
    const int64_t *shape = call->inputs[SCORES].shape;
    td_suppression suppression = {floats_of(call, CORNERS),
                                  floats_of(call, SCORES),
                                  shape[0],
                                  shape[1],
                                  shape[2],
                                  limit_of(call),
                                  *floats_of(call, IOU_THRESHOLD),
                                  .has_least_score = td_has_input(call, SCORE_THRESHOLD)};
    if (suppression.has_least_score) suppression.least_score = *floats_of(call, SCORE_THRESHOLD);
    if (!(suppression.most_overlap >= 0 && suppression.most_overlap <= 1))
        return td_fail(call->error, TD_INVALID_VALUE, "iou_threshold must be from 0 to 1, not %g",
                       suppression.most_overlap);
    int64_t count;
    const int64_t *triples = td_suppress(call->runtime, &suppression, &count);
    TD_TRY(td_size_output(call, 0, (int64_t[]){count, 3}));
    if (count > 0) memcpy(call->outputs->data, triples, td_view_bytes(call->outputs));
    return TD_OK;
}

static const char *const modes[] = {
    [TD_NEAREST] = "nearest", [TD_LINEAR] = "linear", [TD_CUBIC] = "cubic", NULL};
static const char *const paddings[] = {
    [TD_BEYOND_ZEROS] = "zeros", [TD_BEYOND_BORDER] = "border", [TD_BEYOND_REFLECTION] = "reflection", NULL};
static const char *const units[] = {
    [TD_GRID_EDGES] = "edges", [TD_GRID_CENTRES] = "centers", [TD_GRID_PIXELS] = "pixels", NULL};
static const char *const roi_modes[] = {"mean", "max", NULL};

static const td_key grid_keys[] = {
    {"mode", TD_KEY_CHOICE, offsetof(grid_config, mode), .fallback = TD_LINEAR, .choices = modes,
     .doc = "Takes the nearest pixel, or interpolates between two or four along each axis."},
    {"padding", TD_KEY_CHOICE, offsetof(grid_config, padding), .choices = paddings,
     .doc = "What lies beyond the image's edge."},
    {"units", TD_KEY_CHOICE, offsetof(grid_config, units), .choices = units,
     .doc =
         "-1 and 1 are the image's edges, or the centers of its outer pixels (PyTorch's align_corners). With "
         "pixels, a coordinate is an index."},
    {0},
};

static const td_key roi_keys[] = {
    {"bins", TD_KEY_COUNTS, offsetof(roi_config, bins), TD_REQUIRED, .doc = "The result's height and width."},
    {"scale", TD_KEY_FLOAT, offsetof(roi_config, scale), .fallback = 1,
     .doc = "Takes the boxes' coordinates to the pixels of x."},
    {"samples", TD_KEY_COUNT, offsetof(roi_config, samples),
     .doc = "How many points along each side of a bin, up to 256; for 0, its length rounded up."},
    {"aligned", TD_KEY_BOOL, offsetof(roi_config, is_aligned), .fallback = 1,
     .doc =
         "Pixel i has its center at i + 0.5. Otherwise it is at i, and no side of a box is shorter than 1."},
    {"pooling", TD_KEY_CHOICE, offsetof(roi_config, mode), .choices = roi_modes,
     .doc = "The mean of a bin's points, or as in ONNX the largest weighted pixel of any of them."},
    {0},
};

static const td_key suppression_keys[] = {
    {"limit", TD_KEY_COUNT, offsetof(suppression_config, limit), TD_OPTIONAL,
     .doc = "The most boxes for each class of each image; without it, any number."},
    {0},
};

const td_op td_sampling_ops[] = {
    {"grid_sample",
     "Samples x, of shape [batch, channels, spatial...], at the points of grid, [batch, points..., "
     "coordinates], "
     "and gives [batch, channels, points...]. A point's first coordinate is along the last axis of x.",
     .inputs = TD_TAKES({"x"}, {"grid"}), .outputs = TD_GIVES("y"), .dtypes = TD_SET_FLOAT, .keys = grid_keys,
     .config_size = sizeof(grid_config), .infer = grid_infer, .plan = grid_plan, .run = grid_run,
     .order = TD_CHANNELS_LAST},
    {"roi_align",
     "Cuts each box [x1, y1, x2, y2] into bins, and pools bilinear samples of x in each. x is [batch, "
     "channels, "
     "height, width], images says which image each box is in, and the result is [boxes, channels, bins...].",
     .inputs = TD_TAKES({"x"}, {"boxes"}, {"images", TD_ROLE_INDEX}), .outputs = TD_GIVES("y"),
     .dtypes = TD_SET_FLOAT, .keys = roi_keys, .config_size = sizeof(roi_config), .configure = roi_configure,
     .infer = roi_infer, .plan = roi_plan, .run = roi_run, .mixes_rows = true, .order = TD_CHANNELS_LAST},
    {"non_max_suppression",
     "For each image and class, selects boxes from the best score down, and skips one whose intersection "
     "over "
     "union with a selected one is above iou_threshold. boxes is [batch, n, 4], two opposite corners each, "
     "and "
     "scores is [batch, classes, n]; only scores above score_threshold count. Gives int64 rows [image, "
     "class, "
     "box]. It computes in float32.",
     .inputs = TD_TAKES({"boxes"}, {"scores"}, {"iou_threshold"}, {"score_threshold", .optional = true}),
     .outputs = TD_GIVES("selected"), .dtypes = TD_SET_FLOAT, .keys = suppression_keys,
     .config_size = sizeof(suppression_config), .infer = suppression_infer, .plan = suppression_plan,
     .run = suppression_run, .mixes_rows = true, .sizes_outputs = true},
    {0},
};
