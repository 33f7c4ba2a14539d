/* What each path does. Health and metadata are answered here; calls become requests of the RPC layer. */
#pragma once

#include "server/http/head.h"
#include "server/http/response.h"

typedef struct {
    enum {
        TD_PATH_LIVE,
        TD_PATH_READY,
        TD_PATH_SERVER,
        TD_PATH_MODEL,
        TD_PATH_MODEL_READY,
        TD_PATH_INFER,
        TD_PATH_RPC
    } kind;
    td_text name, version; /* a method, or a model with its slash; they lie in the head's target */
    int64_t json_bytes;    /* -1 if that is all of the body */
    td_manner manner;
} td_route;

/* All that can be decided before the body, given the session's access. It decodes the target in place. */
td_status td_find_route(const td_session *session, const td_head *head, td_route *route, td_error *error);

/* Takes over the body, which may be NULL. A failure has not been answered yet. */
td_status td_follow_route(td_session *session, const td_route *route, td_buffer *body, size_t length,
                          td_error *error);
