/* Updates of resident tensors in place. On the loop.
 *
 * A request that reads a name and stores to it offers the old value to its execution. When that is about to
 * update one, the request closes those names to new readers, waits for the running ones, and borrows the
 * buffers. Those who came meanwhile read next, before another writer's turn, so neither side starves. */
#pragma once

#include "server/rpc/request.h"

/* Once its names are bound. */
td_status td_offer_updates(td_rpc_request *request);

/* True once the execution can go on, in place or with a copy. Otherwise the request must wait and call this
 * again: when it is woken or at its `patience_ends`, or if that is TD_NEVER right after the readers in
 * `woken`. */
bool td_borrow_for_updates(td_rpc_request *request, td_link *woken);

bool td_has_borrowed(const td_computation *computation);

/* The request that waited for this reader alone, or NULL. Call it before the reader releases the binding. */
td_rpc_request *td_writer_behind(const td_binding *binding);

/* Gives the buffers back: as they were, unless the request has committed its names. */
void td_end_updates(td_computation *computation, bool has_committed);
