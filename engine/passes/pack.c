#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"

/* A literal has no dtype yet, so it is packed when a plan gives it one. */
static td_status pack_value(td_rewrite *rewrite, td_id value, const td_packer *packer) {
    const td_node *alias = ((const td_node **)rewrite->context)[value];
    if (alias) value = alias->inputs[0];
    const td_ndarray *constant = rewrite->from->values[value].constant;
    if (!constant || td_constant_of(rewrite, value) != constant) return TD_OK;
    td_ndarray *packed = td_replace_with_constant(rewrite, value, constant);
    if (!constant->literal) return td_pack_tensor(rewrite->job, packed, packer);
    TD_ALLOCATE(packed->literal, 1, rewrite->scratch, rewrite->job->error);
    *packed->literal = (td_literal){constant->literal->stored, constant->literal->written, packer};
    return TD_OK;
}

static td_status pack_graph(td_rewrite *rewrite, const td_module_graph *graph) {
    for (int at = 0; at < graph->node_count; at++) {
        const td_node *node = &graph->nodes[at];
        for (int i = 0; i < TD_MAX_SUBGRAPHS && node->subgraphs[i]; i++)
            TD_TRY(pack_graph(rewrite, node->subgraphs[i]));
        const td_node **aliases = rewrite->context; /* per value: the first of the aliases that lead to it */
        if (node->entry && node->entry->op->is_mostly_alias)
            aliases[node->first_output] = aliases[node->inputs[0]] ?: node;
        for (int i = 0; node->entry && node->entry->op->packer && i < node->input_count; i++) {
            const td_packer *packer = node->entry->op->packer(node->config, i);
            if (packer && node->inputs[i] != TD_NO_VALUE)
                TD_TRY(pack_value(rewrite, node->inputs[i], packer));
        }
    }
    return TD_OK;
}

static td_status pack_constants(td_rewrite *rewrite, td_module **module) {
    if (!(rewrite->context = td_per_value(rewrite, sizeof(td_node *))))
        return td_allocation_status(rewrite->job->error);
    TD_TRY(pack_graph(rewrite, &rewrite->from->graph));
    return td_rewrite_module(rewrite, module);
}

td_status td_pack_constants(td_module **module, td_job *job) {
    return td_apply_pass(module, job, pack_constants, NULL);
}
