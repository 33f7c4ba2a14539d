#include "engine/ops/images/window.h"
#include "engine/ops/products/finish.h"
#include "kernels/images/byte_patches.h"
#include "kernels/images/filters.h"
#include "kernels/images/methods.h"
#include "kernels/layout/copy.h"
#include "kernels/quantized/quantize.h"

enum { X, W, BIAS, RESIDUAL };

typedef struct {
    td_window_config window;
    int64_t groups;
    td_finish_config finish;
} conv_config;

static const td_packer *conv_packer(const void *config, int input) {
    static const td_packer plain = {td_packed_filter_bytes, td_pack_filters};
    static const td_packer transposed = {td_packed_transposed_filter_bytes, td_pack_transposed_filters};
    return input != W ? NULL : ((const conv_config *)config)->window.transposed ? &transposed : &plain;
}

static td_status conv_configure(td_call *call) {
    const conv_config *config = call->config;
    if (config->groups == 0) return td_fail(call->error, TD_INVALID_CONFIG, "groups must be at least 1");
    return td_configure_window(call, &config->window);
}

static td_status count_output_channels(const td_call *call, int64_t *channels) {
    const conv_config *config = call->config;
    const td_view *x = &call->inputs[X], *w = &call->inputs[W];
    int64_t other;
    if (w->rank == x->rank && w->shape[0] % config->groups == 0 &&
        td_mul_fits(w->shape[1], config->groups, &other) &&
        x->shape[1] == (config->window.transposed ? w->shape[0] : other)) {
        *channels = config->window.transposed ? other : w->shape[0];
        return TD_OK;
    }
    return td_fail(
        call->error, TD_SHAPE_MISMATCH,
        "x has shape %s and w has shape %s, but with groups %" PRId64 " w must be %s and then have "
        "one axis for each spatial one",
        td_shape_text(x).text, td_shape_text(w).text, config->groups,
        config->window.transposed ? "[channels, outputs / groups]" : "[outputs, channels / groups]");
}

static td_status infer_addends(const td_call *call) {
    const td_view *bias = &call->inputs[BIAS], *residual = &call->inputs[RESIDUAL];
    td_view *y = call->outputs;
    if (td_has_input(call, BIAS) && (bias->rank != 1 || bias->shape[0] != y->shape[1]))
        return td_fail(call->error, TD_SHAPE_MISMATCH,
                       "bias has shape %s, but there are %" PRId64 " output channels",
                       td_shape_text(bias).text, y->shape[1]);
    if (!td_has_input(call, RESIDUAL) || td_broadcast_shape(y, residual->rank, residual->shape)) return TD_OK;
    return td_fail(call->error, TD_SHAPE_MISMATCH, "residual has shape %s, which does not broadcast with %s",
                   td_shape_text(residual).text, td_shape_text(y).text);
}

static td_status conv_infer(td_call *call) {
    const conv_config *config = call->config;
    const td_view *x = &call->inputs[X], *w = &call->inputs[W];
    int64_t channels = 0;
    TD_TRY(td_require_image(call));
    TD_TRY(count_output_channels(call, &channels));
    td_convolution *conv = call->state = td_call_allocate(call, 1, sizeof *conv);
    if (!conv) return call->error->code;
    const td_dtype dtype = td_image_dtype(x->dtype);
    *conv = (td_convolution){.groups = config->groups,
                             .is_transposed = config->window.transposed,
                             .x = {NULL, dtype, x->shape[0], x->shape[1]},
                             .y = {NULL, dtype, x->shape[0], channels, channels}};
    TD_TRY(td_infer_window(call, &config->window, (td_ints){w->shape + 2, w->rank - 2}, &conv->window));
    call->outputs->shape[1] = channels;
    return infer_addends(call);
}

static td_status conv_plan(td_call *call) {
    if (td_view_count(call->outputs) == 0) return TD_OK;
    td_convolution *conv = call->state;
    call->kernel = td_choose_conv_method(conv)->name;
    call->nanoseconds += conv->nanoseconds = td_conv_nanoseconds(conv);
    return TD_OK;
}

static const void *find_filters(const td_call *call) {
    if (td_packed_input(call, W)) return td_packed_input(call, W);
    const td_packer *packer = conv_packer(call->config, W);
    const size_t bytes = packer->bytes(&call->inputs[W]);
    if (bytes == 0) return NULL;
    void *filters = td_borrow(call->runtime, bytes);
    packer->pack(call->runtime, &call->inputs[W], filters);
    return filters;
}

/* Dense, and in the order of the result. */
static char *read_broadcast(const td_call *call, td_view view) {
    td_view_broadcast(&view, call->outputs->rank, call->outputs->shape);
    td_view_move_channels_last(&view);
    return td_dense_as(call->runtime, &view, td_image_dtype(view.dtype)).data;
}

/* Where the residual is the larger, the sums are spread over it and then finished. */
static void convolve_and_spread(const td_call *call, td_convolution *conv, td_finish finish) {
    const td_view *x = &call->inputs[X];
    td_view sums = {.dtype = conv->y.dtype, x->rank, {conv->y.batch, conv->y.channels}};
    for (int axis = 2; axis < x->rank; axis++)
        sums.shape[axis] = conv->window.axes[TD_SPATIAL_AXES - x->rank + axis].output;
    td_view_set_channels_last(&sums);
    conv->y.data = sums.data = td_borrow(call->runtime, td_view_bytes(&sums));
    conv->finish = (td_finish){sums.dtype, sums.data, finish.bias};
    td_choose_conv_method(conv)->run(call->runtime, conv);
    finish.bias = NULL;
    const int64_t count = td_view_count(call->outputs);
    td_copy(call->runtime, &(td_view){finish.result, sums.dtype, 1, {count}, {1}},
            &(td_view){read_broadcast(call, sums), sums.dtype, 1, {count}, {1}});
    td_finish_matrix(call->runtime, &finish, 1, count);
}

static td_status conv_run(const td_call *call) {
    const td_finish_config *config = &((const conv_config *)call->config)->finish;
    const td_image y = td_begin_image(call->runtime, call->outputs);
    td_convolution conv = *(const td_convolution *)call->state;
    conv.x = td_read_image(call->runtime, &call->inputs[X]);
    conv.y.data = y.data;
    conv.filters = find_filters(call);
    conv.finish = (td_finish){y.dtype, y.data, .activation = config->activation, config->alpha, config->beta};
    if (td_has_input(call, BIAS))
        conv.finish.bias = td_dense_as(call->runtime, &call->inputs[BIAS], y.dtype).data;
    if (td_has_input(call, RESIDUAL)) conv.finish.residual = read_broadcast(call, call->inputs[RESIDUAL]);
    if (call->outputs->rank == call->inputs[X].rank &&
        td_view_count(call->outputs) == conv.y.batch * conv.y.channels * td_window_outputs(&conv.window))
        td_choose_conv_method(&conv)->run(call->runtime, &conv);
    else
        convolve_and_spread(call, &conv, conv.finish);
    td_end_image(call->runtime, &y, call->outputs);
    return TD_OK;
}

/* ---- Bytes ---- */

enum { X_ZERO = W + 1, W_ZERO, SCALE, SCALED_BIAS };

static const td_packer *byte_packer(__attribute__((unused)) const void *config, int input) {
    static const td_packer packer = {td_packed_byte_filter_size, td_pack_byte_filters};
    return input == W ? &packer : NULL;
}

static td_status quantized_configure(td_call *call) {
    return td_configure_window(call, &((const conv_config *)call->config)->window);
}

static td_status check_parameter(const td_call *call, int input, int64_t channels) {
    const td_view *own = &call->inputs[input];
    if (!td_has_input(call, input) ||
        (own->rank <= 1 && (td_view_count(own) == 1 || td_view_count(own) == channels)))
        return TD_OK;
    return td_fail(call->error, TD_SHAPE_MISMATCH, "%s has shape %s, but must be one number%s",
                   call->op->inputs[input].name, td_shape_text(own).text,
                   input == X_ZERO ? "" : ", or a vector with one for each output channel");
}

static td_status quantized_infer(td_call *call) {
    const td_view *x = &call->inputs[X], *w = &call->inputs[W];
    TD_TRY(td_require_image(call));
    if (w->rank != x->rank || w->shape[1] != x->shape[1])
        return td_fail(call->error, TD_SHAPE_MISMATCH,
                       "x has shape %s, so w must be [outputs, channels, taps...], not %s",
                       td_shape_text(x).text, td_shape_text(w).text);
    if (td_has_input(call, W_ZERO) && call->inputs[W_ZERO].dtype != w->dtype)
        return td_fail(call->error, TD_DTYPE_MISMATCH, "w_zero is %s, but w is %s",
                       td_dtype_text(call->inputs[W_ZERO].dtype), td_dtype_text(w->dtype));
    if (td_has_input(call, SCALED_BIAS) && !td_has_input(call, SCALE))
        return td_fail(call->error, TD_INVALID_CONFIG, "bias is for a float result, which needs a scale");
    for (int i = X_ZERO; i <= SCALED_BIAS; i++)
        TD_TRY(check_parameter(call, i, i == X_ZERO ? 1 : w->shape[0]));
    if (!(call->state = td_call_allocate(call, 1, sizeof(td_window)))) return call->error->code;
    TD_TRY(td_infer_window(call, &((const conv_config *)call->config)->window,
                           (td_ints){w->shape + 2, w->rank - 2}, call->state));
    call->outputs->dtype = td_has_input(call, SCALE) ? TD_FLOAT32 : TD_INT32;
    call->outputs->shape[1] = w->shape[0];
    return TD_OK;
}

static td_status quantized_plan(td_call *call) {
    const double columns = (double)td_max(call->outputs->shape[1], 1),
                 weights = (double)td_view_count(&call->inputs[W]);
    call->nanoseconds += (double)td_view_count(call->outputs) / columns * weights * (0.01 + 0.5 / columns) +
                         (td_packed_input(call, W) ? 0 : weights);
    return TD_OK;
}

/* One for each output channel; zeros if it is left out. */
static td_view per_channel(const td_call *call, int input) {
    static const char zero;
    td_view view = td_has_input(call, input) ? call->inputs[input] : (td_view){(char *)&zero, TD_INT8};
    td_view_broadcast(&view, 1, &call->outputs->shape[1]);
    return view;
}

static td_status quantized_run(const td_call *call) {
    const td_view *w = &call->inputs[W], w_zeros = per_channel(call, W_ZERO);
    const td_view scales = per_channel(call, SCALE), bias = per_channel(call, SCALED_BIAS);
    td_view x = call->inputs[X];
    td_view_move_channels_last(&x);
    const int64_t columns = w->shape[0];
    td_integer_product product = {x.dtype,
                                  w->dtype,
                                  td_view_count(call->outputs) / columns,
                                  td_view_count(w) / columns,
                                  columns,
                                  td_dense(call->runtime, &x).data,
                                  td_packed_input(call, W),
                                  {per_channel(call, X_ZERO).data},
                                  {w_zeros.data, w_zeros.strides[0]},
                                  td_has_input(call, SCALE) ? (const float *)scales.data : NULL,
                                  scales.strides[0],
                                  {TD_FLOAT32, call->outputs->data}};
    if (td_has_input(call, SCALED_BIAS)) product.finish.bias = td_dense(call->runtime, &bias).data;
    if (!product.packed_b) {
        void *packed = td_borrow(call->runtime, td_packed_byte_filter_size(w));
        td_pack_byte_filters(call->runtime, w, packed);
        product.packed_b = packed;
    }
    td_convolve_bytes(call->runtime, call->state, product);
    return TD_OK;
}

/* The first of conv's keys, in the same config, so that a pass can carry them over. */
static const td_key quantized_keys[] = {TD_WINDOW_KEYS(conv_config), {0}};

static const td_key conv_keys[] = {
    TD_WINDOW_KEYS(conv_config),
    {"groups", TD_KEY_COUNT, offsetof(conv_config, groups), .fallback = 1,
     .doc = "Cuts the channels and the outputs into this many groups, each convolved alone."},
    {"transposed", TD_KEY_BOOL, offsetof(conv_config, window.transposed),
     .doc = "Each input adds its window to the output, from which the padding is then cut. w is [channels, "
            "outputs / groups, taps...], and auto_pad gives extent * stride outputs."},
    {"output_padding", TD_KEY_COUNTS, offsetof(conv_config, window.output_padding),
     .doc = "If transposed: for each spatial axis, how many more outputs there are at the end."},
    {"output_shape", TD_KEY_COUNTS, offsetof(conv_config, window.output_shape),
     .doc = "If transposed: the spatial extents of the result, in place of pads. An odd element of padding "
            "goes before, unless auto_pad is same_upper."},
    TD_FINISH_KEYS(conv_config),
    {0},
};

const td_op td_conv_ops[] = {
    {"conv",
     "Convolves x, of shape [batch, channels, spatial...] with 1 to 3 spatial axes, as neural networks do: w "
     "is [outputs, channels / groups, taps...] and is not flipped, and the padding is zeros. Then it adds "
     "bias, one for each output channel, and residual, which broadcasts as in add. It is faster in a "
     "prepared graph in which w is constant.",
     .inputs = TD_TAKES({"x"}, {"w"}, {"bias", .optional = true}, {"residual", .optional = true}),
     .outputs = TD_GIVES("y"), .dtypes = TD_SET_FLOAT, .keys = conv_keys, .config_size = sizeof(conv_config),
     .configure = conv_configure, .infer = conv_infer, .plan = conv_plan, .run = conv_run,
     .packer = conv_packer, .packed_suffices = true, .order = TD_CHANNELS_LAST},
    {"quantized_conv",
     "The conv of x - x_zero and w - w_zero for bytes, with one group, summed in int32 as in "
     "quantized_matmul. "
     "With a scale, the result is sum * scale + bias in float32. x_zero is one number, and the others may "
     "also "
     "have one for each output channel.",
     .inputs = TD_TAKES({"x"}, {"w", TD_ROLE_OWN, TD_SET_BYTE}, {"x_zero", .optional = true},
                        {"w_zero", TD_ROLE_OWN, TD_SET_BYTE, .optional = true},
                        {"scale", TD_ROLE_OWN, 1 << TD_FLOAT32, .optional = true},
                        {"bias", TD_ROLE_OWN, 1 << TD_FLOAT32, .optional = true}),
     .outputs = TD_GIVES("y"), .dtypes = TD_SET_BYTE, .keys = quantized_keys,
     .config_size = sizeof(conv_config), .configure = quantized_configure, .infer = quantized_infer,
     .plan = quantized_plan, .run = quantized_run, .packer = byte_packer, .packed_suffices = true,
     .order = TD_CHANNELS_LAST},
    {0},
};
