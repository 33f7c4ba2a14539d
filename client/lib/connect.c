#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "client/lib/client.h"
#include "protocol/address.h"

static void set_option(int socket, int level, int option, int value) {
    setsockopt(socket, level, option, &value, sizeof value); /* each is only a tuning */
}

/* Returns an errno. A blocking connect obeys the send timeout, and unlike the other kind it waits for room in
 * the backlog of a unix socket. */
static int connect_by(int socket, const struct sockaddr *address, socklen_t size, int64_t deadline) {
    do {
        int left = td_deadline_left(deadline);
        if (left == 0) return ETIMEDOUT;
        struct timeval limit = {left / 1000, left % 1000 * 1000L};
        if (left > 0 && setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) != 0) return errno;
        if (connect(socket, address, size) == 0 || errno == EISCONN) return 0;
    } while (errno == EINTR);
    return errno == EAGAIN || errno == EINPROGRESS || errno == EALREADY ? ETIMEDOUT : errno;
}

/* Returns an errno. */
static int try_address(td_client *client, const struct sockaddr *address, socklen_t size, int64_t deadline) {
    int opened = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (opened < 0) return errno;
    if (address->sa_family == AF_UNIX) {
        set_option(opened, SOL_SOCKET, SO_SNDBUF, 1 << 20);
    } else {
        set_option(opened, IPPROTO_TCP, TCP_NODELAY, 1);
        set_option(opened, SOL_SOCKET, SO_KEEPALIVE, 1);
    }
    int problem = connect_by(opened, address, size, deadline);
    if (problem)
        close(opened);
    else
        td_client_adopt(client, opened);
    return problem;
}

static td_status cannot_connect(td_client *client, const char *address, const char *cause) {
    return td_client_fail(client, TD_CONNECTION_FAILED, "cannot connect to %s: %s", address, cause);
}

static td_status open_socket(td_client *client, const char *text, int64_t deadline) {
    td_address address;
    const char *mistake = td_address_parse(text, &address);
    if (mistake) return td_client_fail(client, TD_INVALID_ARGUMENT, "the address \"%s\": %s", text, mistake);
    int problem = ENOENT;
    if (address.is_unix) {
        struct sockaddr_un path = {.sun_family = AF_UNIX};
        memcpy(path.sun_path, address.path, sizeof path.sun_path);
        problem = try_address(client, (struct sockaddr *)&path, sizeof path, deadline);
    } else {
        struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
        int unresolved = getaddrinfo(address.host, address.port, &hints, &found);
        if (unresolved) return cannot_connect(client, text, gai_strerror(unresolved));
        for (const struct addrinfo *each = found; each && problem; each = each->ai_next)
            problem = try_address(client, each->ai_addr, each->ai_addrlen, deadline);
        freeaddrinfo(found);
    }
    char cause[128];
    return problem ? cannot_connect(client, text, strerror_r(problem, cause, sizeof cause)) : TD_OK;
}

td_status td_client_connect(td_client *client, const char *address) {
    if (!td_client_is_real(client)) return client->status;
    td_client_disconnect(client);
    if (!address) {
        address = secure_getenv("TENSORD_ADDRESS");
        if (!address || !address[0]) address = TD_DEFAULT_ADDRESS;
    }
    int64_t deadline = td_deadline_after(client->timeout);
    const char *token = client->token ? client->token : secure_getenv("TENSORD_TOKEN");
    if (open_socket(client, address, deadline) != TD_OK || !token || !token[0]) return client->status;
    td_reply *reply =
        td_client_wait_until(client, td_client_send(client, td_request_hello(token), NULL), deadline);
    if (reply->status != TD_OK) td_client_fail(client, reply->status, "%s", reply->message);
    td_reply_free(reply);
    return client->status;
}
