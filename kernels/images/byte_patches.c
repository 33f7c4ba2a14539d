#include "kernels/images/byte_patches.h"

#include "kernels/layout/channels.h"
#include "kernels/layout/copy.h"

static td_view matrix_of(const td_view *weights) {
    const int64_t columns = weights->shape[0], depth = td_view_count(weights) / columns;
    return (td_view){weights->data, weights->dtype, 2, {depth, columns}, {1, depth}};
}

size_t td_packed_byte_filter_size(const td_view *weights) {
    if (weights->rank < 3 || td_element_size(weights->dtype) != 1 || weights->shape[0] == 0) return 0;
    const td_view matrix = matrix_of(weights);
    return td_packed_byte_matrix_size(&matrix);
}

void td_pack_byte_filters(td_runtime *runtime, const td_view *weights, void *packed) {
    td_view filters = *weights;
    td_view_move_channels_last(&filters);
    filters = td_dense(runtime, &filters);
    const td_view matrix = matrix_of(&filters);
    td_pack_byte_matrix(runtime, &matrix, packed);
}

typedef struct {
    const td_window *window;
    const char *image;
    int64_t channels;
    char zero;
} byte_image;

/* The taps of a window along one line of the image. */
static void gather_line(const byte_image *self, const char *line, int64_t start, char *to) {
    const td_window_axis *axis = &self->window->axes[TD_COLUMN_AXIS];
    const int64_t channels = self->channels;
    if (axis->dilation == 1 && start >= 0 && start + axis->taps <= axis->input) {
        memcpy(to, line + start * channels, (size_t)(axis->taps * channels));
        return;
    }
    for (int64_t tap = 0, at = start; tap < axis->taps; tap++, at += axis->dilation, to += channels)
        if (at >= 0 && at < axis->input)
            memcpy(to, line + at * channels, (size_t)channels);
        else
            memset(to, self->zero, (size_t)channels);
}

static void gather_patches(const void *context, int64_t first, int count, char *to) {
    const byte_image *self = context;
    const td_window_axis *axes = self->window->axes;
    const int64_t extents[] = {axes[0].output, axes[1].output, axes[2].output};
    const int64_t bytes = axes[2].taps * self->channels;
    int64_t at[TD_SPATIAL_AXES], image = td_locate_pixel(first, extents, at);
    for (int row = 0; row < count; row++, image += td_next_pixel(extents, at))
        for (int64_t i = 0; i < axes[0].taps; i++)
            for (int64_t j = 0; j < axes[1].taps; j++, to += bytes) {
                const int64_t plane = td_tap_position(&axes[0], at[0], i),
                              line = td_tap_position(&axes[1], at[1], j);
                if (plane < 0 || plane >= axes[0].input || line < 0 || line >= axes[1].input ||
                    axes[2].input == 0) {
                    memset(to, self->zero, (size_t)bytes);
                    continue;
                }
                const int64_t pixel =
                    ((image * axes[0].input + plane) * axes[1].input + line) * axes[2].input;
                gather_line(self, self->image + pixel * self->channels, td_tap_position(&axes[2], at[2], 0),
                            to);
            }
}

void td_convolve_bytes(td_runtime *runtime, const td_window *window, td_integer_product product) {
    const byte_image image = {window, product.a, product.depth / td_window_taps(window),
                              *product.a_zeros.data};
    product.a_zeros.data = &image.zero;
    product.gather_context = &image;
    for (const td_window_axis *axis = window->axes; axis < window->axes + TD_SPATIAL_AXES; axis++)
        if (product.depth > 0 && (axis->taps > 1 || axis->stride > 1 || axis->low || axis->high))
            product.gather = gather_patches;
    td_multiply_integers(runtime, &product);
}
