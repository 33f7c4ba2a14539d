/* A client's socket: moves bytes between it and its session, for HTTP through a door, and knows when to
 * close.
 *
 * It reads and writes by itself on a uv_poll_t. A libuv stream would not report a hang-up while it is paused,
 * and makes up to 32 reads for one client before it looks at the next. */
#pragma once

#include <stdbool.h>
#include <uv.h>

#include "server/net/listener.h"

/* Takes over a non-blocking socket. */
void td_connection_accept(uv_loop_t *loop, int socket, const td_listener *listener);

/* Sends what is pending, and gives a turn to connections that have input left over. True if there is more to
 * do at once. Call before the loop waits. */
bool td_connections_settle(void);

/* Closes each connection once its replies are out; with `abort`, unfinished requests are answered first. */
void td_connections_finish(bool abort);
