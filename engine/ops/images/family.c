#include "engine/ops/op.h"

extern const td_op td_conv_ops[], td_pooling_ops[], td_resize_ops[], td_sampling_ops[];

const td_op *const td_images_family[] = {td_conv_ops, td_pooling_ops, td_resize_ops, td_sampling_ops, NULL};
