#include "engine/graph/rows.h"

/* Where a value has its rows. Each says more than the one before it. */
typedef enum { NO_ROWS, SOMEWHERE, REVERSED, FIRST } row_axis;

static bool is_op(const td_node *node, const char *name) { return strcmp(td_node_name(node), name) == 0; }

static const td_key *find_key(const td_node *node, const char *name, bool *is_given, bool *is_late) {
    for (int i = 0; i < node->entry->key_count; i++) {
        if (strcmp(node->entry->op->keys[i].name, name) != 0) continue;
        *is_given = node->given_keys >> i & 1;
        for (int j = 0; j < node->late_count; j++) *is_late |= node->late[j].key == i;
        return &node->entry->op->keys[i];
    }
    return NULL;
}

typedef enum { NO_AXIS_KEY, EVERY_AXIS, AXIS_ZERO, OTHER_AXES, UNKNOWN_AXES } worked_axes;

static worked_axes axes_of(const td_node *node) {
    bool is_given = false, is_late = false;
    const td_key *key =
        find_key(node, "axis", &is_given, &is_late) ?: find_key(node, "axes", &is_given, &is_late);
    if (!key) return NO_AXIS_KEY;
    if (is_late) return UNKNOWN_AXES;
    if (!is_given && key->presence == TD_OPTIONAL) return EVERY_AXIS;
    const void *field = (const char *)node->config + key->offset;
    const td_ints axes = td_key_is_list(key) ? *(const td_ints *)field : (td_ints){field, 1};
    for (int i = 0; i < axes.count; i++)
        if (axes.items[i] == 0) return AXIS_ZERO;
    return OTHER_AXES;
}

static bool combines_along_axis(const td_node *node) {
    const char *family = node->entry->family;
    return strcmp(family, "axes") == 0 || strcmp(family, "fft") == 0 || is_op(node, "reverse") ||
           is_op(node, "roll");
}

static bool mixes_rows(const td_node *node, const row_axis *rows) {
    const row_axis first = node->input_count > 0 && td_node_reads(node, 0) ? rows[node->inputs[0]] : NO_ROWS;
    if (first == NO_ROWS) return false;
    if (node->entry->op->mixes_rows) return true;
    if (is_op(node, "matmul")) /* x @ x.T, or x.T @ x */
        return first >= REVERSED && rows[node->inputs[1]] >= REVERSED && rows[node->inputs[1]] != first;
    const worked_axes axes = combines_along_axis(node) ? axes_of(node) : NO_AXIS_KEY;
    return axes == EVERY_AXIS || (axes == AXIS_ZERO && first == FIRST);
}

static row_axis rows_of_transpose(const td_node *node, row_axis input) {
    bool is_given = false, is_late = false;
    const td_key *key = find_key(node, "perm", &is_given, &is_late);
    const td_ints perm = *(const td_ints *)((const char *)node->config + key->offset);
    if (input != FIRST || is_late) return SOMEWHERE;
    if (!is_given || (perm.count == 2 && perm.items[0] == 1)) return REVERSED;
    return perm.count > 0 && perm.items[0] == 0 ? FIRST : SOMEWHERE;
}

/* Ops without an axis that leave axis 0 of their first input where it is. */
static bool is_layer(const td_node *node) {
    static const char *const layers[] = {"matmul",  "linear",         "quantized_matmul", "attention",
                                         "conv",    "quantized_conv", "max_pool",         "avg_pool",
                                         "nearest", "tree_ensemble"};
    for (size_t i = 0; i < TD_COUNT_OF(layers); i++)
        if (is_op(node, layers[i])) return true;
    return false;
}

/* Given that some input has rows. A constant of high rank could put new axes before them. */
static row_axis rows_of_result(const td_module *module, const td_node *node, const row_axis *rows) {
    if (is_op(node, "transpose")) return rows_of_transpose(node, rows[node->inputs[0]]);
    const worked_axes axes = axes_of(node);
    if (is_op(node, "index_select") && axes == AXIS_ZERO && rows[node->inputs[0]] == NO_ROWS)
        return rows[node->inputs[1]] == FIRST ? FIRST : SOMEWHERE;
    const bool broadcasts = node->entry->op->elementwise || is_op(node, "matmul");
    if (!node->entry->op->elementwise &&
        (rows[node->inputs[0]] != FIRST ||
         !(is_layer(node) || (axes == OTHER_AXES && !is_op(node, "unsqueeze")))))
        return SOMEWHERE;
    for (int i = 0; i < node->input_count; i++) {
        if (!td_node_reads(node, i)) continue;
        const td_ndarray *constant = module->values[node->inputs[i]].constant;
        const row_axis own = rows[node->inputs[i]];
        if (own == NO_ROWS
                ? broadcasts && constant && constant->layout.rank > 2 && constant->layout.shape[0] > 1
                : own != FIRST)
            return SOMEWHERE;
    }
    return FIRST;
}

static td_status check_graph(const td_module *module, const td_module_graph *graph, row_axis *rows,
                             td_error *error) {
    for (int at = 0; at < graph->node_count; at++) {
        const td_node *node = &graph->nodes[at];
        bool reads_rows = false;
        for (int i = 0; i < node->input_count; i++)
            reads_rows |= td_node_reads(node, i) && rows[node->inputs[i]] != NO_ROWS;
        for (int index = 0; index < TD_MAX_SUBGRAPHS && node->subgraphs[index]; index++) {
            const td_module_graph *subgraph = node->subgraphs[index];
            for (int i = 0; i < subgraph->input_count; i++)
                rows[subgraph->inputs[i]] = rows[node->inputs[i]] ? SOMEWHERE : NO_ROWS;
            if (check_graph(module, subgraph, rows, error)) return td_blame_subgraph(node, index, error);
        }
        const bool scans_rows =
            node->kind == TD_NODE_SCAN && node->carries > 0 && rows[node->inputs[node->carries]] == FIRST;
        if (node->kind == TD_NODE_OP ? mixes_rows(node, rows) : scans_rows) {
            td_fail(error, TD_INVALID_REQUEST,
                    "it mixes the rows along axis 0, so the graph cannot have `batch`");
            return td_blame_node(node, error);
        }
        const row_axis result = node->kind != TD_NODE_OP ? SOMEWHERE
                                : reads_rows             ? rows_of_result(module, node, rows)
                                                         : NO_ROWS;
        for (int i = 0; i < node->output_count; i++) rows[node->first_output + i] = result;
    }
    return TD_OK;
}

td_status td_check_rows_apart(const td_module *module, const bool *has_rows, td_arena *scratch,
                              td_error *error) {
    const td_module_graph *graph = &module->graph;
    row_axis *rows;
    TD_ALLOCATE(rows, module->value_count, scratch, error);
    memset(rows, 0, (size_t)module->value_count * sizeof *rows);
    for (int i = 0; i < graph->input_count; i++) rows[graph->inputs[i]] = has_rows[i] ? FIRST : NO_ROWS;
    TD_TRY(check_graph(module, graph, rows, error));
    for (int i = 0; i < graph->output_count; i++)
        if (rows[graph->outputs[i]] == REVERSED || module->values[graph->outputs[i]].constant)
            return td_fail(
                error, TD_INVALID_REQUEST,
                "output %d does not have the inputs' rows along axis 0, so the graph cannot have `batch`", i);
    return TD_OK;
}
