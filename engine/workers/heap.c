#include "engine/workers/heap.h"

#include <stddef.h>

static void attach(td_heap_node **slot, td_heap_node *node) {
    *slot = node;
    if (node) node->slot = slot;
}

static void merge(td_heap_node **slot, td_heap_node *a, td_heap_node *b) {
    while (a && b) {
        td_heap_node *least = b->key < a->key ? b : a;
        b = least == a ? b : a;
        a = least->right;
        attach(slot, least);
        attach(&least->right, least->left);
        slot = &least->left;
    }
    attach(slot, a ? a : b);
}

void td_heap_insert(td_heap_node **root, td_heap_node *node) {
    node->left = node->right = NULL;
    merge(root, *root, node);
}

void td_heap_remove(td_heap_node *node) {
    if (node->slot) merge(node->slot, node->left, node->right);
    node->slot = NULL;
}
