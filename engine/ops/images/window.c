#include "engine/ops/images/window.h"

#include "engine/ops/shape/lists.h"

const char *const td_auto_pad_names[] = {
    [TD_PAD_EXPLICIT] = "none", [TD_PAD_SAME_UPPER] = "same_upper", [TD_PAD_SAME_LOWER] = "same_lower", NULL};

/* Kernels add a few extents, spans and pads. */
#define MOST_EXTENT (INT64_C(1) << 60)

td_status td_check_window_list(const td_call *call, const char *key, td_ints list, int64_t least) {
    for (int i = 0; i < list.count; i++)
        if (list.items[i] < least || list.items[i] > INT32_MAX)
            return td_fail(call->error, TD_INVALID_CONFIG, "%s %s must all be from %" PRId64 " to %d", key,
                           td_ints_text(list).text, least, INT32_MAX);
    return TD_OK;
}

td_status td_configure_window(const td_call *call, const td_window_config *config) {
    TD_TRY(td_check_window_list(call, "strides", config->strides, 1));
    TD_TRY(td_check_window_list(call, "dilations", config->dilations, 1));
    TD_TRY(td_check_window_list(call, "pads", config->pads, 0));
    TD_TRY(td_check_window_list(call, "output_padding", config->output_padding, 0));
    TD_TRY(td_check_window_list(call, "output_shape", config->output_shape, 1));
    if (config->pads.count && (config->auto_pad || config->output_shape.count))
        return td_fail(call->error, TD_INVALID_CONFIG, "%s decides the padding, so pads must be empty",
                       config->auto_pad ? "auto_pad" : "output_shape");
    if (!config->transposed && (config->output_padding.count || config->output_shape.count))
        return td_fail(call->error, TD_INVALID_CONFIG, "output_padding and output_shape need transposed");
    return TD_OK;
}

td_status td_require_image(const td_call *call) {
    const td_view *x = call->inputs;
    if (x->rank > 2 && x->rank <= 2 + TD_SPATIAL_AXES) return TD_OK;
    return td_fail(call->error, TD_SHAPE_MISMATCH,
                   "x must have a batch, channels and 1 to 3 spatial axes, but has shape %s",
                   td_shape_text(x).text);
}

static td_status check_length(const td_call *call, const char *key, td_ints list, int per_axis) {
    if (list.count == 0 || list.count == per_axis * (call->inputs->rank - 2)) return TD_OK;
    return td_fail(call->error, TD_SHAPE_MISMATCH, "%s has %d entries, but shape %s has %d spatial axes", key,
                   list.count / per_axis, td_shape_text(call->inputs).text, call->inputs->rank - 2);
}

static int64_t item_or(td_ints list, int index, int64_t fallback) {
    return list.count ? list.items[index] : fallback;
}

static void split_padding(const td_window_config *config, __int128 total, td_window_axis *axis) {
    const int64_t both = total < 0 ? 0 : total > MOST_EXTENT ? MOST_EXTENT : (int64_t)total;
    axis->low = config->auto_pad == TD_PAD_SAME_UPPER ? both / 2 : both - both / 2;
    axis->high = both - axis->low;
}

static __int128 count_windows(const td_window_config *config, __int128 span, td_window_axis *axis) {
    if (config->auto_pad) {
        const __int128 count = td_ceil_div(axis->input, axis->stride);
        split_padding(config, (count - 1) * axis->stride + span - axis->input, axis);
        return count;
    }
    const __int128 room =
        axis->input + axis->low + axis->high - span + (config->ceil_mode ? axis->stride - 1 : 0);
    if (room < 0) return -1;
    const __int128 last = room / axis->stride;
    return config->ceil_mode && last * axis->stride >= axis->input + axis->low ? last : last + 1;
}

static __int128 count_transposed(const td_window_config *config, int index, __int128 full,
                                 td_window_axis *axis) {
    if (!config->auto_pad && !config->output_shape.count) return full - axis->low - axis->high;
    const __int128 count =
        config->output_shape.count ? config->output_shape.items[index] : (__int128)axis->input * axis->stride;
    split_padding(config, full - count, axis);
    return count;
}

static td_status infer_axis(td_call *call, const td_window_config *config, int index, int64_t taps,
                            td_window_axis *axis) {
    *axis = (td_window_axis){.input = call->inputs->shape[2 + index],
                             .taps = taps,
                             .stride = item_or(config->strides, index, 1),
                             .dilation = item_or(config->dilations, index, 1),
                             .low = item_or(config->pads, 2 * index, 0),
                             .high = item_or(config->pads, 2 * index + 1, 0)};
    const __int128 span = (__int128)(taps - 1) * axis->dilation + 1;
    const __int128 full = (__int128)(axis->input - 1) * (config->transposed ? axis->stride : 1) + span +
                          item_or(config->output_padding, index, 0);
    if (full > MOST_EXTENT)
        return td_fail(call->error, TD_LIMIT_EXCEEDED, "the window reaches beyond 2^60 on axis %d",
                       2 + index);
    const __int128 count =
        config->transposed ? count_transposed(config, index, full, axis) : count_windows(config, span, axis);
    if (count < 0 || taps == 0)
        return td_fail(
            call->error, TD_SHAPE_MISMATCH,
            "a window of %" PRId64 " taps with dilation %" PRId64 " does not fit axis %d of shape %s with "
            "padding [%" PRId64 ",%" PRId64 "]",
            taps, axis->dilation, 2 + index, td_shape_text(call->inputs).text, axis->low, axis->high);
    call->outputs->shape[2 + index] = axis->output = (int64_t)count;
    return TD_OK;
}

td_status td_infer_window(td_call *call, const td_window_config *config, td_ints taps, td_window *window) {
    const td_view *x = call->inputs;
    TD_TRY(check_length(call, "window", taps, 1));
    TD_TRY(check_length(call, "strides", config->strides, 1));
    TD_TRY(check_length(call, "dilations", config->dilations, 1));
    TD_TRY(check_length(call, "pads", config->pads, 2));
    TD_TRY(check_length(call, "output_padding", config->output_padding, 1));
    TD_TRY(check_length(call, "output_shape", config->output_shape, 1));
    td_set_shape(call->outputs, x->dtype, x->rank, x->shape);
    const int missing = TD_SPATIAL_AXES - taps.count;
    for (int i = 0; i < missing; i++) window->axes[i] = (td_window_axis){1, 1, 1, 1, 1};
    for (int i = 0; i < taps.count; i++)
        TD_TRY(infer_axis(call, config, i, taps.items[i], &window->axes[missing + i]));
    return TD_OK;
}
