#include "server/store/prepared.h"

#include <assert.h>

#include "base/hash.h"
#include "engine/graph/rows.h"
#include "engine/passes/passes.h"
#include "protocol/fields.h"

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
    prepared->has_lookups |= own->origin != TD_FROM_PARAMETER && own->origin != TD_FROM_DATA;
    if (own->origin != TD_FROM_PARAMETER) return TD_OK;
    return td_scope_define(&prepared->parameters, (td_scope_entry){own->label, prepared->inputs.count - 1},
                           arena, error);
}

/* ---- From a graph ---- */

static td_status name_ports(td_prepared *prepared, td_item output_names, td_error *error) {
    td_arena *arena = prepared->inputs.arena;
    const int input_count = prepared->parameters.count, output_count = (int)td_enter_list(&output_names);
    td_onnx_port *ports;
    TD_ALLOCATE(ports, input_count + output_count, arena, error);
    prepared->signature = (td_signature){false, input_count, output_count, ports, ports + input_count};
    for (int i = 0; i < prepared->inputs.count; i++)
        if (prepared->inputs.items[i].origin == TD_FROM_PARAMETER)
            *ports++ = (td_onnx_port){prepared->inputs.items[i].label};
    for (int i = 0; i < output_count; i++) {
        ports[i] = (td_onnx_port){td_token_text(td_take(&output_names))};
        TD_TRY(keep_text(&ports[i].name, arena, error));
    }
    return TD_OK;
}

static td_status fill(td_prepared *prepared, td_graph_message *message, td_item output_names, td_job *job) {
    td_operands *operands = &message->operands;
    const td_ndarray **constants;
    TD_ALLOCATE(constants, operands->count, operands->arena, job->error);
    for (int i = 0; i < operands->count; i++) {
        const td_operand *operand = &operands->items[i];
        constants[i] = operand->is_constant ? &operand->tensor : NULL;
        if (!operand->is_constant) TD_TRY(keep_input(prepared, operand, job->error));
    }
    TD_TRY(name_ports(prepared, output_names, job->error));
    TD_TRY(td_capture_inputs(&message->module, constants, job));
    td_operands_clear(operands); /* so that a constant goes as soon as it has been folded */
    TD_TRY(td_optimize(&message->module, job));
    prepared->module = td_module_retain(message->module);
    return TD_OK;
}

static td_status prepare_graph(td_graph_message *message, td_item output_names, td_job *job,
                               td_prepared **prepared) {
    td_arena *arena = td_arena_new(TD_NEED_TENSOR);
    if (!arena) return td_memory_refusal(sizeof *arena, job->error);
    td_prepared *made = td_arena_allocate(arena, 1, sizeof *made, job->error);
    if (made) *made = (td_prepared){.inputs = td_no_operands(arena)};
    const td_status status = made ? fill(made, message, output_names, job) : td_allocation_status(job->error);
    if (status)
        td_arena_free(arena);
    else
        *prepared = made;
    return status;
}

/* ---- From a model ---- */

enum { LARGE_MODEL_BYTES = 4 << 20 };

static td_status fill_from_model(td_prepared **prepared, td_onnx_model *model, td_job *job) {
    td_prepared *made;
    TD_ALLOCATE(made, 1, model->arena, job->error);
    *made = (td_prepared){
        .inputs = td_no_operands(model->arena),
        .takes_seed = model->takes_seed,
        .signature = {true, model->input_count, model->output_count, model->inputs, model->outputs,
                      model->classes},
    };
    for (int i = 0; i < model->input_count; i++)
        TD_TRY(
            keep_input(made, &(td_operand){TD_FROM_PARAMETER, .label = model->inputs[i].name}, job->error));
    if (model->takes_seed)
        TD_TRY(keep_input(made, &(td_operand){TD_FROM_DATA, .tensor.layout.dtype = TD_INT64}, job->error));
    TD_TRY(td_optimize(&model->module, job));
    made->module = model->module;
    *prepared = made;
    return TD_OK;
}

td_status td_prepare_model(td_onnx_model *model, td_job *job, td_prepared **prepared) {
    /* The file's bytes, and then the weights that have been replaced, would lie idle in the pools. */
    const size_t weights = td_module_bytes(model->module);
    if (weights > LARGE_MODEL_BYTES) td_pools_trim(weights);
    const td_status status = fill_from_model(prepared, model, job);
    if (weights > LARGE_MODEL_BYTES) td_pools_trim(weights);
    if (status) td_onnx_model_free(model);
    return status;
}

static td_status import(const td_definition *definition, td_arena *arena, td_job *job, td_onnx_model *model) {
    const td_complaint complaint = {job->error, TD_INVALID_REQUEST};
    td_item cursor = definition->files;
    uint32_t count;
    td_onnx_file *files;
    TD_TRY(td_enter_map(&cursor, "files", &count, complaint));
    if (count > TD_MAX_VALUES)
        return td_fail(job->error, TD_LIMIT_EXCEEDED, "files has %u entries; the limit is %d", count,
                       TD_MAX_VALUES);
    TD_ALLOCATE(files, count, arena, job->error);
    for (uint32_t i = 0; i < count; i++) {
        TD_TRY(td_read_text(cursor, "a name in files", &files[i].name, complaint));
        td_take(&cursor);
        if (td_peek(cursor).kind != TD_TOKEN_BYTES)
            return td_complain(cursor, "each value of files", "a file's bytes", complaint);
        files[i].bytes = td_token_text(td_take(&cursor));
    }
    return td_onnx_load(td_token_text(td_peek(definition->onnx)), files, (int)count, job, model);
}

td_status td_prepare(td_definition *definition, td_graph_message *message, td_job *job,
                     td_prepared **prepared) {
    if (!definition->onnx) return prepare_graph(message, definition->outputs, job, prepared);
    size_t file_bytes = 0;
    for (const td_buffer *payload = definition->payloads; payload; payload = payload->next)
        file_bytes += payload->size;
    td_onnx_model model = {0};
    job->held_bytes += file_bytes;
    TD_TRY(import(definition, message->operands.arena, job, &model));
    assert(model.module);
    if (!definition->keeps_payloads) {
        job->held_bytes -= file_bytes;
        for (td_buffer *payload = definition->payloads; payload; payload = payload->next)
            payload->home = NULL;
        td_buffer_release_all(definition->payloads);
        definition->payloads = NULL;
    }
    return td_prepare_model(&model, job, prepared);
}

/* ---- Batches ---- */

static td_status check_batch(const td_prepared *prepared, td_arena *scratch, td_error *error) {
    const td_signature *signature = &prepared->signature;
    if (prepared->takes_seed || signature->input_count == 0)
        return td_fail(error, TD_INVALID_REQUEST, "the graph %s, so it cannot have `batch`",
                       prepared->takes_seed ? "draws random numbers" : "has no inputs");
    for (int i = 0; signature->is_declared && i < signature->input_count; i++) {
        const td_onnx_port *port = &signature->inputs[i];
        if (port->rank == 0 || (port->rank > 0 && port->extents->number != TD_UNKNOWN_EXTENT))
            return td_fail(error, TD_INVALID_REQUEST,
                           "the model's input %s has no free extent on axis 0, so it cannot have `batch`",
                           td_quote(port->name).text);
    }
    bool *has_rows;
    TD_ALLOCATE(has_rows, prepared->inputs.count, scratch, error);
    for (int i = 0; i < prepared->inputs.count; i++)
        has_rows[i] = prepared->inputs.items[i].origin == TD_FROM_PARAMETER;
    return td_check_rows_apart(prepared->module, has_rows, scratch, error);
}

td_status td_prepared_set_batch(td_prepared *prepared, int64_t rows, td_error *error) {
    if (rows < 2) return TD_OK;
    td_arena *scratch = td_arena_new(TD_NEED_TENSOR);
    const td_status status =
        scratch ? check_batch(prepared, scratch, error) : td_memory_refusal(sizeof *scratch, error);
    td_arena_free(scratch);
    if (status) return status;
    prepared->batching.most_rows = rows;
    td_list_init(&prepared->batching.waiting);
    td_flow_init(&prepared->batching.flow);
    return TD_OK;
}

/* ---- In use ---- */

void td_prepared_free(td_prepared *prepared) {
    td_module_release(prepared->module);
    td_arena_free(prepared->inputs.arena);
}

static td_status draw_seed(td_ndarray *tensor, td_arena *arena, td_error *error) {
    const uint64_t seed = td_random() >> 1;
    TD_ALLOCATE(tensor->data, sizeof seed, arena, error);
    memcpy(tensor->data, &seed, sizeof seed);
    return TD_OK;
}

td_status td_apply_prepared(const td_prepared *prepared, td_graph_message *message, td_error *error) {
    td_operands *given = &message->operands;
    const int count = prepared->inputs.count;
    td_operand *inputs;
    TD_ALLOCATE(inputs, count, given->arena, error);
    memcpy(inputs, prepared->inputs.items, (size_t)count * sizeof *inputs);
    for (const td_operand *operand = given->items; operand < given->items + given->count; operand++) {
        const td_scope_entry *parameter = td_scope_find(&prepared->parameters, operand->label);
        if (!parameter) {
            td_fail(error, TD_INVALID_REQUEST, "the graph has no input %s", td_quote(operand->label).text);
            return td_list_inputs(&prepared->signature, error);
        }
        if (inputs[parameter->number].origin != TD_FROM_PARAMETER)
            return td_fail(error, TD_INVALID_REQUEST, "the name %s is defined twice",
                           td_quote(operand->label).text);
        inputs[parameter->number] = *operand;
    }
    for (int i = 0; i < count; i++) {
        if (inputs[i].origin != TD_FROM_PARAMETER) continue;
        td_fail(error, TD_INVALID_REQUEST, "the graph needs the input %s", td_quote(inputs[i].label).text);
        return td_list_inputs(&prepared->signature, error);
    }
    if (prepared->takes_seed) TD_TRY(draw_seed(&inputs[count - 1].tensor, given->arena, error));
    given->items = inputs;
    given->count = given->capacity = count;
    message->module = td_module_retain(prepared->module);
    return TD_OK;
}

td_status td_add_lookups(const td_prepared *prepared, td_operands *operands, td_error *error) {
    for (int i = 0; i < prepared->inputs.count; i++) {
        const td_operand *input = &prepared->inputs.items[i];
        if (input->origin == TD_FROM_PARAMETER) continue;
        td_operand *own;
        TD_TRY(td_add_operand(operands, &own, error));
        *own = *input;
        if (own->origin == TD_FROM_DATA) TD_TRY(draw_seed(&own->tensor, operands->arena, error));
    }
    return TD_OK;
}
