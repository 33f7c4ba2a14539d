/* A convolution of bytes, as their product with a row for each output pixel. */
#pragma once

#include "kernels/images/window.h"
#include "kernels/quantized/integer_gemm.h"

/* The weights have the shape [columns, channels, taps...]. */
size_t td_packed_byte_filter_size(const td_view *weights);
void td_pack_byte_filters(td_runtime *runtime, const td_view *weights, void *packed);

/* The product's `a` is the image, dense with the channels innermost. Its one zero point fills the padding. */
void td_convolve_bytes(td_runtime *runtime, const td_window *window, td_integer_product product);
