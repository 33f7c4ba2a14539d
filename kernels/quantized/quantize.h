/* Elementwise loops between floats and the integers that stand for them. The operands are x, the scale and
 * the zero point. */
#pragma once

#include "kernels/elementwise/program.h"

enum {
    TD_SET_BYTE = 1 << TD_INT8 | 1 << TD_UINT8,
    TD_SET_QUANTIZED = TD_SET_BYTE | 1 << TD_INT16 | 1 << TD_UINT16,
};

/* How many products of two differences of bytes an int32 is sure to hold. */
enum { TD_LONGEST_EXACT_SUM = INT32_MAX / (UINT8_MAX * UINT8_MAX) };

td_loop td_quantize_loop(td_dtype floats, td_dtype integers);

/* It takes int32 too. */
td_loop td_dequantize_loop(td_dtype integers, td_dtype floats);

/* What the template exports, for float32 and for float64. */
typedef struct {
    td_loop_fn *quantize[2], *dequantize[2];
} td_quantizers;
