/* The stable order of int64 keys: order[i] is the position of the i-th lowest. */
#pragma once

#include "kernels/runtime.h"

typedef struct {
    /* `spare` has room for `count` more. The keys must not change meanwhile. */
    void (*serial)(const int64_t *keys, int64_t count, int64_t *order, int64_t *spare);
    void (*tiled)(td_runtime *runtime, const int64_t *keys, int64_t count, int64_t *order, int64_t *spare);
} td_ranker;

const td_ranker *td_active_ranker(void);
