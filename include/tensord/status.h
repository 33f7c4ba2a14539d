/* How a request ended. Part of tensord.h; the numbers are ABI and never change. */
#ifndef TENSORD_STATUS_H
#define TENSORD_STATUS_H

typedef enum td_status {
    TD_OK = 0,

    /* The daemon's error codes; on the wire each is its name in lower case, without TD_. */
    TD_PARSE_ERROR = 1,
    TD_UNAUTHENTICATED = 2,
    TD_UNKNOWN_OP = 3,
    TD_INVALID_REQUEST = 4,
    TD_INVALID_TENSOR = 5,
    TD_NOT_FOUND = 6,
    TD_INVALID_CONFIG = 7,
    TD_DTYPE_MISMATCH = 8,
    TD_UNSUPPORTED_DTYPE = 9,
    TD_AXIS_OUT_OF_BOUNDS = 10,
    TD_DUPLICATE_AXIS = 11,
    TD_AXIS_ROLE_CONFLICT = 12,
    TD_SHAPE_MISMATCH = 13,
    TD_LIMIT_EXCEEDED = 14,
    TD_OVERLOADED = 15,
    TD_DEADLINE_EXCEEDED = 16,
    TD_CANCELLED = 17,
    TD_SHUTTING_DOWN = 18,
    TD_INVALID_VALUE = 19,
    TD_INDEX_OUT_OF_BOUNDS = 20,
    TD_NOT_POSITIVE_DEFINITE = 21,
    TD_SINGULAR_MATRIX = 22,
    TD_NO_CONVERGENCE = 23,
    TD_KERNEL_FAULT = 24,
    TD_PERMISSION_DENIED = 25,

    /* Numbers from 100 on are for failures inside a client, which never cross the wire. */
    TD_INVALID_ARGUMENT = 100,  /* the caller's mistake; nothing was sent */
    TD_OUT_OF_MEMORY = 101,     /* in the client's process */
    TD_CONNECTION_FAILED = 102, /* no connection was made, so nothing was sent */
    TD_CONNECTION_LOST = 103,   /* the request may or may not have run */
    TD_TIMED_OUT = 104,         /* the client's own timeout, which ends the connection */
    TD_INVALID_REPLY = 105,     /* the peer broke the protocol, or passed the reply limit */
    TD_UNKNOWN_ERROR = 106      /* a newer daemon's code: td_reply_code has its name */
} td_status;

#endif
