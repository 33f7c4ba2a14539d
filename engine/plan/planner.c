/* Takes a stage's nodes through their rows' infer and plan, in order. */
#include "engine/plan/schedule.h"
#include "engine/plan/settings.h"
#include "engine/plan/step.h"
#include "kernels/layout/channels.h"

enum { STEP_NANOSECONDS = 100, SMALL_COUNT = 2 * TD_MAX_RANK, SMALL_NANOSECONDS = 2000 };

/* What the planner alone needs of an argument. A literal has one of these for each dtype that it takes. */
typedef struct planned_argument {
    td_place place;
    td_storage storage;
    const int64_t *contents;
    struct planned_argument *typed;
} planned_argument;

typedef struct {
    const td_module *module;
    const td_ndarray *registers;
    const td_place **places;
    td_job *job;
    td_arena *arena;
    td_error *error;
    td_plan *plan;
    td_conversion **last_conversion;
} stage_planner;

/* ---- Inputs ---- */

static td_place place_of_tensor(const td_ndarray *tensor, td_storage *storage) {
    storage->last_use = TD_NEVER_USED;
    storage->bytes = td_layout_bytes(tensor->layout);
    return (td_place){tensor->layout, storage, .is_whole = true, .packer = td_packer_of(tensor)};
}

static td_status place_arguments(stage_planner *self, const td_planning *planning) {
    const td_stage *stage = planning->stage;
    planned_argument *arguments;
    TD_ALLOCATE(arguments, stage->argument_count, self->arena, self->error);
    for (int i = 0; i < stage->argument_count; i++) {
        const td_argument *argument = &stage->arguments[i];
        const int index = self->module->values[argument->value].register_index;
        planned_argument *own = &arguments[i];
        *own = (planned_argument){.storage = {TD_IN_REGISTER, index, .outlives = !argument->is_last_use},
                                  .contents = planning->contents[i]};
        own->place = place_of_tensor(&self->registers[index], &own->storage);
        TD_TRY(td_layout_move(&own->place.layout, self->arena, self->error));
        self->places[argument->value] = &own->place;
    }
    return TD_OK;
}

static planned_argument *argument_of(const stage_planner *self, td_id value) {
    const td_place *place = self->places[value];
    return place->storage->kind == TD_IN_REGISTER && place->is_whole ? (planned_argument *)place : NULL;
}

/* The tensor behind a constant or an argument; NULL for what the stage computes. */
static const td_ndarray *tensor_of(const stage_planner *self, td_id value) {
    if (self->module->values[value].constant) return self->module->values[value].constant;
    const planned_argument *argument = argument_of(self, value);
    return argument ? &self->registers[argument->storage.index] : NULL;
}

static bool is_literal(const stage_planner *self, td_id value) {
    const td_ndarray *tensor = tensor_of(self, value);
    return tensor && tensor->literal;
}

static td_layout layout_of(const stage_planner *self, td_id value) {
    const td_ndarray *constant = self->module->values[value].constant;
    return constant ? constant->layout : self->places[value]->layout;
}

static td_status place_constant(stage_planner *self, const td_ndarray *tensor, const td_place **place) {
    struct {
        td_place place;
        td_storage storage;
    } * own;
    TD_ALLOCATE(own, 1, self->arena, self->error);
    own->storage = (td_storage){TD_IN_CONSTANT, .outlives = true, .constant = tensor};
    own->place = place_of_tensor(tensor, &own->storage);
    *place = &own->place;
    return TD_OK;
}

static td_status place_conversion(stage_planner *self, const td_node *node, int input, td_dtype dtype,
                                  const td_place **place) {
    planned_argument *argument = argument_of(self, node->inputs[input]), *typed = argument->typed;
    while (typed && typed->place.layout.dtype != dtype) typed = typed->typed;
    if (!typed) {
        td_conversion *conversion;
        TD_ALLOCATE(typed, 1, self->arena, self->error);
        TD_ALLOCATE(conversion, 1, self->arena, self->error);
        *typed = (planned_argument){.storage = {TD_IN_BUFFER, self->plan->buffer_count++, .outlives = true},
                                    .typed = argument->typed};
        const td_layout layout = {dtype, argument->place.layout.rank, argument->place.layout.shape};
        typed->place = place_of_tensor(&(td_ndarray){layout}, &typed->storage);
        argument->typed = typed;
        *conversion = (td_conversion){NULL, argument->storage.index, input, node, &typed->place};
        *self->last_conversion = conversion;
        self->last_conversion = &conversion->next;
        self->plan->nanoseconds += TD_LITERAL_NANOSECONDS * (double)td_layout_count(layout);
    }
    *place = &typed->place;
    return TD_OK;
}

/* The dtype that a node's value inputs share. Literals have a say only when there is nothing else. */
static td_status find_value_dtype(const stage_planner *self, const td_node *node, td_dtype *dtype) {
    int typed = -1;
    bool has_booleans = false, has_numbers = false;
    for (int i = 0; i < node->input_count; i++) {
        if (node->inputs[i] == TD_NO_VALUE || td_input_of(node->entry->op, i)->role != TD_ROLE_VALUE)
            continue;
        const td_layout layout = layout_of(self, node->inputs[i]);
        if (is_literal(self, node->inputs[i])) {
            has_booleans |= layout.dtype == TD_BOOL;
            has_numbers |= layout.dtype != TD_BOOL && td_layout_count(layout) > 0;
        } else if (typed < 0) {
            typed = i;
            *dtype = layout.dtype;
        } else if (layout.dtype != *dtype) {
            return td_fail(self->error, TD_DTYPE_MISMATCH,
                           "input %d is %s but input %d is %s; nothing is promoted, so convert one of them",
                           typed, td_dtype_text(*dtype), i, td_dtype_text(layout.dtype));
        }
    }
    if (typed < 0) *dtype = has_booleans && !has_numbers ? TD_BOOL : TD_FLOAT64;
    return TD_OK;
}

static td_dtype literal_dtype(const td_input *input, const td_ndarray *literal, td_dtype of_values) {
    const td_dtype alone = literal->layout.dtype, written = literal->literal->written;
    switch (input->role) {
    case TD_ROLE_VALUE: return of_values;
    case TD_ROLE_INDEX: return alone == TD_BOOL ? alone : TD_INT64;
    case TD_ROLE_PREDICATE: return alone;
    case TD_ROLE_OWN:
        if (td_dtype_in(alone, input->dtypes)) return alone;
        if (written == TD_UINT64 && td_dtype_in(written, input->dtypes)) return written;
        return (td_dtype)(31 - __builtin_clz(input->dtypes & ~TD_SET_UNSIGNED ?: input->dtypes));
    default: return written;
    }
}

static td_status place_input(stage_planner *self, const td_node *node, int input, td_dtype of_values,
                             const td_place **place) {
    const td_id value = node->inputs[input];
    *place = NULL;
    if (value == TD_NO_VALUE) return TD_OK;
    const td_ndarray *tensor = tensor_of(self, value);
    const td_literal *literal = tensor ? tensor->literal : NULL;
    if (literal &&
        td_literal_as(tensor, literal_dtype(td_input_of(node->entry->op, input), tensor, of_values),
                      self->job, &tensor))
        return td_blame_input(node, input, self->error);
    if (self->module->values[value].constant)
        TD_TRY(place_constant(self, tensor, place));
    else if (literal)
        TD_TRY(place_conversion(self, node, input, tensor->layout.dtype, place));
    else
        *place = self->places[value];
    if (!literal) return TD_OK;
    ((td_place *)*place)->is_number = tensor->layout.rank == 0;
    ((td_place *)*place)->is_from_integers = literal->written != TD_FLOAT64;
    return TD_OK;
}

static td_status check_input_dtype(const td_call *call, int index) {
    static const td_dtype_set by_role[] = {[TD_ROLE_INDEX] = TD_SET_REAL,
                                           [TD_ROLE_PREDICATE] = TD_SET_ALL,
                                           [TD_ROLE_ANY] = TD_SET_ALL,
                                           [TD_ROLE_TYPE] = TD_SET_ALL};
    const td_input *input = td_input_of(call->op, index);
    const td_dtype dtype = call->inputs[index].dtype;
    if (input->role == TD_ROLE_VALUE) return td_require_dtype(call, dtype, call->op->dtypes);
    if (td_require_dtype(call, dtype, by_role[input->role] | input->dtypes))
        return td_error_prefix(call->error, "%s: ", input->name);
    return TD_OK;
}

static td_status note_packed_inputs(stage_planner *self, td_step *step, td_call *call) {
    for (int i = 0; call->op->packer && i < step->input_count; i++) {
        const td_place *input = step->inputs[i];
        if (!input || !input->packer || input->packer != call->op->packer(call->config, i)) continue;
        if (!step->packed) {
            TD_ALLOCATE(step->packed, step->input_count, self->arena, self->error);
            memset(step->packed, 0, (size_t)step->input_count * sizeof *step->packed);
        }
        step->packed[i] = input->packer;
    }
    call->packed = step->packed;
    return TD_OK;
}

static td_status place_inputs(stage_planner *self, td_step *step, td_call *call, td_view *views,
                              td_dtype *dtype) {
    const td_node *node = step->node;
    TD_TRY(find_value_dtype(self, node, dtype));
    TD_ALLOCATE(step->inputs, node->input_count, self->arena, self->error);
    for (int i = 0; i < node->input_count; i++) {
        TD_TRY(place_input(self, node, i, *dtype, &step->inputs[i]));
        td_place_view(step->inputs[i], NULL, &views[i]);
        if (td_node_reads(node, i)) step->input_count = i + 1;
        const td_place *place = step->inputs[i];
        if (i >= 32 || !place) continue;
        call->literal_inputs |= (uint32_t)(place->is_number || is_literal(self, node->inputs[i])) << i;
        call->widened_integers |=
            (uint32_t)(place->is_number && place->is_from_integers && place->layout.dtype == TD_FLOAT64) << i;
    }
    for (int i = 0; i < node->input_count; i++)
        if (step->inputs[i]) TD_TRY(check_input_dtype(call, i));
    return note_packed_inputs(self, step, call);
}

/* ---- Settings ---- */

static td_status find_contents(stage_planner *self, td_id value, const int64_t **contents) {
    td_ndarray computed;
    const td_ndarray *tensor = self->module->values[value].constant;
    if (!tensor) {
        const td_place *place = self->places[value];
        if (place->storage->kind != TD_IN_CONSTANT) {
            *contents = argument_of(self, value)->contents;
            return TD_OK;
        }
        computed = (td_ndarray){place->layout, place->storage->constant->data + place->offset};
        tensor = &computed;
    }
    if (!td_could_be_setting(tensor)) return TD_OK;
    int64_t *integers;
    bool fits;
    TD_ALLOCATE(integers, td_layout_count(tensor->layout), self->arena, self->error);
    TD_TRY(td_read_integers(tensor, self->job, integers, &fits));
    if (fits) *contents = integers;
    return TD_OK;
}

static td_status configure(stage_planner *self, const td_node *node, td_call *call) {
    if (node->late_count > 0) {
        td_setting_source *sources;
        TD_ALLOCATE(sources, node->late_count, self->arena, self->error);
        for (int i = 0; i < node->late_count; i++) {
            sources[i] = (td_setting_source){layout_of(self, node->late[i].value)};
            if (node->late[i].reads_contents)
                TD_TRY(find_contents(self, node->late[i].value, &sources[i].contents));
        }
        TD_TRY(td_resolve_settings(node, sources, call));
    }
    if (call->op->configure) TD_TRY(call->op->configure(call));
    return td_check_output_count(node, call->output_count, self->error);
}

/* ---- Outputs ---- */

static td_status infer_elementwise(td_call *call, td_dtype dtype, td_step *step) {
    td_view *output = call->outputs;
    TD_ALLOCATE(step->chain, 1, call->arena, call->error);
    *step->chain = (td_map_step){.arity = step->input_count, .operands = {0, 1, 2}};
    step->chain_length = 1;
    td_set_shape(output, dtype, call->inputs[0].rank, call->inputs[0].shape);
    TD_TRY(call->op->elementwise(call, &step->chain->loop));
    step->chain->dtype = output->dtype;
    for (int i = 1; i < step->input_count; i++)
        if (!td_broadcast_shape(output, call->inputs[i].rank, call->inputs[i].shape))
            return td_fail(call->error, TD_SHAPE_MISMATCH, "shapes %s and %s do not broadcast",
                           td_shape_text(output).text, td_shape_text(&call->inputs[i]).text);
    return TD_OK;
}

/* The ops between two convolutions keep their order, so that a network is not transposed from layer to layer.
 */
static bool is_channels_last(const td_call *call, const td_step *step) {
    const td_view *output = call->outputs;
    if (output->rank < 3 || output->shape[1] < 2) return false;
    if (!step->chain && call->op->order != TD_ORDER_OF_INPUTS) return call->op->order == TD_CHANNELS_LAST;
    for (int i = 0; i < step->input_count; i++) {
        const td_view *input = &call->inputs[i];
        if (input->rank == output->rank && step->inputs[i]->storage->is_channels_last &&
            input->strides[1] == 1 && input->shape[1] > 1 &&
            (!step->chain || td_view_count(input) == td_view_count(output)))
            return true;
    }
    return false;
}

static td_status lay_out_outputs(const td_call *call, td_step *step) {
    step->has_work = step->node->entry->has_indices;
    for (td_view *output = call->outputs; output < call->outputs + call->output_count; output++) {
        output->data = NULL;
        memset(output->strides, 0, (size_t)output->rank * sizeof *output->strides);
        const bool is_known = !call->op->sizes_outputs || td_has_known_shape(output->rank, output->shape);
        if (is_known) TD_TRY(td_lay_out_output(output, call->error));
        if (is_known && output == call->outputs && (step->is_channels_last = is_channels_last(call, step)))
            td_view_set_channels_last(output);
        step->has_unknown_extents |= !is_known;
        step->has_work |= !is_known || td_view_count(output) > 0;
    }
    return TD_OK;
}

static td_status estimate(td_call *call, const td_step *step) {
    if (step->chain) {
        const double per_element = step->chain->loop.nanoseconds;
        call->nanoseconds = (double)td_view_count(call->outputs) * (per_element > 0.1 ? per_element : 0.1);
        return TD_OK;
    }
    for (int i = 0; i < step->input_count; i++)
        if (step->inputs[i]) call->nanoseconds += td_copy_nanoseconds(td_view_bytes(&call->inputs[i]));
    for (int i = 0; i < call->output_count && !step->has_unknown_extents; i++)
        call->nanoseconds += td_copy_nanoseconds(td_view_bytes(&call->outputs[i]));
    if (!call->op->plan) return TD_OK;
    TD_ALLOCATE(call->view_offsets, call->output_count, call->arena, call->error);
    memset(call->view_offsets, 0, (size_t)call->output_count * sizeof *call->view_offsets);
    return call->op->plan(call);
}

/* Python's operators make a number of numbers, and that has no say in a dtype's width either. */
static void note_if_number(const td_call *call, const td_step *step, td_place *result) {
    static const char *const operators[] = {"add",       "sub", "mul", "div", "floor_divide",
                                            "remainder", "pow", "neg", "abs", "promote"};
    result->is_number = false;
    result->is_from_integers = true;
    for (int i = 0; i < call->input_count; i++) {
        if (step->inputs[i] && !step->inputs[i]->is_number) return;
        result->is_from_integers &= !step->inputs[i] || step->inputs[i]->is_from_integers;
    }
    for (size_t i = 0; i < TD_COUNT_OF(operators); i++)
        result->is_number |= strcmp(call->op->name, operators[i]) == 0;
    result->is_from_integers &= strcmp(call->op->name, "div") != 0;
}

static td_status place_outputs(stage_planner *self, const td_call *call, td_step *step) {
    td_place *places;
    td_storage *storages;
    TD_ALLOCATE(places, call->output_count, self->arena, self->error);
    TD_ALLOCATE(storages, call->is_view ? 0 : call->output_count, self->arena, self->error);
    TD_ALLOCATE(step->outputs, call->output_count, self->arena, self->error);
    for (int i = 0; i < call->output_count; i++) {
        const td_view *output = &call->outputs[i];
        if (call->is_view) {
            const td_place *input = step->inputs[0];
            const int64_t offset = td_view_count(output) ? call->view_offsets[i] : 0;
            places[i] =
                (td_place){.storage = input->storage,
                           .offset = input->offset + offset * (int64_t)td_element_size(output->dtype)};
        } else {
            storages[i] = (td_storage){TD_IN_WORKSPACE, .last_use = TD_NEVER_USED,
                                       .is_channels_last = step->is_channels_last,
                                       .bytes = step->has_unknown_extents ? 0 : td_view_bytes(output)};
            places[i] = (td_place){.storage = &storages[i], .is_whole = true};
            if (step->chain) note_if_number(call, step, &places[i]);
        }
        TD_TRY(td_layout_keep(output, self->arena, &places[i].layout, self->error));
        self->places[step->node->first_output + i] = step->outputs[i] = &places[i];
    }
    return TD_OK;
}

/* ---- Shape arithmetic ---- */

static bool is_computed_now(const td_step *step) {
    if (step->node->evaluation != TD_AT_PLAN_IF_SMALL) return step->node->evaluation == TD_AT_PLAN;
    for (int i = 0; i < step->input_count; i++)
        if (step->inputs[i] && step->inputs[i]->storage->kind != TD_IN_CONSTANT) return false;
    return step->output_count == 1 && td_layout_count(step->outputs[0]->layout) <= SMALL_COUNT &&
           step->nanoseconds <= SMALL_NANOSECONDS;
}

/* The results become constants of the plan. They have buffers, so that they can outlive it. */
static td_status compute_now(stage_planner *self, const td_step *step, td_view *views) {
    td_ndarray *results;
    TD_ALLOCATE(results, step->output_count, self->arena, self->error);
    for (int i = 0; i < step->input_count; i++) {
        const td_place *input = step->inputs[i];
        if (!input) continue;
        views[i].data = input->storage->constant->data + input->offset;
        if (step->packed && step->packed[i]) step->packed[i] = td_packed_data(input->storage->constant);
    }
    for (int i = 0; i < step->output_count; i++) {
        td_buffer *buffer = td_job_allocate(self->job, step->outputs[i]->storage->bytes);
        if (!buffer) return td_allocation_status(self->error);
        td_arena_adopt(self->arena, buffer);
        results[i] = (td_ndarray){step->outputs[i]->layout, td_buffer_data(buffer), buffer};
        td_layout_view(results[i].layout, results[i].data, &views[step->input_count + i]);
    }
    TD_TRY(td_call_step(&(td_step_call){step, self->job, views, step->packed}));
    for (int i = 0; i < step->output_count; i++) {
        td_storage *storage = step->outputs[i]->storage;
        storage->kind = TD_IN_CONSTANT;
        storage->outlives = true;
        storage->constant = &results[i];
    }
    return TD_OK;
}

/* ---- Nodes ---- */

static td_status plan_step(stage_planner *self, td_step *step, td_call *call, td_view *views) {
    const td_op *op = call->op;
    td_dtype dtype = TD_FLOAT64;
    call->inputs = views;
    call->outputs = views + call->input_count;
    TD_TRY(place_inputs(self, step, call, views, &dtype));
    TD_TRY(op->elementwise ? infer_elementwise(call, dtype, step) : op->infer(call));
    TD_TRY(lay_out_outputs(call, step));
    if (step->chain && step->chain->loop.is_copy) { /* it gets no step, so those around it can still fuse */
        td_place *alias = (td_place *)step->inputs[0];
        if (alias->is_number) { /* beside a tensor it has that one's dtype for good */
            TD_ALLOCATE(alias, 1, self->arena, self->error);
            *alias = *step->inputs[0];
            note_if_number(call, step, alias);
        }
        self->places[step->node->first_output] = alias;
        return TD_OK;
    }
    TD_TRY(estimate(call, step));
    TD_TRY(place_outputs(self, call, step));
    if (call->is_view) return TD_OK;
    step->config = call->config;
    step->state = call->state;
    step->kernel = call->kernel;
    step->updates = op->updates_in_place || call->appends;
    step->nanoseconds = call->nanoseconds + STEP_NANOSECONDS;
    self->plan->has_unknown_extents = step->has_unknown_extents;
    if (is_computed_now(step)) {
        /* A node that nothing reads must not fail, so a complaint about its data is left to the run. */
        const td_status status = compute_now(self, step, views);
        if (status < TD_INVALID_VALUE || status == TD_KERNEL_FAULT || step->node->evaluation == TD_AT_PLAN)
            return status;
    }
    self->plan->step_count++;
    return TD_OK;
}

static td_status plan_node(stage_planner *self, const td_node *node, int position) {
    td_call call = {node->entry->op,           node->config,         node->given_keys,    node->input_count,
                    node->entry->output_count, .error = self->error, .arena = self->arena};
    TD_TRY(configure(self, node, &call));
    td_step *step = &self->plan->steps[self->plan->step_count];
    *step = (td_step){node, position, .output_count = node->output_count};
    td_step_views views;
    TD_TRY(td_step_views_open(&views, node->input_count + node->output_count, self->job));
    const td_status status = plan_step(self, step, &call, views.items);
    td_step_views_close(&views);
    return status;
}

static td_status list_results(stage_planner *self, const td_stage *stage) {
    td_plan *plan = self->plan;
    int capacity = 0;
    for (const td_node *node = stage->nodes; node < stage->nodes + stage->node_count; node++) {
        for (td_id value = node->first_output; value < node->first_output + node->output_count; value++) {
            const int index = self->module->values[value].register_index;
            if (index == TD_NO_REGISTER) continue;
            plan->results = td_arena_extend(self->arena, plan->results, plan->result_count, &capacity,
                                            sizeof *plan->results, self->error);
            if (!plan->results) return td_allocation_status(self->error);
            plan->results[plan->result_count++] = (td_result){value, index, self->places[value]};
        }
    }
    return TD_OK;
}

td_status td_make_plan(const td_planning *planning, td_arena *arena, td_plan **made) {
    const td_stage *stage = planning->stage;
    td_error *error = planning->job->error;
    td_plan *plan;
    TD_ALLOCATE(plan, 1, arena, error);
    *plan = (td_plan){{1, arena}, .results = td_no_items()};
    TD_ALLOCATE(plan->steps, stage->node_count, arena, error);
    stage_planner self = {
        planning->module,  planning->registers, planning->places, planning->job, arena, error, plan,
        &plan->conversions};
    TD_TRY(place_arguments(&self, planning));
    for (int position = 0; position < stage->node_count; position++) {
        const td_node *node = &stage->nodes[position];
        TD_TRY(td_job_check(planning->job));
        if (plan_node(&self, node, position)) return td_blame_node(node, error);
    }
    TD_TRY(list_results(&self, stage));
    TD_TRY(td_schedule_steps(plan, error));
    TD_TRY(td_lay_out_memory(plan, error));
    *made = plan;
    return TD_OK;
}
