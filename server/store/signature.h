/* What a prepared graph takes and gives. A model declares dtypes and shapes; any other graph has only names.
 */
#pragma once

#include <msgpack.h>

#include "formats/onnx/onnx.h"
#include "protocol/operand.h"

typedef struct {
    bool is_declared;
    int input_count, output_count;
    const td_onnx_port *inputs, *outputs;
    td_onnx_classes classes;
} td_signature;

/* Ends an error's message with what the model takes, if that is declared. Returns the error's code. */
td_status td_list_inputs(const td_signature *signature, td_error *error);

/* Refuses an operand whose dtype or shape is not the declared one, and gives each literal its dtype. The
 * operands are in the signature's order, and their names have been bound. */
td_status td_conform_inputs(const td_signature *signature, td_operands *operands, td_job *job);
td_status td_conform_input(const td_onnx_port *port, td_ndarray *tensor, td_arena *arena, td_job *job);

/* Adds a likely cause to a shape_mismatch: two extents that share a name and differ. That alone is no error,
 * since exporters reuse names freely. Returns the error's code. */
td_status td_explain_mismatch(const td_signature *signature, const td_operands *operands, td_error *error);

/* The result of `describe`. `batch` is 0 for a graph without it. */
void td_put_signature(msgpack_packer *packer, const td_signature *signature, int64_t batch);
