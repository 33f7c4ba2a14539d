/* A dense tensor that a file holds. */
#pragma once

#include "base/dtype.h"
#include "tensord/status.h"

typedef struct {
    td_dtype dtype;
    int rank;
    int64_t shape[TD_MAX_RANK];
    bool column_major;
    char *data; /* at any alignment */
} td_array;
