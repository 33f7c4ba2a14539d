#include "engine/run/rules.h"

#include "engine/run/registers.h"

td_status td_check_predicate(const td_ndarray *predicate, td_error *error) {
    if (td_layout_count(predicate->layout) == 1) return TD_OK;
    return td_fail(error, TD_SHAPE_MISMATCH, "the predicate must have one element, but is %s",
                   td_layout_text(predicate->layout).text);
}

td_status td_scan_length(td_execution *execution, const td_node *scan, int64_t *length) {
    td_error *error = execution->job->error;
    for (int i = scan->carries; i < scan->input_count; i++) {
        const td_ndarray *sequence;
        TD_TRY(td_read_value(execution, scan->inputs[i], &sequence));
        const td_layout layout = sequence->layout;
        if (layout.rank == 0)
            return td_fail(error, TD_SHAPE_MISMATCH,
                           "input %d is a sequence, so it needs an axis, but it is %s", i,
                           td_layout_text(layout).text);
        if (i > scan->carries && layout.shape[0] != *length)
            return td_fail(error, TD_SHAPE_MISMATCH,
                           "the sequences differ in length: input %d has %" PRId64
                           " and input %d has %" PRId64,
                           scan->carries, *length, i, layout.shape[0]);
        *length = layout.shape[0];
    }
    return TD_OK;
}

td_status td_check_body_output(const td_execution *execution, const td_node *loop, int index,
                               td_layout given) {
    td_layout wanted = execution->registers[td_register_of(execution, loop->first_output + index)].layout;
    const bool is_carry = index < loop->carries;
    if (!is_carry) wanted = (td_layout){wanted.dtype, wanted.rank - 1, wanted.shape + 1};
    if (td_layout_same_type(wanted, given)) return TD_OK;
    return td_fail(execution->job->error, wanted.dtype == given.dtype ? TD_SHAPE_MISMATCH : TD_DTYPE_MISMATCH,
                   "output %d is %s, but %s %s; that cannot change from step to step", index,
                   td_layout_text(given).text, is_carry ? "it replaces" : "it was",
                   td_layout_text(wanted).text);
}

td_status td_stack_layout(td_layout result, int64_t length, td_view *view, td_error *error) {
    TD_TRY(td_check_rank(&(td_call){.error = error}, result.rank + 1));
    td_set_shape(view, result.dtype, 1, &length);
    for (int axis = 0; axis < result.rank; axis++) view->shape[view->rank++] = result.shape[axis];
    return td_lay_out_output(view, error);
}

td_status td_appended_layout(td_layout pile, td_layout piece, int index, td_view *view, td_error *error) {
    bool fits = piece.rank > 0 && pile.rank > 0 && piece.dtype == pile.dtype;
    if (fits && pile.shape[0] > 0)
        fits = td_layout_same_shape((td_layout){.rank = pile.rank - 1, pile.shape + 1},
                                    (td_layout){.rank = piece.rank - 1, piece.shape + 1});
    td_set_shape(view, piece.dtype, piece.rank, piece.shape);
    if (fits && td_add_fits(pile.shape[0], piece.shape[0], &view->shape[0]))
        return td_lay_out_output(view, error);
    return td_fail(error, TD_SHAPE_MISMATCH, "output %d is %s, which cannot be appended to %s", index,
                   td_layout_text(piece).text, td_layout_text(pile).text);
}

td_ndarray td_slice_of(const td_ndarray *sequence, int64_t index, int64_t *numbers) {
    const td_layout layout = sequence->layout;
    const int64_t *strides = layout.shape + layout.rank;
    const int rank = layout.rank - 1;
    bool is_empty = false;
    for (int axis = 0; axis < rank; axis++) {
        is_empty |= (numbers[axis] = layout.shape[axis + 1]) == 0;
        numbers[rank + axis] = strides[axis + 1];
    }
    td_ndarray slice = {{layout.dtype, rank, numbers}, sequence->data, sequence->buffer, .is_partial = true};
    if (index > 0 && !is_empty) slice.data += index * strides[0] * (int64_t)td_element_size(layout.dtype);
    return slice;
}
