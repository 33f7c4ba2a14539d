#include "engine/ops/products/products.h"

const char *const td_semiring_names[] = {
    [TD_PLUS_TIMES] = "plus_times", [TD_MAX_PLUS] = "max_plus", [TD_MIN_PLUS] = "min_plus",
    [TD_MAX_TIMES] = "max_times",   [TD_MAX_MIN] = "max_min",   [TD_LOG_SUM_EXP] = "log_sum_exp",
    [TD_OR_AND] = "or_and",         [TD_SEMIRING_COUNT] = NULL,
};

td_status td_check_semiring_dtype(const td_call *call, td_semiring semiring) {
    const td_dtype dtype = call->inputs[0].dtype;
    if (td_require_dtype(call, dtype, td_semiring_dtypes(semiring)) == TD_OK) return TD_OK;
    return td_error_prefix(call->error, "with semiring %s%s, ", td_semiring_names[semiring],
                           dtype == TD_BOOL ? " (or_and is the one for bool)" : "");
}

/* NaN if there is one. */
static double smallest_element(td_runtime *runtime, const td_view *view) {
    double element;
    td_contraction minimum;
    td_contraction_begin(&minimum, TD_MIN_PLUS, view->dtype);
    minimum.is_unary = true;
    for (int axis = 0; axis < view->rank; axis++)
        td_contraction_add(&minimum, view->shape[axis], view->strides[axis], 0, 0);
    void *memory = td_borrow(runtime, td_product_plan_bytes(&minimum));
    td_contract(runtime, td_plan_product(memory, &minimum), view->data, NULL, NULL, &element);
    td_give_back(runtime, memory);
    return td_scalar_real(td_scalar_load(view->dtype, &element));
}

/* With a negative factor the product no longer distributes over max, and the result would depend on the order
 * of the work. */
td_status td_check_semiring_values(const td_call *call, td_semiring semiring) {
    if (semiring != TD_MAX_TIMES) return TD_OK;
    for (int i = 0; i < call->input_count; i++) {
        const double smallest = smallest_element(call->runtime, &call->inputs[i]);
        if (smallest < 0)
            return td_fail(call->error, TD_INVALID_VALUE,
                           "input %d holds %g; the max_times semiring takes no negative values", i, smallest);
    }
    return TD_OK;
}

td_status td_plan_contraction(td_call *call, td_contraction *contraction, const td_product_plan **plan) {
    if (contraction->packed_columns && !td_packed_input(call, 1)) contraction->packed_columns = 0;
    void *memory = td_call_allocate(call, 1, td_product_plan_bytes(contraction));
    if (!memory) return call->error->code;
    *plan = td_plan_product(memory, contraction);
    call->nanoseconds += td_contraction_nanoseconds(contraction);
    call->kernel = td_product_driver(*plan);
    return TD_OK;
}

td_status td_plan_single_product(td_call *call, td_contraction *contraction) {
    const td_product_plan *plan = NULL;
    call->nanoseconds = 0;
    TD_TRY(td_plan_contraction(call, contraction, &plan));
    call->state = (void *)plan;
    return TD_OK;
}

td_status td_run_single_product(const td_call *call, td_semiring semiring) {
    TD_TRY(td_check_semiring_values(call, semiring));
    td_contract(call->runtime, call->state, call->inputs[0].data, call->inputs[1].data,
                td_packed_input(call, 1), call->outputs[0].data);
    return TD_OK;
}
