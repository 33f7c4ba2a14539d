/* Tensors made from the config alone. */
#include "engine/ops/op.h"
#include "kernels/layout/assemble.h"
#include "kernels/layout/copy.h"

typedef struct {
    td_ints shape;
    td_dtype dtype;
    td_scalar value;
    int64_t axis, n;
} create_config;

typedef struct {
    _Alignas(16) char bytes[16];
} element;

enum { ZEROS, ONES, FULL };

static element small_number(td_dtype dtype, uint64_t number) {
    element result = {0};
    td_scalar_store((td_scalar){TD_SCALAR_NATURAL, .natural = number}, dtype, result.bytes);
    return result;
}

static td_status shaped_infer(td_call *call) {
    const create_config *config = call->config;
    TD_TRY(td_check_rank(call, config->shape.count));
    td_set_shape(call->outputs, config->dtype, config->shape.count, config->shape.items);
    return TD_OK;
}

static td_status full_infer(td_call *call) {
    const create_config *config = call->config;
    element value;
    if (!td_scalar_store(config->value, config->dtype, value.bytes) ||
        td_scalar_vanishes(config->value, config->dtype))
        return td_fail(call->error, TD_DTYPE_MISMATCH, "value %s does not fit %s",
                       td_scalar_text(config->value).text, td_dtype_text(config->dtype));
    return shaped_infer(call);
}

static td_status fill_run(const td_call *call) {
    const create_config *config = call->config;
    element value = small_number(config->dtype, call->op->variant == ONES);
    if (call->op->variant == FULL) td_scalar_store(config->value, config->dtype, value.bytes);
    td_fill(call->runtime, call->outputs, value.bytes);
    return TD_OK;
}

static td_status iota_infer(td_call *call) {
    const create_config *config = call->config;
    int axis;
    TD_TRY(td_resolve_axis(call, "axis", config->axis, config->shape.count, &axis));
    return shaped_infer(call);
}

static td_status iota_run(const td_call *call) {
    const create_config *config = call->config;
    int axis;
    TD_TRY(td_resolve_axis(call, "axis", config->axis, config->shape.count, &axis));
    td_iota(call->runtime, call->outputs, axis);
    return TD_OK;
}

static td_status eye_infer(td_call *call) {
    const create_config *config = call->config;
    td_set_shape(call->outputs, config->dtype, 2, (int64_t[]){config->n, config->n});
    return TD_OK;
}

static td_status eye_run(const td_call *call) {
    const td_view *out = call->outputs;
    td_view diagonal = {out->data, out->dtype, 1, {out->shape[0]}, {out->shape[0] + 1}};
    td_fill(call->runtime, out, NULL);
    td_fill(call->runtime, &diagonal, small_number(out->dtype, 1).bytes);
    return TD_OK;
}

#define SHAPE_KEY                                                                                            \
    { "shape", TD_KEY_COUNTS, offsetof(create_config, shape), TD_REQUIRED, .doc = "The result's extents." }
#define DTYPE_KEY(usual)                                                                                     \
    {                                                                                                        \
        "dtype", TD_KEY_DTYPE, offsetof(create_config, dtype), .fallback = (usual),                          \
                                                               .doc = "The result's dtype."                  \
    }

static td_status extents_infer(td_call *call) {
    const td_view *x = call->inputs;
    call->state = td_call_allocate(call, (size_t)x->rank, sizeof *x->shape);
    if (!call->state) return call->error->code;
    memcpy(call->state, x->shape, (size_t)x->rank * sizeof *x->shape);
    td_set_shape(call->outputs, TD_INT64, 1, (int64_t[]){x->rank});
    return TD_OK;
}

static td_status extents_plan(td_call *call) {
    call->nanoseconds = 0;
    return TD_OK;
}

static td_status extents_run(const td_call *call) {
    memcpy(call->outputs[0].data, call->state, td_view_bytes(call->outputs));
    return TD_OK;
}

static const td_key shape_keys[] = {SHAPE_KEY, DTYPE_KEY(TD_FLOAT64), {0}};

static const td_key full_keys[] = {
    SHAPE_KEY,
    {"value", TD_KEY_SCALAR, offsetof(create_config, value), TD_REQUIRED,
     .doc = "A bool, a number, or [re, im]."},
    DTYPE_KEY(TD_FLOAT64),
    {0},
};

static const td_key iota_keys[] = {
    SHAPE_KEY,
    {"axis", TD_KEY_INT, offsetof(create_config, axis), .doc = "The axis to count along."},
    DTYPE_KEY(TD_INT64),
    {0},
};

static const td_key eye_keys[] = {
    {"n", TD_KEY_COUNT, offsetof(create_config, n), TD_REQUIRED, .doc = "The number of rows and of columns."},
    DTYPE_KEY(TD_FLOAT64),
    {0},
};

#define CREATE_OP .outputs = TD_GIVES("y"), .dtypes = TD_SET_ALL, .config_size = sizeof(create_config)

const td_op td_create_ops[] = {
    {"zeros", "A tensor of zeros.", CREATE_OP, .keys = shape_keys, .infer = shaped_infer, .run = fill_run,
     .variant = ZEROS},
    {"ones", "A tensor of ones.", CREATE_OP, .keys = shape_keys, .infer = shaped_infer, .run = fill_run,
     .variant = ONES},
    {"full",
     "A tensor that holds one value everywhere. A value that the dtype cannot hold, such as 1.5 or 300 for "
     "uint8, is dtype_mismatch; floats are rounded.",
     CREATE_OP, .keys = full_keys, .infer = full_infer, .run = fill_run, .variant = FULL},
    {"iota",
     "A tensor whose elements are their own index along one axis. Integers wrap, floats are rounded, and a "
     "bool is true from index 1 on.",
     CREATE_OP, .keys = iota_keys, .infer = iota_infer, .run = iota_run},
    {"eye", "The identity matrix.", CREATE_OP, .keys = eye_keys, .infer = eye_infer, .run = eye_run},
    {"shape", "The extents of x, as an int64 vector. The elements of x are not read.",
     .inputs = TD_TAKES({"x", TD_ROLE_TYPE}), .outputs = TD_GIVES("y"), .dtypes = TD_SET_ALL,
     .infer = extents_infer, .plan = extents_plan, .run = extents_run},
    {0},
};
