#include "engine/passes/passes.h"
#include "engine/passes/rewrite.h"

static td_status capture(td_rewrite *rewrite, td_module **module) {
    const td_ndarray *const *tensors = rewrite->context;
    const td_module_graph *graph = &rewrite->from->graph;
    for (int i = 0; i < graph->input_count; i++)
        if (tensors[i]) td_replace_with_constant(rewrite, graph->inputs[i], tensors[i]);
    return td_rewrite_module(rewrite, module);
}

td_status td_capture_inputs(td_module **module, const td_ndarray *const *tensors, td_job *job) {
    return td_apply_pass(module, job, capture, (void *)tensors);
}
