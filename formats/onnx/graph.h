/* ONNX's graphs and functions: their names, and their nodes in order. */
#pragma once

#include "formats/onnx/import.h"

void td_read_initializers(td_lowering *node, td_onnx_scope *scope, td_text graph);

/* Lowers a graph whose inputs and initializers are in the scope, and gives its outputs. */
td_symbols td_lower_graph(td_lowering *node, td_onnx_scope *scope, td_text graph);

/* The same for the graph in an attribute, which sees the node's own scope. */
td_symbols td_lower_subgraph(td_lowering *node, const char *attribute, td_symbols inputs);

int td_declared_input_rank(td_lowering *node, const char *attribute, int input);
