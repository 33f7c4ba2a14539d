/* Views that reorder, repeat or mirror axes. */
#include "engine/ops/shape/lists.h"
#include "engine/ops/shape/view_map.h"

typedef struct {
    td_ints axes, shape;
} rearrange_config;

static td_status transpose_infer(td_call *call) {
    const rearrange_config *config = call->config;
    const td_view *x = call->inputs;
    int sources[TD_MAX_RANK];
    for (int axis = 0; axis < x->rank; axis++) sources[axis] = x->rank - 1 - axis;
    if (td_has_key(call, "perm")) {
        TD_TRY(td_resolve_axes(call, "perm", config->axes, x->rank, sources, NULL));
        TD_TRY(td_require_one_per_axis(call, "perm", config->axes, x));
    }
    TD_TRY(td_view_map_start(call, x->rank));
    for (int axis = 0; axis < x->rank; axis++) td_view_map_take(call, axis, sources[axis]);
    return TD_OK;
}

static td_status broadcast_infer(td_call *call) {
    const rearrange_config *config = call->config;
    const td_view *x = call->inputs;
    td_view *out = call->outputs;
    TD_TRY(td_view_map_start(call, config->shape.count));
    td_set_shape(out, x->dtype, config->shape.count, config->shape.items);
    int targets[TD_MAX_RANK];
    for (int axis = 0; axis < x->rank; axis++) targets[axis] = out->rank - x->rank + axis;
    if (td_has_key(call, "dims")) {
        TD_TRY(td_resolve_axes(call, "dims", config->axes, out->rank, targets, NULL));
        TD_TRY(td_require_one_per_axis(call, "dims", config->axes, x));
    }
    for (int axis = 0; axis < x->rank; axis++) {
        int target = targets[axis];
        if (target < 0)
            return td_fail(call->error, TD_SHAPE_MISMATCH, "shape %s has more axes than shape %s",
                           td_shape_text(x).text, td_shape_text(out).text);
        if (x->shape[axis] == out->shape[target])
            td_view_map_take(call, target, axis);
        else if (x->shape[axis] != 1)
            return td_fail(
                call->error, TD_SHAPE_MISMATCH,
                "axis %d of shape %s becomes axis %d of shape %s, so its extent must be 1 or %" PRId64, axis,
                td_shape_text(x).text, target, td_shape_text(out).text, out->shape[target]);
    }
    return TD_OK;
}

static td_status reverse_infer(td_call *call) {
    const rearrange_config *config = call->config;
    const td_view *x = call->inputs;
    uint32_t mirrored = UINT32_MAX;
    if (td_has_key(call, "axes"))
        TD_TRY(td_resolve_axes(call, "axes", config->axes, x->rank, NULL, &mirrored));
    TD_TRY(td_view_map_start(call, x->rank));
    for (int axis = 0; axis < x->rank; axis++) {
        td_view_axis *taken = td_view_map_take(call, axis, axis);
        if (!(mirrored >> axis & 1)) continue;
        taken->start = x->shape[axis] - 1;
        taken->step = -1;
    }
    return TD_OK;
}

static const td_key transpose_keys[] = {
    {"perm", TD_KEY_INTS, offsetof(rearrange_config, axes), TD_OPTIONAL,
     .doc = "Axis i of the result is axis perm[i] of x; without it, the axes come in reverse order."},
    {0},
};

static const td_key broadcast_keys[] = {
    {"shape", TD_KEY_COUNTS, offsetof(rearrange_config, shape), TD_REQUIRED, .doc = "The result's extents."},
    {"dims", TD_KEY_INTS, offsetof(rearrange_config, axes), TD_OPTIONAL,
     .doc = "Axis i of x becomes axis dims[i] of the result; without it, the last axes line up."},
    {0},
};

static const td_key reverse_keys[] = {
    {"axes", TD_KEY_INTS, offsetof(rearrange_config, axes), TD_OPTIONAL,
     .doc = "The axes to reverse; without it, all."},
    {0},
};

#define REARRANGE_OP TD_SHAPE_OP, .config_size = sizeof(rearrange_config), .plan = td_view_map_plan

const td_op td_rearrange_ops[] = {
    {"transpose", "Permutes the axes.", REARRANGE_OP, .keys = transpose_keys, .infer = transpose_infer},
    {"broadcast_in_dim",
     "Repeats a tensor to fill a larger shape. Each axis of x must have extent 1 or that of the axis it "
     "becomes.",
     REARRANGE_OP, .keys = broadcast_keys, .infer = broadcast_infer},
    {"reverse", "Reverses the order of the elements along some axes.", REARRANGE_OP, .keys = reverse_keys,
     .infer = reverse_infer},
    {0},
};
