/* if, while and scan. A loop keeps its state in the registers of its own outputs, and hands it to the body by
 * reference, so a step copies nothing and can update in place. */
#pragma once

#include "engine/run/execution.h"

/* Each leaves the execution in a subgraph's first stage, or in the stage after the node. Their errors have
 * been blamed on the node. */
td_status td_begin_control_flow(td_execution *execution, const td_stage *stage);
td_status td_end_subgraph_run(td_execution *execution);
