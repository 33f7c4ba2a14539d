/* A plan fuses elementwise nodes that stand together, as far as their shapes agree. This brings them
 * together:
 *
 *     g = matmul(x, G); a = silu(g); u = matmul(x, U); y = mul(a, u)    silu moves down to mul
 *
 * Only a node with one input that is not constant moves, so no more tensors are live than before. */
#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"

typedef struct {
    int uses;
    bool is_read_by_neighbour; /* by an elementwise node of the graph that computes it */
    const td_module_graph *graph;
    const td_node *delayed; /* its node, until its reader comes */
    const td_node *reader;  /* while a chain of those is being copied */
} value_uses;

static bool is_elementwise(const td_node *node) { return node->entry && node->entry->op->elementwise; }

static void count_use(void *uses, td_id value) { ((value_uses *)uses)[value].uses++; }

static void count_uses(value_uses *uses, const td_module_graph *graph) {
    for (int at = 0; at < graph->node_count; at++) {
        const td_node *node = &graph->nodes[at];
        td_each_use(node, count_use, uses);
        for (int i = 0; i < TD_MAX_SUBGRAPHS && node->subgraphs[i]; i++) count_uses(uses, node->subgraphs[i]);
        if (!is_elementwise(node)) continue;
        uses[node->first_output].graph = graph;
        for (int i = 0; i < node->input_count; i++)
            if (td_node_reads(node, i))
                uses[node->inputs[i]].is_read_by_neighbour = uses[node->inputs[i]].graph == graph;
    }
    for (int i = 0; i < graph->output_count; i++) count_use(uses, graph->outputs[i]);
}

static td_id sole_variable_input(const td_rewrite *rewrite, const td_node *node) {
    td_id sole = TD_NO_VALUE;
    for (int i = 0; i < node->input_count; i++) {
        const td_id input = node->inputs[i];
        if (input == TD_NO_VALUE || td_constant_of(rewrite, input)) continue;
        if (sole != TD_NO_VALUE && sole != input) return TD_NO_VALUE;
        sole = input;
    }
    return sole;
}

/* Copies the delayed nodes that lead to a value, earliest first. A chain may be too long for recursion. */
static td_status copy_delayed(td_rewrite *rewrite, td_id value) {
    value_uses *uses = rewrite->context;
    const td_node *first = NULL;
    for (; uses[value].delayed; value = sole_variable_input(rewrite, first)) {
        uses[value].reader = first;
        first = uses[value].delayed;
        uses[value].delayed = NULL;
    }
    for (; first; first = uses[first->first_output].reader) TD_TRY(td_copy_node(rewrite, first));
    return TD_OK;
}

static td_status copy_or_delay(td_rewrite *rewrite, const td_node *node) {
    if (!is_elementwise(node)) return td_copy_node(rewrite, node);
    value_uses *own = (value_uses *)rewrite->context + node->first_output;
    if (own->uses == 1 && own->is_read_by_neighbour && !node->late_count &&
        sole_variable_input(rewrite, node) != TD_NO_VALUE) {
        own->delayed = node;
        return TD_OK;
    }
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i] != TD_NO_VALUE) TD_TRY(copy_delayed(rewrite, node->inputs[i]));
    return td_copy_node(rewrite, node);
}

static td_status fuse_elementwise(td_rewrite *rewrite, td_module **module) {
    if (!(rewrite->context = td_per_value(rewrite, sizeof(value_uses))))
        return td_allocation_status(rewrite->job->error);
    count_uses(rewrite->context, &rewrite->from->graph);
    rewrite->visit = copy_or_delay;
    return td_rewrite_module(rewrite, module);
}

td_status td_fuse_elementwise(td_module **module, td_job *job) {
    return td_apply_pass(module, job, fuse_elementwise, NULL);
}
