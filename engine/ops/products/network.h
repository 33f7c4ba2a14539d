/* An einsum as a hypergraph: operands joined by numbered labels. */
#pragma once

#include <stdint.h>

/* Term i, for i below operand_count, lists the labels of that operand; term operand_count lists the result's.
 */
typedef struct {
    int operand_count, label_count;
    const int32_t *starts; /* term i is labels[starts[i]] up to labels[starts[i + 1]] */
    const int32_t *labels;
    const int64_t *extents; /* by label */
} td_network;

static inline const int32_t *td_term_labels(const td_network *network, int term) {
    return network->labels + network->starts[term];
}

static inline int td_term_rank(const td_network *network, int term) {
    return network->starts[term + 1] - network->starts[term];
}

/* One pairwise product. The operands are tensors 0 to operand_count - 1, and join i makes the next one. */
typedef struct {
    int32_t sides[2];
} td_join;
