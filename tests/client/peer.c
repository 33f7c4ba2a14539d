#include "tests/client/peer.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client/tools/common/operand.h"

peer peer_open(void) {
    int ends[2];
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    td_client *client = td_client_new();
    td_client_adopt(client, ends[0]);
    return (peer){client, ends[1]};
}

void peer_close(peer *self) {
    td_client_free(self->client);
    if (self->socket >= 0) close(self->socket);
}

blob packed(const char *json) {
    td_error error;
    json_t *value = td_json_parse(json, &error);
    cr_assert(value, "%s: %s", json, error.message);
    blob bytes = pack_json(value);
    json_decref(value);
    return bytes;
}

void peer_say_bytes(const peer *self, const void *bytes, size_t size) {
    send(self->socket, bytes, size, MSG_NOSIGNAL); /* the client may rightly have hung up */
}

void peer_say(const peer *self, const char *json) {
    blob message = packed(json);
    peer_say_bytes(self, message.bytes, message.size);
    free(message.bytes);
}

blob peer_hear(const peer *self) {
    blob heard;
    FILE *stream = open_memstream(&heard.bytes, &heard.size);
    char chunk[7001];
    for (ssize_t size = 1; size > 0;) {
        td_client_write(self->client);
        size = recv(self->socket, chunk, sizeof chunk, MSG_DONTWAIT);
        if (size > 0) fwrite(chunk, 1, (size_t)size, stream);
    }
    fclose(stream);
    return heard;
}
