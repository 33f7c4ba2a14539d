/* Reads nodes and functions, and finds what a node calls. */
#pragma once

#include "formats/onnx/import.h"

enum { TD_MAX_ONNX_NESTING = 64 }; /* of subgraphs and calls together */

typedef struct {
    td_text name, domain, operator, overload;
    td_texts inputs, outputs, attributes;
} td_onnx_node;

td_onnx_node td_read_onnx_node(td_lowering *node, td_text message);

typedef struct {
    td_texts inputs, outputs, nodes, defaults;
    td_name_map opsets;
    enum { TD_UNSEEN, TD_ENTERED, TD_SURVEYED } state;
} td_onnx_function;

/* NULL unless the model defines it. */
td_onnx_function *td_find_function(td_lowering *node, const td_onnx_node *call);

/* Reads the model's functions and opsets, and refuses recursion and all the missing operators at once. */
void td_survey_model(td_lowering *top, td_text model, td_text graph, td_name_map *opsets);

/* Counts one more level of nesting, which the caller takes off again. False if the load has failed. */
bool td_go_deeper(td_lowering *node);

/* The order in which to lower them, so that each follows those that it reads. Refuses a cycle. */
const int *td_sort_nodes(td_lowering *node, const td_onnx_scope *scope, const td_onnx_node *nodes, int count);
