/* What the elementwise rows share. A row's `variant` is its td_function. */
#pragma once

#include "engine/ops/op.h"
#include "kernels/elementwise/functions.h"

extern const td_op td_unary_ops[], td_binary_ops[], td_ternary_ops[], td_promotion_ops[], td_quantize_ops[];

/* Picks the loop of `function` for the value inputs' dtype, and sets the output's. */
td_status td_use_function(td_call *call, td_function function, td_loop *loop);

/* The `elementwise` step of a row without config. */
td_status td_use_variant(td_call *call, td_loop *loop);
