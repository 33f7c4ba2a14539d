/* With --data-dir, a request's shared names go to the disk before they are bound and before it is answered.
 * It keeps its locks meanwhile, so the disk sees each name's writes in the order that readers do. */
#pragma once

#include "server/rpc/request.h"

/* Known once its body has been decoded. */
bool td_needs_saving(const td_rpc_request *request);

/* On the loop, after a successful run. `on_saved` is called later, with the outcome in the request's status.
 */
td_status td_save(td_rpc_request *request, void (*on_saved)(td_rpc_request *request));
