/* The builder's last step. It cuts each graph into stages, gives a register to every value that leaves its
 * stage, finds where each register is free again, and marks the nodes that planning can compute. */
#pragma once

#include "engine/graph/module.h"

/* Linear in the module's size. */
td_status td_cut_into_stages(td_module *module, td_error *error);
