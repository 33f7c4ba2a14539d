/* An execution is one run of a module. It owns the run's tensors and workspace, and holds the plans that it
 * uses. It belongs to one thread at a time, and can pause between steps and go on with another. */
#pragma once

#include "engine/plan/plan.h"
#include "engine/run/loan.h"
#include "engine/run/profile.h"

enum { TD_MAX_SPARES = 16 };

/* Where a graph or a subgraph has got to. */
typedef struct {
    const td_module_graph *graph;
    int stage;
    int subgraph;              /* which of its node's it is */
    int64_t iteration, length; /* of a scan */
    int64_t called;            /* when its current `call` began, and */
    int64_t entered;           /* when its node began, for the profile */
} td_frame;

/* A register's extents and strides, for when the plan that gave them may be gone. */
typedef struct {
    int64_t *numbers;
    int capacity;
} td_layout_room;

/* What an execution keeps for a stage of ops. */
typedef struct {
    td_plan *plan; /* the last one, which a loop is likely to need again */
    int plans_made;
} td_stage_memo;

typedef struct td_execution {
    td_module *module;
    td_job *job;
    td_arena *arena;

    /* The caller may set these. */
    bool may_pause;
    td_profile *profile;
    char *destination; /* memory for the sole output, which is used if an elementwise step computes it */
    td_loan *loans;    /* inputs that may be updated in place, once they are lent */
    int loan_count;
    /* The last update needs no undoing if it cannot fail, but then it cannot be stopped either. It may do
     * without if it will end well before this time; with 0, never. */
    int64_t commit_by;

    /* It stops with TD_LOANS_WANTED before it first updates one, and the caller then lends what it can. */
    enum { TD_LOANS_OFFERED, TD_LOANS_WANTED, TD_LOANS_SETTLED } loan_state;
    bool is_planned; /* the outputs' layouts and the cost are known before the run */

    struct td_execution *inner; /* of a call that is under way */
    td_ndarray *registers;
    td_layout_room *rooms;
    td_stage_memo *memos;
    td_ndarray *buffers; /* the current plan's */
    td_buffer *workspace;
    size_t workspace_bytes;
    int buffer_capacity;
    int64_t *key, key_capacity;
    const td_place **places;
    int spare_count;
    int depth, step; /* the step is -1 between stages */
    td_frame frames[TD_MAX_MODULE_DEPTH + 1];
    td_buffer *spares[TD_MAX_SPARES];
} td_execution;

/* It takes a reference to the module, allocates from the arena, and reports to the job's error. Close it even
 * if this fails. */
td_status td_execution_open(td_execution *execution, td_module *module, td_job *job, td_arena *arena);

/* Where to put an input. The execution takes over its references; the layout and a literal must outlive it.
 * An input whose buffer has no other holder may be overwritten. */
static inline td_ndarray *td_execution_input(const td_execution *execution, int index) {
    const td_module *module = execution->module;
    return &execution->registers[module->values[module->graph.inputs[index]].register_index];
}

typedef enum { TD_PLAN_IF_CACHED, TD_PLAN_IF_QUICK, TD_PLAN_ALL } td_plan_effort;

/* Plans ahead as far as the shapes are known, so that a bad node is refused before any runs. */
td_status td_execution_plan(td_execution *execution, td_plan_effort effort);

/* With `is_planned`: what the run will cost. */
double td_execution_nanoseconds(const td_execution *execution);

/* With `is_planned`: asks for the loans at once if the run is brief, and will update one. */
void td_execution_ask_early(td_execution *execution);

static inline bool td_execution_has_stopped(const td_execution *execution) {
    return execution->job->is_paused || execution->loan_state == TD_LOANS_WANTED;
}

/* Runs to the end, unless it stops, for another job or for its loans: then call it again. */
td_status td_execution_run(td_execution *execution);

/* An output, without references of its own. With `is_planned`, it can be asked for before the run: it then
 * has its layout and `is_partial`, and `data` only where that is not computed. */
td_status td_execution_output(td_execution *execution, int index, const td_ndarray **output);

/* After a planned run whose inputs have no buffers: releases the outputs, so that it can run again. */
void td_execution_rewind(td_execution *execution);

/* Releases all that it holds, the outputs included. */
void td_execution_close(td_execution *execution);
