/* Accepts clients on the listening sockets. */
#pragma once

#include <uv.h>

#include "server/net/listener.h"

/* HTTP and RPC start apart: probes are answered while weights are still loading. */
bool td_accept_start(uv_loop_t *loop, const td_listeners *listeners, bool http);

void td_accept_stop_rpc(void);
