#include "engine/ops/op.h"

extern const td_op td_along_axis_ops[], td_dynamic_ops[], td_window_ops[];

/* Each entry is an array of rows that ends with {0}. */
const td_op *const td_indexing_family[] = {td_along_axis_ops, td_dynamic_ops, td_window_ops, NULL};
