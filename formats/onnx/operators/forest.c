/* Reads the two forms in which ONNX states trees. */
#include "formats/onnx/operators/forest.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* In the order of TreeEnsemble's numbers. The last is BRANCH_MEMBER there, and LEAF in the older form. */
static const char *const modes[] = {"BRANCH_LEQ", "BRANCH_LT",  "BRANCH_GTE", "BRANCH_GT",
                                    "BRANCH_EQ",  "BRANCH_NEQ", "LEAF"};
enum { MODE_EQUAL = 4, MODE_MEMBER = 6, MODE_LEAF = 6, MODE_COUNT };

static const int32_t outcomes[] = {
    TD_WHEN_LESS | TD_WHEN_EQUAL,
    TD_WHEN_LESS,
    TD_WHEN_GREATER | TD_WHEN_EQUAL,
    TD_WHEN_GREATER,
    TD_WHEN_EQUAL,
    TD_WHEN_LESS | TD_WHEN_GREATER | TD_WHEN_MISSING,
};

static void require_count(td_lowering *node, const char *name, int count, int wanted) {
    if (count != wanted)
        td_refuse(node, TD_SHAPE_MISMATCH, "the attribute %s has %d items, but needs %d", name, count,
                  wanted);
}

static const int64_t *counted_ints(td_lowering *node, const char *name, int count) {
    const td_ints list = td_ints_attribute(node, name);
    require_count(node, name, list.count, count);
    return list.items;
}

static td_floats tensor_floats(td_lowering *node, const char *name) {
    const td_symbol *tensor = td_tensor_attribute(node, name);
    return tensor ? td_constant_floats(node, tensor, name) : (td_floats){0};
}

td_floats td_floats_or_tensor(td_lowering *node, const char *name) {
    char longer[64];
    snprintf(longer, sizeof longer, "%s_as_tensor", name);
    return td_has_attribute(node, longer) ? tensor_floats(node, longer) : td_floats_attribute(node, name);
}

/* What both forms list for each node. */
typedef struct {
    const int64_t *features, *next[2];
    td_ints missing_holds; /* may be short */
} node_lists;

static node_lists read_node_lists(td_lowering *node, int count) {
    return (node_lists){
        counted_ints(node, "nodes_featureids", count),
        {counted_ints(node, "nodes_falsenodeids", count), counted_ints(node, "nodes_truenodeids", count)},
        td_ints_attribute(node, "nodes_missing_value_tracks_true")};
}

static td_tree_branch branch_of(const node_lists *lists, int at, int mode) {
    const bool missing_holds = at < lists->missing_holds.count && lists->missing_holds.items[at];
    return (td_tree_branch){(int32_t)td_max(td_min(lists->features[at], INT32_MAX), INT32_MIN),
                            outcomes[mode] | (missing_holds ? TD_WHEN_MISSING : 0)};
}

static td_forest allocate_forest(td_lowering *node, int trees, size_t branches, int votes) {
    return (td_forest){.vote_count = votes,
                       .roots = td_scratch(node, (size_t)trees, sizeof(int32_t)),
                       .tree_ids = td_scratch(node, (size_t)trees, sizeof(int64_t)),
                       .branches = td_scratch(node, branches, sizeof(td_tree_branch)),
                       .thresholds = td_scratch(node, branches, sizeof(double)),
                       .votes = td_scratch(node, (size_t)votes, sizeof(td_vote))};
}

/* ---- Nodes that are listed under a tree's id and their own ---- */

typedef struct {
    int64_t tree, id;
    int32_t position, node; /* in the lists, and in the forest */
    int mode;
} listed_node;

static int compare_nodes(const void *left, const void *right) {
    const listed_node *a = left, *b = right;
    return a->tree != b->tree ? (a->tree > b->tree) - (a->tree < b->tree) : (a->id > b->id) - (a->id < b->id);
}

static int32_t find_node(td_lowering *node, const listed_node *sorted, int count, int64_t tree, int64_t id) {
    const listed_node *found =
        bsearch(&(listed_node){tree, id}, sorted, (size_t)count, sizeof *sorted, compare_nodes);
    if (!found) td_refuse(node, TD_INDEX_OUT_OF_BOUNDS, "tree %" PRId64 " has no node %" PRId64, tree, id);
    return found ? found->node : 0;
}

/* Numbers the branches and the leaves, and sorts them by their ids. A tree's root is the node
 * listed first. */
static void sort_nodes(td_lowering *node, td_forest *forest, listed_node *nodes, td_texts names) {
    const int64_t *trees = counted_ints(node, "nodes_treeids", names.count),
                  *ids = counted_ints(node, "nodes_nodeids", names.count);
    for (int i = 0; i < names.count && !td_has_failed(node); i++) {
        int mode = 0;
        while (mode < MODE_COUNT && !td_text_is(names.items[i], modes[mode])) mode++;
        if (mode == MODE_COUNT)
            td_refuse(node, TD_INVALID_CONFIG, "tree %" PRId64 " has a node of mode %s", trees[i],
                      td_quote(names.items[i]).text);
        nodes[i] = (listed_node){trees[i], ids[i], i,
                                 mode == MODE_LEAF ? ~forest->leaf_count++ : forest->branch_count++, mode};
    }
    if (td_has_failed(node)) return;
    qsort(nodes, (size_t)names.count, sizeof *nodes, compare_nodes);
    for (const listed_node *at = nodes, *root = at; at < nodes + names.count; at++) {
        if (at > nodes && compare_nodes(at - 1, at) == 0)
            td_refuse(node, TD_INVALID_REQUEST, "tree %" PRId64 " has node %" PRId64 " twice", at->tree,
                      at->id);
        if (at == nodes || at->tree != root->tree) {
            forest->tree_ids[forest->tree_count++] = at->tree;
            root = at;
        }
        if (at->position < root->position) root = at;
        forest->roots[forest->tree_count - 1] = root->node;
    }
}

static const int64_t *leaf_ints(td_lowering *node, const char *prefix, const char *name, int count) {
    char whole[32];
    snprintf(whole, sizeof whole, "%s_%s", prefix, name);
    return counted_ints(node, whole, count);
}

td_forest td_read_listed_trees(td_lowering *node, const char *prefix) {
    char weights_name[32];
    snprintf(weights_name, sizeof weights_name, "%s_weights", prefix);
    const td_texts names = td_texts_attribute(node, "nodes_modes");
    const td_floats thresholds = td_floats_or_tensor(node, "nodes_values"),
                    weights = td_floats_or_tensor(node, weights_name);
    const int count = names.count;
    require_count(node, "nodes_values", thresholds.count, count);
    const node_lists lists = read_node_lists(node, count);
    td_forest forest = allocate_forest(node, count, (size_t)count, weights.count);
    listed_node *nodes = td_scratch(node, (size_t)count, sizeof *nodes);
    sort_nodes(node, &forest, nodes, names);
    for (int i = 0; i < count && !td_has_failed(node); i++) {
        const listed_node *at = &nodes[i];
        if (at->mode == MODE_LEAF) continue;
        forest.thresholds[at->node] = thresholds.items[at->position];
        forest.branches[at->node] = branch_of(&lists, at->position, at->mode);
        for (int side = 0; side < 2; side++)
            forest.branches[at->node].next[side] =
                find_node(node, nodes, count, at->tree, lists.next[side][at->position]);
    }
    const int64_t *trees = leaf_ints(node, prefix, "treeids", weights.count),
                  *ids = leaf_ints(node, prefix, "nodeids", weights.count),
                  *targets = leaf_ints(node, prefix, "ids", weights.count);
    forest.vote_count = 0;
    for (int i = 0; i < weights.count && !td_has_failed(node); i++) {
        const int32_t voter = find_node(node, nodes, count, trees[i], ids[i]);
        if (voter < 0) forest.votes[forest.vote_count++] = (td_vote){~voter, targets[i], weights.items[i]};
    }
    return forest;
}

/* ---- Nodes that name each other by their index ---- */

static int32_t checked_index(td_lowering *node, const char *holder, int at, const char *what, int64_t index,
                             int count) {
    if (index >= 0 && index < count) return (int32_t)index;
    td_refuse(node, TD_INDEX_OUT_OF_BOUNDS, "%s %d names %s %" PRId64 ", but there are %d", holder, at, what,
              index, count);
    return 0;
}

/* Makes a chain of tests for equality from the next set, which ends with a NaN. */
static void chain_members(td_forest *forest, int at, td_floats members, int *taken) {
    forest->thresholds[at] = NAN;
    forest->branches[at].when &= TD_WHEN_MISSING;
    for (; *taken < members.count && !isnan(members.items[*taken]); ++*taken) {
        const int link = forest->branch_count++;
        forest->branches[link] = forest->branches[at];
        forest->branches[link].when = TD_WHEN_EQUAL;
        forest->thresholds[link] = members.items[*taken];
        forest->branches[at].next[0] = link;
    }
    ++*taken;
}

td_forest td_read_indexed_trees(td_lowering *node) {
    const td_floats splits = tensor_floats(node, "nodes_splits"),
                    numbers = tensor_floats(node, "nodes_modes"),
                    weights = tensor_floats(node, "leaf_weights"),
                    members = tensor_floats(node, "membership_values");
    const td_ints roots = td_ints_attribute(node, "tree_roots");
    const int count = splits.count;
    require_count(node, "nodes_modes", numbers.count, count);
    if (members.count > INT32_MAX - count)
        td_refuse(node, TD_LIMIT_EXCEEDED, "the trees have too many nodes");
    const node_lists lists = read_node_lists(node, count);
    const int64_t *is_leaf[2] = {counted_ints(node, "nodes_falseleafs", count),
                                 counted_ints(node, "nodes_trueleafs", count)},
                  *targets = counted_ints(node, "leaf_targetids", weights.count);
    td_forest forest =
        allocate_forest(node, roots.count, (size_t)count + (size_t)members.count, weights.count);
    forest.tree_count = roots.count;
    forest.branch_count = count;
    forest.leaf_count = weights.count;
    for (int i = 0; i < roots.count && !td_has_failed(node); i++) {
        forest.roots[i] = checked_index(node, "tree", i, "node", roots.items[i], count);
        forest.tree_ids[i] = i;
    }
    for (int i = 0; i < weights.count && !td_has_failed(node); i++)
        forest.votes[i] = (td_vote){i, targets[i], weights.items[i]};
    for (int i = 0, taken = 0; i < count && !td_has_failed(node); i++) {
        if (!(numbers.items[i] >= 0 && numbers.items[i] < MODE_COUNT)) {
            td_refuse(node, TD_INVALID_CONFIG, "node %d has mode %g", i, numbers.items[i]);
            break;
        }
        const int mode = (int)numbers.items[i];
        forest.thresholds[i] = splits.items[i];
        forest.branches[i] = branch_of(&lists, i, mode == MODE_MEMBER ? MODE_EQUAL : mode);
        for (int side = 0; side < 2; side++)
            forest.branches[i].next[side] =
                is_leaf[side][i] ? ~checked_index(node, "node", i, "leaf", lists.next[side][i], weights.count)
                                 : checked_index(node, "node", i, "node", lists.next[side][i], count);
        if (mode != MODE_MEMBER) continue;
        if (taken >= members.count)
            td_refuse(node, TD_INVALID_REQUEST, "membership_values has no set for node %d", i);
        chain_members(&forest, i, members, &taken);
    }
    return forest;
}
