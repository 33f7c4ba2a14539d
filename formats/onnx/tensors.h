/* ONNX's tensors and types. */
#pragma once

#include "formats/onnx/lowering.h"

enum { TD_ELEMENT_STRING = 8 };

/* Refuses what the daemon lacks. */
td_dtype td_dtype_of_element(td_lowering *node, int64_t element_type);

/* A TensorProto and a SparseTensorProto, as constants. A list of strings is taken for the model's classes,
 * and becomes their indices. */
const td_symbol *td_read_onnx_tensor(td_lowering *node, td_text message);
const td_symbol *td_read_sparse_tensor(td_lowering *node, td_text message);
td_text td_onnx_tensor_name(td_lowering *node, td_text message, bool is_sparse);

/* A TypeProto. The names of its extents point into the file. */
typedef struct {
    enum { TD_TYPE_NONE, TD_TYPE_TENSOR, TD_TYPE_SEQUENCE, TD_TYPE_OTHER } kind;
    int64_t element_type; /* also of a sequence's tensors */
    int rank;
    td_onnx_extent extents[TD_MAX_RANK];
} td_onnx_type;

void td_read_onnx_type(td_lowering *node, td_text message, td_onnx_type *type);
