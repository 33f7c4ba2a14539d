/* An op call is a module of one node. These are cached by op and config, and their plans by the inputs'
 * layouts, so a call like an earlier one only reads its tensors. No result is ever kept. */
#pragma once

#include "protocol/message.h"

/* An item may be NULL. */
td_status td_read_call(td_graph_message *message, const td_op_entry *entry, td_item inputs, td_item config,
                       td_error *error);

/* A module that returns the one operand that the message has. */
td_status td_return_operand(td_graph_message *message, td_error *error);
