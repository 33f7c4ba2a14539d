/* What a request's head says, and whether its sender may call at all. */
#pragma once

#include <llhttp.h>

#include "base/error.h"
#include "server/util/access.h"

/* The only headers that are kept. */
typedef enum {
    TD_HOST,
    TD_ORIGIN,
    TD_AUTHORIZATION,
    TD_EXPECT,
    TD_CONTENT_ENCODING,
    TD_JSON_LENGTH,
    TD_HEADER_COUNT
} td_header;

typedef struct {
    llhttp_method_t method;
    char *target;
    size_t target_length;
    td_text headers[TD_HEADER_COUNT]; /* `bytes` is NULL where one is absent */
} td_head;

/* TD_HEADER_COUNT for any other name. */
td_header td_header_named(td_text name);

/* Refuses what a web page of another site sends. `loopback` is the listener's HOST:PORT if only this machine
 * can reach it, and else NULL. */
td_status td_check_site(const td_head *head, const char *loopback, td_error *error);

/* Fails for a wrong token, but not for a missing one. */
td_status td_read_access(const td_head *head, td_access *access, td_error *error);
