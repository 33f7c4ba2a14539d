/* Views of a part of the input. */
#include "base/fixed_limits.h"
#include "engine/ops/shape/lists.h"
#include "engine/ops/shape/view_map.h"

typedef struct {
    td_ints starts, ends, steps, axes;
} slice_config;

static td_status slice_configure(td_call *call) {
    const slice_config *config = call->config;
    TD_TRY(td_require_same_length(call, "starts", config->starts, "ends", config->ends));
    if (td_has_key(call, "steps"))
        TD_TRY(td_require_same_length(call, "starts", config->starts, "steps", config->steps));
    if (td_has_key(call, "axes"))
        TD_TRY(td_require_same_length(call, "starts", config->starts, "axes", config->axes));
    for (int i = 0; i < config->steps.count; i++)
        if (config->steps.items[i] == 0)
            return td_fail(call->error, TD_INVALID_CONFIG, "steps %s may not hold a 0",
                           td_ints_text(config->steps).text);
    return TD_OK;
}

/* Going backwards, the bounds run from extent - 1 down to -1, which stands for "before the first". */
static int64_t resolve_bound(int64_t bound, int64_t open, int64_t extent, bool backwards) {
    if (bound == TD_OPEN_BOUND) return open;
    if (bound < 0) bound += extent;
    return td_min(td_max(bound, -backwards), extent - backwards);
}

static void slice_axis(td_call *call, int axis, int64_t start, int64_t end, int64_t step) {
    int64_t extent = call->inputs[0].shape[axis];
    bool backwards = step < 0;
    start = resolve_bound(start, backwards ? extent - 1 : 0, extent, backwards);
    end = resolve_bound(end, backwards ? -1 : extent, extent, backwards);
    int64_t span = backwards ? start - end : end - start;
    td_view_axis *taken = td_view_map_take(call, axis, axis);
    taken->start = start;
    taken->step = step;
    call->outputs[0].shape[axis] = span <= 0 ? 0 : 1 + (backwards ? 1 - span : span - 1) / step;
}

static td_status slice_infer(td_call *call) {
    const slice_config *config = call->config;
    const td_view *x = call->inputs;
    int axes[TD_MAX_RANK];
    for (int axis = 0; axis < x->rank; axis++) axes[axis] = axis;
    TD_TRY(td_resolve_axes(call, "axes", config->axes, x->rank, axes, NULL));
    if (config->starts.count > x->rank)
        return td_fail(call->error, TD_SHAPE_MISMATCH, "starts has %d entries, but shape %s has only %d axes",
                       config->starts.count, td_shape_text(x).text, x->rank);
    TD_TRY(td_view_map_identity(call));
    for (int i = 0; i < config->starts.count; i++)
        slice_axis(call, axes[i], config->starts.items[i], config->ends.items[i],
                   config->steps.count ? config->steps.items[i] : 1);
    return TD_OK;
}

typedef struct {
    td_ints sizes;
    int64_t axis;
} split_config;

static td_status split_configure(td_call *call) {
    int count = ((const split_config *)call->config)->sizes.count;
    if (count == 0) return td_fail(call->error, TD_INVALID_CONFIG, "sizes needs at least one entry");
    if (count > TD_MAX_OUTPUTS)
        return td_fail(call->error, TD_LIMIT_EXCEEDED, "sizes asks for %d outputs; the limit is %d", count,
                       TD_MAX_OUTPUTS);
    call->output_count = count;
    return TD_OK;
}

static td_status split_infer(td_call *call) {
    const split_config *config = call->config;
    const td_view *x = call->inputs;
    int axis;
    TD_TRY(td_resolve_axis(call, "axis", config->axis, x->rank, &axis));
    int64_t left = x->shape[axis];
    for (int i = 0; i < call->output_count && left >= 0; i++) {
        td_set_shape(&call->outputs[i], x->dtype, x->rank, x->shape);
        left -= call->outputs[i].shape[axis] = config->sizes.items[i];
    }
    if (left == 0) return TD_OK;
    return td_fail(call->error, TD_SHAPE_MISMATCH,
                   "sizes %s must add up to %" PRId64 ", the extent of axis %d in shape %s",
                   td_ints_text(config->sizes).text, x->shape[axis], axis, td_shape_text(x).text);
}

static td_status split_plan(td_call *call) {
    const split_config *config = call->config;
    const td_view *x = call->inputs;
    int axis;
    TD_TRY(td_resolve_axis(call, "axis", config->axis, x->rank, &axis));
    call->is_view = true;
    call->nanoseconds = 0;
    int64_t start = 0;
    for (int i = 0; i < call->output_count; start += config->sizes.items[i++]) {
        if (td_view_count(&call->outputs[i]) == 0) continue;
        memcpy(call->outputs[i].strides, x->strides, (size_t)x->rank * sizeof *x->strides);
        call->view_offsets[i] = start * x->strides[axis];
    }
    return TD_OK;
}

static const td_key slice_keys[] = {
    {"starts", TD_KEY_BOUNDS, offsetof(slice_config, starts), TD_REQUIRED,
     .doc = "The first index on each axis, or nil."},
    {"ends", TD_KEY_BOUNDS, offsetof(slice_config, ends), TD_REQUIRED,
     .doc = "The index to stop before, or nil."},
    {"steps", TD_KEY_INTS, offsetof(slice_config, steps), TD_OPTIONAL,
     .doc = "The distance between indices: not 0, and negative to go backwards. Without it, 1."},
    {"axes", TD_KEY_INTS, offsetof(slice_config, axes), TD_OPTIONAL,
     .doc = "The axes that the other lists speak of; without it, the leading ones."},
    {0},
};

static const td_key split_keys[] = {
    {"sizes", TD_KEY_COUNTS, offsetof(split_config, sizes), TD_REQUIRED,
     .doc = "The extent of each part. They must add up to that of the axis."},
    {"axis", TD_KEY_INT, offsetof(split_config, axis), .doc = "The axis to cut."},
    {0},
};

const td_op td_slice_ops[] = {
    {"slice",
     "Takes x[start:end:step] along some axes, by Python's rules: a negative bound counts from the end, a "
     "bound outside the axis is clamped, and nil leaves that side open.",
     TD_SHAPE_OP, .keys = slice_keys, .config_size = sizeof(slice_config), .configure = slice_configure,
     .infer = slice_infer, .plan = td_view_map_plan},
    {"split", "Cuts a tensor into consecutive parts along an axis, with one output for each size.",
     .inputs = TD_TAKES({"x"}), .outputs = TD_GIVES("parts"), .dtypes = TD_SET_ALL, .keys = split_keys,
     .config_size = sizeof(split_config), .configure = split_configure, .variable_outputs = true,
     .infer = split_infer, .plan = split_plan},
    {0},
};
