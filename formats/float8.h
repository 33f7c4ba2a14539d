/* The 8-bit floats of model files. tensord does not compute in them, so each is widened to a 16-bit float
 * that holds all of its values. */
#pragma once

#include "base/dtype.h"

typedef enum { TD_NOT_FLOAT8, TD_E4M3FN, TD_E4M3FNUZ, TD_E5M2, TD_E5M2FNUZ, TD_E8M0 } td_float8;

static inline td_dtype td_float8_widened(td_float8 format) {
    return format == TD_E8M0 ? TD_BFLOAT16 : TD_FLOAT16;
}

/* In place: `data` starts with `count` bytes, and has room for twice as many. */
void td_float8_widen(td_float8 format, char *data, size_t count);
