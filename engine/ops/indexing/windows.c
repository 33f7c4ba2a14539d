/* StableHLO's gather and scatter, which describe a batch of windows with the same keys under other names. */
#include "kernels/indexing/windows.h"
#include "engine/ops/indexing/common.h"

typedef struct {
    td_ints window_dims, collapsed_dims, started_dims, slice_sizes;
    int64_t vector_dim;
    int combine;
} windows_config;

/* The places of the shared keys in both key tables. */
enum { WINDOW_DIMS, COLLAPSED_DIMS, STARTED_DIMS };

static const char *key_name(const td_call *call, int key) { return call->op->keys[key].name; }

static td_status resolve_vector_axis(const td_call *call, td_windows *windows) {
    const windows_config *config = call->config;
    int rank = call->inputs[1].rank;
    windows->vector_axis = rank;
    if (config->vector_dim == rank) return TD_OK;
    return td_resolve_axis(call, "index_vector_dim", config->vector_dim, rank, &windows->vector_axis);
}

/* The axis of the start indices that a batch axis stands for. */
static int index_axis(const td_windows *windows, int batch_axis) {
    return batch_axis + (batch_axis >= windows->vector_axis);
}

static td_status check_ranks(const td_call *call, const td_windows *windows) {
    const windows_config *config = call->config;
    const td_view *operand = &call->inputs[0], *starts = &call->inputs[1];
    if (config->window_dims.count + config->collapsed_dims.count != operand->rank)
        return td_fail(call->error, TD_SHAPE_MISMATCH,
                       "%s %s and %s %s together need one entry for each axis of shape %s",
                       key_name(call, WINDOW_DIMS), td_ints_text(config->window_dims).text,
                       key_name(call, COLLAPSED_DIMS), td_ints_text(config->collapsed_dims).text,
                       td_shape_text(operand).text);
    int64_t length = windows->vector_axis < starts->rank ? starts->shape[windows->vector_axis] : 1;
    if (length == config->started_dims.count) return TD_OK;
    return td_fail(call->error, TD_SHAPE_MISMATCH,
                   "%s %s needs %" PRId64 " entries, the length of an index vector in %s of shape %s",
                   key_name(call, STARTED_DIMS), td_ints_text(config->started_dims).text, length,
                   call->op->inputs[1].name, td_shape_text(starts).text);
}

/* Works out all of call->state but the window's sizes, and the rank that the data must have. */
static td_status describe_windows(td_call *call, int *data_rank) {
    const windows_config *config = call->config;
    const td_view *operand = &call->inputs[0], *starts = &call->inputs[1];
    td_windows *windows = call->state = td_call_allocate(call, 1, sizeof *windows);
    if (!windows) return call->error->code;
    TD_TRY(resolve_vector_axis(call, windows));
    int64_t rank = (int64_t)starts->rank - (windows->vector_axis < starts->rank) + config->window_dims.count;
    TD_TRY(td_check_rank(call, rank));
    *data_rank = (int)rank;

    int window_axes[TD_MAX_RANK];
    uint32_t collapsed;
    TD_TRY(td_resolve_axes(call, key_name(call, WINDOW_DIMS), config->window_dims, *data_rank, window_axes,
                           NULL));
    TD_TRY(td_resolve_axes(call, key_name(call, COLLAPSED_DIMS), config->collapsed_dims, operand->rank, NULL,
                           &collapsed));
    TD_TRY(td_resolve_axes(call, key_name(call, STARTED_DIMS), config->started_dims, operand->rank,
                           windows->started_axis, NULL));
    for (int i = 1; i < config->window_dims.count; i++)
        if (window_axes[i] < window_axes[i - 1])
            return td_fail(call->error, TD_INVALID_CONFIG, "%s %s must name its axes in ascending order",
                           key_name(call, WINDOW_DIMS), td_ints_text(config->window_dims).text);
    TD_TRY(check_ranks(call, windows));

    windows->vector_length = config->started_dims.count;
    for (int axis = 0; axis < rank; axis++) windows->table_axis[axis] = TD_BATCH_AXIS;
    for (int axis = 0, i = 0; axis < operand->rank; axis++) {
        windows->size[axis] = 1;
        if (!(collapsed >> axis & 1)) windows->table_axis[window_axes[i++]] = axis;
    }
    return TD_OK;
}

/* At worst every element of the data is looked up on its own; with a dense last axis, every row. */
static td_status gather_plan(td_call *call) {
    const td_view *data = call->outputs;
    const td_windows *windows = call->state;
    int64_t lookups = td_view_count(data);
    int last = data->rank - 1;
    if (lookups > 0 && last >= 0 && windows->table_axis[last] == call->inputs[0].rank - 1)
        lookups /= data->shape[last];
    call->nanoseconds = td_indexing_cost(data, td_max(lookups, td_view_count(&call->inputs[1])));
    return TD_OK;
}

static td_status gather_infer(td_call *call) {
    td_ints sizes = ((const windows_config *)call->config)->slice_sizes;
    const td_view *operand = &call->inputs[0], *starts = &call->inputs[1];
    td_view *out = call->outputs;
    TD_TRY(describe_windows(call, &out->rank));
    TD_TRY(td_check_window(call, "slice_sizes", sizes));
    td_windows *windows = call->state;
    out->dtype = operand->dtype;
    bool empty = false;
    for (int axis = 0, batch_axis = 0; axis < out->rank; axis++) {
        int source = windows->table_axis[axis];
        if (source == TD_BATCH_AXIS)
            out->shape[axis] = starts->shape[index_axis(windows, batch_axis++)];
        else
            out->shape[axis] = windows->size[source] = sizes.items[source];
        empty |= out->shape[axis] == 0;
    }
    for (int axis = 0; axis < operand->rank; axis++) {
        if (sizes.items[axis] > windows->size[axis])
            return td_fail(call->error, TD_SHAPE_MISMATCH,
                           "slice_sizes %s must be at most 1 on axis %d, which is collapsed",
                           td_ints_text(sizes).text, axis);
        if (!empty && operand->shape[axis] == 0)
            return td_fail(call->error, TD_SHAPE_MISMATCH,
                           "an operand of shape %s has no elements for a result of shape %s",
                           td_shape_text(operand).text, td_shape_text(out).text);
    }
    return TD_OK;
}

static td_status gather_run(const td_call *call) {
    int64_t count = td_view_count(call->outputs);
    td_view table = td_readable(call, call->inputs, count), starts;
    if (count > 0 &&
        td_gather_windows_in_one_pass(call->runtime, call->state, &table, &call->inputs[1], call->outputs))
        return TD_OK;
    TD_TRY(td_read_starts(call, 1, &starts));
    if (count > 0) td_gather_windows(call->runtime, call->state, &table, &starts, call->outputs);
    return TD_OK;
}

static td_status scatter_infer(td_call *call) {
    const td_view *operand = &call->inputs[0], *starts = &call->inputs[1], *updates = &call->inputs[2];
    int rank = 0;
    TD_TRY(td_check_combine(call, ((const windows_config *)call->config)->combine));
    TD_TRY(describe_windows(call, &rank));
    if (updates->rank != rank)
        return td_fail(
            call->error, TD_SHAPE_MISMATCH,
            "updates has shape %s, but scatter_indices of shape %s and update_window_dims call for %d axes",
            td_shape_text(updates).text, td_shape_text(starts).text, rank);
    td_windows *windows = call->state;
    for (int axis = 0, batch_axis = 0; axis < rank; axis++) {
        int target = windows->table_axis[axis];
        if (target == TD_BATCH_AXIS) {
            int other = index_axis(windows, batch_axis++);
            if (updates->shape[axis] != starts->shape[other])
                return td_fail(call->error, TD_SHAPE_MISMATCH,
                               "axis %d of updates %s must be as long as axis %d of scatter_indices %s", axis,
                               td_shape_text(updates).text, other, td_shape_text(starts).text);
        } else {
            windows->size[target] = updates->shape[axis];
            if (updates->shape[axis] > operand->shape[target])
                return td_fail(call->error, TD_SHAPE_MISMATCH,
                               "axis %d of updates %s may not be longer than axis %d of operand %s", axis,
                               td_shape_text(updates).text, target, td_shape_text(operand).text);
        }
    }
    td_set_shape(call->outputs, operand->dtype, operand->rank, operand->shape);
    return TD_OK;
}

static td_status scatter_plan(td_call *call) {
    const td_view *starts = &call->inputs[1], *updates = &call->inputs[2];
    call->nanoseconds = td_read_indices_cost(starts);
    if (td_view_count(updates) > 0 && td_view_count(call->outputs) > 0)
        call->nanoseconds += td_scatter_windows_nanoseconds(call->state, call->outputs, starts, updates,
                                                            ((const windows_config *)call->config)->combine);
    return TD_OK;
}

static td_status save_windows(const td_call *call, const td_view *starts) {
    const td_windows *windows = call->state;
    const int length = windows->vector_length;
    const int64_t apart = windows->vector_axis < starts->rank ? starts->strides[windows->vector_axis] : 1;
    td_box window = {0};
    memcpy(window.extent, windows->size, (size_t)call->outputs->rank * sizeof *window.extent);
    for (int64_t i = 0; i < (length ? td_view_count(starts) / length : 1); i++) {
        for (int j = 0; j < length; j++)
            window.start[windows->started_axis[j]] =
                ((const int64_t *)starts->data)[(i / apart * length + j) * apart + i % apart];
        TD_TRY(td_save_box(call, window));
    }
    return TD_OK;
}

static td_status scatter_run(const td_call *call) {
    td_view starts;
    TD_TRY(td_read_starts(call, 1, &starts));
    td_start_update(call);
    int64_t count = td_view_count(&call->inputs[2]);
    if (count == 0 || td_view_count(call->outputs) == 0) return TD_OK;
    if (call->undo) TD_TRY(save_windows(call, &starts));
    td_view updates = td_readable(call, &call->inputs[2], count);
    td_scatter_windows(call->runtime, call->state, call->outputs, &starts, &updates,
                       ((const windows_config *)call->config)->combine);
    return TD_OK;
}

#define LIST_KEY(name, field) name, TD_KEY_INTS, offsetof(windows_config, field), TD_REQUIRED
#define STARTED_DOC                                                                                          \
    "The axis of operand that each element of an index vector is a start on; on the other axes, windows "    \
    "start at 0."
#define VECTOR_KEY                                                                                           \
    {                                                                                                        \
        "index_vector_dim", TD_KEY_INT, offsetof(windows_config, vector_dim), TD_REQUIRED,                   \
            .doc = "The axis of the indices that holds each index vector, or their rank if every vector is " \
                   "a single index."                                                                         \
    }

static const td_key gather_keys[] = {
    [WINDOW_DIMS] = {LIST_KEY("offset_dims", window_dims),
                     .doc = "The axes of the result that run through a window, ascending. The others run "
                            "through the batch."},
    [COLLAPSED_DIMS] = {LIST_KEY("collapsed_slice_dims", collapsed_dims),
                        .doc = "The axes of operand, of slice size 1, that the result leaves out."},
    [STARTED_DIMS] = {LIST_KEY("start_index_map", started_dims), .doc = STARTED_DOC},
    VECTOR_KEY,
    {"slice_sizes", TD_KEY_COUNTS, offsetof(windows_config, slice_sizes), TD_REQUIRED,
     .doc = "The window's extent on each axis of operand."},
    {0},
};

static const td_key scatter_keys[] = {
    [WINDOW_DIMS] =
        {LIST_KEY("update_window_dims", window_dims),
         .doc =
             "The axes of updates that run through a window, ascending. The others run through the batch."},
    [COLLAPSED_DIMS] = {LIST_KEY("inserted_window_dims", collapsed_dims),
                        .doc = "The axes of operand that updates leaves out; there a window has extent 1."},
    [STARTED_DIMS] = {LIST_KEY("scatter_dims_to_operand_dims", started_dims), .doc = STARTED_DOC},
    VECTOR_KEY,
    TD_COMBINE_KEY(windows_config),
    {0},
};

#define WINDOWS_OP .outputs = TD_GIVES("y"), .dtypes = TD_SET_ALL, .config_size = sizeof(windows_config)

const td_op td_window_ops[] = {
    {"gather",
     "StableHLO's gather: takes one window of operand for each index vector in start_indices. Starts are "
     "clamped so that the window lies inside. For ONNX's Gather or NumPy's take, use index_select.",
     .inputs = TD_TAKES({"operand"}, {"start_indices", TD_ROLE_INDEX}), WINDOWS_OP, .keys = gather_keys,
     .infer = gather_infer, .plan = gather_plan, .run = gather_run},
    {"scatter",
     "StableHLO's scatter: returns operand with one window of updates combined into it for each index vector "
     "in scatter_indices. The elements of updates apply in row-major order, and one that falls outside "
     "operand is skipped. " TD_IN_PLACE_DOC,
     .inputs = TD_TAKES({"operand"}, {"scatter_indices", TD_ROLE_INDEX}, {"updates"}), WINDOWS_OP,
     .keys = scatter_keys, .infer = scatter_infer, .plan = scatter_plan, .run = scatter_run,
     .updates_in_place = true},
    {0},
};
