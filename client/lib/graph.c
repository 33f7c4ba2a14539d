/* The graph builder. Nodes are encoded as they are added. */
#include <stdio.h>
#include <stdlib.h>

#include "client/lib/request.h"

typedef struct {
    td_tensor *symbol;
    td_rope constant; /* empty for inputs and for the outputs of nodes */
} graph_value;

struct td_graph {
    td_defect defect;
    td_graph_scope scope;
    td_graph *outermost; /* of a subgraph: it holds the inputs and the constants of all */
    size_t names;        /* made up so far, also for its subgraphs */
    graph_value *values;
    size_t value_count, value_capacity;
    td_rope parameters, nodes, outputs;
    size_t parameter_count, node_count, output_count;
};

static const td_graph no_memory = {.defect = {TD_OUT_OF_MEMORY, TD_NO_MEMORY_TEXT}};

/* The graph keeps the first failure, so this message shows only if the value is used elsewhere. */
static const td_tensor failed_value = {.defect = {TD_INVALID_ARGUMENT, "the value's graph has failed"},
                                       .rank = -1};

td_graph *td_graph_new(void) {
    td_graph *graph = calloc(1, sizeof *graph);
    return graph ? graph : (td_graph *)&no_memory;
}

static td_graph *outermost(td_graph *graph) { return graph->outermost ?: graph; }

td_graph *td_graph_subgraph(td_graph *outer) {
    td_graph *graph = td_graph_new();
    if (graph == &no_memory) return graph;
    graph->defect = outer ? outer->defect : TD_MISUSE("the graph around a subgraph is NULL");
    if (graph->defect.status != TD_OK) return graph;
    graph->scope.outer = &outer->scope;
    graph->outermost = outermost(outer);
    return graph;
}

void td_graph_free(td_graph *graph) {
    if (!graph || graph == &no_memory) return;
    for (size_t i = 0; i < graph->value_count; i++) {
        td_tensor_free(graph->values[i].symbol);
        td_rope_free(&graph->values[i].constant);
    }
    free(graph->values);
    td_rope_free(&graph->parameters);
    td_rope_free(&graph->nodes);
    td_rope_free(&graph->outputs);
    free(graph);
}

static bool require(td_graph *graph, bool condition, td_defect otherwise) {
    if (!condition) td_defect_note(&graph->defect, otherwise);
    return condition && graph->defect.status == TD_OK;
}

/* A NULL name makes one up. */
static const td_tensor *add_value(td_graph *graph, const char *name) {
    if (graph->defect.status != TD_OK) return &failed_value;
    bool room =
        td_grow_array(&graph->values, &graph->value_capacity, graph->value_count + 1, sizeof(graph_value));
    if (!require(graph, room, TD_NO_MEMORY)) return &failed_value;
    char numbered[24];
    snprintf(numbered, sizeof numbered, "%%%zu", outermost(graph)->names++);
    td_tensor *symbol = td_tensor_symbol(&graph->scope, name ? name : numbered);
    graph->values[graph->value_count++] = (graph_value){symbol};
    td_defect_note(&graph->defect, symbol->defect);
    return symbol;
}

const td_tensor *td_graph_input(td_graph *graph, const char *name) {
    graph = outermost(graph);
    require(graph, name && name[0] != '%', TD_MISUSE("the name of a graph's input is NULL or starts with %"));
    return add_value(graph, name);
}

const td_tensor *td_graph_parameter(td_graph *subgraph) {
    require(subgraph, subgraph->outermost, TD_MISUSE("only a subgraph has parameters: use td_graph_input"));
    const td_tensor *symbol = add_value(subgraph, NULL);
    if (subgraph->defect.status != TD_OK) return symbol;
    td_tensor_pack(symbol, &subgraph->parameters);
    subgraph->parameter_count++;
    return symbol;
}

const td_tensor *td_graph_constant(td_graph *graph, const td_tensor *tensor) {
    graph = outermost(graph);
    require(graph, !tensor || !tensor->scope, TD_MISUSE("a graph's value cannot be a constant"));
    const td_tensor *symbol = add_value(graph, NULL);
    if (graph->defect.status != TD_OK) return symbol;
    td_rope *constant = &graph->values[graph->value_count - 1].constant;
    td_defect_note(&graph->defect, td_tensor_pack(tensor, constant));
    require(graph, !constant->failed, TD_NO_MEMORY);
    return symbol;
}

static void pack_node(td_graph *graph, const td_request *op, size_t count, const td_tensor **outputs) {
    msgpack_packer packer = td_rope_packer(&graph->nodes);
    msgpack_pack_map(&packer, 2 + td_request_key_count(op));
    td_rope_text(&graph->nodes, "op");
    td_rope_text(&graph->nodes, op->method);
    td_request_pack_keys(op, &graph->nodes);
    td_rope_text(&graph->nodes, "outputs");
    msgpack_pack_array(&packer, count);
    for (size_t i = 0; i < count; i++) td_tensor_pack(outputs[i], &graph->nodes);
    graph->node_count++;
}

void td_graph_node_outputs(td_graph *graph, td_request *op, size_t count, const td_tensor **outputs) {
    if (require(graph, op, TD_MISUSE("a node's request is NULL"))) {
        td_defect_note(&graph->defect, op->defect);
        require(graph, td_graph_scope_reaches(op->scope, &graph->scope),
                TD_MISUSE("a node uses a value of another graph"));
    }
    for (size_t i = 0; i < count; i++) outputs[i] = add_value(graph, NULL);
    if (op && graph->defect.status == TD_OK) pack_node(graph, op, count, outputs);
    td_request_free(op);
}

const td_tensor *td_graph_node(td_graph *graph, td_request *op) {
    const td_tensor *output;
    td_graph_node_outputs(graph, op, 1, &output);
    return output;
}

void td_graph_output(td_graph *graph, const td_tensor *value) {
    if (value) td_defect_note(&graph->defect, value->defect);
    bool is_visible = value && value->scope && td_graph_scope_reaches(value->scope, &graph->scope);
    if (!require(graph, is_visible, TD_MISUSE("an output is not a value of its graph"))) return;
    td_tensor_pack(value, &graph->outputs);
    graph->output_count++;
}

static void pack_list(td_rope *rope, size_t count, const td_rope *items) {
    if (!rope) return;
    msgpack_packer packer = td_rope_packer(rope);
    msgpack_pack_array(&packer, count);
    td_rope_append(rope, items, 0);
}

/* ---- Control flow ---- */

static td_request *set_subgraph(td_request *request, const char *key, const td_graph *graph) {
    if (graph) td_request_fail(request, graph->defect);
    if (!graph || !graph->outermost)
        return td_request_fail(request, TD_MISUSE("a branch or a body must come from td_graph_subgraph"));
    td_request_use_scope(request, graph->scope.outer);
    td_rope *rope = td_request_set(request, &request->config, key);
    if (!rope) return request;
    msgpack_packer packer = td_rope_packer(rope);
    msgpack_pack_map(&packer, 3);
    td_rope_text(rope, "inputs");
    pack_list(rope, graph->parameter_count, &graph->parameters);
    td_rope_text(rope, "nodes");
    pack_list(rope, graph->node_count, &graph->nodes);
    td_rope_text(rope, "outputs");
    pack_list(rope, graph->output_count, &graph->outputs);
    return request;
}

static td_request *add_inputs(td_request *request, size_t count, const td_tensor *const *tensors) {
    if (count > 0 && !tensors) return td_request_fail(request, TD_MISUSE("a list of inputs is NULL"));
    for (size_t i = 0; i < count; i++) td_request_input(request, tensors[i]);
    return request;
}

td_request *td_control_if(const td_tensor *predicate, const td_graph *then_branch,
                          const td_graph *else_branch) {
    td_request *request = td_request_input(td_request_new("if"), predicate);
    return set_subgraph(set_subgraph(request, "then", then_branch), "else", else_branch);
}

td_request *td_control_while(size_t count, const td_tensor *const *state, const td_graph *cond,
                             const td_graph *body) {
    td_request *request = add_inputs(td_request_new("while"), count, state);
    return set_subgraph(set_subgraph(request, "cond", cond), "body", body);
}

td_request *td_control_scan(size_t carry_count, const td_tensor *const *carries, size_t sequence_count,
                            const td_tensor *const *sequences, const td_graph *body, bool reverse) {
    td_request *request = add_inputs(td_request_new("scan"), carry_count, carries);
    add_inputs(request, sequence_count, sequences);
    td_config_int(request, "carries", (int64_t)carry_count);
    td_config_bool(request, "reverse", reverse);
    return set_subgraph(request, "body", body);
}

td_request *td_control_call(const char *name, size_t count, const td_tensor *const *inputs) {
    return td_config_text(add_inputs(td_request_new("call"), count, inputs), "graph", name);
}

/* ---- Requests ---- */

static td_request *with_graph(td_request *request, const td_graph *graph) {
    if (!graph) return td_request_fail(request, TD_MISUSE("the graph is NULL"));
    td_request_fail(request, graph->defect);
    if (graph->outermost) td_request_fail(request, TD_MISUSE("a subgraph runs only as part of its graph"));
    pack_list(td_request_set(request, &request->body, "nodes"), graph->node_count, &graph->nodes);
    pack_list(td_request_set(request, &request->body, "outputs"), graph->output_count, &graph->outputs);
    for (size_t i = 0; i < graph->value_count; i++) {
        const graph_value *value = &graph->values[i];
        td_rope *rope =
            value->constant.size ? td_request_set(request, &request->bindings, value->symbol->name) : NULL;
        if (rope) td_rope_append(rope, &value->constant, 0);
    }
    return request;
}

td_request *td_request_run(const td_graph *graph) { return with_graph(td_request_new("run"), graph); }

td_request *td_request_prepare(const char *name, const td_graph *graph) {
    td_request *request = td_request_new("prepare");
    return with_graph(td_request_set_text(request, &request->body, "name", name), graph);
}
