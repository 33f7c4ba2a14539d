#include "engine/tensor.h"

#include <stdio.h>

#include "kernels/layout/copy.h"

td_phrase td_layout_text(td_layout layout) {
    td_phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.10s%.180s", td_dtype_text(layout.dtype),
             td_list_text(layout.rank, layout.shape).text);
    return phrase;
}

typedef struct {
    td_runtime *runtime;
    const td_view *to, *from;
    const td_packer *packer;
} tensor_transfer;

static td_status copy(void *argument) {
    const tensor_transfer *self = argument;
    td_copy(self->runtime, self->to, self->from);
    return TD_OK;
}

td_status td_guarded_copy(td_job *job, const td_view *to, const td_view *from) {
    job->nanoseconds = TD_STRIDED_COPY_FACTOR * td_copy_nanoseconds(td_view_bytes(to));
    return td_view_count(to) > 0 ? td_job_run(job, copy, &(tensor_transfer){&job->runtime, to, from}) : TD_OK;
}

td_status td_copy_tensor(td_job *job, td_ndarray *tensor, bool column_major, td_arena *arena) {
    td_view from, to;
    td_layout_view(tensor->layout, tensor->data, &from);
    td_set_shape(&to, from.dtype, from.rank, from.shape);
    (column_major ? td_view_set_column_major : td_view_set_row_major)(&to);
    td_ndarray dense = {0};
    TD_TRY(td_layout_keep(&to, arena, &dense.layout, job->error));
    if (!(dense.buffer = td_job_allocate(job, td_view_bytes(&to)))) return td_allocation_status(job->error);
    job->held_bytes += dense.buffer->size;
    to.data = dense.data = td_buffer_data(dense.buffer);
    const td_status status = td_guarded_copy(job, &to, &from);
    td_tensor_release(tensor);
    *tensor = dense;
    return status;
}

static td_status pack(void *argument) {
    const tensor_transfer *self = argument;
    self->packer->pack(self->runtime, self->from, self->to->data);
    return TD_OK;
}

td_status td_pack_tensor(td_job *job, td_ndarray *tensor, const td_packer *packer) {
    td_view from, to;
    td_layout_view(tensor->layout, tensor->data, &from);
    const size_t bytes = packer->bytes(&from);
    if (bytes == 0 || td_packer_of(tensor) == packer) return TD_OK;
    td_buffer_release(tensor->packed);
    tensor->packed = td_job_allocate(job, td_size_add(bytes, TD_PACKED_HEADER_BYTES));
    if (!tensor->packed) return td_allocation_status(job->error);
    job->held_bytes += tensor->packed->size;
    *(const td_packer **)td_buffer_data(tensor->packed) = packer;
    to.data = td_buffer_data(tensor->packed) + TD_PACKED_HEADER_BYTES;
    job->nanoseconds = TD_STRIDED_COPY_FACTOR * td_copy_nanoseconds(bytes);
    return td_job_run(job, pack, &(tensor_transfer){&job->runtime, &to, &from, packer});
}
