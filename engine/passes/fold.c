/* The constant nodes become a module of their own, which runs once. Subgraphs are left alone: a branch that
 * is never taken, or a loop that never ends, must not fail here. */
#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"
#include "engine/run/execution.h"

typedef struct {
    const td_module *module;
    bool *is_folded, *is_listed;
    bool has_variable_use;
    td_id *needed; /* the folded values that the rest reads */
    int needed_count;
} folding;

static bool is_folded(const folding *self, const td_node *node) {
    return node->kind == TD_NODE_OP && self->is_folded[node->first_output];
}

static void note_if_variable(void *context, td_id value) {
    folding *self = context;
    self->has_variable_use |= !self->module->values[value].constant && !self->is_folded[value];
}

static bool mark_folded(folding *self) {
    const td_module_graph *graph = &self->module->graph;
    bool folds_any = false;
    for (int at = 0; at < graph->node_count; at++) {
        const td_node *node = &graph->nodes[at];
        self->has_variable_use = node->kind != TD_NODE_OP || node->entry->op->debug;
        td_each_use(node, note_if_variable, self);
        for (int i = 0; i < node->output_count; i++)
            self->is_folded[node->first_output + i] = !self->has_variable_use;
        folds_any |= !self->has_variable_use;
    }
    return folds_any;
}

static void list_if_folded(void *context, td_id value) {
    folding *self = context;
    if (!self->is_folded[value] || self->is_listed[value]) return;
    self->is_listed[value] = true;
    self->needed[self->needed_count++] = value;
}

static void list_needed(folding *self, const td_module_graph *graph) {
    for (int at = 0; at < graph->node_count; at++) {
        const td_node *node = &graph->nodes[at];
        if (!is_folded(self, node)) td_each_use(node, list_if_folded, self);
        for (int i = 0; i < TD_MAX_SUBGRAPHS && node->subgraphs[i]; i++)
            list_needed(self, node->subgraphs[i]);
    }
    for (int i = 0; i < graph->output_count; i++) list_if_folded(self, graph->outputs[i]);
}

static td_status copy_if_folded(td_rewrite *rewrite, const td_node *node) {
    return is_folded(rewrite->context, node) ? td_copy_node(rewrite, node) : TD_OK;
}

static td_status copy_unless_folded(td_rewrite *rewrite, const td_node *node) {
    return is_folded(rewrite->context, node) ? TD_OK : td_copy_node(rewrite, node);
}

static td_status extract_folded(td_rewrite *rewrite, td_module **module) {
    const folding *self = rewrite->context;
    rewrite->visit = copy_if_folded;
    return td_rewrite_part(rewrite, self->needed, self->needed_count, module);
}

static td_status replace_folded(td_rewrite *rewrite, td_execution *execution, td_module **module) {
    const folding *self = rewrite->context;
    TD_TRY(td_execution_run(execution));
    for (int i = 0; i < self->needed_count; i++) {
        const td_ndarray *result;
        TD_TRY(td_execution_output(execution, i, &result));
        td_ndarray *constant = td_replace_with_constant(rewrite, self->needed[i], result);
        /* A slice must not keep all of a large constant alive. */
        if (result->is_partial && result->buffer &&
            td_layout_bytes(result->layout) < td_buffer_capacity(result->buffer))
            TD_TRY(td_copy_tensor(rewrite->job, constant, false, rewrite->scratch));
    }
    rewrite->visit = copy_unless_folded;
    return td_rewrite_module(rewrite, module);
}

static td_status fold_constants(td_rewrite *rewrite, td_module **module) {
    td_job *job = rewrite->job;
    folding self = {rewrite->from, td_per_value(rewrite, sizeof(bool)), td_per_value(rewrite, sizeof(bool)),
                    .needed = td_per_value(rewrite, sizeof(td_id))};
    if (!self.is_folded || !self.is_listed || !self.needed) return td_allocation_status(job->error);
    if (!mark_folded(&self)) return TD_OK;
    list_needed(&self, &rewrite->from->graph);

    td_module *constants = td_module_retain((td_module *)rewrite->from);
    td_execution execution = {0};
    td_status status = td_apply_pass(&constants, job, extract_folded, &self);
    if (!status) status = td_execution_open(&execution, constants, job, rewrite->scratch);
    rewrite->context = &self;
    if (!status) status = replace_folded(rewrite, &execution, module);
    rewrite->context = NULL;
    td_execution_close(&execution);
    td_module_release(constants);
    return status;
}

td_status td_fold_constants(td_module **module, td_job *job) {
    return td_apply_pass(module, job, fold_constants, NULL);
}
