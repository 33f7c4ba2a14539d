#include "engine/ops/op.h"

#include <stdio.h>

#include "engine/memory/arena.h"
#include "kernels/products/packed.h"

void *td_call_allocate(td_call *call, size_t count, size_t size) {
    return td_arena_allocate(call->arena, count, size, call->error);
}

bool td_has_key(const td_call *call, const char *name) {
    for (int i = 0; call->op->keys[i].name; i++)
        if (strcmp(call->op->keys[i].name, name) == 0) return call->given_keys >> i & 1;
    return false;
}

td_status td_resolve_axis(const td_call *call, const char *key, int64_t axis, int rank, int *resolved) {
    if (axis < -rank || axis >= rank) {
        td_fail(call->error, TD_AXIS_OUT_OF_BOUNDS, "%s: axis %" PRId64 " is out of bounds for rank %d", key,
                axis, rank);
        return TD_AXIS_OUT_OF_BOUNDS;
    }
    *resolved = (int)(axis < 0 ? axis + rank : axis);
    return TD_OK;
}

td_status td_resolve_axes(const td_call *call, const char *key, td_ints axes, int rank,
                          int resolved[TD_MAX_RANK], uint32_t *mask) {
    int axis;
    for (int i = 0; i < axes.count; i++) TD_TRY(td_resolve_axis(call, key, axes.items[i], rank, &axis));
    uint32_t seen = 0;
    for (int i = 0; i < axes.count; i++) {
        axis = (int)(axes.items[i] < 0 ? axes.items[i] + rank : axes.items[i]);
        if (seen >> axis & 1)
            return td_fail(call->error, TD_DUPLICATE_AXIS, "%s %s names axis %d twice", key,
                           td_list_text(axes.count, axes.items).text, axis);
        seen |= 1U << axis;
        if (resolved) resolved[i] = axis;
    }
    if (mask) *mask = seen;
    return TD_OK;
}

td_status td_check_rank(const td_call *call, int64_t rank) {
    if (rank <= TD_MAX_RANK) return TD_OK;
    return td_fail(call->error, TD_LIMIT_EXCEEDED, "the result would have rank %" PRId64 "; the limit is %d",
                   rank, TD_MAX_RANK);
}

bool td_broadcast_shape(td_view *into, int rank, const int64_t *shape) {
    for (int a = into->rank - 1, b = rank - 1; a >= 0 && b >= 0; a--, b--)
        if (into->shape[a] != shape[b] && into->shape[a] != 1 && shape[b] != 1) return false;
    int joint_rank = rank > into->rank ? rank : into->rank;
    for (int axis = joint_rank - 1, a = into->rank - 1, b = rank - 1; axis >= 0; axis--, a--, b--)
        into->shape[axis] = b < 0 || (a >= 0 && shape[b] == 1) ? into->shape[a] : shape[b];
    into->rank = joint_rank;
    return true;
}

void td_set_shape(td_view *view, td_dtype dtype, int rank, const int64_t *shape) {
    view->dtype = dtype;
    view->rank = rank;
    for (int axis = 0; axis < rank; axis++) view->shape[axis] = shape[axis];
}

td_status td_require_dtype(const td_call *call, td_dtype dtype, td_dtype_set allowed) {
    if (td_dtype_in(dtype, allowed)) return TD_OK;
    char names[TD_DTYPE_COUNT * 12] = "";
    size_t used = 0;
    for (td_dtype other = TD_BOOL; other <= TD_COMPLEX128; other++)
        if (td_dtype_in(other, allowed))
            used += (size_t)snprintf(names + used, sizeof names - used, " %s", td_dtype_text(other));
    return td_fail(call->error, TD_UNSUPPORTED_DTYPE, "%s is not supported; convert to one of:%s",
                   td_dtype_text(dtype), names);
}

const td_packer td_matrix_packer = {td_packed_bytes, td_pack};

const td_packer *td_pack_second_input(const void *config, int input) {
    (void)config;
    return input == 1 ? &td_matrix_packer : NULL;
}

td_status td_lay_out_output(td_view *output, td_error *error) {
    int64_t bytes;
    if (!td_dense_bytes(td_element_size(output->dtype), output->rank, output->shape, &bytes) ||
        (size_t)bytes > td_memory_limit())
        return td_fail(error, TD_LIMIT_EXCEEDED,
                       "the result %s%s is larger than the limit of %zu bytes (--max-memory)",
                       td_dtype_text(output->dtype), td_shape_text(output).text, td_memory_limit());
    td_view_set_row_major(output);
    return TD_OK;
}

td_status td_size_output(const td_call *call, int output, const int64_t *shape) {
    td_view *view = &call->outputs[output];
    td_set_shape(view, view->dtype, view->rank, shape);
    TD_TRY(td_lay_out_output(view, call->error));
    return call->allocator->allocate(call->allocator, output, view);
}
