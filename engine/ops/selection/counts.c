/* From counts to elements, and back. */
#include "engine/ops/axes/axis.h"
#include "engine/ops/shape/vectors.h"
#include "kernels/axes/reduce.h"
#include "kernels/indexing/indices.h"
#include "kernels/indexing/walk.h"
#include "kernels/layout/copy.h"
#include "kernels/selection/repeat.h"

/* A private copy of an input of whole numbers, none of them negative. */
static td_status read_naturals(const td_call *call, int input, int64_t **values) {
    const td_indices read = td_indices_read(call->runtime, &call->inputs[input], 0, INT64_MAX);
    *values = read.values;
    if (read.refused < 0) return TD_OK;
    return td_refuse_entry(call, input, read.refused, TD_INVALID_VALUE, "must not be negative");
}

typedef struct {
    int64_t count, axis;
} repeat_config;

/* x, with the axis that is repeated. */
static int repeated_shape(const td_call *call, td_view *x) {
    *x = call->inputs[0];
    if (td_has_key(call, "axis")) return td_checked_axis(call, ((const repeat_config *)call->config)->axis);
    td_set_shape(x, x->dtype, 1, (int64_t[]){td_view_count(x)});
    return 0;
}

static td_status too_many_repeats(const td_call *call) {
    return td_fail(call->error, TD_LIMIT_EXCEEDED, "the counts add up to more than 63 bits hold");
}

static td_status repeat_infer(td_call *call) {
    const repeat_config *config = call->config;
    if (td_has_input(call, 1) == td_has_key(call, "count"))
        return td_fail(call->error, TD_INVALID_CONFIG, "give either the key count or the input counts");
    int axis;
    if (td_has_key(call, "axis"))
        TD_TRY(td_resolve_axis(call, "axis", config->axis, call->inputs[0].rank, &axis));
    td_view x;
    axis = repeated_shape(call, &x);
    td_set_shape(call->outputs, x.dtype, x.rank, x.shape);
    int64_t *extent = &call->outputs[0].shape[axis];
    if (!td_has_input(call, 1))
        return td_mul_fits(*extent, config->count, extent) ? TD_OK : too_many_repeats(call);
    const td_view *counts = &call->inputs[1];
    if (counts->rank > 1 || (td_view_count(counts) != 1 && counts->shape[0] != *extent))
        return td_fail(call->error, TD_SHAPE_MISMATCH,
                       "counts has shape %s, but needs one number or %" PRId64, td_shape_text(counts).text,
                       *extent);
    *extent = TD_UNKNOWN_EXTENT;
    return TD_OK;
}

/* Gives the output its size. `starts` stays NULL if one count serves all slices. */
static td_status size_by_counts(const td_call *call, td_view out, int axis, int64_t **starts) {
    int64_t *counts, *extent = &out.shape[axis];
    TD_TRY(read_naturals(call, 1, &counts));
    if (td_view_count(&call->inputs[1]) == 1) {
        if (!td_mul_fits(*extent, counts[0], extent)) return too_many_repeats(call);
    } else {
        *extent = td_counts_to_starts(call->runtime, *starts = counts, *extent);
        if (*extent < 0) return too_many_repeats(call);
    }
    return td_size_output(call, 0, out.shape);
}

static td_status repeat_run(const td_call *call) {
    td_view x;
    const int axis = repeated_shape(call, &x);
    int64_t *starts = NULL;
    if (td_has_input(call, 1)) TD_TRY(size_by_counts(call, x, axis, &starts));
    if (!td_has_key(call, "axis")) x = td_flat(call->runtime, call->inputs);
    if (starts)
        td_repeat(call->runtime, &x, axis, starts, call->outputs);
    else
        td_repeat_evenly(call->runtime, &x, axis, call->outputs);
    return TD_OK;
}

typedef struct {
    int64_t minlength;
} bincount_config;

static td_status bincount_infer(td_call *call) {
    const td_view *x = &call->inputs[0];
    TD_TRY(td_require_vector(call, 0));
    td_dtype dtype = TD_INT64;
    if (td_has_input(call, 1)) {
        const td_view *weights = &call->inputs[1];
        if (weights->rank != 1 || weights->shape[0] != x->shape[0])
            return td_fail(call->error, TD_SHAPE_MISMATCH, "weights has shape %s, but x has shape %s",
                           td_shape_text(weights).text, td_shape_text(x).text);
        dtype = weights->dtype;
    }
    td_set_shape(call->outputs, dtype, 1, (int64_t[]){TD_UNKNOWN_EXTENT});
    return TD_OK;
}

static td_status size_bins(const td_call *call, int64_t *bins) {
    const int64_t count = call->inputs[0].shape[0],
                  minlength = ((const bincount_config *)call->config)->minlength;
    int64_t highest = -1;
    if (count > 0)
        td_reduce(call->runtime, TD_REDUCE_MAX, &(td_view){(char *)bins, TD_INT64, 1, {count}, {1}}, 1,
                  &highest);
    if (highest < minlength) return td_size_output(call, 0, &minlength);
    if (td_size_output(call, 0, (int64_t[]){highest + (highest < INT64_MAX)}) == TD_OK) return TD_OK;
    return td_error_prefix(call->error, "x reaches %" PRId64 ": ", highest);
}

static td_status bincount_run(const td_call *call) {
    const td_view *x = call->inputs, *out = call->outputs;
    int64_t *bins;
    TD_TRY(read_naturals(call, 0, &bins));
    TD_TRY(size_bins(call, bins));
    if (out->shape[0] > 0) td_fill(call->runtime, out, NULL);
    if (x->shape[0] == 0) return TD_OK;
    int64_t one = 1;
    const td_view ones = {(char *)&one, TD_INT64, 1, {x->shape[0]}, {0}};
    const td_view *weights = td_has_input(call, 1) ? &call->inputs[1] : &ones;
    td_walk walk;
    td_walk_start(&walk, out, weights, 1);
    td_walk_add(&walk, (td_walk_axis){x->shape[0], .index = 1, .data = weights->strides[0]});
    walk.indices = bins;
    td_scatter(call->runtime, &walk, (td_scatter_rule){TD_COMBINE_ADD, out->shape[0]});
    return TD_OK;
}

static const td_key repeat_keys[] = {
    {"count", TD_KEY_COUNT, offsetof(repeat_config, count), TD_OPTIONAL,
     .doc = "How often every slice appears, in place of the input counts."},
    {"axis", TD_KEY_INT, offsetof(repeat_config, axis), TD_OPTIONAL,
     .doc = "The axis whose slices are repeated; without it, x is flattened first."},
    {0},
};

static const td_key bincount_keys[] = {
    {"minlength", TD_KEY_COUNT, offsetof(bincount_config, minlength), .doc = "The fewest bins to give."},
    {0},
};

const td_op td_count_ops[] = {
    {"repeat",
     "Repeats each slice along an axis in its place. counts has a whole number for each slice, or one for "
     "all; "
     "a negative one is invalid_value.",
     .inputs = TD_TAKES({"x"}, {"counts", TD_ROLE_INDEX, .optional = true}), .outputs = TD_GIVES("y"),
     .dtypes = TD_SET_ALL, .keys = repeat_keys, .config_size = sizeof(repeat_config), .sizes_outputs = true,
     .infer = repeat_infer, .run = repeat_run},
    {"bincount",
     "How often each number from 0 to the largest occurs in the vector x, as int64; a negative one is "
     "invalid_value. With weights, each bin is the sum of its weights instead, in their dtype, as accurate "
     "as "
     "index_add's.",
     .inputs = TD_TAKES({"x", TD_ROLE_INDEX}, {"weights", .optional = true}), .outputs = TD_GIVES("y"),
     .dtypes = TD_SET_INEXACT | 1 << TD_INT64, .keys = bincount_keys, .config_size = sizeof(bincount_config),
     .sizes_outputs = true, .infer = bincount_infer, .run = bincount_run},
    {0},
};
