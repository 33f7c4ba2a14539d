/* tensorctl's parts. Each ends the program, with a message, when it cannot go on. */
#pragma once

#include "client/tools/common/tool.h"
#include "client/tools/ctl/print.h"

typedef struct {
    common_options common;
    print_style style;
    uint64_t ttl_ms, batch;
    bool pack, column_major, profile;
    const char *command;
    const char **words, **outputs; /* after the command; given with -o */
    size_t word_count, output_count;
} invocation;

/* commands.c: a method of the daemon, or else an op. */
void run_command(const invocation *self);

/* call.c: connects, sends one request, shows progress on a terminal, and returns a successful reply. */
td_reply *call_daemon(const invocation *self, td_request *request);

/* output.c: -o. A file is replaced only once every output has been written. */
void route_outputs(const invocation *self, td_request *request);
void deliver_outputs(const invocation *self, const td_reply *reply);
