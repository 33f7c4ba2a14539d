/* A graph that is kept under a name, with its constants folded and packed, and plans for the shapes it has
 * seen. */
#pragma once

#include <pthread.h>

#include "server/graph/run.h"

enum { TD_KEPT_PLANS = 16 };

typedef struct td_kept_plan td_kept_plan;

typedef struct {
    td_graph *graph;
    bool has_lookups; /* a node names a resident tensor or shared memory */
    pthread_mutex_t lock;
    td_kept_plan *plans[TD_KEPT_PLANS]; /* the most recently used first */
} td_prepared;

/* Takes a graph whose constants have been bound through the rest of `prepare`. */
td_status td_prepare(td_graph *graph, td_job *job, td_prepared *prepared);

/* Releases the plans. The graph and its arena are the caller's. */
void td_prepared_clear(td_prepared *prepared);

/* The operands for one run: the graph's own, with the parameters moved over from `inputs`. The caller
 * releases their tensors. */
td_status td_prepared_operands(const td_prepared *prepared, td_graph *inputs, td_operand **operands,
                               td_error *error);

/* A plan for operands of these layouts, if there is one; else, with `may_plan`, a new one. On TD_OK `*kept`
 * is NULL only without `may_plan`. From any thread. */
td_status td_prepared_plan(td_prepared *prepared, const td_operand *operands, bool may_plan,
                           td_kept_plan **kept, td_error *error);
const td_plan *td_kept_plan_get(const td_kept_plan *kept);
void td_kept_plan_release(td_kept_plan *kept);
