/* Indexing along one axis, where an index outside it is an error. */
#include "engine/ops/indexing/common.h"
#include "kernels/indexing/indices.h"

typedef struct {
    int64_t axis;
    int combine;
} along_config;

static td_status resolve_axis(const td_call *call, int *axis) {
    return td_resolve_axis(call, "axis", ((const along_config *)call->config)->axis, call->inputs[0].rank,
                           axis);
}

/* Pairs `data` with a table whose `axis` is replaced by all the axes of the indices. */
static void walk_slices(td_walk *walk, const td_view *table, int axis, const td_view *indices,
                        const td_view *data) {
    td_walk_start(walk, table, data, table->strides[axis]);
    for (int i = 0; i < data->rank; i++) {
        td_walk_axis next = {data->shape[i], .data = data->strides[i]};
        if (i < axis)
            next.table = table->strides[i];
        else if (i < axis + indices->rank)
            next.index = indices->strides[i - axis];
        else
            next.table = table->strides[i - indices->rank + 1];
        td_walk_add(walk, next);
    }
}

static td_status select_infer(td_call *call) {
    const td_view *x = &call->inputs[0], *indices = &call->inputs[1];
    td_view *out = call->outputs;
    int axis;
    TD_TRY(resolve_axis(call, &axis));
    TD_TRY(td_check_rank(call, x->rank - 1 + indices->rank));
    td_set_shape(out, x->dtype, axis, x->shape);
    for (int i = 0; i < indices->rank; i++) out->shape[out->rank++] = indices->shape[i];
    for (int i = axis + 1; i < x->rank; i++) out->shape[out->rank++] = x->shape[i];
    return TD_OK;
}

/* Each index is used once for every position on the axes before its own. */
static td_status select_plan(td_call *call) {
    const td_view *data = call->outputs;
    int axis;
    TD_TRY(resolve_axis(call, &axis));
    int64_t indices = td_view_count(&call->inputs[1]), lookups = td_view_count(data) ? indices : 0;
    for (int i = 0; i < axis; i++) lookups *= data->shape[i];
    call->nanoseconds = td_indexing_cost(data, td_max(lookups, indices));
    return TD_OK;
}

typedef void walk_builder(td_walk *walk, const td_view *table, int axis, const td_view *indices,
                          const td_view *data);

/* A walk depends on the indices' shape alone, so it is built before they are read. */
static td_status gather_along(const td_call *call, walk_builder *build) {
    int axis;
    TD_TRY(resolve_axis(call, &axis));
    int64_t count = td_view_count(call->outputs);
    td_view indices = call->inputs[1];
    if (count == 0) return td_read_indices(call, 1, axis, &indices);
    td_view table = td_readable(call, call->inputs, count);
    td_view_set_row_major(&indices);
    td_walk walk;
    build(&walk, &table, axis, &indices, call->outputs);
    int64_t few[64];
    const td_view *given = &call->inputs[1];
    const int64_t index_count = td_view_count(given);
    if (index_count <= (int64_t)TD_COUNT_OF(few) && td_view_is_row_major(given) &&
        td_indices_read_part(few, given, 0, index_count, 0, table.shape[axis] - 1)) {
        walk.indices = few;
    } else {
        if (td_gather_in_one_pass(call->runtime, &walk, given, table.shape[axis])) return TD_OK;
        TD_TRY(td_read_indices(call, 1, axis, &indices));
        walk.indices = (int64_t *)indices.data;
    }
    td_gather(call->runtime, &walk);
    return TD_OK;
}

static td_status select_run(const td_call *call) { return gather_along(call, walk_slices); }

/* The shape that src is stretched to. */
static void set_update_shape(const td_call *call, int axis, td_view *update) {
    const td_view *x = call->inputs;
    td_set_shape(update, x->dtype, x->rank, x->shape);
    update->shape[axis] = call->inputs[1].shape[0];
}

static bool broadcasts_to(const td_view *view, const td_view *target) {
    if (view->rank > target->rank) return false;
    const int64_t *extents = target->shape + (target->rank - view->rank);
    for (int axis = 0; axis < view->rank; axis++)
        if (view->shape[axis] != 1 && view->shape[axis] != extents[axis]) return false;
    return true;
}

static td_status add_infer(td_call *call) {
    const td_view *x = &call->inputs[0], *indices = &call->inputs[1], *src = &call->inputs[2];
    int axis;
    TD_TRY(td_check_combine(call, ((const along_config *)call->config)->combine));
    TD_TRY(resolve_axis(call, &axis));
    if (indices->rank != 1)
        return td_fail(call->error, TD_SHAPE_MISMATCH, "indices must have one axis, but has shape %s",
                       td_shape_text(indices).text);
    td_view update;
    set_update_shape(call, axis, &update);
    if (!broadcasts_to(src, &update))
        return td_fail(call->error, TD_SHAPE_MISMATCH,
                       "src of shape %s does not broadcast to %s, the shape of x with %" PRId64
                       " indices on axis %d",
                       td_shape_text(src).text, td_shape_text(&update).text, indices->shape[0], axis);
    int64_t bytes;
    if (!td_dense_bytes(td_element_size(x->dtype), update.rank, update.shape, &bytes))
        return td_fail(call->error, TD_LIMIT_EXCEEDED, "the size of an update of shape %s overflows",
                       td_shape_text(&update).text);
    td_set_shape(call->outputs, x->dtype, x->rank, x->shape);
    return TD_OK;
}

static td_scatter_rule start_adding(const td_call *call, int axis, td_view src, const td_view *update,
                                    td_walk *walk) {
    td_view indices = call->inputs[1];
    td_view_set_row_major(&indices);
    td_view_broadcast(&src, update->rank, update->shape);
    walk_slices(walk, call->outputs, axis, &indices, &src);
    return (td_scatter_rule){((const along_config *)call->config)->combine, call->outputs[0].shape[axis]};
}

static td_status add_plan(td_call *call) {
    int axis;
    TD_TRY(resolve_axis(call, &axis));
    td_view update;
    set_update_shape(call, axis, &update);
    call->nanoseconds = td_read_indices_cost(&call->inputs[1]);
    if (td_view_count(&update) == 0) return TD_OK;
    td_walk walk;
    const td_scatter_rule rule = start_adding(call, axis, call->inputs[2], &update, &walk);
    call->nanoseconds += td_scatter_nanoseconds(&walk, rule);
    return TD_OK;
}

static td_status save_slices(const td_call *call, int axis, const td_view *indices) {
    td_box slice = {0};
    memcpy(slice.extent, call->outputs->shape, (size_t)call->outputs->rank * sizeof *slice.extent);
    slice.extent[axis] = 1;
    for (int64_t i = 0; i < indices->shape[0]; i++) {
        slice.start[axis] = ((const int64_t *)indices->data)[i];
        TD_TRY(td_save_box(call, slice));
    }
    return TD_OK;
}

static td_status add_run(const td_call *call) {
    int axis;
    td_view indices, update;
    TD_TRY(resolve_axis(call, &axis));
    TD_TRY(td_read_indices(call, 1, axis, &indices));
    set_update_shape(call, axis, &update);
    td_start_update(call);
    if (td_view_count(&update) == 0) return TD_OK;
    if (call->undo) TD_TRY(save_slices(call, axis, &indices));
    td_walk walk;
    const td_scatter_rule rule =
        start_adding(call, axis, td_readable(call, &call->inputs[2], td_view_count(&update)), &update, &walk);
    walk.indices = (int64_t *)indices.data;
    td_scatter(call->runtime, &walk, rule);
    return TD_OK;
}

static td_status take_infer(td_call *call) {
    const td_view *x = &call->inputs[0], *indices = &call->inputs[1];
    td_view *out = call->outputs;
    int axis;
    TD_TRY(resolve_axis(call, &axis));
    td_set_shape(out, x->dtype, x->rank, x->shape);
    out->shape[axis] = 1;
    if (indices->rank == x->rank && td_broadcast_shape(out, indices->rank, indices->shape)) return TD_OK;
    return td_fail(
        call->error, TD_SHAPE_MISMATCH,
        "x of shape %s and indices of shape %s must have one rank, and broadcast on every axis but %d",
        td_shape_text(x).text, td_shape_text(indices).text, axis);
}

static td_status take_plan(td_call *call) {
    call->nanoseconds = td_indexing_cost(
        call->outputs, td_max(td_view_count(call->outputs), td_view_count(&call->inputs[1])));
    return TD_OK;
}

static void walk_elements(td_walk *walk, const td_view *table, int axis, const td_view *indices,
                          const td_view *data) {
    td_walk_start(walk, table, data, table->strides[axis]);
    for (int i = 0; i < data->rank; i++) {
        td_walk_axis next = {data->shape[i], .data = data->strides[i]};
        if (i != axis && table->shape[i] != 1) next.table = table->strides[i];
        if (indices->shape[i] != 1) next.index = indices->strides[i];
        td_walk_add(walk, next);
    }
}

static td_status take_run(const td_call *call) { return gather_along(call, walk_elements); }

#define AXIS_KEY(usual)                                                                                      \
    {                                                                                                        \
        "axis", TD_KEY_INT, offsetof(along_config, axis), .fallback = (usual),                               \
                                                          .doc = "The axis of x that is indexed."            \
    }

static const td_key select_keys[] = {AXIS_KEY(0), {0}};
static const td_key add_keys[] = {AXIS_KEY(0), TD_COMBINE_KEY(along_config), {0}};
static const td_key take_keys[] = {AXIS_KEY(-1), {0}};

#define ALONG_OP .outputs = TD_GIVES("y"), .dtypes = TD_SET_ALL, .config_size = sizeof(along_config)
#define BOUNDS "An index that is negative or past the end is index_out_of_bounds."

const td_op td_along_axis_ops[] = {
    {"index_select",
     "Picks slices along an axis, as NumPy's take does: the axes of indices, of any rank, take that axis's "
     "place. " BOUNDS,
     .inputs = TD_TAKES({"x"}, {"indices", TD_ROLE_INDEX}), ALONG_OP, .keys = select_keys,
     .infer = select_infer, .plan = select_plan, .run = select_run},
    {"index_add",
     "Returns x with slice i of src combined into slice indices[i] along an axis. indices has one axis, src "
     "broadcasts, and repeated indices apply in order. " BOUNDS " " TD_IN_PLACE_DOC,
     .inputs = TD_TAKES({"x"}, {"indices", TD_ROLE_INDEX}, {"src"}), ALONG_OP, .keys = add_keys,
     .infer = add_infer, .plan = add_plan, .run = add_run, .updates_in_place = true},
    {"take_along_axis",
     "Picks elements along an axis, with separate indices for each position on the other axes, as argsort "
     "gives them. x and indices have one rank and broadcast on the other axes. " BOUNDS,
     .inputs = TD_TAKES({"x"}, {"indices", TD_ROLE_INDEX}), ALONG_OP, .keys = take_keys, .infer = take_infer,
     .plan = take_plan, .run = take_run},
    {0},
};
