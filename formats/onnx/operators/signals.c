/* Fourier transforms and their windows. ONNX keeps the parts of a complex number in a last axis. */
#include <math.h>

#include "formats/onnx/lowering.h"

/* Real where that axis has one element. */
static const td_symbol *from_parts(td_lowering *node, const td_symbol *x) {
    x = td_cast(node, x, td_widened(x->dtype));
    const td_symbol *real = td_pick(node, x, -1, 0);
    if (td_known_extent(x, -1) == 1) return real;
    const td_symbol *imaginary =
        td_known_extent(x, -1) == 2
            ? td_pick(node, x, -1, 1)
            : TD_EMIT(node, "reduce_sum", TD_OF(td_narrow(node, x, -1, 1, 2)), td_with_int("axes", -1));
    return TD_APPLY(node, "complex", real, imaginary);
}

static void give_parts(td_lowering *node, const td_symbol *z) {
    z = td_unsqueeze(node, z, TD_INTS(-1));
    if (td_dtype_in(z->dtype, TD_SET_COMPLEX))
        z = td_concat(node, TD_OF(TD_APPLY(node, "real", z), TD_APPLY(node, "imag", z)), -1);
    td_give(node, 0, td_cast(node, z, td_take(node, 0)->dtype));
}

static const td_symbol *transform(td_lowering *node, const td_symbol *z, bool is_one_sided, td_option length,
                                  td_option axis) {
    const bool is_inverse = td_int_attribute(node, "inverse", 0);
    const td_dtype real = td_dtype_part(z->dtype), paired = real == TD_FLOAT64 ? TD_COMPLEX128 : TD_COMPLEX64;
    const char *op = is_inverse ? (is_one_sided ? "irfft" : "ifft") : (is_one_sided ? "rfft" : "fft");
    if (is_one_sided && !is_inverse) z = TD_APPLY(node, "real", z);
    return td_declare(node, TD_EMIT(node, op, TD_OF(z), length, axis),
                      is_inverse && is_one_sided ? real : paired, z->rank);
}

static void lower_dft(td_lowering *node) {
    const td_symbol *axis = td_opset(node) < 20 ? td_integer(node, td_int_attribute(node, "axis", 1))
                                                : td_take_optional(node, 2) ?: td_integer(node, -2);
    axis = TD_APPLY(node, "add", axis,
                    td_cast(node, td_compare(node, axis, "lt", td_integer(node, 0)), TD_INT64));
    give_parts(node,
               transform(node, from_parts(node, td_take(node, 0)), td_int_attribute(node, "onesided", 0),
                         td_with_value("n", td_take_optional(node, 1)), td_with_value("axis", axis)));
}

static const td_symbol *take_scalar(td_lowering *node, int input, td_dtype dtype) {
    return td_cast(node, td_scalar_of(node, td_take(node, input)), dtype);
}

/* PyTorch leaves off the last axis of a real signal. In float32, both parts of a quiet bin can cancel to
 * exactly 0, and exporters spell the phase as atan(imaginary / real). */
static void lower_stft(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *step = take_scalar(node, 1, TD_INT64),
                    *window = td_take_optional(node, 2);
    const td_symbol *signal = from_parts(node, td_cast(node, td_trail(node, x, x->rank == 2), TD_FLOAT64));
    const td_symbol *length =
        td_take_optional(node, 3) || !window ? take_scalar(node, 3, TD_INT64) : td_dim(node, window, 0);
    const td_symbol *room = TD_APPLY(node, "add", TD_APPLY(node, "sub", td_dim(node, x, 1), length), step);
    const td_symbol *starts =
        TD_APPLY(node, "mul", td_count_up(node, TD_APPLY(node, "div", room, step)), step);
    const td_symbol *frames = td_lookup(
        node, signal, 1, TD_APPLY(node, "add", td_trail(node, starts, 1), td_count_up(node, length)));
    if (window) frames = TD_APPLY(node, "mul", frames, td_cast(node, window, frames->dtype));
    give_parts(node, transform(node, frames, td_int_attribute(node, "onesided", 1), (td_option){0},
                               td_with_int("axis", -1)));
}

static const td_symbol *with_double(td_lowering *node, const char *op, const td_symbol *x, double number) {
    return TD_APPLY(node, op, x, td_number(node, TD_FLOAT64, number));
}

static const td_symbol *doubles_up_to(td_lowering *node, const td_symbol *count) {
    return td_cast(node, td_count_up(node, count), TD_FLOAT64);
}

static void give_doubles(td_lowering *node, const td_symbol *y) {
    td_give(node, 0, td_cast(node, y, td_dtype_attribute(node, "output_datatype", TD_FLOAT32)));
}

enum { HANN, HAMMING, BLACKMAN };

/* a0 + a1 cos t + a2 cos 2t */
static void lower_window(td_lowering *node) {
    static const double terms[][3] = {
        [HANN] = {0.5, -0.5}, [HAMMING] = {25.0 / 46, -21.0 / 46}, [BLACKMAN] = {0.42, -0.5, 0.08}};
    const td_symbol *period =
        with_double(node, "sub", take_scalar(node, 0, TD_FLOAT64), !td_int_attribute(node, "periodic", 1));
    const td_symbol *turns =
        TD_APPLY(node, "div", doubles_up_to(node, take_scalar(node, 0, TD_INT64)), period);
    const double *term = terms[td_row(node)->variant];
    const td_symbol *y = td_number(node, TD_FLOAT64, term[0]);
    for (int k = 1; k < 3 && term[k] != 0; k++)
        y = TD_APPLY(node, "add", y,
                     with_double(node, "mul",
                                 TD_APPLY(node, "cos", with_double(node, "mul", turns, 2 * M_PI * k)),
                                 term[k]));
    give_doubles(node, y);
}

/* The mel scale, less its constant factor. */
static const td_symbol *pitch_of(td_lowering *node, int input) {
    return TD_APPLY(node, "log1p", with_double(node, "div", take_scalar(node, input, TD_FLOAT64), 700));
}

/* Triangles whose corners are evenly spaced in pitch, and rounded down to a bin. */
static void lower_mel_weight_matrix(td_lowering *node) {
    const td_symbol *one = td_integer(node, 1), *two = td_integer(node, 2),
                    *length = take_scalar(node, 1, TD_INT64);
    const td_symbol *count = TD_APPLY(node, "add", take_scalar(node, 0, TD_INT64), two),
                    *lowest = pitch_of(node, 3);
    const td_symbol *step = TD_APPLY(node, "div", TD_APPLY(node, "sub", pitch_of(node, 4), lowest),
                                     td_cast(node, count, TD_FLOAT64));
    const td_symbol *pitches =
        TD_APPLY(node, "add", TD_APPLY(node, "mul", doubles_up_to(node, count), step), lowest);
    const td_symbol *hertz = with_double(node, "mul", TD_APPLY(node, "expm1", pitches), 700);
    const td_symbol *scaled =
        TD_APPLY(node, "mul", hertz, td_cast(node, TD_APPLY(node, "add", length, one), TD_FLOAT64));
    const td_symbol *corners = TD_APPLY(node, "floor_divide", scaled, take_scalar(node, 2, TD_FLOAT64));
    const td_symbol *bins = td_trail(
        node, doubles_up_to(node, TD_APPLY(node, "add", TD_APPLY(node, "div", length, two), one)), 1);
    const td_symbol *peak = td_narrow(node, corners, 0, 1, -1);
    const td_symbol *foot =
        TD_APPLY(node, "select", td_compare(node, bins, "lt", peak), td_narrow(node, corners, 0, 0, -2),
                 td_narrow(node, corners, 0, 2, INT64_MAX));
    const td_symbol *offset = TD_APPLY(node, "sub", bins, peak);
    const td_symbol *fall =
        TD_APPLY(node, "abs", TD_APPLY(node, "div", offset, TD_APPLY(node, "sub", foot, peak)));
    fall = TD_APPLY(node, "select", offset, fall, offset);
    give_doubles(node, TD_APPLY(node, "relu", TD_APPLY(node, "sub", td_number(node, TD_FLOAT64, 1), fall)));
}

const td_operator td_onnx_signals[] = {
    {"BlackmanWindow", lower_window, .variant = BLACKMAN},
    {"DFT", lower_dft},
    {"HammingWindow", lower_window, .variant = HAMMING},
    {"HannWindow", lower_window, .variant = HANN},
    {"MelWeightMatrix", lower_mel_weight_matrix},
    {"STFT", lower_stft},
    {0},
};
