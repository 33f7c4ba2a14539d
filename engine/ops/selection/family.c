/* Ops whose results have a size that follows from the data. */
#include "engine/ops/op.h"

extern const td_op td_mask_ops[], td_count_ops[], td_unique_ops[];

const td_op *const td_selection_family[] = {td_mask_ops, td_count_ops, td_unique_ops, NULL};
