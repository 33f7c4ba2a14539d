/* The distinct elements of a tensor. The three ops differ in how much they tell, and so in what they cost. */
#include "engine/ops/shape/vectors.h"
#include "kernels/selection/distinct.h"

enum { VALUES, INDICES, INVERSE, ALL_OUTPUTS = 4 }; /* the counts come last */

static td_status unique_infer(td_call *call) {
    const td_view *x = call->inputs;
    for (int i = 0; i < call->output_count; i++) {
        if (i == INVERSE)
            td_set_shape(&call->outputs[i], TD_INT64, x->rank, x->shape);
        else
            td_set_shape(&call->outputs[i], i == VALUES ? x->dtype : TD_INT64, 1,
                         (int64_t[]){TD_UNKNOWN_EXTENT});
    }
    return TD_OK;
}

static td_status unique_plan(td_call *call) {
    call->nanoseconds = 10 * (double)call->output_count * (double)td_view_count(call->inputs);
    return TD_OK;
}

static td_status unique_run(const td_call *call) {
    td_runtime *runtime = call->runtime;
    const td_view x = td_flat(runtime, call->inputs), *outputs = call->outputs;
    const bool tells_all = call->output_count == ALL_OUTPUTS;
    const td_distinct distinct = td_find_distinct(runtime, &x, tells_all);
    for (int i = 0; i < call->output_count; i++)
        if (i != INVERSE) TD_TRY(td_size_output(call, i, &distinct.firsts.count));
    td_distinct_values(runtime, &distinct, &outputs[VALUES]);
    if (call->output_count > 1)
        td_distinct_counts(runtime, &distinct, (int64_t *)outputs[call->output_count - 1].data);
    if (tells_all) {
        td_distinct_indices(runtime, &distinct, &outputs[INDICES]);
        td_distinct_inverse(runtime, &distinct, (int64_t *)outputs[INVERSE].data);
    }
    return TD_OK;
}

#define UNIQUE_OP                                                                                            \
    .inputs = TD_TAKES({"x"}), .dtypes = TD_SET_ALL, .sizes_outputs = true, .infer = unique_infer,           \
    .plan = unique_plan, .run = unique_run

const td_op td_unique_ops[] = {
    {"unique",
     "The distinct elements of x, as a sorted vector. Every NaN is distinct and comes last. The two zeros "
     "are "
     "one value, which has the sign of the first. Complex numbers are sorted by their real parts, then by "
     "the "
     "imaginary ones.",
     UNIQUE_OP, .outputs = TD_GIVES("values")},
    {"unique_counts", "The values that unique gives, and how often each occurs, as int64.", UNIQUE_OP,
     .outputs = TD_GIVES("values", "counts")},
    {"unique_all",
     "The values that unique gives, and three int64 tensors: the row-major position where each first occurs, "
     "the position among the values of each element of x, in the shape of x, and how often each value "
     "occurs.",
     UNIQUE_OP, .outputs = TD_GIVES("values", "indices", "inverse", "counts")},
    {0},
};
