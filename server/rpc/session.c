#include "server/rpc/session.h"

#include "base/clock.h"
#include "protocol/writer.h"
#include "server/rpc/dispatch.h"
#include "server/rpc/stats.h"

enum { UNSENT_WHEN_FULL = 4096 };

static td_link changed = {&changed, &changed};

td_session *td_session_open(void *owner, bool is_local) {
    td_buffer *buffer = td_buffer_new(sizeof(td_session), TD_NEED_REQUEST);
    if (!buffer) return NULL;
    td_session *session = (td_session *)td_buffer_data(buffer);
    *session = (td_session){owner, 1, td_anonymous_access(), is_local, .next_deadline = TD_NEVER};
    td_list_init(&session->requests);
    td_list_init(&session->order);
    td_list_init(&session->parked);
    td_list_init(&session->changed);
    td_flow_init(&session->flow);
    td_flow_init(&session->locking_flow);
    td_stats.connections++;
    td_stats.connections_total++;
    return session;
}

void td_session_release(td_session *session) {
    if (--session->references == 0) td_buffer_release(td_buffer_of(session));
}

void td_session_close(td_session *session) {
    session->is_closed = true;
    td_session_abort(session, TD_CANCELLED, "the client has gone");
    td_list_remove(&session->changed);
    td_intake_clear(&session->intake);
    td_output_clear(&session->output);
    td_store_clear(&session->names);
    td_shm_detach_all(&session->attached);
    td_stats.connections--;
    td_session_release(session);
}

void td_session_touch(td_session *session) {
    if (!session->is_closed && !td_is_linked(&session->changed)) td_list_append(&changed, &session->changed);
}

td_session *td_sessions_take_changed(void) {
    td_link *link = td_list_pop(&changed);
    return link ? TD_CONTAINER(link, td_session, changed) : NULL;
}

/* No one client may fill the budget with its requests or its unread replies. */
static size_t fair_share(void) { return td_memory_limit() / 8; }

bool td_session_is_behind(const td_session *session) {
    return session->output.bytes > TD_MAX_UNSENT_BYTES || session->output.bytes > fair_share();
}

bool td_session_is_paused(const td_session *session) {
    if (session->intake.payloads) return false; /* half an upload holds memory and does no work */
    if (session->unfinished >= TD_MAX_UNFINISHED || td_session_is_behind(session)) return true;
    if (session->unfinished > 1 && session->held_bytes > fair_share()) return true;
    return session->output.bytes > UNSENT_WHEN_FULL && td_memory_is_tight();
}

void td_session_sent(td_session *session, size_t bytes) {
    td_output_consume(&session->output, bytes);
    td_stats.bytes_sent += bytes;
}

void td_session_regulate(td_session *session) {
    td_flow_hold(&session->flow, td_session_is_behind(session));
    td_dispatch_unpark(session);
}

void td_session_reply_error(td_session *session, uint32_t id, const td_error *error, bool as_text) {
    if (session->is_closed) return;
    td_rpc_reply reply;
    td_error refusal;
    td_reply_begin(&reply, &session->output);
    td_put_error_reply(&reply.packer, id, error, as_text);
    /* Only the system itself refuses this. Closing is then the one way left to tell the client. */
    if (td_reply_end(&reply, &refusal)) session->is_finished = true;
    td_session_touch(session);
}

/* Newest first, so that nothing is unblocked only to be aborted. */
void td_session_abort(td_session *session, td_status code, const char *reason) {
    td_error error;
    td_fail(&error, code, "%s", reason);
    for (td_link *link = session->requests.previous, *previous; link != &session->requests; link = previous) {
        previous = link->previous;
        td_request_abort(TD_CONTAINER(link, td_rpc_request, link), &error);
    }
}

void td_session_expire(td_session *session) {
    int64_t now = td_now();
    session->next_deadline = TD_NEVER;
    for (td_link *link = session->requests.next, *next; link != &session->requests; link = next) {
        td_rpc_request *request = TD_CONTAINER(link, td_rpc_request, link);
        next = link->next;
        const int64_t alarm = td_request_alarm(request);
        if (alarm > now)
            session->next_deadline = td_min(session->next_deadline, alarm);
        else
            td_request_ring(request, now);
    }
}
