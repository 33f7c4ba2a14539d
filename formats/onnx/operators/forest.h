/* A model's trees on their way to the op tree_ensemble. */
#pragma once

#include "formats/onnx/lowering.h"
#include "kernels/trees/trees.h"

/* What a leaf gives to one target. */
typedef struct {
    int32_t leaf;
    int64_t target;
    double weight;
} td_vote;

/* Every index of a node or a leaf is in range. */
typedef struct {
    int tree_count, branch_count, leaf_count, vote_count;
    int32_t *roots;
    int64_t *tree_ids; /* for messages */
    td_tree_branch *branches;
    double *thresholds;
    td_vote *votes;
    int64_t targets;
    td_tree_aggregate aggregate;
} td_forest;

/* The trees of TreeEnsembleClassifier, whose leaves' attributes start with "class", or of
 * TreeEnsembleRegressor, whose start with "target". The caller sets `targets` and `aggregate`. */
td_forest td_read_listed_trees(td_lowering *node, const char *prefix);

/* The same for TreeEnsemble. */
td_forest td_read_indexed_trees(td_lowering *node);

/* The attribute NAME_as_tensor, or else NAME. */
td_floats td_floats_or_tensor(td_lowering *node, const char *name);
