/* The second half of planning, once there is a step for each node that computes. Both are linear in the
 * steps. */
#pragma once

#include "engine/plan/plan.h"

/* schedule.c: drops dead steps, finds each storage's last use, and fuses runs of elementwise steps. */
td_status td_schedule_steps(td_plan *plan, td_error *error);

/* workspace.c: gives each result of a step a buffer of its own, or its place in the workspace. */
td_status td_lay_out_memory(td_plan *plan, td_error *error);
