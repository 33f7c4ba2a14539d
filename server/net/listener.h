/* Listening sockets. They are bound before the server starts, so that they outlive it. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "protocol/address.h"

enum { TD_MAX_LISTENERS = 128 };

typedef struct {
    int socket;
    bool is_probe, is_local, is_http; /* --http is for probes; is_http is for --listen http:// */
    const char *loopback;             /* its HOST:PORT as given, if only this machine can reach that */
    char name[128];                   /* as --listen would take it */
    ino_t inode;                      /* of a unix socket's file */
} td_listener;

typedef struct {
    td_listener items[TD_MAX_LISTENERS];
    int count;
    pid_t owner;
} td_listeners;

/* Binds --listen and --http. */
td_status td_listeners_open(td_listeners *listeners, td_error *error);

/* Closes those for calls, or those for probes. Only the process that bound them removes their files. */
void td_listeners_close(td_listeners *listeners, bool probes);
