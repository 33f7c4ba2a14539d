/* A convolution's weights as the right-hand side of a product: a column for each output channel, a row for
 * each input channel of each tap, in panels of NR columns that are padded with zeros. */
#pragma once

#include "kernels/products/arithmetic.h"
#include "kernels/runtime.h"
#include "kernels/view.h"

/* The macrokernel that reads such panels. */
const td_arithmetic *td_filter_arithmetic(td_dtype dtype);

/* The weights have the shape [columns, channels, taps...], with at most three axes of taps. */
size_t td_packed_filter_bytes(const td_view *weights);
void td_pack_filters(td_runtime *runtime, const td_view *weights, void *packed);

/* The same for a transposed convolution's [channels, columns, taps...]. */
size_t td_packed_transposed_filter_bytes(const td_view *weights);
void td_pack_transposed_filters(td_runtime *runtime, const td_view *weights, void *packed);
