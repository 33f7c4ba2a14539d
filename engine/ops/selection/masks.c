/* Ops that keep what a mask chooses. */
#include "engine/ops/axes/axis.h"
#include "engine/ops/indexing/common.h"
#include "engine/ops/shape/vectors.h"
#include "kernels/selection/mask.h"
#include "kernels/selection/take.h"

static td_status nonzero_infer(td_call *call) {
    td_set_shape(call->outputs, TD_INT64, 2, (int64_t[]){TD_UNKNOWN_EXTENT, call->inputs[0].rank});
    return TD_OK;
}

static td_status nonzero_plan(td_call *call) {
    call->nanoseconds = (double)td_view_count(call->inputs) * (1 + call->inputs[0].rank);
    return TD_OK;
}

static td_status nonzero_run(const td_call *call) {
    const td_view *x = call->inputs;
    const td_mask mask = td_mask_nonzero(call->runtime, x);
    TD_TRY(td_size_output(call, 0, (int64_t[]){mask.count, x->rank}));
    td_mask_coordinates(call->runtime, &mask, x->rank, x->shape, (int64_t *)call->outputs[0].data);
    return TD_OK;
}

typedef struct {
    int64_t axis;
} compress_config;

static td_status compress_infer(td_call *call) {
    const td_view *x = &call->inputs[0], *mask = &call->inputs[1];
    int axis;
    TD_TRY(td_resolve_axis(call, "axis", ((const compress_config *)call->config)->axis, x->rank, &axis));
    TD_TRY(td_require_vector(call, 1));
    if (mask->shape[0] != x->shape[axis])
        return td_fail(call->error, TD_SHAPE_MISMATCH,
                       "mask has %" PRId64 " elements, but axis %d of shape %s has %" PRId64, mask->shape[0],
                       axis, td_shape_text(x).text, x->shape[axis]);
    td_set_shape(call->outputs, x->dtype, x->rank, x->shape);
    call->outputs[0].shape[axis] = TD_UNKNOWN_EXTENT;
    return TD_OK;
}

static td_status compress_plan(td_call *call) {
    call->nanoseconds = td_indexing_cost(call->inputs, call->inputs[1].shape[0]);
    return TD_OK;
}

static td_status compress_run(const td_call *call) {
    const int axis = td_checked_axis(call, ((const compress_config *)call->config)->axis);
    const td_mask mask = td_mask_nonzero(call->runtime, &call->inputs[1]);
    td_view kept = call->inputs[0];
    kept.shape[axis] = mask.count;
    TD_TRY(td_size_output(call, 0, kept.shape));
    const td_view x = td_readable(call, call->inputs, td_view_count(&kept));
    td_take_slices(call->runtime, &x, axis, td_mask_positions(call->runtime, &mask), call->outputs);
    return TD_OK;
}

static const td_key compress_keys[] = {
    {"axis", TD_KEY_INT, offsetof(compress_config, axis),
     .doc = "The axis whose slices are kept or dropped."},
    {0},
};

const td_op td_mask_ops[] = {
    {"nonzero",
     "The indices of the elements that are not zero, in row-major order, as int64 [n, rank]: NumPy's "
     "argwhere. "
     "A NaN is not zero.",
     .inputs = TD_TAKES({"x"}), .outputs = TD_GIVES("indices"), .dtypes = TD_SET_ALL, .sizes_outputs = true,
     .infer = nonzero_infer, .plan = nonzero_plan, .run = nonzero_run},
    {"compress",
     "Keeps the slices along an axis where the mask is not zero. The mask is a vector of any dtype, exactly "
     "as "
     "long as the axis.",
     .inputs = TD_TAKES({"x"}, {"mask", TD_ROLE_PREDICATE}), .outputs = TD_GIVES("y"), .dtypes = TD_SET_ALL,
     .keys = compress_keys, .config_size = sizeof(compress_config), .sizes_outputs = true,
     .infer = compress_infer, .plan = compress_plan, .run = compress_run},
    {0},
};
