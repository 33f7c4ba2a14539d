/* The same elements in the same order, under another shape or dtype. */
#include "engine/ops/shape/lists.h"
#include "engine/ops/shape/view_map.h"
#include "kernels/layout/copy.h"

typedef struct {
    td_ints shape, axes;
    td_dtype dtype;
} reshape_config;

static td_status reshape_configure(td_call *call) {
    td_ints shape = ((const reshape_config *)call->config)->shape;
    int unknown = 0;
    for (int i = 0; i < shape.count; i++)
        if (shape.items[i] < -1 || (shape.items[i] == -1 && unknown++ > 0))
            return td_fail(call->error, TD_INVALID_CONFIG,
                           "shape %s may have one -1 and no other negative extent", td_ints_text(shape).text);
    return TD_OK;
}

static td_status reshape_infer(td_call *call) {
    td_ints shape = ((const reshape_config *)call->config)->shape;
    const td_view *x = call->inputs;
    int64_t count = td_view_count(x), known = 1;
    int unknown = TD_NO_AXIS;
    for (int i = 0; i < shape.count; i++) {
        if (shape.items[i] < 0)
            unknown = i;
        else if (!td_mul_fits(known, shape.items[i], &known))
            known = INT64_MAX;
    }
    if (unknown != TD_NO_AXIS && known == 0)
        return td_fail(call->error, TD_SHAPE_MISMATCH,
                       "the -1 in shape %s cannot be inferred beside an extent of 0",
                       td_ints_text(shape).text);
    if (unknown == TD_NO_AXIS ? known != count : count % known != 0)
        return td_fail(call->error, TD_SHAPE_MISMATCH,
                       "the %" PRId64 " elements of shape %s do not fit shape %s", count,
                       td_shape_text(x).text, td_ints_text(shape).text);
    TD_TRY(td_check_rank(call, shape.count));
    td_set_shape(call->outputs, x->dtype, shape.count, shape.items);
    if (unknown != TD_NO_AXIS) call->outputs[0].shape[unknown] = count / known;
    return TD_OK;
}

/* Each output axis takes its steps from a run of the input that has one stride. False if a run breaks off
 * inside an axis. */
static bool find_strides(const td_view *x, const td_view *out, int64_t *strides) {
    int64_t left = 1, stride = 0;
    for (int axis = out->rank - 1, source = x->rank - 1; axis >= 0; axis--) {
        int64_t extent = out->shape[axis];
        for (; left % extent != 0; left *= x->shape[source--]) {
            if (left == 1) stride = x->strides[source];
            if (x->shape[source] != 1 && x->strides[source] != left * stride) return false;
        }
        strides[axis] = stride;
        left /= extent;
        stride *= extent;
    }
    return true;
}

static td_status reshape_plan(td_call *call) {
    td_view *out = call->outputs;
    int64_t strides[TD_MAX_RANK];
    if (!td_view_is_row_major(call->inputs)) {
        if (!find_strides(call->inputs, out, strides)) return TD_OK;
        for (int axis = 0; axis < out->rank; axis++) out->strides[axis] = strides[axis];
    }
    call->is_view = true;
    call->nanoseconds = 0;
    return TD_OK;
}

static td_status reshape_run(const td_call *call) {
    td_view to = call->inputs[0];
    to.data = call->outputs[0].data;
    td_view_set_row_major(&to);
    td_copy(call->runtime, &to, call->inputs);
    return TD_OK;
}

static td_status squeeze_infer(td_call *call) {
    const reshape_config *config = call->config;
    const td_view *x = call->inputs;
    uint32_t dropped;
    TD_TRY(td_resolve_axes(call, "axes", config->axes, x->rank, NULL, &dropped));
    bool listed = td_has_key(call, "axes");
    for (int axis = 0; axis < x->rank; axis++) {
        if (!listed && x->shape[axis] == 1) dropped |= 1U << axis;
        if (dropped >> axis & 1 && x->shape[axis] != 1)
            return td_fail(call->error, TD_SHAPE_MISMATCH,
                           "axis %d of shape %s must have extent 1 to be dropped", axis,
                           td_shape_text(x).text);
    }
    TD_TRY(td_view_map_start(call, x->rank - __builtin_popcount(dropped)));
    for (int source = 0, axis = 0; source < x->rank; source++)
        if (!(dropped >> source & 1)) td_view_map_take(call, axis++, source);
    return TD_OK;
}

static td_status unsqueeze_infer(td_call *call) {
    const reshape_config *config = call->config;
    TD_TRY(td_view_map_start(call, (int64_t)call->inputs[0].rank + config->axes.count));
    int rank = call->outputs[0].rank;
    uint32_t added;
    TD_TRY(td_resolve_axes(call, "axes", config->axes, rank, NULL, &added));
    for (int axis = 0, source = 0; axis < rank; axis++)
        if (!(added >> axis & 1)) td_view_map_take(call, axis, source++);
    return TD_OK;
}

static td_status bitcast_infer(td_call *call) {
    const td_dtype from = call->inputs[0].dtype, to = ((const reshape_config *)call->config)->dtype;
    TD_TRY(td_require_dtype(call, to, call->op->dtypes));
    if (td_element_size(from) != td_element_size(to))
        return td_fail(call->error, TD_DTYPE_MISMATCH, "%s and %s differ in size", td_dtype_text(from),
                       td_dtype_text(to));
    TD_TRY(td_view_map_identity(call));
    call->outputs[0].dtype = to;
    return TD_OK;
}

static const td_key bitcast_keys[] = {
    {"dtype", TD_KEY_DTYPE, offsetof(reshape_config, dtype), TD_REQUIRED, .doc = "The result's dtype."},
    {0},
};

static const td_key reshape_keys[] = {
    {"shape", TD_KEY_INTS, offsetof(reshape_config, shape), TD_REQUIRED,
     .doc = "The new extents. One may be -1, and is then worked out from the others."},
    {0},
};

static const td_key squeeze_keys[] = {
    {"axes", TD_KEY_INTS, offsetof(reshape_config, axes), TD_OPTIONAL,
     .doc = "The axes to drop; without it, every axis of extent 1."},
    {0},
};

static const td_key unsqueeze_keys[] = {
    {"axes", TD_KEY_INTS, offsetof(reshape_config, axes), TD_REQUIRED,
     .doc = "Where the new axes are in the result."},
    {0},
};

const td_op td_reshape_ops[] = {
    {"identity",
     "Returns its input. Use it to turn a literal into a tensor, or to store a tensor under another name.",
     TD_SHAPE_OP, .infer = td_view_map_identity, .plan = td_view_map_plan},
    {"reshape", "Gives the elements, taken in row-major order, another shape of the same size.", TD_SHAPE_OP,
     .keys = reshape_keys, .config_size = sizeof(reshape_config), .configure = reshape_configure,
     .infer = reshape_infer, .plan = reshape_plan, .run = reshape_run},
    {"squeeze", "Drops axes of extent 1. Naming an axis of another extent is shape_mismatch.", TD_SHAPE_OP,
     .keys = squeeze_keys, .config_size = sizeof(reshape_config), .infer = squeeze_infer,
     .plan = td_view_map_plan},
    {"unsqueeze", "Inserts axes of extent 1.", TD_SHAPE_OP, .keys = unsqueeze_keys,
     .config_size = sizeof(reshape_config), .infer = unsqueeze_infer, .plan = td_view_map_plan},
    {"bitcast", "Reads the bits of each element as another dtype of the same size, as NumPy's view does.",
     .inputs = TD_TAKES({"x"}), .outputs = TD_GIVES("y"), .dtypes = TD_SET_REAL, .keys = bitcast_keys,
     .config_size = sizeof(reshape_config), .infer = bitcast_infer, .plan = td_view_map_plan},
    {0},
};
