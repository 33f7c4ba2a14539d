/* Cyclic shifts. */
#include "engine/ops/shape/lists.h"
#include "engine/ops/shape/vectors.h"
#include "engine/ops/shape/view_map.h"
#include "kernels/layout/assemble.h"
#include "kernels/layout/copy.h"

typedef struct {
    td_ints shifts, axes;
} roll_config;

/* Each shift is less than its extent, and not negative. */
typedef struct {
    int64_t shifts[TD_MAX_RANK];
    int moved_axes;
} roll_state;

static td_status roll_configure(td_call *call) {
    const roll_config *config = call->config;
    if (config->shifts.count == 1) return TD_OK;
    if (td_has_key(call, "axes"))
        return td_require_same_length(call, "shifts", config->shifts, "axes", config->axes);
    return td_fail(call->error, TD_INVALID_CONFIG, "without axes, shifts needs one entry, not %d",
                   config->shifts.count);
}

static void set_shift(roll_state *state, int axis, int64_t shift, int64_t extent) {
    if (extent == 0) return;
    shift %= extent;
    state->shifts[axis] = shift < 0 ? shift + extent : shift;
    state->moved_axes += shift != 0;
}

static td_status roll_infer(td_call *call) {
    const roll_config *config = call->config;
    const td_view *x = call->inputs;
    int axes[TD_MAX_RANK];
    TD_TRY(td_resolve_axes(call, "axes", config->axes, x->rank, axes, NULL));
    roll_state *state = call->state = td_call_allocate(call, 1, sizeof *state);
    if (!state) return call->error->code;
    *state = (roll_state){0};
    if (!td_has_key(call, "axes")) set_shift(state, 0, config->shifts.items[0], td_view_count(x));
    for (int i = 0; i < config->axes.count; i++)
        set_shift(state, axes[i], config->shifts.items[config->shifts.count == 1 ? 0 : i], x->shape[axes[i]]);
    td_set_shape(call->outputs, x->dtype, x->rank, x->shape);
    return TD_OK;
}

static void roll_axis(td_runtime *runtime, const td_view *out, const td_view *x, int axis, int64_t shift) {
    const int64_t extent = x->shape[axis];
    td_view pieces[] = {*x, *x};
    pieces[0].data += (extent - shift) * x->strides[axis] * (int64_t)td_element_size(x->dtype);
    pieces[0].shape[axis] = shift;
    pieces[1].shape[axis] = extent - shift;
    td_concatenate(runtime, out, pieces, 2, axis, (int64_t[]){0, shift, extent});
}

/* One axis at a time, because all at once would be 2 ^ axes pieces. The last pass writes the output. */
static td_status roll_run(const td_call *call) {
    const roll_state *state = call->state;
    td_view x = call->inputs[0], out = call->outputs[0];
    if (state->moved_axes == 0) {
        td_copy(call->runtime, &out, &x);
        return TD_OK;
    }
    if (!td_has_key(call, "axes")) x = td_flat(call->runtime, &x), out = td_flat(call->runtime, &out);
    char *const targets[] = {out.data,
                             state->moved_axes > 1 ? td_borrow(call->runtime, td_view_bytes(&out)) : NULL};
    for (int axis = 0, left = state->moved_axes; left > 0; axis++) {
        if (state->shifts[axis] == 0) continue;
        out.data = targets[--left % 2];
        roll_axis(call->runtime, &out, &x, axis, state->shifts[axis]);
        x = out;
    }
    return TD_OK;
}

static const td_key roll_keys[] = {
    {"shifts", TD_KEY_INTS, offsetof(roll_config, shifts), TD_REQUIRED,
     .doc = "How far the elements move up each axis, or one distance for all. It may be negative."},
    {"axes", TD_KEY_INTS, offsetof(roll_config, axes), TD_OPTIONAL,
     .doc = "The axes to roll; without it, all the elements in row-major order."},
    {0},
};

const td_op td_roll_ops[] = {
    {"roll", "Shifts the elements along some axes. Those that leave at one end come back in at the other.",
     TD_SHAPE_OP, .keys = roll_keys, .config_size = sizeof(roll_config), .configure = roll_configure,
     .infer = roll_infer, .run = roll_run},
    {0},
};
