/* Non-maximum suppression: of the boxes that overlap, only the one with the best score stays. */
#pragma once

#include <stdbool.h>

#include "kernels/runtime.h"

typedef struct {
    const float *boxes;  /* [batch, count, 4]: two opposite corners */
    const float *scores; /* [batch, classes, count] */
    int64_t batch, classes, count, limit;
    float most_overlap, least_score;
    bool has_least_score;
} td_suppression;

/* In borrowed memory: an image, a class and a box for each of those that stay. */
const int64_t *td_suppress(td_runtime *runtime, const td_suppression *suppression, int64_t *selected);
