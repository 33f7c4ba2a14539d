#include "engine/ops/shape/view_map.h"

td_status td_view_map_start(td_call *call, int64_t rank) {
    TD_TRY(td_check_rank(call, rank));
    td_view_axis *axes = call->state = td_call_allocate(call, (size_t)td_max(rank, 1), sizeof *axes);
    if (!axes) return call->error->code;
    td_view *out = call->outputs;
    out->dtype = call->inputs[0].dtype;
    out->rank = (int)rank;
    for (int axis = 0; axis < rank; axis++) {
        out->shape[axis] = 1;
        axes[axis] = (td_view_axis){TD_NO_AXIS, TD_NO_AXIS, 0, 1};
    }
    return TD_OK;
}

td_view_axis *td_view_map_take(td_call *call, int axis, int source) {
    td_view_axis *axes = call->state;
    call->outputs[0].shape[axis] = call->inputs[0].shape[source];
    axes[axis].source = source;
    return &axes[axis];
}

td_status td_view_map_identity(td_call *call) {
    TD_TRY(td_view_map_start(call, call->inputs[0].rank));
    for (int axis = 0; axis < call->inputs[0].rank; axis++) td_view_map_take(call, axis, axis);
    return TD_OK;
}

td_status td_view_map_plan(td_call *call) {
    const td_view_axis *axes = call->state;
    const int64_t *strides = call->inputs[0].strides;
    td_view *out = call->outputs;
    call->is_view = true;
    call->nanoseconds = 0;
    if (td_view_count(out) == 0) return TD_OK;
    for (int i = 0; i < out->rank; i++) {
        const td_view_axis *axis = &axes[i];
        out->strides[i] = 0;
        if (axis->source == TD_NO_AXIS) continue;
        call->view_offsets[0] += axis->start * strides[axis->source];
        if (out->shape[i] == 1) continue; /* a step that is never taken may be huge */
        out->strides[i] = axis->step * strides[axis->source];
        if (axis->twin != TD_NO_AXIS) out->strides[i] += strides[axis->twin];
    }
    return TD_OK;
}
