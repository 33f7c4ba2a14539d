/* Turns a stream of untrusted bytes into replies. It knows no socket. */
#pragma once

#include "client/lib/reply.h"

enum { TD_PARSER_DEPTH = 32 };

typedef struct {
    td_value *items;
    size_t count, capacity;
} td_values;

/* Zero it and set `limit`. Containers grow as their items arrive, never by an announced count. */
typedef struct {
    size_t limit, used;
    td_values open;     /* containers that are still filling, each followed by its items so far */
    td_values finished; /* the items of finished containers, each container's together */
    char *bytes;        /* short texts and bytes */
    size_t length, capacity;
    struct {
        size_t start, end; /* of its items in `open` */
    } levels[TD_PARSER_DEPTH];
    int depth;
    char *window; /* where the `missing` rest of a text or of bytes belongs */
    size_t missing;
} td_parser;

/* Reads up to the end of one reply, and advances *at. With no reply yet, it may leave a few
 * bytes, to be offered again. After a defect only td_parser_reset is allowed. */
td_defect td_parser_feed(td_parser *parser, const char **at, const char *end, td_reply **reply);

/* Accounts for bytes that the caller put straight into the window, which must be fewer than `missing`. */
void td_parser_skip(td_parser *parser, size_t size);

/* Frees everything, and keeps the limit. */
void td_parser_reset(td_parser *parser);
