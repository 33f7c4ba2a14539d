#include "engine/plan/step.h"

#include <stdio.h>

#include "base/log.h"
#include "kernels/layout/channels.h"

/* td_map writes in row-major order, so it is shown the transposes. */
static void transpose_operands(const td_step *step, td_view *views) {
    const td_layout shape = step->outputs[0]->layout;
    for (td_view *view = views; view < views + step->input_count + step->output_count; view++) {
        td_view_broadcast(view, shape.rank, shape.shape);
        td_view_move_channels_last(view);
    }
}

static td_status call_kernel(void *argument) {
    td_step_call *self = argument;
    const td_step *step = self->step;
    td_job *job = self->job;
    td_view *outputs = self->views + step->input_count;
    if (step->chain) {
        if (step->is_channels_last) transpose_operands(step, self->views);
        const td_map_program program = {step->input_count, step->chain_length, step->output_count,
                                        step->chain};
        const int refused = td_map(&job->runtime, &program, self->views, outputs);
        if (refused < 0) return TD_OK;
        if (step->chain_length > 1) self->blamed = step->chain_nodes[refused];
        return td_fail(job->error, TD_INVALID_VALUE, "%s", self->blamed->entry->op->refusal);
    }
    const td_op *op = step->node->entry->op;
    return op->run(&(td_call){op, step->config, step->node->given_keys, step->input_count, step->output_count,
                              self->views, outputs, job->error, step->state, .packed = self->packed,
                              .runtime = &job->runtime, .allocator = self->allocator, .undo = self->undo});
}

static void log_fault(const td_step_call *call) {
    char inputs[400] = "";
    for (int i = 0; i < call->step->input_count && i < TD_MAP_MAX_INPUTS; i++) {
        const td_place *input = call->step->inputs[i];
        const size_t used = strlen(inputs);
        snprintf(inputs + used, sizeof inputs - used, "%s%s", i ? ", " : "",
                 input ? td_layout_text(input->layout).text : "nil");
    }
    td_log_limited(TD_LOG_ERROR, "kernel_fault", "%s(%s) crashed with %s", td_node_name(call->step->node),
                   inputs, td_signal_name(call->job->signal));
}

td_status td_call_step(td_step_call *call) {
    call->blamed = call->step->node;
    if (!call->step->has_work) return TD_OK;
    call->job->nanoseconds = call->step->nanoseconds;
    if (call->step->updates)
        call->job->nanoseconds += td_copy_nanoseconds(call->step->inputs[0]->storage->bytes);
    const td_status status = td_job_run(call->job, call_kernel, call);
    if (status == TD_KERNEL_FAULT) log_fault(call);
    return status;
}
