#include "server/net/connection.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "protocol/writer.h"
#include "server/http/door.h"
#include "server/http/response.h"
#include "server/rpc/stats.h"
#include "server/util/settings.h"

enum { READ_BYTES = 64 << 10, TIGHT_READ_BYTES = 4096 - 64, BYTES_PER_TURN = 2 << 20, PARTS_PER_WRITE = 64 };

/* Closing with input unread resets the connection, and may destroy the last replies. So the daemon shuts down
 * its side and reads on until the client has been quiet for a moment, or has had long enough. */
#define QUIET_TIME (100 * TD_MILLISECOND)
#define LONGEST_LINGER (2 * TD_SECOND)

typedef struct {
    uv_poll_t poll;
    uv_timer_t timer;
    int socket, events, open_handles;
    td_session *session;
    td_door *door; /* NULL for MessagePack-RPC */
    td_link link, resumable;
    td_buffer *leftover; /* input that the session has not taken yet */
    size_t leftover_at, leftover_end;
    bool input_ended, is_paused, is_blocked;
    bool is_lost; /* the client has hung up, and what it sent before is still being read */
    int64_t last_input, blocked_since, lingering_since, alarm;
} connection;

static td_link connections = {&connections, &connections}, resumable = {&resumable, &resumable};

static void on_handle_closed(uv_handle_t *handle) {
    connection *self = handle->data;
    if (--self->open_handles == 0) td_buffer_release(td_buffer_of(self));
}

static void close_connection(connection *self) {
    td_door_close(self->door);
    td_session_close(self->session);
    td_buffer_release(self->leftover);
    td_list_remove(&self->link);
    td_list_remove(&self->resumable);
    uv_close((uv_handle_t *)&self->poll, on_handle_closed);
    uv_close((uv_handle_t *)&self->timer, on_handle_closed);
    close(self->socket);
}

static bool would_block(void) { return errno == EAGAIN || errno == EINTR; }

/* ---- Input. Like flush, these are false when the connection is lost. ---- */

static size_t offer(connection *self, const uint8_t *bytes, size_t length) {
    return self->door ? td_door_feed(self->door, bytes, length)
                      : td_session_feed(self->session, bytes, length);
}

static bool feed(connection *self, const uint8_t *bytes, size_t length) {
    size_t taken = offer(self, bytes, length), left = length - taken;
    if (left == 0) return true;
    if (!(self->leftover = td_buffer_new(left, TD_NEED_REPLY))) return false;
    memcpy(td_buffer_data(self->leftover), bytes + taken, left);
    self->leftover_at = 0;
    self->leftover_end = left;
    return true;
}

static void feed_leftover(connection *self) {
    const uint8_t *bytes = (const uint8_t *)td_buffer_data(self->leftover);
    self->leftover_at += offer(self, bytes + self->leftover_at, self->leftover_end - self->leftover_at);
    if (self->leftover_at < self->leftover_end) return;
    td_buffer_release(self->leftover);
    self->leftover = NULL;
}

static bool receive(connection *self) {
    static uint8_t bytes[READ_BYTES];
    for (size_t total = 0; total < BYTES_PER_TURN;) {
        char *space;
        size_t direct = td_session_direct_space(self->session, &space);
        if (!direct && total > 0) break;
        ssize_t count =
            direct ? recv(self->socket, space, (size_t)td_min((int64_t)direct, BYTES_PER_TURN), 0)
                   : recv(self->socket, bytes, td_memory_is_tight() ? TIGHT_READ_BYTES : READ_BYTES, 0);
        if (count < 0) return would_block() && !self->is_lost;
        if (count == 0) {
            self->input_ended = true;
            if (self->door) td_door_end_input(self->door);
            td_session_end_input(self->session);
            break;
        }
        total += (size_t)count;
        td_stats.bytes_received += (uint64_t)count;
        self->last_input = td_now();
        if (direct)
            td_session_filled(self->session, (size_t)count);
        else if (!feed(self, bytes, (size_t)count))
            return false;
        if (self->leftover) break;
    }
    return true;
}

/* ---- Output ---- */

static bool flush(connection *self) {
    td_output *output = &self->session->output;
    size_t total = 0;
    while (output->bytes > 0 && total < BYTES_PER_TURN) {
        struct iovec parts[PARTS_PER_WRITE];
        struct msghdr message = {.msg_iov = parts,
                                 .msg_iovlen = (size_t)td_output_peek(output, parts, PARTS_PER_WRITE)};
        ssize_t count = message.msg_iovlen == 1
                            ? send(self->socket, parts->iov_base, parts->iov_len, MSG_NOSIGNAL)
                            : sendmsg(self->socket, &message, MSG_NOSIGNAL);
        if (count < 0 && !would_block()) return false;
        if (count < 0) break;
        total += (size_t)count;
        td_session_sent(self->session, (size_t)count);
    }
    if (output->bytes > 0 && (total > 0 || !self->is_blocked)) self->blocked_since = td_now();
    self->is_blocked = output->bytes > 0;
    return true;
}

/* ---- What to wait for ---- */

static int64_t stall_time(const connection *self) {
    int64_t since = TD_NEVER;
    bool awaits_input = !self->is_paused && !self->leftover && !self->session->is_finished;
    if (awaits_input && td_scanner_is_midway(&self->session->intake.scanner)) since = self->last_input;
    if (awaits_input && self->door) since = td_door_waits_since(self->door, self->last_input);
    if (self->is_blocked) since = td_min(since, self->blocked_since);
    return since == TD_NEVER ? TD_NEVER : since + (int64_t)(td_settings.io_timeout * TD_SECOND);
}

static bool has_lingered_enough(const connection *self) {
    int64_t now = td_now();
    int unsent = 0;
    if (self->input_ended || now - self->lingering_since > LONGEST_LINGER) return true;
    return now - self->last_input >= QUIET_TIME &&
           (self->session->is_local || ioctl(self->socket, SIOCOUTQ, &unsent) < 0 || unsent <= 1);
}

/* A reset can overtake the reading of the bytes before it. They are served like those before any other
 * hang-up, with nobody to hear the replies, and only then is the unfinished work cancelled. */
static void read_on_after_loss(connection *self) {
    td_session *session = self->session;
    if (session->is_finished || self->door) {
        close_connection(self);
        return;
    }
    self->is_lost = true;
    uv_poll_stop(&self->poll);
    uv_timer_stop(&self->timer);
    td_output_clear(&session->output);
    if (td_session_is_paused(session)) td_session_abort(session, TD_CANCELLED, "the client has gone");
    if (!td_is_linked(&self->resumable)) td_list_append(&resumable, &self->resumable);
}

static void on_event(uv_poll_t *poll, int status, int events);
static void on_alarm(uv_timer_t *timer);

static void update(connection *self) {
    td_session *session = self->session;
    td_list_remove(&session->changed);
    if (self->is_lost || (!self->is_blocked && !flush(self))) {
        read_on_after_loss(self);
        return;
    }
    td_session_regulate(session);
    int64_t alarm = TD_NEVER;
    if (session->is_finished && session->unfinished == 0 && !self->is_blocked) {
        if (!self->lingering_since) {
            self->lingering_since = td_now();
            shutdown(self->socket, SHUT_WR);
        }
        if (has_lingered_enough(self)) {
            close_connection(self);
            return;
        }
        alarm = td_now() + QUIET_TIME;
    }

    bool is_paused = !session->is_finished && td_session_is_paused(session);
    if (self->is_paused && !is_paused) self->last_input = td_now();
    self->is_paused = is_paused;
    const bool awaits_response = self->door && session->unfinished > 0;
    if (self->leftover && !is_paused && !awaits_response && !td_is_linked(&self->resumable))
        td_list_append(&resumable, &self->resumable);

    int events = (is_paused || self->leftover || self->input_ended ? 0 : UV_READABLE) |
                 (self->is_blocked ? UV_WRITABLE : 0);
    if (!events)
        events = UV_PRIORITIZED; /* which is how a hang-up is reported when nothing else is asked for */
    if (events != self->events) uv_poll_start(&self->poll, self->events = events, on_event);

    /* An alarm that has become too early is left to ring: that is cheaper than moving it for every request.
     */
    alarm = td_min(alarm, td_min(session->next_deadline, stall_time(self)));
    if (alarm >= self->alarm) return;
    self->alarm = alarm;
    uv_update_time(self->timer.loop);
    uv_timer_start(&self->timer, on_alarm, td_milliseconds_until(alarm), 0);
}

static void on_event(uv_poll_t *poll, int status, int events) {
    connection *self = poll->data;
    if (status < 0 || events & UV_PRIORITIZED || (events & UV_WRITABLE && !flush(self)))
        read_on_after_loss(self);
    else if (events & UV_READABLE && !receive(self))
        close_connection(self);
    else if (self->door) /* its clients have many connections: a turn's responses go together, and wake them
                            once */
        td_session_touch(self->session);
    else
        update(self);
}

static void on_alarm(uv_timer_t *timer) {
    connection *self = timer->data;
    int64_t now = td_now();
    self->alarm = TD_NEVER;
    if (now >= stall_time(self)) {
        td_log_limited(TD_LOG_INFO, "io_timeout",
                       "closed a connection that stalled %s for %g s (--io-timeout)",
                       self->is_blocked ? "on a reply" : "inside a request", td_settings.io_timeout);
        if (!self->door || self->is_blocked) {
            close_connection(self);
            return;
        }
        td_door_time_out(self->door);
    }
    if (now >= self->session->next_deadline) td_session_expire(self->session);
    update(self);
}

bool td_connections_settle(void) {
    td_link turn;
    td_list_init(&turn);
    td_list_splice(&turn, &resumable);
    for (td_link *link; (link = td_list_pop(&turn));) {
        connection *self = TD_CONTAINER(link, connection, resumable);
        if (self->leftover) {
            feed_leftover(self);
        } else if (!receive(self)) {
            close_connection(self);
            continue;
        }
        self->last_input = td_now();
        update(self);
    }
    for (td_session *session; (session = td_sessions_take_changed());) update(session->owner);
    return !td_list_is_empty(&resumable);
}

void td_connections_finish(bool abort) {
    for (td_link *link = connections.next; link != &connections; link = link->next) {
        td_session *session = TD_CONTAINER(link, connection, link)->session;
        if (abort)
            td_session_abort(session, TD_SHUTTING_DOWN,
                             "the daemon stopped before this was done (--drain-timeout)");
        session->is_finished = true;
        td_intake_clear(&session->intake);
        td_session_touch(session);
    }
}

static void turn_away(int socket, bool is_http, const td_error *error) {
    td_stats.connections_refused++;
    td_log_limited(TD_LOG_WARN, "connection_refused", "%s", error->message);
    td_output output = {0};
    td_rpc_reply reply;
    struct iovec parts[2];
    td_reply_begin(&reply, &output);
    if (is_http)
        td_put_error_response(&output, (td_manner){.closes = true}, td_status_for(error->code), error);
    else
        td_put_error_reply(&reply.packer, 0, error, false);
    if (td_output_peek(&output, parts, 2) > 0) send(socket, parts->iov_base, parts->iov_len, MSG_NOSIGNAL);
    td_output_clear(&output);
    close(socket);
}

void td_connection_accept(uv_loop_t *loop, int socket, const td_listener *listener) {
    td_error error;
    if (td_stats.connections >= (uint64_t)td_settings.max_connections) {
        td_fail(&error, TD_OVERLOADED,
                "%" PRId64 " clients are connected, which is the limit (--max-connections)",
                td_settings.max_connections);
        turn_away(socket, listener->is_http, &error);
        return;
    }
    td_buffer *buffer = td_buffer_new(sizeof(connection), TD_NEED_REQUEST);
    connection *self = buffer ? (connection *)td_buffer_data(buffer) : NULL;
    td_session *session = self ? td_session_open(self, listener->is_local) : NULL;
    td_door *door = session && listener->is_http ? td_door_open(session, listener->loopback) : NULL;
    if (session)
        *self = (connection){
            .socket = socket, .open_handles = 2, .session = session, .door = door, .alarm = TD_NEVER};
    if (!session || (listener->is_http && !door) || uv_poll_init(loop, &self->poll, socket) < 0) {
        td_door_close(door);
        if (session) td_session_close(session);
        td_buffer_release(buffer);
        td_memory_refusal(sizeof(connection), &error);
        turn_away(socket, listener->is_http, &error);
        return;
    }
    uv_timer_init(loop, &self->timer);
    self->poll.data = self->timer.data = self;
    td_list_init(&self->resumable);
    td_list_append(&connections, &self->link);
    update(self);
}
