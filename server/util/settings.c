#include "server/util/settings.h"

#include "base/log.h"

td_settings_values td_settings = {
    .max_request_bytes = 1 << 30,
    .max_run_ms = 600000,
    .max_queue = 65536,
    .max_connections = 10000,
    .socket_mode = 0600,
    .slow_ms = 1000,
    .io_timeout = 60,
    .drain_timeout = 20,
    .hang_timeout = 60,
    .log_level = TD_LOG_INFO,
};
