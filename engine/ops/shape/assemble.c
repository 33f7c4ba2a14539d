/* Results that hold their inputs beside each other, or inside a margin. */
#include "kernels/layout/assemble.h"
#include "engine/ops/shape/lists.h"
#include "kernels/layout/channels.h"

static td_status extent_overflows(const td_call *call, int axis) {
    return td_fail(call->error, TD_LIMIT_EXCEEDED,
                   "the extent of axis %d of the result would not fit in 63 bits", axis);
}

typedef struct {
    int64_t axis;
} concatenate_config;

typedef struct {
    int axis;
    int64_t starts[];
} concatenate_state;

static bool agree_off_axis(const td_view *a, const td_view *b, int free_axis) {
    if (a->rank != b->rank) return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (axis != free_axis && a->shape[axis] != b->shape[axis]) return false;
    return true;
}

static td_status concatenate_infer(td_call *call) {
    const concatenate_config *config = call->config;
    const td_view *inputs = call->inputs;
    int axis, count = call->input_count;
    TD_TRY(td_resolve_axis(call, "axis", config->axis, inputs[0].rank, &axis));
    for (int i = 1; i < count; i++)
        if (!agree_off_axis(&inputs[0], &inputs[i], axis))
            return td_fail(call->error, TD_SHAPE_MISMATCH,
                           "input %d has shape %s and input 0 has shape %s; they may differ on axis %d only",
                           i, td_shape_text(&inputs[i]).text, td_shape_text(&inputs[0]).text, axis);
    concatenate_state *state = call->state =
        td_call_allocate(call, 1, sizeof *state + ((size_t)count + 1) * sizeof *state->starts);
    if (!state) return call->error->code;
    state->axis = axis;
    state->starts[0] = 0;
    for (int i = 0; i < count; i++)
        if (!td_add_fits(state->starts[i], inputs[i].shape[axis], &state->starts[i + 1]))
            return extent_overflows(call, axis);
    td_set_shape(call->outputs, inputs[0].dtype, inputs[0].rank, inputs[0].shape);
    call->outputs[0].shape[axis] = state->starts[count];
    return TD_OK;
}

static td_status concatenate_plan(td_call *call) {
    call->appends = ((const concatenate_state *)call->state)->axis == 0;
    if (call->appends)
        call->nanoseconds = 2 * (double)(td_view_bytes(call->outputs) - td_view_bytes(call->inputs)) / 8;
    return TD_OK;
}

static td_status concatenate_run(const td_call *call) {
    const concatenate_state *state = call->state;
    const int kept = call->outputs->data == call->inputs->data, count = call->input_count - kept;
    const td_view *inputs = call->inputs + kept;
    if (td_view_is_row_major(call->outputs)) {
        td_concatenate(call->runtime, call->outputs, inputs, count, state->axis, state->starts + kept);
        return TD_OK;
    }
    td_view *views = td_borrow(call->runtime, ((size_t)count + 1) * sizeof *views);
    for (int i = 0; i <= count; i++) {
        views[i] = i < count ? inputs[i] : *call->outputs;
        td_view_move_channels_last(&views[i]);
    }
    td_concatenate(call->runtime, &views[count], views, count,
                   td_channels_last_axis(state->axis, views->rank), state->starts + kept);
    return TD_OK;
}

typedef struct {
    td_ints low, high, interior;
} pad_config;

static int64_t interior_at(const pad_config *config, int axis) {
    return config->interior.count ? config->interior.items[axis] : 0;
}

static td_status pad_configure(td_call *call) {
    const pad_config *config = call->config;
    TD_TRY(td_require_same_length(call, "low", config->low, "high", config->high));
    if (!td_has_key(call, "interior")) return TD_OK;
    return td_require_same_length(call, "low", config->low, "interior", config->interior);
}

static td_status pad_infer(td_call *call) {
    const pad_config *config = call->config;
    const td_view *x = call->inputs;
    if (call->input_count > 1 && call->inputs[1].rank != 0)
        return td_fail(call->error, TD_SHAPE_MISMATCH, "value must be a scalar, but has shape %s",
                       td_shape_text(&call->inputs[1]).text);
    TD_TRY(td_require_one_per_axis(call, "low", config->low, x));
    td_set_shape(call->outputs, x->dtype, x->rank, x->shape);
    for (int axis = 0; axis < x->rank; axis++) {
        int64_t low = config->low.items[axis], high = config->high.items[axis];
        __int128 extent =
            (__int128)td_max(x->shape[axis] - 1, 0) * interior_at(config, axis) + x->shape[axis] + low + high;
        if (extent < 0)
            return td_fail(call->error, TD_SHAPE_MISMATCH,
                           "low %" PRId64 " and high %" PRId64 " crop more than axis %d of shape %s has", low,
                           high, axis, td_shape_text(x).text);
        if (extent > INT64_MAX) return extent_overflows(call, axis);
        call->outputs[0].shape[axis] = (int64_t)extent;
    }
    return TD_OK;
}

static td_status pad_run(const td_call *call) {
    const pad_config *config = call->config;
    td_placement placements[TD_MAX_RANK];
    td_view x = *call->inputs, y = *call->outputs;
    const bool is_channels_last = !td_view_is_row_major(&y);
    if (is_channels_last) td_view_move_channels_last(&x), td_view_move_channels_last(&y);
    for (int axis = 0; axis < config->low.count; axis++)
        placements[is_channels_last ? td_channels_last_axis(axis, y.rank) : axis] =
            (td_placement){config->low.items[axis], (uint64_t)interior_at(config, axis) + 1};
    td_pad(call->runtime, &y, &x, placements, call->input_count > 1 ? call->inputs[1].data : NULL);
    return TD_OK;
}

static const td_key concatenate_keys[] = {
    {"axis", TD_KEY_INT, offsetof(concatenate_config, axis), .doc = "The axis to join along."},
    {0},
};

static const td_key pad_keys[] = {
    {"low", TD_KEY_INTS, offsetof(pad_config, low), TD_REQUIRED,
     .doc = "For each axis, how many elements to put in front; a negative number removes that many."},
    {"high", TD_KEY_INTS, offsetof(pad_config, high), TD_REQUIRED,
     .doc = "The same at the end of each axis."},
    {"interior", TD_KEY_COUNTS, offsetof(pad_config, interior), TD_OPTIONAL,
     .doc = "For each axis, how many elements to put between neighbours; without it, none."},
    {0},
};

const td_op td_assemble_ops[] = {
    {"concatenate", "Joins tensors along an axis. Their other extents must be equal.",
     .inputs = TD_TAKES({"x", .variadic = true}), .outputs = TD_GIVES("y"), .dtypes = TD_SET_ALL,
     .keys = concatenate_keys, .config_size = sizeof(concatenate_config), .infer = concatenate_infer,
     .plan = concatenate_plan, .run = concatenate_run, .order = TD_ORDER_OF_INPUTS},
    {"pad",
     "Puts a scalar, zero unless value is given, around and between the elements, as StableHLO's pad does. "
     "The interior padding comes first, so cropping can remove some of it.",
     .inputs = TD_TAKES({"x"}, {"value", .optional = true}), .outputs = TD_GIVES("y"), .dtypes = TD_SET_ALL,
     .keys = pad_keys, .config_size = sizeof(pad_config), .configure = pad_configure, .infer = pad_infer,
     .run = pad_run, .order = TD_ORDER_OF_INPUTS},
    {0},
};
