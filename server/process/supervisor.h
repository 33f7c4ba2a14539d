/* Holds the listening sockets and keeps a server running on them. */
#pragma once

#include "server/net/listener.h"

/* Returns the exit status: in the supervisor, and also in each server that it forks. */
int td_supervise(td_listeners *listeners);

/* Tells systemd, if it is listening, as sd_notify(3) does. */
void td_notify_service_manager(const char *state);
