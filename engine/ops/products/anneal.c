#include "engine/ops/products/anneal.h"

#include <math.h>
#include <string.h>

/* Exchanges a grandchild with its uncle, if the cost of the two products falls below `tolerance` times what
 * it was. No other node changes: the parent keeps its labels, and they and b's tell what (a c) has to keep.
 */
static bool rotate(td_tree *tree, td_einsum_node *parent, int side, int kept, double tolerance) {
    td_einsum_node *child = &tree->nodes[parent->children[side]];
    const td_einsum_node *a = &tree->nodes[child->children[kept]], *b = &tree->nodes[child->children[!kept]];
    const td_einsum_node *c = &tree->nodes[parent->children[!side]];
    const double *extents = tree->extents;
    const uint32_t stamp = ++tree->stamp;
    uint32_t *present = tree->marks[0], *needed = tree->marks[1];
    const double limit = tolerance * (child->products + TD_ELEMENT_COST * child->size + parent->products);

    // NOLINTBEGIN(clang-analyzer-core.uninitialized.*): it takes ranks to be negative
    int32_t labels[2 * TD_TREE_RANK];
    int count = a->rank;
    for (int i = 0; i < a->rank; i++) present[labels[i] = a->labels[i]] = stamp;
    for (int i = 0; i < c->rank; i++) {
        labels[count] = c->labels[i];
        count += present[c->labels[i]] != stamp;
        present[c->labels[i]] = stamp;
    }
    double inner = a->size;
    for (int i = a->rank; i < count; i++) inner *= extents[labels[i]];
    tree->work += 40 + 2 * (a->rank + c->rank);
    if (inner >= limit) return false;

    double size = 1, outer = 1;
    int rank = 0;
    for (int i = 0; i < parent->rank; i++) needed[parent->labels[i]] = stamp;
    for (int i = 0; i < b->rank; i++) {
        needed[b->labels[i]] = stamp;
        outer *= (double[]){1, extents[b->labels[i]]}[present[b->labels[i]] != stamp];
    }
    for (int i = 0; i < count; i++) {
        labels[rank] = labels[i];
        rank += needed[labels[i]] == stamp;
    }
    for (int i = 0; i < rank; i++) size *= extents[labels[i]];
    // NOLINTEND(clang-analyzer-core.uninitialized.*)
    outer *= size;
    tree->work += 40 + parent->rank + 2 * (b->rank + count);
    if (inner + TD_ELEMENT_COST * size + outer >= limit || rank > TD_TREE_RANK || size > TD_TREE_SIZE)
        return false;

    const int32_t moved = child->children[!kept];
    child->children[!kept] = parent->children[!side], parent->children[!side] = moved;
    memcpy(child->labels, labels, (size_t)rank * sizeof *labels);
    child->rank = rank, child->size = size, child->products = inner, parent->products = outer;
    return true;
}

static bool is_product(const td_tree *tree, int32_t node) { return node >= tree->network->operand_count; }

void td_anneal_sweep(td_tree *tree, double coldness) {
    enum { TOLERANCES = 16 }; /* drawn once a sweep, because a power costs as much as a rotation */
    double tolerances[TOLERANCES];
    for (int i = 0; i < TOLERANCES; i++)
        tolerances[i] = pow((i + td_tree_random(tree)) / TOLERANCES, -1 / coldness);
    tree->work += 20 * TOLERANCES;
    for (int i = tree->node_count - 1; i >= tree->network->operand_count; i--) {
        td_einsum_node *parent = &tree->nodes[i];
        const int draw = (int)(td_tree_random(tree) * 4 * TOLERANCES);
        const int side = is_product(tree, parent->children[draw & 1]) ? draw & 1 : !(draw & 1);
        if (is_product(tree, parent->children[side]))
            rotate(tree, parent, side, draw >> 1 & 1, tolerances[draw >> 2]);
    }
}

void td_descend(td_tree *tree, double until) {
    for (bool moved = true; moved && tree->work < until;) {
        moved = false;
        for (int i = tree->network->operand_count; i < tree->node_count; i++)
            for (int way = 0; way < 4; way++)
                if (is_product(tree, tree->nodes[i].children[way / 2]))
                    moved |= rotate(tree, &tree->nodes[i], way / 2, way % 2, 0.999);
    }
}
