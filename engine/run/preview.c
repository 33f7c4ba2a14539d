#include "engine/run/preview.h"

#include "engine/run/lookup.h"
#include "engine/run/registers.h"
#include "engine/run/rules.h"
#include "engine/run/steps.h"

static td_status set_layout(td_execution *execution, td_id value, td_layout layout) {
    return td_set_register(execution, td_register_of(execution, value), &(td_ndarray){layout});
}

static td_layout layout_of(const td_execution *execution, td_id value) {
    const td_module_value *own = &execution->module->values[value];
    return (own->constant ?: &execution->registers[own->register_index])->layout;
}

static td_status preview_subgraph(td_execution *execution, const td_node *node, int index, bool *is_known) {
    const td_module_graph *graph = node->subgraphs[index];
    for (int i = 0; i < graph->input_count; i++) {
        int64_t numbers[2 * TD_MAX_RANK];
        td_layout layout = layout_of(execution, i < node->carries ? node->first_output + i : node->inputs[i]);
        if (i >= node->carries) layout = td_slice_of(&(td_ndarray){layout}, 0, numbers).layout;
        TD_TRY(set_layout(execution, graph->inputs[i], layout));
    }
    execution->depth++;
    const td_status status = td_preview_graph(execution, graph, is_known);
    execution->depth--;
    return status;
}

/* A branch may well be wrong for the shapes at which it is not taken, so its errors wait until it is. */
static td_status preview_if(td_execution *execution, const td_node *node, bool *is_known) {
    if (td_check_predicate(&(td_ndarray){layout_of(execution, node->inputs[0])}, execution->job->error))
        return td_blame_node(node, execution->job->error);
    for (int branch = TD_THEN; branch <= TD_ELSE && *is_known; branch++) {
        if (preview_subgraph(execution, node, branch, is_known)) *is_known = false;
        for (int i = 0; i < node->output_count && *is_known; i++) {
            const td_layout given = layout_of(execution, node->subgraphs[branch]->outputs[i]);
            if (branch == TD_THEN) TD_TRY(set_layout(execution, node->first_output + i, given));
            *is_known = td_layout_same_type(given, layout_of(execution, node->first_output + i));
        }
    }
    return TD_OK;
}

static td_status preview_condition(td_execution *execution, const td_node *loop) {
    bool is_known = true;
    TD_TRY(preview_subgraph(execution, loop, TD_COND, &is_known));
    const td_id predicate = loop->subgraphs[TD_COND]->outputs[0];
    return is_known
               ? td_check_predicate(&(td_ndarray){layout_of(execution, predicate)}, execution->job->error)
               : TD_OK;
}

/* The carries keep their types, so what follows the loop can be checked even where its body cannot. */
static td_status preview_body(td_execution *execution, const td_node *loop, int64_t length, bool *is_known) {
    bool knows_body = true;
    TD_TRY(preview_subgraph(execution, loop, TD_BODY, &knows_body));
    *is_known = knows_body || loop->output_count == loop->carries;
    for (int i = 0; i < loop->output_count && knows_body; i++) {
        const td_layout given = layout_of(execution, loop->subgraphs[TD_BODY]->outputs[i]);
        if (i < loop->carries) {
            TD_TRY(td_check_body_output(execution, loop, i, given));
            continue;
        }
        td_view stack;
        int64_t numbers[2 * TD_MAX_RANK];
        TD_TRY(td_stack_layout(given, length, &stack, execution->job->error));
        TD_TRY(set_layout(execution, loop->first_output + i, td_layout_in(&stack, numbers)));
    }
    return TD_OK;
}

td_status td_preview_scan_results(td_execution *execution, const td_node *scan, bool *is_known) {
    return preview_body(execution, scan, 0, is_known);
}

static td_status preview_loop(td_execution *execution, const td_node *loop, bool *is_known) {
    td_error *error = execution->job->error;
    int64_t length = 0;
    if (loop->is_elastic) {
        *is_known = false;
        return TD_OK;
    }
    if (td_scan_length(execution, loop, &length)) return td_blame_node(loop, error);
    for (int i = 0; i < loop->carries; i++)
        TD_TRY(set_layout(execution, loop->first_output + i, layout_of(execution, loop->inputs[i])));
    if (loop->kind == TD_NODE_WHILE && preview_condition(execution, loop))
        return td_blame_subgraph(loop, TD_COND, error);
    return preview_body(execution, loop, length, is_known) ? td_blame_subgraph(loop, TD_BODY, error) : TD_OK;
}

td_status td_preview_graph(td_execution *execution, const td_module_graph *graph, bool *is_known) {
    for (const td_stage *stage = graph->stages; stage < graph->stages + graph->stage_count && *is_known;
         stage++) {
        const td_plan *plan;
        if (!(*is_known = stage->nodes->kind != TD_NODE_CALL)) break;
        if (stage->nodes->kind != TD_NODE_OP) {
            TD_TRY((stage->nodes->kind == TD_NODE_IF ? preview_if : preview_loop)(execution, stage->nodes,
                                                                                  is_known));
            continue;
        }
        TD_TRY(td_find_plan(execution, stage, TD_PLAN_ALL, &plan));
        if ((*is_known = plan && !plan->has_unknown_extents)) TD_TRY(td_preview_results(execution, plan));
    }
    return TD_OK;
}
