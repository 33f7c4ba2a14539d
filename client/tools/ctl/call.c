#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "client/tools/ctl/ctl.h"

enum { TICK_MS = 100, QUIET_MS = 500, CHATTER_BYTES = 4096 };

static void show_progress(const td_client *client, int64_t elapsed_ms) {
    double sent = (double)td_client_bytes_sent(client), unsent = (double)td_client_unsent(client);
    double received = (double)td_client_bytes_received(client);
    if (unsent > 0)
        fprintf(stderr, "\rsending: %.1f of %.1f MB", sent / 1e6, (sent + unsent) / 1e6);
    else if (received > CHATTER_BYTES)
        fprintf(stderr, "\rreceiving: %.1f MB", received / 1e6);
    else
        fputs("\rwaiting for the daemon", stderr);
    fprintf(stderr, " (%.1f s)\x1b[K", (double)elapsed_ms / 1000);
}

/* NULL if the timeout passes. */
static td_reply *await_reply(td_client *client, uint32_t timeout_ms) {
    int64_t start = monotonic_ns(), elapsed_ms = 0, next_tick_ms = QUIET_MS;
    bool on_terminal = isatty(STDERR_FILENO);
    td_reply *reply;
    while (td_client_write(client),
           !(reply = td_client_take(client)) && (!timeout_ms || elapsed_ms < timeout_ms)) {
        struct pollfd watched = {td_client_socket(client),
                                 td_client_unsent(client) ? POLLIN | POLLOUT : POLLIN};
        if (poll(&watched, 1, TICK_MS) > 0 && watched.revents != POLLOUT) td_client_read(client);
        elapsed_ms = (monotonic_ns() - start) / 1000000;
        if (!on_terminal || elapsed_ms < next_tick_ms) continue;
        show_progress(client, elapsed_ms);
        next_tick_ms = elapsed_ms + TICK_MS;
    }
    if (next_tick_ms > QUIET_MS) fputs("\r\x1b[K", stderr);
    return reply;
}

td_reply *call_daemon(const invocation *self, td_request *request) {
    td_client *client = connect_client(&self->common);
    if (!td_client_send(client, request, NULL)) must(NULL);
    td_reply *reply = await_reply(client, self->common.timeout_ms);
    td_client_free(client);
    if (!reply) die(EXIT_UNREACHABLE, "the daemon did not answer within %u ms", self->common.timeout_ms);
    if (self->common.json && td_reply_status(reply) != TD_OK) print_json_error(reply);
    return must_succeed(reply);
}
