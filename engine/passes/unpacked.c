#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"

static bool takes_packed(const td_rewrite *rewrite, const td_node *node, int input) {
    const td_ndarray *constant = td_constant_of(rewrite, node->inputs[input]);
    return constant && constant->packed && node->entry && node->entry->op->packed_suffices &&
           node->entry->op->packer(node->config, input) == td_packer_of(constant);
}

static void mark_graph(const td_rewrite *rewrite, bool *is_read, const td_module_graph *graph) {
    for (int index = 0; index < graph->node_count; index++) {
        const td_node *node = &graph->nodes[index];
        for (int i = 0; i < node->input_count; i++)
            if (td_node_reads(node, i) && !takes_packed(rewrite, node, i)) is_read[node->inputs[i]] = true;
        for (int i = 0; i < node->late_count; i++)
            is_read[node->late[i].value] |= node->late[i].reads_contents;
        for (int i = 0; i < TD_MAX_SUBGRAPHS && node->subgraphs[i]; i++)
            mark_graph(rewrite, is_read, node->subgraphs[i]);
    }
    for (int i = 0; i < graph->output_count; i++) is_read[graph->outputs[i]] = true;
}

static td_status drop_unpacked(td_rewrite *rewrite, td_module **module) {
    bool *is_read = td_per_value(rewrite, sizeof(bool)), drops_any = false;
    if (!is_read) return td_allocation_status(rewrite->job->error);
    mark_graph(rewrite, is_read, &rewrite->from->graph);
    for (td_id value = 0; value < rewrite->from->value_count; value++) {
        const td_ndarray *constant = rewrite->from->values[value].constant;
        if (!constant || !constant->packed || is_read[value]) continue;
        int64_t *numbers;
        TD_ALLOCATE(numbers, 2 * constant->layout.rank, rewrite->scratch, rewrite->job->error);
        td_ndarray zeros = td_stand_in(constant->layout, numbers);
        zeros.packed = constant->packed;
        td_replace_with_constant(rewrite, value, &zeros);
        drops_any = true;
    }
    return drops_any ? td_rewrite_module(rewrite, module) : TD_OK;
}

td_status td_drop_unpacked(td_module **module, td_job *job) {
    return td_apply_pass(module, job, drop_unpacked, NULL);
}
