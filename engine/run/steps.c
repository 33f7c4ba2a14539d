#include "engine/run/steps.h"

#include "base/clock.h"
#include "engine/plan/step.h"
#include "engine/run/lookup.h"
#include "engine/run/registers.h"
#include "engine/workers/workers.h"

/* An update of a resident tensor cannot be stopped once it has begun. One this short is always allowed; a
 * longer one needs its deadline to be far off, and past the second limit works on a copy where there is room.
 */
#define BRIEF_UPDATE (2 * TD_MILLISECOND)
#define LONG_UPDATE (100 * TD_MILLISECOND)
enum { DEADLINE_MARGIN = 20 };

/* The tensor that holds a storage's memory; NULL in the workspace. */
static td_tensor *holder_of(const td_execution *execution, const td_storage *storage) {
    if (storage->kind == TD_IN_BUFFER) return &execution->buffers[storage->index];
    return storage->kind == TD_IN_REGISTER ? &execution->registers[storage->index]
                                           : (td_tensor *)storage->constant;
}

static char *data_of(const td_execution *execution, const td_place *place) {
    const td_storage *storage = place->storage;
    if (storage->kind == TD_IN_WORKSPACE)
        return td_buffer_data(execution->workspace) + storage->offset + place->offset;
    return holder_of(execution, storage)->data + place->offset;
}

/* ---- Memory for a step's outputs ---- */

static bool is_unshared(const td_tensor *tensor) {
    return tensor->buffer && tensor->buffer->references == 1 && !tensor->is_partial &&
           tensor->data == td_buffer_data(tensor->buffer);
}

/* Whether the step is the last of the whole run, and makes its sole output. */
static bool makes_sole_output(const td_execution *execution, const td_plan *plan, const td_step *step) {
    const td_graph *graph = &execution->module->graph;
    return execution->depth == 0 && execution->frames->stage == graph->stage_count - 1 &&
           step == plan->steps + plan->step_count - 1 && graph->output_count == 1 &&
           plan->result_count == 1 && plan->results->place == step->outputs[0] &&
           plan->results->register_index == td_register_of(execution, graph->outputs[0]);
}

/* Whether the step updates the buffer that the caller has offered. */
static bool is_offered_update(const td_execution *execution, const td_plan *plan, const td_step *step) {
    if (!execution->updatable || !step->node->entry->op->updates_in_place ||
        !makes_sole_output(execution, plan, step) || step->inputs[0]->storage->kind != TD_IN_REGISTER ||
        !*step->overwritable)
        return false;
    const td_tensor *input = holder_of(execution, step->inputs[0]->storage);
    return input->buffer == execution->updatable && !input->is_partial;
}

static bool has_time_to_commit(const td_execution *execution, const td_step *step) {
    return step->nanoseconds <= BRIEF_UPDATE ||
           DEADLINE_MARGIN * step->nanoseconds <= (double)(execution->deadline - td_now());
}

/* From here on the job must not stop. */
static bool seize(td_execution *execution, td_tensor *output) {
    td_buffer *buffer = execution->updatable;
    if (!td_buffer_seize(buffer, 2)) return false;
    if (!td_job_commit(execution->job)) {
        td_buffer_let_go(buffer);
        return false;
    }
    execution->seized = output->buffer = td_buffer_retain(buffer);
    output->data = td_buffer_data(buffer);
    return true;
}

static td_status find_memory(td_execution *execution, const td_plan *plan, const td_step *step, int index) {
    const td_place *place = step->outputs[index];
    td_tensor *output = &execution->buffers[place->storage->index];
    if (step->chain && !step->is_channels_last && execution->destination &&
        makes_sole_output(execution, plan, step)) {
        output->data = execution->destination;
        return TD_OK;
    }
    for (unsigned inputs = step->overwritable ? step->overwritable[index] : 0; inputs; inputs &= inputs - 1) {
        td_tensor *input = holder_of(execution, step->inputs[__builtin_ctz(inputs)]->storage);
        if (!is_unshared(input)) continue;
        output->data = input->data;
        output->buffer = input->buffer;
        input->buffer = NULL;
        return TD_OK;
    }
    const size_t bytes = place->storage->bytes;
    if (!is_offered_update(execution, plan, step) || !has_time_to_commit(execution, step))
        return td_fill_tensor(execution, output, bytes);
    if (step->nanoseconds <= LONG_UPDATE && seize(execution, output)) return TD_OK;
    if (!td_fill_tensor(execution, output, bytes) || seize(execution, output)) return TD_OK;
    return td_memory_refusal(bytes,
                             execution->job->error); /* it needs no room once the other holders have gone */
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
    td_tensor *output = &execution->buffers[self->step->outputs[index]->storage->index];
    td_empty_tensor(execution, output);
    TD_TRY(td_fill_tensor(execution, output, td_view_bytes(view)));
    view->data = output->data;
    const int destination = td_register_of(execution, self->step->node->first_output + index);
    int64_t numbers[2 * TD_MAX_RANK];
    if (destination == TD_NO_REGISTER) return TD_OK;
    return td_set_register(execution, destination, &(td_tensor){td_layout_in(view, numbers)});
}

/* ---- Steps ---- */

static td_status call_step(td_execution *execution, const td_plan *plan, const td_step *step,
                           td_view *views) {
    const void **packed =
        step->packed ? (const void **)(views + step->input_count + step->output_count) : NULL;
    for (int i = 0; i < step->input_count; i++) {
        const td_place *input = step->inputs[i];
        td_place_view(input, input ? data_of(execution, input) : NULL, &views[i]);
        if (packed) packed[i] = step->packed[i] ? td_packed_data(holder_of(execution, input->storage)) : NULL;
    }
    late_allocator late = {{allocate_late}, execution, step};
    for (int i = 0; i < step->output_count; i++) {
        const td_place *output = step->outputs[i];
        td_view *view = &views[step->input_count + i];
        td_status status = TD_OK;
        td_layout_view(output->layout, NULL, view);
        if (step->has_unknown_extents) {
            if (td_has_known_shape(view->rank, view->shape)) status = allocate_late(&late.allocator, i, view);
        } else {
            if (output->storage->kind == TD_IN_BUFFER) status = find_memory(execution, plan, step, i);
            if (!status) view->data = data_of(execution, output);
        }
        if (status) return td_blame_node(step->node, execution->job->error);
    }
    td_step_call call = {step, execution->job, views, packed, &late.allocator};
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
        td_tensor *buffers;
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
        const td_tensor *typed;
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
static td_tensor result_at(const td_execution *execution, const td_place *place, bool has_run) {
    const td_storage *storage = place->storage;
    td_tensor result = {place->layout};
    if (!place->is_whole)
        result.is_partial = place->offset != 0 || td_layout_bytes(place->layout) != storage->bytes;
    if (!has_run && storage->kind == TD_IN_BUFFER) return result;
    const td_tensor *holder = holder_of(execution, storage);
    result.data = holder->data ? holder->data + place->offset : NULL;
    result.buffer = has_run ? holder->buffer : NULL;
    result.is_partial |= holder->is_partial;
    return result;
}

/* Outside a subgraph a stage runs once, so its plan stays, and with that the layouts. */
static td_status set_result(td_execution *execution, int index, const td_tensor *result) {
    if (execution->depth > 0) return td_set_register(execution, index, result);
    execution->registers[index] = *result;
    return TD_OK;
}

td_status td_preview_results(td_execution *execution, const td_plan *plan) {
    for (const td_result *result = plan->results; result < plan->results + plan->result_count; result++) {
        const td_tensor tensor = result_at(execution, result->place, false);
        TD_TRY(set_result(execution, result->register_index, &tensor));
    }
    return TD_OK;
}

static td_status keep_results(td_execution *execution, const td_stage *stage, const td_plan *plan) {
    const td_id first_sized =
        plan->has_unknown_extents ? stage->nodes[stage->node_count - 1].first_output : INT32_MAX;
    for (const td_result *result = plan->results; result < plan->results + plan->result_count; result++) {
        td_tensor tensor = result_at(execution, result->place, true);
        if (result->value >= first_sized) tensor.layout = execution->registers[result->register_index].layout;
        TD_TRY(set_result(execution, result->register_index, &tensor));
        td_buffer_retain(tensor.buffer);
    }
    for (td_tensor *buffer = execution->buffers; buffer < execution->buffers + plan->buffer_count; buffer++) {
        td_empty_tensor(execution, buffer);
        *buffer = (td_tensor){0};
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
        TD_TRY(run_step(execution, plan, &plan->steps[execution->step++]));
        if (execution->step < plan->step_count && td_gives_way(execution)) return TD_OK;
    }
    execution->step = -1;
    return keep_results(execution, stage, plan);
}

double td_plan_nanoseconds(const td_execution *execution, const td_plan *plan) {
    double total = plan->nanoseconds;
    if (plan->update_bytes == 0) return total;
    total += td_copy_nanoseconds(plan->update_bytes);
    const td_step *last = &plan->steps[plan->step_count - 1];
    if (is_offered_update(execution, plan, last) && execution->updatable->references == 2)
        total -= td_copy_nanoseconds(last->outputs[0]->storage->bytes);
    return total;
}
