#include "client/lib/client.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client/lib/request.h"

enum {
    COPIED_BELOW = 1024, /* under this, a copy costs less than one more vector of a write */
    VECTORS = 128,
};

static const td_client no_memory = {.socket = -1, .status = TD_OUT_OF_MEMORY, .message = TD_NO_MEMORY_TEXT};

#define INHERITED_TEXT "the connection belongs to the process that this one was forked from: connect again"

/* Counts the forks that led to this process. Unlike getpid, it can be asked at every call for nothing. */
static unsigned generation;
static void count_fork(void) { generation++; }
__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, count_fork); }

static bool is_inherited(const td_client *client) {
    return client->status == TD_OK && client->generation != generation;
}

static void fail_if_inherited(td_client *client) {
    if (is_inherited(client)) td_client_fail(client, TD_CONNECTION_LOST, INHERITED_TEXT);
}

/* A plain close of TCP looks to the daemon like the end of the input, after which it still answers. */
static void reset_on_close(int socket, bool reset) {
    setsockopt(socket, SOL_SOCKET, SO_LINGER, &(struct linger){reset, 0}, sizeof(struct linger));
}

/* Has the daemon cancel what is unanswered, even while this descriptor or a child's copy of it stays open. */
static void hang_up(const td_client *client) {
    if (client->status != TD_OK || is_inherited(client)) return;
    if (client->ledger.count == 0)
        reset_on_close(client->socket, false);
    else if (connect(client->socket, &(struct sockaddr){AF_UNSPEC}, sizeof(struct sockaddr)) == 0)
        return; /* that has reset TCP */
    shutdown(client->socket, SHUT_RDWR);
}

td_client *td_client_new(void) {
    td_client *client = malloc(sizeof *client + TD_INPUT_SIZE);
    if (!client) return (td_client *)&no_memory;
    *client = (td_client){.socket = -1,
                          .status = TD_CONNECTION_FAILED,
                          .message = "the client is not connected",
                          .parser.limit = (size_t)16 << 30,
                          .input = (char *)(client + 1)};
    return client;
}

void td_client_free(td_client *client) {
    if (!client || !td_client_is_real(client)) return;
    hang_up(client);
    if (client->socket >= 0) close(client->socket);
    td_reply_free(client->early);
    td_ledger_free(&client->ledger);
    td_rope_free(&client->output);
    td_parser_reset(&client->parser);
    td_client_set_token(client, NULL);
    free(client);
}

void td_client_set_timeout(td_client *client, uint32_t milliseconds) {
    if (td_client_is_real(client)) client->timeout = milliseconds;
}

void td_client_set_reply_limit(td_client *client, size_t bytes) {
    if (td_client_is_real(client)) client->parser.limit = bytes;
}

td_status td_client_set_token(td_client *client, const char *token) {
    if (!td_client_is_real(client)) return client->status;
    char *copy = token ? strdup(token) : NULL;
    if (token && !copy) return TD_OUT_OF_MEMORY;
    if (client->token) explicit_bzero(client->token, strlen(client->token));
    free(client->token);
    client->token = copy;
    return TD_OK;
}

td_status td_client_status(const td_client *client) {
    return is_inherited(client) ? TD_CONNECTION_LOST : client->status;
}
const char *td_client_message(const td_client *client) {
    return is_inherited(client) ? INHERITED_TEXT : client->message;
}
int td_client_socket(const td_client *client) { return client->socket; }
size_t td_client_outstanding(const td_client *client) { return client->ledger.count; }
size_t td_client_unsent(const td_client *client) { return client->output.size; }
uint64_t td_client_bytes_sent(const td_client *client) { return client->sent; }
uint64_t td_client_bytes_received(const td_client *client) { return client->received; }

static void release_early_reply(td_client *client) {
    if (!client->early) return;
    td_entry *entry = td_ledger_find(&client->ledger, client->early->id);
    if (entry->end > client->sent && client->output.size > 0) return;
    td_ledger_finish(&client->ledger, entry, client->early);
    client->early = NULL;
}

static void stop_writing(td_client *client) {
    client->cannot_write = true;
    td_rope_free(&client->output);
    release_early_reply(client);
}

td_status td_client_fail(td_client *client, td_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(client->message, sizeof client->message, format, arguments);
    va_end(arguments);
    hang_up(client); /* the descriptor stays open, because an event loop may still be watching it */
    stop_writing(client);
    td_parser_reset(&client->parser);
    for (size_t i = 0; i < client->ledger.capacity; i++) {
        td_entry *entry = &client->ledger.entries[i];
        if (entry->id && !entry->reply)
            td_ledger_finish(&client->ledger, entry, td_reply_failure(status, client->message));
    }
    return client->status = status;
}

void td_client_disconnect(td_client *client) {
    td_client_fail(client, TD_CONNECTION_LOST, "the client has reconnected");
    if (client->socket >= 0) close(client->socket);
    client->socket = -1;
}

td_status td_client_adopt(td_client *client, int socket) {
    if (!td_client_is_real(client)) {
        close(socket);
        return client->status;
    }
    td_client_disconnect(client);
    if (socket < 0) return td_client_fail(client, TD_INVALID_ARGUMENT, "%d is not a socket", socket);
    reset_on_close(socket, true); /* also when this process is killed */
    client->socket = socket;
    client->generation = generation;
    client->sent = client->received = client->input_length = 0;
    client->cannot_write = false;
    client->message[0] = 0;
    return client->status = TD_OK;
}

static void enqueue(td_client *client, const td_request *request, td_entry *entry) {
    uint32_t id = entry->id;
    const uint8_t envelope[] = {0x94, 0x00, 0xce, id >> 24, id >> 16, id >> 8, id}; /* [0, id, ... */
    td_rope_write(&client->output, envelope, sizeof envelope);
    td_rope_append(&client->output, &request->encoded, COPIED_BELOW);
    entry->end = client->sent + client->output.size;
    if (client->output.failed) td_client_fail(client, TD_OUT_OF_MEMORY, TD_NO_MEMORY_TEXT);
}

uint32_t td_client_send(td_client *client, td_request *request, void *context) {
    td_entry *entry = td_client_is_real(client) ? td_ledger_open(&client->ledger) : NULL;
    if (entry) {
        entry->context = context;
        td_defect defect = td_request_encode(request);
        td_defect_note(&defect, (td_defect){client->status, client->message});
        if (defect.status != TD_OK)
            td_ledger_finish(&client->ledger, entry, td_reply_failure(defect.status, defect.message));
        else if (!client->cannot_write)
            enqueue(client, request, entry);
    }
    td_request_free(request);
    return entry ? entry->id : 0;
}

td_reply *td_client_take(td_client *client) {
    fail_if_inherited(client);
    td_entry *entry = td_ledger_find(&client->ledger, client->ledger.oldest);
    return entry ? td_ledger_collect(&client->ledger, entry) : NULL;
}

static td_status lose_connection(td_client *client, int problem) {
    char text[128];
    return td_client_fail(client, TD_CONNECTION_LOST, "the connection to the daemon was lost: %s",
                          strerror_r(problem, text, sizeof text));
}

static bool should_try_later(int problem) { return problem == EAGAIN || problem == EINTR; }

td_status td_client_write(td_client *client) {
    fail_if_inherited(client);
    while (client->output.size > 0) {
        struct iovec vectors[VECTORS];
        struct msghdr message = {.msg_iov = vectors,
                                 .msg_iovlen = td_rope_peek(&client->output, vectors, VECTORS)};
        size_t offered = 0;
        for (size_t i = 0; i < message.msg_iovlen; i++) offered += vectors[i].iov_len;
        ssize_t written = sendmsg(client->socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (written < 0) {
            if (errno == EPIPE || errno == ECONNRESET)
                stop_writing(client);
            else if (!should_try_later(errno))
                lose_connection(client, errno);
            break;
        }
        client->sent += (size_t)written;
        td_rope_consume(&client->output, (size_t)written);
        release_early_reply(client);
        if ((size_t)written < offered) break;
    }
    return client->status;
}

static void deliver(td_client *client, td_reply *reply) {
    td_entry *entry = td_ledger_find(&client->ledger, reply->id);
    bool awaited = entry && !entry->reply && !(client->early && client->early->id == reply->id);
    if (awaited && (entry->end <= client->sent || client->cannot_write)) {
        td_ledger_finish(&client->ledger, entry, reply);
    } else if (awaited && !client->early) {
        client->early = reply; /* the caller frees the request's data on seeing it */
    } else {
        if (reply->id == 0 && reply->status != TD_OK) /* the daemon refuses the connection itself */
            td_client_fail(client, reply->status, "%s", reply->message);
        else
            td_client_fail(client, TD_INVALID_REPLY, "the daemon sent a reply with the unexpected id %u",
                           reply->id);
        td_reply_free(reply);
    }
}

static void parse_input(td_client *client) {
    const char *at = client->input, *end = at + client->input_length;
    while (client->status == TD_OK) {
        td_reply *reply;
        td_defect defect = td_parser_feed(&client->parser, &at, end, &reply);
        if (defect.status != TD_OK)
            td_client_fail(client, defect.status, "cannot read the daemon's reply: %s", defect.message);
        if (!reply) break;
        deliver(client, reply);
    }
    client->input_length = (size_t)(end - at);
    memmove(client->input, at, client->input_length);
}

td_status td_client_read(td_client *client) {
    fail_if_inherited(client);
    if (client->status != TD_OK) return client->status;
    /* Tensor data goes straight to where it stays, but for its last byte, which takes the parser on. */
    size_t direct = client->parser.missing > 0 ? client->parser.missing - 1 : 0;
    struct iovec vectors[] = {{client->parser.window, direct},
                              {client->input + client->input_length, TD_INPUT_SIZE - client->input_length}};
    struct msghdr message = {.msg_iov = vectors + (direct == 0), .msg_iovlen = 1 + (direct > 0)};
    ssize_t size = recvmsg(client->socket, &message, MSG_DONTWAIT);
    if (size == 0) return td_client_fail(client, TD_CONNECTION_LOST, "the daemon closed the connection");
    if (size < 0) return should_try_later(errno) ? TD_OK : lose_connection(client, errno);
    client->received += (size_t)size;
    if (direct > (size_t)size) direct = (size_t)size;
    td_parser_skip(&client->parser, direct);
    client->input_length += (size_t)size - direct;
    parse_input(client);
    return client->status;
}
