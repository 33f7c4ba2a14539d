/* Takes a graph through its plans without running it: registers get layouts, and no memory. */
#pragma once

#include "engine/run/execution.h"

/* Each stops, and clears `*is_known`, where a shape depends on data. */
td_status td_preview_graph(td_execution *execution, const td_module_graph *graph, bool *is_known);

/* For a scan of no steps, whose carries are in place. */
td_status td_preview_scan_results(td_execution *execution, const td_node *scan, bool *is_known);
