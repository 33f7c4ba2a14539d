#include "engine/ops/elementwise/rows.h"

td_status td_use_function(td_call *call, td_function function, td_loop *loop) {
    td_dtype dtype = call->outputs[0].dtype;
    *loop = td_function_loop(function, dtype);
    call->outputs[0].dtype = td_function_dtype(function, dtype);
    return TD_OK;
}

td_status td_use_variant(td_call *call, td_loop *loop) {
    return td_use_function(call, (td_function)call->op->variant, loop);
}

/* Each entry is an array of rows that ends with {0}. */
const td_op *const td_elementwise_family[] = {td_unary_ops,     td_binary_ops,   td_ternary_ops,
                                              td_promotion_ops, td_quantize_ops, NULL};
