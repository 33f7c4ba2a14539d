/* Finds the plan of a stage for what is in the registers: the last one, a cached one, or a new one. */
#pragma once

#include "engine/run/execution.h"

/* The execution holds the plan. It is NULL if it would take more effort, or if it needs the contents of a
 * register that has only a layout so far. */
td_status td_find_plan(td_execution *execution, const td_stage *stage, td_plan_effort effort,
                       const td_plan **found);
