/* What the quantized convolutions share with Conv. */
#pragma once

#include "formats/onnx/lowering.h"

/* The convolution that the node's attributes describe. `bias` may be NULL. */
const td_symbol *td_lower_conv_with(td_lowering *node, const td_symbol *x, const td_symbol *w,
                                    const td_symbol *bias);

/* The same through quantized_conv, for a node with one group. */
const td_symbol *td_lower_byte_conv(td_lowering *node, td_symbols inputs);
