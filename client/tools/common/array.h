/* A dense tensor in a tool's own memory. */
#pragma once

#include "tensord.h"

typedef struct {
    td_dtype dtype;
    int rank;
    int64_t shape[TD_MAX_RANK];
    bool column_major;
    char *data; /* at any alignment */
} array;
