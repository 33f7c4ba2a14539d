/* quantize and dequantize. */
#include "kernels/quantized/quantize.h"

#include "engine/ops/elementwise/rows.h"

static td_status use_quantize(td_call *call, td_loop *loop) {
    *loop = td_quantize_loop(call->inputs[0].dtype, call->inputs[2].dtype);
    call->outputs[0].dtype = call->inputs[2].dtype;
    return TD_OK;
}

static td_status use_dequantize(td_call *call, td_loop *loop) {
    *loop = td_dequantize_loop(call->inputs[0].dtype, call->inputs[1].dtype);
    call->outputs[0].dtype = call->inputs[1].dtype;
    return TD_OK;
}

const td_op td_quantize_ops[] = {
    {.name = "quantize",
     .doc =
         "`round(x / scale) + zero_point` in the dtype of `zero_point`, limited to its range. A half rounds "
         "to even, and NaN gives the lowest value. The inputs broadcast.",
     .inputs = TD_TAKES({"x"}, {"scale"}, {"zero_point", TD_ROLE_OWN, TD_SET_QUANTIZED}),
     .outputs = TD_GIVES("y"),
     .dtypes = TD_SET_FLOAT,
     .elementwise = use_quantize},
    {.name = "dequantize",
     .doc =
         "`(x - zero_point) * scale` in the dtype of `scale`. The difference is exact. The inputs broadcast.",
     .inputs = TD_TAKES({"x"}, {"scale", TD_ROLE_OWN, TD_SET_FLOAT}, {"zero_point"}),
     .outputs = TD_GIVES("y"),
     .dtypes = TD_SET_QUANTIZED | 1 << TD_INT32,
     .elementwise = use_dequantize},
    {0},
};
