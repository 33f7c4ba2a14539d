/* Convolution, pooling and blending at every level, against plain loops over the definitions. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "base/scalar.h"
#include "kernels/images/blend.h"
#include "kernels/images/filters.h"
#include "kernels/images/methods.h"
#include "kernels/images/pooling.h"
#include "tests/support/levels.h"
#include "tests/support/random.h"
#include "tests/support/runtime.h"

TestSuite(images, .timeout = 120);

TD_DISPATCH(td_blend_kernel, blend_kernel, TD_EACH_NATIVE_FLOAT)

enum { AXES = TD_SPATIAL_AXES, BATCH = 2 };

static uint64_t seed;
static td_runtime *runtime;
static td_dtype dtype;

static double at(const void *data, int64_t index) {
    return dtype == TD_FLOAT32 ? ((const float *)data)[index] : ((const double *)data)[index];
}

/* Small integers, whose sums are exact in any order. They last as long as the runtime. */
static char *random_numbers(int64_t count) {
    char *data = td_borrow(runtime, (size_t)count * td_element_size(dtype));
    for (int64_t i = 0; i < count; i++)
        td_scalar_store((td_scalar){TD_SCALAR_FLOAT, .real = (double)(random_below(&seed, 7) - 3)}, dtype,
                        data + (size_t)i * td_element_size(dtype));
    return data;
}

static td_image random_image(int64_t pixels, int64_t channels, int64_t pitch) {
    return (td_image){random_numbers((BATCH * pixels - 1) * pitch + channels), dtype, BATCH, channels, pitch};
}

static td_window_axis axis_of(int64_t input, int64_t taps, int64_t stride, int64_t dilation) {
    td_window_axis axis = {input, 0, taps, stride, dilation, random_below(&seed, 3), random_below(&seed, 3)};
    const int64_t span = (taps - 1) * dilation + 1;
    axis.input = td_max(input, span);
    axis.output = (axis.input + axis.low + axis.high - span) / stride + 1;
    return axis;
}

static td_window random_window(void) {
    const int rank = 1 + (int)random_below(&seed, AXES);
    td_window window;
    for (int i = 0; i < AXES; i++) {
        const int64_t input = 1 + random_below(&seed, 40 / rank / rank),
                      taps = 1 + random_below(&seed, 7 / rank);
        const int64_t stride = 1 + random_below(&seed, 3), dilation = 1 + random_below(&seed, 3) / 2;
        window.axes[i] =
            i < AXES - rank ? (td_window_axis){1, 1, 1, 1, 1} : axis_of(input, taps, stride, dilation);
    }
    return window;
}

/* The input pixel under a tap of an output pixel, or -1. */
static int64_t pixel_under(const td_window *window, bool is_transposed, int64_t output, int64_t tap) {
    int64_t pixel = 0, step = 1;
    for (const td_window_axis *axis = window->axes + AXES; axis-- > window->axes;) {
        const int64_t index = output % axis->output, shift = tap % axis->taps * axis->dilation - axis->low;
        const int64_t input = is_transposed ? (index - shift) / axis->stride : index * axis->stride + shift;
        if (input < 0 || input >= axis->input || (is_transposed && (index - shift) % axis->stride)) return -1;
        pixel += input * step;
        output /= axis->output, tap /= axis->taps, step *= axis->input;
    }
    return output * step + pixel;
}

static double convolved(const td_convolution *conv, const void *w, int64_t pixel, int64_t column) {
    const int64_t channels = conv->x.channels / conv->groups, columns = conv->y.channels / conv->groups;
    const int64_t taps = td_window_taps(&conv->window), first = column / columns * channels;
    double sum = at(conv->finish.bias, column) + at(conv->finish.residual, pixel * conv->y.pitch + column);
    for (int64_t tap = 0; tap < taps; tap++) {
        const int64_t input = pixel_under(&conv->window, conv->is_transposed, pixel, tap);
        for (int64_t c = 0; input >= 0 && c < channels; c++) {
            const int64_t filter =
                conv->is_transposed ? (first + c) * columns + column % columns : column * channels + c;
            sum += at(conv->x.data, input * conv->x.pitch + first + c) * at(w, filter * taps + tap);
        }
    }
    return sum < 0 ? sum / 4 : sum;
}

/* The channels and the columns are those of one group. */
static void check_conv(td_window window, bool is_transposed, int64_t groups, int64_t channels,
                       int64_t columns, const char *method) {
    runtime = test_runtime_new(1);
    for (td_window_axis *axis = window.axes; is_transposed && axis < window.axes + AXES; axis++)
        *axis =
            (td_window_axis){axis->output, axis->input, axis->taps, axis->stride, axis->dilation, axis->low};
    const int64_t pixels = td_window_outputs(&window), width = groups * columns;
    td_view w = {random_numbers(width * channels * td_window_taps(&window)),
                 dtype,
                 2 + AXES,
                 {is_transposed ? groups * channels : width, is_transposed ? columns : channels,
                  window.axes[0].taps, window.axes[1].taps, window.axes[2].taps}};
    td_view_set_row_major(&w);
    void *filters =
        td_borrow(runtime, (is_transposed ? td_packed_transposed_filter_bytes : td_packed_filter_bytes)(&w));
    (is_transposed ? td_pack_transposed_filters : td_pack_filters)(runtime, &w, filters);
    td_convolution conv = {window,
                           groups,
                           is_transposed,
                           random_image(td_window_inputs(&window), groups * channels,
                                        groups * channels + random_below(&seed, 2)),
                           random_image(pixels, width, width),
                           filters};
    conv.finish = (td_finish){
        dtype,         conv.y.data, random_numbers(width), random_image(pixels, width, width).data,
        TD_LEAKY_RELU, 0.25};
    conv.nanoseconds = td_conv_nanoseconds(&conv);
    cr_assert_str_eq(td_choose_conv_method(&conv)->name, method);
    td_choose_conv_method(&conv)->run(runtime, &conv);
    double errors = 0, squares = 0;
    for (int64_t i = 0; i < BATCH * pixels * width; i++) {
        const double wanted = convolved(&conv, w.data, i / width, i % width);
        errors += pow(at(conv.y.data, i) - wanted, 2), squares += wanted * wanted;
    }
    cr_assert_leq(sqrt(errors), strcmp(method, "winograd") ? 0 : 2e-6 * sqrt(squares), "%s at %s: %g of %g",
                  method, td_isa_text(td_isa_active), sqrt(errors), sqrt(squares));
    test_runtime_free(runtime);
}

static td_window square_window(int64_t height, int64_t width, int64_t taps) {
    const td_window_axis down = axis_of(height, taps, 1, 1), across = axis_of(width, taps, 1, 1);
    return (td_window){{{1, 1, 1, 1, 1}, down, across}};
}

#define FOR_EACH_VARIANT FOR_EACH_ISA for (dtype = TD_FLOAT32; dtype <= TD_FLOAT64; dtype++)

Test(images, patches) {
    FOR_EACH_VARIANT {
        for (int i = 0; i < 12; i++) {
            const int64_t channels = 2 + random_below(&seed, 4),
                          columns = 1 + random_below(&seed, i % 3 ? 80 : 24);
            check_conv(random_window(), i % 2, i % 3 ? 1 : 3, channels, columns, "patches");
        }
        check_conv(square_window(1, 2, 2), false, 1, 530, 70, "patches");
        check_conv(square_window(2, 2, 3), true, 1, 100, 9, "patches");
        check_conv(square_window(20, 30, 1), false, 1, 3, 17, "patches");
    }
}

Test(images, depthwise) {
    FOR_EACH_VARIANT {
        for (int i = 0; i < 8; i++)
            check_conv(random_window(), false, 1 + random_below(&seed, 40), 1, 1, "depthwise");
        for (int taps = 3; taps <= 7; taps += 2)
            check_conv(square_window(25, 37, taps), false, 3, 1, 1, "depthwise");
    }
}

Test(images, winograd) {
    dtype = TD_FLOAT32;
    FOR_EACH_ISA {
        check_conv(square_window(12, 13, 3), false, 1, 67, 32, "winograd");
        check_conv(square_window(14, 12, 3), false, 1, 33, 70, "winograd");
    }
}

static double pooled(const td_pooling *pooling, int64_t pixel, int64_t channel) {
    double result = pooling->kind == TD_POOL_MAX ? -INFINITY : 0;
    for (int64_t tap = 0; tap < td_window_taps(&pooling->window); tap++) {
        const int64_t input = pixel_under(&pooling->window, false, pixel, tap);
        if (input < 0) continue;
        const double value = at(pooling->x.data, input * pooling->x.pitch + channel);
        result =
            pooling->kind == TD_POOL_MAX ? fmax(result, value) : result + value / (double)pooling->divisor;
    }
    return result;
}

Test(images, pooling) {
    FOR_EACH_VARIANT {
        runtime = test_runtime_new(1);
        for (int i = 0; i < 12; i++) {
            const td_window window = random_window();
            const int64_t channels = 1 + random_below(&seed, 40),
                          count = BATCH * td_window_outputs(&window) * channels;
            const td_pooling pooling = {i % 2 ? TD_POOL_MAX : TD_POOL_MEAN, window,
                                        random_image(td_window_inputs(&window), channels, channels + 1),
                                        random_numbers(count), .divisor = 4};
            td_pool(runtime, &pooling);
            int64_t wrong = 0;
            for (int64_t j = 0; j < count; j++)
                wrong += at(pooling.y, j) != pooled(&pooling, j / channels, j % channels);
            cr_assert_eq(wrong, 0, "at %s", td_isa_text(td_isa_active));
        }
        test_runtime_free(runtime);
    }
}

Test(images, blending) {
    const td_blend_term terms[] = {{3, 0.25}, {0, -2}};
    FOR_EACH_VARIANT {
        runtime = test_runtime_new(1);
        for (int64_t length = 1; length < 40; length++) {
            const td_blend blend = {
                random_numbers(length),      random_numbers(length + 3), terms, 2, 1, length, length,
                .takes_max = length % 3 == 0};
            blend_kernel_for(dtype)->run(&blend);
            for (int64_t i = 0; i < length; i++) {
                const double a = at(blend.from, i + 3) / 4, b = -2 * at(blend.from, i);
                if (at(blend.to, i) != (blend.takes_max ? fmax(a, b) : a + b))
                    cr_assert_fail("length %d", (int)length);
            }
        }
        test_runtime_free(runtime);
    }
}
