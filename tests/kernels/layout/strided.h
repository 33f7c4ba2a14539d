/* Random tensors in random layouts, and the plainest way to address them. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "kernels/view.h"
#include "tests/support/random.h"

typedef struct {
    td_view view;
    char *memory;
    size_t bytes;
} strided;

enum { PERMUTED = 1, GAPS = 2, REVERSED = 4, BROADCAST = 8 };

static inline char *element_at(const td_view *view, int64_t position) {
    int64_t offset = 0;
    for (int axis = view->rank - 1; axis >= 0; axis--) {
        offset += position % view->shape[axis] * view->strides[axis];
        position /= view->shape[axis];
    }
    return view->data + offset * (int64_t)td_element_size(view->dtype);
}

/* `freedom` says how the layout may differ from row-major. The memory ends with the last element, so a
 * sanitizer sees any overrun. */
static inline strided strided_new(uint64_t *seed, td_dtype dtype, int rank, const int64_t *shape,
                                  int freedom) {
    strided tensor = {.view = {.dtype = dtype, .rank = rank}};
    int order[TD_MAX_RANK] = {0};
    for (int i = 0; i < rank; i++) {
        int other = freedom & PERMUTED ? (int)random_below(seed, i + 1) : i;
        order[i] = order[other];
        order[other] = i;
    }
    int64_t stride = 1, first = random_below(seed, 3), span = first + 1;
    for (int i = rank - 1; i >= 0; i--) {
        int axis = order[i];
        int64_t last = td_max(shape[axis] - 1, 0);
        tensor.view.shape[axis] = shape[axis];
        if (freedom & BROADCAST && random_below(seed, 3) == 0) continue;
        if (freedom & GAPS && random_below(seed, rank + 1) == 0) stride += 1 + random_below(seed, 3);
        bool reversed = freedom & REVERSED && random_below(seed, 3) == 0;
        tensor.view.strides[axis] = reversed ? -stride : stride;
        if (reversed) first += last * stride;
        span += last * stride;
        stride *= last + 1;
    }
    tensor.bytes = (size_t)span * td_element_size(dtype);
    tensor.memory = malloc(tensor.bytes);
    if (!tensor.memory) abort();
    for (size_t i = 0; i < tensor.bytes; i += 8) {
        uint64_t bits = random_bits(seed);
        memcpy(tensor.memory + i, &bits, tensor.bytes - i < 8 ? tensor.bytes - i : 8);
    }
    tensor.view.data = tensor.memory + (size_t)first * td_element_size(dtype);
    return tensor;
}

/* The same layout and bytes, gaps included. */
static inline strided strided_clone(const strided *tensor) {
    strided clone = *tensor;
    clone.memory = malloc(tensor->bytes);
    if (!clone.memory) abort();
    memcpy(clone.memory, tensor->memory, tensor->bytes);
    clone.view.data = clone.memory + (tensor->view.data - tensor->memory);
    return clone;
}
