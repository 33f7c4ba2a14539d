/* Plans and runs a request whose names have been bound. */
#include <math.h>

#include "base/clock.h"
#include "server/rpc/request.h"

enum { QUICKLY_PLANNED_NODES = 16, OUTPUT_NANOSECONDS = 200, PLAIN_VALUE_NANOSECONDS = 20 };

/* An update in place cannot be stopped, so under a deadline a long one works on a copy. */
#define LONGEST_COMMITMENT_UNDER_DEADLINE (2 * TD_MILLISECOND)

static td_status check_into(const td_target *target, td_layout layout, td_error *error) {
    td_view room;
    td_layout_view(layout, NULL, &room);
    TD_TRY(td_read_expected_type(target, &room, error));
    if (room.dtype == layout.dtype &&
        td_layout_same_shape(layout, (td_layout){room.dtype, room.rank, room.shape}))
        return td_check_shm_range(target->shm, target->offset, layout, error);
    return td_fail(error, room.dtype == layout.dtype ? TD_SHAPE_MISMATCH : TD_DTYPE_MISMATCH,
                   "the output is %s%s, but into has room for %s%s", td_dtype_text(layout.dtype),
                   td_list_text(layout.rank, layout.shape).text, td_dtype_text(room.dtype),
                   td_shape_text(&room).text);
}

static td_status check_targets(td_request *request) {
    td_run *run = &request->run;
    td_error *error = &request->error;
    int count = run->plan->output_count;
    if (!run->targets) {
        TD_ALLOCATE(run->targets, count, request->arena, error);
        memset(run->targets, 0, (size_t)count * sizeof *run->targets);
        request->target_count = count;
    }
    TD_TRY(td_check_target_count(request, count));
    td_write *write = request->writes;
    for (int i = 0; i < count; i++) {
        td_layout layout = run->plan->outputs[i]->layout;
        const td_target *target = &run->targets[i];
        if (target->destination == TD_TO_SHM) {
            TD_TRY(check_into(target, layout, error));
        } else if (target->destination == TD_TO_STORE) {
            if (!(write++->binding = td_binding_new(target->name, layout.rank, error))) return error->code;
        } else if (td_layout_bytes(layout) > UINT32_MAX) {
            return td_fail(error, TD_LIMIT_EXCEEDED,
                           "output %d has %zu bytes; a reply can carry %" PRIu32
                           " at most, so use store or into",
                           i, td_layout_bytes(layout), UINT32_MAX);
        }
    }
    return TD_OK;
}

td_status td_plan_request(td_request *request, bool quickly) {
    td_run *run = &request->run;
    const td_graph *graph = run->graph;
    if (request->graph.is_preparing ||
        (quickly && (!request->is_small || graph->output_count > QUICKLY_PLANNED_NODES)))
        return TD_OK;
    if (request->program) {
        TD_TRY(td_prepared_plan(request->program->prepared, run->operands, !quickly, &request->kept_plan,
                                &request->error));
        if (!request->kept_plan) return TD_OK;
        run->plan = td_kept_plan_get(request->kept_plan);
    } else {
        if (quickly && (graph->node_count > QUICKLY_PLANNED_NODES || graph->is_slow_to_plan)) return TD_OK;
        TD_TRY(td_plan_graph(graph, run->operands, false, request->arena, &request->plan, &request->error));
        run->plan = &request->plan;
    }
    run->longest_commitment = request->time_limit < 0 ? INFINITY : LONGEST_COMMITMENT_UNDER_DEADLINE;
    return check_targets(request);
}

static double reply_nanoseconds(const td_request *request) {
    const td_run *run = &request->run;
    double total = OUTPUT_NANOSECONDS * (double)run->plan->output_count;
    for (int i = 0; request->wants_values && i < run->plan->output_count; i++)
        if (run->targets[i].destination == TD_TO_REPLY)
            total += PLAIN_VALUE_NANOSECONDS * (double)td_layout_count(run->plan->outputs[i]->layout);
    return total;
}

double td_request_nanoseconds(const td_request *request) {
    return td_run_nanoseconds(&request->run) + reply_nanoseconds(request);
}

static td_status check_shared_memory(const td_request *request, td_error *error) {
    const td_run *run = &request->run;
    for (const td_operand *operand = run->operands; operand < run->operands + run->graph->operand_count;
         operand++)
        if (operand->shm && !operand->tensor.buffer)
            TD_TRY(td_check_shm_range(operand->shm, operand->offset, operand->tensor.layout, error));
    for (int i = 0; request->has_into && i < request->target_count; i++)
        if (run->targets[i].shm)
            TD_TRY(td_check_shm_range(run->targets[i].shm, run->targets[i].offset,
                                      run->plan->outputs[i]->layout, error));
    return TD_OK;
}

static td_status prepare(td_request *request) {
    td_prepared *prepared;
    TD_ALLOCATE(prepared, 1, request->arena, &request->error);
    TD_TRY(td_prepare(&request->graph, &request->job, prepared));
    td_binding *binding = td_binding_new(request->name, 0, &request->error);
    if (!binding) return request->error.code;
    request->writes->binding = binding;
    binding->prepared = request->prepared = prepared;
    return TD_OK;
}

td_status td_compute(td_request *request) {
    td_run *run = &request->run;
    if (request->graph.is_preparing) return prepare(request);
    if (!run->plan) TD_TRY(td_plan_request(request, false));
    td_status status = td_run_steps(run);
    if (!status) status = td_run_deliver(run);
    td_run_clear(run);
    /* Truncation comes first: zeros in place of the client's bytes may be what a kernel has complained of. */
    if (request->job.shared.count > 0) TD_TRY(check_shared_memory(request, &request->error));
    if (status) return status;

    td_write *write = request->writes;
    for (int i = 0; i < run->plan->output_count; i++)
        if (run->targets[i].destination == TD_TO_STORE)
            td_binding_hold(write++->binding, &run->targets[i].result);
    request->job.nanoseconds = reply_nanoseconds(request);
    return TD_OK;
}
