#include "kernels/quantized/quantize.h"

#include "kernels/isa.h"

#define EACH_QUANTIZED(X, t, n)                                                                              \
    X(t, n, TD_INT8, int8)                                                                                   \
    X(t, n, TD_UINT8, uint8) X(t, n, TD_INT16, int16) X(t, n, TD_UINT16, uint16) X(t, n, TD_INT32, int32)
TD_DISPATCH(td_quantizers, quantizers, EACH_QUANTIZED)

td_loop td_quantize_loop(td_dtype floats, td_dtype integers) {
    const td_dtype wide = floats == TD_FLOAT64 ? floats : TD_FLOAT32;
    return (td_loop){quantizers_for(integers)->quantize[wide == TD_FLOAT64],
                     {wide, wide, integers},
                     integers,
                     .nanoseconds = 0.2};
}

td_loop td_dequantize_loop(td_dtype integers, td_dtype floats) {
    const td_dtype wide = floats == TD_FLOAT64 ? floats : TD_FLOAT32;
    return (td_loop){quantizers_for(integers)->dequantize[wide == TD_FLOAT64],
                     {integers, wide, integers},
                     wide,
                     .nanoseconds = 0.2};
}
