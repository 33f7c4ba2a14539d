#include "engine/ops/products/finishing.h"
#include "engine/ops/products/products.h"
#include "kernels/layout/copy.h"
#include "kernels/quantized/integer_gemm.h"
#include "kernels/quantized/quantize.h"

enum { A, B, A_ZERO, B_ZERO, SCALE, BIAS, RESIDUAL };

static td_finish_terms terms_of(const td_call *call) {
    return (td_finish_terms){td_optional_input(call, SCALE), td_optional_input(call, BIAS),
                             td_optional_input(call, RESIDUAL)};
}

/* False if the batches do not broadcast. */
static bool shape_product(const td_call *call, td_view *product) {
    const td_view *a = &call->inputs[A], *b = &call->inputs[B];
    td_set_shape(product, td_has_input(call, SCALE) ? TD_FLOAT32 : TD_INT32, (int)td_max(a->rank - 2, 0),
                 a->shape);
    if (!td_broadcast_shape(product, b->rank - 2, b->shape)) return false;
    if (a->rank > 1) product->shape[product->rank++] = a->shape[a->rank - 2];
    product->shape[product->rank++] = b->shape[b->rank - 1];
    return true;
}

static td_status check_zero_point(const td_call *call, int input, int summed_axis) {
    if (!td_has_input(call, input)) return TD_OK;
    const td_view *zero = &call->inputs[input], *matrices = &call->inputs[input - A_ZERO];
    const char *name = call->op->inputs[input].name;
    if (zero->dtype != matrices->dtype)
        return td_fail(call->error, TD_DTYPE_MISMATCH, "%s is %s, but its matrix is %s", name,
                       td_dtype_text(zero->dtype), td_dtype_text(matrices->dtype));
    td_view lines = *matrices;
    lines.shape[lines.rank + summed_axis] = 1;
    bool fits = zero->rank <= lines.rank;
    for (int back = 1; fits && back <= zero->rank; back++)
        fits = zero->shape[zero->rank - back] == 1 ||
               zero->shape[zero->rank - back] == lines.shape[lines.rank - back];
    if (fits) return TD_OK;
    return td_fail(call->error, TD_SHAPE_MISMATCH, "%s has shape %s, which does not broadcast to %s", name,
                   td_shape_text(zero).text, td_shape_text(&lines).text);
}

static td_status quantized_infer(td_call *call) {
    const td_view *a = &call->inputs[A], *b = &call->inputs[B];
    const td_finish_terms terms = terms_of(call);
    if (!terms.scale &&
        (terms.bias || terms.residual || ((const td_finishing_config *)call->config)->finish.activation))
        return td_fail(call->error, TD_INVALID_CONFIG,
                       "bias, residual and activation are for a float result, which needs a scale");
    if (a->rank == 0 || b->rank < 2 || a->shape[a->rank - 1] != b->shape[b->rank - 2] ||
        !shape_product(call, &call->outputs[0]))
        return td_fail(call->error, TD_SHAPE_MISMATCH,
                       "shapes %s and %s do not fit: the second must have two axes or more, the inner "
                       "extents must be equal, and the batch axes must broadcast",
                       td_shape_text(a).text, td_shape_text(b).text);
    TD_TRY(check_zero_point(call, A_ZERO, -1));
    TD_TRY(check_zero_point(call, B_ZERO, -2));
    return td_broadcast_terms(call, terms);
}

static td_status quantized_plan(td_call *call) {
    const td_view *a = &call->inputs[A], *b = &call->inputs[B], *result = &call->outputs[0];
    const double depth = (double)a->shape[a->rank - 1], count = (double)td_view_count(result);
    const double columns = (double)td_max(b->shape[b->rank - 1], 1), matrix = (depth + 8) * (columns + 64);
    const double matrices =
        b->rank == 2 ? 1 : count / columns / (double)(a->rank > 1 ? td_max(a->shape[a->rank - 2], 1) : 1);
    call->nanoseconds =
        300 + count / columns * matrix * 0.01 + matrices * matrix * (td_packed_input(call, B) ? 0.03 : 1);
    return TD_OK;
}

/* A zero point for each element of an operand, of which there is one for each line. */
static td_view zero_points(const td_call *call, int input, const td_view *like) {
    td_view zeros;
    if (!td_has_input(call, input)) {
        td_view_repeat(&zeros, like, NULL);
        return zeros;
    }
    zeros = call->inputs[input];
    td_view_broadcast(&zeros, like->rank, like->shape);
    return zeros;
}

/* Where a matrix of the batch begins. A view may lack the leading axes, or have extents of 1 there. */
static char *item_of(const td_view *view, const td_view *batch, int64_t item) {
    char *data = view->data;
    for (int axis = batch->rank - 1, own = view->rank - 3; own >= 0; item /= batch->shape[axis--], own--)
        data += item % batch->shape[axis] * td_product_stride(view, own);
    return data;
}

static void multiply_batch(const td_call *call, td_integer_product product, const td_view *a,
                           const td_view *batch) {
    const td_view *b = &call->inputs[B];
    const td_view a_zeros = zero_points(call, A_ZERO, a), b_zeros = zero_points(call, B_ZERO, b);
    td_view matrix = {NULL,
                      b->dtype,
                      2,
                      {product.depth, product.columns},
                      {b->strides[b->rank - 2], b->strides[b->rank - 1]}};
    void *packed = product.packed_b ? NULL : td_borrow(call->runtime, td_packed_byte_matrix_size(&matrix));
    const int64_t results = product.rows * product.columns;
    for (int64_t item = 0; item < td_view_count(batch); item++) {
        if (packed && (item == 0 || matrix.data != item_of(b, batch, item))) {
            matrix.data = item_of(b, batch, item);
            td_pack_byte_matrix(call->runtime, &matrix, packed);
            product.packed_b = packed;
        }
        product.a = item_of(a, batch, item);
        product.a_zeros = (td_zero_points){item_of(&a_zeros, batch, item),
                                           a->rank > 1 ? td_product_stride(&a_zeros, a->rank - 2) : 0};
        product.b_zeros =
            (td_zero_points){item_of(&b_zeros, batch, item), td_product_stride(&b_zeros, b->rank - 1)};
        td_multiply_integers(call->runtime, &product);
        product.finish.result = (float *)product.finish.result + results;
        if (product.finish.residual)
            product.finish.residual = (const float *)product.finish.residual + results;
    }
}

static td_status quantized_run(const td_call *call) {
    static const float one = 1;
    const td_view a = td_dense(call->runtime, &call->inputs[A]), *b = &call->inputs[B];
    td_view batch;
    td_finishing finishing;
    shape_product(call, &batch);
    td_begin_finishing(call, terms_of(call), &batch, &finishing);
    td_integer_product product = {a.dtype,
                                  b->dtype,
                                  a.rank > 1 ? a.shape[a.rank - 2] : 1,
                                  b->shape[b->rank - 2],
                                  b->shape[b->rank - 1],
                                  .packed_b = td_packed_input(call, B),
                                  .finish = finishing.finish};
    const td_view *scale = finishing.scale;
    if (td_has_input(call, SCALE)) product.scales = scale ? (const float *)scale->data : &one;
    if (scale) product.scale_stride = td_product_stride(scale, scale->rank - 1);

    batch.rank -= a.rank > 1 ? 2 : 1;
    if (b->rank == 2 &&
        (!td_has_input(call, A_ZERO) || td_view_count(&call->inputs[A_ZERO]) == 1)) { /* one tall matrix */
        product.rows *= td_view_count(&batch);
        for (int axis = 0; axis < batch.rank; axis++) batch.shape[axis] = 1;
    }
    multiply_batch(call, product, &a, &batch);
    td_end_finishing(call, &finishing);
    return TD_OK;
}

static size_t packed_size(const td_view *b) {
    return b->rank == 2 && td_dtype_in(b->dtype, TD_SET_BYTE) ? td_packed_byte_matrix_size(b) : 0;
}

static const td_packer *quantized_packer(__attribute__((unused)) const void *config, int input) {
    static const td_packer packer = {packed_size, td_pack_byte_matrix};
    return input == B ? &packer : NULL;
}

#define FLOAT_TERM(name)                                                                                     \
    { name, TD_ROLE_OWN, 1 << TD_FLOAT32, .optional = true }

const td_op td_quantized_matmul_ops[] = {
    {
        .name = "quantized_matmul",
        .doc = "(a - a_zero) @ (b - b_zero) for bytes, summed in int32, where nothing saturates: the sums "
               "are exact up to an inner extent of 33,025, and may wrap beyond. The shapes are matmul's, but "
               "b is not a vector. A zero point has its matrix's dtype, and is one for all, for each row of "
               "a or for each column of b. With a scale, the result is activation(sum * scale + bias + "
               "residual) in float32, as for linear.",
        .inputs = TD_TAKES({"a"}, {"b", TD_ROLE_OWN, TD_SET_BYTE}, {"a_zero", .optional = true},
                           {"b_zero", TD_ROLE_OWN, TD_SET_BYTE, .optional = true}, FLOAT_TERM("scale"),
                           FLOAT_TERM("bias"), FLOAT_TERM("residual")),
        .outputs = TD_GIVES("y"),
        .dtypes = TD_SET_BYTE,
        .keys = td_finishing_keys,
        .config_size = sizeof(td_finishing_config),
        .infer = quantized_infer,
        .plan = quantized_plan,
        .run = quantized_run,
        .packer = quantized_packer,
        .packed_suffices = true,
    },
    {0},
};
