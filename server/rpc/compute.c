/* Takes a request whose names have been bound through the engine. */
#include "engine/passes/passes.h"
#include "server/rpc/request.h"
#include "server/util/settings.h"

enum { QUICK_OUTPUTS = 16, OUTPUT_NANOSECONDS = 200, PLAIN_VALUE_NANOSECONDS = 20 };

/* ---- Where the outputs go ---- */

static td_status check_into(const td_target *target, td_layout layout, td_error *error) {
    td_view room;
    td_layout_view(layout, NULL, &room);
    TD_TRY(td_read_expected_type(target, &room, error));
    const td_layout expected = {room.dtype, room.rank, room.shape};
    if (td_layout_same_type(layout, expected))
        return td_check_shm_range(target->shm, target->offset, layout, error);
    return td_fail(error, room.dtype == layout.dtype ? TD_SHAPE_MISMATCH : TD_DTYPE_MISMATCH,
                   "the output is %s, but into has room for %s", td_layout_text(layout).text,
                   td_layout_text(expected).text);
}

static td_status make_binding(td_write *write, int rank, td_error *error) {
    if (!write->binding) write->binding = td_binding_new(write->lock.key, rank, error);
    return write->binding ? TD_OK : error->code;
}

/* As soon as the outputs' shapes are known: before the run, unless they depend on data. */
static td_status check_targets(td_rpc_request *request) {
    td_computation *computation = request->computation;
    td_error *error = &request->error;
    td_write *write = request->writes;
    for (int i = 0; i < computation->targets.count; i++) {
        const td_target *target = &computation->targets.items[i];
        const td_ndarray *output;
        TD_TRY(td_execution_output(&computation->execution, i, &output));
        const td_layout layout = output->layout;
        if (target->destination == TD_TO_SHM)
            TD_TRY(check_into(target, layout, error));
        else if (target->destination == TD_TO_STORE)
            TD_TRY(make_binding(write++, layout.rank, error));
        else if (td_layout_bytes(layout) > UINT32_MAX)
            return td_fail(error, TD_LIMIT_EXCEEDED,
                           "output %d has %zu bytes; a reply can carry %" PRIu32
                           " at most, so use store or into",
                           i, td_layout_bytes(layout), UINT32_MAX);
    }
    return TD_OK;
}

static td_status make_targets(td_rpc_request *request, int count) {
    td_targets *targets = &request->computation->targets;
    if (targets->items) return td_check_target_count(request, count);
    TD_ALLOCATE(targets->items, count, request->arena, &request->error);
    memset(targets->items, 0, (size_t)count * sizeof *targets->items);
    targets->count = count;
    return TD_OK;
}

/* ---- Operands ---- */

static bool needs_own_copy(const td_operand *operand) {
    return operand->shm && (operand->is_constant || operand->has_raw_bools);
}

static td_status load_operand(td_rpc_request *request, const td_operand *operand, td_ndarray *tensor) {
    if (needs_own_copy(operand)) {
        TD_TRY(td_copy_tensor(&request->job, tensor, !td_layout_is_dense(tensor->layout, false),
                              request->arena));
        TD_TRY(td_check_shm_range(operand->shm, operand->offset, tensor->layout, &request->error));
    }
    if (operand->has_raw_bools && tensor->data)
        td_normalize_bools(tensor->data, td_layout_bytes(tensor->layout));
    return TD_OK;
}

static td_status check_shared_memory(td_rpc_request *request) {
    const td_computation *computation = request->computation;
    const td_operands *operands = &computation->message.operands;
    for (const td_operand *operand = operands->items; operand < operands->items + operands->count; operand++)
        if (operand->shm && !needs_own_copy(operand))
            TD_TRY(
                td_check_shm_range(operand->shm, operand->offset, operand->tensor.layout, &request->error));
    for (int i = 0; computation->targets.has_into && i < computation->targets.count; i++) {
        const td_target *target = &computation->targets.items[i];
        if (target->shm && target->result.data)
            TD_TRY(td_check_shm_range(target->shm, target->offset, target->result.layout, &request->error));
    }
    return TD_OK;
}

/* ---- Planning ---- */

static td_status open_execution(td_rpc_request *request) {
    td_computation *computation = request->computation;
    td_graph_message *message = &computation->message;
    td_execution *execution = &computation->execution;
    if (computation->prepared)
        TD_TRY(td_conform_inputs(&computation->prepared->prepared->signature, &message->operands,
                                 &request->job));
    TD_TRY(make_targets(request, message->module->graph.output_count));
    TD_TRY(td_execution_open(execution, message->module, &request->job, request->arena));
    execution->commit_by = computation->is_durable ? 0 : request->deadline;
    execution->loans = computation->loans;
    execution->loan_count = computation->loan_count;
    for (int i = 0; i < message->module->graph.input_count; i++) {
        td_ndarray *tensor = &message->operands.items[i].tensor;
        *td_execution_input(execution, i) = *tensor;
        tensor->buffer = tensor->packed = NULL;
    }
    return TD_OK;
}

static td_status plan(td_rpc_request *request, td_plan_effort effort) {
    td_computation *computation = request->computation;
    if (!computation->execution.module) TD_TRY(open_execution(request));
    TD_TRY(td_execution_plan(&computation->execution, effort));
    return computation->execution.is_planned ? check_targets(request) : TD_OK;
}

static double reply_nanoseconds(const td_rpc_request *request, int index, td_layout layout) {
    if (request->computation->targets.items[index].destination != TD_TO_REPLY) return OUTPUT_NANOSECONDS;
    const double for_value = request->translator     ? request->translator->value_nanoseconds
                             : request->wants_values ? PLAIN_VALUE_NANOSECONDS
                                                     : 0;
    return OUTPUT_NANOSECONDS + (for_value > 0 ? for_value * (double)td_layout_count(layout) : 0);
}

td_status td_estimate_request(td_rpc_request *request, double *nanoseconds) {
    td_computation *computation = request->computation;
    if (computation->has_started || !computation->execution.is_planned) {
        /* Readers wait for one that has begun, so that goes with the short jobs. */
        const td_module *module = computation->message.module; /* NULL for a model that has yet to be read */
        const bool may_be_long = !computation->has_started && !(module && td_module_is_straight(module));
        *nanoseconds = may_be_long ? TD_LONG_JOB_TIME : TD_MILLISECOND;
        return TD_OK;
    }
    const td_operands *operands = &computation->message.operands;
    *nanoseconds = td_execution_nanoseconds(&computation->execution);
    for (const td_operand *operand = operands->items; operand < operands->items + operands->count; operand++)
        if (operand->has_raw_bools || needs_own_copy(operand))
            *nanoseconds += td_copy_nanoseconds(td_layout_bytes(operand->tensor.layout));
    for (int i = 0; i < computation->targets.count; i++) {
        const td_ndarray *output;
        TD_TRY(td_execution_output(&computation->execution, i, &output));
        *nanoseconds +=
            td_delivery_nanoseconds(computation, i, output) + reply_nanoseconds(request, i, output->layout);
    }
    return TD_OK;
}

td_status td_plan_quickly(td_rpc_request *request) {
    td_computation *computation = request->computation;
    if (computation->message.late_error) return (request->error = *computation->message.late_error).code;
    const td_module *module = computation->message.module;
    if (computation->is_preparing || !td_module_is_straight(module) || !request->is_small ||
        module->graph.output_count > QUICK_OUTPUTS)
        return TD_OK;
    /* A prepared graph's constants may be large, and a plan may have to convert one. */
    TD_TRY(plan(request, computation->runs_prepared ? TD_PLAN_IF_CACHED : TD_PLAN_IF_QUICK));
    if (computation->execution.is_planned) td_execution_ask_early(&computation->execution);
    return TD_OK;
}

/* ---- Running ---- */

static td_status prepare(td_rpc_request *request) {
    td_graph_message *message = &request->computation->message;
    for (td_operand *operand = message->operands.items;
         operand < message->operands.items + message->operands.count; operand++)
        TD_TRY(load_operand(request, operand, &operand->tensor));
    TD_TRY(make_binding(request->writes, 0, &request->error));
    td_definition *definition = request->computation->definition;
    td_prepared **prepared = &request->writes->binding->prepared;
    if (request->computation->is_durable) {
        TD_ALLOCATE(request->computation->transcript, 1, request->arena, &request->error);
        TD_TRY(
            td_transcribe(definition, &message->operands, request->computation->transcript, &request->error));
    }
    TD_TRY(td_prepare(definition, message, &request->job, prepared));
    return td_prepared_set_batch(*prepared, definition->batch, &request->error);
}

static td_status start_profile(td_rpc_request *request) {
    td_computation *computation = request->computation;
    TD_ALLOCATE(computation->profile, 1, request->arena, &request->error);
    *(computation->execution.profile = computation->profile) = (td_profile){0};
    if (!computation->wants_profile) return TD_OK;
    return td_profile_keep_rows(computation->profile, computation->message.module, request->arena,
                                &request->error);
}

static td_status start(td_rpc_request *request, bool is_on_worker) {
    td_computation *computation = request->computation;
    td_execution *execution = &computation->execution;
    td_graph_message *message = &computation->message;
    /* A plan skips the dead nodes of its own stage, but would compute what those of a later one read. */
    if (!computation->runs_prepared && !td_module_is_straight(message->module))
        TD_TRY(td_drop_dead_nodes(&message->module, &request->job));
    if (!execution->is_planned) TD_TRY(plan(request, TD_PLAN_ALL));
    request->job.is_paused = execution->is_planned &&
                             td_workers_revise_estimate(&request->job, td_execution_nanoseconds(execution));
    if (request->job.is_paused) return TD_OK;

    for (int i = 0; i < message->operands.count; i++) { /* those past the module's inputs are its callees' */
        td_operand *operand = &message->operands.items[i];
        TD_TRY(load_operand(request, operand,
                            i < message->module->graph.input_count ? td_execution_input(execution, i)
                                                                   : &operand->tensor));
    }

    if (execution->is_planned && computation->targets.has_into) {
        const td_ndarray *output;
        TD_TRY(td_execution_output(execution, 0, &output));
        execution->destination = td_direct_destination(computation, output->layout);
    }
    execution->may_pause = is_on_worker;
    const bool may_be_slow = is_on_worker && !request->op && td_settings.slow_ms > 0;
    return computation->wants_profile || may_be_slow ? start_profile(request) : TD_OK;
}

static td_status run(td_rpc_request *request) {
    td_computation *computation = request->computation;
    TD_TRY(td_execution_run(&computation->execution));
    if (td_request_has_stopped(request)) return TD_OK;
    if (!computation->execution.is_planned) TD_TRY(check_targets(request));
    return td_deliver(computation);
}

td_status td_compute(td_rpc_request *request, bool is_on_worker) {
    td_computation *computation = request->computation;
    if (computation->is_preparing) return prepare(request);
    td_status status = computation->has_started ? TD_OK : start(request, is_on_worker);
    if (request->job.is_paused) return TD_OK;
    computation->has_started = true;
    if (!status) status = run(request);
    if (td_request_has_stopped(request)) return TD_OK;
    /* Truncation comes first: zeros in place of the client's bytes may be what a kernel has complained of. */
    if (request->job.shared.count > 0) status = check_shared_memory(request) ?: status;
    for (int i = 0; status && i < computation->loan_count; i++) td_loan_undo(&computation->loans[i]);
    if (status && computation->prepared)
        td_explain_mismatch(&computation->prepared->prepared->signature, &computation->message.operands,
                            &request->error);
    if (status) return status;

    td_write *write = request->writes;
    request->job.nanoseconds = 0;
    for (int i = 0; i < computation->targets.count; i++) {
        const td_target *target = &computation->targets.items[i];
        if (target->destination == TD_TO_STORE) td_binding_hold(write++->binding, &target->result);
        request->job.nanoseconds += reply_nanoseconds(request, i, target->result.layout);
    }
    return TD_OK;
}
