/* Runs of a prepared graph with `batch` that are waiting together run as one. On the loop, but for the job.
 *
 * The graph has a slot for each worker. A request that finds one free takes it, with whoever waits and fits;
 * otherwise it waits. So a lone request is never delayed, and batches grow with the load. */
#pragma once

#include "server/rpc/request.h"

typedef struct td_batch {
    td_job job;
    td_arena *arena;
    td_batching *batching;
    td_rpc_request **members;
    int count, unanswered;
    int64_t rows;
    td_status status; /* on failure each member runs again alone, for an error of its own */
    td_execution execution;
    td_error error;
} td_batch;

/* The batching of its graph, or NULL if this request, whose names are bound, must run alone. */
td_batching *td_batching_for(td_rpc_request *request);

/* False if it must wait in batching->waiting. */
bool td_take_slot(td_batching *batching, td_rpc_request *request);

/* For a request that may have one. Whoever gets it next moves to `woken`. */
void td_give_up_slot(td_rpc_request *request, td_link *woken);

/* A batch of this request and of waiting ones, which takes over its slot; NULL if it has no company. Its job
 * runs them and writes their replies. */
td_batch *td_gather_batch(td_batching *batching, td_rpc_request *request);

/* The batch of a job, or NULL if that is a request's. */
td_batch *td_batch_of(td_job *job);

/* Gives up its slot and what it holds. The list of members stays until td_batch_free. */
void td_batch_end(td_batch *batch, td_link *woken);
void td_batch_free(td_batch *batch);
