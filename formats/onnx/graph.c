#include "formats/onnx/graph.h"

#include "formats/onnx/nodes.h"
#include "formats/onnx/protobuf.h"
#include "formats/onnx/table.h"
#include "formats/onnx/tensors.h"

/* What a function's input means where the call leaves it out. */
static const td_term left_out;

static const td_symbol *find_value(td_lowering *node, const td_onnx_scope *scope, td_text name) {
    for (; scope; scope = scope->outer) {
        const td_symbol *value = td_name_find(&scope->values, name);
        if (value) return value == &left_out.facts ? NULL : value;
    }
    td_refuse(node, TD_INVALID_REQUEST, "nothing defines the value %s before it is read",
              td_quote(name).text);
    return NULL;
}

static void define(td_lowering *node, td_onnx_scope *scope, td_text name, const td_symbol *value) {
    if (td_name_find(&scope->values, name))
        td_refuse(node, TD_INVALID_REQUEST, "the value %s is defined twice", td_quote(name).text);
    td_name_put(node, &scope->values, name, value);
}

void td_read_initializers(td_lowering *node, td_onnx_scope *scope, td_text graph) {
    for (td_proto_field field = {node, graph}; td_next_field(&field);) {
        const bool is_sparse = field.number == TD_GRAPH_SPARSE_INITIALIZER;
        if (field.number != TD_GRAPH_INITIALIZER && !is_sparse) continue;
        const td_text name = td_onnx_tensor_name(node, field.bytes, is_sparse);
        const td_symbol *value = (is_sparse ? td_read_sparse_tensor : td_read_onnx_tensor)(node, field.bytes);
        if (td_has_failed(node))
            td_error_prefix(node->import->job->error, "initializer %s: ", td_quote(name).text);
        td_name_put(node, &scope->values, name, value);
    }
}

/* ---- Nodes ---- */

static void read_attribute(td_lowering *node, td_text message, const td_lowering *caller) {
    const td_text name = td_bytes_field(node, message, TD_ATTRIBUTE_NAME);
    const td_text reference = caller ? td_bytes_field(node, message, TD_ATTRIBUTE_REFERENCE) : (td_text){0};
    td_attribute *attribute = reference.length ? td_name_find(&caller->attributes, reference)
                                               : td_scratch(node, 1, sizeof *attribute);
    if (!attribute) return;
    if (!reference.length) *attribute = (td_attribute){message, caller};
    td_name_put(node, &node->attributes, name, attribute);
}

static void lower_nodes(td_lowering *outer, td_onnx_scope *scope, td_texts messages);

static void call_function(td_lowering *node, const td_onnx_function *function) {
    if (td_input_count(node) > function->inputs.count || td_output_count(node) > function->outputs.count)
        td_refuse(node, TD_INVALID_REQUEST, "the function has only %d inputs and %d outputs",
                  function->inputs.count, function->outputs.count);
    for (int i = 0; i < function->defaults.count; i++)
        if (!td_name_find(&node->attributes,
                          td_bytes_field(node, function->defaults.items[i], TD_ATTRIBUTE_NAME)))
            read_attribute(node, function->defaults.items[i], NULL);
    td_onnx_scope scope = {.opsets = function->opsets.count ? &function->opsets : node->scope->opsets,
                           .caller = node};
    for (int i = 0; i < function->inputs.count; i++)
        define(node, &scope, function->inputs.items[i],
               (i < td_input_count(node) ? node->inputs[i] : NULL) ?: &left_out.facts);
    lower_nodes(node, &scope, function->nodes);
    for (int i = 0; i < td_output_count(node) && !td_has_failed(node); i++)
        td_give(node, i, find_value(node, &scope, function->outputs.items[i]));
}

static void call_operator(td_lowering *node, td_text domain) {
    const int *version = td_name_find(node->scope->opsets, domain);
    if (!version)
        td_refuse(node, TD_INVALID_REQUEST, "the model imports no opset for the domain %s",
                  td_quote(domain).text);
    else if ((node->opset = *version) > td_newest_opset(domain))
        td_refuse(node, TD_INVALID_REQUEST,
                  "the model needs opset %d of %s; the newest that is supported is %d", *version,
                  td_quote(domain).text, td_newest_opset(domain));
    else
        node->row->lower(node);
}

/* Only a rank is taken on trust, and only where it cannot be worked out. */
static const td_symbol *with_declared_rank(td_lowering *node, td_text name, const td_symbol *value) {
    const td_text *info = value->rank == TD_UNKNOWN_RANK ? td_name_find(&node->scope->types, name) : NULL;
    if (!info || td_term_of(value)->sequence) return value;
    td_onnx_type type;
    td_read_onnx_type(node, td_bytes_field(node, *info, TD_INFO_TYPE), &type);
    td_term *declared = td_new_terms(node, 1);
    *declared = *td_term_of(value);
    declared->sibling_count = 1;
    return td_declare(node, &declared->facts, value->dtype, type.rank);
}

static void lower_node(td_lowering *node, const td_onnx_node *call) {
    node->inputs = td_scratch(node, (size_t)call->inputs.count, sizeof(const td_symbol *));
    node->outputs = td_scratch(node, (size_t)call->outputs.count, sizeof(const td_symbol *));
    for (int i = 0; node->inputs && i < call->inputs.count; i++)
        if (call->inputs.items[i].length)
            node->inputs[i] = find_value(node, node->scope, call->inputs.items[i]);
    for (int i = 0; i < call->attributes.count; i++)
        read_attribute(node, call->attributes.items[i], node->scope->caller);
    node->row = td_find_operator(call->domain, call->operator);
    const td_onnx_function *function = node->row ? NULL : td_find_function(node, call);
    if (td_has_failed(node)) return;
    if (function)
        call_function(node, function);
    else if (node->row)
        call_operator(node, call->domain);
    for (int i = 0; i < call->outputs.count && !td_has_failed(node); i++) {
        const td_text name = call->outputs.items[i];
        if (node->outputs[i])
            define(node, node->scope, name, with_declared_rank(node, name, node->outputs[i]));
        else if (name.length)
            td_refuse(node, TD_INVALID_REQUEST, "it has no output %d", i);
    }
}

/* Only the innermost nodes are named, so that the cause still fits in the message. */
static void blame(td_lowering *node, const td_onnx_node *call, int position) {
    enum { MOST_NAME_BYTES = 80 };
    td_error *error = node->import->job->error;
    const td_text name = {call->name.bytes, (size_t)td_min((int64_t)call->name.length, MOST_NAME_BYTES)};
    error->op = NULL;
    if (strlen(error->message) < sizeof error->message / 2)
        td_error_prefix(error, "node %d%s%s (%s): ", position, name.length ? " " : "",
                        name.length ? td_quote(name).text : "",
                        node->row ? node->row->name : td_quote(call->operator).text);
    if (node->import->nesting == 1) td_error_number(error, "node", position);
}

static void lower_nodes(td_lowering *outer, td_onnx_scope *scope, td_texts messages) {
    td_import *import = outer->import;
    if ((import->nodes_lowered += (int)td_min(messages.count, TD_MAX_NODES + 1)) > TD_MAX_NODES)
        td_refuse(outer, TD_LIMIT_EXCEEDED, "the model expands to more nodes than the limit of %d",
                  TD_MAX_NODES);
    td_go_deeper(outer);
    td_onnx_node *calls = td_scratch(outer, (size_t)messages.count, sizeof *calls);
    for (int i = 0; calls && i < messages.count; i++) calls[i] = td_read_onnx_node(outer, messages.items[i]);
    const int *order = calls ? td_sort_nodes(outer, scope, calls, messages.count) : NULL;

    /* What is inlined counts as the node that it came from. */
    const bool is_inlined = outer->scope && (scope->caller || outer->depth == import->builder.depth);
    for (int i = 0; order && i < messages.count && !td_has_failed(outer); i++) {
        const td_onnx_node *call = &calls[order[i]];
        td_lowering node = {import,
                            scope,
                            .origin = is_inlined ? outer->origin : order[i],
                            .depth = import->builder.depth,
                            .input_names = call->inputs,
                            .output_names = call->outputs};
        lower_node(&node, call);
        if (import->has_failed) blame(&node, call, order[i]);
    }
    import->nesting--;
}

/* ---- Graphs ---- */

static void note_types(td_lowering *node, td_onnx_scope *scope, td_texts infos) {
    for (int i = 0; i < infos.count; i++)
        td_name_put(node, &scope->types, td_bytes_field(node, infos.items[i], TD_INFO_NAME), &infos.items[i]);
}

td_symbols td_lower_graph(td_lowering *node, td_onnx_scope *scope, td_text graph) {
    const td_texts outputs = td_repeated_field(node, graph, TD_GRAPH_OUTPUT);
    note_types(node, scope, td_repeated_field(node, graph, TD_GRAPH_VALUE_INFO));
    lower_nodes(node, scope, td_repeated_field(node, graph, TD_GRAPH_NODE));
    const td_symbol **values = td_scratch(node, (size_t)outputs.count, sizeof(const td_symbol *));
    for (int i = 0; values && i < outputs.count; i++)
        if (!(values[i] = find_value(node, scope, td_bytes_field(node, outputs.items[i], TD_INFO_NAME))))
            td_refuse(node, TD_INVALID_REQUEST, "output %d of a graph is left out", i);
    return td_has_failed(node) ? (td_symbols){td_no_items()} : (td_symbols){values, outputs.count};
}

td_symbols td_lower_subgraph(td_lowering *node, const char *attribute, td_symbols inputs) {
    td_require_attribute(node, attribute);
    const td_attribute *own = td_name_find(&node->attributes, td_text_of(attribute));
    const td_text graph = td_message_attribute(node, attribute, TD_ATTRIBUTE_GRAPH);
    const td_texts infos = td_repeated_field(node, graph, TD_GRAPH_INPUT);
    td_onnx_scope scope = {node->scope, .opsets = node->scope->opsets, .caller = own ? own->caller : NULL};
    td_read_initializers(node, &scope, graph);
    if (infos.count < inputs.count)
        td_refuse(node, TD_INVALID_REQUEST, "%s must have %d inputs, not %d", attribute, inputs.count,
                  infos.count);
    for (int i = 0; i < inputs.count && !td_has_failed(node); i++)
        td_name_put(node, &scope.values, td_bytes_field(node, infos.items[i], TD_INFO_NAME), inputs.items[i]);
    return td_lower_graph(node, &scope, graph);
}

void td_read_body_type(td_lowering *node, bool of_output, int index, td_onnx_type *type) {
    int seen = 0;
    td_text info = {0};
    for (td_proto_field field = {node, td_message_attribute(node, "body", TD_ATTRIBUTE_GRAPH)};
         seen <= index && td_next_field(&field);)
        if (field.number == (of_output ? TD_GRAPH_OUTPUT : TD_GRAPH_INPUT) && seen++ == index)
            info = field.bytes;
    td_read_onnx_type(node, td_bytes_field(node, info, TD_INFO_TYPE), type);
}
