/* Ops that order the elements along an axis. */
#include "engine/ops/axes/axis.h"
#include "kernels/axes/sort.h"

typedef struct {
    int64_t axis, k;
    bool descending;
    int side;
} sort_config;

enum { VALUES, INDICES };

#define AXIS_KEY                                                                                             \
    { "axis", TD_KEY_INT, offsetof(sort_config, axis), .fallback = -1, .doc = "The axis to order." }

static const td_key sort_keys[] = {
    AXIS_KEY,
    {"descending", TD_KEY_BOOL, offsetof(sort_config, descending), .doc = "Put the largest first."},
    {0},
};

static const td_key top_k_keys[] = {
    {"k", TD_KEY_COUNT, offsetof(sort_config, k), TD_REQUIRED,
     .doc = "How many to keep; at most the axis's extent."},
    AXIS_KEY,
    {"largest", TD_KEY_BOOL, offsetof(sort_config, descending), .fallback = true,
     .doc = "False keeps the smallest."},
    {0},
};

enum { LEFT, RIGHT };
static const char *const sides[] = {[LEFT] = "left", [RIGHT] = "right", NULL};

static const td_key search_keys[] = {
    {"side", TD_KEY_CHOICE, offsetof(sort_config, side), .choices = sides,
     .doc = "Whether a value goes before the elements that equal it, or after them."},
    {0},
};

static td_status infer_sort(td_call *call) {
    const sort_config *config = call->config;
    const td_view *x = &call->inputs[0];
    int axis;
    TD_TRY(td_resolve_axis(call, "axis", config->axis, x->rank, &axis));
    td_set_shape(&call->outputs[0], call->op->variant == INDICES ? TD_INT64 : x->dtype, x->rank, x->shape);
    return TD_OK;
}

static td_status infer_top_k(td_call *call) {
    const sort_config *config = call->config;
    const td_view *x = &call->inputs[0];
    int axis;
    TD_TRY(td_resolve_axis(call, "axis", config->axis, x->rank, &axis));
    if (config->k > x->shape[axis])
        return td_fail(call->error, TD_SHAPE_MISMATCH,
                       "k is %" PRId64 ", but axis %d of shape %s has only %" PRId64 " elements", config->k,
                       axis, td_shape_text(x).text, x->shape[axis]);
    td_set_shape(&call->outputs[VALUES], x->dtype, x->rank, x->shape);
    call->outputs[VALUES].shape[axis] = config->k;
    td_set_shape(&call->outputs[INDICES], TD_INT64, x->rank, call->outputs[VALUES].shape);
    return TD_OK;
}

static td_status plan_sort(td_call *call) {
    call->nanoseconds = 10 * (double)td_view_count(&call->inputs[0]);
    return TD_OK;
}

/* A scan, and the sorting of some candidates for each line. */
static td_status plan_top_k(td_call *call) {
    const sort_config *config = call->config;
    double kept = (double)td_view_count(&call->outputs[VALUES]), lines = kept / (double)td_max(config->k, 1);
    call->nanoseconds = 0.5 * (double)td_view_count(&call->inputs[0]) + 40 * kept + 200 * lines +
                        td_densify_nanoseconds(call);
    return TD_OK;
}

static td_status run_sort(const td_call *call) {
    const sort_config *config = call->config;
    (call->op->variant == INDICES ? td_argsort : td_sort)(call->runtime, &call->inputs[0],
                                                          td_checked_axis(call, config->axis),
                                                          config->descending, &call->outputs[0]);
    return TD_OK;
}

static td_status run_top_k(const td_call *call) {
    const sort_config *config = call->config;
    td_top_k(call->runtime, &call->inputs[0], td_checked_axis(call, config->axis), config->descending,
             &call->outputs[VALUES], &call->outputs[INDICES]);
    return TD_OK;
}

static td_status infer_search(td_call *call) {
    const td_view *sorted = &call->inputs[0], *values = &call->inputs[1];
    if (sorted->rank != 1)
        return td_fail(call->error, TD_SHAPE_MISMATCH, "sorted must have one axis, but has shape %s",
                       td_shape_text(sorted).text);
    td_set_shape(call->outputs, TD_INT64, values->rank, values->shape);
    return TD_OK;
}

static td_status plan_search(td_call *call) {
    const int steps = 64 - __builtin_clzll((uint64_t)call->inputs[0].shape[0] | 1);
    call->nanoseconds = steps * (20 + 2 * (double)td_view_count(call->outputs));
    return TD_OK;
}

static td_status run_search(const td_call *call) {
    const sort_config *config = call->config;
    td_search_sorted(call->runtime, &call->inputs[0], &call->inputs[1], config->side == RIGHT, call->outputs);
    return TD_OK;
}

#define ORDERS                                                                                               \
    .inputs = TD_TAKES({"x"}), .dtypes = TD_SET_REAL | TD_SET_BOOL, .config_size = sizeof(sort_config)
#define SORTS(into)                                                                                          \
    ORDERS, .keys = sort_keys, .infer = infer_sort, .plan = plan_sort, .run = run_sort, .variant = (into)

const td_op td_sorting_ops[] = {
    {.name = "sort",
     .doc = "The elements in order along an axis. Equal ones, such as 0 and -0, keep their order in both "
            "directions. "
            "NaN counts as the largest.",
     .outputs = TD_GIVES("values"),
     SORTS(VALUES)},
    {.name = "argsort",
     .doc = "The int64 indices that put an axis in order. Among equal elements the lower index comes first, "
            "in both "
            "directions. NaN counts as the largest.",
     .outputs = TD_GIVES("indices"),
     SORTS(INDICES)},
    {.name = "top_k",
     .doc =
         "The k largest or smallest elements along an axis and their int64 indices, best first. Among equal "
         "elements the lower index comes first. NaN counts as the largest.",
     .outputs = TD_GIVES("values", "indices"),
     .keys = top_k_keys,
     .infer = infer_top_k,
     .plan = plan_top_k,
     .run = run_top_k,
     ORDERS},
    {.name = "searchsorted",
     .doc = "For each of values, the int64 index at which it would go into the vector sorted to keep that in "
            "the order that sort gives, with NaN last. The order is not checked.",
     .inputs = TD_TAKES({"sorted"}, {"values"}),
     .outputs = TD_GIVES("indices"),
     .dtypes = TD_SET_REAL | TD_SET_BOOL,
     .keys = search_keys,
     .config_size = sizeof(sort_config),
     .infer = infer_search,
     .plan = plan_search,
     .run = run_search},
    {0},
};
