#include "kernels/images/resize.h"

#include "base/scalar.h"
#include "kernels/images/blend.h"
#include "kernels/images/image.h"
#include "kernels/isa.h"
#include "kernels/layout/copy.h"

TD_DISPATCH(td_blend_kernel, blend_kernel, TD_EACH_NATIVE_FLOAT)

enum { OUTSIDE = -1 };

/* [outer, input, inner] to [outer, output, inner]. A tile has a block of each of the three. */
typedef struct {
    const td_resizing *resizing;
    const td_resize_axis *axis;
    const char *from;
    char *to;
    td_dtype dtype;
    int64_t outer, input, output, inner;
    int64_t outer_block, output_block, inner_block;
    int64_t term_count;
    double scale, filter_scale;
    char fill[16];
} resize_pass;

static double position_of(const resize_pass *pass, int64_t index) {
    const td_resize_axis *axis = pass->axis;
    const double i = (double)index, input = (double)pass->input, output = (double)pass->output;
    /* Multiplying first keeps a position that is whole, or halfway, exactly so. */
    const double numerator = axis->scale ? 1 : input, denominator = axis->scale ?: output;
    const double length = axis->scale ? axis->scale * input : output;
    const double centre = (i + 0.5) * numerator / denominator;
    switch (pass->resizing->coordinates) {
    case TD_HALF_PIXEL_SYMMETRIC: return input / 2 * (1 - output / length) + centre - 0.5;
    case TD_PYTORCH_HALF_PIXEL: return output > 1 ? centre - 0.5 : 0;
    case TD_ALIGN_CORNERS: return output > 1 ? i * (input - 1) / (length - 1) : 0;
    case TD_ASYMMETRIC: return i * numerator / denominator;
    case TD_TF_HALF_PIXEL: return centre;
    case TD_CROP:
        return axis->start * (input - 1) +
               (axis->end - axis->start) * (output > 1 ? i * (input - 1) / (length - 1) : (input - 1) / 2);
    default: return centre - 0.5;
    }
}

static int64_t clamp_index(const resize_pass *pass, double index) {
    return (int64_t)fmin(fmax(index, 0), (double)(pass->input - 1));
}

static int64_t nearest_index(const resize_pass *pass, double position) {
    /* A scale such as 0.6 arrives rounded to float32, which must not move a position off its tie. */
    const double tie = round(2 * position) / 2;
    if (pass->axis->scale && fabs(position - tie) <= fmin(0x1p-24 * (fabs(tie) + 1), 0x1p-10)) position = tie;
    switch (pass->resizing->rounding) {
    case TD_HALF_DOWN: return clamp_index(pass, ceil(position - 0.5));
    case TD_HALF_UP: return clamp_index(pass, floor(position + 0.5));
    case TD_FLOOR: return clamp_index(pass, floor(position));
    default: return clamp_index(pass, ceil(position));
    }
}

static void find_terms(const resize_pass *pass, int64_t index, td_blend_term *terms) {
    const td_resizing *resizing = pass->resizing;
    const double position = position_of(pass, index), last = (double)(pass->input - 1);
    if (resizing->coordinates == TD_CROP && !(position >= 0 && position <= last)) {
        for (int64_t i = 0; i < pass->term_count; i++) terms[i] = (td_blend_term){OUTSIDE, 0};
        return;
    }
    if (resizing->interpolation == TD_NEAREST) {
        *terms = (td_blend_term){nearest_index(pass, position) * pass->inner, 1};
        return;
    }
    const double first = floor(position) + 1 - (double)pass->term_count / 2;
    double total = 0;
    for (int64_t i = 0; i < pass->term_count; i++) {
        const double at = first + (double)i, distance = (at - position) * pass->filter_scale;
        double weight = resizing->interpolation == TD_LINEAR ? td_linear_weight(distance)
                                                             : td_cubic_weight(distance, resizing->cubic_a);
        if (resizing->excludes_outside && (at < 0 || at > last)) weight = 0;
        terms[i] = (td_blend_term){clamp_index(pass, at) * pass->inner, weight};
        total += weight;
    }
    for (int64_t i = 0; i < pass->term_count; i++) terms[i].weight /= total;
}

/* The rows that are copies of one of the input's, or of the fill. */
static void copy_rows(const resize_pass *pass, const td_blend *rows) {
    const int64_t size = (int64_t)td_element_size(pass->dtype), bytes = rows->length * size;
    for (int64_t row = 0; row < rows->rows; row++) {
        const int64_t offset = rows->terms[row * rows->term_count].offset;
        char *to = (char *)rows->to + row * rows->pitch * size;
        if (offset == OUTSIDE)
            for (int64_t at = 0; at < bytes; at += size) memcpy(to + at, pass->fill, (size_t)size);
        else if (rows->term_count == 1 && bytes == sizeof(float))
            memcpy(to, (const char *)rows->from + offset * size, sizeof(float));
        else if (rows->term_count == 1)
            memcpy(to, (const char *)rows->from + offset * size, (size_t)bytes);
    }
}

static void resize_tile(const void *context, int64_t tile, void *scratch) {
    const resize_pass *pass = context;
    const int64_t inner_blocks = td_ceil_div(pass->inner, pass->inner_block);
    const int64_t output_blocks = td_ceil_div(pass->output, pass->output_block);
    const int64_t inner = tile % inner_blocks * pass->inner_block,
                  size = (int64_t)td_element_size(pass->dtype);
    const int64_t output = tile / inner_blocks % output_blocks * pass->output_block;
    const int64_t first = tile / inner_blocks / output_blocks * pass->outer_block;
    td_blend rows = {.terms = scratch,
                     pass->term_count,
                     td_min(pass->output_block, pass->output - output),
                     pass->inner,
                     td_min(pass->inner_block, pass->inner - inner)};
    for (int64_t i = 0; i < rows.rows; i++)
        find_terms(pass, output + i, (td_blend_term *)scratch + i * pass->term_count);
    for (int64_t outer = first; outer < td_min(pass->outer, first + pass->outer_block); outer++) {
        rows.from = pass->from + (outer * pass->input * pass->inner + inner) * size;
        rows.to = pass->to + ((outer * pass->output + output) * pass->inner + inner) * size;
        if (pass->term_count > 1) blend_kernel_for(pass->dtype)->run(&rows);
        if (pass->term_count == 1 || pass->resizing->coordinates == TD_CROP) copy_rows(pass, &rows);
    }
}

static void resize_axis(td_runtime *runtime, const td_resizing *resizing, int axis, const td_view *from,
                        const td_view *to) {
    enum { TILE_TERMS = 1 << 16, MOST_ROWS = 256 };
    resize_pass pass = {resizing,  &resizing->axes[axis],      from->data,      to->data,
                        to->dtype, .input = from->shape[axis], to->shape[axis], to->strides[axis]};
    pass.outer = td_view_count(to) / pass.output / pass.inner;
    pass.scale = pass.axis->scale ?: (double)pass.output / (double)pass.input;
    pass.filter_scale = resizing->antialias ? fmin(pass.scale, 1) : 1;
    const double reach = (resizing->interpolation == TD_CUBIC ? 2 : 1) / pass.filter_scale;
    pass.term_count = resizing->interpolation == TD_NEAREST ? 1 : 2 * (int64_t)ceil(reach);
    td_scalar_store((td_scalar){TD_SCALAR_FLOAT, .real = resizing->fill}, pass.dtype, pass.fill);

    const int64_t elements = td_max(TILE_TERMS / pass.term_count, 1);
    pass.inner_block = td_min(pass.inner, elements);
    pass.output_block = td_min(td_min(pass.output, MOST_ROWS), elements / pass.inner_block);
    pass.outer_block = elements / pass.inner_block / pass.output_block;
    td_for_tiles(runtime,
                 td_ceil_div(pass.outer, pass.outer_block) * td_ceil_div(pass.output, pass.output_block) *
                     td_ceil_div(pass.inner, pass.inner_block),
                 (size_t)(pass.output_block * pass.term_count) * sizeof(td_blend_term), resize_tile, &pass);
}

static bool changes(const td_resizing *resizing, int axis, const td_view *x, const td_view *y) {
    const td_resize_axis *own = &resizing->axes[axis];
    return own->is_resized && (x->shape[axis] != y->shape[axis] || (own->scale && own->scale != 1) ||
                               (resizing->coordinates == TD_CROP && (own->start != 0 || own->end != 1)));
}

/* Shrinking comes first, so nothing on the way is larger than both ends, and the short rows of the inner
 * axes are met while there are few of them. */
static int order_passes(const td_resizing *resizing, const td_view *x, const td_view *y, int *order) {
    int count = 0;
    for (int axis = 0; axis < x->rank; axis++)
        if (changes(resizing, axis, x, y) && y->shape[axis] < x->shape[axis]) order[count++] = axis;
    for (int axis = x->rank - 1; axis >= 0; axis--)
        if (changes(resizing, axis, x, y) && y->shape[axis] >= x->shape[axis]) order[count++] = axis;
    return count;
}

void td_resize(td_runtime *runtime, const td_resizing *resizing, const td_view *x, const td_view *y) {
    int order[TD_MAX_RANK];
    const int count = order_passes(resizing, x, y, order);
    if (count == 0) {
        td_copy(runtime, y, x);
        return;
    }
    td_view from =
        td_dense_as(runtime, x, resizing->interpolation == TD_NEAREST ? x->dtype : td_image_dtype(x->dtype));
    for (int i = 0; i < count; i++) {
        td_view to = from;
        to.shape[order[i]] = y->shape[order[i]];
        td_view_set_row_major(&to);
        to.data = i == count - 1 && to.dtype == y->dtype ? y->data : td_borrow(runtime, td_view_bytes(&to));
        resize_axis(runtime, resizing, order[i], &from, &to);
        if (from.data != x->data) td_give_back(runtime, from.data);
        from = to;
    }
    if (from.data != y->data) td_convert(runtime, y, &from);
}
