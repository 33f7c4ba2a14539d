/* From an HTTP client's bytes to the requests of its session, one at a time. It has no socket. On the loop.
 */
#pragma once

#include "server/rpc/session.h"

typedef struct td_door td_door;

/* NULL without memory. `loopback` is as for td_check_site, and must outlive it. */
td_door *td_door_open(td_session *session, const char *loopback);
void td_door_close(td_door *door);

/* As td_session_feed. It also takes nothing while a request is unanswered, so that responses keep their
 * order. */
size_t td_door_feed(td_door *door, const uint8_t *bytes, size_t length);

/* An HTTP client has no other way to give up than to close, so this cancels its request. */
void td_door_end_input(td_door *door);

/* Since when it has waited for the rest of a request, or TD_NEVER. A head has to come whole in that time. */
int64_t td_door_waits_since(const td_door *door, int64_t last_input);
void td_door_time_out(td_door *door);
