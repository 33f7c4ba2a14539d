#include "kernels/images/methods.h"

#include <math.h>

#include "kernels/images/patches.h"
#include "kernels/isa.h"

#define EACH_FLOAT32(X, t, n) X(t, n, TD_FLOAT32, float32)
TD_DISPATCH(td_conv_method, depthwise, TD_EACH_NATIVE_FLOAT)
TD_DISPATCH(td_conv_method, winograd, EACH_FLOAT32)

/* Its kernel copies all that lies under a block of windows, so they must not be mostly gaps. */
static bool suits_depthwise(const td_convolution *conv) {
    enum { MOST_INPUTS = 1 << 13 };
    double inputs = 1;
    for (const td_window_axis *axis = conv->window.axes; axis < conv->window.axes + TD_SPATIAL_AXES; axis++)
        inputs *= (double)((axis->taps - 1) * axis->dilation + axis->stride);
    return !conv->is_transposed && conv->groups == conv->x.channels && conv->groups == conv->y.channels &&
           inputs <= MOST_INPUTS;
}

/* The transforms are paid for by the channels, and that of the filters by the pixels. */
static bool suits_winograd(const td_convolution *conv) {
    enum { FEWEST_CHANNELS = 16, MOST_CHANNELS = 2048, SHORTEST_SIDE = 3, FEWEST_PIXELS = 100 };
    const td_window_axis *axes = conv->window.axes;
    if (conv->x.dtype != TD_FLOAT32 || conv->is_transposed || conv->groups != 1 || axes[0].taps != 1 ||
        axes[0].input != 1 || axes[0].output != 1 || axes[0].low != 0)
        return false;
    for (int i = TD_ROW_AXIS; i <= TD_COLUMN_AXIS; i++)
        if (axes[i].taps != 3 || axes[i].stride != 1 || axes[i].dilation != 1 ||
            axes[i].output < SHORTEST_SIDE)
            return false;
    return td_min(conv->x.channels, conv->y.channels) >= FEWEST_CHANNELS &&
           conv->x.channels <= MOST_CHANNELS && td_window_outputs(&conv->window) >= FEWEST_PIXELS;
}

const td_conv_method *td_choose_conv_method(const td_convolution *conv) {
    static const td_conv_method patches = {"patches", td_convolve_patches};
    if (suits_depthwise(conv)) return depthwise_for(conv->x.dtype);
    return suits_winograd(conv) ? winograd_for(TD_FLOAT32) : &patches;
}

double td_conv_nanoseconds(const td_convolution *conv) {
    const bool is_depthwise = suits_depthwise(conv);
    const double pixels = (double)conv->y.batch * (double)td_window_outputs(&conv->window);
    const double columns = fmax((double)conv->y.channels, 16 * (double)(is_depthwise ? 1 : conv->groups));
    double depth = (double)conv->x.channels / (double)conv->groups;
    for (const td_window_axis *axis = conv->window.axes; axis < conv->window.axes + TD_SPATIAL_AXES; axis++)
        depth *= (double)(conv->is_transposed ? td_ceil_div(axis->taps, axis->stride) : axis->taps);
    /* A few rows wait for their filters as long as a whole microtile would. */
    return fmax(pixels, TD_PATCH_MR) * columns * (0.025 + 0.004 * depth) *
           (double)td_element_size(conv->x.dtype);
}
