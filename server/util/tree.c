#include "server/util/tree.h"

#include "base/hash.h"

static int compare(td_text a, td_text b) {
    size_t shared = a.length < b.length ? a.length : b.length;
    int order = shared ? memcmp(a.bytes, b.bytes, shared) : 0;
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

static uint64_t priority(const td_tree_node *node) { return td_hash_number((uintptr_t)node); }

td_tree_node *td_tree_find(td_tree_node *root, td_text key) {
    for (int order; root && (order = compare(key, root->key));) root = order < 0 ? root->left : root->right;
    return root;
}

td_tree_node *td_tree_from(td_tree_node *root, td_text key, bool strictly) {
    td_tree_node *best = NULL;
    while (root) {
        bool qualifies = compare(root->key, key) >= (int)strictly;
        if (qualifies) best = root;
        root = qualifies ? root->left : root->right;
    }
    return best;
}

void td_tree_insert(td_tree_node **root, td_tree_node *node) {
    uint64_t rank = priority(node);
    while (*root && priority(*root) > rank)
        root = compare(node->key, (*root)->key) < 0 ? &(*root)->left : &(*root)->right;
    td_tree_node *rest = *root, **lower = &node->left, **higher = &node->right;
    *root = node;
    while (rest) {
        if (compare(rest->key, node->key) < 0) {
            *lower = rest;
            lower = &rest->right;
            rest = rest->right;
        } else {
            *higher = rest;
            higher = &rest->left;
            rest = rest->left;
        }
    }
    *lower = *higher = NULL;
}

void td_tree_remove(td_tree_node **root, td_tree_node *node) {
    while (*root != node) root = compare(node->key, (*root)->key) < 0 ? &(*root)->left : &(*root)->right;
    td_tree_node *lower = node->left, *higher = node->right;
    while (lower && higher) {
        if (priority(lower) > priority(higher)) {
            *root = lower;
            root = &lower->right;
            lower = lower->right;
        } else {
            *root = higher;
            root = &higher->left;
            higher = higher->left;
        }
    }
    *root = lower ? lower : higher;
}
