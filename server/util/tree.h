/* An intrusive ordered map from bytes to nodes (a treap). Inserting allocates nothing, so it cannot fail. */
#pragma once

#include "base/text.h"

typedef struct td_tree_node {
    struct td_tree_node *left, *right;
    td_text key;
} td_tree_node;

/* A tree is a pointer to its root, NULL when empty. */
td_tree_node *td_tree_find(td_tree_node *root, td_text key);

/* The first node whose key is `key` or later; with `strictly`, later. */
td_tree_node *td_tree_from(td_tree_node *root, td_text key, bool strictly);

/* The key must not be in the tree yet. */
void td_tree_insert(td_tree_node **root, td_tree_node *node);
void td_tree_remove(td_tree_node **root, td_tree_node *node);
