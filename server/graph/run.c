#include "server/graph/run.h"

#include <stdio.h>

#include "base/log.h"
#include "protocol/tensor.h"

enum { NEARBY_VIEWS = TD_MAP_MAX_INPUTS + TD_MAP_MAX_STEPS };

static td_status fill_slot(td_slot *slot, size_t bytes, td_error *error) {
    td_buffer *buffer = td_buffer_new(bytes, TD_NEED_TENSOR);
    if (!buffer) return td_memory_refusal(bytes, error);
    *slot = (td_slot){td_buffer_data(buffer), buffer, true};
    return TD_OK;
}

/* ---- Loading the operands ---- */

/* Whether the step is the last, and updates a resident tensor that the request stores back. */
static const td_operand *updated_resident(const td_run *run, const td_step *step) {
    const td_plan *plan = run->plan;
    if (step->chain || !step->op->updates_in_place || step != plan->steps + plan->step_count - 1) return NULL;
    if (plan->output_count != 1 || plan->outputs[0] != step->outputs[0]) return NULL;
    if (!run->targets || run->targets->destination != TD_TO_STORE) return NULL;
    const td_place *input = step->inputs[0];
    if (plan->slots[input->slot].is_scratch || !input->is_whole) return NULL;
    const td_operand *operand = &run->operands[input->slot];
    return operand->is_updated && step->nanoseconds <= run->longest_commitment ? operand : NULL;
}

/* Shared memory is copied where it must outlive the request, be cleaned up, or not vanish halfway. */
static bool needs_own_copy(const td_run *run, const td_operand *operand) {
    const td_plan *plan = run->plan;
    if (operand->source != TD_FROM_SHM || !operand->shm) return false;
    return operand->is_constant || operand->has_raw_bools ||
           (plan->step_count > 0 && updated_resident(run, &plan->steps[plan->step_count - 1]));
}

td_status td_check_shm_range(const td_shm *shm, int64_t offset, td_layout layout, td_error *error) {
    size_t bytes = td_layout_bytes(layout), sound = shm->sound_bytes;
    if (offset % (int64_t)td_element_size(layout.dtype))
        return td_fail(error, TD_INVALID_TENSOR,
                       "offset %" PRId64 " is not a multiple of %zu, the size of %s", offset,
                       td_element_size(layout.dtype), td_dtype_text(layout.dtype));
    if ((size_t)offset <= sound && bytes <= sound - (size_t)offset) return TD_OK;
    return td_fail(error, TD_INVALID_TENSOR,
                   "%s%s needs %zu bytes from offset %" PRId64 ", but shared memory %s %s %zu",
                   td_dtype_text(layout.dtype), td_list_text(layout.rank, layout.shape).text, bytes, offset,
                   td_quote(td_text_of(shm->name)).text,
                   sound < shm->bytes ? "was truncated during the request to at most" : "has", sound);
}

static td_status copy_operand(td_run *run, td_operand *operand) {
    td_tensor *tensor = &operand->tensor;
    td_view from, to;
    td_slot copy = {0};
    TD_TRY(fill_slot(&copy, td_layout_bytes(tensor->layout), run->job->error));
    td_layout_view(tensor->layout, tensor->data, &from);
    td_layout_view(tensor->layout, copy.data, &to);
    tensor->data = copy.data;
    tensor->buffer = copy.buffer;
    TD_TRY(td_guarded_copy(run->job, &to, &from));
    return td_check_shm_range(operand->shm, operand->offset, tensor->layout, run->job->error);
}

static td_status load_operand(td_run *run, int index) {
    td_operand *operand = &run->operands[index];
    td_tensor *tensor = &operand->tensor;
    if (needs_own_copy(run, operand)) TD_TRY(copy_operand(run, operand));
    if (operand->has_raw_bools && tensor->data) {
        td_normalize_bools(tensor->data, td_layout_bytes(tensor->layout));
        operand->has_raw_bools = false;
    }
    run->slots[index] = (td_slot){tensor->data, tensor->buffer, operand->is_disposable};
    if (operand->is_disposable) tensor->buffer = NULL; /* so that it goes with its last use */
    return TD_OK;
}

static td_status load(td_run *run) {
    td_error *error = run->job->error;
    TD_ALLOCATE(run->slots, run->plan->slot_count, run->arena, error);
    memset(run->slots, 0, (size_t)run->plan->slot_count * sizeof *run->slots);
    for (int i = 0; i < run->graph->operand_count; i++) TD_TRY(load_operand(run, i));
    for (const td_literal_step *step = run->plan->literals; step; step = step->next) {
        td_slot *slot = &run->slots[step->place.slot];
        TD_TRY(fill_slot(slot, td_layout_bytes(step->place.layout), error));
        if (td_write_literal(run->operands[step->operand].literal, step->place.layout.dtype, slot->data,
                             error))
            return step->node < 0 ? error->code : td_graph_blame(run->graph, step->node, error);
    }
    return TD_OK;
}

/* ---- Memory for a step's outputs ---- */

/* A slot owns its buffer if it may write to it; the others are their operands'. */
static void empty_slot(td_slot *slot) {
    if (slot->is_writable) td_buffer_release(slot->buffer);
    *slot = (td_slot){0};
}

static bool is_sole_reader(const td_step *step, int input) {
    for (int i = 0; i < step->input_count; i++)
        if (i != input && step->inputs[i]->slot == step->inputs[input]->slot) return false;
    return true;
}

static bool can_overwrite(const td_run *run, const td_step *step, int input, const td_place *output) {
    const td_place *place = step->inputs[input];
    const td_slot *slot = &run->slots[place->slot];
    return slot->is_writable && run->plan->slots[place->slot].last_use <= step->node && place->is_whole &&
           td_element_size(place->layout.dtype) == td_element_size(output->layout.dtype) &&
           td_layout_same_shape(place->layout, output->layout) && td_layout_is_dense(place->layout, false) &&
           is_sole_reader(step, input);
}

/* The buffer's two holders are its name and this run's operand. From here on the request must not stop. */
static bool seize_resident(td_run *run, const td_step *step, td_slot *slot) {
    const td_operand *resident = updated_resident(run, step);
    if (!resident || !is_sole_reader(step, 0) || !td_buffer_seize(resident->tensor.buffer, 2)) return false;
    if (!td_job_commit(run->job)) {
        td_buffer_let_go(resident->tensor.buffer);
        return false;
    }
    run->seized = resident->tensor.buffer;
    *slot = (td_slot){resident->tensor.data, resident->tensor.buffer};
    return true;
}

static td_status find_memory(td_run *run, const td_step *step, const td_place *output) {
    td_slot *slot = &run->slots[output->slot];
    if (step->chain && step == run->plan->steps + run->plan->step_count - 1 &&
        (slot->data = td_direct_destination(run, output)))
        return TD_OK;
    int candidates = step->chain ? step->input_count : step->op->updates_in_place;
    for (int i = 0; i < candidates; i++) {
        if (!can_overwrite(run, step, i, output)) continue;
        td_slot *input = &run->slots[step->inputs[i]->slot];
        *slot = *input;
        input->is_writable = false;
        return TD_OK;
    }
    if (seize_resident(run, step, slot)) return TD_OK;
    return fill_slot(slot, td_layout_bytes(output->layout), run->job->error);
}

/* ---- Steps ---- */

typedef struct {
    td_run *run;
    const td_step *step;
    td_view *views;
    int blamed_node;
} step_call;

static td_status call_kernel(void *argument) {
    step_call *self = argument;
    const td_step *step = self->step;
    td_job *job = self->run->job;
    td_view *outputs = self->views + step->input_count;
    if (step->chain) {
        td_map_program program = {step->input_count, step->chain_length, step->output_count, step->chain};
        int refused = td_map(&job->runtime, &program, self->views, outputs);
        if (refused < 0) return TD_OK;
        self->blamed_node = step->chain_nodes[refused];
        return td_fail(job->error, TD_INVALID_VALUE, "%s",
                       self->run->graph->nodes[self->blamed_node].entry->op->refusal);
    }
    td_call call = {step->op,    step->config, step->given_keys, step->input_count, step->output_count,
                    self->views, outputs,      job->error,       step->state,       .runtime = &job->runtime};
    const td_place *right = step->op->takes_packed && step->input_count > 1 ? step->inputs[1] : NULL;
    if (right && right->is_whole && !self->run->plan->slots[right->slot].is_scratch) {
        td_buffer *packed = self->run->operands[right->slot].tensor.packed;
        call.packed = packed ? td_buffer_data(packed) : NULL;
    }
    return step->op->run(&call);
}

static bool has_work(const td_step *step) {
    for (int i = 0; i < step->output_count; i++)
        if (td_layout_count(step->outputs[i]->layout) > 0) return true;
    for (int i = 0; step->op->inputs && step->op->inputs[i].name; i++)
        if (step->op->inputs[i].role == TD_ROLE_INDEX) return true;
    return false;
}

static void log_fault(const step_call *call, int signal) {
    char inputs[400] = "";
    for (int i = 0; i < call->step->input_count && i < TD_MAP_MAX_INPUTS; i++) {
        size_t used = strlen(inputs);
        snprintf(inputs + used, sizeof inputs - used, "%s%s%s", i ? ", " : "",
                 td_dtype_text(call->views[i].dtype), td_shape_text(&call->views[i]).text);
    }
    td_log_limited(TD_LOG_ERROR, "kernel_fault", "%s(%s) crashed with %s",
                   call->run->graph->nodes[call->step->node].entry->op->name, inputs, td_signal_name(signal));
}

static td_status run_step(step_call *call) {
    td_run *run = call->run;
    const td_step *step = call->step;
    for (int i = 0; i < step->input_count; i++)
        td_layout_view(step->inputs[i]->layout, td_place_data(run, step->inputs[i]), &call->views[i]);
    for (int i = 0; i < step->output_count; i++) {
        const td_place *output = step->outputs[i];
        TD_TRY(find_memory(run, step, output));
        td_layout_view(output->layout, td_place_data(run, output), &call->views[step->input_count + i]);
    }
    run->job->nanoseconds = step->nanoseconds;
    td_status status = has_work(step) ? td_job_run(run->job, call_kernel, call) : TD_OK;
    if (status == TD_KERNEL_FAULT) log_fault(call, run->job->signal);
    for (int i = 0; i < step->input_count + step->output_count; i++) {
        int slot = i < step->input_count ? step->inputs[i]->slot : step->outputs[i - step->input_count]->slot;
        if (run->plan->slots[slot].last_use <= step->node) empty_slot(&run->slots[slot]);
    }
    return status;
}

td_status td_run_steps(td_run *run) {
    const td_plan *plan = run->plan;
    td_view nearby_views[NEARBY_VIEWS], *views = nearby_views;
    if (plan->most_views > NEARBY_VIEWS) TD_ALLOCATE(views, plan->most_views, run->arena, run->job->error);
    TD_TRY(load(run));
    for (const td_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        step_call call = {run, step, views, step->node};
        if (run_step(&call)) return td_graph_blame(run->graph, call.blamed_node, run->job->error);
    }
    return TD_OK;
}

double td_run_nanoseconds(const td_run *run) {
    const td_plan *plan = run->plan;
    double total = plan->nanoseconds + td_delivery_nanoseconds(run);
    for (const td_operand *operand = run->operands; operand < run->operands + run->graph->operand_count;
         operand++)
        if (operand->has_raw_bools || needs_own_copy(run, operand))
            total += td_copy_nanoseconds(td_layout_bytes(operand->tensor.layout));
    for (const td_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (step->chain || !step->op->updates_in_place) continue;
        const td_operand *resident = updated_resident(run, step);
        if (!resident || resident->tensor.buffer->references != 2 || !is_sole_reader(step, 0))
            total += td_copy_nanoseconds(td_layout_bytes(step->outputs[0]->layout));
    }
    return total;
}

void td_run_clear(td_run *run) {
    for (int i = 0; run->slots && i < run->plan->slot_count; i++) empty_slot(&run->slots[i]);
    run->slots = NULL;
}
