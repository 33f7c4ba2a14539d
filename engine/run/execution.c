#include "engine/run/execution.h"

#include "base/clock.h"
#include "engine/run/call.h"
#include "engine/run/control.h"
#include "engine/run/lookup.h"
#include "engine/run/preview.h"
#include "engine/run/registers.h"
#include "engine/run/steps.h"

td_status td_execution_open(td_execution *execution, td_module *module, td_job *job, td_arena *arena) {
    memset(execution, 0, offsetof(td_execution, frames));
    execution->job = job;
    execution->arena = arena;

    execution->step = -1;
    execution->buffers = td_no_items();
    execution->frames[0] = (td_frame){&module->graph};

    const size_t registers = (size_t)module->register_count;
    const size_t bytes = registers * (sizeof(td_ndarray) + sizeof(td_layout_room)) +
                         (size_t)module->stage_count * sizeof(td_stage_memo);
    void *memory = td_arena_allocate(arena, bytes, 1, job->error);
    if (!memory) return td_allocation_status(job->error);
    execution->registers = memset(memory, 0, bytes);
    execution->rooms = (td_layout_room *)(execution->registers + registers);
    execution->memos = (td_stage_memo *)(execution->rooms + registers);
    execution->module = td_module_retain(module);
    return TD_OK;
}

td_status td_execution_plan(td_execution *execution, td_plan_effort effort) {
    const td_module_graph *graph = &execution->module->graph;
    if (!td_module_is_straight(execution->module))
        return effort == TD_PLAN_ALL ? td_preview_graph(execution, graph, &(bool){true}) : TD_OK;
    if (graph->stage_count > 0) {
        const td_plan *plan;
        TD_TRY(td_find_plan(execution, graph->stages, effort, &plan));
        if (!plan || plan->has_unknown_extents) return TD_OK;
        TD_TRY(td_preview_results(execution, plan));
    }
    execution->is_planned = true;
    return TD_OK;
}

double td_execution_nanoseconds(const td_execution *execution) {
    return execution->module->stage_count > 0 ? td_plan_nanoseconds(execution, execution->memos->plan) : 0;
}

void td_execution_ask_early(td_execution *execution) {
    if (execution->loan_count == 0 || execution->loan_state != TD_LOANS_OFFERED ||
        execution->module->stage_count == 0)
        return;
    const td_plan *plan = execution->memos->plan;
    if (plan->has_updates && plan->nanoseconds < TD_MILLISECOND) execution->loan_state = TD_LOANS_WANTED;
}

static td_status advance(td_execution *execution) {
    td_frame *frame = &execution->frames[execution->depth];
    if (frame->stage == frame->graph->stage_count) return td_end_subgraph_run(execution);
    const td_stage *stage = &frame->graph->stages[frame->stage];
    if (stage->nodes->kind == TD_NODE_CALL) return td_run_call(execution, stage);
    if (stage->nodes->kind != TD_NODE_OP) return td_begin_control_flow(execution, stage);
    TD_TRY(td_run_stage(execution, stage));
    frame->stage += execution->step < 0;
    return TD_OK;
}

static td_status blame_enclosing_nodes(const td_execution *execution) {
    for (const td_frame *frame = &execution->frames[execution->depth]; frame > execution->frames; frame--)
        td_blame_subgraph(frame[-1].graph->stages[frame[-1].stage].nodes, frame->subgraph,
                          execution->job->error);
    return execution->job->error->code;
}

static bool has_ended(const td_execution *execution) {
    return execution->depth == 0 && execution->frames->stage == execution->module->graph.stage_count;
}

td_status td_execution_run(td_execution *execution) {
    if (execution->profile) td_profile_resume(execution->profile);
    while (!has_ended(execution)) {
        if (advance(execution)) return blame_enclosing_nodes(execution);
        if (!td_execution_has_stopped(execution) && (has_ended(execution) || !td_gives_way(execution)))
            continue;
        if (execution->profile) td_profile_pause(execution->profile);
        break;
    }
    return TD_OK;
}

td_status td_execution_output(td_execution *execution, int index, const td_ndarray **output) {
    return td_read_value(execution, execution->module->graph.outputs[index], output);
}

void td_execution_rewind(td_execution *execution) {
    td_empty_registers(execution, execution->module->graph.expiring);
    execution->frames->stage = 0;
}

void td_execution_close(td_execution *execution) {
    td_module *module = execution->module;
    if (!module) return;
    td_end_call(execution);
    for (int i = 0; i < execution->buffer_capacity; i++) td_tensor_release(&execution->buffers[i]);
    for (int i = 0; i < module->register_count; i++) {
        td_literal_clear(execution->registers[i].literal);
        td_tensor_release(&execution->registers[i]);
    }
    for (int i = 0; i < module->stage_count; i++) td_plan_release(execution->memos[i].plan);
    for (int i = 0; i < execution->spare_count; i++) td_buffer_release(execution->spares[i]);
    td_buffer_release(execution->workspace);
    td_module_release(module);
    execution->module = NULL;
}
