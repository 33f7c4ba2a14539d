/* Listening sockets. They are bound before the server starts, so that they outlive it. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "protocol/address.h"

enum { TD_MAX_LISTENERS = 128 };

typedef struct {
    int socket;
    bool is_http, is_local;
    char name[128]; /* as --listen would take it */
    ino_t inode;    /* of a unix socket's file */
} td_listener;

typedef struct {
    td_listener items[TD_MAX_LISTENERS];
    int count;
    pid_t owner;
} td_listeners;

/* Binds --listen and --http. */
td_status td_listeners_open(td_listeners *listeners, td_error *error);

/* Closes those for RPC, or those for HTTP. Only the process that bound them removes their files. */
void td_listeners_close(td_listeners *listeners, bool http);
