/* A stand-in for the daemon: the test holds the other end of the client's socket. */
#pragma once

#include "client/tools/common/file.h"

typedef struct {
    td_client *client;
    int socket;
} peer;

peer peer_open(void);
void peer_close(peer *self);

/* JSON as MessagePack. The caller frees the bytes. */
blob packed(const char *json);

void peer_say(const peer *self, const char *json);
void peer_say_bytes(const peer *self, const void *bytes, size_t size);

/* All that the client has queued, written and read in turns. The caller frees the bytes. */
blob peer_hear(const peer *self);
