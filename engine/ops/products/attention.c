#include "kernels/attention/attention.h"

#include <math.h>

#include "engine/ops/products/products.h"
#include "kernels/elementwise/functions.h"

enum { Q, K, V, MASK };

typedef struct {
    double scale, hidden_score;
    int64_t offset;
    bool causal, grouped, trans_k, zero_nans;
} attention_config;

static const td_key attention_keys[] = {
    {"scale", TD_KEY_FLOAT, offsetof(attention_config, scale), TD_OPTIONAL,
     .doc = "By default 1 / sqrt(depth)."},
    {"hidden_score", TD_KEY_FLOAT, offsetof(attention_config, hidden_score), TD_OPTIONAL,
     .doc = "The score of a key that a mask of bool hides. By default -inf."},
    {"causal", TD_KEY_BOOL, offsetof(attention_config, causal),
     .doc = "Query i sees only the keys up to i + offset."},
    {"offset", TD_KEY_COUNT, offsetof(attention_config, offset),
     .doc = "For causal: the number of keys that come from a cache."},
    {"grouped", TD_KEY_BOOL, offsetof(attention_config, grouped),
     .doc = "Along the axis before their matrices, k and v may have fewer heads than q. Each then serves a "
            "run of q's."},
    {"trans_k", TD_KEY_BOOL, offsetof(attention_config, trans_k), .doc = "k is [..., depth, keys]."},
    {"zero_nans", TD_KEY_BOOL, offsetof(attention_config, zero_nans),
     .doc = "A query whose weights would be NaN, as when it sees no key, gives zeros."},
    {0},
};

/* [..., keys, depth] */
static td_view keys_of(const td_call *call) {
    td_view k = call->inputs[K];
    if (!((const attention_config *)call->config)->trans_k) return k;
    for (int i = 0; i < 2; i++) {
        k.shape[k.rank - 1 - i] = call->inputs[K].shape[k.rank - 2 + i];
        k.strides[k.rank - 1 - i] = call->inputs[K].strides[k.rank - 2 + i];
    }
    return k;
}

/* The number of q's heads if those of k or v are groups of them, else 0. */
static int64_t grouped_heads(const td_call *call, const td_view *view) {
    const td_view *q = &call->inputs[Q];
    if (!((const attention_config *)call->config)->grouped || q->rank < 3 || view->rank < 3) return 0;
    const int64_t heads = q->shape[q->rank - 3], groups = view->shape[view->rank - 3];
    return groups > 1 && heads % groups == 0 ? heads : 0;
}

/* Broadcasts the batch of k or v into `into`, with that many columns. */
static bool join_batch(const td_call *call, td_view *into, td_view view, int64_t columns) {
    if (grouped_heads(call, &view)) view.shape[view.rank - 3] = 1;
    view.shape[view.rank - 2] = 1, view.shape[view.rank - 1] = columns;
    return td_broadcast_shape(into, view.rank, view.shape);
}

static td_status refuse_shapes(const td_call *call, const char *reason) {
    return td_fail(call->error, TD_SHAPE_MISMATCH, "q %s, k %s and v %s do not fit: %s",
                   td_shape_text(&call->inputs[Q]).text, td_shape_text(&call->inputs[K]).text,
                   td_shape_text(&call->inputs[V]).text, reason);
}

static td_status attention_infer(td_call *call) {
    const td_view *q = &call->inputs[Q], *v = &call->inputs[V], *mask = &call->inputs[MASK];
    if (q->rank < 2 || call->inputs[K].rank < 2 || v->rank < 2)
        return refuse_shapes(call, "each must have two axes or more");
    const td_view k = keys_of(call);
    const int64_t depth = q->shape[q->rank - 1], width = v->shape[v->rank - 1];
    if (k.shape[k.rank - 1] != depth) return refuse_shapes(call, "q and k must have the same depth");

    td_view *result = &call->outputs[0];
    td_set_shape(result, q->dtype, q->rank, q->shape);
    result->shape[q->rank - 1] = 1;
    if (!join_batch(call, result, k, k.shape[k.rank - 2]) || !join_batch(call, result, *v, 1))
        return refuse_shapes(call, "the axes before their matrices must broadcast, unless heads are grouped");
    if (td_has_input(call, MASK) && !td_broadcast_shape(result, mask->rank, mask->shape))
        return td_fail(call->error, TD_SHAPE_MISMATCH,
                       "mask has shape %s, which does not broadcast with the scores' %s",
                       td_shape_text(mask).text, td_shape_text(result).text);
    if (result->shape[result->rank - 1] != v->shape[v->rank - 2])
        return refuse_shapes(call, "there must be a value for each key");
    result->shape[result->rank - 1] = width;
    if (td_max(depth, width) <= TD_LARGEST_HEAD) return TD_OK;
    return td_fail(call->error, TD_LIMIT_EXCEEDED, "a head has %" PRId64 " features; the limit is %d",
                   td_max(depth, width), TD_LARGEST_HEAD);
}

static td_status attention_plan(td_call *call) {
    enum { LEAST_QUERIES = 16 }; /* fewer take as long */
    const td_view *q = &call->inputs[Q], *v = &call->inputs[V], *result = &call->outputs[0];
    double scores = (double)(v->shape[v->rank - 2] + LEAST_QUERIES) *
                    (double)td_max(result->shape[result->rank - 2], LEAST_QUERIES);
    for (int axis = 0; axis < result->rank - 2; axis++) scores *= (double)result->shape[axis];
    const double features = (double)(q->shape[q->rank - 1] + v->shape[v->rank - 1]);
    call->nanoseconds =
        500 + scores * (1 + 0.005 * features * (double)td_element_size(td_accumulator_dtype(q->dtype)));
    return TD_OK;
}

/* Applies a loop to a view, and any scalars after it, without what broadcasting repeats. */
static td_view mapped(td_runtime *runtime, td_map_step step, td_view *inputs) {
    const td_view whole = inputs[0];
    for (int axis = 0; axis < whole.rank; axis++)
        if (whole.strides[axis] == 0) inputs[0].shape[axis] = td_min(whole.shape[axis], 1);
    td_view result;
    td_set_shape(&result, step.dtype, whole.rank, inputs[0].shape);
    td_view_set_row_major(&result);
    result.data =
        td_borrow(runtime, td_size_mul((size_t)td_view_count(&result), td_element_size(step.dtype)));
    td_map(runtime, &(td_map_program){step.arity, 1, 1, &step}, inputs, &result);
    td_view_broadcast(&result, whole.rank, whole.shape);
    return result;
}

static td_view as_words(td_runtime *runtime, td_view view, td_dtype words) {
    return view.dtype == words
               ? view
               : mapped(runtime, (td_map_step){td_convert_loop(view.dtype, words), words, 1}, &view);
}

static td_view additive_mask(td_runtime *runtime, const td_view *mask, td_dtype words) {
    if (mask->dtype != TD_BOOL) return as_words(runtime, *mask, words);
    static const float floats[] = {0, -INFINITY};
    static const double doubles[] = {0, -INFINITY};
    char *terms = words == TD_FLOAT32 ? (char *)floats : (char *)doubles;
    td_view inputs[] = {*mask, {terms, words}, {terms + td_element_size(words), words}};
    return mapped(runtime, (td_map_step){td_function_loop(TD_FN_SELECT, words), words, 3, {0, 1, 2}}, inputs);
}

/* Gives a view the result's batch, or its own groups of that, and matrices of this size. */
static td_view stretched(const td_call *call, td_view view, bool may_group, int64_t rows, int64_t columns) {
    td_view shape = call->outputs[0];
    if (may_group && grouped_heads(call, &view)) shape.shape[shape.rank - 3] = view.shape[view.rank - 3];
    shape.shape[shape.rank - 2] = rows, shape.shape[shape.rank - 1] = columns;
    td_view_broadcast(&view, shape.rank, shape.shape);
    return view;
}

static td_status attention_run(const td_call *call) {
    const attention_config *config = call->config;
    const td_view *q = &call->inputs[Q], *v = &call->inputs[V], *result = &call->outputs[0];
    const td_dtype words = td_accumulator_dtype(q->dtype);
    const int64_t queries = result->shape[result->rank - 2], keys = v->shape[v->rank - 2],
                  depth = q->shape[q->rank - 1];
    td_attention attention = {
        .q = stretched(call, *q, false, queries, depth),
        .k = stretched(call, as_words(call->runtime, keys_of(call), words), true, keys, depth),
        .v = stretched(call, as_words(call->runtime, *v, words), true, keys, v->shape[v->rank - 1]),
        .result = *result,
        .scale = td_has_key(call, "scale") ? config->scale : 1 / sqrt((double)depth),
        .is_causal = config->causal && config->offset < keys,
        .offset = config->offset,
        .zeroes_nans = config->zero_nans,
    };
    if (td_has_input(call, MASK)) {
        attention.mask =
            stretched(call, additive_mask(call->runtime, &call->inputs[MASK], words), false, queries, keys);
        attention.mask_hides = call->inputs[MASK].dtype == TD_BOOL;
        attention.hidden_score = td_has_key(call, "hidden_score") ? config->hidden_score : -INFINITY;
    }
    td_attend(call->runtime, &attention);
    return TD_OK;
}

const td_op td_attention_ops[] = {
    {
        .name = "attention",
        .doc = "softmax(scale * q @ k' + mask) @ v, for q [..., queries, depth], k [..., keys, depth] and v "
               "[..., keys, width], whose leading axes broadcast. The mask broadcasts with the scores, [..., "
               "queries, keys]; one of bool hides the keys where it is false. The scores are never stored, "
               "so memory grows with the lengths and not with their product.",
        .inputs = TD_TAKES({"q"}, {"k"}, {"v"},
                           {"mask", TD_ROLE_OWN, TD_SET_BOOL | TD_SET_FLOAT, .optional = true}),
        .outputs = TD_GIVES("y"),
        .dtypes = TD_SET_FLOAT,
        .keys = attention_keys,
        .config_size = sizeof(attention_config),
        .infer = attention_infer,
        .plan = attention_plan,
        .run = attention_run,
    },
    {0},
};
