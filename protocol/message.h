/* What the body of a request becomes: a module and its operands. call.h and graph.h read one. */
#pragma once

#include "engine/graph/module.h"
#include "protocol/operand.h"

typedef struct {
    td_module *module;
    td_operands operands; /* one for each of the module's inputs */

    /* Or in place of the module: what is wrong with a config. A name that is not found comes before that in
     * the protocol's order of errors, so it waits until the names have been looked up. */
    td_error *late_error;
} td_graph_message;

void td_graph_message_clear(td_graph_message *message);

/* Enters a node's list of inputs and counts them, without the nils for optional ones at its end. */
td_status td_enter_inputs(const td_op_entry *entry, td_item *inputs, bool allows_name, uint32_t *count,
                          td_error *error);

/* Whether the cursor is at a nil for an optional input; it then moves past that. */
bool td_skip_absent_input(const td_op_entry *entry, int input, td_item *cursor);

/* TD_OK if the error can wait, and has been made the message's late one; else its code. */
td_status td_put_off_error(td_graph_message *message, const td_node *node, td_error *error);
