/* The engine's control flow, in symbols. */
#pragma once

#include "formats/onnx/import.h"

/* Opens a subgraph, with an input like each of these. Gives the first, for td_sibling. */
td_term *td_open_subgraph(td_lowering *node, td_symbols likes);
td_module_graph *td_close_subgraph(td_lowering *node, td_symbols outputs);

/* Adds a node whose kind, subgraphs, carries and flags are those of `form`. Its outputs are like these. */
td_term *td_add_control_flow(td_lowering *node, td_node form, td_symbols inputs, td_symbols likes);

/* A value with no id, to stand for a dtype and a shape. */
const td_symbol *td_like(td_lowering *node, td_dtype dtype, int rank, const int64_t *shape);

/* Like `length` of them, stacked along a new first axis. */
const td_symbol *td_like_stack(td_lowering *node, const td_symbol *x, int64_t length);

/* All that the two have in common. They must have one dtype. */
const td_symbol *td_like_both(td_lowering *node, const td_symbol *a, const td_symbol *b);

/* A list that grows. */
typedef struct {
    td_symbols list;
    int capacity;
} td_symbol_list;

void td_append(td_lowering *node, td_symbol_list *list, const td_symbol *value);
