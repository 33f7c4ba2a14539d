/* An input of the iterator, as the sequence of its elements in the outputs' row-major order. */
#pragma once

#include "kernels/view.h"

/* Axes are merged where they can be, and listed innermost first. There is at least one. */
typedef struct {
    const char *data;
    int64_t size; /* of an element */
    int rank;
    int64_t period;                                   /* after this many elements the sequence repeats */
    int64_t shape[TD_MAX_RANK], strides[TD_MAX_RANK]; /* strides count bytes */
} td_map_source;

/* `view` broadcasts to `output`'s shape, which is not empty. */
static inline void td_source_open(td_map_source *source, const td_view *view, const td_view *output) {
    const int64_t size = (int64_t)td_element_size(view->dtype);
    int rank = 0;
    int64_t count = 1, period = 1;
    source->shape[0] = 1;
    source->strides[0] = size;
    for (int axis = output->rank - 1, own = view->rank - 1; axis >= 0; axis--, own--) {
        int64_t extent = output->shape[axis], merged;
        if (extent == 1) continue;
        int64_t stride = own >= 0 && view->shape[own] != 1 ? view->strides[own] * size : 0;
        if (rank > 0 && td_mul_fits(source->strides[rank - 1], source->shape[rank - 1], &merged) &&
            merged == stride) {
            source->shape[rank - 1] *= extent;
        } else {
            source->shape[rank] = extent;
            source->strides[rank++] = stride;
        }
        count *= extent;
        if (stride != 0) period = count;
    }
    source->data = view->data;
    source->size = size;
    source->rank = rank > 0 ? rank : 1;
    source->period = period;
}

static inline bool td_source_is_dense(const td_map_source *source) {
    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it takes input_count to change
    return source->rank == 1 && source->strides[0] == source->size;
}
