#include "engine/ops/op.h"

extern const td_op td_reduction_ops[], td_sweep_ops[], td_sorting_ops[];

/* Each entry is an array of rows that ends with {0}. */
const td_op *const td_axes_family[] = {td_reduction_ops, td_sweep_ops, td_sorting_ops, NULL};
