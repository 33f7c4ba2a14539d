/* The layers of a transformer: its norms, attention and rotary embeddings. */
#include <math.h>

#include "formats/onnx/lowering.h"

/* ---- Norms ---- */

static td_option epsilon_of(td_lowering *node) {
    return td_with_float("epsilon", td_float_attribute(node, "epsilon", 1e-5));
}

/* The outputs Mean and InvStdDev. */
static void give_moments(td_lowering *node, const td_symbol *x, int64_t axis) {
    const int rank = td_rank(node, x);
    int64_t axes[TD_MAX_RANK];
    int count = 0;
    for (int i = td_axis(node, axis, rank); i < rank; i++) axes[count++] = i;
    const td_option over = td_with_ints("axes", (td_ints){axes, count}), keep = td_with_int("keepdims", true);
    const td_dtype stash = td_dtype_attribute(node, "stash_type", TD_FLOAT32);
    x = td_cast(node, x, stash);
    td_give(node, 1, TD_EMIT(node, "reduce_mean", TD_OF(x), over, keep));
    const td_symbol *variance = TD_EMIT(node, "var", TD_OF(x), over, keep);
    const td_symbol *epsilon = td_number(node, stash, epsilon_of(node).real);
    td_give(node, 2, TD_APPLY(node, "rsqrt", TD_APPLY(node, "add", variance, epsilon)));
}

static void lower_layer_norm(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *scale = td_take(node, 1), *bias = td_take_optional(node, 2);
    const int64_t axis = td_int_attribute(node, "axis", -1);
    td_give(node, 0,
            TD_EMIT(node, "layer_norm", TD_OF(x, scale, bias), td_with_int("axis", axis), epsilon_of(node)));
    if (td_wants(node, 1) || td_wants(node, 2)) give_moments(node, x, axis);
}

/* The result has the scale's dtype. */
static void lower_rms_norm(td_lowering *node) {
    const td_symbol *x = td_take(node, 0), *scale = td_take(node, 1);
    const td_option axis = td_with_int("axis", td_int_attribute(node, "axis", -1));
    if (x->dtype == scale->dtype) {
        td_give(node, 0, TD_EMIT(node, "rms_norm", TD_OF(x, scale), axis, epsilon_of(node)));
        return;
    }
    const td_symbol *normal = TD_EMIT(node, "rms_norm", TD_OF(x), axis, epsilon_of(node));
    td_give(node, 0, TD_APPLY(node, "mul", td_cast(node, normal, scale->dtype), scale));
}

/* ---- Heads ---- */

/* [batch, heads, length, size], from that or from [batch, length, heads * size]. */
static const td_symbol *split_heads(td_lowering *node, const td_symbol *x, const char *attribute) {
    const int rank = td_rank(node, x);
    if (rank == 4) return x;
    const int64_t heads = td_int_attribute(node, attribute, 0);
    if (rank != 3) td_refuse(node, TD_SHAPE_MISMATCH, "an input has rank %d; it must have 3 or 4", rank);
    if (heads < 1) td_refuse(node, TD_INVALID_CONFIG, "%s must be positive for inputs of rank 3", attribute);
    const td_symbol *count = td_integer(node, heads);
    const td_symbol *size = TD_APPLY(node, "floor_divide", td_dim(node, x, 2), count);
    const td_symbol *shape = td_join(node, TD_OF(td_dim(node, x, 0), td_dim(node, x, 1), count, size));
    return td_transpose(node, td_reshape(node, x, shape), TD_INTS(0, 2, 1, 3));
}

static const td_symbol *join_heads(td_lowering *node, const td_symbol *x) {
    const td_symbol *width = TD_APPLY(node, "mul", td_dim(node, x, 1), td_dim(node, x, 3));
    const td_symbol *shape = td_join(node, TD_OF(td_dim(node, x, 0), td_dim(node, x, 2), width));
    return td_reshape(node, td_transpose(node, x, TD_INTS(0, 2, 1, 3)), shape);
}

/* ---- Attention ---- */

typedef struct {
    const td_symbol *q, *k, *v, *mask;
    const td_symbol *past_length; /* a scalar */
    bool is_causal;
} attention_inputs;

static const td_symbol *hide(td_lowering *node, const td_symbol *x, const td_symbol *is_seen) {
    if (!x) return is_seen;
    if (x->dtype == TD_BOOL) return TD_APPLY(node, "and", x, is_seen);
    return TD_APPLY(node, "select", is_seen, x, td_number(node, x->dtype, -INFINITY));
}

/* A short mask hides the remaining keys, and so does each batch item's count of keys. */
static const td_symbol *take_mask(td_lowering *node, const td_symbol *k) {
    const td_symbol *mask = td_take_optional(node, 3), *lengths = td_take_optional(node, 6);
    const td_symbol *keys = td_dim(node, k, 2);
    if (mask && mask->dtype != TD_BOOL) mask = td_cast(node, mask, k->dtype);
    const bool may_be_short =
        mask && td_opset(node) >= 24 && td_rank(node, mask) > 0 &&
        (td_known_extent(k, 2) == TD_UNKNOWN_EXTENT || td_known_extent(k, 2) != td_known_extent(mask, -1));
    if (may_be_short) {
        const td_symbol *missing = TD_APPLY(node, "sub", keys, td_dim(node, mask, -1));
        const td_symbol *shape = td_join(node, TD_OF(td_dims(node, mask, 0, -1), missing));
        const td_symbol *hidden = td_number(node, mask->dtype, mask->dtype == TD_BOOL ? 0 : -INFINITY);
        mask = td_concat(node, TD_OF(mask, td_broadcast(node, hidden, shape)), -1);
    }
    if (!lengths) return mask;
    lengths = td_unsqueeze(node, lengths, TD_INTS(1, 2, 3));
    return hide(node, mask, td_compare(node, td_count_up(node, keys), "lt", lengths));
}

static const td_symbol *repeat_heads(td_lowering *node, const td_symbol *x, const td_symbol *q) {
    const td_symbol *count = TD_APPLY(node, "floor_divide", td_dim(node, q, 1), td_dim(node, x, 1));
    return TD_EMIT(node, "repeat", TD_OF(x), td_with_value("count", count), td_with_int("axis", 1));
}

/* For a cap on the scores, or for a model that wants to see them. What is hidden stays so under the cap. */
static const td_symbol *attend_in_steps(td_lowering *node, const attention_inputs *in) {
    const td_symbol *q = in->q, *is_seen = in->mask && in->mask->dtype == TD_BOOL ? in->mask : NULL;
    const td_dtype dtype = q->dtype;
    const td_symbol *scale = td_has_attribute(node, "scale")
                                 ? td_number(node, dtype, td_float_attribute(node, "scale", 1))
                                 : TD_APPLY(node, "rsqrt", td_cast(node, td_dim(node, q, 3), dtype));
    const td_symbol *k = td_transpose(node, repeat_heads(node, in->k, q), TD_INTS(0, 1, 3, 2));
    const td_symbol *steps[4] = {TD_APPLY(node, "matmul", TD_APPLY(node, "mul", q, scale), k)};
    steps[2] = steps[1] = in->mask && !is_seen ? TD_APPLY(node, "add", steps[0], in->mask) : steps[0];
    if (td_float_attribute(node, "softcap", 0) > 0) {
        const td_symbol *cap = td_number(node, dtype, td_float_attribute(node, "softcap", 0));
        steps[2] = TD_APPLY(node, "mul", TD_APPLY(node, "tanh", TD_APPLY(node, "div", steps[1], cap)), cap);
        if (steps[1] != steps[0])
            is_seen = td_compare(node, in->mask, "ne", td_number(node, dtype, -INFINITY));
    }
    if (in->is_causal) {
        const td_symbol *last = TD_APPLY(node, "add", td_count_up(node, td_dim(node, q, 2)), in->past_length);
        const td_symbol *keys = td_count_up(node, td_dim(node, in->k, 2));
        is_seen = hide(node, is_seen, td_compare(node, keys, "le", td_unsqueeze(node, last, TD_INTS(1))));
    }
    for (int i = 1; is_seen && i <= 2; i++) steps[i] = hide(node, steps[i], is_seen);
    steps[3] = TD_APPLY(node, "softmax", steps[2]);
    const int64_t mode = td_int_attribute(node, "qk_matmul_output_mode", 0);
    if (mode < 0 || mode > 3)
        td_refuse(node, TD_INVALID_CONFIG, "qk_matmul_output_mode is %" PRId64 "; it must be 0 to 3", mode);
    else
        td_give(node, 3, steps[mode]);
    return TD_APPLY(node, "matmul", steps[3], td_cast(node, repeat_heads(node, in->v, q), dtype));
}

static const td_symbol *attend(td_lowering *node, const attention_inputs *in) {
    const td_option scale =
        td_with_float(td_has_attribute(node, "scale") ? "scale" : NULL, td_float_attribute(node, "scale", 1));
    return TD_EMIT(node, "attention", TD_OF(in->q, in->k, td_cast(node, in->v, in->q->dtype), in->mask),
                   scale, td_with_int("causal", in->is_causal),
                   td_with_value("offset", in->is_causal ? in->past_length : NULL),
                   td_with_int("grouped", true));
}

static const td_symbol *after_past(td_lowering *node, int input, int past_input) {
    const td_symbol *x = split_heads(node, td_take(node, input), "kv_num_heads");
    const td_symbol *past = td_take_optional(node, past_input);
    return past ? td_concat(node, TD_OF(past, x), 2) : x;
}

static void lower_attention(td_lowering *node) {
    const td_symbol *q = td_take(node, 0), *past = td_take_optional(node, 4);
    attention_inputs in = {.is_causal = td_int_attribute(node, "is_causal", 0)};
    in.q = split_heads(node, q, "q_num_heads");
    td_give(node, 1, in.k = after_past(node, 1, 4));
    td_give(node, 2, in.v = after_past(node, 2, 5));
    in.mask = take_mask(node, in.k);
    in.past_length = past ? td_dim(node, past, 2) : td_integer(node, 0);
    const bool needs_scores = td_wants(node, 3) || td_float_attribute(node, "softcap", 0) > 0;
    const td_symbol *y = needs_scores ? attend_in_steps(node, &in) : attend(node, &in);
    td_give(node, 0, q->rank == 3 ? join_heads(node, y) : y);
}

/* ---- Rotary embeddings ---- */

/* [batch, 1, length, pairs] */
static const td_symbol *take_angles(td_lowering *node, int input) {
    const td_symbol *table = td_take(node, input), *positions = td_take_optional(node, 3);
    return td_unsqueeze(node, positions ? TD_APPLY(node, "index_select", table, positions) : table,
                        TD_INTS(1));
}

/* The first `rotary_embedding_dim` features of each head are pairs: neighbours, or a half apart. */
static void lower_rotary_embedding(td_lowering *node) {
    const td_symbol *given = td_take(node, 0), *x = split_heads(node, given, "num_heads");
    const td_symbol *cosine = take_angles(node, 1), *sine = take_angles(node, 2);
    const int64_t width = td_int_attribute(node, "rotary_embedding_dim", 0);
    const int64_t axis = td_int_attribute(node, "interleaved", 0) ? 4 : 3;
    const td_symbol *turned = width ? td_narrow(node, x, 3, 0, width) : x, *two = td_integer(node, 2);
    const td_symbol *half = TD_APPLY(node, "floor_divide", td_dim(node, turned, 3), two),
                    *outer = td_dims(node, x, 0, 3);
    const td_symbol *pairs = td_reshape(
        node, turned, td_join(node, axis == 4 ? TD_OF(outer, half, two) : TD_OF(outer, two, half)));
    const td_symbol *a = td_pick(node, pairs, axis, 0), *b = td_pick(node, pairs, axis, 1);
    const td_symbol *first =
        TD_APPLY(node, "sub", TD_APPLY(node, "mul", cosine, a), TD_APPLY(node, "mul", sine, b));
    const td_symbol *second =
        TD_APPLY(node, "add", TD_APPLY(node, "mul", sine, a), TD_APPLY(node, "mul", cosine, b));
    pairs = td_concat(
        node, TD_OF(td_unsqueeze(node, first, TD_INTS(axis)), td_unsqueeze(node, second, TD_INTS(axis))),
        axis);
    const td_symbol *y = td_reshape(node, pairs, td_shape_of(node, turned));
    if (width) y = td_concat(node, TD_OF(y, td_narrow(node, x, 3, width, INT64_MAX)), 3);
    td_give(node, 0, given->rank == 3 ? join_heads(node, y) : y);
}

const td_operator td_onnx_transformer[] = {
    {"LayerNormalization", lower_layer_norm},
    {"RMSNormalization", lower_rms_norm},
    {"Attention", lower_attention, .note = "softcap comes after the mask, but a hidden key stays hidden."},
    {"RotaryEmbedding", lower_rotary_embedding},
    {0},
};
