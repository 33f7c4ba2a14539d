/* One window, whose position is an input. */
#include "engine/ops/indexing/common.h"
#include "kernels/layout/copy.h"
#include "kernels/layout/slab.h"

typedef struct {
    td_ints sizes;
} dynamic_config;

static const td_view *starts_of(const td_call *call) { return &call->inputs[call->input_count - 1]; }

static td_status check_window(const td_call *call, const char *name, td_ints sizes) {
    const td_view *x = call->inputs, *starts = starts_of(call);
    if (starts->rank != 1 || starts->shape[0] != x->rank)
        return td_fail(call->error, TD_SHAPE_MISMATCH, "starts has shape %s, but x of shape %s needs [%d]",
                       td_shape_text(starts).text, td_shape_text(x).text, x->rank);
    return td_check_window(call, name, sizes);
}

static td_status place_window(const td_call *call, const int64_t *sizes, td_box *box) {
    const td_view *x = call->inputs;
    td_view starts;
    TD_TRY(td_read_starts(call, call->input_count - 1, &starts));
    for (int axis = 0; axis < x->rank; axis++) {
        box->start[axis] = td_min(td_max(((int64_t *)starts.data)[axis], 0), x->shape[axis] - sizes[axis]);
        box->extent[axis] = sizes[axis];
    }
    return TD_OK;
}

/* Each run of the window that is contiguous in x is a lookup, unless runs share cache lines. */
static double window_cost(const td_call *call, const td_view *window) {
    int64_t runs = td_view_count(window);
    for (int axis = window->rank - 1; axis >= 0 && runs > 0; axis--) {
        runs /= window->shape[axis];
        if (window->shape[axis] < call->inputs[0].shape[axis]) break;
    }
    return td_indexing_cost(window, td_min(runs, (int64_t)td_view_bytes(call->inputs) / 64 + 1));
}

static td_status slice_infer(td_call *call) {
    td_ints sizes = ((const dynamic_config *)call->config)->sizes;
    TD_TRY(check_window(call, "sizes", sizes));
    td_set_shape(call->outputs, call->inputs[0].dtype, sizes.count, sizes.items);
    return TD_OK;
}

static td_status slice_plan(td_call *call) {
    call->nanoseconds = window_cost(call, call->outputs);
    return TD_OK;
}

static td_status slice_run(const td_call *call) {
    td_box box;
    TD_TRY(place_window(call, call->outputs[0].shape, &box));
    if (td_view_count(call->outputs) == 0) return TD_OK;
    td_view window;
    td_view_window(&window, call->inputs, &box);
    td_copy(call->runtime, call->outputs, &window);
    return TD_OK;
}

static td_status update_infer(td_call *call) {
    const td_view *x = &call->inputs[0], *update = &call->inputs[1];
    TD_TRY(check_window(call, "the update's shape", (td_ints){update->shape, update->rank}));
    td_set_shape(call->outputs, x->dtype, x->rank, x->shape);
    return TD_OK;
}

static td_status update_plan(td_call *call) {
    call->nanoseconds = window_cost(call, &call->inputs[1]);
    return TD_OK;
}

static td_status update_run(const td_call *call) {
    const td_view *update = &call->inputs[1];
    td_box box;
    TD_TRY(place_window(call, update->shape, &box));
    td_start_update(call);
    if (td_view_count(update) == 0) return TD_OK;
    if (call->undo) TD_TRY(td_save_box(call, box));
    td_view window;
    td_view_window(&window, call->outputs, &box);
    td_copy(call->runtime, &window, update);
    return TD_OK;
}

static const td_key slice_keys[] = {
    {"sizes", TD_KEY_COUNTS, offsetof(dynamic_config, sizes), TD_REQUIRED,
     .doc = "The window's extent on each axis, at most that of x."},
    {0},
};

#define CLAMPING                                                                                             \
    "starts has one index for each axis, and each is clamped so that the window lies inside x; a negative "  \
    "one means 0."

const td_op td_dynamic_ops[] = {
    {"dynamic_slice", "Takes a window whose position is a tensor. " CLAMPING,
     .inputs = TD_TAKES({"x"}, {"starts", TD_ROLE_INDEX}), .outputs = TD_GIVES("y"), .dtypes = TD_SET_ALL,
     .keys = slice_keys, .config_size = sizeof(dynamic_config), .infer = slice_infer, .plan = slice_plan,
     .run = slice_run},
    {"dynamic_update_slice", "Returns x with a window replaced by update. " CLAMPING " " TD_IN_PLACE_DOC,
     .inputs = TD_TAKES({"x"}, {"update"}, {"starts", TD_ROLE_INDEX}), .outputs = TD_GIVES("y"),
     .dtypes = TD_SET_ALL, .infer = update_infer, .plan = update_plan, .run = update_run,
     .updates_in_place = true},
    {0},
};
