/* One walk is a chain of dependent loads and unpredictable turns. So a group of them goes down a level at a
 * time, without a jump, until all have reached a leaf. */
#include <math.h>

#include "base/checked.h"
#include "kernels/template.h"
#include "kernels/trees/walk.h"

enum { GROUP = 8 };

typedef struct {
    const elem *row;
    int32_t root, slot; /* the slot is tree * rows + row */
} tree_walker;

/* Read exactly once, because it may change. */
static inline int32_t read_index(const int32_t *index) { return *(const volatile int32_t *)index; }

/* A walker that has found its leaf stays at its last branch. A fault has the slot in place of the tree. */
static td_tree_fault walk_group(const td_ensemble *ensemble, const tree_walker *walkers, int32_t *nodes) {
    const elem *thresholds = ensemble->thresholds;
    const td_tree_branch *branches = ensemble->branches;
    const int64_t branch_count = ensemble->branch_count, features = ensemble->features;
    int64_t at[GROUP];
    int32_t next[GROUP], signs = 0;
    for (int i = 0; i < GROUP; i++) at[i] = walkers[i].root;
    for (int depth = 0; depth < TD_MAX_TREE_DEPTH && signs >= 0; depth++) {
        signs = -1;
#pragma GCC unroll 16
        for (int i = 0; i < GROUP; i++) {
            if (at[i] >= branch_count) return (td_tree_fault){TD_TREE_BRANCH, walkers[i].slot, at[i]};
            const td_tree_branch *branch = &branches[at[i]];
            const int64_t feature = read_index(&branch->feature);
            if ((uint64_t)feature >= (uint64_t)features)
                return (td_tree_fault){TD_TREE_FEATURE, walkers[i].slot, feature};
            const elem value = walkers[i].row[feature], threshold = thresholds[at[i]];
            const int outcome =
                __builtin_expect(isnan(value), 0) ? 3 : (value >= threshold) + (value > threshold);
            signs &= next[i] = read_index(&branch->next[branch->when >> outcome & 1]);
            at[i] = __builtin_expect_with_probability(next[i] < 0, 1, 0.5) ? at[i] : next[i];
        }
    }
    for (int i = 0; i < GROUP; i++) {
        if (next[i] >= 0) return (td_tree_fault){TD_TREE_DEPTH, walkers[i].slot};
        nodes[walkers[i].slot] = next[i];
    }
    return (td_tree_fault){0};
}

static td_tree_fault find_leaves(const td_ensemble *ensemble, const td_tree_tile *tile, int64_t first,
                                 int trees, int32_t *nodes) {
    tree_walker walkers[TD_TREE_WALKERS];
    int count = 0;
    for (int tree = 0, slot = 0; tree < trees; tree++) {
        const int32_t root = read_index(&ensemble->roots[first + tree]);
        for (int row = 0; row < tile->rows; row++, slot++) {
            nodes[slot] = root;
            if (root >= 0)
                walkers[count++] =
                    (tree_walker){(const elem *)tile->x + row * ensemble->features, root, slot};
        }
    }
    for (; count % GROUP; count++) walkers[count] = walkers[count - 1];
    for (int i = 0; i < count; i += GROUP) {
        const td_tree_fault fault = walk_group(ensemble, walkers + i, nodes);
        if (fault.kind) return (td_tree_fault){fault.kind, first + fault.tree / tile->rows, fault.value};
    }
    return (td_tree_fault){0};
}

TD_INLINE elem combined(td_tree_aggregate aggregate, elem a, elem b) {
    if (aggregate == TD_TREES_SUM) return a + b;
    return isnan(b) || (aggregate == TD_TREES_MIN ? b < a : b > a) ? b : a;
}

TD_INLINE td_tree_fault add_leaves(const td_ensemble *given, const td_tree_tile *tile, int64_t first,
                                   int trees, const int32_t *nodes, td_tree_aggregate aggregate,
                                   int64_t width) {
    const td_ensemble ensemble = *given;
    for (int64_t tree = first; tree < first + trees; tree++) {
        for (int row = 0; row < tile->rows; row++) {
            // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.*): the walk has set them
            const int64_t leaf = ~*nodes++;
            if (leaf >= ensemble.leaf_count) return (td_tree_fault){TD_TREE_LEAF, tree, leaf};
            const int64_t column = ensemble.columns ? read_index(&ensemble.columns[leaf]) : 0;
            if (column < 0 || column > ensemble.targets - width)
                return (td_tree_fault){TD_TREE_COLUMN, tree, column};
            const elem *restrict values = (const elem *)ensemble.leaves + leaf * width;
            elem *restrict out = (elem *)tile->out + row * ensemble.targets + column;
            for (int64_t i = 0; i < width; i++) out[i] = combined(aggregate, out[i], values[i]);
        }
    }
    return (td_tree_fault){0};
}

static td_tree_fault walk(const td_ensemble *ensemble, const td_tree_tile *tile) {
    const td_tree_aggregate aggregate = ensemble->aggregate;
    const elem identity = aggregate == TD_TREES_SUM ? 0 : aggregate == TD_TREES_MIN ? INFINITY : -INFINITY;
    for (int64_t i = 0; tile->first_tree == 0 && i < tile->rows * ensemble->targets; i++)
        ((elem *)tile->out)[i] = identity;
    td_tree_fault fault = {0};
    for (int64_t first = tile->first_tree; first < tile->end_tree && !fault.kind;) {
        const int trees = (int)td_min(TD_TREE_WALKERS / tile->rows, tile->end_tree - first);
        int32_t nodes[TD_TREE_WALKERS];
        fault = find_leaves(ensemble, tile, first, trees, nodes);
        if (fault.kind) break;
        if (aggregate != TD_TREES_SUM)
            fault = add_leaves(ensemble, tile, first, trees, nodes, aggregate, ensemble->width);
        else if (ensemble->width == 1)
            fault = add_leaves(ensemble, tile, first, trees, nodes, TD_TREES_SUM, 1);
        else
            fault = add_leaves(ensemble, tile, first, trees, nodes, TD_TREES_SUM, ensemble->width);
        first += trees;
    }
    return fault;
}

const td_tree_loops TD_NAME(tree_loops) = {walk};
