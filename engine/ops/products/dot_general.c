#include "engine/ops/products/products.h"

enum { CONTRACTING, BATCH, ROLES };

typedef struct {
    td_ints dims[ROLES][2]; /* by side */
    int semiring;
} dot_general_config;

/* The first four are in the order of `dims`. */
static const td_key keys[] = {
    {"lhs_contracting_dims", TD_KEY_INTS, offsetof(dot_general_config, dims[CONTRACTING][TD_LEFT]),
     TD_REQUIRED, .doc = "The axes of lhs to sum over."},
    {"rhs_contracting_dims", TD_KEY_INTS, offsetof(dot_general_config, dims[CONTRACTING][TD_RIGHT]),
     TD_REQUIRED, .doc = "The axes of rhs that pair with them, in order and of equal extents."},
    {"lhs_batch_dims", TD_KEY_INTS, offsetof(dot_general_config, dims[BATCH][TD_LEFT]),
     .doc = "The axes of lhs that run in step with axes of rhs."},
    {"rhs_batch_dims", TD_KEY_INTS, offsetof(dot_general_config, dims[BATCH][TD_RIGHT]),
     .doc = "The axes of rhs that pair with them, in order and of equal extents."},
    TD_SEMIRING_KEY(dot_general_config),
    {0},
};

static const char *key_name(int role, int side) { return keys[2 * role + side].name; }

/* For each axis of each side: its partner on the other side and its place in the result, or -1. */
typedef struct {
    int8_t partners[2][TD_MAX_RANK], places[2][TD_MAX_RANK];
} pairing;

static td_status configure(td_call *call) {
    const dot_general_config *config = call->config;
    for (int role = 0; role < ROLES; role++) {
        const td_ints *dims = config->dims[role];
        if (dims[TD_LEFT].count != dims[TD_RIGHT].count)
            return td_fail(call->error, TD_INVALID_CONFIG, "%s has %d axes and %s has %d; they must pair up",
                           key_name(role, TD_LEFT), dims[TD_LEFT].count, key_name(role, TD_RIGHT),
                           dims[TD_RIGHT].count);
    }
    return TD_OK;
}

/* Every list is checked for one kind of fault before any is checked for the next. */
static td_status resolve_dims(const td_call *call, int axes[ROLES][2][TD_MAX_RANK]) {
    const dot_general_config *config = call->config;
    uint32_t masks[ROLES][2];
    for (int list = 0; list < 2 * ROLES; list++) {
        const td_ints dims = config->dims[list / 2][list % 2];
        for (int i = 0, axis; i < dims.count; i++)
            TD_TRY(td_resolve_axis(call, keys[list].name, dims.items[i], call->inputs[list % 2].rank, &axis));
    }
    for (int role = 0; role < ROLES; role++)
        for (int side = 0; side < 2; side++)
            TD_TRY(td_resolve_axes(call, key_name(role, side), config->dims[role][side],
                                   call->inputs[side].rank, axes[role][side], &masks[role][side]));
    for (int side = 0; side < 2; side++) {
        const uint32_t both = masks[CONTRACTING][side] & masks[BATCH][side];
        if (both)
            return td_fail(call->error, TD_AXIS_ROLE_CONFLICT,
                           "axis %d is in both %s and %s; it can have one role", __builtin_ctz(both),
                           key_name(CONTRACTING, side), key_name(BATCH, side));
    }
    return TD_OK;
}

static td_status pair_axes(const td_call *call, pairing *pairs) {
    const dot_general_config *config = call->config;
    const td_view *lhs = &call->inputs[TD_LEFT], *rhs = &call->inputs[TD_RIGHT];
    int axes[ROLES][2][TD_MAX_RANK];
    TD_TRY(resolve_dims(call, axes));
    memset(pairs, -1, sizeof *pairs);
    for (int role = 0; role < ROLES; role++)
        for (int i = 0; i < config->dims[role][TD_LEFT].count; i++) {
            const int left = axes[role][TD_LEFT][i], right = axes[role][TD_RIGHT][i];
            if (lhs->shape[left] != rhs->shape[right])
                return td_fail(call->error, TD_SHAPE_MISMATCH,
                               "%s axis %d of lhs %s and axis %d of rhs %s must have the same extent",
                               role == BATCH ? "batch" : "contracting", left, td_shape_text(lhs).text, right,
                               td_shape_text(rhs).text);
            pairs->partners[TD_LEFT][left] = (int8_t)right, pairs->partners[TD_RIGHT][right] = (int8_t)left;
            if (role == BATCH) pairs->places[TD_LEFT][left] = pairs->places[TD_RIGHT][right] = (int8_t)i;
        }
    return TD_OK;
}

static td_status infer(td_call *call) {
    const dot_general_config *config = call->config;
    TD_TRY(td_check_semiring_dtype(call, config->semiring));
    pairing *pairs = call->state = td_call_allocate(call, 1, sizeof *pairs);
    if (!pairs) return call->error->code;
    TD_TRY(pair_axes(call, pairs));

    int rank = config->dims[BATCH][TD_LEFT].count;
    int64_t shape[2 * TD_MAX_RANK];
    for (int side = 0; side < 2; side++)
        for (int axis = 0; axis < call->inputs[side].rank; axis++) {
            int8_t *place = &pairs->places[side][axis];
            if (pairs->partners[side][axis] < 0) *place = (int8_t)rank++;
            if (*place >= 0) shape[*place] = call->inputs[side].shape[axis];
        }
    TD_TRY(td_check_rank(call, rank));
    td_set_shape(&call->outputs[0], call->inputs[0].dtype, rank, shape);
    return TD_OK;
}

static td_status plan(td_call *call) {
    const td_semiring semiring = ((const dot_general_config *)call->config)->semiring;
    const td_view *lhs = &call->inputs[TD_LEFT], *rhs = &call->inputs[TD_RIGHT], *result = &call->outputs[0];
    const pairing *pairs = call->state;
    td_contraction product;
    td_contraction_begin(&product, semiring, lhs->dtype);
    if (rhs->rank >= 2) product.packed_columns = rhs->rank - 1;
    for (int axis = 0; axis < rhs->rank; axis++)
        td_contraction_add(&product, rhs->shape[axis],
                           td_product_stride(lhs, pairs->partners[TD_RIGHT][axis]), rhs->strides[axis],
                           td_product_stride(result, pairs->places[TD_RIGHT][axis]));
    for (int axis = 0; axis < lhs->rank; axis++)
        if (pairs->partners[TD_LEFT][axis] < 0)
            td_contraction_add(&product, lhs->shape[axis], lhs->strides[axis], 0,
                               result->strides[pairs->places[TD_LEFT][axis]]);
    return td_plan_single_product(call, &product);
}

static td_status run(const td_call *call) {
    return td_run_single_product(call, ((const dot_general_config *)call->config)->semiring);
}

const td_op td_dot_general_ops[] = {
    {
        .name = "dot_general",
        .doc = "Sums products over pairs of axes, as StableHLO's dot_general does. The result has the batch "
               "axes in the order given, then the other axes of lhs, then those of rhs. Nothing broadcasts, "
               "and no axis may be both a batch and a contracting one.",
        .inputs = TD_TAKES({"lhs"}, {"rhs"}),
        .outputs = TD_GIVES("product"),
        .dtypes = TD_SET_ALL,
        .keys = keys,
        .config_size = sizeof(dot_general_config),
        .configure = configure,
        .infer = infer,
        .plan = plan,
        .run = run,
        .packer = td_pack_second_input,
    },
    {0},
};
