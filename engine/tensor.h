/* A tensor as the engine holds it: a view in as few bytes as its rank needs, and references to its memory. */
#pragma once

#include "engine/memory/arena.h"
#include "engine/ops/op.h"
#include "engine/workers/job.h"
#include "kernels/view.h"

typedef struct {
    td_dtype dtype;
    int rank;
    const int64_t *shape; /* the strides follow the extents */
} td_layout;

typedef struct {
    td_layout layout;
    char *data;
    td_buffer *buffer; /* that holds `data`; NULL for a small tensor in an arena, and for shared memory */
    td_buffer *packed; /* what td_pack_tensor made of it, or NULL */
    struct td_literal *literal; /* set for numbers that have no dtype yet: see literal.h */
    bool is_partial;            /* a view of less than all of its buffer */
} td_ndarray;

static inline void td_layout_view(td_layout layout, char *data, td_view *view) {
    view->data = data;
    view->dtype = layout.dtype;
    view->rank = layout.rank;
    for (int axis = 0; axis < layout.rank; axis++) {
        view->shape[axis] = layout.shape[axis];
        view->strides[axis] = layout.shape[layout.rank + axis];
    }
}

/* `numbers` has room for twice the rank. */
static inline td_layout td_layout_in(const td_view *view, int64_t *numbers) {
    for (int axis = 0; axis < view->rank; axis++) {
        numbers[axis] = view->shape[axis];
        numbers[view->rank + axis] = view->strides[axis];
    }
    return (td_layout){view->dtype, view->rank, numbers};
}

static inline td_status td_layout_keep(const td_view *view, td_arena *arena, td_layout *layout,
                                       td_error *error) {
    int64_t *numbers;
    TD_ALLOCATE(numbers, 2 * view->rank, arena, error);
    *layout = td_layout_in(view, numbers);
    return TD_OK;
}

/* Moves the extents and strides to an arena. */
static inline td_status td_layout_move(td_layout *layout, td_arena *arena, td_error *error) {
    int64_t *numbers;
    TD_ALLOCATE(numbers, 2 * layout->rank, arena, error);
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.*): a layout has as many strides as extents
    for (int i = 0; i < 2 * layout->rank; i++) numbers[i] = layout->shape[i];
    layout->shape = numbers;
    return TD_OK;
}

static inline int64_t td_layout_count(td_layout layout) {
    int64_t count = 1;
    for (int axis = 0; axis < layout.rank; axis++) count *= layout.shape[axis];
    return count;
}

/* Its size when dense. */
static inline size_t td_layout_bytes(td_layout layout) {
    return (size_t)td_layout_count(layout) * td_element_size(layout.dtype);
}

static inline bool td_layout_same_shape(td_layout a, td_layout b) {
    if (a.rank != b.rank) return false;
    for (int axis = 0; axis < a.rank; axis++)
        if (a.shape[axis] != b.shape[axis]) return false;
    return true;
}

static inline bool td_layout_same_type(td_layout a, td_layout b) {
    return a.dtype == b.dtype && td_layout_same_shape(a, b);
}

/* "float32[2,3]" */
td_phrase td_layout_text(td_layout layout);

static inline bool td_layout_is_dense(td_layout layout, bool column_major) {
    td_view view;
    td_layout_view(layout, NULL, &view);
    return column_major ? td_view_is_column_major(&view) : td_view_is_row_major(&view);
}

/* On the wire any byte but 0 is true; kernels count on 0 and 1. */
static inline void td_normalize_bools(char *bools, size_t count) {
    for (size_t i = 0; i < count; i++) bools[i] = (char)(bools[i] != 0);
}

static inline void td_tensor_retain(const td_ndarray *tensor) {
    td_buffer_retain(tensor->buffer);
    td_buffer_retain(tensor->packed);
}

static inline void td_tensor_release(td_ndarray *tensor) {
    if (tensor->buffer) td_buffer_release(tensor->buffer);
    if (tensor->packed) td_buffer_release(tensor->packed);
    tensor->buffer = tensor->packed = NULL;
}

/* What copying that many bytes costs, roughly, and how many times as much where they are strided. */
static inline double td_copy_nanoseconds(size_t bytes) { return (double)bytes / 8; }
enum { TD_STRIDED_COPY_FACTOR = 4 };

/* Each of these runs under the fault guard, and reports to the job's error. */

td_status td_guarded_copy(td_job *job, const td_view *to, const td_view *from);

/* Replaces a tensor with a dense copy in a buffer of its own. The new layout lives in the arena. */
td_status td_copy_tensor(td_job *job, td_ndarray *tensor, bool column_major, td_arena *arena);

/* Gives the tensor that packed form, in place of any other, if the packer has one for it. */
td_status td_pack_tensor(td_job *job, td_ndarray *tensor, const td_packer *packer);

/* The packer is kept in the first cache line. */
enum { TD_PACKED_HEADER_BYTES = 64 };
static inline const td_packer *td_packer_of(const td_ndarray *tensor) {
    return tensor->packed ? *(const td_packer **)td_buffer_data(tensor->packed) : NULL;
}
static inline const void *td_packed_data(const td_ndarray *tensor) {
    return td_buffer_data(tensor->packed) + TD_PACKED_HEADER_BYTES;
}

/* The memory that it keeps alive. */
static inline size_t td_tensor_held_bytes(const td_ndarray *tensor) {
    return (tensor->buffer ? tensor->buffer->size : 0) + (tensor->packed ? tensor->packed->size : 0);
}
