/* Turns an ONNX model, which is untrusted input, into a module. All memory counts against the budget, and the
 * job can be stopped at any point. Failures go to the job's error. */
#pragma once

#include "engine/graph/module.h"

enum { TD_UNKNOWN_RANK = -1 };

typedef struct {
    int64_t number; /* or TD_UNKNOWN_EXTENT */
    td_text name;   /* of a free extent; may be empty */
} td_onnx_extent;

/* An input or an output. Names are valid UTF-8. */
typedef struct {
    td_text name;
    td_dtype dtype;
    int rank; /* or TD_UNKNOWN_RANK */
    const td_onnx_extent *extents;
} td_onnx_port;

/* A classifier's labels: one of the two lists, or neither. A text label is given as its index. */
typedef struct {
    int count;
    const td_text *texts;
    const int64_t *numbers;
} td_onnx_classes;

/* The module counts on the inputs' dtypes, ranks and numbered extents, so the caller must check those. */
typedef struct {
    td_module *module; /* not yet optimized; it has these inputs and outputs, in order */
    td_arena *arena;   /* holds all that follows */
    int input_count, output_count;
    const td_onnx_port *inputs, *outputs;
    bool takes_seed; /* the module has one more input: an int64 scalar that is drawn afresh for each run */
    td_onnx_classes classes;
    int data_file_count;
    const td_text *data_files; /* the external data that was read, by its path from the model's folder */
} td_onnx_model;

typedef struct {
    td_text name, bytes;
} td_onnx_file;

/* The model keeps nothing of `bytes` or `files`: free them before td_optimize, to stay within twice the
 * weights. No path is opened. */
td_status td_onnx_load(td_text bytes, const td_onnx_file *files, int file_count, td_job *job,
                       td_onnx_model *model);

/* For a path that the operator named. External data must lie in its folder, going by the stated path. */
td_status td_onnx_load_file(const char *path, td_job *job, td_onnx_model *model);

/* Releases `module` and `arena`. Set either to NULL to keep it. After a failed load there is nothing to free.
 */
void td_onnx_model_free(td_onnx_model *model);
