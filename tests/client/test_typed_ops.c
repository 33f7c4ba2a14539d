/* Every op through its typed function, with values worked out from the definitions. */
#include <criterion/criterion.h>
#include <stdio.h>

#include "client/lib/request.h"
#include "tests/client/daemon.h"

static void start(void) { start_daemon(NULL); }

TestSuite(typed, .init = start, .fini = stop_daemon, .timeout = 120);

#define LIST(...)                                                                                            \
    sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]) { __VA_ARGS__ }

static char called[4096] = " ";

static void check(td_request *request, const char *expected) {
    char name[64];
    snprintf(name, sizeof name, " %s ", request->method);
    if (!strstr(called, name)) strncat(called, name + 1, sizeof called - strlen(called) - 1);
    expect_outputs(request, expected);
}

static const td_tensor *real(const char *json) { return tensor_of("float64", json); }
static const td_tensor *whole(const char *json) { return tensor_of("int64", json); }

static void check_unary(void) {
    const td_tensor *x = real("[-1.5, 2.5]"), *half = real("0.5"), *z = tensor_of("complex128", "[[3, 4]]");
    check(td_op_neg(x), "[2] 1.5 -2.5");
    check(td_op_abs(z), "[1] 5");
    check(td_op_sign(x), "[2] -1 1");
    check(td_op_conj(z), "[1] 3 -4");
    check(td_op_real(z), "[1] 3");
    check(td_op_imag(z), "[1] 4");
    check(td_op_sqrt(half), "[] 0.707107");
    check(td_op_rsqrt(half), "[] 1.41421");
    check(td_op_exp(half), "[] 1.64872");
    check(td_op_expm1(half), "[] 0.648721");
    check(td_op_log(half), "[] -0.693147");
    check(td_op_log1p(half), "[] 0.405465");
    check(td_op_sin(half), "[] 0.479426");
    check(td_op_cos(half), "[] 0.877583");
    check(td_op_tan(half), "[] 0.546302");
    check(td_op_tanh(half), "[] 0.462117");
    check(td_op_floor(x), "[2] -2 2");
    check(td_op_ceil(x), "[2] -1 3");
    check(td_op_round(real("[1.5, 2.5]")), "[2] 2 2");
    check(td_op_erf(half), "[] 0.5205");
    check(td_op_log2(half), "[] -1");
    check(td_op_log10(half), "[] -0.30103");
    check(td_op_asin(half), "[] 0.523599");
    check(td_op_acos(half), "[] 1.0472");
    check(td_op_atan(half), "[] 0.463648");
    check(td_op_sinh(half), "[] 0.521095");
    check(td_op_cosh(half), "[] 1.12763");
    check(td_op_asinh(half), "[] 0.481212");
    check(td_op_acosh(real("2")), "[] 1.31696");
    check(td_op_atanh(half), "[] 0.549306");
    check(td_op_erfc(half), "[] 0.4795");
    check(td_op_erfinv(half), "[] 0.476936");
    check(td_op_lgamma(half), "[] 0.572365");
    check(td_op_trunc(x), "[2] -1 2");
    check(td_op_signbit(x), "[2] 1 0");
    check(td_op_is_inf(real("[1, inf]")), "[2] 0 1");
    check(td_op_sigmoid(half), "[] 0.622459");
    check(td_op_silu(half), "[] 0.31123");
    check(td_op_relu(x), "[2] 0 2.5");
    check(td_op_leaky_relu_set_alpha(td_op_leaky_relu(x), 0.5), "[2] -0.75 2.5");
    check(td_op_gelu(half), "[] 0.345731");
    check(td_op_gelu_set_approximate(td_op_gelu(half), "tanh"), "[] 0.345714");
    check(td_op_is_nan(real("[nan, inf]")), "[2] 1 0");
    check(td_op_is_finite(real("[1, inf]")), "[2] 1 0");
    check(td_op_not(whole("5")), "[] -6");
    check(td_op_convert(x, TD_INT8), "[2] -1 2");
    check(td_op_convert_like(x, whole("5")), "[2] -1 2");
    check(td_op_promote(whole("5"), x), "[] 5");
    check(td_op_expect(x, NULL), "[2] -1.5 2.5");
}

static void check_binary(void) {
    const td_tensor *a = real("7"), *b = real("2"), *bits = whole("12"), *mask = whole("10");
    check(td_op_add(a, b), "[] 9");
    check(td_op_sub(a, b), "[] 5");
    check(td_op_mul(a, b), "[] 14");
    check(td_op_div(a, b), "[] 3.5");
    check(td_op_pow(a, b), "[] 49");
    check(td_op_rem(a, b), "[] 1");
    check(td_op_maximum(a, b), "[] 7");
    check(td_op_minimum(a, b), "[] 2");
    check(td_op_atan2(a, b), "[] 1.2925");
    check(td_op_floor_divide(real("-7"), b), "[] -4");
    check(td_op_remainder(real("-7"), b), "[] 1");
    check(td_op_hypot(a, b), "[] 7.28011");
    check(td_op_logaddexp(a, b), "[] 7.00672");
    check(td_op_copysign(a, real("-1")), "[] -7");
    check(td_op_nextafter(tensor_of("float16", "1"), tensor_of("float16", "2")), "[] 1.00098");
    check(td_op_left_shift(bits, whole("2")), "[] 48");
    check(td_op_right_shift(bits, whole("2")), "[] 3");
    check(td_op_complex(a, b), "[] 7 2");
    check(td_op_and(bits, mask), "[] 8");
    check(td_op_or(bits, mask), "[] 14");
    check(td_op_xor(bits, mask), "[] 6");
    check(td_op_compare(a, b, "gt"), "[] 1");
    check(td_op_select(tensor_of("bool", "[false, true]"), a, b), "[2] 2 7");
    check(td_op_clamp(real("[0, 5, 9]"), b, a), "[3] 2 5 7");
}

static void check_axes(void) {
    const td_tensor *x = real("[[3, 1, 2], [4, 6, 5]]"), *pair = real("[0, 1]");
    check(td_op_reduce_sum_set_keepdims(td_op_reduce_sum_set_axes(td_op_reduce_sum(x), LIST(1)), true),
          "[2,1] 6 15");
    check(td_op_reduce_prod(x), "[] 720");
    check(td_op_reduce_max(x), "[] 6");
    check(td_op_reduce_min(x), "[] 1");
    check(td_op_reduce_mean(x), "[] 3.5");
    check(td_op_logsumexp(pair), "[] 1.31326");
    check(td_op_argmax(x), "[] 4");
    check(td_op_argmin_set_axis(td_op_argmin(x), 1), "[2] 1 0");
    check(td_op_cumsum(x), "[2,3] 3 4 6 4 10 15");
    check(td_op_cumprod(x), "[2,3] 3 3 6 4 24 120");
    check(td_op_var_set_correction(td_op_var(real("[1, 5]")), 1), "[] 8");
    check(td_op_std(real("[1, 5]")), "[] 2");
    check(td_op_norm(real("[3, 4]")), "[] 5");
    check(td_op_searchsorted(real("[1, 3, 5]"), real("[3, 6]")), "[2] 1 3");
    check(td_op_softmax(pair), "[2] 0.268941 0.731059");
    check(td_op_log_softmax(pair), "[2] -1.31326 -0.313262");
    check(td_op_layer_norm_set_epsilon(td_op_layer_norm(pair, NULL, NULL), 0.75), "[2] -0.5 0.5");
    check(td_op_layer_norm_set_epsilon(td_op_layer_norm(pair, real("[2, 4]"), pair), 0.75), "[2] -1 3");
    check(td_op_layer_norm_set_epsilon(td_op_layer_norm(pair, NULL, pair), 0.75), "[2] -0.5 1.5");
    check(td_op_sort(x), "[2,3] 1 2 3 4 5 6");
    check(td_op_argsort_set_descending(td_op_argsort(x), true), "[2,3] 0 2 1 1 2 0");
    check(td_op_top_k(x, 1), "[2,1] 3 6 [2,1] 0 1");
}

static void check_shapes(void) {
    const td_tensor *x = real("[[1, 2], [3, 4]]"), *row = real("[[5, 6]]"), *line = real("[1, 2, 3]");
    check(td_op_identity(x), "[2,2] 1 2 3 4");
    check(td_op_zeros_set_dtype(td_op_zeros(LIST(1)), TD_COMPLEX64), "[1] 0 0");
    check(td_op_ones(0, NULL), "[] 1");
    check(td_op_full(LIST(2), TD_FLOAT32, &(float){1.5F}), "[2] 1.5 1.5");
    check(td_op_iota(LIST(3)), "[3] 0 1 2");
    check(td_op_eye(2), "[2,2] 1 0 0 1");
    check(td_op_random_uniform(whole("0"), NULL, LIST(1)), "[1] 0.88052");
    check(td_op_random_normal_set_std(td_op_random_normal(whole("0"), whole("1"), LIST(2)), 0), "[2] 0 0");
    check(td_op_random_integers(whole("0"), NULL, LIST(1)), "[1] 8.12137e+18");
    check(td_op_reshape(x, LIST(-1, 1)), "[4,1] 1 2 3 4");
    check(td_op_transpose(x), "[2,2] 1 3 2 4");
    check(td_op_broadcast_in_dim(row, LIST(2, 2)), "[2,2] 5 6 5 6");
    check(td_op_bitcast(real("[0]"), TD_INT64), "[1] 0");
    check(td_op_squeeze(row), "[2] 5 6");
    check(td_op_unsqueeze(line, LIST(1)), "[3,1] 1 2 3");
    check(td_op_concatenate(2, (const td_tensor *[]){x, row}), "[3,2] 1 2 3 4 5 6");
    check(td_op_split(line, LIST(1, 2)), "[1] 1 [2] 2 3");
    check(td_op_slice_set_steps(td_op_slice(line, LIST(1), LIST(TD_OPEN)), LIST(-1)), "[2] 2 1");
    check(td_op_pad(line, NULL, LIST(1), LIST(0)), "[4] 0 1 2 3");
    check(td_op_pad(line, real("9"), LIST(0), LIST(1)), "[4] 1 2 3 9");
    check(td_op_reverse(line), "[3] 3 2 1");
    check(td_op_roll(line, LIST(1)), "[3] 3 1 2");
    check(td_op_shape(row), "[2] 1 2");
    check(td_op_tril(x), "[2,2] 1 0 3 4");
    check(td_op_triu(x), "[2,2] 1 2 0 4");
    check(td_op_extract_diagonal(x), "[2] 1 4");
    check(td_op_embed_diagonal(row), "[1,2,2] 5 0 0 6");
}

static void check_indexing(void) {
    const td_tensor *x = real("[10, 20, 30]"), *two = real("[1, 2]"), *at = whole("[2, 0]"),
                    *one = whole("[1]");
    const td_tensor *starts = whole("[[2], [0]]");
    check(td_op_index_select(x, at), "[2] 30 10");
    check(td_op_index_add(x, at, two), "[3] 12 20 31");
    check(td_op_take_along_axis(x, at), "[2] 30 10");
    check(td_op_dynamic_slice(x, one, LIST(2)), "[2] 20 30");
    check(td_op_dynamic_update_slice(x, two, one), "[3] 10 1 2");
    check(td_op_gather(x, starts, 0, NULL, LIST(0), LIST(0), 1, LIST(1)), "[2] 30 10");
    check(td_op_scatter_set_combine(td_op_scatter(x, starts, two, 0, NULL, LIST(0), LIST(0), 1), "set"),
          "[3] 2 20 1");
}

static void check_selection(void) {
    const td_tensor *x = whole("[2, 0, 2]"), *y = real("[5, 6, 7]");
    check(td_op_nonzero(x), "[2,1] 0 2");
    check(td_op_compress(y, x), "[2] 5 7");
    check(td_op_repeat(y, x), "[4] 5 5 7 7");
    check(td_op_repeat_set_count(td_op_repeat(y, NULL), 2), "[6] 5 5 6 6 7 7");
    check(td_op_bincount(x, NULL), "[3] 1 0 2");
    check(td_op_unique(x), "[2] 0 2");
    check(td_op_unique_counts(x), "[2] 0 2 [2] 1 2");
    check(td_op_unique_all(x), "[2] 0 2 [2] 1 0 [3] 1 0 1 [2] 1 2");
}

static void check_products(void) {
    const td_tensor *a = real("[[1, 2], [3, 4]]"), *b = real("[[0, 1], [2, 0]]");
    check(td_op_matmul(a, b), "[2,2] 4 1 8 3");
    check(td_op_matmul_set_semiring(td_op_matmul(a, b), "max_plus"), "[2,2] 4 2 6 4");
    check(td_op_gemm_set_beta(td_op_gemm(a, b, a), 10), "[2,2] 14 21 38 43");
    check(td_op_dot_general(a, b, LIST(0), LIST(0)), "[2,2] 6 1 8 2");
    td_request *chain = td_op_einsum(3, (const td_tensor *[]){a, b, a}, "ij,jk,ki->");
    check(td_op_einsum_set_path(chain, 2, (int64_t[]){1, 2, 0, 1}), "[] 35");
    check(td_op_csr_matmul(real("[5, 6]"), whole("[1, 0]"), whole("[0, 2, 2]"), a), "[2,2] 21 32 0 0");
    check(td_op_nearest(real("[1, 1]"), a, NULL, NULL, 1), "[1] 7 [1] 1");
    check(td_op_tree_ensemble(a, tensor_of("int32", "[0]"), tensor_of("int32", "[[0, 1, -1, -2]]"),
                              real("[2]"), b, NULL),
          "[2,2] 2 0 0 1");
}

static void check_transforms(void) {
    const td_tensor *x = real("[3, 1]");
    check(td_op_fft(x), "[2] 4 0 2 0");
    check(td_op_ifft(x), "[2] 2 0 1 0");
    check(td_op_rfft_set_n(td_op_rfft(x), 4), "[3] 4 0 3 -1 2 0");
    check(td_op_irfft_set_norm(td_op_irfft(x), "forward"), "[2] 4 2");
}

static void check_layers(void) {
    const td_tensor *x = real("[[3, -4]]"), *w = real("[[1, 2], [1, 2]]"), *zero = tensor_of("int8", "1");
    const td_tensor *bytes = tensor_of("int8", "[[100, -3]]");
    check(td_op_rms_norm_set_epsilon(td_op_rms_norm(x, NULL), 3.5), "[1,2] 0.75 -1");
    check(td_op_linear(x, w, real("[10, 20]"), NULL), "[1,2] 9 18");
    check(td_op_attention(x, w, real("[[2], [4]]"), NULL), "[1,1] 3");
    check(td_op_lstm(real("[[[[99, 99, 0, 99]]]]"), real("[[[0, 0, 0, 0]]]"), NULL, NULL),
          "[1,1,1,1] 0.761594 [1,1,1] 0.761594 [1,1,1] 1");
    check(td_op_quantize(x, real("2"), zero), "[1,2] 3 -1");
    check(td_op_dequantize(bytes, real("2"), zero), "[1,2] 198 -8");
    check(td_op_quantized_matmul(bytes, tensor_of("uint8", "[[200], [1]]"), zero, NULL, NULL, NULL, NULL),
          "[1,1] 19796");
}

static void check_images(void) {
    const td_tensor *x = real("[[[1, 4, 2]]]"), *boxes = real("[[[0, 0, 2, 2], [0, 0, 2, 3]]]");
    check(td_op_conv(x, real("[[[1, 10]]]"), NULL, NULL), "[1,1,2] 41 24");
    check(td_op_quantized_conv(tensor_of("uint8", "[[[1, 4, 2]]]"), tensor_of("int8", "[[[1, -10]]]"), NULL,
                               NULL, NULL, NULL),
          "[1,1,2] -39 -16");
    check(td_op_max_pool(x, LIST(2)), "[1,1,2] 4 4");
    check(td_op_argmax_pool(x, LIST(2)), "[1,1,2] 1 1");
    check(td_op_avg_pool(x, LIST(2)), "[1,1,2] 2.5 3");
    check(td_op_resize(x, NULL, NULL, LIST(6)), "[1,1,6] 1 1 4 4 2 2");
    check(td_op_grid_sample(x, real("[[[0]]]")), "[1,1,1] 4");
    check(td_op_roi_align(real("[[[[1, 2]]]]"), real("[[0, 0, 2, 1]]"), whole("[0]"), LIST(1, 1)),
          "[1,1,1,1] 1.5");
    check(td_op_non_max_suppression(boxes, real("[[[1, 2]]]"), real("0.5"), NULL), "[1,3] 0 0 1");
}

/* Factors with a free sign are checked on matrices that need no rotation. */
static void check_linear_algebra(void) {
    const td_tensor *a = real("[[4, 2], [2, 10]]"), *diagonal = real("[[2, 0], [0, 3]]"),
                    *b = real("[8, 22]");
    check(td_op_cholesky(a), "[2,2] 2 0 1 3");
    check(td_op_triangular_solve(a, real("[[8], [24]]")), "[2,1] 2 2");
    check(td_op_lu(a), "[2,2] 1 0 0 1 [2,2] 1 0 0.5 1 [2,2] 4 2 0 9");
    check(td_op_qr(diagonal), "[2,2] 1 0 0 1 [2,2] 2 0 0 3");
    check(td_op_svd_set_compute_uv(td_op_svd(diagonal), false), "[2] 3 2");
    check(td_op_eigh(diagonal), "[2] 2 3 [2,2] 1 0 0 1");
    check(td_op_eig(real("[[5]]")), "[1] 5 0 [1,1] 1 0");
    check(td_op_solve(a, b), "[2] 1 2");
    check(td_op_inv(diagonal), "[2,2] 0.5 0 0 0.333333");
    check(td_op_det(a), "[] 36");
    check(td_op_slogdet(a), "[] 1 [] 3.58352");
    check(td_op_lstsq(real("[[1], [1]]"), b), "[1] 15");
}

Test(typed, every_op_has_a_function_that_works) {
    check_unary();
    check_binary();
    check_axes();
    check_shapes();
    check_indexing();
    check_selection();
    check_products();
    check_transforms();
    check_layers();
    check_images();
    check_linear_algebra();

    td_reply *reply = succeed(td_request_ops(NULL));
    const td_value *ops = td_value_get(td_reply_result(reply), "ops");
    cr_assert_gt(td_value_length(ops), 100);
    for (size_t i = 0; i < td_value_length(ops); i++) {
        char name[64];
        snprintf(name, sizeof name, " %s ", td_value_text(td_value_get(td_value_at(ops, i), "name")));
        cr_expect(strstr(called, name) || strstr(name, " debug_"), "this test does not call%s", name);
    }
    td_reply_free(reply);
}
