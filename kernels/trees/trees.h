/* Decision trees, of float32 or float64. Nothing about them is trusted: each step of a walk is checked. */
#pragma once

#include "base/dtype.h"

/* How a feature compares with a threshold. */
enum { TD_WHEN_LESS = 1, TD_WHEN_EQUAL = 2, TD_WHEN_GREATER = 4, TD_WHEN_MISSING = 8 };

/* A walk that passes more branches is taken for a loop. */
enum { TD_MAX_TREE_DEPTH = 10000 };

/* A node is a branch's index, or the complement of a leaf's. */
typedef struct {
    int32_t feature;
    int32_t when;    /* the outcomes for which the test holds */
    int32_t next[2]; /* the nodes for a test that fails, and for one that holds */
} td_tree_branch;

typedef enum { TD_TREES_SUM, TD_TREES_MIN, TD_TREES_MAX } td_tree_aggregate;

/* All is dense. */
typedef struct {
    td_dtype dtype;
    const int32_t *roots;
    const td_tree_branch *branches;
    const void *thresholds; /* of each branch */
    const void *leaves;     /* `width` values each */
    const int32_t *columns; /* of each leaf's first value in the result; NULL for 0 */
    int64_t tree_count, branch_count, leaf_count, width;
    int64_t features, targets; /* the columns of x and of the result */
    td_tree_aggregate aggregate;
} td_ensemble;

typedef struct {
    enum { TD_TREE_SOUND, TD_TREE_BRANCH, TD_TREE_FEATURE, TD_TREE_LEAF, TD_TREE_COLUMN, TD_TREE_DEPTH } kind;
    int64_t tree, value;
} td_tree_fault;
