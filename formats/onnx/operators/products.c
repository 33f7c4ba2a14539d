/* MatMul, Gemm and Einsum. */
#include "formats/onnx/lowering.h"

static void lower_matmul(td_lowering *node) {
    td_give(node, 0, TD_APPLY(node, "matmul", td_take(node, 0), td_take(node, 1)));
}

static const td_symbol *take_matrix(td_lowering *node, int input, const char *transposes) {
    const td_symbol *x = td_take(node, input);
    if (x->rank != 2 && x->rank != TD_UNKNOWN_RANK)
        td_refuse(node, TD_SHAPE_MISMATCH, "input %d has rank %d; it must be a matrix", input, x->rank);
    return td_int_attribute(node, transposes, 0) ? td_transpose(node, x, TD_INTS(1, 0)) : x;
}

static const td_symbol *scaled(td_lowering *node, const td_symbol *x, double factor) {
    if (factor == 1) return x;
    const td_dtype dtype = td_dtype_in(x->dtype, TD_SET_INT) ? TD_FLOAT64 : x->dtype;
    return td_cast(node, TD_APPLY(node, "mul", td_cast(node, x, dtype), td_number(node, dtype, factor)),
                   x->dtype);
}

/* alpha A B + beta C. Spelled out, it is fused like any other product, but a half type would round twice. */
static void lower_gemm(td_lowering *node) {
    const td_symbol *a = take_matrix(node, 0, "transA"), *b = take_matrix(node, 1, "transB");
    const double alpha = td_float_attribute(node, "alpha", 1), beta = td_float_attribute(node, "beta", 1);
    const td_symbol *c = beta == 0 ? NULL : td_take_optional(node, 2);
    if (td_dtype_in(a->dtype, TD_SET_HALF)) {
        td_give(node, 0,
                TD_EMIT(node, "gemm", TD_OF(a, b, c), td_with_float("alpha", alpha),
                        td_with_float("beta", beta)));
        return;
    }
    const td_symbol *product = scaled(node, TD_APPLY(node, "matmul", a, b), alpha);
    td_give(node, 0, c ? TD_APPLY(node, "add", product, scaled(node, c, beta)) : product);
}

static void lower_einsum(td_lowering *node) {
    td_require_attribute(node, "equation");
    const int count = td_input_count(node);
    const td_symbol **operands = td_scratch(node, (size_t)count, sizeof(td_symbol *));
    if (!operands) return;
    for (int i = 0; i < count; i++) operands[i] = td_take(node, i);
    const td_symbols inputs = {operands, count};
    td_give(
        node, 0,
        TD_EMIT(node, "einsum", inputs, td_with_text("equation", td_text_attribute(node, "equation", ""))));
}

const td_operator td_onnx_products[] = {
    {"MatMul", lower_matmul},
    {"Gemm", lower_gemm},
    {"Einsum", lower_einsum},
    {0},
};
