#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"

static void mark_value(void *is_needed, td_id value) { ((bool *)is_needed)[value] = true; }

static bool is_live(const bool *is_needed, const td_node *node) {
    for (int i = 0; i < node->output_count; i++)
        if (is_needed[node->first_output + i]) return true;
    return node->entry && node->entry->op->is_check;
}

static void mark_graph(bool *is_needed, const td_module_graph *graph) {
    for (int i = 0; i < graph->output_count; i++) is_needed[graph->outputs[i]] = true;
    for (int at = graph->node_count - 1; at >= 0; at--) {
        const td_node *node = &graph->nodes[at];
        if (!is_live(is_needed, node)) continue;
        td_each_use(node, mark_value, is_needed);
        for (int i = 0; i < TD_MAX_SUBGRAPHS && node->subgraphs[i]; i++)
            mark_graph(is_needed, node->subgraphs[i]);
    }
}

static td_status copy_if_live(td_rewrite *rewrite, const td_node *node) {
    return is_live(rewrite->context, node) ? td_copy_node(rewrite, node) : TD_OK;
}

static td_status drop_dead_nodes(td_rewrite *rewrite, td_module **module) {
    if (!(rewrite->context = td_per_value(rewrite, sizeof(bool))))
        return td_allocation_status(rewrite->job->error);
    mark_graph(rewrite->context, &rewrite->from->graph);
    rewrite->visit = copy_if_live;
    return td_rewrite_module(rewrite, module);
}

td_status td_drop_dead_nodes(td_module **module, td_job *job) {
    return td_apply_pass(module, job, drop_dead_nodes, NULL);
}
