/* A reply whose packer writes JSON, so that every method's answer serves both protocols. */
#pragma once

#include "server/rpc/request.h"

typedef struct {
    td_rpc_reply reply;
    td_output output;
    const td_job *job; /* a stop of it cuts a tensor's values short; may be NULL */
    size_t string_left;
    int depth;
    struct {
        uint64_t done, count;
        bool is_map;
    } levels[TD_MAX_NESTING];
} td_json_writer;

/* What writing a number takes, for a request's estimate. */
enum { TD_JSON_VALUE_NANOSECONDS = 150 };

/* Returns the packer. td_reply_end or td_reply_discard ends it, as any reply. */
msgpack_packer *td_json_begin(td_json_writer *writer, const td_job *job);
