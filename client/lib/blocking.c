/* The calls that wait. They read while they write, so a long pipeline cannot deadlock. */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <time.h>

#include "base/checked.h"
#include "client/lib/client.h"

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

int64_t td_deadline_after(uint32_t milliseconds) { return milliseconds ? now() + milliseconds + 1 : 0; }

int td_deadline_left(int64_t deadline) {
    return deadline ? (int)td_min(td_max(deadline - now(), 0), INT_MAX) : -1;
}

static void wait_for_socket(td_client *client, int64_t deadline) {
    int left = td_deadline_left(deadline);
    struct pollfd watched = {client->socket, td_client_unsent(client) ? POLLIN | POLLOUT : POLLIN};
    if (left == 0)
        td_client_fail(client, TD_TIMED_OUT, "the daemon did not answer within %u ms", client->timeout);
    else if (poll(&watched, 1, left) < 0 && errno != EINTR)
        td_client_fail(client, TD_OUT_OF_MEMORY, "the client lacks the resources to wait for its socket");
    else if (watched.revents & ~POLLOUT)
        td_client_read(client);
}

td_reply *td_client_wait_until(td_client *client, uint32_t id, int64_t deadline) {
    if (id == 0) return td_reply_failure(TD_OUT_OF_MEMORY, TD_NO_MEMORY_TEXT);
    td_entry *entry = td_ledger_find(&client->ledger, id);
    if (!entry) return td_reply_failure(TD_INVALID_ARGUMENT, "no outstanding request has that id");
    for (td_client_write(client); !entry->reply; td_client_write(client)) wait_for_socket(client, deadline);
    return td_ledger_collect(&client->ledger, entry);
}

td_reply *td_client_wait(td_client *client, uint32_t id) {
    return td_client_wait_until(client, id, td_deadline_after(client->timeout));
}

td_reply *td_client_call(td_client *client, td_request *request) {
    return td_client_wait(client, td_client_send(client, request, NULL));
}

td_reply *td_client_next(td_client *client) {
    /* While replies are at hand, requests pile up, and then leave in one write. */
    if (client->ledger.oldest || client->ledger.count == 0) return td_client_take(client);
    int64_t deadline = td_deadline_after(client->timeout);
    for (td_client_write(client); !client->ledger.oldest; td_client_write(client))
        wait_for_socket(client, deadline);
    return td_client_take(client);
}
