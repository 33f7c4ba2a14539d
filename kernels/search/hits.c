#include "kernels/search/hits.h"

static bool beats(td_hit a, td_hit b) {
    return (a.score > b.score) | ((a.score == b.score) & (a.index < b.index));
}

static void replace_top(td_hit *heap, int64_t size, td_hit hit) {
    int64_t at = 0;
    for (int64_t child = 1; child < size; at = child, child = 2 * at + 1) {
        if (child + 1 < size) child += beats(heap[child], heap[child + 1]);
        if (!beats(hit, heap[child])) break;
        heap[at] = heap[child];
    }
    heap[at] = hit;
}

void td_offer_hit(td_hit *heap, int64_t size, td_hit hit) {
    if (beats(hit, heap[0])) replace_top(heap, size, hit);
}

td_hit td_pop_hit(td_hit *heap, int64_t size) {
    const td_hit worst = heap[0];
    replace_top(heap, size - 1, heap[size - 1]);
    return worst;
}
