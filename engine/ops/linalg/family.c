#include "engine/ops/op.h"

extern const td_op td_linalg_ops[];

/* Each entry is an array of rows that ends with {0}. */
const td_op *const td_linalg_family[] = {td_linalg_ops, NULL};
