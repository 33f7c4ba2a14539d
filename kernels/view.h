/* A tensor as kernels see it: strided memory that somebody else owns. */
#pragma once

#include "base/checked.h"
#include "base/dtype.h"

/* Strides count elements; 0 broadcasts, and a negative one runs backwards. `data` is the element whose
 * indices are all 0. It is aligned to the element's size (a complex part's, at least) and no further.
 * Entries past `rank` are undefined. */
typedef struct {
    char *data;
    td_dtype dtype;
    int rank;
    int64_t shape[TD_MAX_RANK], strides[TD_MAX_RANK];
} td_view;

static inline int64_t td_view_count(const td_view *view) {
    int64_t count = 1;
    for (int axis = 0; axis < view->rank; axis++) count *= view->shape[axis];
    return count;
}

/* Its size when dense. */
static inline size_t td_view_bytes(const td_view *view) {
    return (size_t)td_view_count(view) * td_element_size(view->dtype);
}

void td_view_set_row_major(td_view *view);
void td_view_set_column_major(td_view *view);

/* Whether the elements lie in that order without gaps; axes of extent 1 may have any stride. */
bool td_view_is_row_major(const td_view *view);
bool td_view_is_column_major(const td_view *view);

/* Stretches the view to a shape that it broadcasts to, aligning the last axes. */
void td_view_broadcast(td_view *view, int rank, const int64_t *shape);
