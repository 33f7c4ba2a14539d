/* The prepared graphs that a request's `call` nodes name. On the loop. */
#pragma once

#include "server/rpc/request.h"

/* Looks them up, and those that they call in turn, and holds them until td_release_callees. What they look up
 * themselves is appended to the request's operands, to be bound with the rest. */
td_status td_find_callees(td_rpc_request *request);

void td_release_callees(td_computation *computation);
