/* Accepts clients on the listening sockets. */
#pragma once

#include <uv.h>

#include "server/net/listener.h"

/* Probes start apart from calls, so that they are answered while weights are still loading. */
bool td_accept_start(uv_loop_t *loop, const td_listeners *listeners, bool probes);

void td_accept_stop_rpc(void);
