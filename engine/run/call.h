/* A node that runs another module, in an execution of its own, with that module's plans and constants. */
#pragma once

#include "engine/run/execution.h"

/* The node's last input is a tensor whose `data` points to this. */
typedef struct td_callee {
    td_module *module;
    td_text name;
    int parameter_count;
    /* Per input of the module: the tensor, or NULL for the node's next input. */
    const td_ndarray **inputs;
    /* Optional. Checks a parameter, and may give a literal its dtype. */
    td_status (*conform)(const struct td_callee *self, int parameter, td_ndarray *tensor, td_arena *arena,
                         td_job *job);
} td_callee;

/* Goes on to the next stage, unless the job pauses. An error has been blamed on the node. */
td_status td_run_call(td_execution *execution, const td_stage *stage);

/* Ends a call that is under way, if there is one. */
void td_end_call(td_execution *execution);
