/* echo SOCKET BYTES: the least that a libuv server can do. It reads messages of that size and writes each
 * back, for one client at a time. */
#include <signal.h>
#include <uv.h>

#include "yardstick.h"

static char *message;
static size_t message_bytes, received;

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    (void)handle, (void)suggested;
    buffer->base = message + received;
    buffer->len = message_bytes - received;
}

static void on_close(uv_handle_t *handle) { free(handle); }
static void on_written(uv_write_t *request, int status) { (void)status, free(request); }

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer) {
    (void)buffer;
    if (count < 0) {
        uv_close((uv_handle_t *)stream, on_close);
        return;
    }
    received += (size_t)count;
    if (received < message_bytes) return;
    received = 0;
    uv_buf_t reply = {.base = message, .len = message_bytes};
    int sent = uv_try_write(stream, &reply, 1);
    if (sent > 0) reply.base += sent, reply.len -= (size_t)sent;
    if (reply.len == 0) return;
    uv_write_t *request = malloc(sizeof *request);
    require(request && uv_write(request, stream, &reply, 1, on_written) == 0, "write");
}

static void on_connection(uv_stream_t *listener, int status) {
    uv_pipe_t *client = malloc(sizeof *client);
    require(status == 0 && client && uv_pipe_init(listener->loop, client, 0) == 0, "connection");
    require(uv_accept(listener, (uv_stream_t *)client) == 0, "accept");
    received = 0;
    uv_read_start((uv_stream_t *)client, on_allocate, on_read);
}

int main(int argc, char **argv) {
    if (argc != 3) return fputs("usage: echo SOCKET BYTES\n", stderr), 2;
    signal(SIGPIPE, SIG_IGN);
    message_bytes = strtoul(argv[2], NULL, 10);
    message = big_buffer(message_bytes);
    uv_pipe_t listener;
    uv_pipe_init(uv_default_loop(), &listener, 0);
    require(uv_pipe_bind(&listener, argv[1]) == 0, argv[1]);
    require(uv_listen((uv_stream_t *)&listener, 8, on_connection) == 0, "listen");
    return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
