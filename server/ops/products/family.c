#include "server/ops/op.h"

/* Each entry is an array of rows that ends with {0}. */
const td_op *const td_products_family[] = {NULL};
