/* matmul and gemm. */
#include "engine/ops/products/products.h"
#include "kernels/products/packed.h"
#include "kernels/products/scale.h"

typedef struct {
    int semiring;
} matmul_config;

static const td_key matmul_keys[] = {TD_SEMIRING_KEY(matmul_config), {0}};

static int batch_rank(const td_view *view) { return view->rank > 2 ? view->rank - 2 : 0; }

static td_status matmul_infer(td_call *call) {
    const td_view *a = &call->inputs[0], *b = &call->inputs[1];
    td_view *result = &call->outputs[0];
    TD_TRY(td_check_semiring_dtype(call, ((const matmul_config *)call->config)->semiring));
    if (a->rank == 0 || b->rank == 0)
        return td_fail(call->error, TD_SHAPE_MISMATCH,
                       "shapes %s and %s must both have an axis; mul takes scalars", td_shape_text(a).text,
                       td_shape_text(b).text);
    if (a->shape[a->rank - 1] != b->shape[batch_rank(b)])
        return td_fail(
            call->error, TD_SHAPE_MISMATCH,
            "shapes %s and %s do not fit: the inner extents %" PRId64 " and %" PRId64 " must be equal",
            td_shape_text(a).text, td_shape_text(b).text, a->shape[a->rank - 1], b->shape[batch_rank(b)]);
    td_set_shape(result, a->dtype, batch_rank(a), a->shape);
    if (!td_broadcast_shape(result, batch_rank(b), b->shape))
        return td_fail(call->error, TD_SHAPE_MISMATCH, "the batch axes of shapes %s and %s do not broadcast",
                       td_shape_text(a).text, td_shape_text(b).text);
    if (a->rank > 1) result->shape[result->rank++] = a->shape[a->rank - 2];
    if (b->rank > 1) result->shape[result->rank++] = b->shape[b->rank - 1];
    return TD_OK;
}

static td_status matmul_plan(td_call *call) {
    const td_semiring semiring = ((const matmul_config *)call->config)->semiring;
    const td_view *a = &call->inputs[0], *b = &call->inputs[1], *result = &call->outputs[0];
    td_contraction product;
    td_contraction_begin(&product, semiring, a->dtype);
    const int batches = result->rank - (a->rank > 1) - (b->rank > 1);
    for (int axis = 0; axis < batches; axis++)
        td_contraction_add(&product, result->shape[axis],
                           td_product_stride(a, axis - batches + batch_rank(a)),
                           td_product_stride(b, axis - batches + batch_rank(b)), result->strides[axis]);
    td_contraction_add(&product, a->shape[a->rank - 1], a->strides[a->rank - 1], b->strides[batch_rank(b)],
                       0);
    if (b->rank > 1) {
        product.packed_columns = product.rank;
        td_contraction_add(&product, b->shape[b->rank - 1], 0, b->strides[b->rank - 1], 1);
    }
    if (a->rank > 1)
        td_contraction_add(&product, a->shape[a->rank - 2], a->strides[a->rank - 2], 0,
                           result->strides[batches]);
    return td_plan_single_product(call, &product);
}

static td_status matmul_run(const td_call *call) {
    return td_run_single_product(call, ((const matmul_config *)call->config)->semiring);
}

typedef struct {
    double alpha, beta;
    bool trans_a, trans_b;
} gemm_config;

static const td_key gemm_keys[] = {
    {"alpha", TD_KEY_FLOAT, offsetof(gemm_config, alpha), .fallback = 1,
     .doc = "Scales the product. A NaN in the product stays NaN when this is 0."},
    {"beta", TD_KEY_FLOAT, offsetof(gemm_config, beta), .fallback = 1,
     .doc = "Scales c, which is not read when this is 0."},
    {"trans_a", TD_KEY_BOOL, offsetof(gemm_config, trans_a),
     .doc = "Transposes a first, without conjugating."},
    {"trans_b", TD_KEY_BOOL, offsetof(gemm_config, trans_b),
     .doc = "Transposes b first, without conjugating."},
    {0},
};

static bool broadcasts_to(const td_view *view, const td_view *matrix) {
    if (view->rank > 2) return false;
    for (int axis = 0; axis < view->rank; axis++)
        if (view->shape[axis] != 1 && view->shape[axis] != matrix->shape[axis + 2 - view->rank]) return false;
    return true;
}

static td_status gemm_infer(td_call *call) {
    const gemm_config *config = call->config;
    const td_view *a = &call->inputs[0], *b = &call->inputs[1];
    td_view *result = &call->outputs[0];
    if (a->rank != 2 || b->rank != 2)
        return td_fail(call->error, TD_SHAPE_MISMATCH,
                       "shapes %s and %s must both have rank 2; matmul takes vectors and batches",
                       td_shape_text(a).text, td_shape_text(b).text);
    if (a->shape[!config->trans_a] != b->shape[config->trans_b])
        return td_fail(
            call->error, TD_SHAPE_MISMATCH,
            "shapes %s%s and %s%s do not fit: the inner extents %" PRId64 " and %" PRId64 " must be equal",
            td_shape_text(a).text, config->trans_a ? " (transposed)" : "", td_shape_text(b).text,
            config->trans_b ? " (transposed)" : "", a->shape[!config->trans_a], b->shape[config->trans_b]);
    td_set_shape(result, a->dtype, 2, (int64_t[]){a->shape[config->trans_a], b->shape[!config->trans_b]});
    if (td_has_input(call, 2) && !broadcasts_to(&call->inputs[2], result))
        return td_fail(call->error, TD_SHAPE_MISMATCH,
                       "c has shape %s, which does not broadcast to the product's %s",
                       td_shape_text(&call->inputs[2]).text, td_shape_text(result).text);
    return TD_OK;
}

static td_view transposed(const td_view *b) {
    return (td_view){b->data, b->dtype, 2, {b->shape[1], b->shape[0]}, {b->strides[1], b->strides[0]}};
}

static size_t transposed_bytes(const td_view *b) {
    if (b->rank != 2) return 0;
    const td_view view = transposed(b);
    return td_packed_bytes(&view);
}

static void pack_transposed(td_runtime *runtime, const td_view *b, void *packed) {
    const td_view view = transposed(b);
    td_pack(runtime, &view, packed);
}

static const td_packer *gemm_packer(const void *config, int input) {
    static const td_packer transposing = {transposed_bytes, pack_transposed};
    return input == 1 && ((const gemm_config *)config)->trans_b ? &transposing
                                                                : td_pack_second_input(config, input);
}

static bool adds(const td_call *call) {
    return td_has_input(call, 2) && ((const gemm_config *)call->config)->beta != 0;
}

static bool scales(const td_call *call) {
    return adds(call) || ((const gemm_config *)call->config)->alpha != 1;
}

/* A half result that is scaled stays in float32 until then, so that it is rounded once. */
static bool rounds_later(const td_call *call) {
    return scales(call) && td_dtype_in(call->outputs[0].dtype, TD_SET_HALF);
}

static td_status gemm_plan(td_call *call) {
    const gemm_config *config = call->config;
    const td_view *a = &call->inputs[0], *b = &call->inputs[1], *result = &call->outputs[0];
    td_contraction product;
    td_contraction_begin(&product, TD_PLUS_TIMES, a->dtype);
    td_contraction_add(&product, b->shape[config->trans_b], a->strides[!config->trans_a],
                       b->strides[config->trans_b], 0);
    td_contraction_add(&product, result->shape[1], 0, b->strides[!config->trans_b], 1);
    td_contraction_add(&product, result->shape[0], a->strides[config->trans_a], 0, result->strides[0]);
    product.packed_columns = 1;
    if (rounds_later(call)) product.dtypes[TD_RESULT] = TD_FLOAT32;
    return td_plan_single_product(call, &product);
}

static td_status gemm_run(const td_call *call) {
    const gemm_config *config = call->config;
    const td_view *result = &call->outputs[0];
    void *product = result->data;
    if (rounds_later(call))
        product = td_borrow(call->runtime, td_size_mul((size_t)td_view_count(result), sizeof(float)));
    td_contract(call->runtime, call->state, call->inputs[0].data, call->inputs[1].data,
                td_packed_input(call, 1), product);
    if (!scales(call)) return TD_OK;

    td_view addend;
    if (adds(call)) {
        addend = call->inputs[2];
        td_view_broadcast(&addend, 2, result->shape);
    }
    td_scale(call->runtime,
             &(td_scaling){result, adds(call) ? &addend : NULL, product, config->alpha, config->beta});
    return TD_OK;
}

const td_op td_matmul_ops[] = {
    {
        .name = "matmul",
        .doc =
            "The matrix product over the last two axes; the axes before them broadcast. A vector on the left "
            "is a row and one on the right a column, and the result lacks that axis. Integers wrap, and half "
            "floats are summed in float32 and rounded once. It is faster when b was put with pack.",
        .inputs = TD_TAKES({"a"}, {"b"}),
        .outputs = TD_GIVES("product"),
        .dtypes = TD_SET_ALL,
        .keys = matmul_keys,
        .config_size = sizeof(matmul_config),
        .infer = matmul_infer,
        .plan = matmul_plan,
        .run = matmul_run,
        .packer = td_pack_second_input,
    },
    {
        .name = "gemm",
        .doc =
            "alpha * a @ b + beta * c for two matrices, with an optional c that broadcasts to the result. It "
            "is faster when b was put with pack and is not transposed.",
        .inputs = TD_TAKES({"a"}, {"b"}, {"c", .optional = true}),
        .outputs = TD_GIVES("result"),
        .dtypes = TD_SET_INEXACT,
        .keys = gemm_keys,
        .config_size = sizeof(gemm_config),
        .infer = gemm_infer,
        .plan = gemm_plan,
        .run = gemm_run,
        .packer = gemm_packer,
    },
    {0},
};
