/* The little that a module tells about its values' shapes, in every run that gets as far as computing them.
 */
#pragma once

#include "engine/graph/module.h"

/* Zeros say nothing. */
typedef struct {
    int least_rank;
    int64_t width; /* the last extent */
} td_outline;

td_outline td_outline_of(const td_module *module, const td_outline *outlines, td_id value);

/* Fills in the outlines of a node's outputs, from those of earlier values. */
void td_outline_node(const td_module *module, td_outline *outlines, const td_node *node);

/* The field of a node's setting. NULL if the op has no such key, or if only a run will tell any of it. */
const void *td_fixed_setting(const td_node *node, const char *key);

/* Whether a matmul is over + and *. */
bool td_is_plain_product(const td_node *matmul);

static inline bool td_node_is(const td_node *node, const char *op) {
    return node && node->entry && strcmp(node->entry->op->name, op) == 0;
}
