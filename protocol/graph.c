#include "protocol/graph.h"

#include "protocol/fields.h"
#include "protocol/scope.h"
#include "protocol/settings.h"

typedef struct {
    td_name_finder finder;
    td_graph_message *message;
    td_builder builder;
    td_arena *arena;
    td_complaint complaint;
    bool is_preparing;
    uint32_t node_count;
    td_scope refs; /* each name is one input, because a second would keep it from being updated in place */
    td_scope scopes[TD_MAX_SUBGRAPH_DEPTH + 1]; /* a subgraph's own names hide those around it */
} graph_reader;

/* ---- Values and their names ---- */

static td_status define(graph_reader *self, td_text name, td_id value) {
    return td_scope_define(&self->scopes[self->builder.depth], (td_scope_entry){name, value}, self->arena,
                           self->complaint.error);
}

/* A literal goes into the module, where a plan converts it once. Any other operand is one of its inputs. */
static td_status adopt_operand(graph_reader *self, td_operand *operand, td_id *value) {
    td_operands *operands = &self->message->operands;
    if (operand->tensor.literal) {
        TD_TRY(td_add_constant(&self->builder, &operand->tensor, value));
        td_tensor_release(&operand->tensor);
        return TD_OK;
    }
    td_operand *next = &operands->items[self->builder.module->graph.input_count];
    TD_TRY(td_add_module_input(&self->builder, value));
    if (next == operand) return TD_OK;
    *next = *operand;
    *operand = (td_operand){0};
    return TD_OK;
}

static void forget_adopted_literals(graph_reader *self) {
    self->message->operands.count = self->builder.module->graph.input_count;
}

static td_status read_named_tensors(graph_reader *self, td_item tensors) {
    td_operands *operands = &self->message->operands;
    TD_TRY(td_read_named_operands(operands, self->is_preparing ? "constants" : "inputs", tensors,
                                  self->complaint.error));
    for (td_operand *operand = operands->items; operand < operands->items + operands->count; operand++) {
        const td_text label = operand->label;
        td_id value;
        operand->is_constant = self->is_preparing;
        TD_TRY(adopt_operand(self, operand, &value));
        TD_TRY(define(self, label, value));
    }
    forget_adopted_literals(self);
    return TD_OK;
}

static td_status read_tensor(graph_reader *self, td_item *cursor, td_id *value) {
    td_operands *operands = &self->message->operands;
    TD_TRY(td_read_operand(operands, cursor, self->complaint.error));
    td_operand *operand = &operands->items[operands->count - 1];
    operand->is_constant = self->is_preparing && operand->origin == TD_FROM_DATA;
    const bool is_ref = operand->origin == TD_FROM_REF;
    const td_text name = operand->name;
    const td_scope_entry *earlier = is_ref ? td_scope_find(&self->refs, name) : NULL;
    if (earlier)
        *value = earlier->number;
    else
        TD_TRY(adopt_operand(self, operand, value));
    forget_adopted_literals(self);
    if (!is_ref || earlier) return TD_OK;
    return td_scope_define(&self->refs, (td_scope_entry){name, *value}, self->arena, self->complaint.error);
}

static td_status add_parameter(graph_reader *self, td_text name, td_id *value) {
    td_operand *operand;
    TD_TRY(td_add_operand(&self->message->operands, &operand, self->complaint.error));
    *operand = (td_operand){TD_FROM_PARAMETER, .label = name};
    TD_TRY(td_add_module_input(&self->builder, value));
    return td_scope_define(self->scopes, (td_scope_entry){name, *value, true}, self->arena,
                           self->complaint.error);
}

static td_status find_value(td_name_finder *finder, td_item item, const char *what, td_id *value) {
    graph_reader *self = (graph_reader *)finder;
    td_text name;
    TD_TRY(td_read_name(item, what, &name, self->complaint));
    for (int depth = self->builder.depth; depth >= 0; depth--) {
        const td_scope_entry *entry = td_scope_find(&self->scopes[depth], name);
        if (!entry) continue;
        *value = entry->number;
        return TD_OK;
    }
    if (self->is_preparing) return add_parameter(self, name, value);
    return td_fail(self->complaint.error, TD_INVALID_REQUEST,
                   "%s names %s, which no input or earlier node defines", what, td_quote(name).text);
}

static td_status read_outputs(graph_reader *self, td_item outputs, td_id **values, int *count) {
    td_error *error = self->complaint.error;
    if (!outputs) return td_complain(NULL, "outputs", "the names to return", self->complaint);
    const uint32_t length = td_enter_list(&outputs);
    if (length > TD_MAX_OUTPUTS)
        return td_fail(error, TD_LIMIT_EXCEEDED, "the graph has %u outputs; the limit is %d", length,
                       TD_MAX_OUTPUTS);
    TD_ALLOCATE(*values, length, self->arena, error);
    for (*count = 0; *count < (int)length; ++*count, td_take(&outputs))
        TD_TRY(find_value(&self->finder, outputs, "an output", &(*values)[*count]));
    return TD_OK;
}

/* ---- Control flow ---- */

static td_status read_nodes(graph_reader *self, td_item nodes);

static td_status read_subgraph(graph_reader *self, td_item item, td_module_graph **subgraph) {
    enum { INPUTS, NODES, OUTPUTS, KEY_COUNT };
    static const char *const keys[KEY_COUNT] = {"inputs", "nodes", "outputs"};
    td_item found[KEY_COUNT];
    TD_TRY(td_read_fields(&item, "a subgraph", keys, KEY_COUNT, UINT32_MAX, found, self->complaint));
    if (self->builder.depth == TD_MAX_SUBGRAPH_DEPTH)
        return td_fail(self->complaint.error, TD_LIMIT_EXCEEDED,
                       "subgraphs are nested deeper than the limit of %d", TD_MAX_SUBGRAPH_DEPTH);
    TD_TRY(td_begin_subgraph(&self->builder));
    self->scopes[self->builder.depth] = (td_scope){0};

    uint32_t count;
    td_item input = found[INPUTS];
    TD_TRY(td_enter_inputs(NULL, &input, true, &count, self->complaint.error));
    for (; count > 0; count--, td_take(&input)) {
        td_text name;
        td_id value;
        TD_TRY(td_read_name(input, "an input of a subgraph", &name, self->complaint));
        TD_TRY(td_add_input(&self->builder, &value));
        TD_TRY(define(self, name, value));
    }
    td_id *outputs = NULL;
    int output_count = 0;
    TD_TRY(read_nodes(self, found[NODES]));
    TD_TRY(read_outputs(self, found[OUTPUTS], &outputs, &output_count));
    return td_end_subgraph(&self->builder, outputs, output_count, subgraph);
}

static td_status read_control_flow(graph_reader *self, td_node *node, td_item config) {
    enum { THEN, ELSE, BODY, COND, CARRIES, REVERSE, KEY_COUNT };
    static const char *const keys[KEY_COUNT] = {"then", "else", "body", "cond", "carries", "reverse"};
    static const uint32_t allowed[] = {[TD_NODE_IF] = 1 << THEN | 1 << ELSE,
                                       [TD_NODE_WHILE] = 1 << BODY | 1 << COND,
                                       [TD_NODE_SCAN] = 1 << BODY | 1 << CARRIES | 1 << REVERSE};
    const td_complaint complaint = {self->complaint.error, TD_INVALID_CONFIG};
    td_item found[KEY_COUNT];
    TD_TRY(td_read_fields(&config, "config", keys, KEY_COUNT, allowed[node->kind], found, complaint));
    if (node->kind == TD_NODE_SCAN) {
        int64_t carries;
        TD_TRY(td_read_integer(found[CARRIES], "carries", 0, &carries, complaint));
        node->carries = (int)td_min(carries, INT32_MAX);
        if (found[REVERSE]) TD_TRY(td_read_bool(found[REVERSE], "reverse", &node->reverse, complaint));
    }
    for (int i = 0; i < (node->kind == TD_NODE_SCAN ? 1 : TD_MAX_SUBGRAPHS); i++) {
        const char *name = td_subgraph_name(node->kind, i);
        const td_item subgraph = found[(node->kind == TD_NODE_IF ? THEN : BODY) + i];
        if (td_peek(subgraph).kind != TD_TOKEN_MAP)
            return td_complain(subgraph, name, "a subgraph: {inputs, nodes, outputs}", complaint);
        if (read_subgraph(self, subgraph, &node->subgraphs[i]))
            return td_error_prefix(complaint.error, "%s: ", name);
    }
    return TD_OK;
}

/* The graph is looked up at each run, as a {ref} is, so it is an operand: the node's last input. */
static td_status read_callee(graph_reader *self, td_node *node, td_item config) {
    const td_complaint complaint = {self->complaint.error, TD_INVALID_CONFIG};
    td_item graph;
    td_text name;
    td_operand *operand;
    TD_TRY(td_read_fields(&config, "config", (const char *const[]){"graph"}, 1, 1, &graph, complaint));
    TD_TRY(td_read_name(graph, "graph", &name, complaint));
    TD_TRY(td_add_operand(&self->message->operands, &operand, complaint.error));
    *operand = (td_operand){TD_FROM_GRAPH, .name = name};
    return td_add_module_input(&self->builder, &node->inputs[node->input_count - 1]);
}

/* ---- Nodes ---- */

static td_status begin_node(graph_reader *self, td_item op, td_node *node) {
    td_text name;
    TD_TRY(td_read_text(op, "op", &name, self->complaint));
    const td_op_entry *entry = td_op_find(name);
    if (entry) return td_begin_node(&self->builder, TD_NODE_OP, entry, node->origin, node);
    td_nearest nearest = {name};
    for (td_node_kind kind = TD_NODE_IF; kind <= TD_NODE_CALL; kind++) {
        const char *word = td_node_name(&(td_node){kind});
        if (td_text_is(name, word)) return td_begin_node(&self->builder, kind, NULL, node->origin, node);
        td_nearest_offer(&nearest, word);
    }
    return td_refuse_unknown_op(nearest, self->complaint.error);
}

static td_status read_inputs(graph_reader *self, td_node *node, td_item inputs) {
    uint32_t count;
    TD_TRY(td_enter_inputs(node->entry, &inputs, true, &count, self->complaint.error));
    TD_TRY(td_set_input_count(&self->builder, node, count + (node->kind == TD_NODE_CALL)));
    for (int i = 0; i < (int)count; i++) {
        if (td_skip_absent_input(node->entry, i, &inputs)) {
            node->inputs[i] = TD_NO_VALUE;
        } else if (td_peek(inputs).kind == TD_TOKEN_BYTES) {
            TD_TRY(find_value(&self->finder, inputs, "an input", &node->inputs[i]));
            td_take(&inputs);
        } else if (read_tensor(self, &inputs, &node->inputs[i])) {
            return td_error_prefix(self->complaint.error, "input %d: ", i);
        }
    }
    return TD_OK;
}

/* After one bad config, the rest of the graph is read only for errors that come before it. */
static td_status excuse(graph_reader *self, const td_node *node, td_status status) {
    if (!status || self->builder.depth > 0) return status;
    return td_put_off_error(self->message, node, self->complaint.error);
}

static td_status read_node(graph_reader *self, td_item *cursor, td_node *node) {
    enum { OP, INPUTS, CONFIG, OUTPUTS, KEY_COUNT };
    static const char *const keys[KEY_COUNT] = {"op", "inputs", "config", "outputs"};
    td_builder *builder = &self->builder;
    td_item found[KEY_COUNT];
    TD_TRY(td_read_fields(cursor, "a node", keys, KEY_COUNT, UINT32_MAX, found, self->complaint));
    TD_TRY(begin_node(self, found[OP], node));
    if (node->entry && !self->message->late_error)
        TD_TRY(excuse(self, node, td_read_settings(builder, node, found[CONFIG], &self->finder)));
    TD_TRY(read_inputs(self, node, found[INPUTS]));
    if (!node->entry)
        TD_TRY((node->kind == TD_NODE_CALL ? read_callee : read_control_flow)(self, node, found[CONFIG]));

    td_item output = found[OUTPUTS];
    node->output_count = (int)td_min(td_enter_list(&output), TD_MAX_VALUES + 1);
    if (!self->message->late_error) TD_TRY(excuse(self, node, td_check_node(builder, node)));
    TD_TRY(td_add_node(builder, node));
    for (int i = 0; i < node->output_count; i++, td_take(&output)) {
        td_text name;
        TD_TRY(td_read_name(output, "an output", &name, self->complaint));
        TD_TRY(define(self, name, node->first_output + i));
    }
    return TD_OK;
}

static td_status read_nodes(graph_reader *self, td_item nodes) {
    if (nodes && td_peek(nodes).kind != TD_TOKEN_ARRAY)
        return td_complain(nodes, "nodes", "a list", self->complaint);
    const uint32_t count = td_enter_list(&nodes);
    if (count > TD_MAX_NODES - self->node_count)
        return td_fail(self->complaint.error, TD_LIMIT_EXCEEDED,
                       "the graph has %" PRId64 " nodes; the limit is %d", (int64_t)count + self->node_count,
                       TD_MAX_NODES);
    self->node_count += count;
    TD_TRY(td_expect_nodes(&self->builder, (int)count));
    for (int i = 0; i < (int)count; i++) {
        td_node node = {.origin = i};
        if (read_node(self, &nodes, &node)) return td_blame_node(&node, self->complaint.error);
    }
    return TD_OK;
}

static td_status read_graph(graph_reader *self, td_item tensors, td_item nodes, td_item outputs) {
    td_id *values = NULL;
    int count = 0;
    TD_TRY(read_named_tensors(self, tensors));
    TD_TRY(read_nodes(self, nodes));
    TD_TRY(read_outputs(self, outputs, &values, &count));
    return self->message->late_error
               ? TD_OK
               : td_builder_finish(&self->builder, values, count, &self->message->module);
}

td_status td_read_graph(td_graph_message *message, bool is_preparing, td_item tensors, td_item nodes,
                        td_item outputs, td_error *error) {
    graph_reader self = {
        {find_value}, message, .arena = message->operands.arena, {error, TD_INVALID_REQUEST}, is_preparing};
    TD_TRY(td_builder_open(&self.builder, TD_NEED_REQUEST, error));
    const td_status status = read_graph(&self, tensors, nodes, outputs);
    td_builder_close(&self.builder);
    /* No other request can use its plans, and only a loop comes back to one. */
    if (message->module && td_module_is_straight(message->module)) message->module->cache = TD_NO_CACHE;
    return status;
}
