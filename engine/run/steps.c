#include "engine/run/steps.h"

#include <sanitizer/asan_interface.h>

#include "base/clock.h"
#include "engine/plan/step.h"
#include "engine/run/lookup.h"
#include "engine/run/registers.h"
#include "engine/workers/workers.h"

/* An update without undo cannot be stopped. One this short is always allowed; a longer one needs its deadline
 * to be far off, and past the second limit there must also be no room to save what it overwrites. */
#define BRIEF_UPDATE (2 * TD_MILLISECOND)
#define LONG_UPDATE (100 * TD_MILLISECOND)
enum { DEADLINE_MARGIN = 20 };

/* The tensor that holds a storage's memory; NULL in the workspace. */
static td_ndarray *holder_of(const td_execution *execution, const td_storage *storage) {
    if (storage->kind == TD_IN_BUFFER) return &execution->buffers[storage->index];
    return storage->kind == TD_IN_REGISTER ? &execution->registers[storage->index]
                                           : (td_ndarray *)storage->constant;
}

static char *data_of(const td_execution *execution, const td_place *place) {
    const td_storage *storage = place->storage;
    if (storage->kind == TD_IN_WORKSPACE)
        return td_buffer_data(execution->workspace) + storage->offset + place->offset;
    return holder_of(execution, storage)->data + place->offset;
}

/* ---- Memory for a step's outputs ---- */

static bool has_holders(const td_ndarray *tensor, uint32_t holders) {
    return tensor->buffer && tensor->buffer->references == holders && !tensor->is_partial &&
           tensor->data == td_buffer_data(tensor->buffer);
}

/* Whether the step is the last of the whole run, and makes its sole output. */
static bool makes_sole_output(const td_execution *execution, const td_plan *plan, const td_step *step) {
    const td_module_graph *graph = &execution->module->graph;
    return execution->depth == 0 && execution->frames->stage == graph->stage_count - 1 &&
           step == plan->steps + plan->step_count - 1 && graph->output_count == 1 &&
           plan->result_count == 1 && plan->results->place == step->outputs[0] &&
           plan->results->register_index == td_register_of(execution, graph->outputs[0]);
}

/* The loan that a step would update, or NULL. */
static td_loan *loan_of(const td_execution *execution, const td_step *step) {
    if (!step->updates || execution->loan_count == 0 || !*step->overwritable) return NULL;
    const td_buffer *buffer = holder_of(execution, step->inputs[0]->storage)->buffer;
    for (int i = 0; i < execution->loan_count; i++)
        if (execution->loans[i].buffer == buffer) return &execution->loans[i];
    return NULL;
}

/* Shared memory may vanish halfway, and outputs that were not planned have yet to be checked. */
static bool commits(td_execution *execution, const td_plan *plan, const td_step *step, const td_loan *loan) {
    if (!execution->commit_by || !execution->is_planned || execution->job->shared.count > 0 || loan->saved ||
        !makes_sole_output(execution, plan, step))
        return false;
    if (step->nanoseconds > BRIEF_UPDATE) {
        const td_memory_usage memory = td_memory_now();
        if (DEADLINE_MARGIN * step->nanoseconds > (double)(execution->commit_by - td_now()) ||
            (step->nanoseconds > LONG_UPDATE && memory.used + 2 * loan->bytes < memory.limit))
            return false;
    }
    return td_job_commit(execution->job);
}

static void take_over(td_ndarray *output, td_ndarray *input) {
    output->data = input->data = td_buffer_data(input->buffer);
    output->buffer = input->buffer;
    input->buffer = NULL;
}

static td_status find_memory(td_execution *execution, const td_plan *plan, td_step_call *call, int index) {
    const td_step *step = call->step;
    const td_storage *storage = step->outputs[index]->storage;
    td_ndarray *output = &execution->buffers[storage->index];
    if (step->chain && !step->is_channels_last && execution->destination &&
        makes_sole_output(execution, plan, step)) {
        output->data = execution->destination;
        return TD_OK;
    }
    for (unsigned inputs = step->overwritable ? step->overwritable[index] : 0; inputs; inputs &= inputs - 1) {
        td_ndarray *input = holder_of(execution, step->inputs[__builtin_ctz(inputs)]->storage);
        if (!has_holders(input, 1) || storage->bytes > td_buffer_capacity(input->buffer)) continue;
        ASAN_UNPOISON_MEMORY_REGION(input->data, storage->bytes);
        take_over(output, input);
        return TD_OK;
    }
    td_loan *loan = loan_of(execution, step);
    td_ndarray *input = loan ? holder_of(execution, step->inputs[0]->storage) : NULL;
    if (!loan || !loan->is_lent || !has_holders(input, 2))
        return td_fill_tensor(execution, output, storage->bytes);
    if (!step->node->entry->op->updates_in_place) {
        TD_TRY(td_loan_reserve(loan, step->inputs[0]->storage->bytes, storage->bytes));
        input->buffer = loan->buffer;
    } else if (!commits(execution, plan, step, loan)) {
        call->undo = &loan->undo;
    }
    take_over(output, input);
    return TD_OK;
}

typedef struct {
    td_output_allocator allocator;
    td_execution *execution;
    const td_step *step;
} late_allocator;

/* The step is its stage's last, so only a register needs the layout. */
static td_status allocate_late(td_output_allocator *allocator, int index, td_view *view) {
    const late_allocator *self = (late_allocator *)allocator;
    td_execution *execution = self->execution;
    td_ndarray *output = &execution->buffers[self->step->outputs[index]->storage->index];
    td_empty_tensor(execution, output);
    TD_TRY(td_fill_tensor(execution, output, td_view_bytes(view)));
    view->data = output->data;
    const int destination = td_register_of(execution, self->step->node->first_output + index);
    int64_t numbers[2 * TD_MAX_RANK];
    if (destination == TD_NO_REGISTER) return TD_OK;
    return td_set_register(execution, destination, &(td_ndarray){td_layout_in(view, numbers)});
}

/* ---- Steps ---- */

static td_status call_step(td_execution *execution, const td_plan *plan, const td_step *step,
                           td_view *views) {
    const void **packed =
        step->packed ? (const void **)(views + step->input_count + step->output_count) : NULL;
    late_allocator late = {{allocate_late}, execution, step};
    td_step_call call = {step, execution->job, views, packed, &late.allocator};
    for (int i = 0; i < step->output_count; i++) {
        const td_place *output = step->outputs[i];
        td_view *view = &views[step->input_count + i];
        td_status status = TD_OK;
        td_layout_view(output->layout, NULL, view);
        if (step->has_unknown_extents) {
            if (td_has_known_shape(view->rank, view->shape)) status = allocate_late(&late.allocator, i, view);
        } else {
            if (output->storage->kind == TD_IN_BUFFER) status = find_memory(execution, plan, &call, i);
            if (!status) view->data = data_of(execution, output);
        }
        if (status) return td_blame_node(step->node, execution->job->error);
    }
    for (int i = 0; i < step->input_count; i++) {
        const td_place *input = step->inputs[i];
        td_place_view(input, input ? data_of(execution, input) : NULL, &views[i]);
        if (packed) packed[i] = step->packed[i] ? td_packed_data(holder_of(execution, input->storage)) : NULL;
    }

    return td_call_step(&call) ? td_blame_node(call.blamed, execution->job->error) : TD_OK;
}

static td_status run_step(td_execution *execution, const td_plan *plan, const td_step *step) {
    enum { POINTERS_IN_A_VIEW = sizeof(td_view) / sizeof(void *) };
    if (execution->profile) TD_TRY(td_profile_step(execution->profile, execution->depth, step));
    const int64_t started = execution->profile ? td_profile_now(execution->profile, execution->depth) : 0;
    td_step_views views;
    TD_TRY(td_step_views_open(
        &views, step->input_count + step->output_count + step->input_count / POINTERS_IN_A_VIEW + 1,
        execution->job));
    const td_status status = call_step(execution, plan, step, views.items);
    td_step_views_close(&views);
    if (status) return status;
    for (int i = 0; i < step->ending_count; i++)
        td_empty_tensor(execution, holder_of(execution, step->endings[i]));
    if (started) td_profile_count(execution->profile, execution->depth, step->node, started);
    return TD_OK;
}

/* ---- The start and the end of a stage ---- */

static td_status make_room(td_execution *execution, const td_plan *plan) {
    td_job *job = execution->job;
    if (plan->buffer_count > execution->buffer_capacity) {
        td_ndarray *buffers;
        TD_ALLOCATE(buffers, plan->buffer_count, execution->arena, job->error);
        execution->buffers = memset(buffers, 0, (size_t)plan->buffer_count * sizeof *buffers);
        execution->buffer_capacity = plan->buffer_count;
    }
    if (plan->workspace_bytes <= execution->workspace_bytes) return TD_OK;
    td_buffer_release(execution->workspace);
    execution->workspace = td_job_allocate(job, execution->workspace_bytes = plan->workspace_bytes);
    return execution->workspace ? TD_OK : td_allocation_status(job->error);
}

static td_status convert_literals(td_execution *execution, const td_plan *plan) {
    td_job *job = execution->job;
    for (const td_conversion *conversion = plan->conversions; conversion; conversion = conversion->next) {
        const td_place *place = conversion->place;
        const td_ndarray *typed;
        if (td_literal_as(&execution->registers[conversion->register_index], place->layout.dtype, job,
                          &typed)) {
            td_blame_input(conversion->node, conversion->input, job->error);
            return td_blame_node(conversion->node, job->error);
        }
        execution->buffers[place->storage->index] = *typed;
        td_tensor_retain(typed);
    }
    return TD_OK;
}

/* Without references, and before the run without the memory that the run will give it. */
static td_ndarray result_at(const td_execution *execution, const td_place *place, bool has_run) {
    const td_storage *storage = place->storage;
    td_ndarray result = {place->layout};
    if (!place->is_whole)
        result.is_partial = place->offset != 0 || td_layout_bytes(place->layout) != storage->bytes;
    if (!has_run && storage->kind == TD_IN_BUFFER) return result;
    const td_ndarray *holder = holder_of(execution, storage);
    result.data = holder->data ? holder->data + place->offset : NULL;
    result.buffer = has_run ? holder->buffer : NULL;
    result.is_partial |= holder->is_partial;
    return result;
}

/* Outside a subgraph a stage runs once, so its plan stays, and with that the layouts. */
static td_status set_result(td_execution *execution, int index, const td_ndarray *result) {
    if (execution->depth > 0) return td_set_register(execution, index, result);
    execution->registers[index] = *result;
    return TD_OK;
}

td_status td_preview_results(td_execution *execution, const td_plan *plan) {
    for (const td_result *result = plan->results; result < plan->results + plan->result_count; result++) {
        const td_ndarray tensor = result_at(execution, result->place, false);
        TD_TRY(set_result(execution, result->register_index, &tensor));
    }
    return TD_OK;
}

static td_status keep_results(td_execution *execution, const td_stage *stage, const td_plan *plan) {
    const td_id first_sized =
        plan->has_unknown_extents ? stage->nodes[stage->node_count - 1].first_output : INT32_MAX;
    for (const td_result *result = plan->results; result < plan->results + plan->result_count; result++) {
        td_ndarray tensor = result_at(execution, result->place, true);
        if (result->value >= first_sized) tensor.layout = execution->registers[result->register_index].layout;
        TD_TRY(set_result(execution, result->register_index, &tensor));
        td_buffer_retain(tensor.buffer);
    }
    for (td_ndarray *buffer = execution->buffers; buffer < execution->buffers + plan->buffer_count;
         buffer++) {
        td_empty_tensor(execution, buffer);
        *buffer = (td_ndarray){0};
    }
    td_empty_registers(execution, stage->expiring);
    return TD_OK;
}

bool td_gives_way(td_execution *execution) {
    return execution->job->is_paused = execution->may_pause && td_workers_should_yield(execution->job);
}

td_status td_run_stage(td_execution *execution, const td_stage *stage) {
    const td_plan *plan = execution->memos[stage->index].plan;
    if (execution->step < 0) {
        if (!execution->is_planned) TD_TRY(td_find_plan(execution, stage, TD_PLAN_ALL, &plan));
        TD_TRY(make_room(execution, plan));
        TD_TRY(convert_literals(execution, plan));
        execution->step = 0;
    }
    while (execution->step < plan->step_count) {
        const td_step *step = &plan->steps[execution->step];
        if (execution->loan_state == TD_LOANS_OFFERED && loan_of(execution, step)) {
            execution->loan_state = TD_LOANS_WANTED;
            return TD_OK;
        }
        TD_TRY(run_step(execution, plan, step));
        execution->step++;
        if (execution->step < plan->step_count && td_gives_way(execution)) return TD_OK;
    }
    execution->step = -1;
    return keep_results(execution, stage, plan);
}

double td_plan_nanoseconds(const td_execution *execution, const td_plan *plan) {
    double total = plan->nanoseconds;
    for (const td_step *step = plan->steps; plan->has_updates && step < plan->steps + plan->step_count;
         step++) {
        if (!step->updates) continue;
        const td_storage *input = step->inputs[0]->storage;
        const td_loan *loan = input->kind == TD_IN_REGISTER ? loan_of(execution, step) : NULL;
        const bool is_in_place = loan ? loan->is_lent && loan->buffer->references == 2
                                      : input->kind == TD_IN_BUFFER && *step->overwritable &&
                                            step->node->entry->op->updates_in_place;
        if (!is_in_place) total += td_copy_nanoseconds(td_layout_bytes(step->inputs[0]->layout));
    }
    return total;
}
