/* The serving process: the event loop, from start to drain. */
#pragma once

#include "server/net/listener.h"

/* The server wants to be replaced: it has leaked inside BLAS, or a worker hangs. */
enum { TD_EXIT_RESTART = 75 };

/* Returns the exit status. `on_ready` is called when RPC is being served. */
int td_serve(td_listeners *listeners, uint64_t restarts, void (*on_ready)(void));
