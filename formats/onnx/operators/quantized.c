/* The operators of quantized models. */
#include "formats/onnx/lowering.h"
#include "formats/onnx/operators/convolution.h"

static bool has_one_element(const td_symbol *x) { return x->rank == 0 || (x->rank == 1 && x->shape[0] == 1); }

/* A scalar, or a vector that has `after` more axes behind its own. NULL stays NULL. */
static const td_symbol *before_axes(td_lowering *node, const td_symbol *x, int after) {
    if (!x || x->rank != 1) return x;
    if (has_one_element(x)) return td_squeeze(node, x, TD_INTS(0));
    for (int i = 0; i < after; i++) x = td_unsqueeze(node, x, TD_INTS(-1));
    return x;
}

/* A scale or a zero point, which is for the whole of x, for each index along an axis, or for each block. */
static const td_symbol *spread_over(td_lowering *node, const td_symbol *parameter, const td_symbol *x) {
    if (!parameter || has_one_element(parameter)) return before_axes(node, parameter, 0);
    const int rank = td_rank(node, x);
    if (rank < 2 && !td_has_attribute(node, "axis"))
        return td_scalar_of(node, parameter); /* x lacks axis 1 */
    const int axis = td_axis(node, td_int_attribute(node, "axis", 1), rank);
    const int64_t block = td_int_attribute(node, "block_size", 0);
    if (block == 0) return before_axes(node, parameter, rank - 1 - axis);
    const td_symbol *blocks =
        TD_APPLY(node, "floor_divide", td_count_up(node, td_dim(node, x, axis)), td_integer(node, block));
    return TD_EMIT(node, "index_select", TD_OF(parameter, blocks), td_with_int("axis", axis));
}

static void lower_quantize(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *scale = td_take(node, 1), *zero = td_take_optional(node, 2);
    const td_dtype precision =
        td_int_attribute(node, "precision", 0) ? td_dtype_attribute(node, "precision", 0) : scale->dtype;
    if (!zero)
        zero =
            td_number(node,
                      td_int_attribute(node, "output_dtype", 0) ? td_dtype_attribute(node, "output_dtype", 0)
                                                                : TD_UINT8,
                      0);
    scale = spread_over(node, td_cast(node, scale, precision), x);
    td_give(node, 0,
            TD_APPLY(node, "quantize", td_cast(node, x, precision), scale, spread_over(node, zero, x)));
}

static void lower_dequantize(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *scale = td_take(node, 1);
    const td_symbol *zero = td_take_optional(node, 2) ?: td_number(node, x->dtype, 0);
    const td_symbol *y =
        TD_APPLY(node, "dequantize", x, spread_over(node, scale, x), spread_over(node, zero, x));
    const bool converts = td_int_attribute(node, "output_dtype", 0);
    td_give(node, 0, converts ? td_cast(node, y, td_dtype_attribute(node, "output_dtype", 0)) : y);
}

/* The range of x, widened to hold 0, goes to 0 to 255. */
static void lower_dynamic_quantize(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *zero = td_number(node, x->dtype, 0);
    const td_symbol *low = TD_APPLY(node, "reduce_min", x), *high = TD_APPLY(node, "reduce_max", x);
    const td_symbol *below = TD_APPLY(node, "neg", TD_APPLY(node, "minimum", low, zero));
    const td_symbol *range = TD_APPLY(node, "add", TD_APPLY(node, "maximum", high, zero), below);
    const td_symbol *step = TD_APPLY(node, "div", range, td_number(node, x->dtype, UINT8_MAX));
    const td_symbol *scale = TD_APPLY(node, "select", range, step, td_number(node, x->dtype, 1));
    const td_symbol *zero_point = TD_APPLY(node, "quantize", below, scale, td_number(node, TD_UINT8, 0));
    td_give(node, 0, TD_APPLY(node, "quantize", x, scale, zero_point));
    td_give(node, 1, scale);
    td_give(node, 2, zero_point);
}

/* ---- Products. A vector of parameters is for the rows of the left matrix, or the columns of the right. ----
 */

static const td_symbol *multiply_bytes(td_lowering *node, const td_symbol *a, const td_symbol *b,
                                       const td_symbol *a_zero, const td_symbol *b_zero,
                                       const td_symbol *scale) {
    const bool is_vector = b->rank == 1;
    const td_symbol *product =
        TD_APPLY(node, "quantized_matmul", a, is_vector ? td_unsqueeze(node, b, TD_INTS(1)) : b, a_zero,
                 b_zero, scale);
    return is_vector ? td_squeeze(node, product, TD_INTS(-1)) : product;
}

static void lower_matmul_integer(td_lowering *node) {
    const td_symbol *a_zero = before_axes(node, td_take_optional(node, 2), td_take(node, 0)->rank != 1);
    const td_symbol *b_zero = before_axes(node, td_take_optional(node, 3), 0);
    td_give(node, 0, multiply_bytes(node, td_take(node, 0), td_take(node, 1), a_zero, b_zero, NULL));
}

/* Both QLinear operators take a, b and the result, each with its scale and zero point. */
enum { A, A_SCALE, A_ZERO, B, B_SCALE, B_ZERO, Y_SCALE, Y_ZERO, BIAS };

/* What one unit of a sum is in the result. */
static const td_symbol *multiplier(td_lowering *node, const td_symbol *a_scale, const td_symbol *b_scale) {
    const td_symbol *y_scale = before_axes(node, td_take(node, Y_SCALE), 0);
    return TD_APPLY(node, "div", TD_APPLY(node, "mul", a_scale, b_scale), y_scale);
}

static void give_requantized(td_lowering *node, const td_symbol *y) {
    const td_symbol *zero = before_axes(node, td_take(node, Y_ZERO), 0);
    td_give(node, 0, TD_APPLY(node, "quantize", y, td_number(node, y->dtype, 1), zero));
}

static void lower_qlinear_matmul(td_lowering *node) {
    const td_symbol *in[Y_SCALE];
    for (int i = A; i < Y_SCALE; i++)
        in[i] = i % B ? before_axes(node, td_take(node, i), i < B && td_take(node, A)->rank != 1)
                      : td_take(node, i);
    const td_symbol *scale = td_cast(node, multiplier(node, in[A_SCALE], in[B_SCALE]), TD_FLOAT32);
    give_requantized(node, multiply_bytes(node, in[A], in[B], in[A_ZERO], in[B_ZERO], scale));
}

/* ---- Convolutions. With groups, the sums are exact in float64. A vector of parameters is for the filters.
 * ---- */

static const td_symbol *centred(td_lowering *node, const td_symbol *x, const td_symbol *zero) {
    const td_symbol *wide = td_cast(node, x, TD_FLOAT64);
    if (!zero) return wide;
    return TD_APPLY(node, "sub", wide,
                    td_cast(node, before_axes(node, zero, td_rank(node, x) - 1), TD_FLOAT64));
}

static bool has_groups(td_lowering *node) { return td_int_attribute(node, "group", 1) != 1; }

static void lower_conv_integer(td_lowering *node) {
    if (!has_groups(node)) {
        td_give(node, 0,
                td_lower_byte_conv(node, TD_OF(td_take(node, 0), td_take(node, 1), td_take_optional(node, 2),
                                               td_take_optional(node, 3))));
        return;
    }
    const td_symbol *x = centred(node, td_take(node, 0), td_take_optional(node, 2));
    const td_symbol *w = centred(node, td_take(node, 1), td_take_optional(node, 3));
    td_give(node, 0, td_cast(node, td_lower_conv_with(node, x, w, NULL), TD_INT32));
}

static void lower_qlinear_conv(td_lowering *node) {
    if (!has_groups(node)) {
        const td_symbol *unit =
            td_cast(node, multiplier(node, td_take(node, A_SCALE), td_take(node, B_SCALE)), TD_FLOAT32);
        const td_symbol *units = td_take_optional(node, BIAS);
        const td_symbol *shift = units ? TD_APPLY(node, "mul", td_cast(node, units, TD_FLOAT32), unit) : NULL;
        give_requantized(
            node, td_lower_byte_conv(node, TD_OF(td_take(node, A), td_take(node, B), td_take(node, A_ZERO),
                                                 td_take(node, B_ZERO), unit, shift)));
        return;
    }
    const td_symbol *x = centred(node, td_take(node, A), td_take(node, A_ZERO));
    const td_symbol *w = centred(node, td_take(node, B), td_take(node, B_ZERO)),
                    *bias = td_take_optional(node, BIAS);
    const td_symbol *sums = td_lower_conv_with(node, x, w, bias ? td_cast(node, bias, TD_FLOAT64) : NULL);
    const td_symbol *scale = multiplier(node, before_axes(node, td_take(node, A_SCALE), 0),
                                        before_axes(node, td_take(node, B_SCALE), td_rank(node, w) - 2));
    give_requantized(node, TD_APPLY(node, "mul", sums, td_cast(node, scale, TD_FLOAT64)));
}

const td_operator td_onnx_quantized[] = {
    {"QuantizeLinear", lower_quantize},
    {"DequantizeLinear", lower_dequantize},
    {"DynamicQuantizeLinear", lower_dynamic_quantize},
    {"MatMulInteger", lower_matmul_integer},
    {"QLinearMatMul", lower_qlinear_matmul, .note = "It saturates, as the specification says."},
    {"ConvInteger", lower_conv_integer},
    {"QLinearConv", lower_qlinear_conv},
    {0},
};
