/* A graph in JSON: an object of nodes, outputs, and perhaps inputs and constants, each as the protocol has
 * it.
 */
#pragma once

#include "formats/json.h"

/* Checks those four keys. What they hold is for the protocol's reader to check. */
td_status td_check_graph_file(json_t *graph, td_error *error);
