/* What the flags have set. Filled in once, before any thread starts. */
#pragma once

#include "base/text.h"

enum { TD_ISA_CAP_BASELINE = 1, TD_ISA_CAP_AVX2 = 2, TD_LOG_AS_JSON = 1 };

typedef struct {
    const char **items;
    int count;
} td_strings;

typedef struct {
    td_strings listen, preload, model_dir, batch;
    const char *http, *shm_dir, *data_dir, *token_file, *read_token_file;
    int64_t workers, max_memory, max_request_bytes, max_run_ms, max_queue, max_connections;
    int64_t socket_mode, slow_ms;
    double io_timeout, drain_timeout, hang_timeout; /* seconds */
    int isa, log_level, log_format;                 /* indices into their flags' choices */
    bool no_auth, no_supervisor, debug_ops;

    td_text token, read_token;
    bool has_address_limit; /* RLIMIT_AS or RLIMIT_DATA */
} td_settings_values;

extern td_settings_values td_settings;
