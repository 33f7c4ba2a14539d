#include "server/store/prepared.h"

#include "engine/passes/passes.h"

static td_status keep_text(td_text *text, td_arena *arena, td_error *error) {
    char *copy;
    TD_ALLOCATE(copy, text->length, arena, error);
    if (text->length > 0) text->bytes = memcpy(copy, text->bytes, text->length);
    return TD_OK;
}

static td_status keep_input(td_prepared *prepared, const td_operand *operand, td_error *error) {
    td_arena *arena = prepared->inputs.arena;
    td_operand *own;
    TD_TRY(td_add_operand(&prepared->inputs, &own, error));
    *own = *operand;
    TD_TRY(keep_text(&own->label, arena, error));
    TD_TRY(keep_text(&own->name, arena, error));
    TD_TRY(td_layout_move(&own->tensor.layout, arena, error));
    prepared->has_lookups |= own->origin != TD_FROM_PARAMETER;
    if (own->origin != TD_FROM_PARAMETER) return TD_OK;
    return td_scope_define(&prepared->parameters, (td_scope_entry){own->label, prepared->inputs.count - 1},
                           arena, error);
}

static td_status fill(td_prepared *prepared, td_graph_message *message, td_job *job) {
    td_operands *operands = &message->operands;
    const td_tensor **constants;
    TD_ALLOCATE(constants, operands->count, operands->arena, job->error);
    for (int i = 0; i < operands->count; i++) {
        const td_operand *operand = &operands->items[i];
        constants[i] = operand->is_constant ? &operand->tensor : NULL;
        if (!operand->is_constant) TD_TRY(keep_input(prepared, operand, job->error));
    }
    TD_TRY(td_capture_inputs(&message->module, constants, job));
    td_operands_clear(operands); /* so that a constant goes as soon as it has been folded */
    TD_TRY(td_optimize(&message->module, job));
    prepared->module = td_module_retain(message->module);
    return TD_OK;
}

td_status td_prepare(td_graph_message *message, td_job *job, td_prepared **prepared) {
    td_arena *arena = td_arena_new(TD_NEED_TENSOR);
    if (!arena) return td_memory_refusal(sizeof *arena, job->error);
    td_prepared *made = td_arena_allocate(arena, 1, sizeof *made, job->error);
    if (made) *made = (td_prepared){.inputs = td_no_operands(arena)};
    const td_status status = made ? fill(made, message, job) : td_allocation_status(job->error);
    if (status)
        td_arena_free(arena);
    else
        *prepared = made;
    return status;
}

void td_prepared_free(td_prepared *prepared) {
    td_module_release(prepared->module);
    td_arena_free(prepared->inputs.arena);
}

td_status td_apply_prepared(const td_prepared *prepared, td_graph_message *message, td_error *error) {
    td_operands *given = &message->operands;
    const int count = prepared->inputs.count;
    td_operand *inputs;
    TD_ALLOCATE(inputs, count, given->arena, error);
    memcpy(inputs, prepared->inputs.items, (size_t)count * sizeof *inputs);
    for (const td_operand *operand = given->items; operand < given->items + given->count; operand++) {
        const td_scope_entry *parameter = td_scope_find(&prepared->parameters, operand->label);
        if (!parameter)
            return td_fail(error, TD_INVALID_REQUEST, "the graph has no input %s",
                           td_quote(operand->label).text);
        if (inputs[parameter->number].origin != TD_FROM_PARAMETER)
            return td_fail(error, TD_INVALID_REQUEST, "the name %s is defined twice",
                           td_quote(operand->label).text);
        inputs[parameter->number] = *operand;
    }
    for (int i = 0; i < count; i++)
        if (inputs[i].origin == TD_FROM_PARAMETER)
            return td_fail(error, TD_INVALID_REQUEST, "the graph needs the input %s",
                           td_quote(inputs[i].label).text);
    given->items = inputs;
    given->count = given->capacity = count;
    message->module = td_module_retain(prepared->module);
    return TD_OK;
}
