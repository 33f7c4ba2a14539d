#include "engine/graph/stages.h"

enum { NO_STAGE = -1, AT_THE_END = INT32_MAX, MOST_QUICK_OPERANDS = 3 };

/* The most that a value depends on. */
typedef enum { ON_CONSTANTS, ON_SHAPES, ON_DATA } dependence;

typedef struct {
    int depth;
    int home;     /* the index of the stage that computes it */
    int last_use; /* a stage of its own graph, by position */
    int argument_of,
        argument; /* the index of the stage that last read it, and its place in that one's list */
    dependence depends;
    bool is_held;     /* its last stage needs it throughout */
    bool is_demanded; /* a late setting needs its contents while its own stage is planned */
} value_facts;

typedef struct {
    td_module *module;
    td_error *error;
    value_facts *facts;
    int depth;
    int position[TD_MAX_MODULE_DEPTH + 1]; /* the stage that is open at each depth */
    td_stage *ops;                         /* the open stage, if more ops may join it */
    int argument_capacity;
} stage_cutter;

static bool is_constant(const stage_cutter *self, td_id value) {
    return self->module->values[value].constant;
}

static bool is_local(const stage_cutter *self, td_id value) {
    return self->ops && !is_constant(self, value) && self->facts[value].home == self->ops->index;
}

static dependence dependence_of(const stage_cutter *self, td_id value) {
    if (is_constant(self, value)) return ON_CONSTANTS;
    return is_local(self, value) ? self->facts[value].depends : ON_DATA;
}

static void give_register(stage_cutter *self, td_id value) {
    td_module_value *own = &self->module->values[value];
    if (own->register_index == TD_NO_REGISTER) own->register_index = self->module->register_count++;
}

static void define(stage_cutter *self, td_id value, dependence depends) {
    self->facts[value] = (value_facts){self->depth, self->ops ? self->ops->index : NO_STAGE, AT_THE_END,
                                       NO_STAGE, .depends = depends};
    if (!self->ops) give_register(self, value);
}

static void use(stage_cutter *self, td_id value, bool is_held) {
    if (is_constant(self, value) || is_local(self, value)) return;
    value_facts *facts = &self->facts[value];
    const int position = self->position[facts->depth];
    facts->is_held = is_held || facts->depth < self->depth || (facts->is_held && facts->last_use == position);
    facts->last_use = position;
    give_register(self, value);
}

static td_status use_in_op(stage_cutter *self, td_id value, bool reads_contents) {
    if (value == TD_NO_VALUE || is_constant(self, value)) return TD_OK;
    value_facts *facts = &self->facts[value];
    td_stage *stage = self->ops;
    if (is_local(self, value)) {
        facts->is_demanded |= reads_contents;
        return TD_OK;
    }
    use(self, value, true);
    if (facts->argument_of != stage->index) {
        stage->arguments = td_arena_extend(self->module->head.arena, stage->arguments, stage->argument_count,
                                           &self->argument_capacity, sizeof *stage->arguments, self->error);
        if (!stage->arguments) return td_allocation_status(self->error);
        facts->argument_of = stage->index;
        facts->argument = stage->argument_count++;
        stage->arguments[facts->argument] = (td_argument){value};
    }
    stage->arguments[facts->argument].reads_contents |= reads_contents;
    return TD_OK;
}

static td_stage *open_stage(stage_cutter *self, td_module_graph *graph, const td_node *first) {
    self->position[self->depth] = graph->stage_count;
    self->argument_capacity = 0;
    td_stage *stage = &graph->stages[graph->stage_count++];
    *stage = (td_stage){first, .index = self->module->stage_count++, .arguments = td_no_items(),
                        .passed_on = TD_NO_REGISTER, .expiring = TD_NO_REGISTER};
    return stage;
}

static bool must_wait_for_data(const stage_cutter *self, const td_node *node) {
    for (int i = 0; i < node->late_count; i++) {
        const td_late_setting *late = &node->late[i];
        if (late->reads_contents && is_local(self, late->value) &&
            self->facts[late->value].depends == ON_DATA)
            return true;
    }
    return false;
}

static td_status add_op(stage_cutter *self, td_module_graph *graph, td_node *node) {
    const td_op *op = node->entry->op;
    if (!self->ops || must_wait_for_data(self, node)) self->ops = open_stage(self, graph, node);
    self->ops->node_count++;
    dependence depends = op->debug || op->sizes_outputs ? ON_DATA
                         : node->late_count             ? ON_SHAPES
                                                        : ON_CONSTANTS;
    for (int i = 0; i < node->late_count; i++)
        TD_TRY(use_in_op(self, node->late[i].value, node->late[i].reads_contents));
    for (int i = 0; i < node->input_count; i++) {
        if (node->inputs[i] == TD_NO_VALUE) continue;
        depends = td_max(depends, td_node_reads(node, i) ? dependence_of(self, node->inputs[i]) : ON_SHAPES);
        TD_TRY(use_in_op(self, node->inputs[i], false));
    }
    node->evaluation = depends == ON_SHAPES ? TD_AT_PLAN_IF_SMALL : TD_AT_RUN;
    for (int i = 0; i < node->output_count; i++) define(self, node->first_output + i, depends);
    self->module->is_slow_to_plan |= op->slow_to_plan && node->input_count > MOST_QUICK_OPERANDS;
    if (op->sizes_outputs) self->ops = NULL;
    return TD_OK;
}

static void mark_demanded(stage_cutter *self, const td_module_graph *graph) {
    for (int at = graph->node_count - 1; at >= 0; at--) {
        td_node *node = &graph->nodes[at];
        for (int i = 0; i < node->output_count; i++)
            if (self->facts[node->first_output + i].is_demanded) node->evaluation = TD_AT_PLAN;
        if (node->evaluation != TD_AT_PLAN) continue;
        self->module->is_slow_to_plan = true;
        for (int i = 0; i < node->input_count; i++)
            if (td_node_reads(node, i)) self->facts[node->inputs[i]].is_demanded = true;
    }
}

/* Once all of a graph's uses are known. */
static void schedule_release(const stage_cutter *self, td_module_graph *graph, td_id value) {
    const int index = self->module->values[value].register_index;
    if (index == TD_NO_REGISTER) return;
    const value_facts *facts = &self->facts[value];
    int *list = &graph->expiring;
    if (facts->last_use != AT_THE_END) {
        td_stage *stage = &graph->stages[facts->last_use];
        list = facts->is_held ? &stage->expiring : &stage->passed_on;
        if (facts->argument_of == stage->index) stage->arguments[facts->argument].is_last_use = true;
    }
    self->module->next_register[index] = *list;
    *list = index;
}

static td_status cut_graph(stage_cutter *self, td_module_graph *graph);

static td_status add_control_flow(stage_cutter *self, td_module_graph *graph, const td_node *node) {
    self->ops = NULL;
    open_stage(self, graph, node)->node_count = 1;
    for (int i = 0; i < node->input_count; i++) use(self, node->inputs[i], i >= node->carries);
    self->depth++;
    for (int i = 0; i < TD_MAX_SUBGRAPHS && node->subgraphs[i]; i++)
        TD_TRY(cut_graph(self, node->subgraphs[i]));
    self->depth--;
    for (int i = 0; i < node->output_count; i++) define(self, node->first_output + i, ON_DATA);
    return TD_OK;
}

static int most_stages(const td_module_graph *graph) {
    int count = 1;
    for (int at = 0; at < graph->node_count; at++) {
        const td_node *node = &graph->nodes[at];
        count += 2 * (node->kind != TD_NODE_OP || node->entry->op->sizes_outputs || node->late_count > 0);
    }
    return count;
}

static td_status cut_graph(stage_cutter *self, td_module_graph *graph) {
    TD_ALLOCATE(graph->stages, most_stages(graph), self->module->head.arena, self->error);
    for (int i = 0; i < graph->input_count; i++) define(self, graph->inputs[i], ON_DATA);
    for (int at = 0; at < graph->node_count; at++) {
        td_node *node = &graph->nodes[at];
        TD_TRY(node->kind == TD_NODE_OP ? add_op(self, graph, node) : add_control_flow(self, graph, node));
    }
    self->ops = NULL;
    self->position[self->depth] = AT_THE_END;
    for (int i = 0; i < graph->output_count; i++) use(self, graph->outputs[i], true);

    mark_demanded(self, graph);
    graph->expiring = TD_NO_REGISTER;
    for (int i = 0; i < graph->input_count; i++) schedule_release(self, graph, graph->inputs[i]);
    for (int at = 0; at < graph->node_count; at++)
        for (int i = 0; i < graph->nodes[at].output_count; i++)
            schedule_release(self, graph, graph->nodes[at].first_output + i);
    return TD_OK;
}

td_status td_cut_into_stages(td_module *module, td_error *error) {
    TD_ALLOCATE(module->next_register, module->value_count, module->head.arena, error);
    const size_t bytes = (size_t)module->value_count * sizeof(value_facts);
    td_buffer *facts = td_buffer_new(bytes, bytes < 4096 ? TD_NEED_REQUEST : TD_NEED_TENSOR);
    if (!facts) return td_memory_refusal(bytes, error);
    stage_cutter self = {module, error, (value_facts *)td_buffer_data(facts)};
    const td_status status = cut_graph(&self, &module->graph);
    td_buffer_release(facts);
    return status;
}
