/* A first contraction order: again and again, sum out the label that leaves the smallest tensor. */
#pragma once

#include "engine/ops/products/tree.h"

typedef struct td_greedy td_greedy;

/* NULL if memory is refused; release it with free. */
td_greedy *td_greedy_new(td_tree *tree);

/* Rebuilds the tree. A label scores the logarithm of the size that it leaves, less `relief` times that of the
 * size that it takes away, plus up to `noise` at random. False if a tensor grew too large. */
bool td_greedy_build(td_greedy *greedy, double relief, double noise);
