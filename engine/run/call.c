#include "engine/run/call.h"

#include <assert.h>

#include "engine/run/registers.h"

static const td_ndarray *tensor_of(const td_execution *execution, td_id value) {
    return execution->module->values[value].constant
               ?: &execution->registers[td_register_of(execution, value)];
}

static const td_callee *callee_of(const td_execution *execution, const td_node *node) {
    return (const td_callee *)tensor_of(execution, node->inputs[node->input_count - 1])->data;
}

/* The inner execution clears its literals, so it gets ones of its own. */
static td_status pass_input(td_execution *inner, int index, const td_ndarray *tensor) {
    td_ndarray own = *tensor;
    if (tensor->literal) {
        TD_ALLOCATE(own.literal, 1, inner->arena, inner->job->error);
        *own.literal = (td_literal){tensor->literal->stored, tensor->literal->written};
    }
    td_tensor_retain(&own);
    *td_execution_input(inner, index) = own;
    return TD_OK;
}

static td_status begin(td_execution *execution, const td_node *node) {
    const td_callee *callee = callee_of(execution, node);
    const td_module_graph *graph = &callee->module->graph;
    td_job *job = execution->job;
    if (node->input_count - 1 != callee->parameter_count)
        return td_fail(job->error, TD_INVALID_REQUEST, "takes %d inputs, got %d", callee->parameter_count,
                       node->input_count - 1);
    TD_TRY(td_check_output_count(node, graph->output_count, job->error));
    td_arena *arena = td_arena_new(TD_NEED_TENSOR);
    td_execution *inner = arena ? td_arena_allocate(arena, 1, sizeof *inner, job->error) : NULL;
    if (!inner) {
        td_arena_free(arena);
        return td_memory_refusal(sizeof *inner, job->error);
    }
    execution->inner = inner;
    TD_TRY(td_execution_open(inner, callee->module, job, arena));
    inner->may_pause = execution->may_pause;
    for (int i = 0, parameter = 0; i < graph->input_count; i++) {
        TD_TRY(pass_input(inner, i, callee->inputs[i] ?: tensor_of(execution, node->inputs[parameter])));
        if (callee->inputs[i]) continue;
        if (callee->conform)
            TD_TRY(callee->conform(callee, parameter, td_execution_input(inner, i), arena, job));
        parameter++;
    }
    return td_execution_plan(inner, TD_PLAN_ALL);
}

/* An output without a buffer may lie in the inner execution's own memory. */
static td_status take_outputs(td_execution *execution, const td_node *node) {
    assert(execution->inner);
    for (int i = 0; i < node->output_count; i++) {
        const int index = td_register_of(execution, node->first_output + i);
        const td_ndarray *output;
        TD_TRY(td_execution_output(execution->inner, i, &output));
        td_ndarray own = *output;
        td_tensor_retain(&own);
        td_status status =
            own.buffer ? TD_OK : td_copy_tensor(execution->job, &own, false, execution->inner->arena);
        if (!status) status = td_share_with_register(execution, index, &own);
        td_tensor_release(&own);
        if (status) return status;
    }
    return TD_OK;
}

static td_status go_on(td_execution *execution, const td_node *node) {
    td_frame *frame = &execution->frames[execution->depth];
    if (!execution->inner) {
        frame->called = execution->profile ? td_profile_now(execution->profile, execution->depth) : 0;
        if (frame->called)
            TD_TRY(td_profile_control_flow(execution->profile, execution->depth, node, execution->module,
                                           execution->registers));
        TD_TRY(begin(execution, node));
    }
    TD_TRY(td_execution_run(execution->inner));
    if (execution->job->is_paused) return TD_OK;
    TD_TRY(take_outputs(execution, node));
    if (frame->called) td_profile_count(execution->profile, execution->depth, node, frame->called);
    return TD_OK;
}

td_status td_run_call(td_execution *execution, const td_stage *stage) {
    if (go_on(execution, stage->nodes)) {
        td_error_prefix(execution->job->error,
                        "%s: ", td_quote(callee_of(execution, stage->nodes)->name).text);
        return td_blame_node(stage->nodes, execution->job->error);
    }
    if (execution->job->is_paused) return TD_OK;
    td_end_call(execution);
    td_empty_registers(execution, stage->expiring);
    execution->frames[execution->depth].stage++;
    return TD_OK;
}

void td_end_call(td_execution *execution) {
    td_execution *inner = execution->inner;
    if (!inner) return;
    td_execution_close(inner);
    td_arena_free(inner->arena);
    execution->inner = NULL;
}
