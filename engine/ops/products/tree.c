#include "engine/ops/products/tree.h"

#include <stdlib.h>

bool td_tree_create(td_tree *tree, const td_network *network) {
    const size_t nodes = 2 * (size_t)network->operand_count - 1, labels = (size_t)network->label_count;
    *tree = (td_tree){
        network, calloc(1, nodes * sizeof(td_einsum_node) + labels * (sizeof(double) + 3 * sizeof(int32_t)))};
    if (!tree->nodes) return false;
    tree->extents = (double *)(tree->nodes + nodes);
    tree->holders = (int32_t *)(tree->extents + labels);
    tree->marks[0] = (uint32_t *)tree->holders + labels, tree->marks[1] = tree->marks[0] + labels;
    for (size_t label = 0; label < labels; label++) tree->extents[label] = (double)network->extents[label];
    td_tree_reset(tree);
    return true;
}

void td_tree_destroy(td_tree *tree) { free(tree->nodes); }

void td_tree_reset(td_tree *tree) {
    const td_network *network = tree->network;
    const int mentions = network->starts[network->operand_count + 1];
    for (int label = 0; label < network->label_count; label++) tree->holders[label] = 0;
    for (int i = 0; i < mentions; i++) tree->holders[network->labels[i]]++;
    for (int operand = 0; operand < network->operand_count; operand++) {
        td_einsum_node *node = &tree->nodes[operand];
        node->children[0] = node->children[1] = -1;
        node->rank = 0, node->size = 1, node->products = 0;
        for (int axis = 0; axis < td_term_rank(network, operand); axis++) {
            const int32_t label = td_term_labels(network, operand)[axis];
            if (tree->holders[label] == 1)
                tree->holders[label] = 0;
            else
                node->labels[node->rank++] = label, node->size *= tree->extents[label];
        }
    }
    tree->node_count = network->operand_count;
    tree->work += 5.0 * (mentions + network->operand_count);
}

int32_t td_tree_join(td_tree *tree, int32_t left, int32_t right) {
    const td_einsum_node *sides[] = {&tree->nodes[left], &tree->nodes[right]};
    td_einsum_node *node = &tree->nodes[tree->node_count];
    node->children[0] = left, node->children[1] = right;
    node->rank = 0, node->size = node->products = 1;
    const uint32_t stamp = ++tree->stamp;
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < sides[side]->rank; i++) tree->holders[sides[side]->labels[i]]--;
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < sides[side]->rank; i++) {
            const int32_t label = sides[side]->labels[i];
            if (tree->marks[0][label] == stamp) continue;
            tree->marks[0][label] = stamp;
            node->products *= tree->extents[label];
            if (tree->holders[label] == 0) continue;
            if (node->rank == TD_TREE_RANK) return -1;
            tree->holders[label]++;
            node->labels[node->rank++] = label, node->size *= tree->extents[label];
        }
    tree->work += 20 + 5.0 * (sides[0]->rank + sides[1]->rank);
    return node->size > TD_TREE_SIZE ? -1 : tree->node_count++;
}

double td_tree_cost(const td_tree *tree) {
    double cost = 0;
    for (int i = tree->network->operand_count; i < tree->node_count; i++)
        cost += tree->nodes[i].products + TD_ELEMENT_COST * tree->nodes[i].size;
    return cost;
}
