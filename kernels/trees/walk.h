/* The inner loops of a tree ensemble. */
#pragma once

#include "kernels/trees/trees.h"

/* The most pairs of a row and a tree that are held at once. */
enum { TD_TREE_WALKERS = 1024 };

typedef struct {
    const void *x;
    void *out;
    int rows;
    int64_t first_tree, end_tree; /* from tree 0 on, `out` is dirty */
} td_tree_tile;

typedef struct {
    td_tree_fault (*walk)(const td_ensemble *ensemble, const td_tree_tile *tile);
} td_tree_loops;
