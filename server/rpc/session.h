/* A client as the RPC layer sees it: bytes in, bytes out, and no socket. Everything here belongs to the loop.
 */
#pragma once

#include "engine/workers/workers.h"
#include "protocol/scanner.h"
#include "server/rpc/output.h"
#include "server/store/store.h"
#include "server/util/access.h"

/* The part of a message that has arrived. */
typedef struct {
    td_scanner scanner;
    td_buffer *frame;
    size_t frame_bytes;
    td_buffer *payloads; /* diverted; the first may still be filling */
    bool is_filling;
    size_t filled;
    size_t advance; /* of that payload: pooled memory that it took before the bytes came */
} td_intake;

typedef struct td_session {
    void *owner;
    int references;
    td_access access;
    bool is_local, is_closed;
    bool is_finished; /* it takes no more input: close it once the replies are out */
    bool wants_values, wants_text_errors;

    td_link requests, order;
    int unfinished;
    size_t held_bytes; /* of the unfinished requests */
    int64_t next_deadline;
    td_flow flow;
    td_flow locking_flow; /* for requests that others may wait for, so it is never held */
    td_link parked;       /* requests that may not take their locks yet */
    int replying_under_lock;
    uint64_t last_batch;

    td_namespace names;
    td_shm_file *attached;
    td_output output;
    td_link changed;
    td_intake intake;
} td_session;

/* NULL without memory. `is_local` allows shared memory. */
td_session *td_session_open(void *owner, bool is_local);

/* Cancels its requests and frees its names. */
void td_session_close(td_session *session);
void td_session_release(td_session *session);

/* Takes bytes until the session must pause, or has had its share of the loop. Returns how many. */
size_t td_session_feed(td_session *session, const uint8_t *bytes, size_t length);

/* Where the next bytes can be read to directly, and how many; 0 if they have to go through td_session_feed.
 */
size_t td_session_direct_space(const td_session *session, char **space);
void td_session_filled(td_session *session, size_t length);

void td_session_end_input(td_session *session);
void td_intake_clear(td_intake *intake);

/* Whether it has more unread replies than it should. */
bool td_session_is_behind(const td_session *session);

/* Whether back-pressure stops it from taking input for now. */
bool td_session_is_paused(const td_session *session);

/* Call after sending some of its output. */
void td_session_sent(td_session *session, size_t bytes);

/* Holds its queued work back while it is not reading its replies. */
void td_session_regulate(td_session *session);

/* Answers the requests whose deadline has passed, and updates next_deadline. */
void td_session_expire(td_session *session);

/* Answers every unfinished request with this error. */
void td_session_abort(td_session *session, td_status code, const char *reason);

void td_session_reply_error(td_session *session, uint32_t id, const td_error *error, bool as_text);

/* A session is on the list of changed ones when its output, deadline or back-pressure needs a look. */
void td_session_touch(td_session *session);
td_session *td_sessions_take_changed(void);
