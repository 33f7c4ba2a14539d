/* Reads the graph of a `run` or a `prepare`. */
#pragma once

#include "protocol/message.h"

/* An item may be NULL. For `prepare`, `tensors` are the constants, and a name that nothing defines is a
 * parameter. */
td_status td_read_graph(td_graph_message *message, bool is_preparing, td_item tensors, td_item nodes,
                        td_item outputs, td_error *error);
