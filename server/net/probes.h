/* /healthz, /readyz and /metrics: one small request per connection. */
#pragma once

#include <stdbool.h>
#include <uv.h>

enum { TD_MAX_PROBE_CLIENTS = 32 };

/* Takes over a non-blocking socket. */
void td_probe_accept(uv_loop_t *loop, int socket);

/* NULL means ready; else a static word that says why not. */
void td_probes_set_unready(const char *reason);
