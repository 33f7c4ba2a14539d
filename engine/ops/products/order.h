/* The search for a cheap contraction order. */
#pragma once

#include "engine/ops/products/tree.h"

typedef enum { TD_ORDER_FOUND, TD_ORDER_TOO_LARGE, TD_ORDER_NO_MEMORY } td_order_outcome;

/* Writes operand_count - 1 joins, and leaves the tree in any state. The same network always gets the same
 * order. The search takes about as long as the contraction will, and well under a second. */
td_order_outcome td_find_order(td_tree *tree, td_join *joins);
