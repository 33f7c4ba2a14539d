#include "formats/onnx/onnx.h"

td_status td_onnx_load(td_text bytes, const td_onnx_file *files, int file_count, td_job *job,
                       td_onnx_model *model) {
    (void)bytes, (void)files, (void)file_count, (void)model;
    return td_fail(job->error, TD_UNKNOWN_OP, "this build lowers no ONNX operators");
}

td_status td_onnx_load_file(const char *path, td_job *job, td_onnx_model *model) {
    (void)path;
    return td_onnx_load((td_text){0}, NULL, 0, job, model);
}

void td_onnx_model_free(td_onnx_model *model) {
    td_module_release(model->module);
    if (model->arena) td_arena_free(model->arena);
}
