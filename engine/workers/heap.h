/* An intrusive skew heap: the root has the least key, and changes take logarithmic time, amortized. */
#pragma once

#include <stdint.h>

typedef struct td_heap_node {
    int64_t key; /* fixed while the node is in a heap */
    struct td_heap_node *left, *right;
    struct td_heap_node **slot; /* what points to it; NULL outside a heap */
} td_heap_node;

void td_heap_insert(td_heap_node **root, td_heap_node *node);

/* Does nothing to a node that is in no heap. */
void td_heap_remove(td_heap_node *node);
