/* A typed function for each op. Part of tensord.h, and written by scripts/generate-c-ops: do not edit.
 *
 * td_op_NAME takes the op's inputs and its required config keys, and returns a new request. Any optional
 * input may be NULL. Every other key has a setter, td_op_NAME_set_KEY, which returns the request that it
 * was given; so a new key changes no signature. `tensorctl ops NAME` explains an op. */
#ifndef TENSORD_H
#include "tensord.h" /* which includes this file */
#elif !defined(TENSORD_OPS_H)
#define TENSORD_OPS_H
/* clang-format off */

/* ---- elementwise ---- */

static inline td_request *td_op_neg(const td_tensor *x) {
    td_request *request = td_request_new("neg");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_abs(const td_tensor *x) {
    td_request *request = td_request_new("abs");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_sign(const td_tensor *x) {
    td_request *request = td_request_new("sign");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_conj(const td_tensor *x) {
    td_request *request = td_request_new("conj");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_real(const td_tensor *x) {
    td_request *request = td_request_new("real");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_imag(const td_tensor *x) {
    td_request *request = td_request_new("imag");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_sqrt(const td_tensor *x) {
    td_request *request = td_request_new("sqrt");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_rsqrt(const td_tensor *x) {
    td_request *request = td_request_new("rsqrt");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_exp(const td_tensor *x) {
    td_request *request = td_request_new("exp");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_expm1(const td_tensor *x) {
    td_request *request = td_request_new("expm1");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_log(const td_tensor *x) {
    td_request *request = td_request_new("log");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_log1p(const td_tensor *x) {
    td_request *request = td_request_new("log1p");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_log2(const td_tensor *x) {
    td_request *request = td_request_new("log2");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_log10(const td_tensor *x) {
    td_request *request = td_request_new("log10");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_sin(const td_tensor *x) {
    td_request *request = td_request_new("sin");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_cos(const td_tensor *x) {
    td_request *request = td_request_new("cos");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_tan(const td_tensor *x) {
    td_request *request = td_request_new("tan");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_asin(const td_tensor *x) {
    td_request *request = td_request_new("asin");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_acos(const td_tensor *x) {
    td_request *request = td_request_new("acos");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_atan(const td_tensor *x) {
    td_request *request = td_request_new("atan");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_sinh(const td_tensor *x) {
    td_request *request = td_request_new("sinh");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_cosh(const td_tensor *x) {
    td_request *request = td_request_new("cosh");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_tanh(const td_tensor *x) {
    td_request *request = td_request_new("tanh");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_asinh(const td_tensor *x) {
    td_request *request = td_request_new("asinh");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_acosh(const td_tensor *x) {
    td_request *request = td_request_new("acosh");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_atanh(const td_tensor *x) {
    td_request *request = td_request_new("atanh");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_floor(const td_tensor *x) {
    td_request *request = td_request_new("floor");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_ceil(const td_tensor *x) {
    td_request *request = td_request_new("ceil");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_trunc(const td_tensor *x) {
    td_request *request = td_request_new("trunc");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_round(const td_tensor *x) {
    td_request *request = td_request_new("round");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_erf(const td_tensor *x) {
    td_request *request = td_request_new("erf");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_erfc(const td_tensor *x) {
    td_request *request = td_request_new("erfc");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_erfinv(const td_tensor *x) {
    td_request *request = td_request_new("erfinv");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_lgamma(const td_tensor *x) {
    td_request *request = td_request_new("lgamma");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_sigmoid(const td_tensor *x) {
    td_request *request = td_request_new("sigmoid");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_silu(const td_tensor *x) {
    td_request *request = td_request_new("silu");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_relu(const td_tensor *x) {
    td_request *request = td_request_new("relu");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_leaky_relu(const td_tensor *x) {
    td_request *request = td_request_new("leaky_relu");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_leaky_relu_set_alpha(td_request *request, double alpha) {
    return td_config_float(request, "alpha", alpha);
}

static inline td_request *td_op_gelu(const td_tensor *x) {
    td_request *request = td_request_new("gelu");
    td_request_input(request, x);
    return request;
}
/* approximate is one of none, tanh. */
static inline td_request *td_op_gelu_set_approximate(td_request *request, const char *approximate) {
    return td_config_text(request, "approximate", approximate);
}

static inline td_request *td_op_is_nan(const td_tensor *x) {
    td_request *request = td_request_new("is_nan");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_is_inf(const td_tensor *x) {
    td_request *request = td_request_new("is_inf");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_is_finite(const td_tensor *x) {
    td_request *request = td_request_new("is_finite");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_signbit(const td_tensor *x) {
    td_request *request = td_request_new("signbit");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_not(const td_tensor *x) {
    td_request *request = td_request_new("not");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_convert(const td_tensor *x, td_dtype dtype) {
    td_request *request = td_request_new("convert");
    td_request_input(request, x);
    td_config_dtype(request, "dtype", dtype);
    return request;
}

static inline td_request *td_op_add(const td_tensor *a, const td_tensor *b) {
    td_request *request = td_request_new("add");
    td_request_input(request, a);
    td_request_input(request, b);
    return request;
}

static inline td_request *td_op_sub(const td_tensor *a, const td_tensor *b) {
    td_request *request = td_request_new("sub");
    td_request_input(request, a);
    td_request_input(request, b);
    return request;
}

static inline td_request *td_op_mul(const td_tensor *a, const td_tensor *b) {
    td_request *request = td_request_new("mul");
    td_request_input(request, a);
    td_request_input(request, b);
    return request;
}

static inline td_request *td_op_div(const td_tensor *a, const td_tensor *b) {
    td_request *request = td_request_new("div");
    td_request_input(request, a);
    td_request_input(request, b);
    return request;
}

static inline td_request *td_op_pow(const td_tensor *a, const td_tensor *b) {
    td_request *request = td_request_new("pow");
    td_request_input(request, a);
    td_request_input(request, b);
    return request;
}

static inline td_request *td_op_rem(const td_tensor *a, const td_tensor *b) {
    td_request *request = td_request_new("rem");
    td_request_input(request, a);
    td_request_input(request, b);
    return request;
}

static inline td_request *td_op_floor_divide(const td_tensor *a, const td_tensor *b) {
    td_request *request = td_request_new("floor_divide");
    td_request_input(request, a);
    td_request_input(request, b);
    return request;
}

static inline td_request *td_op_remainder(const td_tensor *a, const td_tensor *b) {
    td_request *request = td_request_new("remainder");
    td_request_input(request, a);
    td_request_input(request, b);
    return request;
}

static inline td_request *td_op_maximum(const td_tensor *a, const td_tensor *b) {
    td_request *request = td_request_new("maximum");
    td_request_input(request, a);
    td_request_input(request, b);
    return request;
}

static inline td_request *td_op_minimum(const td_tensor *a, const td_tensor *b) {
    td_request *request = td_request_new("minimum");
    td_request_input(request, a);
    td_request_input(request, b);
    return request;
}

static inline td_request *td_op_atan2(const td_tensor *a, const td_tensor *b) {
    td_request *request = td_request_new("atan2");
    td_request_input(request, a);
    td_request_input(request, b);
    return request;
}

static inline td_request *td_op_hypot(const td_tensor *a, const td_tensor *b) {
    td_request *request = td_request_new("hypot");
    td_request_input(request, a);
    td_request_input(request, b);
    return request;
}

static inline td_request *td_op_logaddexp(const td_tensor *a, const td_tensor *b) {
    td_request *request = td_request_new("logaddexp");
    td_request_input(request, a);
    td_request_input(request, b);
    return request;
}

static inline td_request *td_op_copysign(const td_tensor *a, const td_tensor *b) {
    td_request *request = td_request_new("copysign");
    td_request_input(request, a);
    td_request_input(request, b);
    return request;
}

static inline td_request *td_op_nextafter(const td_tensor *a, const td_tensor *b) {
    td_request *request = td_request_new("nextafter");
    td_request_input(request, a);
    td_request_input(request, b);
    return request;
}

static inline td_request *td_op_complex(const td_tensor *re, const td_tensor *im) {
    td_request *request = td_request_new("complex");
    td_request_input(request, re);
    td_request_input(request, im);
    return request;
}

static inline td_request *td_op_and(const td_tensor *a, const td_tensor *b) {
    td_request *request = td_request_new("and");
    td_request_input(request, a);
    td_request_input(request, b);
    return request;
}

static inline td_request *td_op_or(const td_tensor *a, const td_tensor *b) {
    td_request *request = td_request_new("or");
    td_request_input(request, a);
    td_request_input(request, b);
    return request;
}

static inline td_request *td_op_xor(const td_tensor *a, const td_tensor *b) {
    td_request *request = td_request_new("xor");
    td_request_input(request, a);
    td_request_input(request, b);
    return request;
}

static inline td_request *td_op_left_shift(const td_tensor *a, const td_tensor *b) {
    td_request *request = td_request_new("left_shift");
    td_request_input(request, a);
    td_request_input(request, b);
    return request;
}

static inline td_request *td_op_right_shift(const td_tensor *a, const td_tensor *b) {
    td_request *request = td_request_new("right_shift");
    td_request_input(request, a);
    td_request_input(request, b);
    return request;
}

/* direction is one of eq, ne, lt, le, gt, ge. */
static inline td_request *td_op_compare(const td_tensor *a, const td_tensor *b, const char *direction) {
    td_request *request = td_request_new("compare");
    td_request_input(request, a);
    td_request_input(request, b);
    td_config_text(request, "direction", direction);
    return request;
}

static inline td_request *td_op_select(const td_tensor *pred, const td_tensor *on_true,
        const td_tensor *on_false) {
    td_request *request = td_request_new("select");
    td_request_input(request, pred);
    td_request_input(request, on_true);
    td_request_input(request, on_false);
    return request;
}

static inline td_request *td_op_clamp(const td_tensor *x, const td_tensor *lower, const td_tensor *upper) {
    td_request *request = td_request_new("clamp");
    td_request_input(request, x);
    td_request_input(request, lower);
    td_request_input(request, upper);
    return request;
}

/* Only the dtype and shape of other are read. */
static inline td_request *td_op_promote(const td_tensor *x, const td_tensor *other) {
    td_request *request = td_request_new("promote");
    td_request_input(request, x);
    if (other) td_request_input(request, other);
    return request;
}
/* kind is one of bool, int, float, complex. */
static inline td_request *td_op_promote_set_kind(td_request *request, const char *kind) {
    return td_config_text(request, "kind", kind);
}
static inline td_request *td_op_promote_set_dtype(td_request *request, td_dtype dtype) {
    return td_config_dtype(request, "dtype", dtype);
}
static inline td_request *td_op_promote_set_weak(td_request *request, bool weak) {
    return td_config_bool(request, "weak", weak);
}
static inline td_request *td_op_promote_set_exact(td_request *request, bool exact) {
    return td_config_bool(request, "exact", exact);
}

/* Only the dtype and shape of like are read. */
static inline td_request *td_op_convert_like(const td_tensor *x, const td_tensor *like) {
    td_request *request = td_request_new("convert_like");
    td_request_input(request, x);
    td_request_input(request, like);
    return request;
}
static inline td_request *td_op_convert_like_set_in_place(td_request *request, bool in_place) {
    return td_config_bool(request, "in_place", in_place);
}

/* Only the dtype and shape of beside are read. */
static inline td_request *td_op_expect(const td_tensor *x, const td_tensor *beside) {
    td_request *request = td_request_new("expect");
    td_request_input(request, x);
    if (beside) td_request_input(request, beside);
    return request;
}
static inline td_request *td_op_expect_set_dtype(td_request *request, td_dtype dtype) {
    return td_config_dtype(request, "dtype", dtype);
}
static inline td_request *td_op_expect_set_shape(td_request *request, size_t shape_count,
        const int64_t *shape) {
    return td_config_ints(request, "shape", shape_count, shape);
}

/* zero_point is int8 or int16 or uint8 or uint16. */
static inline td_request *td_op_quantize(const td_tensor *x, const td_tensor *scale,
        const td_tensor *zero_point) {
    td_request *request = td_request_new("quantize");
    td_request_input(request, x);
    td_request_input(request, scale);
    td_request_input(request, zero_point);
    return request;
}

/* scale is float16 or bfloat16 or float32 or float64. */
static inline td_request *td_op_dequantize(const td_tensor *x, const td_tensor *scale,
        const td_tensor *zero_point) {
    td_request *request = td_request_new("dequantize");
    td_request_input(request, x);
    td_request_input(request, scale);
    td_request_input(request, zero_point);
    return request;
}

/* ---- axes ---- */

static inline td_request *td_op_reduce_sum(const td_tensor *x) {
    td_request *request = td_request_new("reduce_sum");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_reduce_sum_set_axes(td_request *request, size_t axes_count,
        const int64_t *axes) {
    return td_config_ints(request, "axes", axes_count, axes);
}
static inline td_request *td_op_reduce_sum_set_keepdims(td_request *request, bool keepdims) {
    return td_config_bool(request, "keepdims", keepdims);
}

static inline td_request *td_op_reduce_prod(const td_tensor *x) {
    td_request *request = td_request_new("reduce_prod");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_reduce_prod_set_axes(td_request *request, size_t axes_count,
        const int64_t *axes) {
    return td_config_ints(request, "axes", axes_count, axes);
}
static inline td_request *td_op_reduce_prod_set_keepdims(td_request *request, bool keepdims) {
    return td_config_bool(request, "keepdims", keepdims);
}

static inline td_request *td_op_reduce_mean(const td_tensor *x) {
    td_request *request = td_request_new("reduce_mean");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_reduce_mean_set_axes(td_request *request, size_t axes_count,
        const int64_t *axes) {
    return td_config_ints(request, "axes", axes_count, axes);
}
static inline td_request *td_op_reduce_mean_set_keepdims(td_request *request, bool keepdims) {
    return td_config_bool(request, "keepdims", keepdims);
}

static inline td_request *td_op_reduce_max(const td_tensor *x) {
    td_request *request = td_request_new("reduce_max");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_reduce_max_set_axes(td_request *request, size_t axes_count,
        const int64_t *axes) {
    return td_config_ints(request, "axes", axes_count, axes);
}
static inline td_request *td_op_reduce_max_set_keepdims(td_request *request, bool keepdims) {
    return td_config_bool(request, "keepdims", keepdims);
}

static inline td_request *td_op_reduce_min(const td_tensor *x) {
    td_request *request = td_request_new("reduce_min");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_reduce_min_set_axes(td_request *request, size_t axes_count,
        const int64_t *axes) {
    return td_config_ints(request, "axes", axes_count, axes);
}
static inline td_request *td_op_reduce_min_set_keepdims(td_request *request, bool keepdims) {
    return td_config_bool(request, "keepdims", keepdims);
}

static inline td_request *td_op_logsumexp(const td_tensor *x) {
    td_request *request = td_request_new("logsumexp");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_logsumexp_set_axes(td_request *request, size_t axes_count,
        const int64_t *axes) {
    return td_config_ints(request, "axes", axes_count, axes);
}
static inline td_request *td_op_logsumexp_set_keepdims(td_request *request, bool keepdims) {
    return td_config_bool(request, "keepdims", keepdims);
}

static inline td_request *td_op_var(const td_tensor *x) {
    td_request *request = td_request_new("var");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_var_set_axes(td_request *request, size_t axes_count, const int64_t *axes) {
    return td_config_ints(request, "axes", axes_count, axes);
}
static inline td_request *td_op_var_set_keepdims(td_request *request, bool keepdims) {
    return td_config_bool(request, "keepdims", keepdims);
}
static inline td_request *td_op_var_set_correction(td_request *request, double correction) {
    return td_config_float(request, "correction", correction);
}

static inline td_request *td_op_std(const td_tensor *x) {
    td_request *request = td_request_new("std");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_std_set_axes(td_request *request, size_t axes_count, const int64_t *axes) {
    return td_config_ints(request, "axes", axes_count, axes);
}
static inline td_request *td_op_std_set_keepdims(td_request *request, bool keepdims) {
    return td_config_bool(request, "keepdims", keepdims);
}
static inline td_request *td_op_std_set_correction(td_request *request, double correction) {
    return td_config_float(request, "correction", correction);
}

static inline td_request *td_op_norm(const td_tensor *x) {
    td_request *request = td_request_new("norm");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_norm_set_axes(td_request *request, size_t axes_count, const int64_t *axes) {
    return td_config_ints(request, "axes", axes_count, axes);
}
static inline td_request *td_op_norm_set_keepdims(td_request *request, bool keepdims) {
    return td_config_bool(request, "keepdims", keepdims);
}
static inline td_request *td_op_norm_set_p(td_request *request, double p) {
    return td_config_float(request, "p", p);
}

static inline td_request *td_op_argmax(const td_tensor *x) {
    td_request *request = td_request_new("argmax");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_argmax_set_axis(td_request *request, int64_t axis) {
    return td_config_int(request, "axis", axis);
}
static inline td_request *td_op_argmax_set_keepdims(td_request *request, bool keepdims) {
    return td_config_bool(request, "keepdims", keepdims);
}

static inline td_request *td_op_argmin(const td_tensor *x) {
    td_request *request = td_request_new("argmin");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_argmin_set_axis(td_request *request, int64_t axis) {
    return td_config_int(request, "axis", axis);
}
static inline td_request *td_op_argmin_set_keepdims(td_request *request, bool keepdims) {
    return td_config_bool(request, "keepdims", keepdims);
}

static inline td_request *td_op_cumsum(const td_tensor *x) {
    td_request *request = td_request_new("cumsum");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_cumsum_set_axis(td_request *request, int64_t axis) {
    return td_config_int(request, "axis", axis);
}

static inline td_request *td_op_cumprod(const td_tensor *x) {
    td_request *request = td_request_new("cumprod");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_cumprod_set_axis(td_request *request, int64_t axis) {
    return td_config_int(request, "axis", axis);
}

static inline td_request *td_op_softmax(const td_tensor *x) {
    td_request *request = td_request_new("softmax");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_softmax_set_axis(td_request *request, int64_t axis) {
    return td_config_int(request, "axis", axis);
}

static inline td_request *td_op_log_softmax(const td_tensor *x) {
    td_request *request = td_request_new("log_softmax");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_log_softmax_set_axis(td_request *request, int64_t axis) {
    return td_config_int(request, "axis", axis);
}

static inline td_request *td_op_layer_norm(const td_tensor *x, const td_tensor *scale,
        const td_tensor *bias) {
    td_request *request = td_request_new("layer_norm");
    td_request_input(request, x);
    if (scale || bias) td_request_optional_input(request, scale);
    if (bias) td_request_input(request, bias);
    return request;
}
static inline td_request *td_op_layer_norm_set_axis(td_request *request, int64_t axis) {
    return td_config_int(request, "axis", axis);
}
static inline td_request *td_op_layer_norm_set_epsilon(td_request *request, double epsilon) {
    return td_config_float(request, "epsilon", epsilon);
}

static inline td_request *td_op_rms_norm(const td_tensor *x, const td_tensor *scale) {
    td_request *request = td_request_new("rms_norm");
    td_request_input(request, x);
    if (scale) td_request_input(request, scale);
    return request;
}
static inline td_request *td_op_rms_norm_set_axis(td_request *request, int64_t axis) {
    return td_config_int(request, "axis", axis);
}
static inline td_request *td_op_rms_norm_set_epsilon(td_request *request, double epsilon) {
    return td_config_float(request, "epsilon", epsilon);
}

static inline td_request *td_op_sort(const td_tensor *x) {
    td_request *request = td_request_new("sort");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_sort_set_axis(td_request *request, int64_t axis) {
    return td_config_int(request, "axis", axis);
}
static inline td_request *td_op_sort_set_descending(td_request *request, bool descending) {
    return td_config_bool(request, "descending", descending);
}

static inline td_request *td_op_argsort(const td_tensor *x) {
    td_request *request = td_request_new("argsort");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_argsort_set_axis(td_request *request, int64_t axis) {
    return td_config_int(request, "axis", axis);
}
static inline td_request *td_op_argsort_set_descending(td_request *request, bool descending) {
    return td_config_bool(request, "descending", descending);
}

/* Outputs: values, indices. */
static inline td_request *td_op_top_k(const td_tensor *x, int64_t k) {
    td_request *request = td_request_new("top_k");
    td_request_input(request, x);
    td_config_int(request, "k", k);
    return request;
}
static inline td_request *td_op_top_k_set_axis(td_request *request, int64_t axis) {
    return td_config_int(request, "axis", axis);
}
static inline td_request *td_op_top_k_set_largest(td_request *request, bool largest) {
    return td_config_bool(request, "largest", largest);
}

static inline td_request *td_op_searchsorted(const td_tensor *sorted, const td_tensor *values) {
    td_request *request = td_request_new("searchsorted");
    td_request_input(request, sorted);
    td_request_input(request, values);
    return request;
}
/* side is one of left, right. */
static inline td_request *td_op_searchsorted_set_side(td_request *request, const char *side) {
    return td_config_text(request, "side", side);
}

/* ---- shape ---- */

static inline td_request *td_op_zeros(size_t shape_count, const int64_t *shape) {
    td_request *request = td_request_new("zeros");
    td_config_ints(request, "shape", shape_count, shape);
    return request;
}
static inline td_request *td_op_zeros_set_dtype(td_request *request, td_dtype dtype) {
    return td_config_dtype(request, "dtype", dtype);
}

static inline td_request *td_op_ones(size_t shape_count, const int64_t *shape) {
    td_request *request = td_request_new("ones");
    td_config_ints(request, "shape", shape_count, shape);
    return request;
}
static inline td_request *td_op_ones_set_dtype(td_request *request, td_dtype dtype) {
    return td_config_dtype(request, "dtype", dtype);
}

static inline td_request *td_op_full(size_t shape_count, const int64_t *shape, td_dtype value_dtype,
        const void *value) {
    td_request *request = td_request_new("full");
    td_config_ints(request, "shape", shape_count, shape);
    td_config_scalar(request, "value", value_dtype, value);
    return request;
}
static inline td_request *td_op_full_set_dtype(td_request *request, td_dtype dtype) {
    return td_config_dtype(request, "dtype", dtype);
}

static inline td_request *td_op_iota(size_t shape_count, const int64_t *shape) {
    td_request *request = td_request_new("iota");
    td_config_ints(request, "shape", shape_count, shape);
    return request;
}
static inline td_request *td_op_iota_set_axis(td_request *request, int64_t axis) {
    return td_config_int(request, "axis", axis);
}
static inline td_request *td_op_iota_set_dtype(td_request *request, td_dtype dtype) {
    return td_config_dtype(request, "dtype", dtype);
}

static inline td_request *td_op_eye(int64_t n) {
    td_request *request = td_request_new("eye");
    td_config_int(request, "n", n);
    return request;
}
static inline td_request *td_op_eye_set_dtype(td_request *request, td_dtype dtype) {
    return td_config_dtype(request, "dtype", dtype);
}

/* Only the dtype and shape of x are read. */
static inline td_request *td_op_shape(const td_tensor *x) {
    td_request *request = td_request_new("shape");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_identity(const td_tensor *x) {
    td_request *request = td_request_new("identity");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_reshape(const td_tensor *x, size_t shape_count, const int64_t *shape) {
    td_request *request = td_request_new("reshape");
    td_request_input(request, x);
    td_config_ints(request, "shape", shape_count, shape);
    return request;
}

static inline td_request *td_op_squeeze(const td_tensor *x) {
    td_request *request = td_request_new("squeeze");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_squeeze_set_axes(td_request *request, size_t axes_count,
        const int64_t *axes) {
    return td_config_ints(request, "axes", axes_count, axes);
}

static inline td_request *td_op_unsqueeze(const td_tensor *x, size_t axes_count, const int64_t *axes) {
    td_request *request = td_request_new("unsqueeze");
    td_request_input(request, x);
    td_config_ints(request, "axes", axes_count, axes);
    return request;
}

static inline td_request *td_op_bitcast(const td_tensor *x, td_dtype dtype) {
    td_request *request = td_request_new("bitcast");
    td_request_input(request, x);
    td_config_dtype(request, "dtype", dtype);
    return request;
}

static inline td_request *td_op_transpose(const td_tensor *x) {
    td_request *request = td_request_new("transpose");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_transpose_set_perm(td_request *request, size_t perm_count,
        const int64_t *perm) {
    return td_config_ints(request, "perm", perm_count, perm);
}

static inline td_request *td_op_broadcast_in_dim(const td_tensor *x, size_t shape_count,
        const int64_t *shape) {
    td_request *request = td_request_new("broadcast_in_dim");
    td_request_input(request, x);
    td_config_ints(request, "shape", shape_count, shape);
    return request;
}
static inline td_request *td_op_broadcast_in_dim_set_dims(td_request *request, size_t dims_count,
        const int64_t *dims) {
    return td_config_ints(request, "dims", dims_count, dims);
}

static inline td_request *td_op_reverse(const td_tensor *x) {
    td_request *request = td_request_new("reverse");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_reverse_set_axes(td_request *request, size_t axes_count,
        const int64_t *axes) {
    return td_config_ints(request, "axes", axes_count, axes);
}

static inline td_request *td_op_slice(const td_tensor *x, size_t starts_count, const int64_t *starts,
        size_t ends_count, const int64_t *ends) {
    td_request *request = td_request_new("slice");
    td_request_input(request, x);
    td_config_bounds(request, "starts", starts_count, starts);
    td_config_bounds(request, "ends", ends_count, ends);
    return request;
}
static inline td_request *td_op_slice_set_steps(td_request *request, size_t steps_count,
        const int64_t *steps) {
    return td_config_ints(request, "steps", steps_count, steps);
}
static inline td_request *td_op_slice_set_axes(td_request *request, size_t axes_count, const int64_t *axes) {
    return td_config_ints(request, "axes", axes_count, axes);
}

/* The config decides the number of outputs. */
static inline td_request *td_op_split(const td_tensor *x, size_t sizes_count, const int64_t *sizes) {
    td_request *request = td_request_new("split");
    td_request_input(request, x);
    td_config_ints(request, "sizes", sizes_count, sizes);
    return request;
}
static inline td_request *td_op_split_set_axis(td_request *request, int64_t axis) {
    return td_config_int(request, "axis", axis);
}

static inline td_request *td_op_concatenate(size_t x_count, const td_tensor *const *x) {
    td_request *request = td_request_new("concatenate");
    for (size_t i = 0; i < x_count; i++) td_request_input(request, x[i]);
    return request;
}
static inline td_request *td_op_concatenate_set_axis(td_request *request, int64_t axis) {
    return td_config_int(request, "axis", axis);
}

static inline td_request *td_op_pad(const td_tensor *x, const td_tensor *value, size_t low_count,
        const int64_t *low, size_t high_count, const int64_t *high) {
    td_request *request = td_request_new("pad");
    td_request_input(request, x);
    if (value) td_request_input(request, value);
    td_config_ints(request, "low", low_count, low);
    td_config_ints(request, "high", high_count, high);
    return request;
}
static inline td_request *td_op_pad_set_interior(td_request *request, size_t interior_count,
        const int64_t *interior) {
    return td_config_ints(request, "interior", interior_count, interior);
}

static inline td_request *td_op_roll(const td_tensor *x, size_t shifts_count, const int64_t *shifts) {
    td_request *request = td_request_new("roll");
    td_request_input(request, x);
    td_config_ints(request, "shifts", shifts_count, shifts);
    return request;
}
static inline td_request *td_op_roll_set_axes(td_request *request, size_t axes_count, const int64_t *axes) {
    return td_config_ints(request, "axes", axes_count, axes);
}

static inline td_request *td_op_tril(const td_tensor *x) {
    td_request *request = td_request_new("tril");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_tril_set_k(td_request *request, int64_t k) {
    return td_config_int(request, "k", k);
}

static inline td_request *td_op_triu(const td_tensor *x) {
    td_request *request = td_request_new("triu");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_triu_set_k(td_request *request, int64_t k) {
    return td_config_int(request, "k", k);
}

static inline td_request *td_op_extract_diagonal(const td_tensor *x) {
    td_request *request = td_request_new("extract_diagonal");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_extract_diagonal_set_axis_a(td_request *request, int64_t axis_a) {
    return td_config_int(request, "axis_a", axis_a);
}
static inline td_request *td_op_extract_diagonal_set_axis_b(td_request *request, int64_t axis_b) {
    return td_config_int(request, "axis_b", axis_b);
}

static inline td_request *td_op_embed_diagonal(const td_tensor *x) {
    td_request *request = td_request_new("embed_diagonal");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_embed_diagonal_set_axis_a(td_request *request, int64_t axis_a) {
    return td_config_int(request, "axis_a", axis_a);
}
static inline td_request *td_op_embed_diagonal_set_axis_b(td_request *request, int64_t axis_b) {
    return td_config_int(request, "axis_b", axis_b);
}

/* ---- indexing ---- */

static inline td_request *td_op_index_select(const td_tensor *x, const td_tensor *indices) {
    td_request *request = td_request_new("index_select");
    td_request_input(request, x);
    td_request_input(request, indices);
    return request;
}
static inline td_request *td_op_index_select_set_axis(td_request *request, int64_t axis) {
    return td_config_int(request, "axis", axis);
}

static inline td_request *td_op_index_add(const td_tensor *x, const td_tensor *indices,
        const td_tensor *src) {
    td_request *request = td_request_new("index_add");
    td_request_input(request, x);
    td_request_input(request, indices);
    td_request_input(request, src);
    return request;
}
static inline td_request *td_op_index_add_set_axis(td_request *request, int64_t axis) {
    return td_config_int(request, "axis", axis);
}
/* combine is one of add, mul, min, max, set. */
static inline td_request *td_op_index_add_set_combine(td_request *request, const char *combine) {
    return td_config_text(request, "combine", combine);
}

static inline td_request *td_op_take_along_axis(const td_tensor *x, const td_tensor *indices) {
    td_request *request = td_request_new("take_along_axis");
    td_request_input(request, x);
    td_request_input(request, indices);
    return request;
}
static inline td_request *td_op_take_along_axis_set_axis(td_request *request, int64_t axis) {
    return td_config_int(request, "axis", axis);
}

static inline td_request *td_op_dynamic_slice(const td_tensor *x, const td_tensor *starts, size_t sizes_count,
        const int64_t *sizes) {
    td_request *request = td_request_new("dynamic_slice");
    td_request_input(request, x);
    td_request_input(request, starts);
    td_config_ints(request, "sizes", sizes_count, sizes);
    return request;
}

static inline td_request *td_op_dynamic_update_slice(const td_tensor *x, const td_tensor *update,
        const td_tensor *starts) {
    td_request *request = td_request_new("dynamic_update_slice");
    td_request_input(request, x);
    td_request_input(request, update);
    td_request_input(request, starts);
    return request;
}

static inline td_request *td_op_gather(const td_tensor *operand, const td_tensor *start_indices,
        size_t offset_dims_count, const int64_t *offset_dims, size_t collapsed_slice_dims_count,
        const int64_t *collapsed_slice_dims, size_t start_index_map_count, const int64_t *start_index_map,
        int64_t index_vector_dim, size_t slice_sizes_count, const int64_t *slice_sizes) {
    td_request *request = td_request_new("gather");
    td_request_input(request, operand);
    td_request_input(request, start_indices);
    td_config_ints(request, "offset_dims", offset_dims_count, offset_dims);
    td_config_ints(request, "collapsed_slice_dims", collapsed_slice_dims_count, collapsed_slice_dims);
    td_config_ints(request, "start_index_map", start_index_map_count, start_index_map);
    td_config_int(request, "index_vector_dim", index_vector_dim);
    td_config_ints(request, "slice_sizes", slice_sizes_count, slice_sizes);
    return request;
}

static inline td_request *td_op_scatter(const td_tensor *operand, const td_tensor *scatter_indices,
        const td_tensor *updates, size_t update_window_dims_count, const int64_t *update_window_dims,
        size_t inserted_window_dims_count, const int64_t *inserted_window_dims,
        size_t scatter_dims_to_operand_dims_count, const int64_t *scatter_dims_to_operand_dims,
        int64_t index_vector_dim) {
    td_request *request = td_request_new("scatter");
    td_request_input(request, operand);
    td_request_input(request, scatter_indices);
    td_request_input(request, updates);
    td_config_ints(request, "update_window_dims", update_window_dims_count, update_window_dims);
    td_config_ints(request, "inserted_window_dims", inserted_window_dims_count, inserted_window_dims);
    td_config_ints(request, "scatter_dims_to_operand_dims", scatter_dims_to_operand_dims_count,
            scatter_dims_to_operand_dims);
    td_config_int(request, "index_vector_dim", index_vector_dim);
    return request;
}
/* combine is one of add, mul, min, max, set. */
static inline td_request *td_op_scatter_set_combine(td_request *request, const char *combine) {
    return td_config_text(request, "combine", combine);
}

/* ---- selection ---- */

static inline td_request *td_op_nonzero(const td_tensor *x) {
    td_request *request = td_request_new("nonzero");
    td_request_input(request, x);
    return request;
}

static inline td_request *td_op_compress(const td_tensor *x, const td_tensor *mask) {
    td_request *request = td_request_new("compress");
    td_request_input(request, x);
    td_request_input(request, mask);
    return request;
}
static inline td_request *td_op_compress_set_axis(td_request *request, int64_t axis) {
    return td_config_int(request, "axis", axis);
}

static inline td_request *td_op_repeat(const td_tensor *x, const td_tensor *counts) {
    td_request *request = td_request_new("repeat");
    td_request_input(request, x);
    if (counts) td_request_input(request, counts);
    return request;
}
static inline td_request *td_op_repeat_set_count(td_request *request, int64_t count) {
    return td_config_int(request, "count", count);
}
static inline td_request *td_op_repeat_set_axis(td_request *request, int64_t axis) {
    return td_config_int(request, "axis", axis);
}

static inline td_request *td_op_bincount(const td_tensor *x, const td_tensor *weights) {
    td_request *request = td_request_new("bincount");
    td_request_input(request, x);
    if (weights) td_request_input(request, weights);
    return request;
}
static inline td_request *td_op_bincount_set_minlength(td_request *request, int64_t minlength) {
    return td_config_int(request, "minlength", minlength);
}

static inline td_request *td_op_unique(const td_tensor *x) {
    td_request *request = td_request_new("unique");
    td_request_input(request, x);
    return request;
}

/* Outputs: values, counts. */
static inline td_request *td_op_unique_counts(const td_tensor *x) {
    td_request *request = td_request_new("unique_counts");
    td_request_input(request, x);
    return request;
}

/* Outputs: values, indices, inverse, counts. */
static inline td_request *td_op_unique_all(const td_tensor *x) {
    td_request *request = td_request_new("unique_all");
    td_request_input(request, x);
    return request;
}

/* ---- products ---- */

static inline td_request *td_op_matmul(const td_tensor *a, const td_tensor *b) {
    td_request *request = td_request_new("matmul");
    td_request_input(request, a);
    td_request_input(request, b);
    return request;
}
/* semiring is one of plus_times, max_plus, min_plus, max_times, max_min, log_sum_exp, or_and. */
static inline td_request *td_op_matmul_set_semiring(td_request *request, const char *semiring) {
    return td_config_text(request, "semiring", semiring);
}

static inline td_request *td_op_gemm(const td_tensor *a, const td_tensor *b, const td_tensor *c) {
    td_request *request = td_request_new("gemm");
    td_request_input(request, a);
    td_request_input(request, b);
    if (c) td_request_input(request, c);
    return request;
}
static inline td_request *td_op_gemm_set_alpha(td_request *request, double alpha) {
    return td_config_float(request, "alpha", alpha);
}
static inline td_request *td_op_gemm_set_beta(td_request *request, double beta) {
    return td_config_float(request, "beta", beta);
}
static inline td_request *td_op_gemm_set_trans_a(td_request *request, bool trans_a) {
    return td_config_bool(request, "trans_a", trans_a);
}
static inline td_request *td_op_gemm_set_trans_b(td_request *request, bool trans_b) {
    return td_config_bool(request, "trans_b", trans_b);
}

static inline td_request *td_op_dot_general(const td_tensor *lhs, const td_tensor *rhs,
        size_t lhs_contracting_dims_count, const int64_t *lhs_contracting_dims,
        size_t rhs_contracting_dims_count, const int64_t *rhs_contracting_dims) {
    td_request *request = td_request_new("dot_general");
    td_request_input(request, lhs);
    td_request_input(request, rhs);
    td_config_ints(request, "lhs_contracting_dims", lhs_contracting_dims_count, lhs_contracting_dims);
    td_config_ints(request, "rhs_contracting_dims", rhs_contracting_dims_count, rhs_contracting_dims);
    return request;
}
static inline td_request *td_op_dot_general_set_lhs_batch_dims(td_request *request,
        size_t lhs_batch_dims_count, const int64_t *lhs_batch_dims) {
    return td_config_ints(request, "lhs_batch_dims", lhs_batch_dims_count, lhs_batch_dims);
}
static inline td_request *td_op_dot_general_set_rhs_batch_dims(td_request *request,
        size_t rhs_batch_dims_count, const int64_t *rhs_batch_dims) {
    return td_config_ints(request, "rhs_batch_dims", rhs_batch_dims_count, rhs_batch_dims);
}
/* semiring is one of plus_times, max_plus, min_plus, max_times, max_min, log_sum_exp, or_and. */
static inline td_request *td_op_dot_general_set_semiring(td_request *request, const char *semiring) {
    return td_config_text(request, "semiring", semiring);
}

static inline td_request *td_op_einsum(size_t x_count, const td_tensor *const *x, const char *equation) {
    td_request *request = td_request_new("einsum");
    for (size_t i = 0; i < x_count; i++) td_request_input(request, x[i]);
    td_config_text(request, "equation", equation);
    return request;
}
static inline td_request *td_op_einsum_set_path(td_request *request, size_t path_count, const int64_t *path) {
    return td_config_pairs(request, "path", path_count, path);
}
/* semiring is one of plus_times, max_plus, min_plus, max_times, max_min, log_sum_exp, or_and. */
static inline td_request *td_op_einsum_set_semiring(td_request *request, const char *semiring) {
    return td_config_text(request, "semiring", semiring);
}

static inline td_request *td_op_linear(const td_tensor *x, const td_tensor *w, const td_tensor *bias,
        const td_tensor *residual) {
    td_request *request = td_request_new("linear");
    td_request_input(request, x);
    td_request_input(request, w);
    if (bias || residual) td_request_optional_input(request, bias);
    if (residual) td_request_input(request, residual);
    return request;
}
/* activation is one of none, relu, clamp, leaky_relu, hard_sigmoid, hard_swish, sigmoid, silu, tanh, gelu,
 * gelu_tanh. */
static inline td_request *td_op_linear_set_activation(td_request *request, const char *activation) {
    return td_config_text(request, "activation", activation);
}
static inline td_request *td_op_linear_set_alpha(td_request *request, double alpha) {
    return td_config_float(request, "alpha", alpha);
}
static inline td_request *td_op_linear_set_beta(td_request *request, double beta) {
    return td_config_float(request, "beta", beta);
}

/* b is int8 or uint8. b_zero is int8 or uint8. scale is float32. bias is float32. residual is float32. */
static inline td_request *td_op_quantized_matmul(const td_tensor *a, const td_tensor *b,
        const td_tensor *a_zero, const td_tensor *b_zero, const td_tensor *scale, const td_tensor *bias,
        const td_tensor *residual) {
    td_request *request = td_request_new("quantized_matmul");
    td_request_input(request, a);
    td_request_input(request, b);
    if (a_zero || b_zero || scale || bias || residual) td_request_optional_input(request, a_zero);
    if (b_zero || scale || bias || residual) td_request_optional_input(request, b_zero);
    if (scale || bias || residual) td_request_optional_input(request, scale);
    if (bias || residual) td_request_optional_input(request, bias);
    if (residual) td_request_input(request, residual);
    return request;
}
/* activation is one of none, relu, clamp, leaky_relu, hard_sigmoid, hard_swish, sigmoid, silu, tanh, gelu,
 * gelu_tanh. */
static inline td_request *td_op_quantized_matmul_set_activation(td_request *request, const char *activation) {
    return td_config_text(request, "activation", activation);
}
static inline td_request *td_op_quantized_matmul_set_alpha(td_request *request, double alpha) {
    return td_config_float(request, "alpha", alpha);
}
static inline td_request *td_op_quantized_matmul_set_beta(td_request *request, double beta) {
    return td_config_float(request, "beta", beta);
}

/* mask is bool or float16 or bfloat16 or float32 or float64. */
static inline td_request *td_op_attention(const td_tensor *q, const td_tensor *k, const td_tensor *v,
        const td_tensor *mask) {
    td_request *request = td_request_new("attention");
    td_request_input(request, q);
    td_request_input(request, k);
    td_request_input(request, v);
    if (mask) td_request_input(request, mask);
    return request;
}
static inline td_request *td_op_attention_set_scale(td_request *request, double scale) {
    return td_config_float(request, "scale", scale);
}
static inline td_request *td_op_attention_set_hidden_score(td_request *request, double hidden_score) {
    return td_config_float(request, "hidden_score", hidden_score);
}
static inline td_request *td_op_attention_set_causal(td_request *request, bool causal) {
    return td_config_bool(request, "causal", causal);
}
static inline td_request *td_op_attention_set_offset(td_request *request, int64_t offset) {
    return td_config_int(request, "offset", offset);
}
static inline td_request *td_op_attention_set_grouped(td_request *request, bool grouped) {
    return td_config_bool(request, "grouped", grouped);
}
static inline td_request *td_op_attention_set_trans_k(td_request *request, bool trans_k) {
    return td_config_bool(request, "trans_k", trans_k);
}
static inline td_request *td_op_attention_set_zero_nans(td_request *request, bool zero_nans) {
    return td_config_bool(request, "zero_nans", zero_nans);
}

/* Outputs: y, last_h, last_c. */
static inline td_request *td_op_lstm(const td_tensor *gates, const td_tensor *r, const td_tensor *h,
        const td_tensor *c) {
    td_request *request = td_request_new("lstm");
    td_request_input(request, gates);
    td_request_input(request, r);
    if (h || c) td_request_optional_input(request, h);
    if (c) td_request_input(request, c);
    return request;
}
static inline td_request *td_op_lstm_set_reverse(td_request *request, bool reverse) {
    return td_config_bool(request, "reverse", reverse);
}

/* ---- linalg ---- */

static inline td_request *td_op_cholesky(const td_tensor *a) {
    td_request *request = td_request_new("cholesky");
    td_request_input(request, a);
    return request;
}
static inline td_request *td_op_cholesky_set_upper(td_request *request, bool upper) {
    return td_config_bool(request, "upper", upper);
}
/* on_error is one of error, nan. */
static inline td_request *td_op_cholesky_set_on_error(td_request *request, const char *on_error) {
    return td_config_text(request, "on_error", on_error);
}

static inline td_request *td_op_triangular_solve(const td_tensor *a, const td_tensor *b) {
    td_request *request = td_request_new("triangular_solve");
    td_request_input(request, a);
    td_request_input(request, b);
    return request;
}
static inline td_request *td_op_triangular_solve_set_left_side(td_request *request, bool left_side) {
    return td_config_bool(request, "left_side", left_side);
}
static inline td_request *td_op_triangular_solve_set_lower(td_request *request, bool lower) {
    return td_config_bool(request, "lower", lower);
}
static inline td_request *td_op_triangular_solve_set_transpose_a(td_request *request, bool transpose_a) {
    return td_config_bool(request, "transpose_a", transpose_a);
}
static inline td_request *td_op_triangular_solve_set_conjugate_a(td_request *request, bool conjugate_a) {
    return td_config_bool(request, "conjugate_a", conjugate_a);
}
static inline td_request *td_op_triangular_solve_set_unit_diagonal(td_request *request, bool unit_diagonal) {
    return td_config_bool(request, "unit_diagonal", unit_diagonal);
}
/* on_error is one of error, nan. */
static inline td_request *td_op_triangular_solve_set_on_error(td_request *request, const char *on_error) {
    return td_config_text(request, "on_error", on_error);
}

/* Outputs: P, L, U. */
static inline td_request *td_op_lu(const td_tensor *a) {
    td_request *request = td_request_new("lu");
    td_request_input(request, a);
    return request;
}
/* on_error is one of error, nan. */
static inline td_request *td_op_lu_set_on_error(td_request *request, const char *on_error) {
    return td_config_text(request, "on_error", on_error);
}

/* Outputs: Q, R. */
static inline td_request *td_op_qr(const td_tensor *a) {
    td_request *request = td_request_new("qr");
    td_request_input(request, a);
    return request;
}
static inline td_request *td_op_qr_set_full_matrices(td_request *request, bool full_matrices) {
    return td_config_bool(request, "full_matrices", full_matrices);
}
/* on_error is one of error, nan. */
static inline td_request *td_op_qr_set_on_error(td_request *request, const char *on_error) {
    return td_config_text(request, "on_error", on_error);
}

/* The config decides the number of outputs. */
static inline td_request *td_op_svd(const td_tensor *a) {
    td_request *request = td_request_new("svd");
    td_request_input(request, a);
    return request;
}
static inline td_request *td_op_svd_set_full_matrices(td_request *request, bool full_matrices) {
    return td_config_bool(request, "full_matrices", full_matrices);
}
static inline td_request *td_op_svd_set_compute_uv(td_request *request, bool compute_uv) {
    return td_config_bool(request, "compute_uv", compute_uv);
}
/* on_error is one of error, nan. */
static inline td_request *td_op_svd_set_on_error(td_request *request, const char *on_error) {
    return td_config_text(request, "on_error", on_error);
}

/* Outputs: w, V. */
static inline td_request *td_op_eigh(const td_tensor *a) {
    td_request *request = td_request_new("eigh");
    td_request_input(request, a);
    return request;
}
static inline td_request *td_op_eigh_set_upper(td_request *request, bool upper) {
    return td_config_bool(request, "upper", upper);
}
/* on_error is one of error, nan. */
static inline td_request *td_op_eigh_set_on_error(td_request *request, const char *on_error) {
    return td_config_text(request, "on_error", on_error);
}

/* Outputs: w, V. */
static inline td_request *td_op_eig(const td_tensor *a) {
    td_request *request = td_request_new("eig");
    td_request_input(request, a);
    return request;
}
/* on_error is one of error, nan. */
static inline td_request *td_op_eig_set_on_error(td_request *request, const char *on_error) {
    return td_config_text(request, "on_error", on_error);
}

static inline td_request *td_op_solve(const td_tensor *a, const td_tensor *b) {
    td_request *request = td_request_new("solve");
    td_request_input(request, a);
    td_request_input(request, b);
    return request;
}
static inline td_request *td_op_solve_set_vectors(td_request *request, bool vectors) {
    return td_config_bool(request, "vectors", vectors);
}
/* on_error is one of error, nan. */
static inline td_request *td_op_solve_set_on_error(td_request *request, const char *on_error) {
    return td_config_text(request, "on_error", on_error);
}

static inline td_request *td_op_inv(const td_tensor *a) {
    td_request *request = td_request_new("inv");
    td_request_input(request, a);
    return request;
}
/* on_error is one of error, nan. */
static inline td_request *td_op_inv_set_on_error(td_request *request, const char *on_error) {
    return td_config_text(request, "on_error", on_error);
}

static inline td_request *td_op_det(const td_tensor *a) {
    td_request *request = td_request_new("det");
    td_request_input(request, a);
    return request;
}
/* on_error is one of error, nan. */
static inline td_request *td_op_det_set_on_error(td_request *request, const char *on_error) {
    return td_config_text(request, "on_error", on_error);
}

/* Outputs: sign, log_magnitude. */
static inline td_request *td_op_slogdet(const td_tensor *a) {
    td_request *request = td_request_new("slogdet");
    td_request_input(request, a);
    return request;
}
/* on_error is one of error, nan. */
static inline td_request *td_op_slogdet_set_on_error(td_request *request, const char *on_error) {
    return td_config_text(request, "on_error", on_error);
}

static inline td_request *td_op_lstsq(const td_tensor *a, const td_tensor *b) {
    td_request *request = td_request_new("lstsq");
    td_request_input(request, a);
    td_request_input(request, b);
    return request;
}
static inline td_request *td_op_lstsq_set_vectors(td_request *request, bool vectors) {
    return td_config_bool(request, "vectors", vectors);
}
static inline td_request *td_op_lstsq_set_rcond(td_request *request, double rcond) {
    return td_config_float(request, "rcond", rcond);
}
/* on_error is one of error, nan. */
static inline td_request *td_op_lstsq_set_on_error(td_request *request, const char *on_error) {
    return td_config_text(request, "on_error", on_error);
}

/* ---- random ---- */

/* seed is int8 or int16 or int32 or int64 or uint8 or uint16 or uint32 or uint64. stream is int8 or int16
 * or int32 or int64 or uint8 or uint16 or uint32 or uint64. */
static inline td_request *td_op_random_uniform(const td_tensor *seed, const td_tensor *stream,
        size_t shape_count, const int64_t *shape) {
    td_request *request = td_request_new("random_uniform");
    td_request_input(request, seed);
    if (stream) td_request_input(request, stream);
    td_config_ints(request, "shape", shape_count, shape);
    return request;
}
static inline td_request *td_op_random_uniform_set_dtype(td_request *request, td_dtype dtype) {
    return td_config_dtype(request, "dtype", dtype);
}
static inline td_request *td_op_random_uniform_set_low(td_request *request, double low) {
    return td_config_float(request, "low", low);
}
static inline td_request *td_op_random_uniform_set_high(td_request *request, double high) {
    return td_config_float(request, "high", high);
}

/* seed is int8 or int16 or int32 or int64 or uint8 or uint16 or uint32 or uint64. stream is int8 or int16
 * or int32 or int64 or uint8 or uint16 or uint32 or uint64. */
static inline td_request *td_op_random_normal(const td_tensor *seed, const td_tensor *stream,
        size_t shape_count, const int64_t *shape) {
    td_request *request = td_request_new("random_normal");
    td_request_input(request, seed);
    if (stream) td_request_input(request, stream);
    td_config_ints(request, "shape", shape_count, shape);
    return request;
}
static inline td_request *td_op_random_normal_set_dtype(td_request *request, td_dtype dtype) {
    return td_config_dtype(request, "dtype", dtype);
}
static inline td_request *td_op_random_normal_set_mean(td_request *request, double mean) {
    return td_config_float(request, "mean", mean);
}
static inline td_request *td_op_random_normal_set_std(td_request *request, double std) {
    return td_config_float(request, "std", std);
}

/* seed is int8 or int16 or int32 or int64 or uint8 or uint16 or uint32 or uint64. stream is int8 or int16
 * or int32 or int64 or uint8 or uint16 or uint32 or uint64. */
static inline td_request *td_op_random_integers(const td_tensor *seed, const td_tensor *stream,
        size_t shape_count, const int64_t *shape) {
    td_request *request = td_request_new("random_integers");
    td_request_input(request, seed);
    if (stream) td_request_input(request, stream);
    td_config_ints(request, "shape", shape_count, shape);
    return request;
}
static inline td_request *td_op_random_integers_set_dtype(td_request *request, td_dtype dtype) {
    return td_config_dtype(request, "dtype", dtype);
}
static inline td_request *td_op_random_integers_set_low(td_request *request, td_dtype low_dtype,
        const void *low) {
    return td_config_scalar(request, "low", low_dtype, low);
}
static inline td_request *td_op_random_integers_set_high(td_request *request, td_dtype high_dtype,
        const void *high) {
    return td_config_scalar(request, "high", high_dtype, high);
}

/* ---- fft ---- */

static inline td_request *td_op_fft(const td_tensor *x) {
    td_request *request = td_request_new("fft");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_fft_set_n(td_request *request, int64_t n) {
    return td_config_int(request, "n", n);
}
static inline td_request *td_op_fft_set_axis(td_request *request, int64_t axis) {
    return td_config_int(request, "axis", axis);
}
/* norm is one of backward, ortho, forward. */
static inline td_request *td_op_fft_set_norm(td_request *request, const char *norm) {
    return td_config_text(request, "norm", norm);
}

static inline td_request *td_op_ifft(const td_tensor *x) {
    td_request *request = td_request_new("ifft");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_ifft_set_n(td_request *request, int64_t n) {
    return td_config_int(request, "n", n);
}
static inline td_request *td_op_ifft_set_axis(td_request *request, int64_t axis) {
    return td_config_int(request, "axis", axis);
}
/* norm is one of backward, ortho, forward. */
static inline td_request *td_op_ifft_set_norm(td_request *request, const char *norm) {
    return td_config_text(request, "norm", norm);
}

static inline td_request *td_op_rfft(const td_tensor *x) {
    td_request *request = td_request_new("rfft");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_rfft_set_n(td_request *request, int64_t n) {
    return td_config_int(request, "n", n);
}
static inline td_request *td_op_rfft_set_axis(td_request *request, int64_t axis) {
    return td_config_int(request, "axis", axis);
}
/* norm is one of backward, ortho, forward. */
static inline td_request *td_op_rfft_set_norm(td_request *request, const char *norm) {
    return td_config_text(request, "norm", norm);
}

static inline td_request *td_op_irfft(const td_tensor *x) {
    td_request *request = td_request_new("irfft");
    td_request_input(request, x);
    return request;
}
static inline td_request *td_op_irfft_set_n(td_request *request, int64_t n) {
    return td_config_int(request, "n", n);
}
static inline td_request *td_op_irfft_set_axis(td_request *request, int64_t axis) {
    return td_config_int(request, "axis", axis);
}
/* norm is one of backward, ortho, forward. */
static inline td_request *td_op_irfft_set_norm(td_request *request, const char *norm) {
    return td_config_text(request, "norm", norm);
}

/* ---- sparse ---- */

static inline td_request *td_op_csr_matmul(const td_tensor *values, const td_tensor *indices,
        const td_tensor *indptr, const td_tensor *x) {
    td_request *request = td_request_new("csr_matmul");
    td_request_input(request, values);
    td_request_input(request, indices);
    td_request_input(request, indptr);
    td_request_input(request, x);
    return request;
}

/* ---- images ---- */

static inline td_request *td_op_conv(const td_tensor *x, const td_tensor *w, const td_tensor *bias,
        const td_tensor *residual) {
    td_request *request = td_request_new("conv");
    td_request_input(request, x);
    td_request_input(request, w);
    if (bias || residual) td_request_optional_input(request, bias);
    if (residual) td_request_input(request, residual);
    return request;
}
static inline td_request *td_op_conv_set_strides(td_request *request, size_t strides_count,
        const int64_t *strides) {
    return td_config_ints(request, "strides", strides_count, strides);
}
static inline td_request *td_op_conv_set_dilations(td_request *request, size_t dilations_count,
        const int64_t *dilations) {
    return td_config_ints(request, "dilations", dilations_count, dilations);
}
static inline td_request *td_op_conv_set_pads(td_request *request, size_t pads_count, const int64_t *pads) {
    return td_config_pairs(request, "pads", pads_count, pads);
}
/* auto_pad is one of none, same_upper, same_lower. */
static inline td_request *td_op_conv_set_auto_pad(td_request *request, const char *auto_pad) {
    return td_config_text(request, "auto_pad", auto_pad);
}
static inline td_request *td_op_conv_set_groups(td_request *request, int64_t groups) {
    return td_config_int(request, "groups", groups);
}
static inline td_request *td_op_conv_set_transposed(td_request *request, bool transposed) {
    return td_config_bool(request, "transposed", transposed);
}
static inline td_request *td_op_conv_set_output_padding(td_request *request, size_t output_padding_count,
        const int64_t *output_padding) {
    return td_config_ints(request, "output_padding", output_padding_count, output_padding);
}
static inline td_request *td_op_conv_set_output_shape(td_request *request, size_t output_shape_count,
        const int64_t *output_shape) {
    return td_config_ints(request, "output_shape", output_shape_count, output_shape);
}
/* activation is one of none, relu, clamp, leaky_relu, hard_sigmoid, hard_swish, sigmoid, silu, tanh, gelu,
 * gelu_tanh. */
static inline td_request *td_op_conv_set_activation(td_request *request, const char *activation) {
    return td_config_text(request, "activation", activation);
}
static inline td_request *td_op_conv_set_alpha(td_request *request, double alpha) {
    return td_config_float(request, "alpha", alpha);
}
static inline td_request *td_op_conv_set_beta(td_request *request, double beta) {
    return td_config_float(request, "beta", beta);
}

/* w is int8 or uint8. w_zero is int8 or uint8. scale is float32. bias is float32. */
static inline td_request *td_op_quantized_conv(const td_tensor *x, const td_tensor *w,
        const td_tensor *x_zero, const td_tensor *w_zero, const td_tensor *scale, const td_tensor *bias) {
    td_request *request = td_request_new("quantized_conv");
    td_request_input(request, x);
    td_request_input(request, w);
    if (x_zero || w_zero || scale || bias) td_request_optional_input(request, x_zero);
    if (w_zero || scale || bias) td_request_optional_input(request, w_zero);
    if (scale || bias) td_request_optional_input(request, scale);
    if (bias) td_request_input(request, bias);
    return request;
}
static inline td_request *td_op_quantized_conv_set_strides(td_request *request, size_t strides_count,
        const int64_t *strides) {
    return td_config_ints(request, "strides", strides_count, strides);
}
static inline td_request *td_op_quantized_conv_set_dilations(td_request *request, size_t dilations_count,
        const int64_t *dilations) {
    return td_config_ints(request, "dilations", dilations_count, dilations);
}
static inline td_request *td_op_quantized_conv_set_pads(td_request *request, size_t pads_count,
        const int64_t *pads) {
    return td_config_pairs(request, "pads", pads_count, pads);
}
/* auto_pad is one of none, same_upper, same_lower. */
static inline td_request *td_op_quantized_conv_set_auto_pad(td_request *request, const char *auto_pad) {
    return td_config_text(request, "auto_pad", auto_pad);
}

static inline td_request *td_op_max_pool(const td_tensor *x, size_t window_count, const int64_t *window) {
    td_request *request = td_request_new("max_pool");
    td_request_input(request, x);
    td_config_ints(request, "window", window_count, window);
    return request;
}
static inline td_request *td_op_max_pool_set_strides(td_request *request, size_t strides_count,
        const int64_t *strides) {
    return td_config_ints(request, "strides", strides_count, strides);
}
static inline td_request *td_op_max_pool_set_dilations(td_request *request, size_t dilations_count,
        const int64_t *dilations) {
    return td_config_ints(request, "dilations", dilations_count, dilations);
}
static inline td_request *td_op_max_pool_set_pads(td_request *request, size_t pads_count,
        const int64_t *pads) {
    return td_config_pairs(request, "pads", pads_count, pads);
}
/* auto_pad is one of none, same_upper, same_lower. */
static inline td_request *td_op_max_pool_set_auto_pad(td_request *request, const char *auto_pad) {
    return td_config_text(request, "auto_pad", auto_pad);
}
static inline td_request *td_op_max_pool_set_ceil_mode(td_request *request, bool ceil_mode) {
    return td_config_bool(request, "ceil_mode", ceil_mode);
}

static inline td_request *td_op_argmax_pool(const td_tensor *x, size_t window_count, const int64_t *window) {
    td_request *request = td_request_new("argmax_pool");
    td_request_input(request, x);
    td_config_ints(request, "window", window_count, window);
    return request;
}
static inline td_request *td_op_argmax_pool_set_strides(td_request *request, size_t strides_count,
        const int64_t *strides) {
    return td_config_ints(request, "strides", strides_count, strides);
}
static inline td_request *td_op_argmax_pool_set_dilations(td_request *request, size_t dilations_count,
        const int64_t *dilations) {
    return td_config_ints(request, "dilations", dilations_count, dilations);
}
static inline td_request *td_op_argmax_pool_set_pads(td_request *request, size_t pads_count,
        const int64_t *pads) {
    return td_config_pairs(request, "pads", pads_count, pads);
}
/* auto_pad is one of none, same_upper, same_lower. */
static inline td_request *td_op_argmax_pool_set_auto_pad(td_request *request, const char *auto_pad) {
    return td_config_text(request, "auto_pad", auto_pad);
}
static inline td_request *td_op_argmax_pool_set_ceil_mode(td_request *request, bool ceil_mode) {
    return td_config_bool(request, "ceil_mode", ceil_mode);
}

static inline td_request *td_op_avg_pool(const td_tensor *x, size_t window_count, const int64_t *window) {
    td_request *request = td_request_new("avg_pool");
    td_request_input(request, x);
    td_config_ints(request, "window", window_count, window);
    return request;
}
static inline td_request *td_op_avg_pool_set_strides(td_request *request, size_t strides_count,
        const int64_t *strides) {
    return td_config_ints(request, "strides", strides_count, strides);
}
static inline td_request *td_op_avg_pool_set_dilations(td_request *request, size_t dilations_count,
        const int64_t *dilations) {
    return td_config_ints(request, "dilations", dilations_count, dilations);
}
static inline td_request *td_op_avg_pool_set_pads(td_request *request, size_t pads_count,
        const int64_t *pads) {
    return td_config_pairs(request, "pads", pads_count, pads);
}
/* auto_pad is one of none, same_upper, same_lower. */
static inline td_request *td_op_avg_pool_set_auto_pad(td_request *request, const char *auto_pad) {
    return td_config_text(request, "auto_pad", auto_pad);
}
static inline td_request *td_op_avg_pool_set_ceil_mode(td_request *request, bool ceil_mode) {
    return td_config_bool(request, "ceil_mode", ceil_mode);
}
static inline td_request *td_op_avg_pool_set_count_padding(td_request *request, bool count_padding) {
    return td_config_bool(request, "count_padding", count_padding);
}
static inline td_request *td_op_avg_pool_set_divisor(td_request *request, int64_t divisor) {
    return td_config_int(request, "divisor", divisor);
}

/* scales is float32 or float64. roi is float32 or float64. */
static inline td_request *td_op_resize(const td_tensor *x, const td_tensor *scales, const td_tensor *roi,
        size_t sizes_count, const int64_t *sizes) {
    td_request *request = td_request_new("resize");
    td_request_input(request, x);
    if (scales || roi) td_request_optional_input(request, scales);
    if (roi) td_request_input(request, roi);
    td_config_ints(request, "sizes", sizes_count, sizes);
    return request;
}
static inline td_request *td_op_resize_set_axes(td_request *request, size_t axes_count, const int64_t *axes) {
    return td_config_ints(request, "axes", axes_count, axes);
}
/* mode is one of nearest, linear, cubic. */
static inline td_request *td_op_resize_set_mode(td_request *request, const char *mode) {
    return td_config_text(request, "mode", mode);
}
/* coordinates is one of half_pixel, half_pixel_symmetric, pytorch_half_pixel, align_corners, asymmetric,
 * tf_half_pixel, crop. */
static inline td_request *td_op_resize_set_coordinates(td_request *request, const char *coordinates) {
    return td_config_text(request, "coordinates", coordinates);
}
/* rounding is one of half_down, half_up, floor, ceil. */
static inline td_request *td_op_resize_set_rounding(td_request *request, const char *rounding) {
    return td_config_text(request, "rounding", rounding);
}
static inline td_request *td_op_resize_set_antialias(td_request *request, bool antialias) {
    return td_config_bool(request, "antialias", antialias);
}
static inline td_request *td_op_resize_set_exclude_outside(td_request *request, bool exclude_outside) {
    return td_config_bool(request, "exclude_outside", exclude_outside);
}
static inline td_request *td_op_resize_set_cubic_a(td_request *request, double cubic_a) {
    return td_config_float(request, "cubic_a", cubic_a);
}
static inline td_request *td_op_resize_set_fill(td_request *request, double fill) {
    return td_config_float(request, "fill", fill);
}

static inline td_request *td_op_grid_sample(const td_tensor *x, const td_tensor *grid) {
    td_request *request = td_request_new("grid_sample");
    td_request_input(request, x);
    td_request_input(request, grid);
    return request;
}
/* mode is one of nearest, linear, cubic. */
static inline td_request *td_op_grid_sample_set_mode(td_request *request, const char *mode) {
    return td_config_text(request, "mode", mode);
}
/* padding is one of zeros, border, reflection. */
static inline td_request *td_op_grid_sample_set_padding(td_request *request, const char *padding) {
    return td_config_text(request, "padding", padding);
}
/* units is one of edges, centers, pixels. */
static inline td_request *td_op_grid_sample_set_units(td_request *request, const char *units) {
    return td_config_text(request, "units", units);
}

static inline td_request *td_op_roi_align(const td_tensor *x, const td_tensor *boxes, const td_tensor *images,
        size_t bins_count, const int64_t *bins) {
    td_request *request = td_request_new("roi_align");
    td_request_input(request, x);
    td_request_input(request, boxes);
    td_request_input(request, images);
    td_config_ints(request, "bins", bins_count, bins);
    return request;
}
static inline td_request *td_op_roi_align_set_scale(td_request *request, double scale) {
    return td_config_float(request, "scale", scale);
}
static inline td_request *td_op_roi_align_set_samples(td_request *request, int64_t samples) {
    return td_config_int(request, "samples", samples);
}
static inline td_request *td_op_roi_align_set_aligned(td_request *request, bool aligned) {
    return td_config_bool(request, "aligned", aligned);
}
/* pooling is one of mean, max. */
static inline td_request *td_op_roi_align_set_pooling(td_request *request, const char *pooling) {
    return td_config_text(request, "pooling", pooling);
}

static inline td_request *td_op_non_max_suppression(const td_tensor *boxes, const td_tensor *scores,
        const td_tensor *iou_threshold, const td_tensor *score_threshold) {
    td_request *request = td_request_new("non_max_suppression");
    td_request_input(request, boxes);
    td_request_input(request, scores);
    td_request_input(request, iou_threshold);
    if (score_threshold) td_request_input(request, score_threshold);
    return request;
}
static inline td_request *td_op_non_max_suppression_set_limit(td_request *request, int64_t limit) {
    return td_config_int(request, "limit", limit);
}

/* ---- search ---- */

/* queries is float32 or float64. table is int8 or float16 or bfloat16 or float32 or float64. keep is bool.
 * scales is float32. Outputs: scores, indices. */
static inline td_request *td_op_nearest(const td_tensor *queries, const td_tensor *table,
        const td_tensor *keep, const td_tensor *scales, int64_t k) {
    td_request *request = td_request_new("nearest");
    td_request_input(request, queries);
    td_request_input(request, table);
    if (keep || scales) td_request_optional_input(request, keep);
    if (scales) td_request_input(request, scales);
    td_config_int(request, "k", k);
    return request;
}
/* metric is one of dot, cosine, l2. */
static inline td_request *td_op_nearest_set_metric(td_request *request, const char *metric) {
    return td_config_text(request, "metric", metric);
}

/* ---- trees ---- */

/* roots is int32. branches is int32. columns is int32. */
static inline td_request *td_op_tree_ensemble(const td_tensor *x, const td_tensor *roots,
        const td_tensor *branches, const td_tensor *thresholds, const td_tensor *leaves,
        const td_tensor *columns) {
    td_request *request = td_request_new("tree_ensemble");
    td_request_input(request, x);
    td_request_input(request, roots);
    td_request_input(request, branches);
    td_request_input(request, thresholds);
    td_request_input(request, leaves);
    if (columns) td_request_input(request, columns);
    return request;
}
static inline td_request *td_op_tree_ensemble_set_targets(td_request *request, int64_t targets) {
    return td_config_int(request, "targets", targets);
}
/* aggregate is one of sum, min, max. */
static inline td_request *td_op_tree_ensemble_set_aggregate(td_request *request, const char *aggregate) {
    return td_config_text(request, "aggregate", aggregate);
}

/* clang-format on */
#endif
