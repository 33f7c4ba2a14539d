#include "engine/ops/op.h"

extern const td_op td_create_ops[], td_reshape_ops[], td_rearrange_ops[], td_slice_ops[], td_assemble_ops[],
    td_roll_ops[], td_diagonal_ops[];

/* Each entry is an array of rows that ends with {0}. */
const td_op *const td_shape_family[] = {td_create_ops,   td_reshape_ops, td_rearrange_ops, td_slice_ops,
                                        td_assemble_ops, td_roll_ops,    td_diagonal_ops,  NULL};
