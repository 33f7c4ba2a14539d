#include "engine/ops/indexing/common.h"

#include <stdlib.h>

#include "kernels/indexing/indices.h"
#include "kernels/layout/copy.h"
#include "kernels/layout/slab.h"

const char *const td_combine_choices[] = {
    [TD_COMBINE_ADD] = "add", [TD_COMBINE_MUL] = "mul", [TD_COMBINE_MIN] = "min",
    [TD_COMBINE_MAX] = "max", [TD_COMBINE_SET] = "set", NULL};

td_status td_check_window(const td_call *call, const char *name, td_ints sizes) {
    const td_view *x = call->inputs;
    TD_TRY(td_require_one_per_axis(call, name, sizes, x));
    for (int axis = 0; axis < x->rank; axis++)
        if (sizes.items[axis] > x->shape[axis])
            return td_fail(call->error, TD_SHAPE_MISMATCH, "%s %s exceeds shape %s on axis %d", name,
                           td_ints_text(sizes).text, td_shape_text(x).text, axis);
    return TD_OK;
}

td_status td_check_combine(const td_call *call, td_combine combine) {
    if (combine == TD_COMBINE_SET) return TD_OK;
    bool ordering = combine == TD_COMBINE_MIN || combine == TD_COMBINE_MAX;
    if (td_require_dtype(call, call->inputs[0].dtype,
                         ordering ? TD_SET_REAL | TD_SET_BOOL : TD_SET_NUMERIC) == TD_OK)
        return TD_OK;
    return td_error_prefix(call->error, "with combine \"%s\", ", td_combine_choices[combine]);
}

/* Quotes the input itself, because the copy has lost fractions and huge values. */
static td_status refuse_index(const td_call *call, int input, int axis, td_indices read) {
    const td_view *view = &call->inputs[input];
    int64_t position[TD_MAX_RANK], rest = read.refused, offset = 0;
    for (int i = view->rank - 1; i >= 0; rest /= view->shape[i--]) {
        position[i] = rest % view->shape[i];
        offset += position[i] * view->strides[i];
    }
    td_scalar_string value = td_scalar_text(
        td_scalar_load(view->dtype, view->data + offset * (int64_t)td_element_size(view->dtype)));
    td_phrase where = td_list_text(view->rank, position);
    if (read.values[read.refused] == TD_NOT_AN_INDEX)
        td_fail(call->error, TD_INVALID_VALUE, "index %s at position %s of %s is not a whole number",
                value.text, where.text, call->op->inputs[input].name);
    else
        td_fail(call->error, TD_INDEX_OUT_OF_BOUNDS,
                "index %s at position %s is outside [0, %" PRId64 "), the range of axis %d in shape %s",
                value.text, where.text, call->inputs[0].shape[axis], axis, td_shape_text(call->inputs).text);
    return td_error_number(call->error, "position", read.refused);
}

static td_status read_within(const td_call *call, int input, int axis, int64_t lowest, int64_t highest,
                             td_view *copy) {
    const td_view *view = &call->inputs[input];
    td_indices read = td_indices_read(call->runtime, view, lowest, highest);
    td_set_shape(copy, TD_INT64, view->rank, view->shape);
    td_view_set_row_major(copy);
    copy->data = (char *)read.values;
    return read.refused < 0 ? TD_OK : refuse_index(call, input, axis, read);
}

td_status td_read_starts(const td_call *call, int input, td_view *starts) {
    return read_within(call, input, 0, -INT64_MAX, INT64_MAX, starts);
}

td_status td_read_indices(const td_call *call, int input, int axis, td_view *indices) {
    return read_within(call, input, axis, 0, call->inputs[0].shape[axis] - 1, indices);
}

td_view td_readable(const td_call *call, const td_view *view, int64_t elements) {
    enum { LINE = 64, FEW = 4096, COPIES_PER_MISS = 8 };
    int last = view->rank - 1;
    while (last > 0 && view->shape[last] == 1) last--;
    bool misses = last > 0 && llabs(view->strides[last]) >= LINE / (int64_t)td_element_size(view->dtype);
    if (misses && elements > FEW && elements >= td_view_count(view) / COPIES_PER_MISS)
        return td_dense(call->runtime, view);
    return *view;
}

void td_start_update(const td_call *call) {
    const td_view *x = call->inputs, *out = call->outputs;
    if (out->data != x->data) td_copy(call->runtime, out, x);
}

double td_indexing_cost(const td_view *data, int64_t lookups) {
    const size_t bytes = td_view_bytes(data);
    const double per_byte = bytes <= TD_SLAB_BYTES ? 0.05 : 0.1; /* one slab stays in the cache */
    return 100 + per_byte * (double)bytes + 5 * (double)lookups;
}

static td_status save_runs(const td_call *call, const td_box *box, int axis, int last, const char *data) {
    const td_view *out = call->outputs;
    const int64_t stride = out->strides[axis] * (int64_t)td_element_size(out->dtype);
    data += box->start[axis] * stride;
    if (axis == last) return call->undo->save(call->undo, data, (size_t)(box->extent[axis] * stride));
    for (int64_t i = 0; i < box->extent[axis]; i++)
        TD_TRY(save_runs(call, box, axis + 1, last, data + i * stride));
    return TD_OK;
}

td_status td_save_box(const td_call *call, td_box box) {
    const td_view *out = call->outputs;
    int last = 0; /* from this axis on, the box is one run */
    if (out->rank == 0) return call->undo->save(call->undo, out->data, td_element_size(out->dtype));
    for (int axis = 0; axis < out->rank; axis++) {
        const int64_t start = td_min(box.start[axis], out->shape[axis]);
        const int64_t end = td_min(start + box.extent[axis], out->shape[axis]);
        box.start[axis] = td_max(start, 0);
        if (end <= box.start[axis]) return TD_OK;
        box.extent[axis] = end - box.start[axis];
        if (box.extent[axis] < out->shape[axis]) last = axis;
    }
    return save_runs(call, &box, 0, last, out->data);
}
