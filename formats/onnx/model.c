/* A load from start to end: the file, the signature and the module. */
#include "engine/passes/passes.h"
#include "formats/onnx/external.h"
#include "formats/onnx/graph.h"
#include "formats/onnx/nodes.h"
#include "formats/onnx/protobuf.h"
#include "formats/onnx/tensors.h"

static td_text find_graph(td_lowering *top, td_text bytes) {
    static const char pointer[] = "version https://git-lfs";
    if (bytes.length >= strlen(pointer) && memcmp(bytes.bytes, pointer, strlen(pointer)) == 0)
        td_refuse(top, TD_INVALID_REQUEST,
                  "the file is a Git LFS pointer, not a model; fetch it with `git lfs pull`");
    const td_text graph = td_bytes_field(top, bytes, TD_MODEL_GRAPH);
    if (!graph.bytes)
        td_refuse(top, TD_INVALID_REQUEST, "the file is truncated or is no ONNX model: it %s",
                  bytes.length ? "has no graph" : "is empty");
    if (!td_last_field(top, bytes, TD_MODEL_OPSET).number)
        td_refuse(top, TD_INVALID_REQUEST, "the file is truncated or is no ONNX model: it imports no opset");
    return graph;
}

static td_onnx_port make_port(td_lowering *top, td_text name, td_dtype dtype, const td_onnx_type *type) {
    td_onnx_extent *extents = td_model_allocate(top, (size_t)td_max(type->rank, 0), sizeof *extents);
    for (int axis = 0; extents && axis < type->rank; axis++)
        extents[axis] =
            (td_onnx_extent){type->extents[axis].number, td_model_text(top, type->extents[axis].name)};
    return (td_onnx_port){td_model_text(top, name), dtype, type->rank, extents};
}

static void add_input(td_lowering *top, td_onnx_scope *scope, td_text name, td_text info,
                      td_onnx_port *port) {
    td_onnx_type type;
    int64_t shape[TD_MAX_RANK];
    td_read_onnx_type(top, td_bytes_field(top, info, TD_INFO_TYPE), &type);
    if (type.kind != TD_TYPE_TENSOR) td_refuse(top, TD_UNSUPPORTED_DTYPE, "a model's inputs must be tensors");
    *port = make_port(top, name, td_dtype_of_element(top, type.element_type), &type);
    for (int axis = 0; axis < type.rank; axis++) shape[axis] = type.extents[axis].number;
    td_term *term = td_new_terms(top, 1);
    td_set_facts(top, term, port->dtype, type.rank, shape);
    if (!td_has_failed(top)) td_note_status(top, td_add_input(&top->import->builder, &term->id));
    td_name_put(top, &scope->values, name, term);
}

static void add_inputs(td_lowering *top, td_onnx_scope *scope, td_text graph) {
    td_onnx_model *model = top->import->model;
    const td_texts infos = td_repeated_field(top, graph, TD_GRAPH_INPUT);
    td_onnx_port *ports = td_model_allocate(top, (size_t)infos.count, sizeof *ports);
    model->inputs = ports;
    for (int i = 0; ports && i < infos.count && !td_has_failed(top); i++) {
        const td_text name = td_bytes_field(top, infos.items[i], TD_INFO_NAME);
        const td_symbol *earlier = td_name_find(&scope->values, name);
        if (!earlier)
            add_input(top, scope, name, infos.items[i], &ports[model->input_count++]);
        else if (!earlier->constant)
            td_refuse(top, TD_INVALID_REQUEST, "it is listed twice");
        if (td_has_failed(top)) td_error_prefix(top->import->job->error, "input %s: ", td_quote(name).text);
    }
}

/* The declared shape, where there is one. ZipMap's list of maps has none. */
static td_onnx_port output_port(td_lowering *top, td_text info, const td_symbol *value) {
    const td_text name = td_bytes_field(top, info, TD_INFO_NAME);
    td_onnx_type type;
    td_read_onnx_type(top, td_bytes_field(top, info, TD_INFO_TYPE), &type);
    if (td_term_of(value)->sequence || td_term_of(value)->is_present)
        td_refuse(top, TD_UNSUPPORTED_DTYPE, "output %s: a model's outputs must be tensors",
                  td_quote(name).text);
    if (type.kind != TD_TYPE_TENSOR || type.rank == TD_UNKNOWN_RANK ||
        (value->rank != TD_UNKNOWN_RANK && value->rank != type.rank)) {
        type.rank = value->rank;
        for (int axis = 0; axis < type.rank; axis++)
            type.extents[axis] = (td_onnx_extent){value->shape[axis]};
    }
    return make_port(top, name, value->dtype, &type);
}

static void finish(td_lowering *top, td_text graph, td_symbols outputs) {
    td_onnx_model *model = top->import->model;
    const td_texts infos = td_repeated_field(top, graph, TD_GRAPH_OUTPUT);
    if (outputs.count == 0) td_refuse(top, TD_INVALID_REQUEST, "the model has no outputs");
    if (outputs.count > TD_MAX_OUTPUTS)
        td_refuse(top, TD_LIMIT_EXCEEDED, "the model has more outputs than the limit of %d", TD_MAX_OUTPUTS);
    td_onnx_port *ports = td_model_allocate(top, (size_t)outputs.count, sizeof *ports);
    td_id *ids = td_scratch(top, (size_t)outputs.count, sizeof *ids);
    for (int i = 0; ports && ids && i < outputs.count; i++) {
        ports[i] = output_port(top, infos.items[i], outputs.items[i]);
        ids[i] = td_id_of(top, outputs.items[i]);
    }
    model->outputs = ports;
    model->output_count = outputs.count;
    if (!td_has_failed(top))
        td_note_status(top, td_builder_finish(&top->import->builder, ids, outputs.count, &model->module));

    /* Lowerings emit what may not be needed, and that must not be folded. */
    if (!td_has_failed(top)) td_note_status(top, td_drop_dead_nodes(&model->module, top->import->job));
}

static void import_model(td_lowering *top, td_text bytes) {
    const td_text graph = find_graph(top, bytes);
    td_name_map opsets = {0};
    td_onnx_scope scope = {.opsets = &opsets};
    td_survey_model(top, bytes, graph, &opsets);
    td_read_initializers(top, &scope, graph);
    add_inputs(top, &scope, graph);
    finish(top, graph, td_lower_graph(top, &scope, graph));
}

static void open_import(td_lowering *top, td_job *job, td_onnx_model *model) {
    td_import *import = top->import;
    *model = (td_onnx_model){.arena = td_arena_new(TD_NEED_TENSOR)};
    *import = (td_import){job, td_arena_new(TD_NEED_TENSOR), .model = model};
    td_note_status(top, model->arena && import->scratch
                            ? td_builder_open(&import->builder, TD_NEED_TENSOR, job->error)
                            : td_memory_refusal(sizeof(td_arena), job->error));
}

static td_status close_import(td_import *import) {
    td_builder_close(&import->builder);
    td_release_held_buffers(import);
    td_arena_free(import->scratch);
    if (!import->has_failed) return TD_OK;
    td_onnx_model_free(import->model);
    return import->job->error->code;
}

td_status td_onnx_load(td_text bytes, const td_onnx_file *files, int file_count, td_job *job,
                       td_onnx_model *model) {
    td_import import;
    td_lowering top = {&import};
    open_import(&top, job, model);
    for (int i = 0; i < file_count; i++) td_name_put(&top, &import.files, files[i].name, &files[i]);
    import_model(&top, bytes);
    return close_import(&import);
}

td_status td_onnx_load_file(const char *path, td_job *job, td_onnx_model *model) {
    td_import import;
    td_lowering top = {&import};
    open_import(&top, job, model);
    const char *slash = strrchr(path, '/');
    import.folder = (td_text){path, slash ? (size_t)(slash + 1 - path) : 0};
    const td_text bytes = td_read_model_file(&top, path);
    import_model(&top, bytes);
    job->held_bytes -= bytes.length;
    return close_import(&import);
}

void td_onnx_model_free(td_onnx_model *model) {
    td_module_release(model->module);
    td_arena_free(model->arena);
    *model = (td_onnx_model){0};
}
