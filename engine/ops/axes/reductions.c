/* Ops that reduce axes away. A row's variant is its td_reduction, or one of the moments. */
#include <math.h>

#include "engine/ops/axes/axis.h"
#include "kernels/axes/moments.h"
#include "kernels/axes/reduce.h"

typedef struct {
    td_ints axes;
    int64_t axis;
    bool keepdims;
    double correction, order;
} reduce_config;

enum { VARIANCE = TD_REDUCE_LOGSUMEXP + 1, DEVIATION, NORM };

#define KEEPDIMS_KEY                                                                                         \
    {                                                                                                        \
        "keepdims", TD_KEY_BOOL, offsetof(reduce_config, keepdims),                                          \
            .doc = "Leave each reduced axis in place, with extent 1."                                        \
    }

#define AXES_KEY                                                                                             \
    {                                                                                                        \
        "axes", TD_KEY_INTS, offsetof(reduce_config, axes), TD_OPTIONAL,                                     \
            .doc = "The axes to reduce. Without it all are reduced; an empty list reduces none."             \
    }

static const td_key reduce_keys[] = {AXES_KEY, KEEPDIMS_KEY, {0}};

static const td_key variance_keys[] = {
    AXES_KEY,
    KEEPDIMS_KEY,
    {"correction", TD_KEY_FLOAT, offsetof(reduce_config, correction),
     .doc = "Taken off the number of elements before dividing by it, as NumPy's ddof is; 1 for a sample. If "
            "nothing is left, the result is NaN."},
    {0},
};

static const td_key norm_keys[] = {
    AXES_KEY,
    KEEPDIMS_KEY,
    {"p", TD_KEY_FLOAT, offsetof(reduce_config, order), .fallback = 2,
     .doc = "The order, which is any number. Infinity gives the largest magnitude, minus infinity the "
            "smallest, and 0 counts the "
            "elements that are not zero."},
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

static td_status configure_moment(td_call *call) {
    const reduce_config *config = call->config;
    const bool is_norm = call->op->variant == NORM;
    if (!isnan(is_norm ? config->order : config->correction)) return TD_OK;
    return td_fail(call->error, TD_INVALID_CONFIG, "%s is NaN; expected a number",
                   is_norm ? "p" : "correction");
}

static td_status infer(td_call *call) {
    const reduce_config *config = call->config;
    const td_view *x = &call->inputs[0];
    td_view *out = &call->outputs[0];
    uint32_t axes;
    TD_TRY(find_axes(call, &axes));
    const int kind = call->op->variant;
    out->dtype =
        kind >= VARIANCE ? td_dtype_part(x->dtype) : td_reduction_dtype((td_reduction)kind, x->dtype);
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
    const int kind = call->op->variant;
    double each = kind == NORM ? td_norm_nanoseconds(x->dtype, ((const reduce_config *)call->config)->order)
                  : kind >= VARIANCE ? td_variance_nanoseconds(x->dtype)
                                     : td_reduction_nanoseconds((td_reduction)kind, x->dtype);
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

static td_status run_moment(const td_call *call) {
    const reduce_config *config = call->config;
    uint32_t axes;
    TD_TRY(find_axes(call, &axes));
    if (call->op->variant == NORM)
        td_norm(call->runtime, call->inputs, axes, config->order, call->outputs[0].data);
    else
        td_variance(call->runtime, call->inputs, axes, config->correction, call->op->variant == DEVIATION,
                    call->outputs[0].data);
    return TD_OK;
}

#define STEPS(kind)                                                                                          \
    .inputs = TD_TAKES({"x"}), .config_size = sizeof(reduce_config), .infer = infer, .plan = plan,           \
    .variant = (kind)
#define REDUCES(kind) STEPS(kind), .outputs = TD_GIVES("y"), .keys = reduce_keys, .run = run
#define LOCATES(kind) STEPS(kind), .outputs = TD_GIVES("indices"), .keys = locate_keys, .run = run
#define MOMENT(kind, list)                                                                                   \
    STEPS(kind), .outputs = TD_GIVES("y"), .dtypes = TD_SET_INEXACT, .keys = (list),                         \
                 .configure = configure_moment, .run = run_moment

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
    {.name = "var",
     .doc = "The variance over axes: the mean squared distance from the mean. It is real for complex x too, "
            "and stays accurate when the mean is far larger than the spread.",
     MOMENT(VARIANCE, variance_keys)},
    {.name = "std",
     .doc = "The standard deviation over axes, which is the root of var. It is right even where var would "
            "overflow or underflow.",
     MOMENT(DEVIATION, variance_keys)},
    {.name = "norm",
     .doc = "The vector norm sum(abs(x)^p)^(1/p) of all the elements along axes, so over two axes "
            "the default is Frobenius's. It is real, and overflows or underflows only by its final value.",
     MOMENT(NORM, norm_keys)},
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
