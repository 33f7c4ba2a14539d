#include "server/graph/plan.h"

#include "base/fixed_limits.h"
#include "protocol/tensor.h"
#include "server/graph/config.h"

enum { STEP_NANOSECONDS = 100, LITERAL_NANOSECONDS = 10, NEARBY_VIEWS = 8 };

typedef struct {
    td_extents extents;
    const td_graph *graph;
    const td_operand *operands;
    td_arena *arena;
    td_error *error;
    td_plan *plan;
    bool folding;
    int node;
    bool has_unknown_extent;
    const td_place ***literal_places; /* per operand, per dtype */
    td_literal_step **last_literal;
    td_view *views;
    int view_capacity;
} planner;

static const td_operand *literal_of(const planner *self, int value) {
    int operand = self->graph->values[value].operand;
    return operand >= 0 && self->operands[operand].source == TD_FROM_LITERAL ? &self->operands[operand]
                                                                             : NULL;
}

static td_status find_extent(td_extents *extents, td_text name, int64_t axis, int64_t *extent) {
    planner *self = (planner *)extents;
    int value = td_graph_find(self->graph, name), resolved;
    if (value < 0 || value >= self->graph->nodes[self->node].first_output)
        return td_fail(self->error, TD_INVALID_REQUEST,
                       "dim names %s, which no input or earlier node defines", td_quote(name).text);
    const td_place *place = self->plan->places[value];
    if (!place) {
        self->has_unknown_extent = true;
        *extent = 1;
        return TD_OK;
    }
    TD_TRY(td_resolve_axis(&(td_call){.error = self->error}, "dim", axis, place->layout.rank, &resolved));
    *extent = place->layout.shape[resolved];
    return TD_OK;
}

static td_status place_operands(planner *self) {
    const td_graph *graph = self->graph;
    td_place *places;
    TD_ALLOCATE(places, graph->operand_count, self->arena, self->error);
    for (int value = 0; value < graph->value_count; value++) {
        int index = graph->values[value].operand;
        self->plan->places[value] = NULL;
        if (index < 0) continue;
        const td_operand *operand = &self->operands[index];
        bool is_fixed = operand->is_constant || operand->source <= TD_FROM_LITERAL;
        if (self->folding && !is_fixed) continue;
        places[index] = (td_place){operand->tensor.layout, index, true};
        if (!operand->is_partial) places[index].slot_bytes = td_layout_bytes(operand->tensor.layout);
        self->plan->places[value] = &places[index];
    }
    return TD_OK;
}

/* Each literal is written out once per dtype, however many nodes use it. */
static td_status place_literal(planner *self, int value, td_dtype dtype, const td_place **place) {
    int operand = self->graph->values[value].operand;
    if (!self->literal_places) {
        TD_ALLOCATE(self->literal_places, self->graph->operand_count, self->arena, self->error);
        memset(self->literal_places, 0, (size_t)self->graph->operand_count * sizeof *self->literal_places);
    }
    if (!self->literal_places[operand]) {
        TD_ALLOCATE(self->literal_places[operand], TD_DTYPE_COUNT, self->arena, self->error);
        memset(self->literal_places[operand], 0, TD_DTYPE_COUNT * sizeof(td_place *));
    }
    if ((*place = self->literal_places[operand][dtype])) return TD_OK;

    TD_TRY(td_write_literal(self->operands[operand].literal, dtype, NULL, self->error));
    td_literal_step *step;
    TD_ALLOCATE(step, 1, self->arena, self->error);
    *step = (td_literal_step){NULL, operand, self->node, *self->plan->places[value]};
    step->place.layout.dtype = dtype;
    step->place.slot = self->plan->slot_count++;
    step->place.slot_bytes = td_layout_bytes(step->place.layout);
    *self->last_literal = step;
    self->last_literal = &step->next;
    self->plan->nanoseconds += LITERAL_NANOSECONDS * (double)td_layout_count(step->place.layout);
    *place = self->literal_places[operand][dtype] = &step->place;
    return TD_OK;
}

/* The dtype that a node's value inputs share. Literals have a say only when there is nothing else. */
static td_status find_value_dtype(const planner *self, const td_node *node, td_dtype *dtype) {
    int typed = -1;
    bool has_booleans = false, has_numbers = false;
    for (int i = 0; i < node->input_count; i++) {
        if (td_input_of(node->entry->op, i)->role != TD_ROLE_VALUE) continue;
        td_layout layout = self->plan->places[node->inputs[i]]->layout;
        if (literal_of(self, node->inputs[i])) {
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

static td_status place_inputs(planner *self, const td_node *node, td_step *step, td_call *call,
                              td_dtype *dtype) {
    const td_op *op = call->op;
    TD_TRY(find_value_dtype(self, node, dtype));
    TD_ALLOCATE(step->inputs, node->input_count, self->arena, self->error);
    for (int i = 0; i < node->input_count; i++) {
        step->inputs[i] = self->plan->places[node->inputs[i]];
        if (!literal_of(self, node->inputs[i])) continue;
        td_role role = td_input_of(op, i)->role;
        td_dtype wanted = role == TD_ROLE_VALUE ? *dtype : step->inputs[i]->layout.dtype;
        if (role == TD_ROLE_INDEX && wanted != TD_BOOL) wanted = TD_INT64;
        if (role == TD_ROLE_ANY || role == TD_ROLE_TYPE)
            wanted = literal_of(self, node->inputs[i])->encoded_dtype;
        if (i < 32) call->literal_inputs |= 1U << i;
        const td_dtype_set own = td_input_of(op, i)->dtypes;
        if (role == TD_ROLE_OWN && !td_dtype_in(wanted, own))
            wanted = (td_dtype)(31 - __builtin_clz(own & ~TD_SET_UNSIGNED ?: own));
        if (place_literal(self, node->inputs[i], wanted, &step->inputs[i]))
            return td_error_prefix(self->error, "input %d: ", i);
    }
    for (int i = 0; i < node->input_count; i++) {
        static const td_dtype_set by_role[] = {[TD_ROLE_INDEX] = TD_SET_REAL,
                                               [TD_ROLE_PREDICATE] = TD_SET_ALL,
                                               [TD_ROLE_ANY] = TD_SET_ALL,
                                               [TD_ROLE_TYPE] = TD_SET_ALL};
        const td_input *input = td_input_of(op, i);
        td_layout_view(step->inputs[i]->layout, NULL, &self->views[i]);
        if (input->role == TD_ROLE_VALUE)
            TD_TRY(td_require_dtype(call, *dtype, op->dtypes));
        else if (td_require_dtype(call, self->views[i].dtype, by_role[input->role] | input->dtypes))
            return td_error_prefix(self->error, "%s: ", input->name);
    }
    return TD_OK;
}

static td_status infer_elementwise(td_call *call, td_dtype dtype, td_step *step) {
    td_view *output = call->outputs;
    TD_ALLOCATE(step->chain, 1, call->arena, call->error);
    *step->chain = (td_map_step){.arity = step->input_count};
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

static td_status size_outputs(td_call *call) {
    size_t limit = td_memory_limit();
    for (td_view *output = call->outputs; output < call->outputs + call->output_count; output++) {
        int64_t bytes;
        if (!td_dense_bytes(td_element_size(output->dtype), output->rank, output->shape, &bytes) ||
            (size_t)bytes > limit)
            return td_fail(call->error, TD_LIMIT_EXCEEDED,
                           "the result %s%s is larger than the limit of %zu bytes (--max-memory)",
                           td_dtype_text(output->dtype), td_shape_text(output).text, limit);
        output->data = NULL;
        td_view_set_row_major(output);
    }
    return TD_OK;
}

static td_status estimate(td_call *call, const td_step *step) {
    if (step->chain) {
        double per_element = step->chain->loop.nanoseconds;
        call->nanoseconds = (double)td_view_count(call->outputs) * (per_element > 0.1 ? per_element : 0.1);
        return TD_OK;
    }
    for (int i = 0; i < call->input_count + call->output_count; i++) /* the outputs follow the inputs */
        call->nanoseconds += td_copy_nanoseconds(td_view_bytes(&call->inputs[i]));
    if (!call->op->plan) return TD_OK;
    TD_ALLOCATE(call->view_offsets, call->output_count, call->arena, call->error);
    memset(call->view_offsets, 0, (size_t)call->output_count * sizeof *call->view_offsets);
    return call->op->plan(call);
}

static td_status place_outputs(planner *self, const td_node *node, const td_call *call, td_step *step) {
    td_plan *plan = self->plan;
    td_place *places;
    TD_ALLOCATE(places, call->output_count, self->arena, self->error);
    TD_ALLOCATE(step->outputs, call->output_count, self->arena, self->error);
    for (int i = 0; i < call->output_count; i++) {
        const td_view *output = &call->outputs[i];
        if (call->is_view) {
            int64_t offset = td_view_count(output) ? call->view_offsets[i] : 0;
            places[i] = (td_place){.slot = step->inputs[0]->slot,
                                   .slot_bytes = step->inputs[0]->slot_bytes,
                                   .offset = step->inputs[0]->offset +
                                             offset * (int64_t)td_element_size(output->dtype)};
        } else {
            places[i] =
                (td_place){.slot = plan->slot_count++, .is_whole = true, .slot_bytes = td_view_bytes(output)};
        }
        TD_TRY(td_layout_keep(output, self->arena, &places[i].layout, self->error));
        step->outputs[i] = &places[i];
        if (node->output_count >= 0) plan->places[node->first_output + i] = &places[i];
    }
    if (node->output_count < 0) {
        plan->outputs = step->outputs;
        plan->output_count = call->output_count;
    }
    return TD_OK;
}

/* For a node that would only copy. It gets no step, so those around it can still fuse. */
static void pass_input_on(planner *self, const td_node *node, const td_step *step) {
    td_plan *plan = self->plan;
    if (node->output_count >= 0) {
        plan->places[node->first_output] = step->inputs[0];
    } else {
        plan->outputs = step->inputs;
        plan->output_count = 1;
    }
}

static td_status check_output_count(const td_node *node, const td_call *call) {
    if (node->output_count < 0 || node->output_count == call->output_count) return TD_OK;
    return td_fail(call->error, TD_INVALID_REQUEST, "gives %d outputs, but the node names %d",
                   call->output_count, node->output_count);
}

/* Everything about a node that can be checked without knowing its inputs. */
static td_status configure(planner *self, const td_node *node, td_call *call) {
    const td_op *op = call->op;
    if (!op->variable_outputs) TD_TRY(check_output_count(node, call));
    self->has_unknown_extent = false;
    TD_TRY(td_read_config(node->entry, node->config, &self->extents, call));
    if (self->has_unknown_extent) return TD_OK;
    if (op->configure) TD_TRY(op->configure(call));
    return check_output_count(node, call);
}

static td_status plan_node(planner *self, td_node *node) {
    const td_op *op = node->entry->op;
    td_call call = {op, .input_count = node->input_count, .output_count = node->entry->output_count,
                    .error = self->error, .arena = self->arena};
    TD_TRY(configure(self, node, &call));
    if (self->folding) {
        bool is_known = !self->has_unknown_extent && !op->debug;
        for (int i = 0; i < node->input_count; i++) is_known &= self->plan->places[node->inputs[i]] != NULL;
        if (!(node->is_folded = is_known)) return TD_OK;
    }

    int view_count = call.input_count + call.output_count;
    if (view_count > self->view_capacity) {
        self->view_capacity = (int)td_max(view_count, 2 * (int64_t)self->view_capacity);
        TD_ALLOCATE(self->views, self->view_capacity, self->arena, self->error);
    }
    call.inputs = self->views;
    call.outputs = self->views + call.input_count;

    td_step *step = &self->plan->steps[self->plan->step_count];
    *step = (td_step){self->node, call.input_count, call.output_count, .op = op};
    td_dtype dtype = TD_FLOAT64;
    TD_TRY(place_inputs(self, node, step, &call, &dtype));
    while (step->input_count && td_input_of(op, step->input_count - 1)->role == TD_ROLE_TYPE)
        step->input_count--;
    TD_TRY(op->elementwise ? infer_elementwise(&call, dtype, step) : op->infer(&call));
    TD_TRY(size_outputs(&call));
    if (step->chain && step->chain->loop.is_copy) {
        pass_input_on(self, node, step);
        return TD_OK;
    }
    TD_TRY(estimate(&call, step));
    TD_TRY(place_outputs(self, node, &call, step));
    step->config = call.config;
    step->state = call.state;
    step->given_keys = call.given_keys;
    step->nanoseconds = call.nanoseconds + STEP_NANOSECONDS;
    self->plan->step_count += !call.is_view;
    return TD_OK;
}

static td_status place_graph_outputs(planner *self) {
    const td_graph *graph = self->graph;
    td_plan *plan = self->plan;
    TD_ALLOCATE(plan->outputs, graph->output_count, self->arena, self->error);
    for (; plan->output_count < graph->output_count; plan->output_count++) {
        int value = graph->outputs[plan->output_count];
        const td_place **place = &plan->outputs[plan->output_count];
        *place = plan->places[value];
        if (literal_of(self, value)) TD_TRY(place_literal(self, value, (*place)->layout.dtype, place));
    }
    return TD_OK;
}

static td_status keep_if_folded(planner *self, int value, int *capacity) {
    td_plan *plan = self->plan;
    if (self->graph->values[value].operand >= 0 || !plan->places[value]) return TD_OK;
    plan->outputs = td_arena_extend(self->arena, plan->outputs, plan->output_count, capacity,
                                    sizeof(td_place *), self->error);
    if (!plan->outputs) return td_allocation_status(self->error);
    plan->outputs[plan->output_count++] = plan->places[value];
    return TD_OK;
}

static td_status place_folded_outputs(planner *self) {
    const td_graph *graph = self->graph;
    int capacity = 0;
    for (const td_node *node = graph->nodes; node < graph->nodes + graph->node_count; node++)
        for (int i = 0; i < node->input_count && !node->is_folded; i++)
            TD_TRY(keep_if_folded(self, node->inputs[i], &capacity));
    for (int i = 0; i < graph->output_count; i++) TD_TRY(keep_if_folded(self, graph->outputs[i], &capacity));
    return TD_OK;
}

td_status td_plan_graph(const td_graph *graph, const td_operand *operands, bool folding, td_arena *arena,
                        td_plan *plan, td_error *error) {
    td_view nearby_views[NEARBY_VIEWS];
    *plan = (td_plan){.slot_count = graph->operand_count};
    planner self = {{find_extent},
                    graph,
                    operands,
                    arena,
                    error,
                    plan,
                    folding,
                    .last_literal = &plan->literals,
                    .views = nearby_views,
                    .view_capacity = NEARBY_VIEWS};
    TD_ALLOCATE(plan->places, graph->value_count, arena, error);
    TD_ALLOCATE(plan->steps, graph->node_count, arena, error);
    TD_TRY(place_operands(&self));
    for (; self.node < graph->node_count; self.node++) {
        td_node *node = &graph->nodes[self.node];
        if (!node->is_folded && plan_node(&self, node)) return td_graph_blame(graph, self.node, error);
    }
    self.node = -1;
    if (graph->outputs) TD_TRY(folding ? place_folded_outputs(&self) : place_graph_outputs(&self));

    TD_ALLOCATE(plan->slots, plan->slot_count, arena, error);
    for (int i = 0; i < plan->slot_count; i++)
        plan->slots[i] = (td_slot_plan){TD_NEVER_USED, i >= graph->operand_count};
    return td_plan_schedule(plan, arena, error);
}
