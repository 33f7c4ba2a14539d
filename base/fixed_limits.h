/* The limits of the protocol that no flag changes. */
#pragma once

enum {
    TD_PROTOCOL_VERSION = 1,
    TD_MAX_NESTING = 32,
    TD_MAX_PLAIN_VALUES = 1 << 24,
    TD_MAX_NODES = 100000,
    TD_MAX_VALUES = 10 * TD_MAX_NODES,
    TD_MAX_SUBGRAPH_DEPTH = 5, /* each level takes four of TD_MAX_NESTING */
    TD_MAX_CALL_DEPTH = 8,
    TD_MAX_OUTPUTS = 100000,
    TD_MAX_NAME_BYTES = 256,
    TD_MAX_LISTED_NAMES = 100000,
    TD_MAX_UNAUTHENTICATED_BYTES = 4096,
    TD_MAX_UNFINISHED = 1024,
    TD_MAX_UNSENT_BYTES = 64 << 20,
};
