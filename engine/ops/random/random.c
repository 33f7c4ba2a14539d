/* Tensors of random numbers. */
#include "kernels/random/random.h"

#include <math.h>

#include "engine/ops/op.h"

typedef struct {
    td_ints shape;
    td_dtype dtype;
    double low, high, mean, std;
    td_scalar integer_low, integer_high;
} random_config;

enum { SEED, STREAM };

static td_status infer_result(td_call *call) {
    const random_config *config = call->config;
    for (int i = SEED; i <= STREAM; i++) {
        if (!td_has_input(call, i) || td_view_count(&call->inputs[i]) == 1) continue;
        return td_fail(call->error, TD_SHAPE_MISMATCH, "%s must be one integer, but has the shape %s",
                       call->op->inputs[i].name, td_shape_text(&call->inputs[i]).text);
    }
    TD_TRY(td_check_rank(call, config->shape.count));
    td_set_shape(call->outputs, config->dtype, config->shape.count, config->shape.items);
    return TD_OK;
}

static td_status check_dtype(const td_call *call) {
    if (td_require_dtype(call, ((const random_config *)call->config)->dtype, call->op->dtypes))
        return td_error_prefix(call->error, "dtype: ");
    return TD_OK;
}

static td_status estimate(td_call *call) {
    call->nanoseconds = 100 + 1.5 * (double)td_view_count(call->outputs);
    return TD_OK;
}

/* Modulo 2^64, so that a value means the same in every dtype. */
static uint64_t word_of(const td_call *call, int input) {
    if (!td_has_input(call, input)) return 0;
    const td_scalar value = td_scalar_load(call->inputs[input].dtype, call->inputs[input].data);
    return value.kind == TD_SCALAR_NEGATIVE ? (uint64_t)value.negative : value.natural;
}

static td_philox generator_of(const td_call *call) {
    return (td_philox){word_of(call, SEED), word_of(call, STREAM)};
}

static td_scalar_string float_text(double value) {
    return td_scalar_text((td_scalar){TD_SCALAR_FLOAT, .real = value});
}

static td_status check_finite(const td_call *call, const char *key, double value) {
    const td_dtype dtype = ((const random_config *)call->config)->dtype;
    if (isfinite(value) && td_scalar_store((td_scalar){TD_SCALAR_FLOAT, .real = value}, dtype, &(double){0}))
        return TD_OK;
    return td_fail(call->error, TD_INVALID_CONFIG, "%s must be finite in %s, but is %s", key,
                   td_dtype_text(dtype), float_text(value).text);
}

static td_status uniform_infer(td_call *call) {
    const random_config *config = call->config;
    TD_TRY(check_dtype(call));
    TD_TRY(check_finite(call, "low", config->low));
    TD_TRY(check_finite(call, "high", config->high));
    td_float_distribution *distribution = call->state = td_call_allocate(call, 1, sizeof *distribution);
    if (!distribution) return call->error->code;
    if (!td_uniform_between(config->dtype, config->low, config->high, distribution))
        return td_fail(call->error, TD_INVALID_CONFIG, "no %s is at least low, %s, and below high, %s",
                       td_dtype_text(config->dtype), float_text(config->low).text,
                       float_text(config->high).text);
    TD_TRY(isfinite(distribution->scale) ? TD_OK : check_finite(call, "high - low", distribution->scale));
    return infer_result(call);
}

static td_status uniform_run(const td_call *call) {
    td_random_uniform(call->runtime, generator_of(call), *(const td_float_distribution *)call->state,
                      call->outputs);
    return TD_OK;
}

static td_status normal_infer(td_call *call) {
    const random_config *config = call->config;
    TD_TRY(check_dtype(call));
    TD_TRY(check_finite(call, "mean", config->mean));
    TD_TRY(check_finite(call, "std", config->std));
    if (config->std < 0)
        return td_fail(call->error, TD_INVALID_CONFIG, "std must not be negative, but is %s",
                       float_text(config->std).text);
    return infer_result(call);
}

static td_status normal_run(const td_call *call) {
    const random_config *config = call->config;
    td_random_normal(call->runtime, generator_of(call), config->mean, config->std, call->outputs);
    return TD_OK;
}

typedef struct {
    uint64_t least, span;
} integer_range;

/* Leaves `bound` as it is if the key is absent. */
static td_status read_bound(const td_call *call, const char *key, td_scalar value, __int128 lowest,
                            __int128 highest, __int128 *bound) {
    if (!td_has_key(call, key)) return TD_OK;
    const bool is_whole = value.kind == TD_SCALAR_FLOAT
                              ? fabs(value.real) <= 0x1p64 && value.real == trunc(value.real)
                              : value.kind == TD_SCALAR_NATURAL || value.kind == TD_SCALAR_NEGATIVE;
    if (!is_whole)
        return td_fail(call->error, TD_INVALID_CONFIG, "%s must be an integer of 64 bits, but is %s", key,
                       td_scalar_text(value).text);
    *bound = value.kind == TD_SCALAR_FLOAT      ? (__int128)value.real
             : value.kind == TD_SCALAR_NEGATIVE ? (__int128)value.negative
                                                : (__int128)value.natural;
    if (*bound >= lowest && *bound <= highest) return TD_OK;
    return td_fail(call->error, TD_INVALID_CONFIG, "%s is %s, which is outside the range of %s", key,
                   td_scalar_text(value).text, td_dtype_text(((const random_config *)call->config)->dtype));
}

static td_status integers_infer(td_call *call) {
    const random_config *config = call->config;
    TD_TRY(check_dtype(call));
    const __int128 values = (__int128)1 << 8 * td_element_size(config->dtype);
    const __int128 lowest = td_dtype_in(config->dtype, TD_SET_SIGNED) ? -values / 2 : 0,
                   end = lowest + values;
    __int128 low = 0, high = end;
    TD_TRY(read_bound(call, "low", config->integer_low, lowest, end - 1, &low));
    TD_TRY(read_bound(call, "high", config->integer_high, lowest, end, &high));
    if (low >= high)
        return td_fail(call->error, TD_INVALID_CONFIG, "low, %s, must be below high, %s",
                       td_scalar_text(config->integer_low).text, td_scalar_text(config->integer_high).text);
    integer_range *range = call->state = td_call_allocate(call, 1, sizeof *range);
    if (!range) return call->error->code;
    *range = (integer_range){(uint64_t)low, (uint64_t)(high - low - 1)};
    return infer_result(call);
}

static td_status integers_run(const td_call *call) {
    const integer_range *range = call->state;
    td_random_integers(call->runtime, generator_of(call), range->least, range->span, call->outputs);
    return TD_OK;
}

#define RESULT_KEYS(usual)                                                                                   \
    {"shape", TD_KEY_COUNTS, offsetof(random_config, shape), TD_REQUIRED, .doc = "The result's extents."}, { \
        "dtype", TD_KEY_DTYPE, offsetof(random_config, dtype), .fallback = (usual),                          \
                                                               .doc = "The result's dtype."                  \
    }

static const td_key uniform_keys[] = {
    RESULT_KEYS(TD_FLOAT64),
    {"low", TD_KEY_FLOAT, offsetof(random_config, low), .doc = "No element is below this."},
    {"high", TD_KEY_FLOAT, offsetof(random_config, high), .fallback = 1,
     .doc = "Every element is below this."},
    {0},
};

static const td_key normal_keys[] = {
    RESULT_KEYS(TD_FLOAT64),
    {"mean", TD_KEY_FLOAT, offsetof(random_config, mean), .doc = "The distribution's mean."},
    {"std", TD_KEY_FLOAT, offsetof(random_config, std), .fallback = 1, .doc = "Its standard deviation."},
    {0},
};

static const td_key integers_keys[] = {
    RESULT_KEYS(TD_INT64),
    {"low", TD_KEY_SCALAR, offsetof(random_config, integer_low), .doc = "The least integer."},
    {"high", TD_KEY_SCALAR, offsetof(random_config, integer_high), TD_OPTIONAL,
     .doc = "One more than the greatest integer. Without it, the range ends with the dtype's."},
    {0},
};

#define RANDOM_OP                                                                                            \
    .inputs =                                                                                                \
        TD_TAKES({"seed", TD_ROLE_OWN, TD_SET_INT}, {"stream", TD_ROLE_OWN, TD_SET_INT, .optional = true}),  \
    .outputs = TD_GIVES("y"), .config_size = sizeof(random_config), .plan = estimate

#define ABOUT_SEEDS                                                                                          \
    " `seed` and `stream` are one integer each, and the stream is 0 if left out. The same pair always "      \
    "gives "                                                                                                 \
    "the same numbers, and another pair gives independent ones."

static const td_op rows[] = {
    {"random_uniform",
     "Random floats, spread evenly from `low` up to `high`, which they never reach." ABOUT_SEEDS, RANDOM_OP,
     .dtypes = TD_SET_FLOAT, .keys = uniform_keys, .infer = uniform_infer, .run = uniform_run},
    {"random_normal", "Random floats from a normal distribution." ABOUT_SEEDS, RANDOM_OP,
     .dtypes = TD_SET_FLOAT, .keys = normal_keys, .infer = normal_infer, .run = normal_run},
    {"random_integers", "Random integers from `low` to `high - 1`, all equally likely." ABOUT_SEEDS,
     RANDOM_OP, .dtypes = TD_SET_INT, .keys = integers_keys, .infer = integers_infer, .run = integers_run},
    {0},
};

const td_op *const td_random_family[] = {rows, NULL};
