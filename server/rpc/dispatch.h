/* Takes requests through their stages: decode, wait for names, plan, run, commit names, reply. On the loop.
 */
#pragma once

#include "base/clock.h"
#include "server/rpc/request.h"

/* How long the loop works for one client, or on one list, before it looks at the others. */
#define TD_LOOP_TURN (300 * TD_MICROSECOND)

/* `request` is fresh memory in the arena, which also holds the frame. It takes over the list of payloads. The
 * envelope is in the session's scanner. */
void td_request_arrive(td_rpc_request *request, td_session *session, td_arena *arena, td_buffer *payloads,
                       td_item frame, size_t length);

/* The same for another protocol. `body` may be NULL; `size` is that of a frame that takes as long to read. */
void td_request_arrive_foreign(td_rpc_request *request, td_session *session, td_arena *arena, td_buffer *body,
                               size_t size, td_text method_name, td_translator *translator);

/* Answers the message at the start of `bytes` if it repeats a recent call (repeats.h). Returns its length, or
 * 0. */
size_t td_request_repeat(td_session *session, const uint8_t *bytes, size_t length);

/* Answers an unfinished request with this error, and stops its work. False if it is too late for that. */
bool td_request_abort(td_rpc_request *request, const td_error *error);

/* When it must be looked at, for its deadline or because it has waited long enough; and that look. */
int64_t td_request_alarm(const td_rpc_request *request);
void td_request_ring(td_rpc_request *request, int64_t now);

/* Finishes what the workers have done. */
void td_dispatch_collect(void);

/* Gives the requests that have become ready a turn, which may not be enough for all of them. */
void td_dispatch_resume(void);
bool td_dispatch_has_ready(void);

/* Lets requests go on that were waiting for their client to read its replies. */
void td_dispatch_unpark(td_session *session);

/* From now on, new requests get shutting_down. */
void td_dispatch_refuse_new(void);
bool td_dispatch_refuses_new(void);

/* Answers the request whose job hangs. */
void td_dispatch_give_up(td_job *job);

typedef struct {
    int unanswered, waiting, with_workers;
} td_dispatch_load;
td_dispatch_load td_dispatch_count(void);
