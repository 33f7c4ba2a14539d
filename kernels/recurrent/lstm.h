/* The steps of an LSTM. Directions and rows do not depend on each other, so workers share those out and never
 * meet between steps. */
#pragma once

#include "base/dtype.h"
#include "kernels/runtime.h"

enum { TD_LSTM_GATES = 4 }; /* input, output, forget and cell */

/* All is row-major, in float32 or float64, and only `steps` may be 0. */
typedef struct {
    td_dtype dtype;
    int64_t steps, rows, directions, size;
    bool reverse;         /* for the first direction; a second one goes the other way */
    const char *gates;    /* [steps, rows, directions, 4 * size] */
    const char *packed;   /* td_pack's form of each direction's [size, 4 * size] */
    int64_t packed_words; /* from one direction to the next */
    char *h, *c;          /* [directions, rows, size]: the first states, and then the last */
    char *y;              /* [steps, rows, directions, size] */
} td_lstm;

void td_run_lstm(td_runtime *runtime, const td_lstm *lstm);
