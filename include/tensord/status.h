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
    TD_KERNEL_FAULT = 24

    /* Numbers from 100 on are for failures inside a client, which never cross the wire. */
} td_status;

#endif
