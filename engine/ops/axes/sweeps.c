/* Ops that keep the shape and work along an axis. A row's variant is its td_sweep_kind. */
#include "engine/ops/axes/axis.h"
#include "kernels/axes/reduce.h"
#include "kernels/axes/sweep.h"

typedef struct {
    int64_t axis;
    double epsilon;
} sweep_config;

static const td_key sweep_keys[] = {
    {"axis", TD_KEY_INT, offsetof(sweep_config, axis), .fallback = -1, .doc = "The axis to work along."},
    {0},
};

static const td_key layer_norm_keys[] = {
    {"axis", TD_KEY_INT, offsetof(sweep_config, axis), .fallback = -1,
     .doc = "The first of the trailing axes that are normalized together."},
    {"epsilon", TD_KEY_FLOAT, offsetof(sweep_config, epsilon), .fallback = 1e-5,
     .doc = "Added under the square root; not negative."},
    {0},
};

static td_status configure_layer_norm(td_call *call) {
    const sweep_config *config = call->config;
    if (config->epsilon >= 0) return TD_OK;
    return td_fail(call->error, TD_INVALID_CONFIG, "epsilon is %g; it must be 0 or more", config->epsilon);
}

static bool broadcasts_to(const td_view *operand, const td_view *x) {
    if (operand->rank > x->rank) return false;
    for (int back = 1; back <= operand->rank; back++) {
        int64_t extent = operand->shape[operand->rank - back];
        if (extent != 1 && extent != x->shape[x->rank - back]) return false;
    }
    return true;
}

static td_status infer(td_call *call) {
    const sweep_config *config = call->config;
    const td_view *x = &call->inputs[0];
    int axis;
    TD_TRY(td_resolve_axis(call, "axis", config->axis, x->rank, &axis));
    for (int i = 1; i < call->input_count; i++)
        if (td_has_input(call, i) && !broadcasts_to(&call->inputs[i], x))
            return td_fail(
                call->error, TD_SHAPE_MISMATCH, "%s has shape %s, which does not broadcast to x's shape %s",
                call->op->inputs[i].name, td_shape_text(&call->inputs[i]).text, td_shape_text(x).text);
    td_set_shape(&call->outputs[0], td_reduction_dtype(TD_REDUCE_SUM, x->dtype), x->rank, x->shape);
    return TD_OK;
}

/* Every row has a fixed cost too. */
static td_status plan(td_call *call) {
    const td_view *x = &call->inputs[0];
    double each = td_sweep_nanoseconds((td_sweep_kind)call->op->variant, x->dtype);
    each += 20 / (double)td_max(x->shape[x->rank - 1], 1);
    call->nanoseconds = each * (double)td_view_count(x) + td_densify_nanoseconds(call);
    return TD_OK;
}

static td_status run(const td_call *call) {
    const sweep_config *config = call->config;
    td_sweep(call->runtime, (td_sweep_kind)call->op->variant, &call->inputs[0],
             td_checked_axis(call, config->axis), &call->outputs[0]);
    return TD_OK;
}

static td_status run_layer_norm(const td_call *call) {
    const sweep_config *config = call->config;
    const td_view *scale = td_has_input(call, 1) ? &call->inputs[1] : NULL;
    const td_view *bias = td_has_input(call, 2) ? &call->inputs[2] : NULL;
    td_layer_norm(call->runtime, &call->inputs[0], td_checked_axis(call, config->axis), scale, bias,
                  config->epsilon, &call->outputs[0]);
    return TD_OK;
}

static td_status run_rms_norm(const td_call *call) {
    const sweep_config *config = call->config;
    td_rms_norm(call->runtime, &call->inputs[0], td_checked_axis(call, config->axis),
                td_has_input(call, 1) ? &call->inputs[1] : NULL, config->epsilon, &call->outputs[0]);
    return TD_OK;
}

#define STEPS(kind)                                                                                          \
    .outputs = TD_GIVES("y"), .config_size = sizeof(sweep_config), .infer = infer, .plan = plan,             \
    .variant = (kind)
#define SWEEPS(kind) STEPS(kind), .inputs = TD_TAKES({"x"}), .keys = sweep_keys, .run = run

const td_op td_sweep_ops[] = {
    {.name = "cumsum",
     .doc = "The running sum along an axis, each element included. Its dtype and accuracy are those of "
            "reduce_sum.",
     .dtypes = TD_SET_ALL,
     SWEEPS(TD_SWEEP_CUMSUM)},
    {.name = "cumprod",
     .doc = "The running product along an axis, each element included. Its dtype is that of reduce_prod, and "
            "as there, a float result is not spoilt by an earlier one that overflowed or underflowed.",
     .dtypes = TD_SET_ALL,
     SWEEPS(TD_SWEEP_CUMPROD)},
    {.name = "softmax",
     .doc = "exp(x) divided by its sum along an axis, shifted by the maximum so that nothing overflows. An "
            "element "
            "of -inf gives exactly 0. A line that holds NaN, +inf or only -inf gives NaN throughout.",
     .dtypes = TD_SET_FLOAT,
     SWEEPS(TD_SWEEP_SOFTMAX)},
    {.name = "log_softmax",
     .doc =
         "x minus its logsumexp along an axis. An element of -inf stays -inf. A line that holds NaN, +inf or "
         "only -inf gives NaN throughout.",
     .dtypes = TD_SET_FLOAT,
     SWEEPS(TD_SWEEP_LOG_SOFTMAX)},
    {.name = "layer_norm",
     .doc = "(x - mean) / sqrt(variance + epsilon) * scale + bias, with the mean and the population variance "
            "taken "
            "over axis and all later axes. scale and bias broadcast to x. It stays accurate when the mean is "
            "far "
            "larger than the spread.",
     .inputs = TD_TAKES({"x"}, {"scale", .optional = true}, {"bias", .optional = true}),
     .dtypes = TD_SET_FLOAT,
     .keys = layer_norm_keys,
     .configure = configure_layer_norm,
     .run = run_layer_norm,
     STEPS(TD_SWEEP_LAYER_NORM)},
    {.name = "rms_norm",
     .doc = "x / sqrt(mean(x * x) + epsilon) * scale, with the mean taken over axis and all later axes. "
            "scale broadcasts to x. The squares never overflow, and a line that holds an infinity gives NaN.",
     .inputs = TD_TAKES({"x"}, {"scale", .optional = true}),
     .dtypes = TD_SET_FLOAT,
     .keys = layer_norm_keys,
     .configure = configure_layer_norm,
     .run = run_rms_norm,
     STEPS(TD_SWEEP_LAYER_NORM)},
    {0},
};
