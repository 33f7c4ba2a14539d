#include "kernels/images/image.h"

#include "kernels/elementwise/functions.h"
#include "kernels/elementwise/map.h"
#include "kernels/layout/copy.h"

void td_convert(td_runtime *runtime, const td_view *to, const td_view *from) {
    const td_map_step step = {td_convert_loop(from->dtype, to->dtype), to->dtype, .arity = 1};
    td_map(runtime, &(td_map_program){1, 1, 1, &step}, from, to);
}

td_view td_dense_as(td_runtime *runtime, const td_view *view, td_dtype dtype) {
    if (view->dtype == dtype) return td_dense(runtime, view);
    td_view dense = *view;
    dense.dtype = dtype;
    td_view_set_row_major(&dense);
    dense.data = td_borrow(runtime, td_size_mul((size_t)td_view_count(view), td_element_size(dtype)));
    td_convert(runtime, &dense, view);
    return dense;
}

/* The distance between all neighbouring pixels, as in some of an image's channels, or 0 if there is none. */
static int64_t find_pitch(const td_view *last) {
    const int64_t channels = last->shape[last->rank - 1];
    int64_t pitch = 0, pixels = 1;
    if (channels > 1 && last->strides[last->rank - 1] != 1) return 0;
    for (int axis = last->rank - 2; axis >= 0; pixels *= last->shape[axis--]) {
        if (last->shape[axis] <= 1) continue;
        if (pixels == 1) pitch = last->strides[axis];
        if (pitch < channels || last->strides[axis] != pitch * pixels) return 0;
    }
    return pitch ?: channels;
}

td_image td_read_image(td_runtime *runtime, const td_view *view) {
    td_image image = {view->data, td_image_dtype(view->dtype), view->shape[0], view->shape[1]};
    td_view last = *view;
    td_view_move_channels_last(&last);
    if (td_view_count(view) == 0 || (image.dtype == view->dtype && (image.pitch = find_pitch(&last))))
        return image;
    image.data = td_dense_as(runtime, &last, image.dtype).data;
    image.pitch = image.channels;
    return image;
}

td_image td_begin_image(td_runtime *runtime, const td_view *output) {
    td_image image = {output->data, td_image_dtype(output->dtype), output->shape[0], output->shape[1],
                      output->shape[1]};
    if (image.dtype != output->dtype)
        image.data = td_borrow(runtime, (size_t)td_view_count(output) * td_element_size(image.dtype));
    return image;
}

void td_end_image(td_runtime *runtime, const td_image *image, const td_view *output) {
    if (image->data == output->data) return;
    const int64_t count = td_view_count(output);
    td_convert(runtime, &(td_view){output->data, output->dtype, 1, {count}, {1}},
               &(td_view){image->data, image->dtype, 1, {count}, {1}});
}

int64_t td_items_per_tile(int64_t count, double nanoseconds) {
    enum { TILE_NANOSECONDS = 30000 };
    const double total = (double)count * nanoseconds;
    if (total < TD_SHARED_NANOSECONDS) return count;
    if (nanoseconds >= TILE_NANOSECONDS) return 1;
    return td_ceil_div(count,
                       td_even_tiles(td_max((int64_t)(total / TILE_NANOSECONDS), TD_FEWEST_SHARED_TILES)));
}
