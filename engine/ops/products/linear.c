#include "engine/ops/products/finishing.h"
#include "engine/ops/products/products.h"

enum { X, W, BIAS, RESIDUAL };

static td_finish_terms terms_of(const td_call *call) {
    return (td_finish_terms){.bias = td_optional_input(call, BIAS),
                             .residual = td_optional_input(call, RESIDUAL)};
}

static void shape_product(const td_call *call, td_view *product) {
    const td_view *x = &call->inputs[X];
    td_set_shape(product, x->dtype, x->rank, x->shape);
    product->shape[x->rank - 1] = call->inputs[W].shape[1];
}

static td_status linear_infer(td_call *call) {
    const td_view *x = &call->inputs[X], *w = &call->inputs[W];
    if (x->rank == 0 || w->rank != 2 || x->shape[x->rank - 1] != w->shape[0])
        return td_fail(call->error, TD_SHAPE_MISMATCH,
                       "shapes %s and %s do not fit: the second must be a matrix, with a row for each "
                       "element along the last axis of the first",
                       td_shape_text(x).text, td_shape_text(w).text);
    shape_product(call, &call->outputs[0]);
    return td_broadcast_terms(call, terms_of(call));
}

static td_status linear_plan(td_call *call) {
    const td_view *x = &call->inputs[X], *w = &call->inputs[W];
    if (td_view_count(&call->outputs[0]) == 0) return TD_OK;
    td_view result;
    shape_product(call, &result);
    td_view_set_row_major(&result);
    const int64_t *strides = td_packed_input(call, W) ? (int64_t[]){w->shape[1], 1} : w->strides;
    td_contraction product;
    td_contraction_begin(&product, TD_PLUS_TIMES, x->dtype);
    td_contraction_add(&product, w->shape[0], x->strides[x->rank - 1], strides[0], 0);
    td_contraction_add(&product, w->shape[1], 0, strides[1], 1);
    for (int axis = 0; axis < x->rank - 1; axis++)
        td_contraction_add(&product, x->shape[axis], td_product_stride(x, axis), 0, result.strides[axis]);
    product.packed_columns = 1;
    TD_TRY(td_plan_single_product(call, &product));
    call->nanoseconds += 0.2 * (double)td_view_count(&call->outputs[0]);
    return TD_OK;
}

static td_status linear_run(const td_call *call) {
    td_view product;
    td_finishing finishing;
    shape_product(call, &product);
    td_begin_finishing(call, terms_of(call), &product, &finishing);
    const td_finish *finish = &finishing.finish;
    if (td_packed_input(call, W)) {
        td_contract_and_finish(call->runtime, call->state, call->inputs[X].data, td_packed_input(call, W),
                               finish);
    } else {
        const int64_t columns = call->inputs[W].shape[1];
        td_contract(call->runtime, call->state, call->inputs[X].data, call->inputs[W].data, NULL,
                    finish->result);
        td_finish_matrix(call->runtime, finish, td_view_count(&product) / columns, columns);
    }
    td_end_finishing(call, &finishing);
    return TD_OK;
}

const td_op td_linear_ops[] = {
    {
        .name = "linear",
        .doc = "A dense layer: activation(x @ w + bias + residual), for x [..., inputs] and w [inputs, "
               "outputs]. bias is one row, and both it and residual broadcast with the product. A prepared "
               "graph turns matmul by a constant matrix, and what follows it, into this.",
        .inputs = TD_TAKES({"x"}, {"w"}, {"bias", .optional = true}, {"residual", .optional = true}),
        .outputs = TD_GIVES("y"),
        .dtypes = TD_SET_FLOAT & ~TD_SET_HALF,
        .keys = td_finishing_keys,
        .config_size = sizeof(td_finishing_config),
        .infer = linear_infer,
        .plan = linear_plan,
        .run = linear_run,
        .packer = td_pack_second_input,
        .packed_suffices = true,
    },
    {0},
};
