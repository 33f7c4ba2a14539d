/* Ops that reduce axes away. A row's variant is its td_reduction. */
#include "engine/ops/axes/axis.h"
#include "kernels/axes/reduce.h"

typedef struct {
    td_ints axes;
    int64_t axis;
    bool keepdims;
} reduce_config;

#define KEEPDIMS_KEY                                                                                         \
    {                                                                                                        \
        "keepdims", TD_KEY_BOOL, offsetof(reduce_config, keepdims),                                          \
            .doc = "Leave each reduced axis in place, with extent 1."                                        \
    }

static const td_key reduce_keys[] = {
    {"axes", TD_KEY_INTS, offsetof(reduce_config, axes), TD_OPTIONAL,
     .doc = "The axes to reduce. Without it all are reduced; an empty list reduces none."},
    KEEPDIMS_KEY,
    {0},
};

static const td_key locate_keys[] = {
    {"axis", TD_KEY_INT, offsetof(reduce_config, axis), TD_OPTIONAL,
     .doc = "The axis to search. Without it the index counts through the whole tensor in row-major order."},
    KEEPDIMS_KEY,
    {0},
};

static bool locates(const td_call *call) { return call->op->keys == locate_keys; }

static td_status find_axes(const td_call *call, uint32_t *mask) {
    const reduce_config *config = call->config;
    int rank = call->inputs[0].rank;
    const char *key = call->op->keys[0].name;
    *mask = (uint32_t)((1ULL << rank) - 1);
    if (!td_has_key(call, key)) return TD_OK;
    return td_resolve_axes(call, key, locates(call) ? (td_ints){&config->axis, 1} : config->axes, rank, NULL,
                           mask);
}

static td_status infer(td_call *call) {
    const reduce_config *config = call->config;
    const td_view *x = &call->inputs[0];
    td_view *out = &call->outputs[0];
    uint32_t axes;
    TD_TRY(find_axes(call, &axes));
    out->dtype = td_reduction_dtype((td_reduction)call->op->variant, x->dtype);
    out->rank = 0;
    for (int axis = 0; axis < x->rank; axis++) {
        bool is_reduced = axes >> axis & 1;
        if (is_reduced && x->shape[axis] == 0 && locates(call))
            return td_fail(call->error, TD_INVALID_VALUE,
                           "axis %d of shape %s is empty, so there is no index to give", axis,
                           td_shape_text(x).text);
        if (!is_reduced || config->keepdims) out->shape[out->rank++] = is_reduced ? 1 : x->shape[axis];
    }
    return TD_OK;
}

/* Short runs are gathered, which costs more than the arithmetic. */
static td_status plan(td_call *call) {
    const td_view *x = &call->inputs[0];
    double each = td_reduction_nanoseconds((td_reduction)call->op->variant, x->dtype);
    double outputs = (double)td_view_count(&call->outputs[0]);
    if (outputs > 1 && x->shape[x->rank - 1] < 32) each += 0.5;
    call->nanoseconds = each * ((double)td_view_count(x) + 8 * outputs) + td_densify_nanoseconds(call);
    return TD_OK;
}

static td_status run(const td_call *call) {
    const td_view *x = &call->inputs[0];
    uint32_t axes;
    TD_TRY(find_axes(call, &axes));
    if (td_reduce(call->runtime, (td_reduction)call->op->variant, x, axes, call->outputs[0].data))
        return TD_OK;
    return td_fail(
        call->error, TD_INVALID_VALUE,
        "x, of shape %s, holds a NaN, which has no place in the order; replace it with is_nan and select",
        td_shape_text(x).text);
}

#define STEPS                                                                                                \
    .inputs = TD_TAKES({"x"}), .config_size = sizeof(reduce_config), .infer = infer, .plan = plan, .run = run
#define REDUCES(kind) STEPS, .outputs = TD_GIVES("y"), .keys = reduce_keys, .variant = (kind)
#define LOCATES(kind) STEPS, .outputs = TD_GIVES("indices"), .keys = locate_keys, .variant = (kind)

const td_op td_reduction_ops[] = {
    {.name = "reduce_sum",
     .doc = "The sum over axes. Bool and signed integers give int64 and unsigned ones uint64, which wrap. "
            "Floats "
            "are added in float64, and float64 with its rounding errors carried along, so the error does not "
            "grow "
            "with the length. The sum of nothing is 0.",
     .dtypes = TD_SET_ALL,
     REDUCES(TD_REDUCE_SUM)},
    {.name = "reduce_prod",
     .doc =
         "The product over axes. Bool and signed integers give int64 and unsigned ones uint64, which wrap. A "
         "float product overflows or underflows by its final value, not on the way. The product of nothing "
         "is 1.",
     .dtypes = TD_SET_ALL,
     REDUCES(TD_REDUCE_PRODUCT)},
    {.name = "reduce_mean",
     .doc = "The mean over axes, summed as accurately as in reduce_sum. The mean of nothing is NaN.",
     .dtypes = TD_SET_INEXACT,
     REDUCES(TD_REDUCE_MEAN)},
    {.name = "reduce_max",
     .doc = "The largest element over axes, or NaN if there is one. Of nothing it is -inf, or the dtype's "
            "lowest value.",
     .dtypes = TD_SET_REAL | TD_SET_BOOL,
     REDUCES(TD_REDUCE_MAX)},
    {.name = "reduce_min",
     .doc = "The smallest element over axes, or NaN if there is one. Of nothing it is +inf, or the dtype's "
            "highest value.",
     .dtypes = TD_SET_REAL | TD_SET_BOOL,
     REDUCES(TD_REDUCE_MIN)},
    {.name = "logsumexp",
     .doc = "log(sum(exp(x))) over axes, shifted by the maximum so that nothing overflows. Of nothing, or of "
            "only "
            "-inf, it is -inf.",
     .dtypes = TD_SET_FLOAT,
     REDUCES(TD_REDUCE_LOGSUMEXP)},
    {.name = "argmax",
     .doc = "The int64 index of the largest element, the first among equals. A NaN or an empty axis is "
            "invalid_value.",
     .dtypes = TD_SET_REAL | TD_SET_BOOL,
     LOCATES(TD_REDUCE_ARGMAX)},
    {.name = "argmin",
     .doc = "The int64 index of the smallest element, the first among equals. A NaN or an empty axis is "
            "invalid_value.",
     .dtypes = TD_SET_REAL | TD_SET_BOOL,
     LOCATES(TD_REDUCE_ARGMIN)},
    {0},
};
