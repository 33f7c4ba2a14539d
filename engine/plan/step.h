/* Calls a step's kernel. Executions do that, and so does the planner for shape arithmetic. */
#pragma once

#include "engine/plan/plan.h"

/* A view for each input and output of a step, on the stack where they are few. */
typedef struct {
    td_view *items;
    td_buffer *buffer;
    td_view nearby[TD_MAP_MAX_INPUTS + TD_MAP_MAX_STEPS];
} td_step_views;

static inline td_status td_step_views_open(td_step_views *views, int count, td_job *job) {
    views->items = views->nearby;
    views->buffer = NULL;
    if (count <= (int)TD_COUNT_OF(views->nearby)) return TD_OK;
    views->buffer = td_job_allocate(job, (size_t)count * sizeof(td_view));
    if (!views->buffer) return td_allocation_status(job->error);
    views->items = (td_view *)td_buffer_data(views->buffer);
    return TD_OK;
}

static inline void td_step_views_close(td_step_views *views) {
    if (views->buffer) td_buffer_release(views->buffer);
}

static inline void td_place_view(const td_place *place, char *data, td_view *view) {
    if (place)
        td_layout_view(place->layout, data, view);
    else
        view->rank = TD_ABSENT, view->data = NULL, view->dtype = TD_BOOL;
}

typedef struct {
    const td_step *step;
    td_job *job;
    td_view *views; /* the inputs, and then the outputs */
    const void *const *packed;
    td_output_allocator *allocator;
    td_undo *undo;
    const td_node *blamed; /* set on failure */
} td_step_call;

/* Under the fault guard. */
td_status td_call_step(td_step_call *call);
