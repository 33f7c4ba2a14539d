/* The end of a run: makes each output dense, and copies those that go into shared memory. */
#include "kernels/layout/copy.h"
#include "kernels/products/packed.h"
#include "server/graph/run.h"

enum { STRIDED_COPY_FACTOR = 4 };

typedef struct {
    td_runtime *runtime;
    const td_view *to, *from;
} transfer;

static td_status copy(void *argument) {
    const transfer *self = argument;
    td_copy(self->runtime, self->to, self->from);
    return TD_OK;
}

td_status td_guarded_copy(td_job *job, const td_view *to, const td_view *from) {
    job->nanoseconds = STRIDED_COPY_FACTOR * td_copy_nanoseconds(td_view_bytes(to));
    return td_view_count(to) > 0 ? td_job_run(job, copy, &(transfer){&job->runtime, to, from}) : TD_OK;
}

static td_status pack(void *argument) {
    const transfer *self = argument;
    td_pack(self->runtime, self->from, self->to->data);
    return TD_OK;
}

td_status td_pack_tensor(td_job *job, td_tensor *tensor) {
    td_view from;
    td_layout_view(tensor->layout, tensor->data, &from);
    size_t bytes = td_packed_bytes(&from);
    if (bytes == 0 || tensor->packed) return TD_OK;
    if (!(tensor->packed = td_buffer_new(bytes, TD_NEED_TENSOR))) return td_memory_refusal(bytes, job->error);
    job->nanoseconds = STRIDED_COPY_FACTOR * td_copy_nanoseconds(bytes);
    return td_job_run(job, pack,
                      &(transfer){&job->runtime, &(td_view){td_buffer_data(tensor->packed)}, &from});
}

static bool wants_column_major(const td_run *run, const td_target *target) {
    return run->column_major && target->destination != TD_TO_STORE;
}

/* Two names may be links to one file, so it is the files that are compared. */
static bool overlaps_an_input(const td_run *run, const td_target *target, size_t bytes) {
    enum { MOST_COMPARISONS = 1 << 16 };
    if ((int64_t)run->graph->operand_count * run->plan->output_count > MOST_COMPARISONS) return true;
    for (const td_operand *operand = run->operands; operand < run->operands + run->graph->operand_count;
         operand++)
        if (operand->shm && operand->shm->inode == target->shm->inode &&
            operand->shm->device == target->shm->device &&
            (size_t)operand->offset < (size_t)target->offset + bytes &&
            (size_t)target->offset < (size_t)operand->offset + td_layout_bytes(operand->tensor.layout))
            return true;
    return false;
}

char *td_direct_destination(const td_run *run, const td_place *place) {
    const td_target *target = run->targets;
    if (run->plan->output_count != 1 || !target || run->plan->outputs[0] != place ||
        target->destination != TD_TO_SHM)
        return NULL;
    if (run->column_major || overlaps_an_input(run, target, td_layout_bytes(place->layout))) return NULL;
    return target->shm->base + target->offset;
}

/* Whether the output can be used as it lies. */
static bool is_ready(const td_run *run, int output) {
    const td_place *place = run->plan->outputs[output];
    const td_target *target = &run->targets[output];
    const td_operand *operand = run->plan->slots[place->slot].is_scratch ? NULL : &run->operands[place->slot];
    size_t bytes = td_layout_bytes(place->layout);
    bool is_shared = operand && operand->source == TD_FROM_SHM;
    if (target->destination == TD_TO_SHM) /* it must not be overwritten while it is being copied */
        return !is_shared || (run->plan->output_count == 1 && !overlaps_an_input(run, target, bytes));
    if (is_shared || !td_layout_is_dense(place->layout, wants_column_major(run, target))) return false;
    if (target->destination == TD_TO_REPLY) return true;
    return place->offset == 0 && bytes == place->slot_bytes;
}

double td_delivery_nanoseconds(const td_run *run) {
    double total = 0;
    for (int i = 0; run->targets && i < run->plan->output_count; i++) {
        int copies = !is_ready(run, i) + (run->targets[i].destination == TD_TO_SHM) + run->packs;
        if (copies)
            total += copies * STRIDED_COPY_FACTOR *
                     td_copy_nanoseconds(td_layout_bytes(run->plan->outputs[i]->layout));
    }
    return total;
}

static td_status copy_dense(td_run *run, const td_target *target, const td_view *from, char *data) {
    td_view to;
    td_set_shape(&to, from->dtype, from->rank, from->shape);
    to.data = data;
    (wants_column_major(run, target) ? td_view_set_column_major : td_view_set_row_major)(&to);
    return td_guarded_copy(run->job, &to, from);
}

static td_status take_output(td_run *run, int output) {
    const td_place *place = run->plan->outputs[output];
    td_target *target = &run->targets[output];
    td_tensor *result = &target->result;
    td_buffer *buffer = run->slots[place->slot].buffer;
    *result = (td_tensor){place->layout, td_place_data(run, place)};
    bool has_owner = buffer && result->data == td_buffer_data(buffer);
    if (is_ready(run, output) && (has_owner || target->destination != TD_TO_STORE)) {
        result->buffer = td_buffer_retain(buffer);
        return TD_OK;
    }
    td_view view;
    td_layout_view(place->layout, result->data, &view);
    size_t bytes = td_view_bytes(&view);
    if (!(result->buffer = td_buffer_new(bytes, TD_NEED_TENSOR)))
        return td_memory_refusal(bytes, run->job->error);
    result->data = td_buffer_data(result->buffer);
    TD_TRY(copy_dense(run, target, &view, result->data));
    (wants_column_major(run, target) ? td_view_set_column_major : td_view_set_row_major)(&view);
    return td_layout_keep(&view, run->arena, &result->layout, run->job->error);
}

/* Everything that can fail for lack of memory comes before the first write to shared memory. */
td_status td_run_deliver(td_run *run) {
    for (int i = 0; i < run->plan->output_count; i++) {
        TD_TRY(take_output(run, i));
        if (run->packs) TD_TRY(td_pack_tensor(run->job, &run->targets[i].result));
    }
    for (td_target *target = run->targets; target < run->targets + run->plan->output_count; target++) {
        if (target->destination != TD_TO_SHM || target->result.data == target->shm->base + target->offset)
            continue;
        td_view view;
        td_layout_view(target->result.layout, target->result.data, &view);
        TD_TRY(copy_dense(run, target, &view, target->shm->base + target->offset));
    }
    return TD_OK;
}
