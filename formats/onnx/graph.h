/* ONNX's graphs and functions: their names, and their nodes in order. */
#pragma once

#include "formats/onnx/import.h"
#include "formats/onnx/tensors.h"

void td_read_initializers(td_lowering *node, td_onnx_scope *scope, td_text graph);

/* Lowers a graph whose inputs and initializers are in the scope, and gives its outputs. */
td_symbols td_lower_graph(td_lowering *node, td_onnx_scope *scope, td_text graph);

/* The same for the graph in an attribute, which sees the node's own scope. */
td_symbols td_lower_subgraph(td_lowering *node, const char *attribute, td_symbols inputs);

/* What a loop's body declares of one of its inputs or outputs. */
void td_read_body_type(td_lowering *node, bool of_output, int index, td_onnx_type *type);
