/* Carries out the plan of one stage. */
#pragma once

#include "engine/run/execution.h"

/* From execution->step on, which is -1 again at the end, and is not if the job has paused. */
td_status td_run_stage(td_execution *execution, const td_stage *stage);

/* Gives the stage's results their layouts, as if it had run. */
td_status td_preview_results(td_execution *execution, const td_plan *plan);

/* The plan's cost, and that of the copies that its updates will need. */
double td_plan_nanoseconds(const td_execution *execution, const td_plan *plan);

/* Pauses the job if it should give way to another. */
bool td_gives_way(td_execution *execution);
