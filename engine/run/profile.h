/* Where an execution's time went. */
#pragma once

#include "engine/plan/plan.h"

/* A step, or a control-flow node, over all the times that it ran. */
typedef struct td_profile_row {
    struct td_profile_row *next;
    const td_node **nodes;
    int node_count, input_count;
    const char *kernel; /* what the op's plan chose, or NULL */
    td_layout *inputs;  /* the first time */
    int64_t nanoseconds, calls;
    struct td_profile_rows {
        struct td_profile_row *first, *last;
        int count;
    } steps; /* of its subgraphs */
} td_profile_row;

typedef struct {
    /* Outside subgraphs. These alone are kept unless there are rows, so that every slow request can name it.
     */
    const td_node *slowest;
    int64_t slowest_nanoseconds;

    struct td_profile_rows steps;
    td_profile_row **rows; /* by the first output of the last node */
    td_profile_row *open[TD_MAX_MODULE_DEPTH];
    int64_t paused_at, paused_for;
    td_arena *arena;
    td_error *error;
} td_profile;

/* `profile` is all zero at first. */
td_status td_profile_keep_rows(td_profile *profile, const td_module *module, td_arena *arena,
                               td_error *error);

/* A clock that stands still during a pause; 0 if nothing is timed at that depth. */
int64_t td_profile_now(const td_profile *profile, int depth);
void td_profile_pause(td_profile *profile);
void td_profile_resume(td_profile *profile);

/* Before a step or a node: finds its row, or makes it. `registers` give the shapes of the node's inputs. */
td_status td_profile_step(td_profile *profile, int depth, const td_step *step);
td_status td_profile_control_flow(td_profile *profile, int depth, const td_node *node,
                                  const td_module *module, const td_ndarray *registers);

/* After it. For a step, `node` is its last. */
void td_profile_count(td_profile *profile, int depth, const td_node *node, int64_t started);
