/* The daemon's search for a contraction order, by itself: `order OPERANDS LABELS EXTENT... (RANK
 * LABEL...)...`, with the result as the last term. Prints the seconds that it took, and then each pair that
 * is joined. */
#include "engine/ops/products/order.h"

#include "bench/yardstick.h"

static int64_t next_number(char ***cursor) {
    require(**cursor, "too few arguments");
    return strtoll(*(*cursor)++, NULL, 10);
}

int main(int argc, char **argv) {
    char **cursor = argv + 1;
    int32_t *starts = big_buffer((size_t)argc * sizeof *starts),
            *labels = big_buffer((size_t)argc * sizeof *labels);
    int64_t *extents = big_buffer((size_t)argc * sizeof *extents);
    td_join *joins = big_buffer((size_t)argc * sizeof *joins);
    const int operands = (int)next_number(&cursor), label_count = (int)next_number(&cursor);
    for (int label = 0; label < label_count; label++) extents[label] = next_number(&cursor);
    for (int term = 0; term <= operands; term++) {
        starts[term + 1] = starts[term] + (int32_t)next_number(&cursor);
        for (int i = starts[term]; i < starts[term + 1]; i++) labels[i] = (int32_t)next_number(&cursor);
    }

    const td_network network = {operands, label_count, starts, labels, extents};
    td_tree tree;
    const double start = now();
    require(td_tree_create(&tree, &network) && td_find_order(&tree, joins) == TD_ORDER_FOUND, "no order");
    printf("%f\n", now() - start);
    for (int i = 0; i < operands - 1; i++) printf("%d %d\n", joins[i].sides[0], joins[i].sides[1]);
    td_tree_destroy(&tree);
    return 0;
}
