/* Improves a whole contraction tree by rotations: (a b) c becomes (a c) b. */
#pragma once

#include "engine/ops/products/tree.h"

/* Tries one random rotation at every node. One that multiplies the cost of its two products by r > 1 is still
 * taken with probability r to the power of -coldness. */
void td_anneal_sweep(td_tree *tree, double coldness);

/* Takes the rotations that pay, until none is left or `until` is reached in tree->work. */
void td_descend(td_tree *tree, double until);
