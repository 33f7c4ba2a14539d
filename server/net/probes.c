#include "server/net/probes.h"

#include <llhttp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/list.h"
#include "server/net/metrics.h"

enum { MAX_REQUEST_BYTES = 8192, TIMEOUT_MS = 5000 };

typedef struct {
    uv_poll_t poll;
    uv_timer_t timer;
    int socket, open_handles;
    td_link link;
    llhttp_t parser;
    char target[128];
    size_t target_length, received;
    bool is_complete;
    char *response;
    size_t response_length, sent;
} client;

static td_link clients = {&clients, &clients};
static int client_count;
static const char *unready = "starting";

void td_probes_set_unready(const char *reason) { unready = reason; }

static void on_handle_closed(uv_handle_t *handle) {
    client *self = handle->data;
    if (--self->open_handles > 0) return;
    free(self->response);
    free(self);
}

static void close_client(client *self) {
    td_list_remove(&self->link);
    client_count--;
    uv_close((uv_handle_t *)&self->poll, on_handle_closed);
    uv_close((uv_handle_t *)&self->timer, on_handle_closed);
    close(self->socket);
}

static int on_url(llhttp_t *parser, const char *bytes, size_t length) {
    client *self = parser->data;
    for (size_t i = 0; i < length && self->target_length + 1 < sizeof self->target; i++)
        self->target[self->target_length++] = bytes[i];
    return 0;
}

static int on_headers_complete(llhttp_t *parser) {
    ((client *)parser->data)->is_complete = true;
    return HPE_PAUSED;
}

static llhttp_status_t write_body(client *self, FILE *body) {
    llhttp_status_t status = HTTP_STATUS_OK;
    self->target[strcspn(self->target, "?")] = 0;
    if (!self->is_complete) {
        status = self->received > MAX_REQUEST_BYTES ? HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE
                                                    : HTTP_STATUS_BAD_REQUEST;
        fputs("this port serves HTTP probes; calls go to --listen\n", body);
    } else if (self->parser.method != HTTP_GET && self->parser.method != HTTP_HEAD) {
        status = HTTP_STATUS_METHOD_NOT_ALLOWED;
        fputs("use GET\n", body);
    } else if (strcmp(self->target, "/healthz") == 0) {
        fputs("ok\n", body);
    } else if (strcmp(self->target, "/readyz") == 0) {
        if (unready) status = HTTP_STATUS_SERVICE_UNAVAILABLE;
        fprintf(body, "%s\n", unready ? unready : "ready");
    } else if (strcmp(self->target, "/metrics") == 0) {
        td_write_metrics(body);
    } else {
        status = HTTP_STATUS_NOT_FOUND;
        fputs("try /healthz, /readyz or /metrics\n", body);
    }
    return status;
}

static bool prepare_response(client *self) {
    char *text = NULL;
    size_t length = 0;
    FILE *body = open_memstream(&text, &length);
    if (!body) return false;
    llhttp_status_t status = write_body(self, body);
    int total = fclose(body)
                    ? -1
                    : asprintf(&self->response,
                               "HTTP/1.1 %d %s\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
                               "Content-Length: %zu\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n%s",
                               status, llhttp_status_name(status), length,
                               self->parser.method == HTTP_HEAD ? "" : text);
    free(text);
    if (total < 0) self->response = NULL;
    self->response_length = (size_t)total;
    return total >= 0;
}

static void on_event(uv_poll_t *poll, int status, int events);

/* These two are false when the client is done with. */
static bool receive(client *self) {
    char bytes[4096];
    ssize_t count = recv(self->socket, bytes, sizeof bytes, 0);
    if (count <= 0) return count < 0 && errno == EAGAIN;
    self->received += (size_t)count;
    if (self->response) return self->received < 16 * MAX_REQUEST_BYTES; /* waiting for the client to close */
    if (self->received <= MAX_REQUEST_BYTES && llhttp_execute(&self->parser, bytes, (size_t)count) == HPE_OK)
        return true;
    return prepare_response(self) && uv_poll_start(&self->poll, UV_WRITABLE, on_event) == 0;
}

static bool respond(client *self) {
    ssize_t count =
        send(self->socket, self->response + self->sent, self->response_length - self->sent, MSG_NOSIGNAL);
    if (count < 0) return errno == EAGAIN;
    self->sent += (size_t)count;
    if (self->sent < self->response_length) return true;
    return shutdown(self->socket, SHUT_WR) == 0 && uv_poll_start(&self->poll, UV_READABLE, on_event) == 0;
}

static void on_event(uv_poll_t *poll, int status, int events) {
    client *self = poll->data;
    if (status < 0 || !(events & UV_WRITABLE ? respond(self) : receive(self))) close_client(self);
}

static void on_timeout(uv_timer_t *timer) { close_client(timer->data); }

void td_probe_accept(uv_loop_t *loop, int socket) {
    /* The oldest makes room, so that idle clients cannot lock a probe out. */
    if (client_count == TD_MAX_PROBE_CLIENTS) close_client(TD_CONTAINER(clients.next, client, link));
    client *self = calloc(1, sizeof *self);
    if (!self || uv_poll_init(loop, &self->poll, socket) < 0) {
        free(self);
        close(socket);
        return;
    }
    uv_timer_init(loop, &self->timer);
    static const llhttp_settings_t callbacks = {.on_url = on_url, .on_headers_complete = on_headers_complete};
    llhttp_init(&self->parser, HTTP_REQUEST, &callbacks);
    self->poll.data = self->timer.data = self->parser.data = self;
    self->socket = socket;
    self->open_handles = 2;
    td_list_append(&clients, &self->link);
    client_count++;
    uv_timer_start(&self->timer, on_timeout, TIMEOUT_MS, 0);
    uv_poll_start(&self->poll, UV_READABLE, on_event);
}
