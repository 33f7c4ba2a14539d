#include "kernels/images/filters.h"

#include "kernels/images/image.h"
#include "kernels/images/window.h"
#include "kernels/layout/copy.h"
#include "kernels/products/catalog.h"

const td_arithmetic *td_filter_arithmetic(td_dtype dtype) {
    const td_isa highest = dtype == TD_FLOAT64 ? TD_ISA_AVX2 : TD_ISA_AVX512; /* as meson.build has it */
    return td_arithmetic_at(td_min(td_isa_active, highest), TD_PLUS_TIMES, td_image_dtype(dtype));
}

size_t td_packed_filter_bytes(const td_view *weights) {
    enum { OVERREAD_BYTES = 64 }; /* a group's last vector need not end with its panel */
    if (weights->rank < 3 || weights->rank > 2 + TD_SPATIAL_AXES ||
        !td_dtype_in(weights->dtype, TD_SET_FLOAT) || td_view_count(weights) == 0)
        return 0;
    const size_t columns =
        td_size_align((size_t)weights->shape[0], (size_t)td_filter_arithmetic(weights->dtype)->nr);
    const size_t words = td_size_mul(columns, (size_t)(td_view_count(weights) / weights->shape[0]));
    return td_size_add(td_size_mul(words, td_element_size(td_image_dtype(weights->dtype))), OVERREAD_BYTES);
}

/* Columns from `first` on, as [panel, taps..., channel, column]. */
static td_view panels_of(const td_view *weights, int64_t first, int64_t panels, int64_t width) {
    td_view view = *weights;
    td_view_move_channels_last(&view);
    view.data += first * weights->strides[0] * (int64_t)td_element_size(view.dtype);
    view.shape[0] = panels, view.strides[0] *= width;
    view.shape[view.rank] = width, view.strides[view.rank++] = weights->strides[0];
    return view;
}

void td_pack_filters(td_runtime *runtime, const td_view *weights, void *packed) {
    const td_dtype dtype = td_image_dtype(weights->dtype);
    const td_view words = dtype == weights->dtype ? *weights : td_dense_as(runtime, weights, dtype);
    const int64_t nr = td_filter_arithmetic(dtype)->nr, whole = words.shape[0] / nr,
                  rest = words.shape[0] % nr;
    const td_view from = panels_of(&words, 0, whole, nr);
    td_view to = from;
    to.data = packed;
    td_view_set_row_major(&to);
    if (whole > 0) td_copy(runtime, &to, &from);
    if (rest == 0) return;
    to.data += td_view_bytes(&to);
    to.shape[0] = 1;
    td_fill(runtime, &to, NULL);
    to.shape[to.rank - 1] = rest;
    const td_view last = panels_of(&words, whole * nr, 1, rest);
    td_copy(runtime, &to, &last);
}

static td_view columns_first(const td_view *weights) {
    td_view view = *weights;
    for (int axis = 0; axis < 2 && weights->rank >= 2; axis++)
        view.shape[axis] = weights->shape[1 - axis], view.strides[axis] = weights->strides[1 - axis];
    return view;
}

size_t td_packed_transposed_filter_bytes(const td_view *weights) {
    const td_view view = columns_first(weights);
    return td_packed_filter_bytes(&view);
}

void td_pack_transposed_filters(td_runtime *runtime, const td_view *weights, void *packed) {
    const td_view view = columns_first(weights);
    td_pack_filters(runtime, &view, packed);
}
