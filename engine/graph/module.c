#include "engine/graph/module.h"

const char *td_node_name(const td_node *node) {
    static const char *const names[] = {
        [TD_NODE_IF] = "if", [TD_NODE_WHILE] = "while", [TD_NODE_SCAN] = "scan", [TD_NODE_CALL] = "call"};
    return node->entry ? node->entry->op->name : names[node->kind];
}

const char *td_subgraph_name(td_node_kind kind, int subgraph) {
    if (kind == TD_NODE_IF) return subgraph == TD_THEN ? "then" : "else";
    return subgraph == TD_BODY ? "body" : "cond";
}

td_status td_check_output_count(const td_node *node, int given, td_error *error) {
    if (node->output_count == given) return TD_OK;
    return td_fail(error, TD_INVALID_REQUEST, "gives %d outputs, but the node names %d", given,
                   node->output_count);
}

td_status td_blame_input(const td_node *node, int input, td_error *error) {
    const td_input *row = td_input_of(node->entry->op, input);
    return row->role == TD_ROLE_OWN ? td_error_prefix(error, "%s: ", row->name)
                                    : td_error_prefix(error, "input %d: ", input);
}

/* An error from a subgraph keeps its innermost op, and `details.node` becomes the outermost node. */
td_status td_blame_node(const td_node *node, td_error *error) {
    if (!error->op) error->op = td_node_name(node);
    if (node->origin == TD_NO_ORIGIN) return error->code;
    td_error_prefix(error, "node %d: ", node->origin);
    if (error->detail_count > 0 && strcmp(error->details[error->detail_count - 1].key, "node") == 0)
        error->detail_count--;
    return td_error_number(error, "node", node->origin);
}

td_status td_blame_subgraph(const td_node *node, int subgraph, td_error *error) {
    td_error_prefix(error, "%s: ", td_subgraph_name(node->kind, subgraph));
    return td_blame_node(node, error);
}
