/* Diagonals and triangles. */
#include "engine/ops/shape/view_map.h"
#include "kernels/layout/assemble.h"
#include "kernels/layout/copy.h"

typedef struct {
    int64_t k, axis_a, axis_b;
} diagonal_config;

enum { LOWER, UPPER };

static td_status triangle_infer(td_call *call) {
    const td_view *x = call->inputs;
    if (x->rank < 2)
        return td_fail(call->error, TD_SHAPE_MISMATCH, "x needs at least two axes, but has shape %s",
                       td_shape_text(x).text);
    td_set_shape(call->outputs, x->dtype, x->rank, x->shape);
    return TD_OK;
}

static td_status triangle_run(const td_call *call) {
    const diagonal_config *config = call->config;
    td_triangle(call->runtime, call->outputs, call->inputs, config->k, call->op->variant == UPPER);
    return TD_OK;
}

static td_status resolve_pair(const td_call *call, int rank_for_b, int *a, int *b) {
    const diagonal_config *config = call->config;
    TD_TRY(td_resolve_axis(call, "axis_a", config->axis_a, call->inputs[0].rank, a));
    return td_resolve_axis(call, "axis_b", config->axis_b, rank_for_b, b);
}

static td_status extract_infer(td_call *call) {
    const td_view *x = call->inputs;
    int a, b;
    TD_TRY(resolve_pair(call, x->rank, &a, &b));
    if (a == b) return td_fail(call->error, TD_DUPLICATE_AXIS, "axis_a and axis_b both name axis %d", a);
    TD_TRY(td_view_map_start(call, x->rank - 1));
    for (int source = 0; source < x->rank; source++) {
        if (source == b) continue;
        int axis = source - (source > b);
        td_view_axis *taken = td_view_map_take(call, axis, source);
        if (source != a) continue;
        taken->twin = b;
        call->outputs[0].shape[axis] = td_min(x->shape[a], x->shape[b]);
    }
    return TD_OK;
}

static td_status embed_infer(td_call *call) {
    const td_view *x = call->inputs;
    td_view *out = call->outputs;
    int a, b;
    TD_TRY(resolve_pair(call, x->rank + 1, &a, &b));
    TD_TRY(td_check_rank(call, x->rank + 1));
    out->dtype = x->dtype;
    out->rank = x->rank + 1;
    for (int axis = 0; axis < x->rank; axis++) out->shape[axis + (axis >= b)] = x->shape[axis];
    out->shape[b] = x->shape[a];
    return TD_OK;
}

static td_status embed_run(const td_call *call) {
    const td_view *out = call->outputs;
    int a, b;
    TD_TRY(resolve_pair(call, out->rank, &a, &b));
    td_view diagonal = call->inputs[0];
    diagonal.data = out->data;
    for (int axis = 0; axis < diagonal.rank; axis++)
        diagonal.strides[axis] = out->strides[axis + (axis >= b)];
    diagonal.strides[a] += out->strides[b];
    td_fill(call->runtime, out, NULL);
    td_copy(call->runtime, &diagonal, call->inputs);
    return TD_OK;
}

static const td_key triangle_keys[] = {
    {"k", TD_KEY_INT, offsetof(diagonal_config, k),
     .doc = "The last diagonal to keep: 0 is the main one, and positive ones are above it."},
    {0},
};

static const td_key extract_keys[] = {
    {"axis_a", TD_KEY_INT, offsetof(diagonal_config, axis_a), .fallback = -2,
     .doc = "The axis that the diagonal replaces."},
    {"axis_b", TD_KEY_INT, offsetof(diagonal_config, axis_b), .fallback = -1,
     .doc = "The axis that is dropped."},
    {0},
};

static const td_key embed_keys[] = {
    {"axis_a", TD_KEY_INT, offsetof(diagonal_config, axis_a), .fallback = -1,
     .doc = "The axis of x that goes on the diagonal."},
    {"axis_b", TD_KEY_INT, offsetof(diagonal_config, axis_b), .fallback = -1,
     .doc = "Where the new axis is in the result."},
    {0},
};

#define DIAGONAL_OP TD_SHAPE_OP, .config_size = sizeof(diagonal_config)

const td_op td_diagonal_ops[] = {
    {"tril",
     "Keeps the lower triangle of each matrix in the last two axes, where column - row <= k, and sets the "
     "rest to zero.",
     DIAGONAL_OP, .keys = triangle_keys, .infer = triangle_infer, .run = triangle_run, .variant = LOWER},
    {"triu",
     "Keeps the upper triangle of each matrix in the last two axes, where column - row >= k, and sets the "
     "rest to zero.",
     DIAGONAL_OP, .keys = triangle_keys, .infer = triangle_infer, .run = triangle_run, .variant = UPPER},
    {"extract_diagonal",
     "Takes the elements that have the same index on two axes. The diagonal is as long as the shorter of the "
     "two.",
     DIAGONAL_OP, .keys = extract_keys, .infer = extract_infer, .plan = td_view_map_plan},
    {"embed_diagonal",
     "Adds an axis as long as axis_a, and puts x on the diagonal of the two with zeros elsewhere. With the "
     "defaults, vectors become diagonal matrices.",
     DIAGONAL_OP, .keys = embed_keys, .infer = embed_infer, .run = embed_run},
    {0},
};
