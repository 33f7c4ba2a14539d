/* The daemon without its sockets, for the targets that feed a session. */
#pragma once

#include <msgpack.h>

#include "server/rpc/session.h"

/* Finishes the session's requests, and appends all that it has to send. */
void work_off(td_session *session, msgpack_sbuffer *sent);

/* Aborts unless all memory comes back. */
void close_session(td_session *session);
