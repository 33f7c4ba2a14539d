/* Convolution and pooling, and their inverses. */
#include "formats/onnx/operators/convolution.h"

#include "formats/onnx/operators/spatial.h"

enum { AUTO_NOT_SET, AUTO_SAME_UPPER, AUTO_SAME_LOWER, AUTO_VALID };

static int auto_pad_of(td_lowering *node) {
    return td_choice_attribute(node, "auto_pad", TD_CHOICES("NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"));
}

/* ONNX lists all the beginnings, and then all the ends. */
static td_ints paired_pads(td_lowering *node) {
    const td_ints pads = td_ints_attribute(node, "pads");
    if (pads.count % 2) td_refuse(node, TD_INVALID_CONFIG, "pads has %d entries, an odd number", pads.count);
    int64_t *pairs = td_scratch(node, (size_t)pads.count, sizeof *pairs);
    if (td_has_failed(node) || auto_pad_of(node) || td_ints_attribute(node, "output_shape").count)
        return (td_ints){0};
    for (int i = 0; i < pads.count; i++) pairs[i] = pads.items[i / 2 + i % 2 * pads.count / 2];
    return (td_ints){pairs, pads.count};
}

static td_option copied(td_lowering *node, const char *name) {
    return td_with_ints(name, td_ints_attribute(node, name));
}

#define WINDOW_OPTIONS(node)                                                                                 \
    copied(node, "strides"), copied(node, "dilations"), td_with_ints("pads", paired_pads(node)),             \
        td_with_int("auto_pad", auto_pad_of(node) % AUTO_VALID)

static td_option groups_of(td_lowering *node) {
    return td_with_int("groups", td_int_attribute(node, "group", 1));
}

const td_symbol *td_lower_conv_with(td_lowering *node, const td_symbol *x, const td_symbol *w,
                                    const td_symbol *bias) {
    return TD_EMIT(node, "conv", TD_OF(x, w, bias), WINDOW_OPTIONS(node), groups_of(node));
}

const td_symbol *td_lower_byte_conv(td_lowering *node, td_symbols inputs) {
    const td_dtype dtype = inputs.count > 4 ? TD_FLOAT32 : TD_INT32; /* with a scale, or without */
    return td_declare(node, TD_EMIT(node, "quantized_conv", inputs, WINDOW_OPTIONS(node)), dtype,
                      inputs.items[0]->rank);
}

static void lower_conv(td_lowering *node) {
    td_give(node, 0, td_lower_conv_with(node, td_take(node, 0), td_take(node, 1), td_take_optional(node, 2)));
}

static void lower_conv_transpose(td_lowering *node) {
    const td_symbol *x = td_take(node, 0);
    td_ints shape = td_ints_attribute(node, "output_shape");
    if (shape.count > 2 && shape.count == x->rank) shape = (td_ints){shape.items + 2, shape.count - 2};
    td_give(node, 0,
            TD_EMIT(node, "conv", TD_OF(x, td_take(node, 1), td_take_optional(node, 2)), WINDOW_OPTIONS(node),
                    groups_of(node), td_with_int("transposed", true), copied(node, "output_padding"),
                    td_with_ints("output_shape", shape)));
}

/* ---- Pooling ---- */

static const td_symbol *pool(td_lowering *node, const char *op, const td_symbol *x, td_option more) {
    td_require_attribute(node, "kernel_shape");
    return TD_EMIT(node, op, TD_OF(x), td_with_ints("window", td_ints_attribute(node, "kernel_shape")),
                   WINDOW_OPTIONS(node),
                   td_with_int("ceil_mode", td_int_attribute(node, "ceil_mode", 0) != 0), more);
}

static const td_symbol *multiply_add(td_lowering *node, const td_symbol *a, const td_symbol *b,
                                     const td_symbol *c) {
    return TD_APPLY(node, "add", TD_APPLY(node, "mul", a, b), c);
}

/* ONNX counts through the whole tensor, and within an image in either order. */
static const td_symbol *locate_maxima(td_lowering *node, const td_symbol *x) {
    const int rank = td_rank(node, x);
    const td_symbol *positions =
        td_declare(node, pool(node, "argmax_pool", x, (td_option){0}), TD_INT64, rank);
    const td_symbol *planes =
        td_reshape(node, td_count_up(node, td_product(node, td_dims(node, x, 0, 2))), td_dims(node, x, 0, 2));
    planes = td_trail(node, planes, rank - 2);
    if (!td_int_attribute(node, "storage_order", 0))
        return multiply_add(node, planes, td_product(node, td_dims(node, x, 2, rank)), positions);
    for (int axis = rank - 1; axis >= 2; axis--) {
        const td_symbol *extent = td_dim(node, x, axis);
        planes = multiply_add(node, planes, extent, TD_APPLY(node, "remainder", positions, extent));
        positions = TD_APPLY(node, "floor_divide", positions, extent);
    }
    return planes;
}

static void lower_max_pool(td_lowering *node) {
    const td_symbol *x = td_take(node, 0);
    td_give(node, 0, pool(node, "max_pool", x, (td_option){0}));
    if (td_wants(node, 1)) td_give(node, 1, locate_maxima(node, x));
}

static void lower_average_pool(td_lowering *node) {
    const bool counts_padding = td_int_attribute(node, "count_include_pad", 0);
    td_give(node, 0, pool(node, "avg_pool", td_take(node, 0), td_with_int("count_padding", counts_padding)));
}

static void lower_lp_pool(td_lowering *node) {
    const td_symbol *given = td_take(node, 0), *x = td_widen(node, given);
    const double p = (double)td_int_attribute(node, "p", 2);
    const td_symbol *powers = TD_APPLY(node, "pow", TD_APPLY(node, "abs", x), td_number(node, x->dtype, p));
    const td_symbol *sums = pool(node, "avg_pool", powers, td_with_int("divisor", 1));
    td_give(node, 0,
            td_cast(node, TD_APPLY(node, "pow", sums, td_number(node, x->dtype, 1 / p)), given->dtype));
}

static void lower_global_pool(td_lowering *node) {
    const td_symbol *x = td_take(node, 0);
    const td_option order = td_with_float("p", (double)td_int_attribute(node, "p", 2));
    td_give(node, 0,
            TD_EMIT(node, td_row(node)->op, TD_OF(x),
                    td_with_ints("axes", td_axes_from(node, 2, td_rank(node, x))),
                    td_with_int("keepdims", true), td_row(node)->variant ? order : (td_option){0}));
}

/* ---- Composed of indexing ---- */

/* An attribute with `count` entries, as int64 vector. */
static const td_symbol *per_axis(td_lowering *node, const char *name, int count, int64_t fallback) {
    const td_ints list = td_ints_attribute(node, name);
    if (list.count == 0)
        return td_broadcast(node, td_integer(node, fallback), td_integers(node, TD_INTS(count)));
    if (list.count != count)
        td_refuse(node, TD_INVALID_CONFIG, "%s must have %d entries, but has %d", name, count, list.count);
    return td_integers(node, list);
}

typedef struct {
    int rank;
    const td_symbol *strides, *dilations, *low, *high;
} window_vectors;

static window_vectors read_window(td_lowering *node, int64_t rank) {
    if (rank < 1 || 2 * rank + 2 > TD_MAX_RANK) {
        td_refuse(node, TD_SHAPE_MISMATCH,
                  "the number of spatial axes must be known at load, and from 1 to %d", TD_MAX_RANK / 2 - 1);
        rank = 1;
    }
    const td_symbol *pads = per_axis(node, "pads", 2 * (int)rank, 0);
    return (window_vectors){(int)rank, per_axis(node, "strides", (int)rank, 1),
                            per_axis(node, "dilations", (int)rank, 1), td_narrow(node, pads, 0, 0, rank),
                            td_narrow(node, pads, 0, rank, 2 * rank)};
}

/* Where each tap of each window lies along one axis of the padded image. `shape` is [taps..., windows...]. */
static const td_symbol *tap_positions(td_lowering *node, const window_vectors *window, const td_symbol *shape,
                                      int axis) {
    const td_symbol *steps[2];
    for (int i = 0; i < 2; i++) {
        const td_symbol *indices = TD_EMIT(node, "iota", TD_NO_INPUTS, td_with_value("shape", shape),
                                           td_with_int("axis", i * window->rank + axis));
        steps[i] = TD_APPLY(node, "mul", td_declare(node, indices, TD_INT64, 2 * window->rank),
                            td_pick(node, i ? window->strides : window->dilations, 0, axis));
    }
    return TD_APPLY(node, "add", steps[0], steps[1]);
}

static const td_symbol *zeros_like(td_lowering *node, const td_symbol *x, const td_symbol *shape) {
    return td_broadcast(node, td_number(node, x->dtype, 0), shape);
}

static const td_symbol *flatten(td_lowering *node, const td_symbol *x) {
    return td_reshape(node, x, td_integers(node, TD_INTS(-1)));
}

static void lower_max_unpool(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *wanted = td_take_optional(node, 2);
    const window_vectors window = read_window(node, td_rank(node, x) - 2);
    td_require_attribute(node, "kernel_shape");
    const td_symbol *last = TD_APPLY(node, "sub", td_dims(node, x, 2, x->rank), td_integer(node, 1));
    const td_symbol *padded =
        multiply_add(node, last, window.strides, per_axis(node, "kernel_shape", window.rank, 1));
    const td_symbol *extents = TD_APPLY(node, "sub", padded, TD_APPLY(node, "add", window.low, window.high));
    const td_symbol *shape = td_join(node, TD_OF(td_dims(node, x, 0, 2), extents));
    const td_symbol *zeros = zeros_like(node, x, td_join(node, TD_OF(td_product(node, shape))));
    const td_symbol *flat =
        TD_EMIT(node, "index_add", TD_OF(zeros, flatten(node, td_take(node, 1)), flatten(node, x)),
                td_with_word("combine", "set"));
    const td_symbol *y = td_reshape(node, flat, shape);
    if (wanted)
        y = TD_EMIT(node, "pad", TD_OF(y), td_with_value("low", TD_APPLY(node, "sub", shape, shape)),
                    td_with_value("high", TD_APPLY(node, "sub", wanted, shape)));
    td_give(node, 0, y);
}

/* Adds the columns into the padded image, and then cuts the padding off. */
static void lower_col2im(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *image = td_take(node, 1), *block = td_take(node, 2);
    const window_vectors window = read_window(node, td_known_extent(image, 0));
    const td_symbol *one = td_integer(node, 1), *two_zeros = td_integers(node, TD_INTS(0, 0));
    const td_symbol *padded = TD_APPLY(node, "add", image, TD_APPLY(node, "add", window.low, window.high));
    const td_symbol *span = multiply_add(node, TD_APPLY(node, "sub", block, one), window.dilations, one);
    const td_symbol *last =
        TD_APPLY(node, "floor_divide", TD_APPLY(node, "sub", padded, span), window.strides);
    const td_symbol *shape = td_join(node, TD_OF(block, TD_APPLY(node, "add", last, one)));
    const td_symbol *positions = td_integer(node, 0);
    for (int axis = 0; axis < window.rank; axis++)
        positions = multiply_add(node, positions, td_pick(node, padded, 0, axis),
                                 tap_positions(node, &window, shape, axis));
    const td_symbol *planes =
        td_join(node, TD_OF(td_dim(node, x, 0),
                            TD_APPLY(node, "floor_divide", td_dim(node, x, 1), td_product(node, block))));
    const td_symbol *sums =
        TD_EMIT(node, "index_add",
                TD_OF(zeros_like(node, x, td_join(node, TD_OF(planes, td_product(node, padded)))),
                      flatten(node, positions),
                      td_reshape(node, x, td_join(node, TD_OF(planes, td_product(node, shape))))),
                td_with_int("axis", 2));
    td_give(
        node, 0,
        TD_EMIT(node, "pad", TD_OF(td_reshape(node, sums, td_join(node, TD_OF(planes, padded)))),
                td_with_value("low", td_join(node, TD_OF(two_zeros, TD_APPLY(node, "neg", window.low)))),
                td_with_value("high", td_join(node, TD_OF(two_zeros, TD_APPLY(node, "neg", window.high))))));
}

/* Samples each tap where its offset puts it. The taps are then channels of a pointwise convolution. */
static void lower_deform_conv(td_lowering *node) {
    const td_symbol *x = td_widen(node, td_take(node, 0)), *w = td_take(node, 1),
                    *mask = td_take_optional(node, 4);
    const td_symbol *offsets = td_widen(node, td_take(node, 2)), *bias = td_take_optional(node, 3);
    const int rank = td_rank(node, x);
    const window_vectors window = read_window(node, rank - 2);
    const td_symbol *groups = td_integer(node, td_int_attribute(node, "offset_group", 1)),
                    *one = td_integer(node, 1);
    const td_symbol *batch = TD_APPLY(node, "mul", td_dim(node, x, 0), groups),
                    *taps = td_dims(node, w, 2, rank);
    const td_symbol *outputs = td_dims(node, offsets, 2, rank), *shape = td_join(node, TD_OF(taps, outputs));
    offsets =
        td_reshape(node, offsets, td_join(node, TD_OF(batch, taps, td_integer(node, window.rank), outputs)));
    const td_symbol *coordinates[TD_MAX_RANK];
    for (int axis = 0; axis < window.rank; axis++) {
        const td_symbol *regular = TD_APPLY(node, "sub", tap_positions(node, &window, shape, axis),
                                            td_pick(node, window.low, 0, axis));
        const td_symbol *moved = TD_APPLY(node, "add", td_pick(node, offsets, 1 + window.rank, axis),
                                          td_cast(node, regular, x->dtype));
        coordinates[window.rank - 1 - axis] = td_unsqueeze(node, moved, TD_INTS(-1));
    }
    const td_symbol *channels = TD_APPLY(node, "floor_divide", td_dim(node, x, 1), groups);
    const td_symbol *images =
        td_reshape(node, x, td_join(node, TD_OF(batch, channels, td_dims(node, x, 2, rank))));
    const td_symbol *grid = td_concat(node, (td_symbols){coordinates, window.rank}, -1);
    const td_symbol *samples =
        td_declare(node, TD_EMIT(node, "grid_sample", TD_OF(images, grid), td_with_word("units", "pixels")),
                   x->dtype, 2 * rank - 2);
    if (mask)
        samples = TD_APPLY(node, "mul", samples,
                           td_reshape(node, td_widen(node, mask), td_join(node, TD_OF(batch, one, shape))));
    const td_symbol *depth = TD_APPLY(node, "mul", td_dim(node, x, 1), td_product(node, taps));
    const td_symbol *columns =
        td_reshape(node, samples, td_join(node, TD_OF(td_dim(node, x, 0), depth, td_product(node, outputs))));
    const td_symbol *filters = td_reshape(
        node, td_widen(node, w), td_join(node, TD_OF(td_dim(node, w, 0), td_integer(node, -1), one)));
    const td_symbol *y =
        TD_EMIT(node, "conv", TD_OF(columns, filters, bias ? td_widen(node, bias) : NULL), groups_of(node));
    y = td_reshape(node, y, td_join(node, TD_OF(td_dim(node, x, 0), td_dim(node, w, 0), outputs)));
    td_give(node, 0, td_cast(node, y, w->dtype));
}

#define UP_TO_3D .note = "1 to 3 spatial axes."

const td_operator td_onnx_convolution[] = {
    {"Conv", lower_conv, UP_TO_3D},
    {"ConvTranspose", lower_conv_transpose, UP_TO_3D},
    {"DeformConv", lower_deform_conv, UP_TO_3D},
    {"MaxPool", lower_max_pool, UP_TO_3D},
    {"AveragePool", lower_average_pool, UP_TO_3D},
    {"LpPool", lower_lp_pool, UP_TO_3D},
    {"GlobalMaxPool", lower_global_pool, "reduce_max"},
    {"GlobalAveragePool", lower_global_pool, "reduce_mean"},
    {"GlobalLpPool", lower_global_pool, "norm", .variant = true},
    {"MaxUnpool", lower_max_unpool},
    {"Col2Im", lower_col2im},
    {0},
};
