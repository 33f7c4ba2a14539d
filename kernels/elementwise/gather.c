#include "kernels/elementwise/gather.h"

#include "kernels/layout/stream.h"

enum { SHORT_ROW = 8, SHORT_BYTES = sizeof(td_u64x4) };

/* How much of each of the three innermost axes. */
typedef struct {
    int64_t planes, rows, columns;
} source_box;

typedef enum { ROW_FILLED, ROW_FILLED_SHORT, ROW_DENSE, ROW_DENSE_SHORT, ROW_REVERSED, ROW_STRIDED } row_kind;

TD_INLINE void gather_row(row_kind kind, char *restrict to, const char *restrict from, int64_t count,
                          int64_t stride, int64_t size) {
    if (kind == ROW_FILLED_SHORT) {
        const uint64_t low = word_of_copies(from, size),
                       high = size == 16 ? word_of_copies(from + 8, 8) : low;
        memcpy(to, &(td_u64x4){low, high, low, high}, SHORT_BYTES);
    } else if (kind == ROW_FILLED) {
        fill_lines(to, vector_of_copies(from, size), count * size);
    } else if (kind == ROW_DENSE_SHORT) {
        td_move_ends(to, from, count * size, SHORT_BYTES / 2);
    } else if (kind == ROW_DENSE) {
        td_move_bytes(to, from, count * size);
    } else if (kind == ROW_REVERSED) {
        for (int64_t i = 0; i < count; i++) memcpy(to + i * size, from - i * size, size);
    } else {
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++) memcpy(to + i * size, from + i * stride, size);
    }
}

TD_INLINE void gather_rows(row_kind kind, const td_map_source *source, char *to, const char *from,
                           source_box box, int64_t size) {
    const int64_t stride = source->strides[0], row_stride = box.rows > 1 ? source->strides[1] : 0,
                  plane_stride = box.planes > 1 ? source->strides[2] : 0;
    for (int64_t plane = 0; plane < box.planes; plane++)
        for (int64_t row = 0; row < box.rows; row++, to += box.columns * size)
            gather_row(kind, to, from + plane * plane_stride + row * row_stride, box.columns, stride, size);
}

/* Short strided rows are taken column by column, which makes the inner loop the long one. */
TD_INLINE void gather_columns(const td_map_source *source, char *restrict to, const char *restrict from,
                              source_box box, int64_t size) {
    const int64_t stride = source->strides[0], row_bytes = box.columns * size,
                  row_stride = box.rows > 1 ? source->strides[1] : 0,
                  plane_stride = box.planes > 1 ? source->strides[2] : 0;
    for (int64_t plane = 0; plane < box.planes; plane++, to += box.rows * row_bytes)
        for (int64_t column = 0; column < box.columns; column++)
#pragma GCC unroll 4
            for (int64_t row = 0; row < box.rows; row++)
                memcpy(to + row * row_bytes + column * size,
                       from + plane * plane_stride + row * row_stride + column * stride, size);
}

TD_INLINE void gather_box_of(const td_map_source *source, char *to, const char *from, source_box box,
                             int64_t size) {
    const int64_t stride = source->strides[0], row_bytes = box.columns * size;
    if (stride == 0 && row_bytes <= SHORT_BYTES)
        gather_rows(ROW_FILLED_SHORT, source, to, from, box, size);
    else if (stride == 0)
        gather_rows(ROW_FILLED, source, to, from, box, size);
    else if (stride == size && row_bytes >= SHORT_BYTES / 2 && row_bytes <= SHORT_BYTES)
        gather_rows(ROW_DENSE_SHORT, source, to, from, box, size);
    else if (stride == size)
        gather_rows(ROW_DENSE, source, to, from, box, size);
    else if (box.columns < SHORT_ROW)
        gather_columns(source, to, from, box, size);
    else if (stride == -size)
        gather_rows(ROW_REVERSED, source, to, from, box, size);
    else
        gather_rows(ROW_STRIDED, source, to, from, box, size);
}

static void gather_box(const td_map_source *source, char *to, const char *from, source_box box) {
    switch (source->size) {
    case 1: gather_box_of(source, to, from, box, 1); break;
    case 2: gather_box_of(source, to, from, box, 2); break;
    case 4: gather_box_of(source, to, from, box, 4); break;
    case 8: gather_box_of(source, to, from, box, 8); break;
    default: gather_box_of(source, to, from, box, 16); break;
    }
}

/* How many steps along an axis, of `length` elements each, are left and fit in `count`. */
static inline int64_t steps_along(const td_map_source *source, const source_cursor *at, int axis,
                                  int64_t length, int64_t count) {
    const int64_t left = source->shape[axis] - at->index[axis];
    return left * length > count ? count / length : left;
}

/* As many whole rows and planes at a time as there are. */
void TD_ISA_NAME(gather_source)(const td_map_source *source, source_cursor *at, int64_t count, char *to) {
    while (count > 0) {
        const char *from = source->data + at->offset;
        source_box box = {1, 1, steps_along(source, at, 0, 1, count)};
        if (box.columns < source->shape[0] || source->rank == 1) {
            advance(source, at, 0, box.columns);
        } else if ((box.rows = steps_along(source, at, 1, box.columns, count)) < source->shape[1] ||
                   source->rank == 2) {
            advance(source, at, 1, box.rows);
        } else {
            box.planes = steps_along(source, at, 2, box.rows * box.columns, count);
            advance(source, at, 2, box.planes);
        }
        gather_box(source, to, from, box);
        to += box.planes * box.rows * box.columns * source->size;
        count -= box.planes * box.rows * box.columns;
    }
}
