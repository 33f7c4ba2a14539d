/* The one way to make a module, for the protocol and for the passes alike. It copies all that it is given,
 * and checks whatever can be checked without dtypes and shapes. */
#pragma once

#include "engine/graph/module.h"

typedef struct {
    td_module_graph *graph;
    int input_capacity, node_capacity;
} td_open_graph;

typedef struct {
    td_module *module;
    td_error *error;
    int value_capacity, late_capacity;
    int depth;
    td_open_graph open[TD_MAX_MODULE_DEPTH + 1];
} td_builder;

td_status td_builder_open(td_builder *builder, td_need need, td_error *error);

/* Hands the module over. */
td_status td_builder_finish(td_builder *builder, const td_id *outputs, int count, td_module **module);

/* Frees the module, unless it has been handed over. */
void td_builder_close(td_builder *builder);

/* An input of the innermost open graph, or of the module from any depth. */
td_status td_add_input(td_builder *builder, td_id *id);
td_status td_add_module_input(td_builder *builder, td_id *id);

/* Takes references to its buffers, or copies data that has none. */
td_status td_add_constant(td_builder *builder, const td_ndarray *tensor, td_id *id);

/* What is added between these two is the subgraph's. */
td_status td_begin_subgraph(td_builder *builder);
td_status td_end_subgraph(td_builder *builder, const td_id *outputs, int count, td_module_graph **subgraph);

/* Optional, before a graph's first node: saves growing the list. */
td_status td_expect_nodes(td_builder *builder, int count);

/* ---- A node: begin it, fill in its inputs and settings, and add it ---- */

/* `entry` is NULL for control flow. An op's config starts at its defaults. */
td_status td_begin_node(td_builder *builder, td_node_kind kind, const td_op_entry *entry, int origin,
                        td_node *node);

/* Makes room for node->inputs, if the op takes that many. */
td_status td_set_input_count(td_builder *builder, td_node *node, uint32_t count);

/* The field of the row's key number `key`, which now counts as given. */
static inline void *td_setting(td_node *node, int key) {
    node->given_keys |= 1U << key;
    return (char *)node->config + node->entry->op->keys[key].offset;
}

/* For what a setting points to, such as a list's items. On NULL the error is filled in. */
void *td_builder_allocate(td_builder *builder, size_t count, size_t size);

td_status td_add_late_setting(td_builder *builder, td_node *node, td_late_setting setting);

/* Gives a node the settings of one in another module. Late settings still name that module's values. */
td_status td_copy_settings(td_builder *builder, td_node *node, const td_node *from);

/* Checks the settings of an op, or the subgraphs of control flow. An output_count of TD_ANY_OUTPUTS becomes
 * the number that the op gives. */
enum { TD_ANY_OUTPUTS = -1 };
td_status td_check_node(td_builder *builder, td_node *node);

/* Appends a node that has been checked, and sets its first_output. */
td_status td_add_node(td_builder *builder, td_node *node);

/* invalid_request unless the op takes that many inputs. */
td_status td_check_input_count(const td_op_entry *entry, uint32_t count, td_error *error);
