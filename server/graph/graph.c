#include "server/graph/graph.h"

#include <stdio.h>

#include "base/fixed_limits.h"
#include "base/hash.h"
#include "protocol/fields.h"

void td_graph_init(td_graph *graph, td_arena *arena) {
    *graph = (td_graph){arena, td_no_items(), td_no_items(), td_no_items()};
}

void td_graph_clear(td_graph *graph) {
    for (int i = 0; i < graph->operand_count; i++) td_tensor_release(&graph->operands[i].tensor);
}

td_status td_graph_blame(const td_graph *graph, int node, td_error *error) {
    const td_op_entry *entry = graph->nodes[node].entry;
    error->op = entry ? entry->op->name : NULL;
    if (graph->nodes[node].output_count < 0) return error->code;
    td_error_prefix(error, "node %d: ", node);
    return td_error_number(error, "node", node);
}

/* ---- Values and their names ---- */

static int *name_slot(const td_graph *graph, td_text name) {
    size_t mask = (size_t)graph->name_slot_count - 1, at = td_hash(name) & mask;
    while (graph->name_slots[at] && !td_text_equal(graph->values[graph->name_slots[at] - 1].name, name))
        at = (at + 1) & mask;
    return &graph->name_slots[at];
}

int td_graph_find(const td_graph *graph, td_text name) {
    return graph->name_count && name.length <= TD_MAX_NAME_BYTES ? *name_slot(graph, name) - 1 : -1;
}

static td_status make_room_for_name(td_graph *graph, td_error *error) {
    if (2 * graph->name_count < graph->name_slot_count) return TD_OK;
    int count = graph->name_slot_count ? 4 * graph->name_slot_count : 32;
    TD_ALLOCATE(graph->name_slots, count, graph->arena, error);
    memset(graph->name_slots, 0, (size_t)count * sizeof *graph->name_slots);
    graph->name_slot_count = count;
    for (int i = 0; i < graph->value_count; i++)
        if (graph->values[i].name.length) *name_slot(graph, graph->values[i].name) = i + 1;
    return TD_OK;
}

/* The name is empty for a tensor that is written out where it is used. */
static td_status add_value(td_graph *graph, td_text name, int operand, td_error *error) {
    enum { MAX_VALUES = 10 * TD_MAX_NODES };
    if (graph->value_count == MAX_VALUES)
        return td_fail(error, TD_LIMIT_EXCEEDED, "the graph has more tensors than the limit of %d",
                       MAX_VALUES);
    td_value *values = td_arena_extend(graph->arena, graph->values, graph->value_count,
                                       &graph->value_capacity, sizeof *values, error);
    if (!values) return td_allocation_status(error);
    graph->values = values;
    if (name.length) {
        TD_TRY(make_room_for_name(graph, error));
        int *slot = name_slot(graph, name);
        if (*slot) {
            int earlier = values[*slot - 1].operand;
            bool was_used = earlier >= 0 && graph->operands[earlier].source == TD_FROM_PARAMETER;
            return td_fail(error, TD_INVALID_REQUEST, "the name %s is %s", td_quote(name).text,
                           was_used ? "used before it is defined" : "defined twice");
        }
        *slot = graph->value_count + 1;
        graph->name_count++;
    }
    values[graph->value_count++] = (td_value){name, operand};
    return TD_OK;
}

static td_status add_tensor(td_graph *graph, td_text name, td_item *cursor, td_error *error) {
    TD_TRY(td_graph_read_operand(graph, cursor, error));
    return add_value(graph, name, graph->operand_count - 1, error);
}

static td_status add_named_operand(td_graph *graph, td_source source, td_text name, td_error *error) {
    td_operand *operand;
    TD_TRY(td_graph_add_operand(graph, &operand, error));
    operand->source = source;
    operand->name = name;
    return add_value(graph, name, graph->operand_count - 1, error);
}

static td_status use_name(td_graph *graph, td_item item, const char *what, bool may_be_parameter, int *value,
                          td_error *error) {
    td_text name;
    TD_TRY(td_read_name(item, what, &name, (td_complaint){error, TD_INVALID_REQUEST}));
    *value = td_graph_find(graph, name);
    if (*value >= 0) return TD_OK;
    if (!may_be_parameter)
        return td_fail(error, TD_INVALID_REQUEST, "%s is %s, which no input or earlier node defines", what,
                       td_quote(name).text);
    *value = graph->value_count;
    return add_named_operand(graph, TD_FROM_PARAMETER, name, error);
}

td_status td_graph_read_named(td_graph *graph, const char *what, td_item tensors, td_error *error) {
    td_complaint complaint = {error, TD_INVALID_REQUEST};
    if (td_peek(tensors).kind == TD_TOKEN_ARRAY && td_peek(tensors).length > 0)
        return td_complain(tensors, what, "a map from names to tensors", complaint);
    uint32_t pairs;
    TD_TRY(td_enter_map(&tensors, what, &pairs, complaint));
    for (; pairs > 0; pairs--) {
        td_text name;
        TD_TRY(td_read_name(tensors, "the name of a tensor", &name, complaint));
        td_take(&tensors);
        td_item next = tensors;
        if (td_take(&next).kind == TD_TOKEN_NIL) {
            tensors = next;
            continue;
        }
        if (add_tensor(graph, name, &tensors, error))
            return td_error_prefix(error, "%s: ", td_quote(name).text);
        graph->operands[graph->operand_count - 1].is_constant = graph->is_preparing;
    }
    return TD_OK;
}

static td_status return_last_value(td_graph *graph, td_error *error) {
    TD_ALLOCATE(graph->outputs, 1, graph->arena, error);
    graph->outputs[graph->output_count++] = graph->value_count - 1;
    return TD_OK;
}

td_status td_graph_read_sole_tensor(td_graph *graph, td_item tensor, td_error *error) {
    if (!tensor)
        return td_complain(NULL, "tensor", "the tensor to store", (td_complaint){error, TD_INVALID_REQUEST});
    TD_TRY(add_tensor(graph, (td_text){0}, &tensor, error));
    return return_last_value(graph, error);
}

td_status td_graph_get_resident(td_graph *graph, td_text name, td_error *error) {
    TD_TRY(add_named_operand(graph, TD_FROM_REF, name, error));
    return return_last_value(graph, error);
}

/* ---- Nodes ---- */

static td_status check_input_count(const td_op_entry *entry, uint32_t count, td_error *error) {
    const td_input *inputs = entry->op->inputs;
    if (count >= (uint32_t)entry->required_inputs && count <= (uint32_t)entry->allowed_inputs) return TD_OK;
    const bool is_variadic = entry->allowed_inputs > entry->named_inputs;
    if (is_variadic && count > 0)
        return td_fail(error, TD_LIMIT_EXCEEDED, "got %u inputs; the limit is %d", count, TD_MAX_OPERANDS);
    if (is_variadic) return td_fail(error, TD_INVALID_REQUEST, "takes one input or more, got 0");
    char names[128] = "";
    for (int i = 0; i < entry->allowed_inputs; i++) {
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%s%s", i ? ", " : "", inputs[i].name,
                 inputs[i].optional ? "?" : "");
    }
    return td_fail(error, TD_INVALID_REQUEST, "takes the inputs [%s], got %u", names, count);
}

/* Trailing nils stand for optional inputs that were left out. */
static uint32_t count_inputs(const td_op_entry *entry, td_item *cursor) {
    uint32_t count = td_enter_list(cursor), given = (uint32_t)entry->required_inputs;
    if (count <= given || count > (uint32_t)entry->named_inputs + 2 ||
        entry->allowed_inputs > entry->named_inputs)
        return count;
    td_item item = *cursor;
    for (uint32_t i = 0; i < count; i++, item = td_skip(item))
        if (i >= given && td_peek(item).kind != TD_TOKEN_NIL) given = i + 1;
    return given;
}

static td_status read_inputs(td_graph *graph, td_node *node, td_item inputs, td_error *error) {
    bool in_graph = node->output_count >= 0;
    td_token token = td_peek(inputs);
    if (inputs && token.kind != TD_TOKEN_ARRAY && !(in_graph && token.kind == TD_TOKEN_BYTES)) {
        if (token.kind != TD_TOKEN_MAP || token.length > 0) /* Lua cannot tell {} from [] */
            return td_complain(inputs, "inputs", "a list of tensors",
                               (td_complaint){error, TD_INVALID_REQUEST});
        inputs = NULL;
    }
    uint32_t count = count_inputs(node->entry, &inputs);
    TD_TRY(check_input_count(node->entry, count, error));
    TD_ALLOCATE(node->inputs, count, graph->arena, error);
    node->input_count = (int)count;
    for (uint32_t i = 0; i < count; i++) {
        if (in_graph && td_peek(inputs).kind == TD_TOKEN_BYTES) {
            TD_TRY(use_name(graph, inputs, "an input", graph->is_preparing, &node->inputs[i], error));
            td_take(&inputs);
        } else {
            node->inputs[i] = graph->value_count;
            if (add_tensor(graph, (td_text){0}, &inputs, error))
                return td_error_prefix(error, "input %u: ", i);
        }
    }
    if (count > 3 && node->entry->op->slow_to_plan) graph->is_slow_to_plan = true;
    node->first_output = graph->value_count;
    return TD_OK;
}

td_status td_graph_read_call(td_graph *graph, const td_op_entry *entry, td_item inputs, td_item config,
                             td_error *error) {
    TD_ALLOCATE(graph->nodes, 1, graph->arena, error);
    graph->nodes[graph->node_count++] = (td_node){entry, config, .output_count = -1};
    return read_inputs(graph, graph->nodes, inputs, error);
}

/* A name that only a {dim} mentions is a parameter all the same. */
static td_status declare_dims(td_graph *graph, td_item config, td_error *error) {
    for (uint64_t pending = config != NULL; pending > 0; pending--) {
        td_token token = td_peek(config);
        td_item pair = token.kind == TD_TOKEN_MAP && token.length == 1 ? td_find_field(config, "dim") : NULL;
        int value;
        if (td_enter_list(&pair) == 2 && td_peek(pair).kind == TD_TOKEN_BYTES)
            TD_TRY(use_name(graph, pair, "a dim", true, &value, error));
        pending += td_token_children(td_take(&config));
    }
    return TD_OK;
}

static td_status read_node(td_graph *graph, td_item *cursor, td_node *node, td_error *error) {
    enum { OP, INPUTS, CONFIG, OUTPUTS, KEY_COUNT };
    static const char *const keys[KEY_COUNT] = {"op", "inputs", "config", "outputs"};
    td_complaint complaint = {error, TD_INVALID_REQUEST};
    td_item found[KEY_COUNT];
    td_text name;
    TD_TRY(td_read_fields(cursor, "a node", keys, KEY_COUNT, UINT32_MAX, found, complaint));
    TD_TRY(td_read_text(found[OP], "op", &name, complaint));
    if (!(node->entry = td_op_find(name))) return td_refuse_unknown_op((td_nearest){name}, error);
    node->config = found[CONFIG];
    if (graph->is_preparing) TD_TRY(declare_dims(graph, node->config, error));
    TD_TRY(read_inputs(graph, node, found[INPUTS], error));

    td_item output = found[OUTPUTS];
    for (uint32_t count = td_enter_list(&output); count > 0; count--, td_take(&output)) {
        TD_TRY(td_read_name(output, "an output", &name, complaint));
        TD_TRY(add_value(graph, name, -1, error));
        node->output_count++;
    }
    return TD_OK;
}

td_status td_graph_read_nodes(td_graph *graph, td_item nodes, td_item outputs, td_error *error) {
    td_complaint complaint = {error, TD_INVALID_REQUEST};
    if (nodes && td_peek(nodes).kind != TD_TOKEN_ARRAY)
        return td_complain(nodes, "nodes", "a list", complaint);
    uint32_t count = td_enter_list(&nodes);
    if (count > TD_MAX_NODES)
        return td_fail(error, TD_LIMIT_EXCEEDED, "the graph has %u nodes; the limit is %d", count,
                       TD_MAX_NODES);
    TD_ALLOCATE(graph->nodes, count, graph->arena, error);
    for (int i = 0; i < (int)count; i++) {
        graph->nodes[graph->node_count++] = (td_node){0};
        if (read_node(graph, &nodes, &graph->nodes[i], error)) return td_graph_blame(graph, i, error);
    }

    if (!outputs) return td_complain(NULL, "outputs", "the names to return", complaint);
    count = td_enter_list(&outputs);
    if (count > TD_MAX_OUTPUTS)
        return td_fail(error, TD_LIMIT_EXCEEDED, "the graph has %u outputs; the limit is %d", count,
                       TD_MAX_OUTPUTS);
    TD_ALLOCATE(graph->outputs, count, graph->arena, error);
    for (; count > 0; count--, td_take(&outputs))
        TD_TRY(use_name(graph, outputs, "an output", false, &graph->outputs[graph->output_count++], error));
    return TD_OK;
}
