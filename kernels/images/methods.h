/* Chooses how a convolution is computed. */
#pragma once

#include "kernels/images/conv.h"

/* It reads only the window, the groups and the images' dtypes and extents. */
const td_conv_method *td_choose_conv_method(const td_convolution *conv);

/* Reads the same. */
double td_conv_nanoseconds(const td_convolution *conv);
