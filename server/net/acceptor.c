#include "server/net/acceptor.h"

#include "base/log.h"
#include "server/net/connection.h"
#include "server/net/probes.h"

enum { ACCEPTS_PER_TURN = 16, RETRY_MS = 100, UNIX_SEND_BUFFER_BYTES = 1 << 20 };

typedef struct {
    uv_poll_t poll;
    uv_timer_t retry;
    td_listener listener;
} acceptor;

static acceptor acceptors[TD_MAX_LISTENERS];
static int acceptor_count;

static void on_clients(uv_poll_t *poll, int status, int events);

static void on_retry(uv_timer_t *timer) {
    uv_poll_start(&((acceptor *)timer->data)->poll, UV_READABLE, on_clients);
}

static void on_clients(uv_poll_t *poll, int status, int events) {
    (void)events;
    acceptor *self = poll->data;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        int socket = accept4(self->listener.socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket < 0) {
            if (status == 0 && (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED)) return;
            /* Out of descriptors, most likely. The clients wait in the backlog, and the loop must not spin.
             */
            td_log_limited(TD_LOG_WARN, "accept_failed", "%s: %s", self->listener.name, strerror(errno));
            uv_poll_stop(poll);
            uv_timer_start(&self->retry, on_retry, RETRY_MS, 0);
            return;
        }
        if (self->listener.is_probe) {
            td_probe_accept(poll->loop, socket);
            continue;
        }
        /* Unlike TCP, a unix socket does not grow its buffer, and a large reply would go out in many turns.
         */
        if (self->listener.is_local)
            setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &(int){UNIX_SEND_BUFFER_BYTES}, sizeof(int));
        td_connection_accept(poll->loop, socket, &self->listener);
    }
}

bool td_accept_start(uv_loop_t *loop, const td_listeners *listeners, bool probes) {
    for (int i = 0; i < listeners->count; i++) {
        if (listeners->items[i].is_probe != probes) continue;
        acceptor *self = &acceptors[acceptor_count++];
        self->listener = listeners->items[i];
        if (uv_poll_init(loop, &self->poll, self->listener.socket) < 0) return false;
        uv_timer_init(loop, &self->retry);
        self->poll.data = self->retry.data = self;
        on_retry(&self->retry);
        td_log(TD_LOG_INFO, "listening", "%s on %s", probes ? "HTTP" : "RPC", self->listener.name);
    }
    return true;
}

void td_accept_stop_rpc(void) {
    for (; acceptor_count > 0 && !acceptors[acceptor_count - 1].listener.is_probe; acceptor_count--) {
        acceptor *self = &acceptors[acceptor_count - 1];
        uv_close((uv_handle_t *)&self->poll, NULL);
        uv_close((uv_handle_t *)&self->retry, NULL);
    }
}
