/* A network being contracted in pairs: which labels each intermediate keeps, and what it costs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "engine/ops/products/network.h"

/* A search may pass through tensors that could never be stored, but not through larger ones than this. */
enum { TD_TREE_RANK = 64 };
#define TD_TREE_SIZE 1e100

typedef struct {
    int32_t children[2]; /* -1 for an operand */
    int rank;
    double size, products;
    int32_t labels[TD_TREE_RANK];
} td_einsum_node;

/* The operands come first among the nodes, without the labels that they can sum by themselves. */
typedef struct {
    const td_network *network;
    td_einsum_node *nodes;
    int node_count;
    double *extents;
    int32_t *holders; /* by label: how many nodes without a parent have it, plus one if the result does */

    /* By label: it is in the set being worked on if its mark equals `stamp`. */
    uint32_t *marks[2], stamp;

    uint64_t random;
    double work; /* done so far, in steps of about a nanosecond: a measure of time that is the same on every
                    run */
} td_tree;

/* The network has no label twice in a term, and none of an extent below 2. False if memory is refused. */
bool td_tree_create(td_tree *tree, const td_network *network);
void td_tree_destroy(td_tree *tree);

/* Undoes every join. */
void td_tree_reset(td_tree *tree);

/* Adds the product of two nodes that have no parent yet. Returns it, or -1 if it is too large. */
int32_t td_tree_join(td_tree *tree, int32_t left, int32_t right);

/* In products; writing an element and reading it back costs as much as several. */
enum { TD_ELEMENT_COST = 8 };
double td_tree_cost(const td_tree *tree);

/* In (0, 1), from splitmix64. */
static inline double td_tree_random(td_tree *tree) {
    uint64_t z = tree->random += 0x9e3779b97f4a7c15U;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9U;
    z = (z ^ z >> 27) * 0x94d049bb133111ebU;
    return ((double)(int64_t)(z >> 12) + 0.5) * 0x1p-52;
}
