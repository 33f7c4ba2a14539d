/* The end of a run: makes each output dense, and copies those that go into shared memory. */
#include "server/rpc/computation.h"

td_status td_check_shm_range(const td_shm_file *shm, int64_t offset, td_layout layout, td_error *error) {
    const size_t bytes = td_layout_bytes(layout), sound = shm->sound_bytes;
    if (offset % (int64_t)td_element_size(layout.dtype))
        return td_fail(error, TD_INVALID_TENSOR,
                       "offset %" PRId64 " is not a multiple of %zu, the size of %s", offset,
                       td_element_size(layout.dtype), td_dtype_text(layout.dtype));
    if ((size_t)offset <= sound && bytes <= sound - (size_t)offset) return TD_OK;
    return td_fail(error, TD_INVALID_TENSOR,
                   "%s needs %zu bytes from offset %" PRId64 ", but shared memory %s %s %zu",
                   td_layout_text(layout).text, bytes, offset, td_quote(td_text_of(shm->name)).text,
                   sound < shm->bytes ? "was truncated during the request to at most" : "has", sound);
}

static bool wants_column_major(const td_computation *computation, const td_target *target) {
    return computation->targets.column_major && target->destination != TD_TO_STORE;
}

/* Two names may be links to one file, so it is the files that are compared. */
static bool overlaps_an_input(const td_computation *computation, const td_target *target, size_t bytes) {
    const td_operands *operands = &computation->message.operands;
    for (const td_operand *operand = operands->items; operand < operands->items + operands->count; operand++)
        if (operand->shm && operand->shm->inode == target->shm->inode &&
            operand->shm->device == target->shm->device &&
            (size_t)operand->offset < (size_t)target->offset + bytes &&
            (size_t)target->offset < (size_t)operand->offset + td_layout_bytes(operand->tensor.layout))
            return true;
    return false;
}

char *td_direct_destination(const td_computation *computation, td_layout output) {
    const td_targets *targets = &computation->targets;
    const td_target *target = targets->items;
    if (targets->count != 1 || target->destination != TD_TO_SHM || targets->column_major ||
        overlaps_an_input(computation, target, td_layout_bytes(output)))
        return NULL;
    return target->shm->base + target->offset;
}

static bool lies_in_shm(const td_computation *computation, const td_ndarray *tensor) {
    const td_shm_set *shared = &computation->execution.job->shared;
    for (int i = 0; i < shared->count && !tensor->buffer; i++)
        if ((uintptr_t)tensor->data - (uintptr_t)shared->items[i]->base <= shared->items[i]->bytes)
            return true;
    return false;
}

/* Whether the output can be used as it lies. */
static bool is_ready(const td_computation *computation, const td_target *target, const td_ndarray *output) {
    const bool is_shared = lies_in_shm(computation, output);
    if (target->destination == TD_TO_SHM) /* it must not be overwritten while it is being copied */
        return !is_shared || (computation->targets.count == 1 &&
                              !overlaps_an_input(computation, target, td_layout_bytes(output->layout)));
    if (is_shared || !td_layout_is_dense(output->layout, wants_column_major(computation, target)))
        return false;
    return target->destination == TD_TO_REPLY || !output->is_partial;
}

double td_delivery_nanoseconds(const td_computation *computation, int index, const td_ndarray *output) {
    const td_target *target = &computation->targets.items[index];
    const int copies = !is_ready(computation, target, output) + (target->destination == TD_TO_SHM) +
                       computation->targets.packs;
    return copies ? copies * TD_STRIDED_COPY_FACTOR * td_copy_nanoseconds(td_layout_bytes(output->layout))
                  : 0;
}

static td_status take_output(td_computation *computation, int index) {
    td_execution *execution = &computation->execution;
    td_target *target = &computation->targets.items[index];
    const td_ndarray *output;
    TD_TRY(td_execution_output(execution, index, &output));
    target->result = (td_ndarray){output->layout, output->data, td_buffer_retain(output->buffer)};
    const bool has_owner = output->buffer && output->data == td_buffer_data(output->buffer);
    if (is_ready(computation, target, output) && (has_owner || target->destination != TD_TO_STORE))
        return TD_OK;
    return td_copy_tensor(execution->job, &target->result, wants_column_major(computation, target),
                          execution->arena);
}

static td_status copy_to_shm(const td_computation *computation, const td_target *target) {
    td_view from, to;
    td_layout_view(target->result.layout, target->result.data, &from);
    td_set_shape(&to, from.dtype, from.rank, from.shape);
    to.data = target->shm->base + target->offset;
    (wants_column_major(computation, target) ? td_view_set_column_major : td_view_set_row_major)(&to);
    return td_guarded_copy(computation->execution.job, &to, &from);
}

/* Everything that can fail for lack of memory comes before the first write to shared memory. */
td_status td_deliver(td_computation *computation) {
    const td_targets *targets = &computation->targets;
    for (int i = 0; i < targets->count; i++) {
        TD_TRY(take_output(computation, i));
        if (targets->packs)
            TD_TRY(td_pack_tensor(computation->execution.job, &targets->items[i].result, &td_matrix_packer));
    }
    for (int i = 0; targets->has_into && i < targets->count; i++) {
        const td_target *target = &targets->items[i];
        if (target->destination == TD_TO_SHM && target->result.data != target->shm->base + target->offset)
            TD_TRY(copy_to_shm(computation, target));
    }
    return TD_OK;
}
