#include "engine/run/control.h"

#include "engine/run/preview.h"
#include "engine/run/registers.h"
#include "engine/run/rules.h"
#include "kernels/layout/copy.h"

/* The frame of the node's subgraphs. Between two of them, the execution is in the node's own graph. */
static td_frame *inner_frame(td_execution *execution) { return &execution->frames[execution->depth + 1]; }

static td_ndarray *output_of(td_execution *execution, const td_node *node, int index) {
    return &execution->registers[td_register_of(execution, node->first_output + index)];
}

static td_status pass_value(td_execution *execution, td_id from, td_id to) {
    const td_ndarray *tensor;
    TD_TRY(td_read_value(execution, from, &tensor));
    return td_share_with_register(execution, td_register_of(execution, to), tensor);
}

static td_status enter(td_execution *execution, const td_node *node, int subgraph) {
    td_frame *frame = &execution->frames[++execution->depth];
    frame->graph = node->subgraphs[subgraph];
    frame->subgraph = subgraph;
    frame->stage = 0;
    return TD_OK;
}

static td_status finish(td_execution *execution, const td_stage *stage) {
    td_empty_registers(execution, stage->expiring);
    const int64_t entered = inner_frame(execution)->entered;
    if (entered) td_profile_count(execution->profile, execution->depth, stage->nodes, entered);
    execution->frames[execution->depth].stage++;
    return TD_OK;
}

/* ---- Predicates ---- */

typedef struct {
    const td_ndarray *tensor;
    bool holds;
} predicate_reading;

static td_status load_predicate(void *argument) {
    predicate_reading *self = argument;
    const td_scalar number = td_scalar_load(self->tensor->layout.dtype, self->tensor->data);
    self->holds = td_scalar_real(number) != 0 || number.imaginary != 0;
    return TD_OK;
}

/* Under the guard, as it may lie in shared memory. That is also where an endless loop is stopped. */
static td_status read_predicate(td_execution *execution, td_id value, bool *holds) {
    predicate_reading reading;
    TD_TRY(td_read_value(execution, value, &reading.tensor));
    TD_TRY(td_check_predicate(reading.tensor, execution->job->error));
    TD_TRY(td_job_run(execution->job, load_predicate, &reading));
    *holds = reading.holds;
    return TD_OK;
}

/* ---- Loops ---- */

static td_status enter_condition(td_execution *execution, const td_node *loop) {
    for (int i = 0; i < loop->carries; i++)
        TD_TRY(pass_value(execution, loop->first_output + i, loop->subgraphs[TD_COND]->inputs[i]));
    return enter(execution, loop, TD_COND);
}

static int64_t position_of(const td_node *scan, const td_frame *frame) {
    return scan->reverse ? frame->length - 1 - frame->iteration : frame->iteration;
}

static td_status enter_body(td_execution *execution, const td_node *loop) {
    const td_module_graph *body = loop->subgraphs[TD_BODY];
    for (int i = 0; i < loop->carries; i++) {
        td_ndarray *carry = output_of(execution, loop, i);
        TD_TRY(td_set_register(execution, td_register_of(execution, body->inputs[i]), carry));
        carry->buffer = carry->packed = NULL;
    }
    for (int i = loop->carries; i < body->input_count; i++) {
        const td_ndarray *sequence;
        int64_t numbers[2 * TD_MAX_RANK];
        TD_TRY(td_read_value(execution, loop->inputs[i], &sequence));
        const td_ndarray slice = td_slice_of(sequence, position_of(loop, inner_frame(execution)), numbers);
        TD_TRY(td_share_with_register(execution, td_register_of(execution, body->inputs[i]), &slice));
    }
    return enter(execution, loop, TD_BODY);
}

static td_status allocate_stack(td_execution *execution, const td_node *scan, int index, td_layout result) {
    td_view stack;
    int64_t numbers[2 * TD_MAX_RANK];
    TD_TRY(td_stack_layout(result, inner_frame(execution)->length, &stack, execution->job->error));
    TD_TRY(td_set_register(execution, td_register_of(execution, scan->first_output + index),
                           &(td_ndarray){td_layout_in(&stack, numbers)}));
    return td_fill_tensor(execution, output_of(execution, scan, index), td_view_bytes(&stack));
}

typedef struct {
    td_execution *execution;
    const td_node *scan;
} stacking;

static td_status stack_results(void *argument) {
    enum { SMALL_BYTES = 4096 };
    const stacking *self = argument;
    td_execution *execution = self->execution;
    const td_node *scan = self->scan;
    for (int i = scan->carries; i < scan->output_count; i++) {
        const td_ndarray *result;
        td_view from, to;
        TD_TRY(td_read_value(execution, scan->subgraphs[TD_BODY]->outputs[i], &result));
        td_layout_view(result->layout, result->data, &from);
        const size_t bytes = td_view_bytes(&from);
        to.data =
            output_of(execution, scan, i)->data + (size_t)position_of(scan, inner_frame(execution)) * bytes;
        if (bytes == 0 || (bytes <= SMALL_BYTES && td_view_is_row_major(&from))) {
            memcpy(to.data, from.data, bytes);
            continue;
        }
        td_set_shape(&to, from.dtype, from.rank, from.shape);
        td_view_set_row_major(&to);
        td_copy(&execution->job->runtime, &to, &from);
    }
    return TD_OK;
}

static td_status take_body_outputs(td_execution *execution, const td_node *loop) {
    const td_module_graph *body = loop->subgraphs[TD_BODY];
    for (int i = 0; i < loop->output_count; i++) {
        const td_ndarray *given;
        TD_TRY(td_read_value(execution, body->outputs[i], &given));
        if (i >= loop->carries && inner_frame(execution)->iteration == 0)
            TD_TRY(allocate_stack(execution, loop, i, given->layout));
        TD_TRY(td_check_body_output(execution, loop, i, given->layout));
        if (i < loop->carries)
            TD_TRY(
                td_share_with_register(execution, td_register_of(execution, loop->first_output + i), given));
    }
    if (loop->kind == TD_NODE_WHILE) return TD_OK;
    return td_job_run(execution->job, stack_results, &(stacking){execution, loop});
}

/* The first step gives the pile a dense buffer of its own. */
static td_status start_pile(td_execution *execution, td_ndarray *pile, size_t needed) {
    td_view from, to;
    td_ndarray head = *pile;
    td_layout_view(head.layout, head.data, &from);
    td_set_shape(&to, from.dtype, from.rank, from.shape);
    td_view_set_row_major(&to);
    pile->packed = NULL;
    td_status status = td_fill_tensor(execution, pile, needed);
    to.data = pile->data;
    if (!status) status = td_guarded_copy(execution->job, &to, &from);
    td_empty_tensor(execution, &head);
    return status;
}

/* It grows geometrically, so appending is linear. */
static td_status grow_pile(td_execution *execution, td_ndarray *pile, size_t needed) {
    td_job *job = execution->job;
    const size_t before = pile->buffer->size;
    if (!td_buffer_grow(&pile->buffer, td_layout_bytes(pile->layout), needed, TD_NEED_TENSOR))
        return td_memory_refusal_beside(needed, job->held_bytes, job->error);
    job->held_bytes += pile->buffer->size - before;
    pile->data = td_buffer_data(pile->buffer);
    return TD_OK;
}

static td_status append_output(td_execution *execution, const td_node *loop, int index,
                               const td_ndarray *given) {
    td_ndarray *pile = output_of(execution, loop, index);
    td_view from, to;
    int64_t numbers[2 * TD_MAX_RANK];
    TD_TRY(td_appended_layout(pile->layout, given->layout, index, &to, execution->job->error));
    const size_t used = td_layout_bytes(pile->layout);
    TD_TRY((inner_frame(execution)->iteration == 0 ? start_pile : grow_pile)(execution, pile,
                                                                             td_view_bytes(&to)));
    TD_TRY(td_set_register(
        execution, td_register_of(execution, loop->first_output + index),
        &(td_ndarray){td_layout_in(&to, numbers), pile->data, pile->buffer, .is_partial = true}));
    td_layout_view(given->layout, given->data, &from);
    to.data = pile->data + used;
    to.shape[0] = given->layout.shape[0];
    return td_guarded_copy(execution->job, &to, &from);
}

static td_status take_elastic_outputs(td_execution *execution, const td_node *loop) {
    for (int i = 0; i < loop->output_count; i++) {
        const td_ndarray *given;
        TD_TRY(td_read_value(execution, loop->subgraphs[TD_BODY]->outputs[i], &given));
        TD_TRY(i < loop->carries ? td_share_with_register(
                                       execution, td_register_of(execution, loop->first_output + i), given)
                                 : append_output(execution, loop, i, given));
    }
    inner_frame(execution)->iteration++;
    return TD_OK;
}

static td_status stack_nothing(td_execution *execution, const td_node *scan) {
    bool is_known = true;
    if (scan->output_count > scan->carries) TD_TRY(td_preview_scan_results(execution, scan, &is_known));
    if (!is_known)
        return td_fail(execution->job->error, TD_SHAPE_MISMATCH,
                       "the sequences are empty, and the shapes of the results depend on their data");
    for (int i = scan->carries; i < scan->output_count; i++)
        TD_TRY(td_fill_tensor(execution, output_of(execution, scan, i), 0));
    return TD_OK;
}

/* ---- From one subgraph to the next ---- */

static td_status begin(td_execution *execution, const td_stage *stage) {
    const td_node *node = stage->nodes;
    td_frame *frame = inner_frame(execution);
    *frame =
        (td_frame){.entered = execution->profile ? td_profile_now(execution->profile, execution->depth) : 0};
    if (frame->entered)
        TD_TRY(td_profile_control_flow(execution->profile, execution->depth, node, execution->module,
                                       execution->registers));
    if (node->kind == TD_NODE_IF) {
        bool holds;
        TD_TRY(read_predicate(execution, node->inputs[0], &holds));
        return enter(execution, node, holds ? TD_THEN : TD_ELSE);
    }
    if (node->kind == TD_NODE_SCAN) TD_TRY(td_scan_length(execution, node, &frame->length));
    for (int i = 0; i < (node->is_elastic ? node->input_count : node->carries); i++)
        TD_TRY(pass_value(execution, node->inputs[i], node->first_output + i));
    td_empty_registers(execution, stage->passed_on);
    if (node->kind == TD_NODE_WHILE) return enter_condition(execution, node);
    if (frame->length > 0) return enter_body(execution, node);
    TD_TRY(stack_nothing(execution, node));
    return finish(execution, stage);
}

td_status td_begin_control_flow(td_execution *execution, const td_stage *stage) {
    return begin(execution, stage) ? td_blame_node(stage->nodes, execution->job->error) : TD_OK;
}

static td_status go_on(td_execution *execution, const td_stage *stage, td_frame *frame) {
    const td_node *node = stage->nodes;
    const bool was_condition = node->kind == TD_NODE_WHILE && frame->subgraph == TD_COND;
    bool repeats = false;
    if (node->kind == TD_NODE_IF) {
        for (int i = 0; i < node->output_count; i++)
            TD_TRY(pass_value(execution, frame->graph->outputs[i], node->first_output + i));
    } else if (was_condition) {
        TD_TRY(read_predicate(execution, frame->graph->outputs[0], &repeats));
    } else {
        TD_TRY((node->is_elastic ? take_elastic_outputs : take_body_outputs)(execution, node));
        repeats = node->kind == TD_NODE_WHILE || ++frame->iteration < frame->length;
    }
    td_empty_registers(execution, frame->graph->expiring);
    if (!repeats) return finish(execution, stage);
    return node->kind == TD_NODE_WHILE && !was_condition ? enter_condition(execution, node)
                                                         : enter_body(execution, node);
}

td_status td_end_subgraph_run(td_execution *execution) {
    td_frame *frame = &execution->frames[execution->depth--];
    const td_stage *stage = &frame[-1].graph->stages[frame[-1].stage];
    return go_on(execution, stage, frame)
               ? td_blame_subgraph(stage->nodes, frame->subgraph, execution->job->error)
               : TD_OK;
}
